"""Cuts an endless stream of samples into recordings: taps, and ambient windows on a schedule."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np

from modeshift.capture.allowance import Allowance
from modeshift.capture.buffer import Buffer
from modeshift.capture.clock import HostClock
from modeshift.capture.plan import Plan
from modeshift.capture.ticks import Stamper, join, stamps_of
from modeshift.capture.trigger import BLOCK_S, RISE, Trigger, is_motion, levels
from modeshift_bridge.samples import Samples

SHORTEST_TAP_S = 1.5
SHORTEST_TAP_CYCLES = 5
SHORTEST_WINDOW_SHARE = 0.5
"""An ambient window that a tap or a pause cuts short is kept if it has this much."""

Kind = Literal["tap", "opening", "ambient"]
"""An opening has nothing before it to compare with; it counts as a tap if it dies away."""

_OPENING_BLOCKS = 3


class Recorder:
    """Time is the stream's own, so a replay at any speed gives the same recordings."""

    def __init__(
        self,
        faults: Counter[str],
        plan: Plan,
        configured_hz: float | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.plan = plan
        self._faults = faults
        self._allowance = allowance or Allowance()
        self._host = HostClock()
        self._stamper = Stamper(configured_hz, faults)
        self._until_ambient_s = 0.0
        self._kind: Kind | None = None
        self._buffer: Buffer | None = None
        self._levels: list[list[float]] = []
        self._held: Samples | None = None
        """Samples that are not in a buffer yet. The first `_judged` have passed the trigger."""
        self._judged = 0

    def feed(self, samples: Samples, host_s: float | None) -> list[Buffer]:
        """`host_s` is the monotonic time by which the last sample had arrived, if known."""
        done: list[Buffer] = []
        placed = self._stamper.place(samples)
        for part in placed:
            if part.restart:
                is_opening = self._kind == "opening"
                done += (ended := self.flush())
                if is_opening and not ended:
                    self._faults["cut_short"] += 1
                assert part.nominal_hz
                self._stamped = samples.stamps is not None
                self._paced = samples.nominal_hz is not None
                self._nominal_hz = part.nominal_hz
                self._block_size = max(16, round(BLOCK_S * part.nominal_hz))
                self._block_s = self._block_size / part.nominal_hz
                self._trigger = Trigger(self.plan.slowest_period_s)
                self._start("opening")
            if host_s is not None and part is placed[-1]:
                self._host.observe(float(stamps_of(part)[-1]), host_s)
            done += self._cut(part)
        return done

    def flush(self) -> list[Buffer]:
        """The stream has stopped: give up the recording in progress, if enough of it came."""
        if self._held:
            self._pass_on(len(self._held.slots))
        done = self._finish()
        self._held, self._judged, self._host = None, 0, HostClock()
        self._allowance.withdraw(self)
        return done

    def _cut(self, samples: Samples) -> list[Buffer]:
        self._held = join([self._held, samples]) if self._held else samples
        size, unjudged = self._block_size, self._held.values[self._judged :]
        if not (count := len(unjudged) // size):
            return []
        blocks = unjudged[: count * size].reshape(count, size, -1)
        done = []
        for block, level in zip(blocks, levels(blocks).tolist(), strict=True):
            done += self._advance(block, level)
        # The newest block is held back, since the next may show that a tap began in it.
        self._pass_on(self._judged - size)
        self._held = join([self._held])  # A copy, since a slice keeps all that came with it.
        return done

    def _advance(self, block: np.ndarray, level: list[float]) -> list[Buffer]:
        done = []
        if self._trigger.fires(block, level):
            self._pass_on(self._judged - len(block))
            done = self._finish()
            self._start("tap")
            self._allowance.withdraw(self)
        elif self._kind is None and self._may_start_window():
            self._pass_on(self._judged - len(block))
            self._allowance.take(self, self._start("ambient"))
        self._until_ambient_s -= self._block_s
        self._judged += len(block)
        if self._buffer is None:
            return done

        self._levels.append(level)
        if self._kind == "opening" and len(self._levels) <= _OPENING_BLOCKS:
            self._first_blocks.append(block.copy())
        length_s = self.plan.ambient_s if self._kind == "ambient" else self.plan.tap_s
        if self._has(length_s) or self._buffer.is_full:
            self._pass_on(self._judged - len(block))
            done += self._finish()
        return done

    def _pass_on(self, count: int) -> None:
        """Move the oldest held samples into the recording in progress, or else drop them."""
        if self._held and count > 0:
            if self._buffer:
                self._buffer.append(_rows(self._held, slice(count)))
            self._held, self._judged = _rows(self._held, slice(count, None)), self._judged - count

    def _start(self, kind: Kind) -> Buffer:
        choose = self.plan.window_decimation if kind == "ambient" else self.plan.tap_decimation
        self._buffer = Buffer(self._nominal_hz, self._paced, choose(self._nominal_hz))
        self._kind, self._levels = kind, []
        self._first_blocks: list[np.ndarray] = []
        return self._buffer

    def _may_start_window(self) -> bool:
        is_due = self.plan.ambient_every_s > 0 and self._until_ambient_s < self._block_s / 2
        return is_due and self._allowance.is_turn(self, self.plan.windows_at_once)

    def _has(self, seconds: float) -> bool:
        return (len(self._levels) + 0.5) * self._block_s > seconds

    def _dies_away(self) -> bool:
        # A slow mode's loudness rises and falls within each cycle, so whole cycles are compared.
        cycle = round(self.plan.slowest_period_s / self._block_s)
        early = np.max(self._levels[:_OPENING_BLOCKS], axis=0)
        last = self._levels[-max(10, cycle) :]
        late = np.max(last, axis=0) if cycle > _OPENING_BLOCKS else np.median(last, axis=0)
        return bool((early > RISE * late).any()) and is_motion(np.concatenate(self._first_blocks))

    def _finish(self) -> list[Buffer]:
        """End the recording, which is returned only if it is worth analysing."""
        kind, buffer, plan = self._kind, self._buffer, self.plan
        self._kind = self._buffer = None
        if buffer is None:
            return []
        if kind == "ambient":
            is_whole = self._has(SHORTEST_WINDOW_SHARE * plan.ambient_s)
        else:
            shortest_s = max(SHORTEST_TAP_S, SHORTEST_TAP_CYCLES * plan.slowest_period_s)
            is_whole = len(self._levels) > _OPENING_BLOCKS and self._has(
                min(shortest_s, plan.tap_s)
            )
        if not (is_whole or buffer.is_full):
            if kind != "opening":
                self._faults["cut_short"] += 1
            return []
        if kind == "opening" and not self._dies_away():
            return []
        if kind == "ambient":
            self._until_ambient_s = plan.ambient_every_s - len(self._levels) * self._block_s
        buffer.scale = self._host.scale(self._stamped)
        return [buffer]


def _rows(samples: Samples, rows: slice) -> Samples:
    values, slots, stamps = samples.values[rows], samples.slots[rows], stamps_of(samples)[rows]
    return replace(samples, values=values, slots=slots, stamps=stamps)
