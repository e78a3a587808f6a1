"""Lowers the rate of a stream, part by part, without letting faster motion fold into it."""

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from modeshift.measurements import Recording

PASSBAND = 0.4
"""Motion up to this share of the new rate is kept. From half of it up, 80 dB are taken off."""

# Kaiser's formulas give these for 80 dB over a tenth of the new rate. SciPy has the filter ready
# made, but would add half as much again to the daemon's memory.
_REACH = 26
_KAISER_BETA = 8.0

Rows = NDArray[np.float32]


class Decimator:
    """Sample k of the output lies at sample k * `factor` of the input, with no delay."""

    def __init__(self, factor: int) -> None:
        self._factor, self._reach = factor, _REACH * factor
        offsets = np.arange(-self._reach, self._reach + 1)
        kernel = np.sinc((PASSBAND + 0.5) * offsets / factor) * np.kaiser(
            offsets.size, _KAISER_BETA
        )
        self._kernel = (kernel / kernel.sum()).astype(np.float32)
        self._waiting: Rows | None = None

    def feed(self, channels: Rows) -> Rows:
        """(channels, n) in, and (channels, about n / factor) out. The newest wait for more."""
        if self._waiting is None:
            self._waiting = np.repeat(channels[:, :1], self._reach, axis=1)
        channels = np.concatenate([self._waiting, channels], axis=1)
        if channels.shape[1] < self._kernel.size:
            self._waiting = channels
            return channels[:, :0]
        windows = sliding_window_view(channels, self._kernel.size, axis=1)[:, :: self._factor]
        self._waiting = channels[:, windows.shape[1] * self._factor :].copy()
        return np.einsum("cnk,k->cn", windows, self._kernel)


def passband_only(recording: Recording) -> Recording:
    """For a file, which cannot say that the peaks on the filter's slope are not to be trusted."""
    if recording.passband_hz is None:
        return recording
    count, samples = len(recording.samples), np.empty_like(recording.samples)
    lines = round(count * recording.passband_hz / recording.rate_hz)
    for out, axis in zip(samples.T, recording.samples.T, strict=True):
        out[:] = np.fft.irfft(np.fft.rfft(axis)[:lines], count)
    return replace(recording, samples=samples)
