"""When each sample was really taken, and how well that is known.

An error in the sample rate shifts every frequency alike, as a loose clamp does. Three clocks are
involved. The chip's own paces the samples, and may be several percent off its nominal rate. The
board's stamps them, and may be half a percent off. The host's is a crystal, but sees samples late.

A sample's time is found in four steps, which are the same for a port and for a file.

1. `ticks` turns the stamps into seconds. It finds their unit, undoes the wraps of their counter and
   drops damaged ones. Samples without stamps are timed by the configured rate.
2. `timing_of` decides what the stamps mean. The stamps of frames scatter about evenly spaced
   samples (`paced_times`), and so do those of a FIFO read in `bursts`. Others are believed.
3. On a port, `HostClock` compares the stream's seconds with the host's and rescales them. What
   doubt remains becomes the recording's `rate_sigma`.
4. Times that are still uneven go with the recording, and `spectra.resampling` puts it on a grid.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.capture.bursts import unburst
from modeshift.spectra.resampling import EVEN_STEPS, fit_line

CHIP_SIGMA = 2e-2
BOARD_SIGMA = 2.5e-3
HOST_SIGMA = 5e-5
REAL_TIME_TOLERANCE = 0.1
"""No clock is this far off: such a stream is being replayed, or buffered and sent later."""

_BIN_S = 0.5
_WINDOW_BINS = 120
_FEWEST_BINS = 9
_KNOTS = 40


class Scale(NamedTuple):
    """True seconds per second of the stream, and the standard error of that."""

    factor: float
    sigma: float


class HostClock:
    """Compares the stream's seconds with the host's over the last minute."""

    def __init__(self) -> None:
        self._marks: deque[tuple[float, float]] = deque(maxlen=_WINDOW_BINS)

    def observe(self, stream_s: float, host_s: float) -> None:
        """Note that the sample stamped `stream_s` had arrived by `host_s`."""
        mark = (stream_s, host_s - stream_s)
        if not self._marks or stream_s // _BIN_S != self._marks[-1][0] // _BIN_S:
            self._marks.append(mark)
        elif mark[1] < self._marks[-1][1]:  # delay only ever adds, so the least is the truest
            self._marks[-1] = mark

    def measured(self) -> Scale | None:
        """What the host's clock says, however implausible; None until it has seen enough."""
        if len(self._marks) < _FEWEST_BINS:
            return None
        marks = np.array(self._marks)
        slope = _slope(marks)
        # Thirds that disagree show jitter and drift alike.
        spread = max(abs(_slope(third) - slope) for third in np.array_split(marks, 3))
        return Scale(1 + slope, float(np.hypot(spread / 2, HOST_SIGMA)))

    def scale(self, stamped: bool) -> Scale:
        """The best scale for a stream timed by its board's stamps, or else by a nominal rate."""
        unchecked = Scale(1.0, BOARD_SIGMA if stamped else CHIP_SIGMA)
        if stamped and self._outruns_host():
            return Scale(1.0, 0.0)  # no sensor can, so this is a recording, taken as a file is
        measured = self.measured()
        if measured is None or abs(measured.factor - 1) > REAL_TIME_TOLERANCE:
            return unchecked
        offset = abs(measured.factor - 1)
        if offset > 4 * unchecked.sigma:  # one of the two clocks is wrong, and either may be
            return Scale(measured.factor, max(measured.sigma, offset / 2))
        return measured if measured.sigma < unchecked.sigma else unchecked

    def _outruns_host(self) -> bool:
        if len(self._marks) < 2:
            return False
        stream_s, lag_s = np.diff(np.array(self._marks), axis=0).T
        # Most steps, not their sum: catching up after one stall is not a replay.
        return float(np.median(lag_s / stream_s)) < -0.5


def _slope(marks: Floats) -> float:
    """Median slope between marks half the span apart, which a few late arrivals cannot move."""
    half = len(marks) // 2
    steps = marks[-half:] - marks[:half]
    return float(np.median(steps[:, 1] / steps[:, 0]))


class Timing(NamedTuple):
    rate_hz: float
    times_s: Floats | None
    """None where the samples are evenly spaced."""
    rate_sigma: float


def timing_of(stamps_s: Floats, values: Floats, slots: NDArray[np.int64] | None = None) -> Timing:
    """The stamps never fall, and the last is above the first. `values` is (n, axes).

    `slots` numbers the samples, where some are known to be missing.
    """
    rows = np.arange(len(stamps_s), dtype=float)
    numbers = rows if slots is None else slots.astype(float)
    times_s, sigma = unburst(stamps_s, values, numbers) or (stamps_s, 0.0)
    period_s, offsets = fit_line(rows, times_s)
    steps_s = np.diff(times_s)
    # Times that were summed in single precision drift off the line, by steps that hardly vary.
    if np.abs(offsets).max() < EVEN_STEPS or np.ptp(steps_s) < 0.005 * period_s:
        return Timing(1 / period_s, None, sigma)
    low_s, usual_s, high_s = np.quantile(steps_s, [0.1, 0.5, 0.9])
    # Gaps are left out of the rate, unless the clock is too coarse to tell a gap from a tick.
    if high_s < 1.5 * low_s:
        period_s = float(steps_s[steps_s < 1.5 * usual_s].mean())
    return Timing(1 / period_s, times_s, sigma)


def paced_times(slots: NDArray[np.int64], stamps_s: Floats) -> Floats:
    """(n,) times of samples that a chip spaced evenly, from stamps that scatter about them.

    They lie on a line, and on a curve only where the rate plainly changed along the way.
    """
    groups = min(_KNOTS, len(slots) // 2)
    x, y = (np.array([g.mean() for g in np.array_split(a, groups)]) for a in (slots, stamps_s))
    line, parabola = Polynomial.fit(x, y, 1), Polynomial.fit(x, y, 2)
    off_line, off_parabola = y - line(x), y - parabola(x)
    period_s = line(1) - line(0)
    is_bent = off_line.std() > 2 * off_parabola.std() + 1e-7
    is_erratic = off_parabola.std() > period_s / 2
    curve = parabola if is_bent and not is_erratic else line
    times_s = np.empty(len(slots))
    # In parts, because evaluating a polynomial makes several copies of its argument.
    for out, part in zip(*(np.array_split(a, groups) for a in (times_s, slots)), strict=True):
        out[:] = curve(part) + (np.interp(part, x, off_line) if is_erratic else 0.0)
    return times_s
