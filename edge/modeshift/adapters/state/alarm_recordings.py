"""The recordings behind alarms, kept so that someone can look for themselves."""

from pathlib import Path

import numpy as np

from modeshift.adapters.state.atomic import open_atomically
from modeshift.measurements import Recording

MAX_BYTES = 100_000_000
"""For each beam."""


class AlarmRecordings:
    """Files `<number>-<report id>.npy` of (n, 1 + axes): seconds, then accelerations."""

    def __init__(self, state_dir: Path, beam: str) -> None:
        self._folder = state_dir / "recordings" / beam

    def keep(self, report_id: str, recording: Recording) -> None:
        times_s = recording.times_s
        if times_s is None:
            times_s = np.arange(len(recording.samples)) / recording.rate_hz
        columns = [times_s, *recording.samples.T]

        kept = sorted(self._folder.glob("[0-9]" * 6 + "-*.npy"))
        number = int(kept[-1].name[:6]) + 1 if kept else 1
        excess = (
            8 * len(times_s) * len(columns) + sum(path.stat().st_size for path in kept) - MAX_BYTES
        )
        while excess > 0 and kept:
            oldest = kept.pop(0)
            excess -= oldest.stat().st_size
            oldest.unlink()
        # Column by column, since a copy of an ambient window would set the daemon's peak memory.
        header = {"descr": "<f8", "fortran_order": True, "shape": (len(times_s), len(columns))}
        with open_atomically(self._folder / f"{number:06d}-{report_id}.npy") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for column in columns:
                file.write(np.ascontiguousarray(column, "<f8").data)
