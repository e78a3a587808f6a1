"""Paris's law fitted to one crack's history: its rate now, and the days to its critical size.

For a given exponent, steady loading uses up a crack's life at a steady pace, so the fit is that of
a straight line. Gusts and seasons make the loading wander about that line. Every pair of an
exponent and a kind of loading is fitted, and counts by how well it explains the history.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats
from modeshift.diagnosis.course import USUAL, Course

_EXPONENT_ODDS = np.array([0.05, 0.2, 0.42, 0.2, 0.1, 0.03])
_GUSTS, _DRIFTS, _WEATHERS, _LOADING_ODDS = np.array([
    # Three relative spreads: of all the loading in the history from gusts, of its pace from the
    # start to the end, and of the sizes' slow error over what they allow for. Then the prior odds.
    (0.01, 0.10, 0.15, 0.40),
    (0.04, 0.15, 0.15, 0.30),
    (0.09, 0.20, 0.15, 0.14),
    (0.22, 0.30, 0.15, 0.07),
    (0.08, 1.00, 0.15, 0.01),
    (0.10, 8.00, 0.15, 0.01),
    (0.03, 0.15, 1.50, 0.07),
]).T  # fmt: skip
_SMOOTHED = 1.5  # Merging sightings into means hides a third of the gusts' variance.

_SHOWN_SIGMAS, _SHOWN_SHARE = 4.0, 0.03
"""Growth is shown once it passes so many standard errors, and this share of the size besides."""
_SLOW_DAYS = 3.0  # For about this long the weather keeps its error in a size.
_LOGISTIC, _ENDS_95 = 1.65, 2.22
"""A curve with longer tails than the normal one, for storms, and where its 95 % ends."""
_HORIZONS = np.geomspace(1e-4, 1e3, 90)  # As multiples of the history's span.
_HOLLOW_DOUBT = 0.1  # Of the pace ahead, since a thin wall's stress intensity is known roughly.
_LONGEST_DAYS = 36500.0


class Point(NamedTuple):
    """One sighting, or the mean of several."""

    day: float
    size_mm: float
    sigma_mm: float


class Forecast(Struct, frozen=True):
    day: float
    size_mm: float
    sigma_mm: float
    mm_per_day: float
    is_growing: bool
    """Whether it has grown by more than its errors and the weather allow."""
    critical_mm: float
    least_days: float
    most_days: float | None
    """None unless the crack can be shown to grow."""


def forecast(
    points: list[Point], slow_mm: float, bounds: tuple[float, float], course: Course
) -> Forecast:
    """As of the last of `points`, which span some time.

    `slow_mm` is an error that does not average away from one sighting to the next. `bounds` is the
    95 % interval of the true size over the measured one.
    """
    days, sizes_mm, sigmas_mm = np.array(points).T
    # The law has no end at size zero, which a noisy sighting of a small crack may show.
    sizes_mm = np.maximum(sizes_mm, sizes_mm.max() / 20)
    span = days[-1] - days[0]
    ages = (days[-1] - days) / span
    ends_mm = course.critical_mm / np.array([bounds[1], 1.0, bounds[0]])
    # Life is counted from the newest size, in mm as they come at that size.
    slownesses, lives = course.slowness(sizes_mm), course.life(np.r_[sizes_mm, ends_mm])
    used = (lives[:, -4, None] - lives) / slownesses[:, -1:]
    used, ends, slownesses = used[:, :-3], used[:, -3:], slownesses / slownesses[:, -1:]

    # From here on, arrays run over (exponents, loadings), and a pace is in mm for each span.
    weather = slow_mm**2 * np.exp(-np.abs(days[:, None] - days) / _SLOW_DAYS)
    noise = np.diag(sigmas_mm**2) + np.multiply.outer(_WEATHERS**2, weather)
    pace = np.abs(used[:, 0, None]) + 1e-9
    younger, older = np.minimum.outer(ages, ages), np.maximum.outer(ages, ages)
    wander = np.multiply.outer(_GUSTS**2, younger)
    wander += np.multiply.outer(_DRIFTS**2, younger**2 * (older / 2 - younger / 6))
    stretch = slownesses[:, :, None] * slownesses[:, None]
    covariances = pace[..., None, None] ** 2 * wander + stretch[:, None] * noise
    covariances *= 1 + 1e-9 * np.eye(len(days))  # Sightings may share one moment.
    now, paces, doubts, costs = _lines(ages, used, covariances)

    costs -= 2 * np.log(slownesses[:, :-1]).sum(axis=1)[:, None]
    weights = np.exp((costs.min() - costs) / 2) * np.outer(_EXPONENT_ODDS, _LOADING_ODDS)
    weights /= weights.sum()

    ahead = _HORIZONS[:, None, None]
    gaps = now + paces * ahead - ends[:, 1, None]
    size_doubt = np.where(gaps < 0, ends[:, 1:2] - ends[:, :1], ends[:, 2:] - ends[:, 1:2])
    variances = doubts[..., 0, 0] + 2 * ahead * doubts[..., 0, 1] + ahead**2 * doubts[..., 1, 1]
    # The loading is taken to go on as it has, so it drifts no further than it did.
    drift = _DRIFTS**2 * ahead * np.minimum(ahead, 1) / 3
    variances += pace**2 * ahead * (_SMOOTHED * _GUSTS**2 + drift)
    variances += (_HOLLOW_DOUBT * bool(course.spring.section.wall) * paces * ahead) ** 2
    scores = gaps / np.sqrt(variances + (size_doubt / _ENDS_95) ** 2)
    reached = ((1 + np.tanh(_LOGISTIC * scores / 2)) / 2 * weights).sum(axis=(1, 2))
    least, most = (span * _horizon(reached, share) for share in (0.025, 0.975))

    size_mm = sizes_mm[-1] + (weights * now).sum()
    sigma_mm = math.sqrt((weights * doubts[..., 0, 0]).sum())
    error_mm = math.hypot(sigma_mm, sigmas_mm[0], slow_mm)
    is_shown = size_mm - sizes_mm[0] > _SHOWN_SIGMAS * error_mm + _SHOWN_SHARE * size_mm
    speedup = (course.slowness(sizes_mm[-1]) / course.slowness(size_mm))[USUAL]
    return Forecast(
        day=float(days[-1]),
        size_mm=float(size_mm),
        sigma_mm=sigma_mm,
        mm_per_day=max(float((weights * paces).sum() * speedup / span), 0.0),
        is_growing=bool(is_shown),
        critical_mm=course.critical_mm,
        least_days=float(min(least, span * _HORIZONS[-1], _LONGEST_DAYS)),
        most_days=float(most) if is_shown and most < _LONGEST_DAYS else None,
    )


def _lines(
    ages: Floats, used: Floats, covariances: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Generalised least squares: each line's value now, slope, their covariance, and deviance."""
    columns = np.stack(np.broadcast_arrays(1.0, -ages, used), axis=-1)[:, None]
    factors = np.linalg.cholesky(covariances)
    sums = columns.swapaxes(2, 3) @ np.linalg.solve(covariances, columns)
    doubts = np.linalg.inv(sums[..., :2, :2])
    lines = (doubts @ sums[..., :2, 2:])[..., 0]
    misfits = sums[..., 2, 2] - (lines * sums[..., :2, 2]).sum(axis=-1)
    volumes = 2 * np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=2)
    costs = misfits + volumes - np.linalg.slogdet(doubts)[1]
    return lines[..., 0], lines[..., 1], doubts, costs


def _horizon(reached: Floats, share: float) -> float:
    """The first of the horizons by which the critical size is reached with this probability."""
    rising = np.maximum.accumulate(reached)
    return math.exp(np.interp(share, rising, np.log(_HORIZONS), right=math.inf))
