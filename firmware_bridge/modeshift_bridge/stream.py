"""A stream of samples, whether it comes as frames or as text. No I/O."""

from collections import Counter

import numpy as np

from modeshift_bridge.frames import Frame, FrameDecoder, unpack_counts
from modeshift_bridge.samples import Samples
from modeshift_bridge.text import TextDecoder

LONGEST_GAP_S = 1.0
RATE_TOLERANCE = 0.2


class SampleDecoder:
    """Bytes in, `Samples` out. What is not part of a sound frame is tried as text."""

    def __init__(self, faults: Counter[str]) -> None:
        self.format: str | None = None
        """What the last samples came as, in words."""
        self._faults = faults
        self._frames = FrameDecoder(faults)
        self._text = TextDecoder(faults)
        self._previous: Frame | None = None
        self._slot = 0
        self._time_us = 0
        self._restart = True
        self._placed: list[tuple[Frame, int, int]] = []

    def feed(self, data: bytes) -> list[Samples]:
        found: list[Samples] = []
        for piece in self._frames.feed(data):
            if isinstance(piece, Frame):
                found += self._place(piece)
            elif from_text := self._text.feed(piece):
                found += self._gather() + from_text
                self._previous = None
                self.format = "text" if from_text[-1].stamps is None else "text with times"
        return found + self._gather()

    def _place(self, frame: Frame) -> list[Samples]:
        """Find where the frame's last sample lies. Returns the run before it, if it ends one."""
        previous, self._previous = self._previous, frame
        if frame.overflow:
            self._faults["overflows"] += 1
            self._previous = None
            return []
        ended = []
        if previous and (step := _step(previous, frame)):
            frames, elapsed_us = step
            if frames > 1:
                self._faults["lost_frames"] += frames - 1
            self._slot += frames * frame.samples
            self._time_us += elapsed_us
        else:
            ended = self._gather()
            self._slot, self._time_us, self._restart = frame.samples - 1, 0, True
        self._placed.append((frame, self._slot, self._time_us))
        return ended

    def _gather(self) -> list[Samples]:
        if not self._placed:
            return []
        frames, slots, times_us = zip(*self._placed, strict=True)
        last = frames[-1]
        counts = unpack_counts(b"".join(frame.payload for frame in frames), last.axes, last.width)
        before_last = np.arange(1 - last.samples, 1, dtype=np.int64)
        samples = Samples(
            values=counts.astype(np.float32) / np.float32(last.counts_per_g),
            slots=np.add.outer(slots, before_last).ravel(),
            stamps=np.add.outer(np.divide(times_us, 1e6), before_last / last.rate_hz).ravel(),
            restart=self._restart,
            nominal_hz=last.rate_hz,
            sensor_id=last.node_id,
            temperature_c=last.temperature_c,
            # Values this wide come from an ADXL355, whose filter lies at a quarter of its rate.
            bandwidth_hz=last.rate_hz / 4 if last.width == 3 else None,
        )
        self._placed, self._restart, self.format = [], False, "frames"
        return [samples]


def _step(previous: Frame, frame: Frame) -> tuple[int, int] | None:
    """Frames and microseconds from one to the next, or None if it does not carry on from it."""
    if _settings(previous) != _settings(frame):
        return None
    frames = (frame.sequence - previous.sequence) % 2**16
    elapsed_us = (frame.timestamp_us - previous.timestamp_us + 2**31) % 2**32 - 2**31
    frame_s = frame.samples / frame.rate_hz
    # The slack is for a late timestamp; a board that was reset misses by far more.
    slack_s = RATE_TOLERANCE * frames * frame_s + 0.05
    agrees = abs(elapsed_us / 1e6 - frames * frame_s) <= slack_s
    return (frames, elapsed_us) if agrees and 0 <= (frames - 1) * frame_s <= LONGEST_GAP_S else None


def _settings(frame: Frame) -> tuple[int, ...]:
    return frame.node_id, frame.rate_hz, frame.counts_per_g, frame.axes, frame.width, frame.samples
