from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from modeshift.inspection.echo.features import features_of, occupied_band
from modeshift.inspection.thermal.survey import SHIPPED
from modeshift_trainer.inspection.echo.decks import Decks, read_decks
from modeshift_trainer.inspection.echo.radar import simulate_decks
from modeshift_trainer.inspection.echo.study import RANDOM, UNSEEN, validate
from tests.inspection.commands import inspect, inspect_text, refusal, train, training_refusal
from tests.support.shared import SHARED

MEASURED = SHARED / "data" / "impact_echo"
RATE_HZ = 100_000
TIMES_S = np.arange(256) / RATE_HZ
BAD = [1, 2, 6, 11]


def ringing(defective, seed):
    """A sound slab rings at its thickness frequency, and a delaminated one far lower."""
    rng = np.random.default_rng(seed)
    hertz = np.where(defective, 3000, 9000) * rng.normal(1, 0.04, len(defective))
    tones = np.sin(2 * np.pi * hertz[:, None] * TIMES_S) * np.exp(-TIMES_S * 1500)
    return rng.normal(tones, 0.01)


TRACES = ringing(np.isin(np.arange(12), BAD), seed=9)


def labelled_decks(folder):
    labels = 1 + np.arange(12) % 2
    for seed, name in enumerate(("north_1", "south_1")):
        np.savez(folder / name, signals=ringing(labels > 1, seed), labels=labels, fs=RATE_HZ)
    return sorted(folder.glob("*_1.npz"))


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """The command's first arguments, with a bundle of compact features."""
    folder = tmp_path_factory.mktemp("decks")
    train("echo", *labelled_decks(folder), "--features", "scalogram", "--out", folder / "bundle")
    return "echo", "--bundle", folder / "bundle"


def saved(traces):
    np.save("grid.npy", traces)
    return "grid.npy"


def written(rows, above="", separator=",", decimal="."):
    lines = (separator.join(f"{value:.7g}" for value in row) for row in rows)
    Path("grid.csv").write_text(above + "\n".join(lines).replace(".", decimal))
    return "grid.csv"


def in_columns(time_name, times):
    names = ",".join([time_name, *(f"point {n}" for n in range(12))])
    return written(np.c_[times, TRACES.T], f"{names}\n")


def with_names_and_notes():
    lines = Path(written(TRACES)).read_text().splitlines()
    Path("grid.csv").write_text("".join(f"P{n},{line},dry\n" for n, line in enumerate(lines)))
    return "grid.csv"


def as_mat():
    savemat("grid.mat", {"scan": TRACES.T, "t": TIMES_S})
    return "grid.mat"


SAME_TRACES = {
    "rows": lambda: saved(TRACES),
    "columns": lambda: saved(TRACES.T),
    "matlab": as_mat,
    "text": lambda: written(TRACES),
    "title and decimal commas": lambda: written(TRACES, "Deck 4, west\n\n", ";", ","),
    "pandas": lambda: written(np.c_[:12, TRACES], f",{','.join(map(str, range(256)))}\n"),
    "pandas in columns": lambda: written(np.r_[[range(12)], TRACES.T]),
    "times above": lambda: written(np.r_[[TIMES_S], TRACES]),
    "microseconds": lambda: in_columns("Time (us)", TIMES_S * 1e6),
    "a missing time": lambda: in_columns("time_s", np.r_[np.nan, TIMES_S[1:]]),
    "names and notes": with_names_and_notes,
    "times with no unit": lambda: in_columns("time", TIMES_S * 1e3),
}


@pytest.mark.parametrize("form", SAME_TRACES)
def test_traces_score_alike_however_they_are_saved(echo, form):
    found = inspect(*echo, SAME_TRACES[form]())
    assert (found["traces"], found["defective"]) == (12, BAD)


def test_the_papers_tensor_is_the_default_and_runs_through_tflite(tmp_path):
    assert "| wavelet-stft | unseen deck  | 100.0" in train("echo", *labelled_decks(tmp_path))
    assert inspect("echo", saved(TRACES), "--bundle", "echo-bundle")["defective"] == BAD


def test_a_grid_is_drawn_with_its_dead_trace_left_unjudged(echo):
    traces = TRACES.copy()
    traces[4] = 0
    assert ". # # .\n? . # .\n. . . #" in inspect_text(*echo, saved(traces.reshape(3, 4, -1)))
    red, _, blue = np.asarray(Image.open("grid-defects.png"), int)[105:380:110, 105::110][:, :4].T
    assert np.sign(red - blue).T.tolist() == [[-1, 1, 1, -1], [0, -1, 1, -1], [-1, -1, -1, 1]]


def test_another_gain_draws_a_warning(echo):
    assert inspect(*echo, saved(TRACES))["warnings"] == []
    assert "times as strong" in inspect(*echo, saved(1000 * TRACES))["warnings"][0]


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        (lambda: saved(TRACES[:, :200]), (), "no axis of (12, 200) has the 256 samples"),
        (lambda: saved(TRACES.reshape(2, 2, 3, -1)), (), "wrong shape"),
        (lambda: saved(TRACES), ("--rate-hz", 50_000), "wrong rate"),
        (lambda: in_columns("time_s", 2 * TIMES_S), (), "sampled at 50000 Hz"),
        (lambda: saved(TRACES), ("--grid", "5x5"), "cannot hold 12 traces"),
        (lambda: saved(TRACES), ("--out", "map.png"), "needs --grid"),
        (lambda: saved(0 * TRACES), (), "every trace is constant"),
        (lambda: written(TRACES, "0.5," * 255 + "oops\n"), (), "line 1, column 256: 'oops'"),
        (lambda: written([], "no numbers"), (), "found no numbers"),
        (lambda: saved(TRACES), ("--bundle", SHIPPED), "of kind 'thermal', not 'echo'"),
    ],
)
def test_a_refusal_names_its_cause(echo, file, options, cause):
    assert cause in refusal(*echo, file(), *options)


def test_without_a_bundle_the_refusal_says_how_to_get_one():
    assert "modeshift-train echo" in refusal("echo", saved(TRACES))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"signals": TRACES}, "needs an array `labels`"),
        ({"signals": TRACES, "labels": np.ones(7)}, "7 labels do not fit"),
        ({"signals": TRACES[:, :99], "labels": np.ones(12)}, "have 99 samples"),
        ({"signals": TRACES, "labels": np.ones(12), "fs": 5}, "wrong rate"),
    ],
)
def test_training_names_the_file_that_does_not_fit(tmp_path, arrays, cause):
    np.savez("odd.npz", **arrays)
    line = training_refusal("echo", *labelled_decks(tmp_path), "odd.npz")
    assert "odd.npz" in line
    assert cause in line


def balanced(decks, feature_set):
    rows = features_of(decks.traces, feature_set, occupied_band(decks.traces))
    return {name: each.scores["balanced"] for name, each in validate(decks, rows, 0).items()}


def test_labels_that_mean_nothing_score_as_chance():
    rng = np.random.default_rng(0)
    decks = Decks(rng.normal(size=(200, 64)), rng.random(200) < 0.3, np.repeat([*"ab"], 100), None)
    assert balanced(decks, "shape") == pytest.approx({RANDOM: 0.5, UNSEEN: 0.5}, abs=0.12)


def test_simulated_radar_takes_the_same_path():
    assert balanced(simulate_decks(0, traces=50), "scalogram")[RANDOM] > 0.8


@pytest.mark.skipif(not MEASURED.is_dir(), reason=f"no measured decks in {MEASURED}")
def test_on_unseen_measured_decks_the_scalogram_beats_the_peak_frequency():
    decks = read_decks(sorted(MEASURED.glob("*.npz")), None, 500_000, None)
    assert (len(set(decks.names)), len(decks.traces), decks.defective.sum()) == (4, 1573, 452)
    assert balanced(decks, "peak")[UNSEEN] < 0.6 < 0.72 < balanced(decks, "scalogram")[UNSEEN]
