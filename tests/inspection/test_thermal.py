import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from modeshift.inspection.thermal.contrast import contrast_of
from modeshift.inspection.thermal.curves import cooling_curves
from modeshift.inspection.thermal.survey import SHIPPED, load_classifier
from modeshift_trainer.inspection.thermal.scenes import TESTS
from modeshift_trainer.inspection.thermal.study import run_study, simulate_pixels
from modeshift_trainer.metrics import detection_scores
from tests.inspection.commands import inspect, inspect_text, refusal, train
from tests.inspection.slabs import thinned_plate

FRAMES, THIN = thinned_plate()
PATCHES = [(40, [4, 8], [6, 13]), (16, [15, 18], [20, 23])]


def saved(frames):
    np.save("plate.npy", frames)
    return "plate.npy"


def patches(found):
    return [(each["pixels"], each["rows"], each["columns"]) for each in found["defects"]]


def spoilt(where, value):
    frames = FRAMES.copy()
    frames[where] = value
    return frames


SAME_PLATE = {
    "clean": FRAMES,
    "time last": np.moveaxis(FRAMES, 0, 2),
    "camera counts": (5000 + 80 * FRAMES).astype(np.uint16),
    "saturated at first": FRAMES.clip(max=32),
    "no cold frame": FRAMES[3:],
    "no noise": thinned_plate(noise_k=0)[0],
    "uneven lamp": thinned_plate(lamp=np.linspace(1, 0.5, 30))[0],
    "ten times the power": thinned_plate(lamp=10)[0],
    "a fifth of the rate": FRAMES[2::5],
    "dead pixel": spoilt(np.s_[:, 0, 0], np.nan),
    "lost frame": spoilt(40, np.nan),
    "lost lines": spoilt(np.s_[40, 5:], np.nan),
    "frame of zeros": spoilt(60, 0),
}


@pytest.mark.parametrize("case", SAME_PLATE)
def test_the_shipped_model_finds_both_patches_of_an_analytic_plate(case):
    assert patches(inspect("thermal", saved(SAME_PLATE[case]))) == PATCHES


def test_a_sound_plate_has_no_defect():
    found = inspect("thermal", saved(FRAMES[:, 10:, :18]))
    assert (found["defects"], found["warnings"]) == ([], [])


@pytest.mark.parametrize(
    "timing", [{"FPS": 5}, {"dt": 0.2}, {"t": np.arange(103) / 5}, {"t_ms": np.arange(103) * 200}]
)
def test_a_matlab_file_gives_its_rate_and_contradicts_a_wrong_one(timing):
    savemat("plate.mat", {"run": {"T": np.moveaxis(FRAMES, 0, 2), **timing}})
    found = inspect("thermal", "plate.mat")
    assert (patches(found), found["rate_hz"]) == (PATCHES, 5)
    assert "gives 5 Hz, not 50 Hz" in refusal("thermal", "plate.mat", "--rate-hz", 50)


def test_the_map_is_orange_where_the_plate_is_thin():
    assert "The map is in plate-defects.png" in inspect_text("thermal", saved(FRAMES))
    centres = np.asarray(Image.open("plate-defects.png"))[57::14, 57::14][:24, :30]
    assert np.array_equal(centres[..., 0] > centres[..., 2], THIN)


def test_a_frame_that_is_mostly_defect_is_doubted():
    assert "may be reversed" in inspect("thermal", saved(FRAMES[:, 3:9, 5:15]))["warnings"][0]


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (FRAMES[0], (), "wrong shape: expected three axes"),
        (FRAMES[:6], (), "usable frames"),
        (FRAMES[:, :3, :3], (), "only 9 pixels"),
        (FRAMES * np.nan, (), "no finite value"),
        (FRAMES * 0, (), "plainly shows heating"),
        (thinned_plate(lamp=0)[0], ("--time-axis", 0), "lost in the camera's noise"),
        (FRAMES + 30 * np.cos(np.arange(103) / 5)[:, None, None], (), "does not cool steadily"),
        (FRAMES, ("--time-axis", 1), "axis 1 of shape (103, 24, 30) is not time"),
        (FRAMES, ("--rate-hz", 0), "--rate-hz"),
        (FRAMES, ("--out", "plate.npy"), "does not end in .png"),
        (FRAMES, ("--bundle", SHIPPED.parent / "beam"), "of kind 'beam', not 'thermal'"),
        (FRAMES, ("--bundle", "."), "cannot read the bundle"),
    ],
)
def test_a_refusal_names_its_cause(frames, options, cause):
    assert cause in refusal("thermal", saved(frames), *options)


def test_one_of_two_sequences_must_be_named():
    np.savez("two.npz", before=FRAMES[:, 10:, :18], after=FRAMES)
    assert "--variable" in refusal("thermal", "two.npz")
    assert patches(inspect("thermal", "two.npz", "--variable", "after")) == PATCHES


def test_a_damaged_model_is_refused(tmp_path):
    (model,) = shutil.copytree(SHIPPED, tmp_path / "copy").glob("*.tflite")
    model.write_bytes(model.read_bytes()[:-1])
    assert "corrupt" in refusal("thermal", saved(FRAMES), "--bundle", "copy")


def test_the_features_depend_on_neither_power_nor_room_temperature():
    usual, other = (contrast_of(cooling_curves(each)) for each in (FRAMES, 7 * FRAMES + 273))
    assert other.features == pytest.approx(usual.features, abs=1e-6)


@pytest.mark.parametrize("name", TESTS)
def test_the_shipped_model_reaches_95_percent_on_new_scenes_of_each_test_set(name):
    pixels = simulate_pixels(TESTS[name], 20, np.random.default_rng(5))
    flagged = load_classifier()(pixels.features["contrast"])[:, -1] > 0.5
    assert min(detection_scores(pixels.defective, flagged)[:2]) >= 0.95


def test_raw_temperature_collapses_on_unseen_conditions_and_contrast_does_not():
    for (features, _), by_set in run_study(seed=0, scenes=10).items():
        worst = min(by_set["Train 1"]["Test 2"][:2])
        assert worst < 0.1 if features == "temperature" else worst > 0.95


def test_a_bundle_of_ones_own_replaces_the_shipped_one():
    train("thermal", "--effort", 0.1)
    assert patches(inspect("thermal", saved(FRAMES), "--bundle", "thermal-bundle")) == PATCHES
