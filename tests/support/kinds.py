"""Every kind of reading that a beam outdoors gives, for timing them."""

import numpy as np
from msgspec.structs import replace

from modeshift.physics.compliance import crack_spring
from modeshift.physics.member import Mass, Member
from modeshift.physics.shifts import Cut, both_planes_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import noisy

NOISE = 1e-4
MEMBERS = {
    "strip": PAPER_BEAM,
    "pole": Member(
        length_mm=10000, diameter_mm=(190.0, 90.0), wall_mm=4, tip_mass_g=15000, material="steel"
    ),
}


def kinds_of_reading(member, planes, count, rng):
    """Lists of readings at 15 C, by their kind."""
    intact = both_planes_hz(member)

    def cut(low=0.05, high=0.85):
        position = rng.uniform(low, high)
        size_mm = rng.uniform(0.15, 0.5) * crack_spring(member, position).full_size_mm
        turn = member.is_round
        return Cut(position * member.length_mm, size_mm / (1 + turn), turn * rng.uniform(0, 60))

    def bird():
        mass = Mass(
            rng.uniform(0.1, 1) * member.length_mm, rng.uniform(0.002, 0.01) * member.mass_g
        )
        return both_planes_hz(replace(member, mass=(mass,)))

    def one_wild():
        return 1 + np.outer([1, 0], np.eye(8)[rng.integers(8)]) * rng.uniform(0.003, 0.01)

    recipes = {
        "healthy": lambda: intact,
        "crack": lambda: both_planes_hz(member, [cut()]),
        "mass": bird,
        "coating": lambda: intact * (1 - 0.001 * rng.normal(1, 0.1, 8)),
        "sun": lambda: intact * (1 - rng.uniform(5, 15) * 140e-6),
        "root": lambda: both_planes_hz(member, [Cut(0, cut(0, 0.01).size_mm)]),
        "two cracks": lambda: both_planes_hz(member, [cut(0.05, 0.4), cut(0.5, 0.85)]),
        "crack and a wild mode": lambda: both_planes_hz(member, [cut()]) * one_wild(),
        "unexplained": lambda: intact * rng.normal(0.998, 0.003, (2, 8)),
    }
    return {
        kind: [noisy(make()[:planes], NOISE, rng, temperature_c=15.0) for _ in range(count)]
        for kind, make in recipes.items()
    }
