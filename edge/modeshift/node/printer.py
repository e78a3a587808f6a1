"""Standard output that cannot hold up the daemon."""

import logging
import os
import queue
import threading
from contextlib import suppress

log = logging.getLogger(__name__)

MAX_WAITING_LINES = 5000
_STDOUT = 1


class Printer:
    """A frozen SSH session, a closed pipe or a full disk costs printed lines and nothing else."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._has_dropped = False
        self._thread = threading.Thread(target=self._run, name="printer", daemon=True)
        self._thread.start()

    def print(self, line: bytes) -> None:
        if self._lines.qsize() < MAX_WAITING_LINES:
            self._lines.put(line + b"\n")
        elif not self._has_dropped:
            self._has_dropped = True
            log.warning("standard output is not being read; modeshift history has every report")

    def close(self) -> None:
        self._lines.put(b"")
        self._thread.join(2.0)

    def _run(self) -> None:
        # Not through sys.stdout: Python aborts at exit if a blocked thread holds its lock.
        while line := self._lines.get():
            with suppress(OSError):
                while line:
                    line = line[os.write(_STDOUT, line) :]
