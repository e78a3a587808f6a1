"""The bins round each peak, laid end to end so that all peaks are fitted at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.spectra.peaks import Complexes, Indices, Spectrum, fast_lengths

Array = NDArray[Any]

CLEAN_REACH = 30, 26
USUAL_REACH = 20, 14
LEAST_REACH = 7, 4
"""How far a band reaches to either side of its peak: so many bins, plus so many half widths."""
BRIEF = 8.0
"""The half width, in bins, of a ring-down that has faded to 0.2 % by the end of the opening."""
CROSS_TALK = 0.1
"""Share of one plane's motion that may be expected in the other's channel."""


class Bands:
    """An array is (peaks,), or else (bins,) with the bins of one peak after those of another.

    A ring-down that ends within the opening has the same spectrum there, at fewer bins and with
    less noise in each. So its band is taken from the opening, and its bins are `spacings` apart.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        channels: Indices,
        poles: Complexes,
        knees: Floats,
        is_narrow: bool,
    ) -> None:
        centres, widths = poles.real, np.maximum(poles.imag, 0)
        self.spectrum = spectrum
        self.cross_talk = np.where(channels[:, None] == channels, 1, CROSS_TALK**2)
        """(peaks, peaks) the share of the power of each other peak that may reach a band."""
        self.cross_talk.flat[:: poles.size + 1] = 0
        self.reach: Floats = LEAST_REACH[0] + LEAST_REACH[1] * widths
        self._sources = [spectrum] * poles.size
        if not is_narrow:
            apart = np.where(self.cross_talk == 1, np.abs(centres[:, None] - centres), np.inf)
            # Where all peaks are clean ring-downs, the fit can be trusted further and past others.
            is_clean = not knees.any()
            share, (bins, many) = (2, CLEAN_REACH) if is_clean else (0.5, USUAL_REACH)
            room = np.minimum(share * apart.min(axis=1), bins + many * widths)
            self.reach = np.maximum(self.reach, room)
            if is_clean and (opening := spectrum.opening):
                self._sources = [opening if each > BRIEF else spectrum for each in widths.tolist()]
        lengths = np.array([source.length for source in self._sources])
        self.spacings = spacings = spectrum.length / lengths
        lowest = np.maximum(centres - self.reach, centres / 3)
        first = np.maximum(np.rint(lowest / spacings), 1).astype(int)
        last = np.minimum(np.rint((centres + self.reach) / spacings).astype(int), lengths // 2 - 1)
        self.counts = fast_lengths(last - first + 1)
        first += (last - first + 1 - self.counts) // 2
        self.freedom = np.maximum(self.counts - 4.0, 1)
        """The bins less the complex unknowns that are fitted to them."""
        ends = self.counts.cumsum()
        self.starts = ends - self.counts
        self.slices = list(map(slice, self.starts.tolist(), ends.tolist()))
        self._taken = list(map(slice, first.tolist(), (first + self.counts).tolist()))
        indices = np.arange(ends[-1]) + self.spread(first - self.starts)
        self.positions = indices * self.spread(spacings + 0j)
        self.values = self.of(channels)

    def of(self, channels: Indices) -> Complexes:
        """The bins of each band in the given channel."""
        places = zip(self._sources, channels.tolist(), self._taken, strict=True)
        values = np.concatenate([source.bins[channel, bins] for source, channel, bins in places])
        return values * self.spread(1 / self.spacings)

    def spread(self, per_peak: Array) -> Array:
        """Each peak's value at each of its bins."""
        return per_peak.repeat(self.counts, axis=-1)

    def total(self, per_bin: Array) -> Array:
        """The sum over each peak's bins."""
        return np.add.reduceat(per_bin, self.starts, axis=-1)

    def split(self, per_bin: Array) -> list[Array]:
        """Each peak's part."""
        return [per_bin[band] for band in self.slices]


def squared(values: Array) -> Floats:
    return (values * values.conj()).real
