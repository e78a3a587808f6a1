"""What the daemon's process owes to Linux, to systemd and to whoever reads its output."""

import ctypes
import logging
import os
import queue
import socket
import sys
import threading
from contextlib import suppress

log = logging.getLogger(__name__)

MAX_WAITING_LINES = 5000
_STDOUT = 1
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    """Call before any thread starts."""
    # The listener may wait this long for the interpreter, while the ports' buffers fill.
    sys.setswitchinterval(0.001)
    # glibc would give each thread a heap of its own, and grow recordings inside those heaps,
    # which then keep their peak size. Other C libraries have no such call.
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 300_000)
        mallopt(_M_TRIM_THRESHOLD, 2_000_000)


def return_free_memory() -> None:
    """glibc keeps the holes that recordings leave in its heap, unless told otherwise."""
    if trim := getattr(_LIBC, "malloc_trim", None):
        trim(0)


def notify_systemd(message: str) -> None:
    """The sd_notify protocol: one datagram to the service manager, if there is one."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            abstract = address.startswith("@")
            channel.sendto(message.encode(), "\0" + address[1:] if abstract else address)


class Printer:
    """Standard output on which a frozen session or a full disk costs lines and nothing else."""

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
