"""A learned structure, trained on 400 runs and tried on 100 others."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import modeshift
from tests.support.bracket import INTACT, INTACT_HZ, RUNS, UNSEEN, placings, read, structure, train


def run(scale):
    with tempfile.TemporaryDirectory() as name:
        start = time.process_time()
        result = train(Path(name), [INTACT, *RUNS[:400]])
        assert result.exit_code == 0, result.stderr
        figures = {"training": f"{time.process_time() - start:.0f} s of one core"}
        return figures | tried(structure(Path(name) / "state/bundles/bracket"), scale)


def tried(beam, scale):
    rng, figures = np.random.default_rng(0), {}
    uneven = 1 + 0.02 * np.array([1, -1, 0.5, 1, -0.5, 0, -1, 0.7])
    worlds = {
        "as modelled": (1.0, 1.0),
        "the part 2 % below its model": (0.98, 1.0),
        "the part up to 2 % off, mode by mode": (uneven, 1.0),
        "20 K warmer, with no thermometer": (1.0, 1 - 20 * 140e-6),
        "the first five modes only": (np.where(np.arange(8) < 5, 1.0, np.nan), 1.0),
    }
    for label, (part, weather) in worlds.items():
        baseline = modeshift.calibrate(beam, read(INTACT_HZ * part, rng, 30))
        factors = part * weather
        trials = [placings(baseline, lambda hz, f=factors: hz * f, rng) for _ in range(5 * scale)]
        misses_mm, is_held, is_depth_held = np.hstack(trials)
        is_found = np.isfinite(misses_mm)
        intact = read(INTACT_HZ * factors, rng, 1000 * scale)
        alarms = sum(modeshift.locate(baseline, row).alarm for row in intact)
        figures[label] = (
            f"{is_found.mean():.1%} found, median {np.median(misses_mm):.1f} mm, "
            f"{np.mean(misses_mm > 20):.1%} over 20 mm or not found; intervals hold "
            f"{is_held[is_found].mean():.1%} of positions and {is_depth_held[is_found].mean():.1%} "
            f"of depths; {alarms} alarms on {len(intact)} intact readings"
        )

    baseline = modeshift.calibrate(beam, read(INTACT_HZ, rng, 30))
    ratios = UNSEEN[:, 2:] / INTACT_HZ
    for label, rows in {
        "each mode lowered by up to 1 % at random": 1 - rng.uniform(0, 0.01, ratios.shape),
        "two cracks at once": ratios * ratios[::-1],
    }.items():
        states = Counter(modeshift.locate(baseline, read(INTACT_HZ * r, rng)).state for r in rows)
        figures[label] = ", ".join(f"{count} {state}" for state, count in states.most_common())
    return figures
