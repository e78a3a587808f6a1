"""Healthy readings to lessons, a day at a time."""

import numpy as np

from modeshift.arrays import Floats
from modeshift.diagnosis.habits import Habits
from modeshift.diagnosis.lessons import BLOCK_HOURS, BLOCK_READINGS, CAUSES, Lessons, filled

LEAST_STEP_HOURS = BLOCK_HOURS / (BLOCK_READINGS - 1)
"""Readings closer together than this are not learned from, so that a block spans a day."""


def with_block(lessons: Lessons, rows: Floats, habits: Habits, is_a_day: bool) -> Lessons:
    """Add what the mean of `rows` says of the seasons and, if they span a day, of the wander."""
    mean = rows.mean(axis=0)
    # The sun only ever warms, so the cooler readings show the law best.
    kelvins = habits.kelvin(rows[:, CAUSES:] - rows[:, :CAUSES] @ habits.slopes)
    mean[CAUSES:] -= habits.slopes[0] * (kelvins.mean() - np.quantile(kelvins, 0.25))
    lessons = lessons.with_season(mean)
    usual = habits.wander + habits.noise / len(rows)
    return lessons.with_wander(mean, habits.slopes, usual) if is_a_day else lessons


def with_day(
    lessons: Lessons, block: Floats, habits: Habits, has_thermometer: bool, was_frozen: bool
) -> Lessons:
    """`block` has a row for each reading: its hour, its causes and its drops, NaN if not seen."""
    hours, rows = block[:, 0], block[:, 1:]
    scatter = np.sqrt(habits.noise.diagonal())
    if not has_thermometer:
        seen = np.isfinite(rows[:, CAUSES:])
        slopes = habits.slopes[0]
        rows[:, 0] = np.nan_to_num(rows[:, CAUSES:]) @ slopes / (seen @ slopes**2)
    # A mode that was mostly missing is made to follow its law, and so teaches nothing new.
    expected = rows[:, :CAUSES] @ habits.slopes
    rows = filled(np.c_[rows[:, :CAUSES], rows[:, CAUSES:] - expected], scatter)
    residuals = rows[:, CAUSES:] - rows[:, CAUSES:].mean(axis=0)
    rows[:, CAUSES:] += expected

    # A day that was far rougher than the habits allow held something else, and counts for less.
    design = np.c_[rows[:, :CAUSES] - rows[:, :CAUSES].mean(axis=0), habits.kelvin(residuals)]
    residuals -= design @ np.linalg.lstsq(design, residuals, rcond=1e-6)[0]
    usual = np.trace(np.linalg.solve(habits.noise + habits.slow, residuals.T @ residuals))
    weight = min(1.0, 2 * len(rows) * np.count_nonzero(habits.slopes[0]) / (usual + 1e-9))
    lessons = lessons.with_scatter(rows, hours, weight)
    # Frozen ground and ice last for days, and would pass for wander or for the season's law.
    return lessons if was_frozen else with_block(lessons, rows, habits, True)
