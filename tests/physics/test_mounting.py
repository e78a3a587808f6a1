import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.physics.modes import Modes, as_drawn
from modeshift.physics.mounting import fit_mounting
from tests.support.cases import PAPER_BEAM, solid_cases


def fitted(beam, modes=8, **truth):
    hertz = Modes(beam, 0, replace(as_drawn(beam), **truth)).frequencies_hz
    return fit_mounting(beam, 0, np.where(np.arange(8) < modes, hertz, np.nan), np.zeros(8))


def doubt(fit):
    return np.linalg.norm([each.gives for each in fit.doubts])


@pytest.mark.parametrize("give", [0.02, 0.06, 0.2])
def test_a_soft_clamp_is_told_from_a_thin_section(give):
    fit = fitted(PAPER_BEAM, gives=(give,), scale=0.96)
    assert fit.mounting.gives[0] == pytest.approx(give, abs=2 * doubt(fit))
    assert doubt(fit) < 0.2 * give
    assert fit.mounting.scale == pytest.approx(0.96, abs=0.01)


def test_fewer_modes_leave_more_doubt():
    doubts = [doubt(fitted(PAPER_BEAM, modes, gives=(0.03,))) for modes in (8, 3, 1)]
    assert doubts == sorted(doubts)


def test_a_tension_is_found_from_a_poor_guess():
    rod = replace(PAPER_BEAM, supports="clamped-clamped", tension_n=5000.0)
    truth = 1.6 * as_drawn(rod).tension
    assert fitted(rod, tension=truth).mounting.tension == pytest.approx(truth, rel=0.03)


def test_a_misweighed_sensor_is_found():
    beam = replace(PAPER_BEAM, sensor_mass_g=80, sensor_position_mm=930)
    assert fitted(beam, masses=(1.2,)).mounting.masses[0] == pytest.approx(1.2, abs=0.03)


def test_a_solids_rigid_clamp_is_not_taken_for_a_soft_one():
    for case in solid_cases("other-beams"):
        fit = fit_mounting(case.beam, 0, case.healthy_hz, np.zeros(8))
        assert fit.mounting.gives[0] < 1e-3
