"""Healthy readings to lessons, a day at a time."""

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.diagnosis.habits import Habits
from modeshift.diagnosis.lessons import BLOCK_HOURS, BLOCK_READINGS, CAUSES, Lessons, filled

LEAST_STEP_HOURS = BLOCK_HOURS / (BLOCK_READINGS - 1)
"""Readings closer together than this are not learned from, so that a block spans a day."""

_USUAL_SUN_K = 3.0


def with_block(
    lessons: Lessons, rows: Floats, habits: Habits, is_a_day: bool, is_frosty: bool = False
) -> Lessons:
    """Add what the mean of `rows` says of the seasons and, if they span a day, of the wander."""
    mean = rows.mean(axis=0)
    # The sun only ever warms, so the cooler readings show the law best.
    kelvins = habits.kelvin(rows[:, CAUSES:] - rows[:, :CAUSES] @ habits.slopes)
    mean[CAUSES:] -= habits.slopes[0] * (kelvins.mean() - np.sort(kelvins)[len(kelvins) // 4])
    lessons = lessons.with_level(mean)
    if is_frosty:  # Frozen ground and ice would pass for wander or for the season's law.
        return lessons
    lessons = lessons.with_season(mean)
    usual = habits.wander + habits.noise / len(rows)
    return lessons.with_wander(mean, habits.slopes, usual) if is_a_day else lessons


def with_day(
    lessons: Lessons, block: Floats, habits: Habits, has_thermometer: bool, is_frosty: bool
) -> Lessons:
    """`block` has a row for each reading: its hour, its causes and its drops, NaN if not seen."""
    hours, rows = block[:, 0], block[:, 1:]
    if not has_thermometer:
        seen = np.isfinite(rows[:, CAUSES:])
        slopes = habits.slopes[0]
        rows[:, 0] = np.nan_to_num(rows[:, CAUSES:]) @ slopes / (seen @ slopes**2)
    # A mode that was mostly missing is made to follow its law, and so teaches nothing new.
    expected = rows[:, :CAUSES] @ habits.slopes
    sun = _USUAL_SUN_K**2 * np.outer(habits.slopes[0], habits.slopes[0])
    rows[:, CAUSES:] -= expected
    rows = filled(rows, habits.noise + habits.slow + sun)
    kept, weight = _ordinary(rows, habits)
    rows[:, CAUSES:] += expected
    lessons = lessons.with_scatter(rows[kept], hours[kept], weight, is_frosty)
    return with_block(lessons, rows[kept], habits, True, is_frosty)


def _ordinary(rows: Floats, habits: Habits) -> tuple[Flags, float]:
    """The rows that held nothing but warmth, and the weight that the day deserves.

    While the habits are vague, a bird or a shower passes for healthy. Were it learned as scatter,
    the next and larger one would pass too.
    """
    drops, modes = rows[:, CAUSES:], np.count_nonzero(habits.slopes[0])
    whiten = np.linalg.cholesky(np.linalg.inv(habits.noise + habits.slow))
    design = np.c_[np.ones(len(rows)), rows[:, :CAUSES], habits.kelvin(drops)]
    misfits = (((drops - np.median(drops, axis=0)) @ whiten) ** 2).sum(axis=1)
    kept = misfits <= np.sort(misfits)[2 * len(rows) // 3]
    for _ in range(2):
        fitted = design @ np.linalg.lstsq(design[kept], drops[kept], rcond=1e-6)[0]
        misfits = (((drops - fitted) @ whiten) ** 2).sum(axis=1)
        kept = misfits < 4 * np.sort(misfits)[len(rows) // 2] + 10
    return kept, min(1.0, 2 * modes / (float(misfits[kept].mean()) + 1e-9))
