"""The Python API: the manual's examples, and bad input."""

import doctest
import subprocess
import sys
import tarfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import modeshift
from tests.support.commands import CONFIG

ROOT = Path(__file__).parents[1]
KEYS = {"length_mm": 1000, "width_mm": 50, "thickness_mm": 5, "material": "steel"}
BEAM = modeshift.Beam(**KEYS)
INTACT_HZ = modeshift.simulate(BEAM).frequencies_hz
ROWS = INTACT_HZ * np.random.default_rng(3).normal(1, 2e-5, (20, 8))


@pytest.fixture(scope="module")
def baseline():
    return modeshift.calibrate(BEAM, ROWS)


def test_the_manuals_examples_give_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False)
    assert (failed, tried > 25) == (0, True)


def test_every_name_is_in_the_manual_and_none_is_loaded_early():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in modeshift.__all__ if name not in page] == []
    assert all(getattr(modeshift, name) for name in modeshift.__all__)
    program = "import modeshift, sys; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"supports": "clamped-sliding"}, "supports"),
        ({"thickness_mm": -5}, "thickness_mm"),
        ({"thickness_mm": float("nan")}, "thickness_mm"),
        ({"length_mm": "long"}, "length_mm"),
        ({"colour": "red"}, "colour"),
        ({"diameter_mm": 20}, "diameter_mm"),
        ({"mass": [{"position_mm": 1200, "mass_g": 5}]}, "position_mm"),
        ({"pinned_at_mm": [1500]}, "pinned_at_mm"),
    ],
)
def test_an_impossible_beam_is_refused_by_its_key(keys, named):
    with pytest.raises(modeshift.ModeshiftError, match=named):
        modeshift.Beam(**KEYS | keys)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda _: modeshift.calibrate(KEYS, ROWS), "`beam`"),
        (lambda _: modeshift.calibrate(BEAM, INTACT_HZ), "`rows`"),
        (lambda _: modeshift.calibrate(BEAM, [[4.1, 25.6], [4.1]]), "`rows`"),
        (lambda _: modeshift.calibrate(BEAM, ROWS, temperature_c=[20, 21]), "`temperature_c`"),
        (lambda _: modeshift.calibrate(BEAM, ROWS, side_rows=ROWS[:3]), "`side_rows`"),
        (lambda b: modeshift.locate(b, INTACT_HZ[0]), "`frequencies_hz`"),
        (lambda b: modeshift.locate(b, []), "`frequencies_hz`"),
        (lambda b: modeshift.locate(b, ["4.1", "25.6"]), "`frequencies_hz`"),
        (lambda b: modeshift.locate(b, [4.1, np.inf]), "infinite"),
        (lambda b: modeshift.locate(b, np.r_[INTACT_HZ, 2000]), "1 to 8 modes"),
        (lambda b: modeshift.locate(b, INTACT_HZ * 1.3), "mode 1"),
        (lambda b: modeshift.locate(b, INTACT_HZ, time="today"), "`time`"),
        (lambda _: modeshift.locate(BEAM, INTACT_HZ), "`baseline`"),
        (lambda b: modeshift.replay(b, ROWS, times=[datetime(2027, 1, 1)]), "`times`"),
        (lambda b: modeshift.replay(b, [INTACT_HZ, INTACT_HZ * 1.3]), "reading 2"),
        (lambda _: modeshift.modes(BEAM, np.zeros((3, 5000)), 3200), "`samples`"),
        (lambda _: modeshift.modes(BEAM, np.zeros(5000), 0), "`rate_hz`"),
        (lambda _: modeshift.simulate(BEAM, [(1200, 1)]), "outside"),
        (lambda _: modeshift.simulate(BEAM, [(300, 6)]), "size"),
        (lambda _: modeshift.simulate(BEAM, (300, 1)), "`cracks`"),
        (lambda _: modeshift.load_baseline("absent.toml"), "absent.toml"),
    ],
)
def test_bad_arguments_raise_the_packages_value_error(baseline, call, named):
    with pytest.raises(modeshift.ModeshiftError, match=named) as raised:
        call(baseline)
    assert isinstance(raised.value, ValueError)


def test_one_healthy_frequency_is_one_mode_and_too_little(baseline):
    assert modeshift.locate(baseline, INTACT_HZ[:1]).state == "insufficient_data"


def test_rounded_frequencies_of_an_intact_beam_are_healthy(baseline):
    assert modeshift.locate(baseline, [float(f"{hz:.4g}") for hz in INTACT_HZ]).state == "healthy"


def test_a_baseline_of_format_1_gains_the_fit_and_places_a_crack(tmp_path):
    with tarfile.open(ROOT / "tests/e2e/state-format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    (config := tmp_path / "node.toml").write_text(CONFIG)
    stored = modeshift.load_baseline(config)
    assert stored.findings[0].startswith("The clamp lowers mode 1 by 0.")
    (crack,) = modeshift.locate(stored, modeshift.simulate(stored, [(420, 1.5)])[0]).cracks
    assert (crack.position_mm, crack.depth_mm) == pytest.approx((420, 1.5), rel=0.01)
    assert [report.state for report in modeshift.history(config)][-1] == "crack"
