"""Samples printed as text on a port, decoded in bulk. No I/O."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from modeshift_bridge.labels import label_of
from modeshift_bridge.layout import Layout, is_message, layout_of
from modeshift_bridge.lines import LineSplitter
from modeshift_bridge.roles import SURVEY_ROWS, Roles, roles_of
from modeshift_bridge.samples import Samples

AGREEING_LINES = 8
"""Lines in a row that establish a layout; banners and line noise do not repeat that well."""
_MOST_LOST = 255
"""A counter that skips more than this has been reset or damaged."""


class TextDecoder:
    def __init__(self, faults: Counter[str]) -> None:
        self._faults = faults
        self._lines = LineSplitter(faults)
        self._run: _Run | None = None
        self._rival: Layout | None = None
        self._rival_lines: list[bytes] = []

    def feed(self, data: bytes) -> list[Samples]:
        lines = self._lines.feed(data)
        found: list[Samples] = []
        for start in range(0, len(lines), 2048):  # A change of layout rereads only its own batch.
            batch = lines[start : start + 2048]
            while batch:
                batch = self._decode(batch, found)
        return found

    def _decode(self, lines: list[bytes], found: list[Samples]) -> list[bytes]:
        """Add the samples in `lines` to `found`. Returns the lines of any new layout."""
        run = self._run
        table = run.layout.read(lines) if run else np.full((len(lines), 1), np.nan)
        is_nan = np.isnan(table)
        misfits = np.flatnonzero(is_nan.all(axis=1)).tolist() if is_nan.any() else []
        is_sample = np.ones(len(lines), bool)
        rest: list[bytes] = []
        previous = -1
        for row in misfits:
            self._faults["bad_lines"] += 1
            is_sample[row] = not is_message(lines[row])
            layout = layout_of(lines[row])
            if layout != self._rival or row != previous + 1 or layout is None:
                self._rival, self._rival_lines = layout, []
            self._rival_lines.append(lines[row])
            previous = row
            if layout and len(self._rival_lines) == AGREEING_LINES:
                self._faults["bad_lines"] -= AGREEING_LINES
                self._run, rest = _Run(layout, self._faults), self._rival_lines + lines[row + 1 :]
                is_sample[row:] = False
                break
        if rest or previous != len(lines) - 1:
            self._rival = None
        if run:
            found += run.samples(table.compress(is_sample, axis=0))
        return rest


class _Run:
    """Lines of one layout. The first are held until they show what each value is."""

    def __init__(self, layout: Layout, faults: Counter[str]) -> None:
        self.layout = layout
        self._faults = faults
        self._labels = [label_of(name) for name in layout.names]
        self._held = np.empty((0, len(layout.names)))
        self._roles: Roles | None = None
        self._slot, self._count = -1, np.nan
        self._restart = True

    def samples(self, table: NDArray[np.float64]) -> list[Samples]:
        """`table` has a row of NaN for each damaged line."""
        if self._roles is None:
            self._held = table = np.concatenate([self._held, table])
            rows = SURVEY_ROWS if self._may_have_clock(table[:AGREEING_LINES]) else AGREEING_LINES
            if len(table) < rows:
                return []
            self._roles = roles_of(self._labels, list(table[:rows].T), is_live=True)
            self._held = table[:0].copy()
        axes, clock, counter, temperature = self._roles
        needed = table[:, axes[:3] if clock is None else [*axes[:3], clock]]
        is_whole = np.isfinite(needed).all(axis=1) & bool(axes)
        if not is_whole.all():
            self._faults["bad_lines"] += int(np.isfinite(table[~is_whole]).any(axis=1).sum())
        if counter is None:
            slots = self._slot + 1 + np.flatnonzero(is_whole)
            self._slot += len(table)
        else:
            slots = self._counted(table[is_whole, counter])
        if not slots.size:
            return []
        table, restart, self._restart = table.compress(is_whole, axis=0), self._restart, False
        celsius = None
        if temperature is not None:
            celsius = self._labels[temperature].celsius(float(table[-1, temperature]))
        samples = Samples(
            values=table[:, axes[:3]].astype(np.float32),
            slots=slots,
            stamps=None if clock is None else table[:, clock].copy(),
            restart=restart,
            stamp_unit=None if clock is None else self._labels[clock].unit,
            temperature_c=celsius,
        )
        return [samples]

    def _may_have_clock(self, first_rows: NDArray[np.float64]) -> bool:
        """Not if the line is one sensor's axes, and its first value is no count of the lines."""
        if any(label.quantity not in (None, "acceleration") for label in self._labels):
            return True
        return len(self._labels) not in (1, 3, 6) or bool((np.diff(first_rows[:, 0]) > 0).all())

    def _counted(self, counts: NDArray[np.float64]) -> NDArray[np.int64]:
        steps = np.diff(counts, prepend=self._count)
        steps = np.where((steps >= 1) & (steps <= _MOST_LOST), steps, 1).astype(np.int64)
        slots = np.cumsum(steps, dtype=np.int64) + np.int64(self._slot)
        if slots.size:
            self._slot, self._count = int(slots[-1]), counts[-1]
        return slots
