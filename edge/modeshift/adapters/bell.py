"""Wakes a thread that waits in `select`."""

import socket
from contextlib import suppress


class Bell:
    """Readable from `ring` until `clear`."""

    def __init__(self) -> None:
        self._near, self._far = socket.socketpair()
        self._near.setblocking(False)
        self._far.setblocking(False)

    def fileno(self) -> int:
        return self._near.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # it is ringing already, or nobody listens any more
            self._far.send(b"!")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._near.recv(4096)

    def close(self) -> None:
        self._near.close()
        self._far.close()
