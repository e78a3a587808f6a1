"""The readings of a baseline: which are wild, and how the others scatter."""

import math

import numpy as np

from modeshift.arrays import Flags, Floats
from modeshift.diagnosis.lessons import CAUSES, filled

ENOUGH_READINGS = 5
"""Fewer than this cannot measure scatter, so the configured noise is assumed as well."""

_OUTLIER_SIGMAS = 6.0
_READINGS_PER_MODE = 8  # With fewer, how the modes move together is too poorly known.
_TRIMMED_ROUNDS, _ROUNDS = 4, 7


def median_of(values: Floats, axis: int = 0) -> Floats:
    """Of those that are not NaN; NaN if none is."""
    return np.ma.median(np.ma.masked_invalid(values), axis=axis).filled(np.nan)


def residuals_of(drops: Floats, causes: Floats, trusted: Flags | bool = True) -> Floats:
    """What each mode's own straight lines in the causes leave, fitted to the `trusted` drops."""
    weights = np.isfinite(drops) & trusted
    design = np.c_[np.ones(len(drops)), causes - causes.mean(axis=0)]
    if len(drops) < 2 * ENOUGH_READINGS or causes[:, 0].std() < 1:
        design = design[:, :1]
    normal = np.einsum("rm,ri,rj->mij", weights, design, design) + 1e-6 * np.eye(design.shape[1])
    slopes = np.linalg.solve(normal, (np.where(weights, drops, 0.0).T @ design)[..., None])
    return drops - design @ slopes[..., 0].T


def wild_values(drops: Floats, causes: Floats, least: Floats, sun: float) -> Flags:
    """Flags for wild frequencies, and for readings that are wild as a whole."""
    # Medians of few values leave residuals that are too small.
    allowance = _OUTLIER_SIGMAS * (1 + 5 / len(drops)) / 0.6745
    is_wild = np.abs(drops) > np.maximum(allowance * median_of(np.abs(drops)), sun)
    for _ in range(2):
        residuals = residuals_of(drops, causes, ~is_wild)
        residuals -= median_of(residuals)
        offsets = median_of(residuals, axis=1)
        residuals -= offsets[:, None]
        residuals -= median_of(residuals)
        spreads = median_of(np.abs(residuals))
        # Warmth that no thermometer showed moves the modes a little unequally.
        bounds = allowance * np.maximum(np.maximum(spreads, np.nanmedian(spreads)), 0.6745 * least)
        bounds = bounds + 0.5 * np.minimum(np.abs(offsets), sun)[:, None]
        bound = max(allowance * max(np.median(np.abs(offsets)), np.nanmedian(spreads)), sun)
        is_wild = (np.abs(residuals) > bounds) | (np.abs(offsets) > bound)[:, None]
    return is_wild & np.isfinite(drops)


def own_and_common(residuals: Floats, least: Floats) -> tuple[Floats, float]:
    """Split the scatter into each mode's own, and that of the drop which all modes share."""
    seen = np.isfinite(residuals)
    residuals, counts = np.where(seen, residuals, 0.0), np.maximum(seen.sum(axis=0) - 1, 1)
    variances = np.maximum((residuals**2).sum(axis=0) / counts, least**2)
    for _ in range(30):
        weights = seen / variances
        doubts = 1 / weights.sum(axis=1)
        shared = (residuals * weights).sum(axis=1) * doubts
        left = (((residuals - shared[:, None]) * seen) ** 2).sum(axis=0) / counts
        variances = np.maximum(left + doubts.mean() * (len(residuals) > 1), least**2)
    return np.sqrt(variances), math.sqrt(max(shared.var() - doubts.mean(), 0.0))


def usual_rows(
    rows: Floats, scatter: Floats, common: float, least: Floats
) -> tuple[Floats, Flags, Floats]:
    """The rows without gaps, those of them that hold only weather, and each mode's own scatter.

    On a tie rod the sun moves each mode by percents, and a bird hides in that. It shows only
    beside the way in which the modes move together, which a long baseline can learn.
    """
    covariance, kept = np.diag(scatter**2) + common**2, np.ones(len(rows), dtype=bool)
    seen, own = np.isfinite(rows[:, CAUSES:]), scatter
    is_held = seen.any(axis=0)
    if len(rows) < _READINGS_PER_MODE * (modes := is_held.sum()):
        return filled(rows, covariance), kept, scatter
    design = np.c_[np.ones(len(rows)), rows[:, :CAUSES]]
    for done in range(_ROUNDS):
        drops = filled(rows, covariance)[:, CAUSES:]
        left = drops - design @ np.linalg.lstsq(design[kept], drops[kept], rcond=1e-6)[0]
        # A value that was made up scatters less than the real one would have.
        unseen = (~seen[kept]).sum(axis=0) * np.where(is_held, own**2, scatter**2)
        covariance = (left[kept].T @ left[kept] + np.diag(unseen)) / kept.sum() + np.diag(least**2)
        own = np.linalg.inv(covariance).diagonal() ** -0.5
        # The largest movement is the warmth's, and much of that is no sign of anything else.
        values, vectors = np.linalg.eigh(covariance)
        misfits = ((left @ vectors)[:, :-1] ** 2 / values[:-1]).sum(axis=1)
        # Days of ice would hide among themselves, so begin with the two thirds that agree best.
        bar = 4 * np.median(misfits) + 10 + modes
        kept = misfits <= (np.quantile(misfits, 2 / 3) if done < _TRIMMED_ROUNDS else bar)
    return filled(rows, covariance), kept, np.minimum(scatter, math.sqrt(2) * own)
