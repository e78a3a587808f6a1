import json
import re

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.report import Report
from modeshift.measurements import Reading
from modeshift.physics.modes import Modes
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy, only, site

INTACT_HZ = Modes(PAPER_BEAM).frequencies_hz


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_intact_readings_are_healthy(rng):
    diagnoser = calibrated(PAPER_BEAM, 1e-4, rng)
    reports = [diagnoser.judge(noisy(INTACT_HZ, 1e-4, rng), NOW) for _ in range(500)]
    assert {(r.state, r.alarm, r.damage_class, len(r.cracks)) for r in reports} == {
        ("healthy", False, "DS0", 0)
    }


@pytest.mark.parametrize("change", [0.01, -0.01])
@pytest.mark.parametrize("mode", range(8))
def test_one_mode_moving_alone_is_unexplained(rng, mode, change):
    reading = noisy(INTACT_HZ * (1 + change * np.eye(8)[mode]), 1e-4, rng)
    report = calibrated(PAPER_BEAM, 1e-4, rng).judge(reading, NOW)
    assert (report.state, report.cracks) == ("unexplained", [])
    assert report.checks.explains_shifts < 0.5


@pytest.mark.parametrize(
    ("scale", "temperature_c", "state"),
    [
        (1 - 20 * 140e-6, 40.0, "healthy"),
        (1 - 20 * 140e-6, 20.0, "root"),
        (1 - 20 * 140e-6, None, "uniform_shift"),
        (1.004, None, "uniform_shift"),
        (0.98, None, "root"),
        (1.02, None, "disturbed"),
        (1.003, 20.0, "disturbed"),
    ],
)
def test_all_modes_moving_alike(rng, scale, temperature_c, state):
    diagnoser = calibrated(PAPER_BEAM, 1e-4, rng, temperature_c=20.0)
    report = diagnoser.judge(noisy(INTACT_HZ * scale, 1e-4, rng, temperature_c=temperature_c), NOW)
    assert report.state == state


def test_a_beam_without_a_clamp_has_no_root(rng):
    beam = replace(PAPER_BEAM, supports="free-free")
    reading = noisy(Modes(beam).frequencies_hz * 0.97, 1e-4, rng, temperature_c=20.0)
    assert (
        calibrated(beam, 1e-4, rng, temperature_c=20.0).judge(reading, NOW).state == "unexplained"
    )


def test_a_doubtful_sample_rate_excuses_a_common_drop(rng):
    reading = noisy(INTACT_HZ * 0.97, 1e-4, rng, rate_sigma=0.02)
    report = calibrated(PAPER_BEAM, 1e-4, rng).judge(reading, NOW)
    assert not report.alarm
    assert "too uncertain to rule out a loose clamp" in report.explanation


def test_a_mode_is_weighted_by_its_own_estimate(rng):
    hertz = INTACT_HZ * (1 + 0.003 * np.eye(8)[6])
    reading = noisy(hertz, 1e-4, rng, sigma_hz=0.002 * hertz * np.eye(8)[6])
    assert calibrated(PAPER_BEAM, 1e-4, rng).judge(reading, NOW).state == "healthy"


@pytest.mark.parametrize("warming_k", [-40, 40])
def test_a_crack_is_found_in_any_weather_without_a_thermometer(rng, warming_k):
    hertz = cracked_frequencies_hz(PAPER_BEAM, [(400, 1.5)]) * (1 - 140e-6 * warming_k)
    report = calibrated(PAPER_BEAM, 1e-5, rng).judge(noisy(hertz, 1e-5, rng), NOW)
    assert report.cracks[0].position_mm == pytest.approx(400, abs=1)
    assert "added mass" in report.explanation


def test_the_added_mass_named_in_the_explanation_would_look_alike(rng):
    loaded = replace(PAPER_BEAM, sensor_mass_g=5, sensor_position_mm=300)
    reading = noisy(Modes(loaded).frequencies_hz, 1e-5, rng)
    explanation = calibrated(PAPER_BEAM, 1e-5, rng).judge(reading, NOW).explanation
    assert re.search("mass of about 5 g near (299|300|301) mm", explanation)


@pytest.mark.parametrize("modes", [[], [1], [1, 4]])
def test_too_few_modes_are_never_healthy(rng, modes):
    report = calibrated(PAPER_BEAM, 1e-4, rng).judge(Reading(only(INTACT_HZ, modes)), NOW)
    assert (report.state, report.alarm) == ("insufficient_data", False)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.sampled_from(["clamped-free", "clamped-clamped", "pinned-pinned", "free-free"]),
    st.lists(st.one_of(st.just(np.nan), st.floats(-1, 1)), min_size=8, max_size=8),
    st.sampled_from([1e-3, 1e-2, 0.1, 0.249]),
)
@pytest.mark.filterwarnings("error")
def test_any_shifts_give_a_valid_report(supports, shifts, size):
    diagnoser = Diagnoser(site(replace(PAPER_BEAM, supports=supports)), None, None)
    report = diagnoser.judge(Reading(rfs=np.array(shifts) * size), NOW)
    encoded = msgspec.json.encode(report)
    assert msgspec.json.decode(encoded, type=Report) == report
    for crack in json.loads(encoded)["cracks"]:
        low, high = crack["position_interval_mm"]
        assert 0 <= low <= crack["position_mm"] <= high <= 1000


def test_without_a_thermometer_an_uneven_fall_is_never_called_frost(rng):
    diagnoser = calibrated(PAPER_BEAM, 1e-4, rng)
    for _ in range(20):
        ratios = 1 - 0.005 * rng.normal(1, 0.15, 8)
        assert (
            diagnoser.judge(noisy(Modes(PAPER_BEAM).frequencies_hz * ratios, 1e-4, rng), NOW).cause
            != "frost"
        )
