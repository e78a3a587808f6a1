"""An L-shaped bracket by frame elements: 400 runs to learn from, and 100 to test on."""

import numpy as np
from click.testing import CliRunner

import modeshift
from modeshift_trainer.cli import main
from tests.support.cases import DATA

CONFIG = """
[[beam]]
name = "bracket"
model = "learned"
length_mm = 1000
material = "steel"
"""
HEADER, INTACT, *RUNS = (DATA / "bracket_runs.csv").read_text().splitlines()
INTACT_HZ = np.array(INTACT.split(",")[2:], dtype=float)
UNSEEN = np.array([run.split(",") for run in RUNS[400:]], dtype=float)
"""Each row holds a position, a depth and eight frequencies."""
NOISE = 1e-4


def train(folder, lines, *options):
    """Run the trainer on a table of these lines, with the configuration in `folder`."""
    (folder / "node.toml").write_text(CONFIG)
    (folder / "runs.csv").write_text("\n".join([HEADER, *lines, ""]))
    arguments = ["--config", folder / "node.toml", "--table", folder / "runs.csv", *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def structure(bundle, **keys):
    return modeshift.Beam(model="learned", length_mm=1000, material="steel", bundle=bundle, **keys)


def read(hertz, rng, count=None):
    return hertz * rng.normal(1, NOISE, (count, len(hertz)) if count else len(hertz))


def placings(baseline, alter, rng):
    """For each unseen run: the miss in mm, and whether the two intervals hold the truth."""
    rows = []
    for position_mm, depth_mm, *hertz in UNSEEN:
        report = modeshift.locate(baseline, read(alter(np.array(hertz)), rng))
        if not report.cracks:
            rows.append((np.inf, False, False))
            continue
        crack = report.cracks[0]
        (low, high), (least, most) = crack.position_interval_mm, crack.depth_interval_mm
        held = low <= position_mm <= high, least <= depth_mm <= most
        rows.append((abs(crack.position_mm - position_mm), *held))
    return np.transpose(rows)
