"""Other people's measurements, with the frequencies that they state."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.readings import calibration_readings, measure, readings_from
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import expectation
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.errors import InputError
from tests.support.diagnosing import NOW
from tests.support.shared import SHARED

DATA = SHARED / "data"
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


def steel(length_mm, width_mm, thickness_mm, **more):
    sizes = {"length_mm": length_mm, "width_mm": width_mm, "thickness_mm": thickness_mm}
    return Beam(name="bar", material="steel", **sizes, **more)


def state(beam, intact_paths, path):
    baseline = calibrate(calibration_readings(intact_paths, beam), beam, NOW).baseline
    return Diagnoser(beam, baseline, None).judge(read(path, beam, baseline), NOW).state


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
def test_every_other_pluck_of_a_calibrated_beam_is_healthy(length_cm):
    paths = [DATA / f"plucks/{length_cm}cm_{name}.npy" for name in PLUCKS[length_cm]]
    for left_out in paths:
        others = [path for path in paths if path != left_out]
        assert state(strip(length_cm), others, left_out) == "healthy"


def test_no_faint_peak_of_a_pluck_becomes_a_high_mode():
    drawn_hz = expectation(strip(50).member, None).frequencies_hz
    for reading in calibration_readings(sorted(DATA.glob("plucks/50cm_*.npy")), strip(50)):
        assert np.nanmax(np.abs(reading.frequencies_hz / drawn_hz - 1)) < 0.09


@pytest.mark.parametrize(
    ("name", "length_mm", "stated_hz"),
    [("steel_700Hz.lvm", 360, 19.15), ("beam_04.csv", 418, 13.8)],
)
def test_a_laboratorys_plucks_give_mode_1(name, length_mm, stated_hz):
    found_hz = read(f"lab_plucks/{name}", steel(length_mm, 25, 3)).frequencies_hz
    assert found_hz[0] == pytest.approx(stated_hz, rel=0.01)


def test_a_file_of_many_plucks_is_a_calibration_by_itself():
    path, beam = DATA / "lab_plucks/steel_700Hz.lvm", steel(360, 25, 3)
    assert len(calibration_readings([path], beam)) >= 7
    assert state(beam, [path], path) == "healthy"


def test_hammer_tests_of_a_beam_with_magnets_give_modes_1_to_4_and_no_wrong_mode():
    beam = steel(380, 25.4, 4.75, density=9300)
    stated_hz = np.loadtxt(DATA / "magnets/frequencies.csv", delimiter=",", skiprows=1)[:20, 2:]
    names = [f"magnets/impulses/healthy_{number:02}.npz" for number in range(1, 21)]
    found_hz = np.array([read(name, beam).frequencies_hz[:5] for name in names])
    assert np.isfinite(found_hz[:, :4]).all(axis=1).sum() >= 18
    assert np.nanmax(np.abs(found_hz / stated_hz - 1)) < 0.01


def test_the_dead_sensor_is_named():
    with pytest.raises(InputError, match=r"30cm_dead_sensor\.npy: dead sensor"):
        pluck(30, "dead_sensor")


def test_the_hammer_tests_response_is_found_among_its_variables():
    path, beam = DATA / "hammer/case1.mat", steel(350, 25, 5)
    np.testing.assert_allclose(read(path, beam).frequencies_hz[:2], [34.06, 212.1], rtol=0.002)
    assert state(beam, [path], path) == "healthy"


def test_the_shakers_tones_are_named_as_such_and_make_no_baseline():
    """No mode of the beam stands out of this recording: it holds the tones and their beats."""
    path, beam = DATA / "shaker/forced_tones_1600Hz.lvm", steel(759, 50.66, 5.14)
    estimate = measure(path, read_file(path), beam, None)
    assert estimate.seen == 0
    assert "120 Hz is a steady tone" in estimate.reasons[2]
    with pytest.raises(InputError, match="no mode to take a baseline from"):
        calibration_readings([path], beam)
