"""Cuts an endless stream of samples into recordings: taps, and ambient windows on a schedule."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np

from modeshift.capture.buffer import Tape
from modeshift.capture.clock import HostClock
from modeshift.capture.timeline import Timeline, join, stamps_of
from modeshift.capture.trigger import BLOCK_S, RISE, Trigger, is_motion, levels
from modeshift.measurements import Recording
from modeshift_bridge.samples import Samples

TAP_S = 10.0
AMBIENT_S = 120.0
SHORTEST_TAP_S = 1.5
MAX_SAMPLES = 500_000
"""No recording, and so no buffer, grows beyond this."""

Kind = Literal["tap", "opening", "ambient"]
"""An opening has nothing before it to compare with; it counts as a tap if it dies away."""

_OPENING_BLOCKS = 3


class Capture:
    """Time is the stream's own, so a replay at any speed gives the same recordings."""

    def __init__(
        self,
        faults: Counter[str],
        configured_hz: float | None = None,
        tap_s: float = TAP_S,
        ambient_every_s: float = 0.0,
        ambient_delay_s: float = 0.0,
    ) -> None:
        self.rate_correction = 0.0
        """By what fraction the host's clock corrected the last recording's stated rate."""
        self._host = HostClock()
        self._timeline = Timeline(configured_hz, faults)
        self._tap_s = tap_s
        self._ambient_s = min(AMBIENT_S, max(ambient_every_s, tap_s))
        self._ambient_every_s = ambient_every_s
        self._until_ambient_s = ambient_delay_s
        self._stamped = self._paced = False
        self._block_size = 0
        self._block_s = BLOCK_S
        self._trigger = Trigger()
        self._rest: list[Samples] = []
        self._newest: Samples | None = None
        """Held back from the tape, since the next block may show that a tap began in it."""
        self._start(None)

    def feed(self, samples: Samples, host_s: float | None) -> list[Recording]:
        """`host_s` is the monotonic time by which the last sample had arrived, if known."""
        done: list[Recording] = []
        placed = self._timeline.place(samples)
        for part in placed:
            if part.restart:
                done += self.flush()
                assert part.nominal_hz
                self._stamped = samples.stamps is not None
                self._paced = samples.nominal_hz is not None
                self._block_size = max(16, round(BLOCK_S * part.nominal_hz))
                self._block_s = self._block_size / part.nominal_hz
                self._trigger = Trigger()
                self._start("opening")
            if host_s is not None and part is placed[-1]:
                self._host.observe(float(stamps_of(part)[-1]), host_s)
            done += self._cut(part)
        return done

    def flush(self) -> list[Recording]:
        """The stream has stopped: give up the tap in progress, if enough of it came."""
        if self._kind and self._newest:
            self._tape.append(join([self._newest, *self._rest]))
        done = self._finish()
        self._newest, self._rest, self._host = None, [], HostClock()
        return done

    def _start(self, kind: Kind | None) -> None:
        self._kind, self._tape = kind, Tape(self._paced)
        self._levels: list[list[float]] = []

    def _cut(self, samples: Samples) -> list[Recording]:
        self._rest.append(samples)
        size = self._block_size
        count = sum(len(part.slots) for part in self._rest) // size
        if not count:
            return []
        whole = join(self._rest)
        self._rest = [_rows(whole, slice(count * size, None))]
        loudness = levels(whole.values[: count * size].reshape(count, size, -1))
        done = []
        for k, level in enumerate(loudness.tolist()):
            done += self._advance(_rows(whole, slice(k * size, (k + 1) * size)), level)
        return done

    def _advance(self, block: Samples, level: list[float]) -> list[Recording]:
        done = []
        if self._trigger.fires(block.values, level):
            done = self._finish()
            self._start("tap")
        elif self._kind is None and self._ambient_is_due():
            self._start("ambient")
        self._until_ambient_s -= self._block_s
        previous, self._newest = self._newest, block
        if self._kind is None:
            return done
        if previous:
            self._tape.append(previous)
        self._levels.append(level)

        if self._kind == "opening" and self._has(self._tap_s) and not self._dies_away():
            if self._ambient_is_due():
                self._kind = "ambient"
            else:
                self._start(None)
        if self._has(self._ambient_s if self._kind == "ambient" else self._tap_s):
            done += self._finish()
        return done

    def _ambient_is_due(self) -> bool:
        return self._ambient_every_s > 0 and self._until_ambient_s < self._block_s / 2

    def _has(self, seconds: float) -> bool:
        blocks = self._tape.samples / self._block_size
        is_full = self._tape.samples + 2 * self._block_size > MAX_SAMPLES
        return is_full or (blocks + 0.5) * self._block_s > seconds

    def _dies_away(self) -> bool:
        early = np.max(self._levels[:_OPENING_BLOCKS], axis=0)
        late = np.median(self._levels[-10:], axis=0)
        start = self._tape.values()[: _OPENING_BLOCKS * self._block_size]
        return bool((early > RISE * late).any()) and is_motion(start.astype(np.float32))

    def _finish(self) -> list[Recording]:
        """End the recording, which is returned only if it is worth analysing."""
        if self._kind == "ambient":
            if is_wanted := self._has(self._ambient_s):
                self._until_ambient_s = self._ambient_every_s - len(self._levels) * self._block_s
        else:
            is_wanted = (
                len(self._levels) > _OPENING_BLOCKS
                and self._has(min(SHORTEST_TAP_S, self._tap_s))
                and (self._kind == "tap" or self._dies_away())
            )
        tape = self._tape
        self._start(None)
        if not is_wanted:
            return []
        scale = self._host.scale(self._stamped)
        self.rate_correction = scale.factor - 1
        recording = tape.recording(scale)
        return [recording] if recording else []


def _rows(samples: Samples, rows: slice) -> Samples:
    values, slots, stamps = samples.values[rows], samples.slots[rows], stamps_of(samples)[rows]
    return replace(samples, values=values, slots=slots, stamps=stamps)
