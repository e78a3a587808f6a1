"""The running daemon tells other commands how it is doing, through a socket in the state folder.

Unlike a file, that works on a disk that has filled or turned read-only, does not wear the card,
and shows whether the daemon still answers. Nothing is read from it.
"""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from modeshift.adapters.bell import Bell
from modeshift.diagnosis.memory import Alarm
from modeshift.node.status import BeamStatus, GatewayStatus

log = logging.getLogger(__name__)

PATIENCE_S = 5.0
_NAME = "daemon.sock"
_LONGEST_ADDRESS = 100


class Snapshot(Struct, frozen=True):
    steady_s: float
    gateway: GatewayStatus
    beams: list[BeamStatus]
    alarms: dict[str, Alarm | None]
    format: Literal[1] = 1

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.steady_s


class StatusServer:
    """Sends `snapshot` to whoever connects, from construction until `close`."""

    def __init__(self, state_dir: Path, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._path = state_dir / _NAME
        self._bell = Bell()
        self._thread = threading.Thread(target=self._run, name="status", daemon=True)
        self._socket = self._listen()
        if not self._socket and hasattr(socket, "AF_UNIX"):
            log.warning("cannot make %s, so modeshift status will not see the daemon", self._path)
        self._thread.start()

    def close(self) -> None:
        self._bell.ring()
        self._thread.join()
        self._bell.close()
        if self._socket:
            self._socket.close()
            with suppress(OSError):
                self._path.unlink()

    def _listen(self) -> socket.socket | None:
        with suppress(OSError), _socket_for(self._path) as (listening, address):
            self._path.unlink(missing_ok=True)
            listening.bind(address)
            self._path.chmod(0o666)  # the folder's permissions say who may ask
            listening.listen()
            return listening.dup()
        return None

    def _run(self) -> None:
        while True:
            waiting = [self._socket] if self._socket else []
            watched = [self._bell.fileno(), *(each.fileno() for each in waiting)]
            readable, _, _ = select.select(watched, [], [], PATIENCE_S)
            if self._bell.fileno() in readable:
                return
            with suppress(OSError):
                if readable:
                    with waiting[0].accept()[0] as client:
                        client.settimeout(1.0)
                        client.sendall(msgspec.json.encode(self.snapshot))
                elif not (self._socket and self._path.exists()):
                    self._socket = self._listen()
                    for old in waiting:
                        old.close()


def ask_daemon(state_dir: Path) -> Snapshot | None:
    """None if no daemon answers."""
    with (
        suppress(OSError, msgspec.DecodeError),
        _socket_for(state_dir / _NAME) as (channel, address),
    ):
        channel.settimeout(PATIENCE_S)
        channel.connect(address)
        with channel.makefile("rb") as answer:
            return msgspec.json.decode(answer.read(), type=Snapshot)
    return None


@contextmanager
def _socket_for(path: Path) -> Iterator[tuple[socket.socket, str]]:
    """A new socket, and an address of `path` that is short enough for it."""
    if not hasattr(socket, "AF_UNIX"):
        raise OSError("this system has no local sockets")
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        is_short = len(bytes(path)) < _LONGEST_ADDRESS
        with socket.socket(socket.AF_UNIX) as channel:
            yield channel, str(path) if is_short else f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
