import numpy as np
import pytest
from msgspec.structs import replace
from scipy.optimize import brentq

from modeshift.physics.member import Member
from modeshift.physics.modes import BENDING_MODES, modal_basis
from tests.support.cases import solid_cases

SLENDER = Member(length_mm=1000, width_mm=10, thickness_mm=0.1, material="steel")
CLAMPED_ROOTS = [4.730041, 7.853205, 10.995608, 14.137165]


def wavenumbers(beam):
    return modal_basis(beam).flexibilities[:4] ** -0.25


@pytest.mark.parametrize(
    ("supports", "roots"),
    [
        ("clamped-free", [1.875104, 4.694091, 7.854757, 10.995541]),
        ("clamped-clamped", CLAMPED_ROOTS),
        ("free-free", CLAMPED_ROOTS),
        ("pinned-pinned", np.pi * np.arange(1, 5)),
    ],
)
def test_a_slender_beam_has_the_euler_bernoulli_roots(supports, roots):
    assert wavenumbers(replace(SLENDER, supports=supports)) == pytest.approx(roots, rel=1e-4)


def test_a_stubby_pinned_beam_solves_timoshenkos_equation():
    beam = replace(SLENDER, supports="pinned-pinned", thickness_mm=50)
    inertia, shear = beam.slenderness**2, beam.slenderness**2 * 2.6 / beam.shear_coefficient
    for number, flexibility in enumerate(modal_basis(beam).flexibilities[:8], 1):
        k = number * np.pi
        exact = np.roots([inertia * shear, -1 - k**2 * (inertia + shear), k**4]).min()
        assert 1 / flexibility == pytest.approx(exact, rel=1e-3)


def test_a_tip_mass_solves_its_frequency_equation():
    def equation(k):
        sin, cos, sinh, cosh = np.sin(k), np.cos(k), np.sinh(k), np.cosh(k)
        return 1 + cos * cosh + 0.5 * k * (cos * sinh - sin * cosh)

    beam = replace(SLENDER, tip_mass_g=SLENDER.mass_g / 2)
    exact = [brentq(equation, 1, 2), brentq(equation, 3.9, 4.7)]
    assert wavenumbers(beam)[:2] == pytest.approx(exact, rel=1e-4)


def test_the_first_axial_mode_is_a_quarter_wave():
    flexibility = modal_basis(SLENDER).flexibilities[BENDING_MODES]
    assert flexibility**-0.5 * SLENDER.slenderness == pytest.approx(np.pi / 2, rel=1e-4)


def test_a_rod_and_a_tube_scale_with_their_radius_of_gyration():
    rod = Member(length_mm=2000, diameter_mm=10, material="steel")
    first_hz = 1.875104**2 / (2 * np.pi) * 0.0025 * np.sqrt(200e9 / 7850) / 4
    assert modal_basis(rod).frequencies_hz[0] == pytest.approx(first_hz, rel=1e-3)
    tube_hz = modal_basis(replace(rod, wall_mm=1)).frequencies_hz[0]
    assert tube_hz == pytest.approx(first_hz * np.sqrt(1 + 0.8**2), rel=1e-3)


def test_an_off_centre_sensor_breaks_symmetry():
    beam = replace(SLENDER, supports="free-free")
    assert modal_basis(beam).is_symmetric
    assert not modal_basis(replace(beam, sensor_mass_g=1, sensor_position_mm=100)).is_symmetric


def test_frequencies_match_three_dimensional_elasticity():
    for case in solid_cases():
        assert modal_basis(case.beam).frequencies_hz == pytest.approx(case.healthy_hz, rel=0.015)
