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

THERMOMETER_K = 0.3
"""How closely the best thermometer follows the beam."""

SUN_K = 25.0
"""How much warmer or colder than its thermometer a beam can be."""

_SCALE_DOUBT, _MODE_DOUBT, _RESTRAINT_DOUBT = 0.25, 0.25, 0.6
"""Priors of the law, as shares: of all modes together, of each, and of the full axial load."""
FROST_DOUBT = 4e-4  # Prior of the further rise per kelvin below freezing.
_WIDER = np.array([(warmth, frost) for warmth in (1, 4, 16) for frost in (1, 5, 25)], dtype=float)
"""Joints and foundations can put a law far outside the priors, which then widen by these."""
_DAILY_DISTORTION = (0.03, 0.4)
_SEASON_MODE_DOUBT = 0.15
_IRREGULAR_DAYS, _IRREGULAR_SEASONS = 0.08, 0.02
"""A structure that scatters much has a crooked law too. Per kelvin, these shares of a mode's own
scatter stay in doubt after the daily swings, and after the seasons."""
_DAYS_PER_SPELL = 3.0  # For which a day's mean strays from the law in the same way.
_LEAST_SCALE_DOUBT, _LEAST_MODE_DOUBT, _LEAST_FROST_DOUBT = 0.04, 0.015, 0.2
_BLIND_MODE_DOUBT = 0.1  # Without a thermometer, rain and ice are learned as warmth.

_WANDER, _WANDER_K, _WANDER_OF_SCATTER = 1e-4, 1.0, 0.25
"""Priors of the wander: of each mode and of all, in kelvin, and as a share of the scatter."""
_PRIOR_BLOCKS = 3.0
_OFFSET_DOUBT = 0.5
_SLOW_SHARES = (0.04, 0.9)
_SLOW_READINGS = 8.0  # Slow scatter stays alike for about this many readings.
_CALM_K, _SUNNY_K = 1.7, 6.0
"""Slow scatter beyond the first, up to the second, is the sun: a cause to name, and not noise."""


class Habits(Struct, frozen=True, eq=False):
    """Covariances are (modes, modes), of drops."""

    slopes: Floats
    """(CAUSES, modes) drop per kelvin of warmth and of frost."""
    law: Floats
    """(2, CAUSES, CAUSES, modes, modes) covariance of the slopes: if the modes' ratios are as
    estimated, and what is added if they are not."""
    noise: Floats
    """The scatter that more readings average away."""
    slow: Floats
    """The scatter that lasts for hours."""
    wander: Floats
    """Of the departure from the baseline that lasts for days."""
    drift: Floats
    """As much of that as is no doubt about the baseline itself."""
    is_sunny: bool
    offset: Floats
    """(CAUSES,) by how much the beam was warmer than its thermometer at the baseline."""

    def kelvin(self, drops: Floats) -> Floats:
        """The warmth that best accounts for these (..., modes) drops."""
        return drops @ self.slopes[0] / (self.slopes[0] @ self.slopes[0])


class Assumed(Struct, frozen=True):
    """What is taken to hold of a beam before any lesson. Arrays are (modes,)."""

    held: Floats
    """1 for a mode that the baseline holds, and else 0."""
    scatter: Floats
    least_scatter: Floats
    common_scatter: float
    drop_per_k: float
    restraint: Floats
    """The drop per kelvin that rigidly held ends would add."""
    has_thermometer: bool
    is_visit: bool
    """Whether the baseline was taken within one day."""


def habits_from(lessons: Lessons, assumed: Assumed) -> Habits:
    held, restraint, has_thermometer = assumed.held, assumed.restraint, assumed.has_thermometer
    width = len(held)
    sums = np.array(lessons.scatter)
    # A little ridge keeps a cause that has never varied out of the fit.
    plain = np.linalg.solve(sums[:CAUSES, :CAUSES] + 1e-3 * np.eye(CAUSES), sums[:CAUSES, CAUSES:])
    noise, slow = _scatter(lessons, plain, assumed)
    sums = np.array(lessons.swings)

    prior_mean = np.r_[assumed.drop_per_k * held, np.zeros(width)]
    steadiness = np.linalg.inv(noise + _SLOW_READINGS * slow) * np.outer(held, held)
    mean, covariance = _daily_law(
        _distortion(lessons, plain[0] * held),
        _frost_share(lessons),
        prior_mean,
        _law_prior(prior_mean[:width], restraint, held),
        np.kron(sums[:CAUSES, :CAUSES], steadiness),
        (sums[:CAUSES, CAUSES:] @ steadiness).ravel(),
    )
    own = np.diag(np.r_[held / np.linalg.inv(noise + slow).diagonal(), np.zeros(width)])
    if has_thermometer:
        covariance = covariance + _IRREGULAR_DAYS**2 * own
        wander = _wander(lessons, mean.reshape(CAUSES, width), noise + slow, held)
        mean, covariance = _with_seasons(mean, covariance, np.array(lessons.seasons), wander)
    slopes = mean.reshape(CAUSES, width)

    # What axial load adds to the law has a pattern that beam theory knows.
    free = np.minimum(np.abs(mean), 2 * assumed.drop_per_k) if restraint.any() else mean
    least = _LEAST_MODE_DOUBT**2 * np.diag(np.r_[free[:width], mean[width:]] ** 2)
    least += _IRREGULAR_SEASONS**2 * own
    scales = np.diag([_LEAST_SCALE_DOUBT, _LEAST_FROST_DOUBT]).repeat(width, axis=0) * mean[:, None]
    # Where the ratios are as estimated, only the scale and the axial load remain in doubt.
    loose = np.linalg.pinv(
        np.c_[np.r_[slopes[0], np.zeros(width)], np.r_[restraint, np.zeros(width)]]
    )
    keep = np.linalg.pinv(loose) @ loose
    narrow = keep @ covariance @ keep + least + scales @ scales.T
    rest = np.eye(len(keep)) - keep
    floor = 2 if has_thermometer else (_BLIND_MODE_DOUBT / _LEAST_MODE_DOUBT) ** 2
    wide = rest @ covariance @ rest + floor * least
    law = np.array([narrow, wide]).reshape(2, CAUSES, width, CAUSES, width).swapaxes(2, 3).copy()

    kelvin = slopes[0] / (slopes[0] @ slopes[0])
    slow_k2 = float(kelvin @ slow @ kelvin)
    is_sunny = has_thermometer and slow_k2 > _CALM_K**2
    if is_sunny:
        kept = np.sqrt(max(_CALM_K**2, slow_k2 - _SUNNY_K**2) / slow_k2)
        shrink = np.eye(width) - (1 - kept) * np.outer(slopes[0], kelvin)
        slow = shrink @ slow @ shrink.T
    slow = slow + THERMOMETER_K**2 * np.outer(slopes[0], slopes[0])
    wander = drift = _wander(lessons, slopes, noise + slow, held)
    offset, level = _offset(lessons, slopes)
    if assumed.is_visit and has_thermometer:
        # At the visit, the thermometer was as far from the beam as it is now seen to be at times,
        # unless the days since then have kept closer to the baseline than that.
        local = slopes[0] + slopes[1] * (lessons.reference[0] < _CALM_K)
        most_k2, spells = min(slow_k2, _CALM_K**2), lessons.level[0] / _DAYS_PER_SPELL
        seen_k2 = (level @ local / (local @ local)) ** 2 + most_k2 / (1 + spells)
        wander = wander + min(most_k2, seen_k2) * np.outer(local, local)
    offset = offset * has_thermometer
    # In a colder season, a law that is too shallow looks just like such an offset.
    colder_k = max(-lessons.level[1], 0.0) / (lessons.level[0] + 0.5)
    # So does a late thermometer on the steep law of frost, in any season that follows.
    doubted_k = offset[0] if offset[1] else min(offset[0], colder_k)
    doubts = np.array([_OFFSET_DOUBT * doubted_k * slopes[0], FROST_DOUBT * offset[1] * held])
    wander = wander + doubts.T @ doubts
    return Habits(slopes, law, noise, slow, wander, drift, is_sunny, offset)


def _scatter(lessons: Lessons, slopes: Floats, assumed: Assumed) -> tuple[Floats, Floats]:
    """What the causes leave unexplained: the part that averages away, and the slow part."""
    residual = np.c_[-slopes.T, np.eye(len(assumed.held))]
    count, weight = max(lessons.count - CAUSES, 0.0), 2 * assumed.held.sum()
    sums = [residual @ np.array(each) @ residual.T for each in (lessons.scatter, lessons.jitter)]
    # Rounding can make a mode look steadier than it is.
    least = np.diag(assumed.least_scatter**2) * count / 4
    variances = assumed.scatter**2
    if count > 3 * weight:
        # Enough readings show how much of a mode's scatter is its own, whatever the others do.
        own = 1 / np.linalg.inv(sums[0] + least).diagonal() / (count - weight / 2)
        variances = np.where(assumed.held, np.minimum(variances, 2 * own), variances)
    prior = np.diag(variances) + assumed.common_scatter**2 * np.outer(assumed.held, assumed.held)
    total, quick = ((each + weight * prior + least) / (count + weight) for each in sums)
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


def _frost_share(lessons: Lessons) -> float:
    """How much of what is known of the warm law comes from swings that crossed freezing."""
    (warmth, _), (_, frost) = np.array(lessons.swings)[:, :CAUSES]
    sums = np.array(lessons.scatter)
    clear = sums[0, 0] - sums[0, 1] ** 2 / (sums[1, 1] + 1e-9)
    return float(min(frost / (warmth + 1e-9), 1.0) ** 0.5 * (1 - clear / (warmth + 1e-9)) ** 2)


def _law_prior(nominal: Floats, restraint: Floats, held: Floats) -> Floats:
    width = len(held)
    prior = np.zeros((CAUSES, width, CAUSES, width))
    prior[0, :, 0] = _SCALE_DOUBT**2 * np.outer(nominal, nominal)
    prior[0, :, 0] += _MODE_DOUBT**2 * np.diag(nominal**2 + (restraint / 20) ** 2)
    prior[0, :, 0] += _RESTRAINT_DOUBT**2 * np.outer(restraint, restraint)
    prior[1, :, 1] = FROST_DOUBT**2 * (np.diag(held) / 2 + np.outer(held, held))
    return prior.reshape(CAUSES * width, -1)


def _daily_law(
    distortion: float,
    frost_share: float,
    prior_mean: Floats,
    prior: Floats,
    information: Floats,
    pull: Floats,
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
    # The swings know each slope only up to some of itself and, in so far as they crossed
    # freezing, some of the other. So forget what they say along those.
    warmth, frost = means[best].reshape(CAUSES, -1)
    mixes = (
        np.kron(np.eye(CAUSES), [warmth, frost])
        * distortion
        * np.array([[1], [frost_share], [1], [1]])
    )
    along = mixes @ information
    forget = np.linalg.solve(np.eye(len(mixes)) + along @ mixes.T, along).T
    information, pull = information - forget @ along, pull - forget @ (mixes @ pull)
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
    doubt += (_WANDER_K**2 * np.outer(warmth, warmth) + wander) * _DAYS_PER_SPELL / products[0]
    gain = np.linalg.solve(doubt, covariance[:width]).T
    # Nor may damage at the root pass for any scale at all.
    surprise /= max(1.0, surprise @ np.linalg.solve(doubt, surprise) / (width + 6)) ** 0.5
    return mean + gain @ surprise, covariance - gain @ covariance[:width]


def _offset(lessons: Lessons, slopes: Floats) -> tuple[Floats, Floats]:
    """A baseline taken in the sun makes every later night look colder than it is.

    Only that is corrected. A beam that looks warmer ever after has lost stiffness.
    Returns the correction to the causes, and the mean drops that then remain.
    """
    blocks, *total = lessons.level
    left = (total[CAUSES:] - np.array(total[:CAUSES]) @ slopes) / (blocks + 0.5)
    kelvins = np.linspace(0.0, SUN_K, 51)
    offsets = np.c_[kelvins, np.minimum(kelvins, -lessons.reference[1])]
    best = int(((left + offsets @ slopes) ** 2).sum(axis=1).argmin())
    offset = offsets[int(np.abs(kelvins - max(kelvins[best] - _CALM_K, 0.0)).argmin())]
    return offset, left + offset @ slopes


def _wander(lessons: Lessons, slopes: Floats, scatter: Floats, held: Floats) -> Floats:
    residual = np.c_[-slopes.T, np.eye(len(held))]
    count, modes = lessons.wander_count, held.sum()
    sums = residual @ np.array(lessons.wander) @ residual.T
    # Few blocks cannot show how the modes move together, beyond moving alike or as with warmth.
    shared = np.array([held, slopes[0] / np.abs(slopes[0]).max()])
    onto = np.linalg.pinv(shared, 0.01) @ shared
    own = (
        np.diag((np.diag(held) - onto) @ sums @ (np.diag(held) - onto)) * modes / max(modes - 2, 1)
    )
    plain = np.diag(own + held * own.sum() / modes) / 2 + onto @ sums @ onto
    sums = (count * sums + modes * plain) / (count + modes)
    prior = _WANDER**2 * (np.diag(held) + np.outer(held, held)) + _WANDER_OF_SCATTER**2 * scatter
    prior += _WANDER_K**2 * np.outer(slopes[0], slopes[0])
    # Twice, since the baseline wandered as much as the present does.
    return 2 * (sums + _PRIOR_BLOCKS * prior) / (count + _PRIOR_BLOCKS)
