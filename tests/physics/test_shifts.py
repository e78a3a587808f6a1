import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.integrate import dblquad
from scipy.optimize import brentq

from modeshift.diagnosis.evidence import drops_of
from modeshift.diagnosis.patterns import CRACK, MASS, patterns_of
from modeshift.physics.compliance import bending_factor, compliance_of, crack_spring, severity_of
from modeshift.physics.first_order import first_order_rfs
from modeshift.physics.grid import along
from modeshift.physics.member import Mass, Member
from modeshift.physics.modes import Modes, as_drawn
from modeshift.physics.mounting import FittedMounting
from modeshift.physics.shifts import Cut, both_planes_hz, cracked_rfs
from tests.support.cases import PAPER_BEAM, member_cases, solid_cases, table5

SLENDER = replace(PAPER_BEAM, width_mm=0.1, thickness_mm=0.1)
SYMMETRIC = ["clamped-clamped", "pinned-pinned", "free-free"]
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
positions = st.floats(0.02, 0.98)
depths = st.floats(0.2, 1.9)


def shifts(beam, position, compliance):
    """Of a spring in bending alone."""
    response = Modes(beam).response_to_crack()
    return cracked_rfs([response], np.array([[position]]), np.full((1, 1, 1, 1), compliance))[0][
        0, :8
    ]


def rfs_of(beam, cuts):
    return 1 - both_planes_hz(beam, cuts) / both_planes_hz(beam)


def test_a_root_spring_solves_its_frequency_equation():
    def equation(k, compliance):
        sin, cos, sinh, cosh = np.sin(k), np.cos(k), np.sinh(k), np.cosh(k)
        return 1 + cos * cosh + compliance * k * (cos * sinh - sin * cosh)

    brackets = [(1, 2), (4, 4.8), (7.1, 7.9)]
    exact = [
        1 - (brentq(equation, *ends, args=0.02) / brentq(equation, *ends, args=0)) ** 2
        for ends in brackets
    ]
    assert shifts(SLENDER, 0.0, 0.02)[:3] == pytest.approx(exact, rel=1e-3)


def test_equation_two_reproduces_the_papers_table():
    for (_, rfs), position_mm in zip(table5(), [98, 310, 568, 126, 758], strict=False):
        pattern = first_order_rfs(SLENDER, position_mm / 1000, 1.0)
        assert pattern * (pattern @ rfs) / (pattern @ pattern) == pytest.approx(rfs, abs=1e-5)


def test_equation_three_adds_the_clamp_to_every_mode():
    weak, perfect = (first_order_rfs(PAPER_BEAM, 0.3, 0.005, root) for root in (0.002, 0.0))
    assert weak - perfect == pytest.approx(np.full(8, 0.002))


def test_shifts_match_three_dimensional_elasticity():
    for case in solid_cases("depths", "other-supports", "two-cracks"):
        rfs = rfs_of(case.beam, case.cracks)[0]
        assert rfs == pytest.approx(case.rfs, abs=0.05 * case.rfs.max())


def test_a_rods_compliance_is_the_energy_released_over_its_crack_face():
    radius, depth, inertia = 10.0, 6.0, np.pi / 4 * 10.0**4

    def half_height(z):
        return np.sqrt(radius**2 - z**2)

    def k_squared(a, z):
        stress = half_height(z) / inertia
        return np.pi * a * (stress * bending_factor(a / (2 * half_height(z)))) ** 2

    reach = np.sqrt(radius**2 - (radius - depth) ** 2)
    energy, _ = dblquad(k_squared, -reach, reach, 0, lambda z: half_height(z) - radius + depth)
    rod = Member(length_mm=1000, diameter_mm=2 * radius, material="steel")
    expected = 2 * (1 - 0.3**2) * energy * inertia / 1000
    assert crack_spring(rod, 0.5).compliance(depth) == pytest.approx(expected, rel=0.005)


@seeded
@given(depths)
def test_depth_and_severity_convert_both_ways(depth):
    spring = crack_spring(PAPER_BEAM, 0.5)
    assert spring.size_mm(compliance_of(severity_of(spring.compliance(depth)))) == pytest.approx(
        depth
    )


@seeded
@given(st.sampled_from(["clamped-free", *SYMMETRIC]), positions, depths)
def test_a_deeper_crack_lowers_every_mode_further(supports, position, depth):
    beam = replace(PAPER_BEAM, supports=supports, thickness_mm=3)
    compliance = float(crack_spring(beam, 0.5).compliance(depth))
    shallow, deep = shifts(beam, position, compliance), shifts(beam, position, 1.2 * compliance)
    assert (shallow > -1e-6).all()
    assert (deep > shallow - 1e-6).all()


@seeded
@given(st.sampled_from(SYMMETRIC), positions, depths)
def test_a_symmetric_beam_cannot_tell_its_ends_apart(supports, position, depth):
    beam = replace(PAPER_BEAM, supports=supports)
    compliance = float(crack_spring(beam, 0.5).compliance(depth))
    mirror = shifts(beam, 1 - position, compliance)
    assert shifts(beam, position, compliance) == pytest.approx(mirror, abs=2e-5)


MEMBERS = [
    *(replace(SLENDER, supports=supports) for supports in ["clamped-free", *SYMMETRIC]),
    replace(SLENDER, supports="clamped-pinned", pinned_at_mm=(400.0,), tension_n=1e-4),
]


@seeded
@given(st.sampled_from(MEMBERS), positions, st.floats(1e-4, 0.02))
def test_the_closed_form_for_a_crack_agrees_with_the_eigenproblem(beam, position, compliance):
    drops = drops_of(shifts(beam, position, compliance))
    table = patterns_of(beam, (FittedMounting(as_drawn(beam), (), 0.0),)).table(CRACK, drops)
    assert compliance * along(table.T, position) == pytest.approx(drops, abs=3e-3 * compliance)


@seeded
@given(st.sampled_from(MEMBERS), positions, st.floats(1e-4, 0.03))
def test_the_closed_form_for_a_mass_agrees_with_the_solver(beam, position, mass):
    loaded = replace(beam, mass=(Mass(1000 * position, mass * beam.mass_g),))
    drops = drops_of(1 - Modes(loaded).frequencies_hz / Modes(beam).frequencies_hz)
    table = patterns_of(beam, (FittedMounting(as_drawn(beam), (), 0.0),)).table(MASS, drops)
    assert mass * along(table.T, position) == pytest.approx(drops, abs=0.01 * mass)


def test_a_crack_at_an_angle_splits_a_round_members_pairs_along_itself():
    tube = Member(length_mm=5000, diameter_mm=60, wall_mm=4, material="steel")
    facing, turned = (rfs_of(tube, [Cut(1200, 40, angle)]) for angle in (0, 30))
    assert turned == pytest.approx(facing, abs=1e-6)
    assert facing[1, 0] < 0.05 * facing[0, 0]


def test_cracks_through_a_tubes_wall_match_three_dimensional_elasticity():
    for case in member_cases("pole", "pipe"):
        cut = Cut(case.truth["crack_mm"], case.truth["arc_mm"], case.truth["angle_deg"])
        solid = (1 - case.damaged_hz / case.healthy_hz)[:, :4].sum()
        assert rfs_of(case.beam.member, [cut])[:, :4].sum() == pytest.approx(solid, rel=0.4)
