"""The members that a bundle is trained on, each held as a real one might be."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import numpy as np
from msgspec.structs import replace

from modeshift.physics.grid import cells_of
from modeshift.physics.member import Mass, Member, Segment, Supports
from modeshift.physics.modes import BucklingError, Modes, Mounting, as_drawn
from modeshift.physics.mounting import FittedMounting
from modeshift_trainer.variability import log_uniform

PAPER_BEAM = Member(length_mm=1000, width_mm=50, thickness_mm=5, material="steel")
"""The cantilever of the LCNR paper."""

Family = Callable[[np.random.Generator], Member]

_ASPECTS = (0.001, 0.007, 0.04)
"""Least, most usual and greatest thickness over length."""
_GIVES, _MISFITS = (1e-4, 0.1), (5e-5, 3e-3)


def any_member(rng: np.random.Generator, supports: Supports | None = None) -> Member:
    """A bar, rod or tube: uniform, tapered or stepped, some with masses, a prop or a tension."""
    kinds = get_args(Supports)
    supports = supports or kinds[rng.choice(len(kinds), p=(0.5, 0.15, 0.15, 0.1, 0.1))]
    length_mm = PAPER_BEAM.length_mm
    height_mm = length_mm * float(np.exp(rng.triangular(*np.log(_ASPECTS))))

    def section(scale: float, taper: float = 1.0) -> dict[str, Any]:
        heights_mm = (scale * height_mm, scale * height_mm * taper)
        if is_round:
            return {"diameter_mm": heights_mm, "wall_mm": wall_mm}
        return {"width_mm": width_mm, "thickness_mm": heights_mm}

    wall_mm = height_mm * rng.uniform(0.02, 0.1) if rng.random() < 0.6 else None
    is_round, width_mm, form = rng.random() < 0.3, height_mm * rng.uniform(1, 10), rng.random()
    keys = section(1.0, rng.uniform(0.35, 1.0) if form < 0.3 else 1.0)
    if form > 0.75:
        step_mm = rng.uniform(0.2, 0.8) * length_mm
        root = Segment(length_mm=step_mm, **section(1.0))
        rest = Segment(length_mm=length_mm - step_mm, **section(rng.uniform(0.5, 1.2)))
        keys = {"segment": (root, rest)}
    member = Member(length_mm=length_mm, material="steel", supports=supports, **keys)

    masses = rng.uniform((0, 0), (length_mm, 0.3 * member.mass_g), (rng.choice([0, 0, 1, 2]), 2))
    member = replace(member, mass=tuple(Mass(*mass) for mass in masses.tolist()))
    if rng.random() < 0.1:
        member = replace(member, pinned_at_mm=(rng.uniform(0.2, 0.8) * length_mm,))
    if len(member.held_at) > 1 and rng.random() < 0.3:
        member = replace(member, tension_n=rng.uniform(0, 100) * cells_of(member).unit_n)
    return member


def any_mounting(member: Member, rng: np.random.Generator) -> FittedMounting:
    """What calibration might find: clamps that give, and some misfit that it cannot explain."""
    mounting = as_drawn(member)
    # Frequencies cannot say which of two clamps is the softer, so both are found alike.
    gives = log_uniform(_GIVES, 1, rng).repeat(len(mounting.gives))
    with suppress(BucklingError):  # A member in compression may need the clamps as drawn.
        mounting = Modes(member, mounting=replace(mounting, gives=tuple(gives.tolist()))).mounting
    return FittedMounting(mounting, (), log_uniform(_MISFITS, 1, rng).item())


def as_built(mounting: Mounting, rng: np.random.Generator) -> Mounting:
    """The true mounting, of which calibration found `mounting`."""

    def near(values: tuple[float, ...], error: float) -> tuple[float, ...]:
        return tuple((values * rng.lognormal(0, error, len(values))).tolist())

    return replace(mounting, gives=near(mounting.gives, 0.1), masses=near(mounting.masses, 0.02))
