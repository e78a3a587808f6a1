import numpy as np
import pytest
from msgspec.structs import replace
from scipy import special
from scipy.linalg import expm
from scipy.optimize import brentq

from modeshift.physics.member import Mass, Member, Segment
from modeshift.physics.modes import BucklingError, Modes, as_drawn, axial_response
from tests.support.cases import solid_cases

SLENDER = Member(length_mm=1000, width_mm=0.1, thickness_mm=0.1, material="steel")
CLAMPED_ROOTS = [4.730041, 7.853205, 10.995608, 14.137165]


def wavenumbers(beam):
    return Modes(beam).squares[:4] ** 0.25


@pytest.mark.parametrize(
    ("supports", "roots"),
    [
        ("clamped-free", [1.875104, 4.694091, 7.854757, 10.995541]),
        ("clamped-clamped", CLAMPED_ROOTS),
        ("free-free", CLAMPED_ROOTS),
        ("clamped-pinned", [3.926602, 7.068583, 10.210176, 13.351769]),
        ("pinned-pinned", np.pi * np.arange(1, 5)),
    ],
)
def test_a_slender_beam_has_the_euler_bernoulli_roots(supports, roots):
    assert wavenumbers(replace(SLENDER, supports=supports)) == pytest.approx(roots, rel=1e-4)


def test_a_stubby_pinned_beam_solves_timoshenkos_equation():
    beam = replace(SLENDER, supports="pinned-pinned", thickness_mm=50)
    inertia, shear = beam.slenderness**2, beam.slenderness**2 * 2.6 * 15.3 / 13
    for number, square in enumerate(Modes(beam).squares[:8], 1):
        k = number * np.pi
        exact = np.roots([inertia * shear, -1 - k**2 * (inertia + shear), k**4]).min()
        assert square == pytest.approx(exact, rel=1e-3)


def test_a_tip_mass_solves_its_frequency_equation():
    def equation(k):
        sin, cos, sinh, cosh = np.sin(k), np.cos(k), np.sinh(k), np.cosh(k)
        return 1 + cos * cosh + 0.5 * k * (cos * sinh - sin * cosh)

    beam = replace(SLENDER, tip_mass_g=SLENDER.mass_g / 2)
    exact = [brentq(equation, 1, 2), brentq(equation, 3.9, 4.7)]
    assert wavenumbers(beam)[:2] == pytest.approx(exact, rel=1e-4)


def test_the_first_axial_mode_is_a_quarter_wave():
    assert axial_response(SLENDER).squares[0] ** 0.5 * SLENDER.slenderness == pytest.approx(
        np.pi / 2, rel=1e-4
    )


def test_a_rod_and_a_tube_scale_with_their_radius_of_gyration():
    rod = Member(length_mm=2000, diameter_mm=10, material="steel")
    first_hz = 1.875104**2 / (2 * np.pi) * 0.0025 * np.sqrt(200e9 / 7850) / 4
    assert Modes(rod).frequencies_hz[0] == pytest.approx(first_hz, rel=1e-3)
    tube_hz = Modes(replace(rod, wall_mm=1)).frequencies_hz[0]
    assert tube_hz == pytest.approx(first_hz * np.sqrt(1 + 0.8**2), rel=1e-3)


def held(beam, **changes):
    return Modes(beam, 0, replace(as_drawn(beam), **changes))


@pytest.mark.parametrize("give", [0.01, 0.3])
def test_a_soft_clamp_solves_its_frequency_equation(give):
    def equation(k):
        sin, cos, sinh, cosh = np.sin(k), np.cos(k), np.sinh(k), np.cosh(k)
        return 1 + cos * cosh + give * k * (cos * sinh - sin * cosh)

    exact = [brentq(equation, *ends) for ends in [(1, 2), (3.9, 4.8), (7, 7.9)]]
    assert held(SLENDER, gives=(give,)).squares[:3] ** 0.25 == pytest.approx(exact, rel=1e-4)


def test_a_stiff_beam_on_two_soft_supports_bounces():
    beam = replace(SLENDER, supports="pinned-pinned")
    assert held(beam, slips=(100.0, 100.0)).squares[:2] == pytest.approx([0.02, 0.06], rel=1e-3)


@pytest.mark.parametrize("tension", [-9.0, 50.0, 3000.0])
def test_tension_in_a_pinned_beam_follows_the_closed_form(tension):
    k = np.pi * np.arange(1, 9)
    squares = held(replace(SLENDER, supports="pinned-pinned"), tension=tension).squares[:8]
    assert squares == pytest.approx(k**4 + tension * k**2, rel=1e-3)


def test_tension_between_clamps_solves_its_frequency_equation():
    def equation(b, tension=150.0):
        a = np.sqrt(b**2 + tension)
        return 2 * a * b * (1 / np.cosh(a) - np.cos(b)) + tension * np.tanh(a) * np.sin(b)

    b = brentq(equation, 3.3, 4.7)
    square = held(replace(SLENDER, supports="clamped-clamped"), tension=150.0).squares[0]
    assert square == pytest.approx(b**2 * (b**2 + 150), rel=1e-4)


def test_a_column_buckles_under_its_own_weight_at_greenhills_length():
    length_mm = 1000 * (7.8373 * 200e9 * 1e-6 / 16 / (7850 * 9.81)) ** (1 / 3)
    rod = Member(length_mm=0.995 * length_mm, diameter_mm=1, material="steel", upright=True)
    assert 0 < Modes(rod).squares[0] < 0.02 * 1.875**4
    with pytest.raises(BucklingError):
        Modes(replace(rod, length_mm=1.005 * length_mm))


def test_a_wedge_solves_its_bessel_equation():
    """The thickness falls to half, so the wedge's apex lies two lengths from the root."""

    def equation(k):
        root, tip = 4 * k, 4 * k / np.sqrt(2)
        kinds = special.jv, special.yv, special.iv, special.kv
        rows = [(1, root, 1), (2, root, -1), (3, tip, 1), (4, tip, -1)]
        return np.linalg.det([
            [kind(order, z) * (sign if kind is not special.iv else 1) for kind in kinds]
            for order, z, sign in rows
        ])  # fmt: skip

    wedge = wavenumbers(replace(SLENDER, thickness_mm=(0.1, 0.05)))
    assert wedge == pytest.approx([brentq(equation, 0.9 * k, 1.1 * k) for k in wedge], rel=1e-4)


def test_a_step_solves_the_transfer_matrices_of_its_segments():
    def transfer(k, length, width):
        system = np.diag([1.0, 1 / width, 1.0], 1)
        system[3, 0] = width * k**4
        return expm(system * length)

    def equation(k):
        return np.linalg.det((transfer(k, 0.6667, 0.4) @ transfer(k, 0.3333, 1.0))[2:, 2:])

    segments = tuple(
        Segment(length_mm=length, width_mm=width, thickness_mm=0.1)
        for length, width in [(333.3, 0.1), (666.7, 0.04)]
    )
    stepped = wavenumbers(Member(length_mm=1000, material="steel", segment=segments))
    assert stepped == pytest.approx([brentq(equation, 0.9 * k, 1.1 * k) for k in stepped], rel=2e-4)


def test_two_equal_spans_move_as_a_pinned_and_as_a_propped_span():
    beam = replace(SLENDER, supports="pinned-pinned", pinned_at_mm=(500.0,))
    assert wavenumbers(beam) / 2 == pytest.approx([np.pi, 3.926602, 2 * np.pi, 7.068583], rel=1e-4)


def test_a_mass_at_a_node_leaves_that_mode_alone():
    beam = replace(SLENDER, supports="pinned-pinned", mass=(Mass(500.0, SLENDER.mass_g),))
    assert wavenumbers(beam)[:2] == pytest.approx([5.679**0.5, 2 * np.pi], rel=3e-4)


@pytest.mark.parametrize(
    ("sizes", "inertias_cm4"),
    [({"flange_mm": 10, "web_mm": 10}, (286.67, 36.67)), ({"wall_mm": 5}, (196.25, 86.25))],
)
def test_an_i_and_a_box_have_their_inertias(sizes, inertias_cm4):
    section = Member(length_mm=3000, width_mm=60, thickness_mm=100, material="steel", **sizes)
    planes = [section.section_at(0).inertia(plane) / 1e4 for plane in (0, 1)]
    assert planes == pytest.approx(inertias_cm4, rel=1e-3)


def test_frequencies_match_three_dimensional_elasticity():
    for case in solid_cases():
        assert Modes(case.beam).frequencies_hz == pytest.approx(case.healthy_hz, rel=0.003)
