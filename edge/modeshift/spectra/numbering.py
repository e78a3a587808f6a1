"""Which resonance is which mode: the most probable assignment, and how sure each part of it is.

All modes may be off their expected frequencies by a common factor, the low ones by a trend as well,
and each by a scatter of its own. Any mode may be absent, and any resonance may be a stray or a mode
above half the sample rate that folded back. The sum over all of these gives the probability of each
pairing, and a mode is named only where that is high.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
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
    weights, commons, trends, scatters, folds = _hypotheses(prior, may_fold)
    centres = (
        np.log(known_hz)[:, None] + commons + np.sqrt(known_hz[0] / known_hz)[:, None] * trends
    )
    blur = np.array([line.sigma_hz for line in lines]) / hz
    scales = np.hypot(scatters, blur[:, None])

    distortion = distortion_density(lines, resonances, known_hz)
    strays = stray_density(lines, resonances, known_hz, distortion)
    folded = np.zeros(scales.shape)
    if may_fold and signal.folding_hz:
        folded, none_seen = _folded(hz, centres, scales, signal.folding_hz)
        folded, weights = folded * folds, weights * none_seen**folds
    others = (strays + distortion)[:, None] + folded
    odds = SEEN_ODDS * _density(np.log(hz)[:, None] - centres[:, None], scales) / others
    weights = weights * np.prod(others / (strays + distortion)[:, None], axis=0)
    # Most hypotheses are hopeless even if the modes may share lines, and are not summed exactly.
    bounds = weights * np.prod(1 + odds.sum(axis=1), axis=0)
    hopeful = bounds > 1e-6 * bounds.max()
    weights, centres, folded = weights[hopeful], centres[:, hopeful], folded[:, hopeful]
    pairings, totals = _pairings(odds[..., hopeful])
    evidence = totals @ weights
    chances = pairings @ weights / evidence

    likeliest = np.argmax(totals * weights)
    for number, row, centre in zip(numbers, chances, centres[:, likeliest], strict=True):
        best = int(row.argmax())
        if row[best] > SURE:
            modes[number] = lines[best]
        elif np.exp(centre) > signal.top_hz or abs(np.log(hz[best]) - centre) > 0.1:
            modes[number] = _why_absent(np.exp(centre), resonances, signal)
        else:
            rivals = strays[best], distortion[best], folded[best, likeliest]
            modes[number] = _why_doubted(hz, row, int(np.argmax(rivals)))
    return Numbering(modes, float(np.log(evidence)))


@cache
def _hypotheses(prior: Prior, may_fold: bool) -> Floats:
    """A grid whose rows are probability, common factor, trend, scatter, and if the sensor folds."""
    grids = []
    for (probability, scatter, trend), folds in product(prior.cases, range(1 + may_fold)):
        # Modes that agree closely have not moved far.
        lowest, highest = COMMON_RANGE.clip(-40 * scatter, 40 * scatter)
        commons = np.arange(lowest, highest, 1.5 * scatter)
        weights = _density(commons - prior.centre, np.hypot(prior.spread, scatter))
        grids.append(
            np.broadcast_arrays(
                probability * weights / weights.sum(), commons, trend, scatter, folds
            )
        )
    return np.hstack(grids)


def _density(departures: Floats, scales: Floats) -> Floats:
    """Student's with three degrees of freedom, whose tails forgive one odd mode."""
    root = 3 * scales**2 + departures**2
    return 6 * np.sqrt(3) / np.pi * scales**3 / (root * root)


def _folded(hz: Floats, centres: Floats, scales: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """What a sensor that folds makes of the modes above half its rate.

    Returns their (lines, hypotheses) density, and the (hypotheses,) chance that none of them shows.
    """

    def odds(true_hz: Floats) -> Floats:
        return SEEN_ODDS / np.hypot(1, (2 * true_hz / rate_hz) ** 2)  # through the sensor's filter

    high = centres[centres.mean(axis=1) > np.log(rate_hz / 3)]
    density = np.zeros(scales.shape)
    for rates, sign in FOLDS:
        true_hz = (rates * rate_hz + sign * hz)[:, None]
        each = _density(np.log(true_hz) - high[:, None], scales)
        density += odds(true_hz) * each.sum(axis=0) * hz[:, None] / true_hz
    high_hz = np.exp(high)
    return density, 1 / np.prod(1 + odds(high_hz) * (high_hz > rate_hz / 2), axis=0)


def _pairings(odds: Floats) -> tuple[Floats, Floats]:
    """Sum the products of (modes, lines, hypotheses) odds over all assignments that keep the order.

    Returns the sums over those that hold each pairing, and the (hypotheses,) sums over all.
    """

    def sums_below(table: Floats) -> Floats:
        """At [m, j], the sum over all assignments of the first m modes to the first j lines."""
        sums = np.zeros((table.shape[0] + 1, table.shape[1] + 1, table.shape[2]))
        sums[0] = 1
        for mode, row in enumerate(table):
            np.cumsum(sums[mode, :-1] * row, axis=0, out=sums[mode + 1, 1:])
            sums[mode + 1] += sums[mode]
        return sums

    below, above = sums_below(odds), sums_below(odds[::-1, ::-1])[::-1, ::-1]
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
