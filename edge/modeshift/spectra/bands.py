"""The bins round each peak, laid end to end so that all peaks are fitted at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.spectra.peaks import Bins, Complexes, Indices, fast_lengths

Array = NDArray[Any]

CLEAN_REACH = 30, 26
USUAL_REACH = 20, 14
LEAST_REACH = 7, 4
"""How far a band reaches to either side of its peak: so many bins, plus so many half widths."""


class Bands:
    """An array is (peaks,), or else (bins,) with the bins of one peak after those of another."""

    def __init__(
        self, spectra: Bins, channels: Indices, poles: Complexes, knees: Floats, is_narrow: bool
    ) -> None:
        centres, widths = poles.real, poles.imag.clip(0)
        apart = np.abs(centres[:, None] - centres)
        apart[(channels[:, None] != channels) | np.eye(poles.size, dtype=bool)] = np.inf
        # Where all peaks are clean ring-downs, the fit can be trusted further out and past others.
        is_clean = not knees.any()
        room = apart.min(axis=1) * (2 if is_clean else 0.5)
        least, most = (
            bins + many * widths
            for bins, many in (LEAST_REACH, CLEAN_REACH if is_clean else USUAL_REACH)
        )
        self.reach: Floats = least if is_narrow else np.clip(room, least, most)
        first = np.maximum(centres - self.reach, centres / 3).round().astype(int).clip(1)
        last = np.minimum(centres + self.reach, spectra.shape[1] - 2).round().astype(int)
        self.counts = fast_lengths(last - first + 1)
        first += (last - first + 1 - self.counts) // 2
        self.freedom = np.maximum(self.counts - 4.0, 1)
        """The bins less the complex unknowns that are fitted to them."""
        self.starts = np.cumsum(self.counts) - self.counts
        self.slices = list(map(slice, self.starts.tolist(), (self.starts + self.counts).tolist()))
        self.indices = np.arange(self.counts.sum()) + self.spread(first - self.starts)
        self.positions = self.indices.astype(float)
        self.values = spectra[self.spread(channels), self.indices].astype(complex)

    def spread(self, per_peak: Array) -> Array:
        """Each peak's value at each of its bins."""
        return per_peak.repeat(self.counts, axis=-1)

    def total(self, per_bin: Array) -> Array:
        """The sum over each peak's bins."""
        return np.add.reduceat(per_bin, self.starts, axis=-1)

    def split(self, per_bin: Array) -> list[Array]:
        """Each peak's part."""
        return [per_bin[..., band] for band in self.slices]


def squared(values: Array) -> Floats:
    return values.real**2 + values.imag**2
