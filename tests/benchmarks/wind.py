"""Both planes of a round pole from ten minutes of simulated wind, beside pyOMA2's SSI-cov."""

from functools import partial

import numpy as np

from modeshift.measurements import Recording
from modeshift.spectra.estimate import estimate_modes
from tests.support import scenes
from tests.support.ssi import nearest_errors_hz, ssi_frequencies_hz, timed
from tests.support.taps import rms

RECORDS, TIMED_RECORDS = 100, 12
RATE_HZ = 200.0
BLOCK_ROWS, ORDER = (30, 100, 300), 30
SHOWN = [0, 1, 2, 3, 8, 9, 10, 11]
"""Four modes of each plane."""


def run(scale: int) -> dict[str, str]:
    """`scale` lengthens the timed records."""
    rng = np.random.default_rng()
    figures = _speed(rng, 600.0 * scale, max(1, TIMED_RECORDS // scale))
    if scale == 1:
        trials = scenes.trials(scenes.wind_on_a_pole, rng, RECORDS)
        over_limit = (trials.errors_hz / scenes.wind_limit_hz(trials.true_hz)).reshape(-1, 8)
        by_mode = ", ".join(f"{rms(column):.2f}" for column in over_limit.T[:4])
        figures["three axes"] = (
            f"{trials.found:.1%} found, {trials.misnumbered} misnumbered or swapped, "
            f"{rms(over_limit):.2f} x the limit ({by_mode}), {trials.covered:.1%} within 1.96 sigma"
        )
    return figures


def _speed(rng, seconds, count):
    times_s, errors = {}, {}
    for _ in range(count):
        scene = scenes.wind_on_a_pole(rng, RATE_HZ, seconds=seconds)
        samples = scene.recording.samples[:, :2].copy()
        true_hz = np.append(scene.main_hz, scene.side_hz)[SHOWN]
        own = partial(estimate_modes, Recording(samples, RATE_HZ), scene.expected)
        estimate, time_s = timed(own, repeats=3)
        found_hz = np.append(estimate.frequencies_hz, estimate.side_frequencies_hz)[SHOWN]
        results = {"modeshift": (found_hz - true_hz, time_s)}
        for rows in BLOCK_ROWS if seconds <= 600 else BLOCK_ROWS[:2]:
            poles_hz, time_s = timed(partial(ssi_frequencies_hz, samples, RATE_HZ, rows, ORDER), 1)
            results[f"pyOMA2's kernels, {rows} rows"] = nearest_errors_hz(poles_hz, true_hz), time_s
        for name, (errors_hz, time_s) in results.items():
            times_s.setdefault(name, []).append(time_s)
            errors.setdefault(name, []).append(errors_hz / scenes.wind_limit_hz(true_hz, seconds))
    own_s = np.median(times_s["modeshift"])
    return {
        name: f"{np.median(each_s) * 1e3:.0f} ms ({np.median(each_s) / own_s:.1f} x), "
        f"{rms(errors[name]):.2f} x the limit"
        for name, each_s in times_s.items()
    }
