"""A beam's habits: each mode's temperature law, its scatter and its wander.

They start from wide physical priors, and narrow as `Lessons` accumulate. The daily swing of the
temperature gives the ratios between the modes' laws, but not their scale, since the sun and a late
thermometer distort it. The scale comes from the slower change from one day to another.
"""

from typing import Any

import numpy as np
from msgspec import Struct

from modeshift.arrays import Floats
from modeshift.diagnosis.lessons import CAUSES, Lessons
from modeshift.diagnosis.signatures import Signatures

THERMOMETER_K = 0.3
"""How closely the best thermometer follows the beam."""

_SCALE_DOUBT, _MODE_DOUBT, _RESTRAINT_DOUBT = 0.25, 0.25, 0.6
"""Priors of the law, as shares: of all modes together, of each, and of the full axial load."""
_FROST_DOUBT = 4e-4  # Prior of the further rise per kelvin below freezing.
_WIDER = np.array([(warmth, frost) for warmth in (1, 4, 16) for frost in (1, 5, 25)], dtype=float)
"""Joints and foundations can put a law far outside the priors, which then widen by these."""
_DAILY_DISTORTION = (0.03, 0.4)
_SEASON_MODE_DOUBT = 0.15
_DAY_K, _DAYS_PER_SPELL = 2.0, 4.0
"""How far a day's mean strays from the law, and for how many days on end."""
_LEAST_SCALE_DOUBT, _LEAST_MODE_DOUBT, _LEAST_FROST_DOUBT = 0.04, 0.015, 0.2
_BLIND_MODE_DOUBT = 0.1  # Without a thermometer, rain and ice are learned as warmth.

_WANDER, _WANDER_K, _WANDER_OF_SCATTER = 1e-4, 1.0, 0.25
"""Priors of the wander: of each mode and of all, in kelvin, and as a share of the scatter."""
_PRIOR_BLOCKS = 3.0
_SLOW_SHARES = (0.04, 0.9)
_SLOW_READINGS = 8.0  # Slow scatter stays alike for about this many readings.
_CALM_K, _SUNNY_K = 2.0, 6.0
"""Slow scatter beyond the first, up to the second, is the sun: a cause to name, and not noise."""


class Habits(Struct, frozen=True, eq=False):
    """Covariances are (modes, modes), of drops."""

    slopes: Floats
    """(CAUSES, modes) drop per kelvin of warmth and of frost."""
    law: Floats
    """(2, CAUSES, modes, CAUSES, modes) covariance of the slopes: if the modes' ratios are as
    estimated, and what is added if they are not."""
    noise: Floats
    """The scatter that more readings average away."""
    slow: Floats
    """The scatter that lasts for hours."""
    wander: Floats
    """Of the departure from the baseline that lasts for days."""
    is_sunny: bool

    def kelvin(self, drops: Floats) -> Floats:
        """The warmth that best accounts for these (..., modes) drops."""
        return drops @ self.slopes[0] / (self.slopes[0] @ self.slopes[0])


def habits_from(
    lessons: Lessons,
    signatures: Signatures,
    drop_per_k: float,
    scatter: Floats,
    held: Floats,
    has_thermometer: bool,
) -> Habits:
    """`scatter` is the covariance assumed until lessons outweigh it; `held` marks the modes."""
    width = len(held)
    sums = np.array(lessons.scatter)
    # A little ridge keeps a cause that has never varied out of the fit.
    plain = np.linalg.solve(sums[:CAUSES, :CAUSES] + 1e-3 * np.eye(CAUSES), sums[:CAUSES, CAUSES:])
    noise, slow = _scatter(lessons, plain, scatter, held.sum())

    prior_mean = np.r_[drop_per_k * held, np.zeros(width)]
    restraint = signatures.restraint_per_k * signatures.tension[0] * held
    steadiness = np.linalg.inv(noise + _SLOW_READINGS * slow) * np.outer(held, held)
    mean, covariance = _daily_law(
        _distortion(lessons, plain[0] * held),
        prior_mean,
        _law_prior(prior_mean[:width], restraint, held),
        np.kron(sums[:CAUSES, :CAUSES], steadiness),
        (sums[:CAUSES, CAUSES:] @ steadiness).ravel(),
    )
    if has_thermometer:
        wander = _wander(lessons, mean.reshape(CAUSES, width), noise + slow, held)
        mean, covariance = _with_seasons(mean, covariance, np.array(lessons.seasons), wander)
    slopes = mean.reshape(CAUSES, width)

    least = _LEAST_MODE_DOUBT**2 * np.diag(mean**2)
    scales = np.diag([_LEAST_SCALE_DOUBT, _LEAST_FROST_DOUBT]).repeat(width, axis=0) * mean[:, None]
    # Where the ratios are as estimated, only the scale and the axial load remain in doubt.
    loose = np.linalg.pinv(
        np.c_[np.r_[slopes[0], np.zeros(width)], np.r_[restraint, np.zeros(width)]]
    )
    keep = np.linalg.pinv(loose) @ loose
    narrow = keep @ covariance @ keep + least + scales @ scales.T
    wide = (
        covariance
        + (2 if has_thermometer else (_BLIND_MODE_DOUBT / _LEAST_MODE_DOUBT) ** 2) * least
    )
    law = np.array([narrow, wide]).reshape(2, CAUSES, width, CAUSES, width)

    kelvin = slopes[0] / (slopes[0] @ slopes[0])
    slow_k2 = float(kelvin @ slow @ kelvin)
    is_sunny = has_thermometer and slow_k2 > _CALM_K**2
    if is_sunny:
        kept = np.sqrt(max(_CALM_K**2, slow_k2 - _SUNNY_K**2) / slow_k2)
        shrink = np.eye(width) - (1 - kept) * np.outer(slopes[0], kelvin)
        slow = shrink @ slow @ shrink.T
    slow = slow + THERMOMETER_K**2 * np.outer(slopes[0], slopes[0])
    return Habits(slopes, law, noise, slow, _wander(lessons, slopes, noise + slow, held), is_sunny)


def _scatter(
    lessons: Lessons, slopes: Floats, prior: Floats, modes: float
) -> tuple[Floats, Floats]:
    """What the causes leave unexplained: the part that averages away, and the slow part."""
    residual = np.c_[-slopes.T, np.eye(len(prior))]
    count, weight = max(lessons.count - CAUSES, 0.0), 2 * modes
    # Rounding can make a mode look steadier than it is, so part of the prior always stays.
    stays = np.diag(np.linalg.inv(prior).diagonal() ** -1) / 8 * count
    total, quick = (
        (residual @ sums @ residual.T + weight * prior + stays) / (count + weight)
        for sums in (np.array(lessons.scatter), np.array(lessons.jitter))
    )
    root = np.linalg.cholesky(total)
    whiten = np.linalg.inv(root)
    shares, directions = np.linalg.eigh(whiten @ quick @ whiten.T)
    directions = root @ directions
    slow = directions * (1 - shares).clip(*_SLOW_SHARES) @ directions.T
    return total - slow, slow


def _distortion(lessons: Lessons, slopes: Floats) -> float:
    """By what share the daily swings may mistake the law's scale.

    Sun and lag also leave the frequencies off their straight line, which shows how bad they are.
    """
    sums = np.array(lessons.scatter)
    if not slopes.any() or sums[0, 0] < 1:
        return _DAILY_DISTORTION[1]
    off_line = np.r_[-1.0, 0.0, slopes / (slopes @ slopes)]
    slow = off_line @ (sums - np.array(lessons.jitter)) @ off_line
    return float(np.clip(3 * np.sqrt(max(slow, 0.0) / sums[0, 0]), *_DAILY_DISTORTION))


def _law_prior(nominal: Floats, restraint: Floats, held: Floats) -> Floats:
    width = len(held)
    prior = np.zeros((CAUSES, width, CAUSES, width))
    prior[0, :, 0] = _SCALE_DOUBT**2 * np.outer(nominal, nominal)
    prior[0, :, 0] += _MODE_DOUBT**2 * np.diag(nominal**2 + (restraint / 20) ** 2)
    prior[0, :, 0] += _RESTRAINT_DOUBT**2 * np.outer(restraint, restraint)
    prior[1, :, 1] = _FROST_DOUBT**2 * (np.diag(held) / 2 + np.outer(held, held))
    return prior.reshape(CAUSES * width, -1)


def _daily_law(
    distortion: float, prior_mean: Floats, prior: Floats, information: Floats, pull: Floats
) -> tuple[Floats, Floats]:
    """Mean and covariance of the slopes, given the normal equations of the daily swings."""
    identity = np.eye(len(prior))

    def posteriors(priors: Floats, information: Floats, pull: Floats) -> tuple[Any, ...]:
        gains = identity + priors @ information
        covariances = np.linalg.solve(gains, priors)
        surprise = pull - information @ prior_mean
        steps = covariances @ surprise
        return prior_mean + steps, covariances, np.linalg.slogdet(gains)[1] - steps @ surprise

    distorted = distortion**2 * np.outer(prior_mean, prior_mean)
    priors = _WIDER.repeat(len(prior) // CAUSES, axis=1)[..., None] ** 2 * prior
    means, _, costs = posteriors(priors + distorted, information, pull)
    best = int((costs + 4 * np.log(_WIDER).sum(axis=1)).argmin())
    # The swings know the slopes only up to a factor, so forget what they say along the slopes.
    along = information @ means[best]
    forget = along / (distortion**-2 + along @ means[best])
    information, pull = information - np.outer(forget, along), pull - forget * (pull @ means[best])
    mean, covariance, _ = posteriors(priors[best], information, pull)
    # Joints and foundations warm more slowly than the member, so theirs distort each mode.
    if _WIDER[best, 0] > 1:
        covariance = covariance + distortion**2 * (np.diag(mean**2) + 6 * np.outer(mean, mean))
    return mean, (covariance + covariance.T) / 2


def _with_seasons(
    mean: Floats, covariance: Floats, seasons: Floats, wander: Floats
) -> tuple[Floats, Floats]:
    """Correct the law by how the blocks' means follow the warmth."""
    products = seasons[1, 1:] - seasons[1, 0] * seasons[0, 1:] / max(seasons[0, 0], 1.0)
    if products[0] < 1.0:
        return mean, covariance
    warmth, frost = mean.reshape(CAUSES, -1)
    width = len(warmth)
    surprise = (products[CAUSES:] - frost * products[1]) / products[0] - warmth
    # A crack that grows with the season would pass for other ratios, so those count for little.
    across = np.eye(width) - np.outer(warmth, warmth) / (warmth @ warmth)
    doubt = covariance[:width, :width] + across * _SEASON_MODE_DOUBT**2 * (warmth**2).max()
    doubt += (_DAY_K**2 * np.outer(warmth, warmth) + wander) * _DAYS_PER_SPELL / products[0]
    gain = np.linalg.solve(doubt, covariance[:width]).T
    # Nor may damage at the root pass for any scale at all.
    surprise /= max(1.0, surprise @ np.linalg.solve(doubt, surprise) / (width + 6)) ** 0.5
    return mean + gain @ surprise, covariance - gain @ covariance[:width]


def _wander(lessons: Lessons, slopes: Floats, scatter: Floats, held: Floats) -> Floats:
    residual = np.c_[-slopes.T, np.eye(len(held))]
    count, modes = lessons.wander_count, held.sum()
    sums = residual @ np.array(lessons.wander) @ residual.T
    # Few blocks cannot show how the modes move together, beyond all moving alike.
    centring = np.diag(held) - np.outer(held, held) / modes
    own = np.diag(centring @ sums @ centring)
    plain = (
        np.diag(own + held * own.sum() / modes) / 2 + np.outer(held, held) * sums.sum() / modes**2
    )
    sums = (count * sums + modes * plain) / (count + modes)
    prior = _WANDER**2 * (np.diag(held) + np.outer(held, held)) + _WANDER_OF_SCATTER**2 * scatter
    prior += _WANDER_K**2 * np.outer(slopes[0], slopes[0])
    # Twice, since the baseline wandered as much as the present does.
    return 2 * (sums + _PRIOR_BLOCKS * prior) / (count + _PRIOR_BLOCKS)
