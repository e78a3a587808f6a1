import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.diagnosis.advice import blind_spots
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.planning import plan
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.grid import along
from modeshift.physics.modes import Modes
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy, only, site

INTACT_HZ = Modes(PAPER_BEAM).frequencies_hz


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def test_scatter_is_measured_per_mode_apart_from_the_weather(rng):
    scatter = np.array([4, 2, 1, 1, 1, 1, 2, 3]) * 1e-4
    readings = [noisy(INTACT_HZ * rng.normal(1, 1e-3), scatter, rng) for _ in range(400)]
    baseline = calibrate(readings, site(), NOW).baseline
    assert baseline.per_mode("scatter") == pytest.approx(scatter, rel=0.2)
    assert baseline.common_scatter == pytest.approx(1e-3, rel=0.15)
    assert "thermometer" in blind_spots(baseline)[0]


@pytest.mark.parametrize("drop_per_k", [126e-6, 300e-6])
def test_the_beams_own_temperature_law_is_learned(rng, drop_per_k):
    readings = [
        noisy(INTACT_HZ * (1 - drop_per_k * (celsius - 10)), 1e-4, rng, temperature_c=celsius)
        for celsius in np.linspace(0, 20, 200).tolist()
    ]
    thermal = calibrate(readings, site(), NOW).baseline.thermal
    assert thermal.drop_per_k == pytest.approx(drop_per_k, abs=2 * thermal.drop_per_k_sigma)
    assert thermal.drop_per_k_sigma < 0.1 * drop_per_k
    assert (thermal.low_c, thermal.high_c) == (0, 20)


def test_thermometer_noise_at_one_temperature_teaches_nothing(rng):
    readings = [noisy(INTACT_HZ, 1e-5, rng, temperature_c=rng.normal(20, 0.3)) for _ in range(300)]
    thermal = calibrate(readings, site(), NOW).baseline.thermal
    assert thermal.drop_per_k == pytest.approx(140e-6, rel=0.05)


def test_outliers_are_left_out(rng):
    readings = [noisy(INTACT_HZ, 1e-4, rng) for _ in range(30)]
    readings[3].frequencies_hz[2] *= 1.02
    readings[9].frequencies_hz[:] *= 0.97
    baseline, outliers = calibrate(readings, site(), NOW)
    assert outliers == 9
    assert baseline.per_mode("frequency_hz") == pytest.approx(INTACT_HZ, rel=7e-5)
    assert baseline.per_mode("scatter").max() < 1.6e-4


def test_coarse_rounding_is_not_mistaken_for_steadiness():
    baseline = calibrate([Reading(INTACT_HZ.round(2))] * 20, site(), NOW).baseline
    warmer = Reading((INTACT_HZ * 0.999).round(2))
    assert Diagnoser(site(), baseline, None).judge(warmer, NOW).state == "uniform_shift"


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8])
def test_a_short_baseline_invents_no_damage(rng, count):
    for _ in range(40):
        diagnoser = calibrated(PAPER_BEAM, 1e-4, rng, count=count)
        assert not diagnoser.judge(noisy(INTACT_HZ, 1e-4, rng), NOW).alarm


@pytest.mark.parametrize(
    ("hertz", "noise", "cause"),
    [
        (INTACT_HZ, 0.06, "too scattered"),
        (INTACT_HZ * 1.5, 1e-4, "as for a length of 816 mm"),
        (only(INTACT_HZ[1:], range(1, 8)), 1e-4, "a mode seems to be skipped"),
        (Modes(PAPER_BEAM, 1).frequencies_hz, 1e-4, "the other plane's"),
        (
            Modes(replace(PAPER_BEAM, supports="pinned-pinned")).frequencies_hz,
            1e-4,
            "pinned-pinned",
        ),
        (only(INTACT_HZ, []), 1e-4, "no mode"),
    ],
)
def test_unfit_readings_are_refused(rng, hertz, noise, cause):
    with pytest.raises(InputError, match=cause):
        calibrated(PAPER_BEAM, noise, rng, hertz)


def test_a_baseline_that_scatters_by_a_percent_is_accepted_and_sees_less(rng):
    steady, scattered = (
        calibrated(PAPER_BEAM, noise, rng).judge(noisy(INTACT_HZ, noise, rng), NOW)
        for noise in (1e-4, 1e-2)
    )
    assert (steady.state, scattered.state) == ("healthy", "healthy")
    assert steady.smallest_visible.depth_mm < 1 < 3 < scattered.smallest_visible.depth_mm


def test_the_planned_smallest_crack_is_found_and_half_its_depth_is_not(rng):
    diagnoser = calibrated(PAPER_BEAM, 1e-4, rng, count=500)
    smallest = plan(site(), 1e-4).smallest_cracks
    found = {
        share: np.mean([
            diagnoser.judge(noisy(hertz, 1e-4, rng), NOW).alarm
            for crack in smallest * 5
            for hertz in [
                cracked_frequencies_hz(PAPER_BEAM, [(crack.position_mm, share * crack.depth_mm)])
            ]
        ])
        for share in (1.0, 0.5)
    }  # fmt: skip
    assert found[1.0] > 0.85
    assert found[0.5] < 0.1


def test_the_planned_sensor_position_sees_every_mode():
    shapes = np.abs(Modes(PAPER_BEAM).deflections[:, :8])
    position = np.array(plan(site(), 1e-4).sensor_position_mm / 1000)
    assert (along(shapes, position) > 0.5 * shapes.max(axis=0)).all()
