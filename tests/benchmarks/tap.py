"""Frequencies from simulated taps and random forcing, against the limits and pyOMA2's SSI-cov."""

from functools import partial

import numpy as np

from modeshift_bridge.vibration import ADXL345, ADXL355, PLAIN, random_forcing
from tests.support.ssi import nearest_errors_hz, ssi_frequencies_hz, timed
from tests.support.taps import RATE_HZ, draw, measure, rms

TAPS, TIMED_TAPS, AMBIENT_RECORDS = 300, 20, 40
AMBIENT_S = 120.0
BLOCK_ROWS, ORDER = 200, 40
CHIPS = {"6 mg": PLAIN, "ADXL345": ADXL345, "ADXL355": ADXL355}


def run(scale: int) -> dict[str, str]:
    """`scale` lengthens the timed taps."""
    rng = np.random.default_rng()
    figures = _speed(rng, 10.0 * scale, max(3, TIMED_TAPS // scale))
    if scale == 1:
        for name, chip in CHIPS.items():
            figures[f"taps, {name}"] = _accuracy([_tap(rng, chip) for _ in range(TAPS)])
        figures["random forcing"] = _accuracy([_ambient(rng) for _ in range(AMBIENT_RECORDS)])
    return figures


def _tap(rng, chip):
    truth = draw(rng)
    return _relative(truth, measure(truth.tap(rng, chip=chip)), truth.bound_hz(chip))


def _ambient(rng):
    truth = draw(rng)
    samples = random_forcing(truth.frequencies_hz, rng, seconds=AMBIENT_S, damping=truth.damping)
    return _relative(truth, measure(samples), truth.ambient_limit_hz(AMBIENT_S))


def _relative(truth, estimate, limit_hz):
    error_hz = estimate.frequencies_hz - truth.frequencies_hz
    return np.array([error_hz, estimate.sigma_hz, limit_hz]) / truth.frequencies_hz


def _accuracy(trials):
    errors, sigmas, limits = np.swapaxes(trials, 0, 1)
    found = np.isfinite(errors).sum()
    return (
        f"{found} of {errors.size} modes, RMS error {rms(errors) * 1e6:.1f} ppm, "
        f"{rms(errors) / rms(limits):.2f} x the limit, "
        f"{np.sum(np.abs(errors) < 1.96 * sigmas) / found:.1%} within 1.96 sigma"
    )


def _speed(rng, seconds, count):
    methods = {
        "modeshift": lambda samples: measure(samples).frequencies_hz,
        "pyOMA2's kernels": lambda samples: ssi_frequencies_hz(
            samples[:, None], RATE_HZ, BLOCK_ROWS, ORDER
        ),
    }
    times_s, errors = {name: [] for name in methods}, {name: [] for name in methods}
    for truth in (draw(rng) for _ in range(count)):
        samples, true_hz = truth.tap(rng, seconds=seconds), truth.frequencies_hz
        for name, method in methods.items():
            found_hz, time_s = timed(partial(method, samples), repeats=3)
            times_s[name].append(time_s)
            errors[name].append(nearest_errors_hz(found_hz, true_hz) / true_hz)
    own_s = np.median(times_s["modeshift"])
    return {
        name: f"{np.median(times_s[name]) * 1e3:.1f} ms a tap "
        f"({np.median(times_s[name]) / own_s:.1f} x), RMS error {rms(errors[name]) * 1e6:.1f} ppm"
        for name in methods
    }
