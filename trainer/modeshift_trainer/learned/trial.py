"""The whole diagnosis on runs that were held back: it calibrates the intervals, and is the gate."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Flags, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.models import Models
from modeshift.measurements import Reading
from modeshift.physics.learned import Learned, Runs
from modeshift_trainer.gate import PLACED_WITHIN, GateError
from modeshift_trainer.learned.table import RunTable, stretches_in_words

_READINGS = 600
_NOISES = (0.2, 1.0)  # Multiples of the configured noise. The intervals must hold at each.
_STRETCHES = (1.0, 1.25, 1.6, 2.0, 2.5, 3.2, 4.0)
_HELD = 0.95
_MOST_MEDIAN, _LEAST_PLACED, _FEWEST_SEEN = 0.01, 0.8, 0.25


class Trial(NamedTuple):
    """Arrays run over the readings that raised an alarm. Positions are over the length."""

    positions: Floats
    errors: Floats
    """Infinite where no crack was named."""
    is_held: Flags
    """By the position's interval."""
    is_offered: Flags
    """In that interval, or near one of the other positions."""
    is_depth_held: Flags
    seen: float
    """The share of all readings that raised an alarm."""

    def scores(self) -> dict[str, float]:
        is_named = np.isfinite(self.errors)
        return {
            "seen": self.seen,
            "position_error": float(np.median(self.errors)),
            "placed": float(np.mean((self.errors <= PLACED_WITHIN) | self.is_offered)),
            "position_held": float(self.is_held[is_named].mean()),
            "depth_held": float(self.is_depth_held[is_named].mean()),
        }


def try_out(beam: Beam, runs: Runs, models: Models, held: RunTable, noise: float) -> Trial:
    """Raises GateError if too few of the runs show at this noise."""
    rng, now = np.random.default_rng(0), datetime.now(UTC)
    beam = beam.with_member(Learned.of(beam.member, lambda: runs))

    def read(hertz: Floats) -> Reading:
        return Reading(hertz * rng.normal(1, noise, MODES))

    baseline = calibrate([read(held.intact_hz) for _ in range(30)], beam, now).baseline
    diagnoser, rows = Diagnoser(beam, baseline, models), []
    for run in np.resize(rng.permutation(len(held.positions)), _READINGS):
        report = diagnoser.judge(read(held.intact_hz * np.sqrt(1 - 2 * held.drops[run])), now)
        position, true_mm = held.positions[run], held.positions[run] * held.length_mm
        if report.cracks:
            crack = report.cracks[0]
            (low, high), (least, most) = (
                crack.position_interval_mm,
                crack.depth_interval_mm or (0, 0),
            )
            misses = np.abs(np.r_[crack.position_mm, crack.other_positions_mm] - true_mm)
            misses /= held.length_mm
            is_held = low <= true_mm <= high
            is_offered = is_held or (misses[1:] <= PLACED_WITHIN).any()
            rows.append(
                (position, misses[0], is_held, is_offered, least <= held.depths_mm[run] <= most)
            )
        elif report.alarm:
            rows.append((position, np.inf, False, False, False))
    if sum(row[1] < np.inf for row in rows) < _FEWEST_SEEN * _READINGS:
        raise GateError(
            "no bundle was written, as the table is too thin: few of the runs held back were known "
            f"for cracks at a noise of {noise:g}. Runs are lacking all along the path: they lie "
            "too far apart, or are too shallow to show"
        )
    positions, errors, *flags = map(np.array, zip(*rows, strict=True))
    return Trial(positions, errors, flags[0], flags[1], flags[2], len(rows) / _READINGS)


def calibrated(beam: Beam, runs: Runs, models: Models, held: RunTable) -> Runs:
    """`runs` with the least stretches at which the intervals hold. None is made narrower.

    A crack that is put in quite another place is a matter for the other positions, and no
    stretch would help it.
    """
    position = size = 0
    for noise in np.multiply(_NOISES, beam.sensor.rfs_noise):
        while True:
            runs = replace(
                runs, position_stretch=_STRETCHES[position], size_stretch=_STRETCHES[size]
            )
            trial = try_out(beam, runs, models, held, noise)
            is_near = (trial.errors <= PLACED_WITHIN) | trial.is_held
            before = position, size
            position, size = (
                min(step + int(flags[is_near].sum() < _HELD * is_near.sum()), len(_STRETCHES) - 1)
                for step, flags in zip(before, (trial.is_held, trial.is_depth_held), strict=True)
            )
            if (position, size) == before:
                break
    return runs


def check(trial: Trial, length_mm: float) -> None:
    """Raises GateError, naming the tenths of the path in which most runs were missed."""
    scores = trial.scores()
    if scores["position_error"] <= _MOST_MEDIAN and scores["placed"] >= _LEAST_PLACED:
        return
    tenths = np.minimum(10 * trial.positions, 9).astype(int)
    counts = np.maximum(np.bincount(tenths, minlength=10), 1)
    missed = np.bincount(tenths, trial.errors > _MOST_MEDIAN, 10) / counts
    worst = [(k / 10, (k + 1) / 10) for k in np.flatnonzero(missed >= missed.max() / 2).tolist()]
    raise GateError(
        f"no bundle was written, as the table is too thin: {scores['placed']:.0%} of the runs held "
        f"back were placed within {PLACED_WITHIN:.0%} of the path ({_LEAST_PLACED:.0%} must be), "
        f"and {np.mean(trial.errors <= _MOST_MEDIAN):.0%} within {_MOST_MEDIAN:.0%} (half must "
        f"be); runs are lacking {stretches_in_words(worst, length_mm)}"
    )
