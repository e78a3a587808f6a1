"""Other people's measurements, with the frequencies that they state."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from modeshift.adapters.files.readings import readings_from
from modeshift.beam import Beam
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.errors import InputError
from tests.support.diagnosing import NOW

DATA = Path(__file__).parents[3] / "shared" / "data"
AUTHORS_HZ = {30: (16.49, 107.6), 50: (6.02, 39.63), 60: (4.25, 27.35)}
PLUCKS = {30: ("a", "clipped"), 50: ("a", "b", "c"), 60: ("a", "b", "big_pluck")}

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"no measured recordings in {DATA}")


def strip(length_cm, sensor_mass_g=5):
    return Beam(
        name="strip",
        material="aluminium",
        length_mm=10 * length_cm,
        width_mm=50,
        thickness_mm=2,
        sensor_mass_g=sensor_mass_g,
        sensor_position_mm=10 * length_cm - 60,
    )


def read(name, beam, baseline=None):
    return next(readings_from([DATA / name], beam, baseline))


@cache
def pluck(length_cm, name, sensor_mass_g=5):
    return read(f"plucks/{length_cm}cm_{name}.npy", strip(length_cm, sensor_mass_g))


@pytest.mark.parametrize("sensor_mass_g", [0, 5])
@pytest.mark.parametrize("length_cm", PLUCKS)
def test_modes_1_and_2_agree_with_the_author(length_cm, sensor_mass_g):
    for name in PLUCKS[length_cm]:
        found_hz = pluck(length_cm, name, sensor_mass_g).frequencies_hz
        np.testing.assert_allclose(found_hz[:2], AUTHORS_HZ[length_cm], rtol=0.015)
        assert not (np.abs(found_hz - 114.4) < 2).any() or length_cm != 30


@pytest.mark.parametrize("length_cm", PLUCKS)
def test_plucks_of_one_beam_agree_within_their_standard_errors(length_cm):
    for one, other in combinations([pluck(length_cm, name, 5) for name in PLUCKS[length_cm]], 2):
        apart_hz = np.abs(one.frequencies_hz - other.frequencies_hz)
        assert np.nanmax(apart_hz / np.hypot(one.sigma_hz, other.sigma_hz)) < 3


@pytest.mark.parametrize("length_cm", PLUCKS)
def test_no_pluck_of_a_calibrated_beam_gives_a_crack(length_cm):
    names, beam = PLUCKS[length_cm], strip(length_cm)
    for chosen in (c for size in range(1, len(names)) for c in combinations(names, size)):
        readings = [pluck(length_cm, name, 5) for name in chosen]
        baseline = calibrate(readings, beam, NOW).baseline
        diagnoser = Diagnoser(beam, baseline, None)
        for name in set(names) - set(chosen):
            reading = read(f"plucks/{length_cm}cm_{name}.npy", beam, baseline)
            assert diagnoser.judge(reading, NOW).state in ("healthy", "insufficient_data"), (
                chosen,
                name,
            )


def test_the_dead_sensor_is_named():
    with pytest.raises(InputError, match=r"30cm_dead_sensor\.npy: dead sensor"):
        pluck(30, "dead_sensor")


def test_the_hammer_tests_response_is_found_among_its_variables():
    beam = Beam(name="bar", material="steel", length_mm=350, width_mm=25, thickness_mm=5)
    found_hz = read("hammer/case1.mat", beam).frequencies_hz
    np.testing.assert_allclose(found_hz[:2], [34.06, 212.1], rtol=0.002)


def test_the_shakers_tones_are_no_modes():
    size = {"length_mm": 759, "width_mm": 50.66, "thickness_mm": 5.14}
    beam = Beam(name="bar", material="steel", **size)
    found_hz = read("shaker/forced_tones_1600Hz.lvm", beam).frequencies_hz
    for hz in found_hz[~np.isnan(found_hz)]:
        assert np.abs(hz / np.array([6.6, 41.4, 117.9, 230]) - 1).min() < 0.015
