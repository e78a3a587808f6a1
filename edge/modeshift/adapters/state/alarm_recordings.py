"""The recordings behind alarms, kept so that someone can look for themselves."""

from pathlib import Path

import numpy as np

from modeshift.adapters.state.atomic import open_atomically, write_atomically
from modeshift.measurements import Recording

MAX_BYTES = 100_000_000
"""For each beam."""


class AlarmRecordings:
    """Files `<number>-<report id>.npy` of (n, 1 + axes): seconds, then accelerations."""

    def __init__(self, state_dir: Path, beam: str) -> None:
        self._folder = state_dir / "recordings" / beam
        self._raisers = self._folder.with_name(f".{beam}.raised")

    def keep(self, report_id: str, recording: Recording, raises_alarm: bool) -> None:
        """To make room, the oldest go first, but those that raised an alarm go last."""
        times_s = recording.times_s
        if times_s is None:
            times_s = np.arange(len(recording.samples)) / recording.rate_hz
        columns = [times_s, *recording.samples.T]

        kept = sorted(self._folder.glob("[0-9]" * 6 + "-*.npy"))
        number = int(kept[-1].name[:6]) + 1 if kept else 1
        raisers = self._raising_numbers(kept)
        sizes = {path: path.stat().st_size for path in kept}
        excess = 8 * len(times_s) * len(columns) + sum(sizes.values()) - MAX_BYTES
        for path in sorted(kept, key=lambda path: path.name[:6] in raisers):
            if excess > 0:
                excess -= sizes[path]
                path.unlink()
        if raises_alarm:
            write_atomically(self._raisers, " ".join(["1:", *raisers, f"{number:06d}"]).encode())
        # Column by column, since a copy of an ambient window would set the daemon's peak memory.
        header = {"descr": "<f8", "fortran_order": True, "shape": (len(times_s), len(columns))}
        with open_atomically(self._folder / f"{number:06d}-{report_id}.npy") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for column in columns:
                file.write(np.ascontiguousarray(column, "<f8").data)

    def _raising_numbers(self, kept: list[Path]) -> list[str]:
        """They are listed after the list's format, `1:`. With no list, the first raised one."""
        numbers = [path.name[:6] for path in kept]
        if not self._raisers.exists():
            return numbers[:1]
        listed = self._raisers.read_text(errors="replace").split()
        return [number for number in numbers if number in listed]
