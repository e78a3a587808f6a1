"""Right numbers and honest errors on recordings that are no clean tap."""

import numpy as np
import pytest

from modeshift.spectra.estimate import estimate_modes
from tests.support import scenes
from tests.support.taps import rms

LEAST_FOUND = {
    scenes.clean_tap: 0.97,
    scenes.knock_in_wind: 0.85,
    scenes.light_tap_in_wind: 0.85,
    scenes.firm_pluck: 0.35,
    scenes.repeated_blows: 0.85,
    scenes.folded_modes: 0.4,
    scenes.tap_on_a_bar: 0.8,
    scenes.tap_on_a_pole: 0.97,
}


@pytest.mark.parametrize("scene", LEAST_FOUND)
def test_no_mode_is_misnumbered_and_the_errors_hold(scene):
    trials = scenes.trials(scene, np.random.default_rng(1), 25)
    assert not trials.misnumbered
    assert trials.found >= LEAST_FOUND[scene]
    assert trials.covered > 0.9


def test_wind_on_a_round_pole_is_measured_near_the_statistical_limit():
    trials = scenes.trials(scenes.wind_on_a_pole, np.random.default_rng(1), 20)
    over_limit = trials.errors_hz / scenes.wind_limit_hz(trials.true_hz)
    assert not trials.misnumbered
    assert trials.found >= 0.95
    assert trials.covered > 0.9
    assert rms(over_limit) < 1.4
    assert abs(np.nanmean(over_limit[:, [2, 3, 10, 11]])) < 0.7


def test_a_firm_pluck_always_gives_mode_1(rng):
    for _ in range(10):
        scene = scenes.firm_pluck(rng)
        estimate = estimate_modes(scene.recording, scene.expected)
        assert estimate.frequencies_hz[0] == pytest.approx(scene.main_hz[0], rel=2e-3)
        assert estimate.excitation == "tap"


@pytest.mark.parametrize("scene", scenes.ONE_CHANNEL)
def test_an_intact_beam_raises_no_alarm(rng, scene):
    reports = [scenes.report_when_intact(scene, rng) for _ in range(6)]
    assert not any(report.alarm for report in reports)
    assert sum(report.state == "healthy" for report in reports) >= 3
