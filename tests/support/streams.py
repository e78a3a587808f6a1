"""Simulated taps as the bytes that a board with an imperfect clock sends."""

import numpy as np

from modeshift_bridge.simulator import FRAME_SAMPLES, sample_frames, sample_lines
from modeshift_bridge.vibration import tap, two_plane_tap

NOMINAL_HZ = 3200


class Board:
    """`form` is "frames", "text" (led by a time) or "untimed"."""

    def __init__(self, form, rng, start_s=0.0, axes=1, node_id=1):
        self.rate_hz = float(NOMINAL_HZ)
        self.lost_share = 0.0
        self._form, self._rng, self._axes, self._node_id = form, rng, axes, node_id
        self._time_s, self._sequence = start_s, 0

    def tap(self, frequencies_hz, seconds=10.0, lead_s=0.0):
        """With `frequencies_hz` of two planes, it is struck across the corner."""
        if np.ndim(frequencies_hz) == 2:
            return self.encode(
                two_plane_tap(*frequencies_hz, self._rng, self.rate_hz, seconds, lead_s)
            )
        return self.encode(tap(frequencies_hz, self._rng, self.rate_hz, seconds, lead_s))

    def encode(self, signal_g):
        return b"".join(self.packets(signal_g))

    def packets(self, signal_g):
        """A frame's worth of samples each, less those that are lost."""
        count = len(signal_g) // FRAME_SAMPLES
        signal_g = signal_g[: count * FRAME_SAMPLES]
        if self._axes == 3 and signal_g.ndim == 1:
            sideways = self._rng.normal(0, 0.006, (len(signal_g), 2))
            signal_g = np.column_stack([sideways, signal_g + 1])
        times_s = self._time_s + np.arange(len(signal_g)) / self.rate_hz
        if self._form == "frames":
            ids = {"first_sequence": self._sequence, "node_id": self._node_id}
            packets = sample_frames(signal_g, times_s, NOMINAL_HZ, **ids)
        else:
            parts = zip(np.split(signal_g, count), np.split(times_s, count), strict=True)
            packets = [sample_lines(x, t if self._form == "text" else None) for x, t in parts]
        self._time_s += len(signal_g) / self.rate_hz
        self._sequence += count
        return [packet for packet in packets if self._rng.random() >= self.lost_share]
