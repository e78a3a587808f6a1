"""Which resonance is which mode: the most probable assignment, and how sure each part of it is.

All modes may be off their expected frequencies by a common factor, the low ones by a trend as well,
and each by a scatter of its own. Any mode may be absent, and any resonance may be a stray or a mode
above half the sample rate that folded back. The sum over all of these gives the probability of each
pairing, and a mode is named only where that is high.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.spectra.conditioning import Signal
from modeshift.spectra.resonances import Resonance
from modeshift.spectra.strays import distortion_density, is_tone, stray_density

SURE = 0.95
SEEN_ODDS = 3.0
"""That a mode is excited at all."""
FOLDS = ((1, -1), (1, 1), (2, -1), (2, 1))
"""A peak at f may be motion at this many sample rates, less or plus f."""


class Prior(NamedTuple):
    """How far modes lie from where they are expected, in logarithms of ratios."""

    centre: float
    spread: float
    """Of the factor that all modes share."""
    cases: tuple[tuple[float, float, float], ...]
    """Each has its probability, the scatter of one mode, and a trend that is fullest in mode 1."""


# Sizes are up to a tenth off. A soft clamp or a forgotten mass lowers mode 1 most, and a wrong
# tension moves it either way.
DRAWING = Prior(
    -0.03,
    0.08,
    ((0.45, 0.01, 0), (0.3, 0.012, -0.04), (0.15, 0.03, 0), (0.07, 0.03, -0.1), (0.03, 0.03, 0.12)),
)
# The member is as it was, or has a crack, a deep crack, or another tension.
BASELINE = Prior(
    0.0,
    0.03,
    (
        (0.55, 0.0015, 0),
        (0.2, 0.005, 0),
        (0.15, 0.015, 0),
        (0.06, 0.05, 0),
        (0.02, 0.03, -0.15),
        (0.02, 0.02, 0.12),
    ),
)
COMMON_RANGE = np.log([0.65, 1.25])


class Numbering(NamedTuple):
    modes: list[Resonance | str]
    """For each of the MODES, its resonance or else why it has none and what to do about it."""
    evidence: float
    """Log likelihood of the resonances, over that of their all being strays."""


def number_modes(
    resonances: Sequence[Resonance], expected_hz: Floats, prior: Prior, signal: Signal
) -> Numbering:
    """`expected_hz` is (MODES,), and NaN where no mode is expected."""
    numbers = np.flatnonzero(np.isfinite(expected_hz))
    lines = [line for line in resonances if line.frequency_hz < signal.top_hz and not is_tone(line)]
    lines.sort(key=lambda line: line.frequency_hz)
    modes: list[Resonance | str] = ["none is expected"] * MODES
    if not (lines and numbers.size):
        for number in numbers:
            modes[number] = _why_absent(expected_hz[number], resonances, signal)
        return Numbering(modes, 0.0)

    known_hz, hz = expected_hz[numbers], np.array([line.frequency_hz for line in lines])
    may_fold = signal.folding_hz is not None and known_hz[-1] > signal.folding_hz / 3
    weights, commons, trends, scatters = _hypotheses(prior, may_fold)
    centres = (
        np.log(known_hz)[:, None] + commons + np.sqrt(known_hz[0] / known_hz)[:, None] * trends
    )
    blur = np.array([line.sigma_hz for line in lines]) / hz
    scales = np.sqrt(scatters**2 + blur[:, None] ** 2)

    distortion = distortion_density(lines, resonances, known_hz)
    strays = stray_density(lines, resonances, known_hz, distortion)
    others, folded = (strays + distortion)[:, None], np.zeros(scales.shape)
    if may_fold and signal.folding_hz:
        # The second half of the hypotheses is the first over again, with a sensor that folds.
        half = slice(len(weights) // 2, None)
        folded[:, half], none_seen = _folded(
            hz, centres[:, half], scales[:, half], signal.folding_hz
        )
        weights = weights * (1 + folded / others).prod(axis=0)
        weights[half] *= none_seen
        others = others + folded
    odds = _density(np.log(hz)[:, None] - centres[:, None], scales, SEEN_ODDS / others)
    # Most hypotheses are hopeless even if the modes may share lines, and are not summed exactly.
    bounds = weights * (1 + odds.sum(axis=1)).prod(axis=0)
    hopeful = bounds > 1e-6 * bounds.max()
    weights, centres, folded = weights[hopeful], centres[:, hopeful], folded[:, hopeful]
    pairings, totals = _pairings(odds[..., hopeful])
    evidence = totals @ weights
    posterior = totals * weights / evidence
    chances = pairings @ weights / evidence

    likeliest, bests = posterior.argmax(), chances.argmax(axis=1).tolist()
    for number, row, best, centre in zip(
        numbers, chances, bests, centres[:, likeliest], strict=True
    ):
        if row[best] > SURE:
            modes[number] = lines[best]
        elif np.exp(centre) > signal.top_hz or abs(np.log(hz[best]) - centre) > 0.1:
            modes[number] = _why_absent(np.exp(centre), resonances, signal)
        else:
            rivals = strays[best], distortion[best], folded[best] @ posterior
            modes[number] = _why_doubted(hz, row, int(np.argmax(rivals)))
    return Numbering(modes, float(np.log(evidence)))


@cache
def _hypotheses(prior: Prior, may_fold: bool) -> Floats:
    """A grid whose rows are probability, common factor, trend and scatter."""
    grids = []
    for probability, scatter, trend in prior.cases:
        # Modes that agree closely have not moved far.
        lowest, highest = COMMON_RANGE.clip(-40 * scatter, 40 * scatter)
        commons = np.arange(lowest, highest, 1.5 * scatter)
        weights = _density(commons - prior.centre, np.hypot(prior.spread, scatter))
        grids.append(
            np.broadcast_arrays(probability * weights / weights.sum(), commons, trend, scatter)
        )
    return np.hstack(grids * (1 + may_fold))


def _density(departures: Floats, scales: Floats, factors: Floats | float = 1.0) -> Floats:
    """Student's with three degrees of freedom, whose tails forgive one odd mode."""
    squares = scales * scales
    root = departures * departures + 3 * squares
    return 6 * 3**0.5 / np.pi * factors * squares * scales / (root * root)


def _folded(hz: Floats, centres: Floats, scales: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """What a sensor that folds makes of the modes above half its rate.

    Returns their (lines, hypotheses) density, and the (hypotheses,) chance that none of them shows.
    """

    def odds(true_hz: Floats) -> Floats:
        return SEEN_ODDS / np.hypot(1, (2 * true_hz / rate_hz) ** 2)  # through the sensor's filter

    high = centres[centres.mean(axis=1) > np.log(rate_hz / 3)]
    rates, signs = np.transpose(FOLDS)[..., None, None]
    true_hz = rates * rate_hz + signs * hz[:, None]
    each = _density(np.log(true_hz) - high[:, None, None], scales).sum(axis=0)
    density = (each * odds(true_hz) * (hz[:, None] / true_hz)).sum(axis=0)
    high_hz = np.exp(high)
    # A blow too soft for one of them is too soft for the next, so each absence says only half.
    return density, (1 + odds(high_hz) * (high_hz > rate_hz / 2)).prod(axis=0) ** -0.5


def _pairings(odds: Floats) -> tuple[Floats, Floats]:
    """Sum the products of (modes, lines, hypotheses) odds over all assignments that keep the order.

    Returns the sums over those that hold each pairing, and the (hypotheses,) sums over all.
    """
    modes, lines, hypotheses = odds.shape
    # At [m, j] is the sum over all assignments of the first m modes to the first j lines. Beside
    # it, in the same pass, is that of the last m modes to the last j lines.
    sums = np.zeros((modes + 1, lines + 1, 2 * hypotheses))
    sums[0] = 1
    up_to = np.tri(lines + 1, lines, -1)
    for mode, row in enumerate(np.concatenate([odds, odds[::-1, ::-1]], axis=2)):
        sums[mode + 1] = sums[mode] + up_to.dot(sums[mode, :-1] * row)
    below, above = sums[..., :hypotheses], sums[::-1, ::-1, hypotheses:]
    return below[:-1, :-1] * odds * above[1:, 1:], below[-1, -1]


def _why_absent(hz: float, resonances: Sequence[Resonance], signal: Signal) -> str:
    if hz > signal.top_hz:
        return f"near {hz:.4g} Hz, above half the sample rate; sample faster"
    if hz * signal.missing.size < 5 * signal.rate_hz:
        return f"near {hz:.4g} Hz, too slow for so short a recording; record for longer"
    for line in resonances:
        if abs(line.frequency_hz / hz - 1) < 0.05 and is_tone(line):
            return (
                f"the peak at {line.frequency_hz:.4g} Hz is a steady tone, or too brief to tell "
                "from one; stop any machine nearby, tap the beam, or record for longer"
            )
    return f"no peak above the noise near {hz:.4g} Hz; tap harder, with something hard"


def _why_doubted(hz: Floats, chances: Floats, rival: int) -> str:
    best, *others = np.argsort(-chances)
    if others and chances[others[0]] > (1 - chances[best]) / 2:
        both = f"{hz[best]:.4g} and {hz[others[0]]:.4g} Hz"
        return f"the peaks at {both} both fit; tap squarely, on the centre line"
    causes = (
        "a twisting or sideways mode; tap on the centre line, and check the beam's sizes",
        "a harmonic of a stronger motion; tap more lightly, with something hard",
        "a higher mode, folded back; sample faster",
    )
    return f"the peak at {hz[best]:.4g} Hz may be {causes[rival]}"
