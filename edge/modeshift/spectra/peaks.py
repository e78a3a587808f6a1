"""The peaks of a spectrum, as first guesses at its poles.

Frequencies are counted in bins, that is in cycles over the whole stretch of signal.
"""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.spectra.conditioning import Singles

Complexes = NDArray[np.complex128]
Bins = NDArray[np.complex64]
Indices = NDArray[np.intp]

CELL_WIDTH = 0.004
"""Relative to its frequency: about the width of a metal beam's resonance."""
FLOOR_CELLS = 64
NEAR_CELLS = 8
_NEAR = np.arange(-NEAR_CELLS, NEAR_CELLS + 1)
LOWEST_BIN = 3
MOST_PEAKS = 32
SHORTENING = 8
"""A mode that fades early drowns in the noise of the rest, so the opening is searched again."""
SHORTEST = 128
UNEXCITED = 0.01
"""Below this share of the other plane's power, a peak is what a crooked sensor lets through."""


class Peaks(NamedTuple):
    """Arrays are (peaks,), the clearest first."""

    channels: Indices
    poles: Complexes
    """Frequency + i half width."""
    heights: Floats
    """Magnitude over that of the noise."""


def transform(values: Singles) -> Bins:
    """(channels, bins) spectra of (channels, n) values."""
    # Only a scaled transform makes NumPy stay in single precision, which is twice as fast.
    return np.fft.rfft(values, norm="forward").astype(np.complex64, copy=False)


class Spectrum:
    """The `transform` of (channels, length) values, which is given if it is known already."""

    def __init__(self, values: Singles, bins: Bins | None = None) -> None:
        self.values, self.length = values, values.shape[1]
        self.bins = transform(values) if bins is None else bins

    @cached_property
    def opening(self) -> "Spectrum | None":
        """That of the first part of the values, unless it would be too short."""
        length = self.length // SHORTENING
        return Spectrum(self.values[:, : fast_length(length)]) if length >= SHORTEST else None


def fast_length(count: int) -> int:
    return int(fast_lengths(np.intp(count)))


def fast_lengths(counts: Indices | np.intp) -> Indices:
    """The greatest lengths up to `counts` that have only small prime factors, for quick FFTs.

    SciPy has this too, but the daemon cannot spare the memory that importing SciPy takes.
    """
    lengths = _smooth_numbers()
    return lengths[lengths.searchsorted(counts, side="right") - 1]


def find_peaks(spectrum: Spectrum) -> Peaks:
    """The peaks of a spectrum, and those of its opening."""
    bins = spectrum.bins
    found = summits(cell_power(bins), bins.shape[1])
    # In a long signal a tone is far narrower than the cell that it lies in.
    for peak, pole in enumerate(found.poles.tolist()):
        if pole.imag > 6:
            first, last = max(round(pole.real - 2 * pole.imag), 0), round(pole.real + 2 * pole.imag)
            sizes = np.abs(bins[found.channels[peak], first:last])
            if sizes[top := sizes.argmax()] ** 2 > sizes.dot(sizes) / 3:
                found.poles[peak] = first + top + 0.5j
    part = spectrum
    while opening := part.opening:
        part, stretch = opening, spectrum.length / opening.length
        channels, poles, heights = summits(cell_power(part.bins), part.bins.shape[1])
        apart = np.abs(poles.real[:, None] - found.poles.real / stretch)
        is_known = (apart < 1 + poles.imag[:, None]) & (channels[:, None] == found.channels)
        if np.count_nonzero(is_new := ~is_known.any(axis=1)):
            more = channels[is_new], poles[is_new] * stretch, heights[is_new]
            found = Peaks._make(map(np.append, found, more))
    return found


def cell_power(bins: Bins) -> Floats:
    """(channels, cells) mean power over cells of equal relative width.

    The steps between bins are the spectrum under a sine window, in which the skirts of a sudden
    blow no longer hide the weak peaks.
    """
    cells = cells_of(bins.shape[1])
    parts = (bins[:, 1:] - bins[:, :-1]).view(np.float32)
    parts *= parts
    return np.add.reduceat(parts, 2 * cells.edges[:-1], axis=1) / cells.widths


class Cells:
    """The cells of a spectrum of `count` bins, and all else that depends on its length alone."""

    def __init__(self, count: int) -> None:
        geometric = np.exp(np.arange(0, np.log(count - 1.5), CELL_WIDTH)).astype(np.intp)
        self.edges = np.concatenate([[0], np.unique(geometric), [count - 1]])
        self.widths = np.diff(self.edges)
        self.centres = self.edges[:-1] + self.widths / 2
        self.margins = 1 + 6 / np.sqrt(self.widths) + 12 / self.widths
        """Noise passes this multiple of its median about once in a million cells."""
        self._indices = np.arange(self.widths.size, dtype=float)
        span = min(FLOOR_CELLS, self.widths.size)
        last = self.widths.size - span
        self._spans = np.append(np.arange(0, last, span // 2), last)[:, None] + np.arange(span)

    def floor(self, power: Floats) -> Floats:
        """The running median of each row, taken at every half span and interpolated."""
        middle = self._spans.shape[1] // 2
        medians = np.sort(power.take(self._spans, axis=1))[..., middle]
        floor = [np.interp(self._indices, self._spans[:, middle], row) for row in medians]
        # Input without noise still has round-off, which is not white.
        return np.maximum(floor, 1e-13 * power.max() + 1e-30)


cells_of = lru_cache(maxsize=16)(Cells)


def summits(power: Floats, count: int) -> Peaks:
    """The peaks that noise cannot explain in the `cell_power` of a spectrum of `count` bins."""
    cells = cells_of(count)
    heights = power / cells.floor(power)
    is_clear = heights > cells.margins
    is_clear[:, :LOWEST_BIN] = is_clear[:, -1] = False
    rises = power[:, 1:] > power[:, :-1]
    is_clear[:, 1:-1] &= rises[:, :-1] > rises[:, 1:]
    if len(power) > 1:
        is_clear &= power > UNEXCITED * power.max(axis=0)
    channels, places = is_clear.nonzero()
    own = power[channels, places]
    near = power[channels[:, None], np.minimum(np.abs(places[:, None] + _NEAR), power.shape[1] - 1)]
    near /= own[:, None]
    # Random forcing makes a peak jagged. Beside a higher summit, one must stand well clear.
    ranked, margins = np.sort(near), cells.margins[places]
    is_summit = (ranked[:, -1] <= 1) | (ranked[:, NEAR_CELLS] * margins < 1)

    heights = heights[channels, places]
    order = (margins / heights).argsort()
    order = order[is_summit[order]][:MOST_PEAKS]
    half_widths = np.minimum(near[order], 1).sum(axis=1) * cells.widths[places[order]] / np.pi
    poles = cells.centres[places[order]] + 1j * half_widths
    return Peaks(channels[order], poles, np.sqrt(heights[order]))


@cache
def _smooth_numbers() -> Indices:
    numbers = np.array([2])
    for prime in (2, 3, 5, 7, 11):
        numbers = np.outer(numbers, prime ** np.arange(int(24 / np.log2(prime)) + 1)).ravel()
        numbers = numbers[numbers <= 2**25]
    return np.sort(numbers)
