"""A serial port, read in bulk on any system that pyserial supports."""

import ctypes
import errno
import sys
import time
from contextlib import suppress
from pathlib import Path

import serial

from modeshift_bridge.errors import ModeshiftError

MAX_READ_BYTES = 65536
BY_SOCKET = Path("/dev/serial/by-path")
LOOPBACK = "socket://127.0.0.1:"
"""Leads the name of a simulated sensor on a system that has no pseudo-terminals."""

_CHUNK_BYTES = 4000
"""Linux hands over just under 4096 bytes at a time, so after a shorter read none are left."""
_NAP_S = 0.005
_MISSING = "no such port; check the cable, and list ports with modeshift probe"
_DENIED = "permission denied; add this user to the group dialout"

# Python's own reads let go of the interpreter. Beside a busy thread each then waits to get it back,
# and a round of 64 ports takes longer than their buffers last. A call through PyDLL keeps it.
_READ = ctypes.PyDLL(None).read if sys.platform == "linux" else None


class PortError(ModeshiftError):
    """The port cannot be opened, or the device has gone."""


class PortBusyError(PortError):
    """Another program holds the port."""


class Port:
    """Open from construction until `close`."""

    def __init__(self, path: str, baud: int) -> None:
        self.path = path
        opener = serial.serial_for_url if path.startswith(LOOPBACK) else serial.Serial
        try:
            self._serial = opener(path, baud, timeout=0, exclusive=True)
        except Exception as error:  # each system's driver fails with errors of its own
            raise _refusal(path, error) from error
        if hasattr(self._serial, "set_buffer_size"):  # Windows buffers only 4 kB unless asked
            self._serial.set_buffer_size(rx_size=MAX_READ_BYTES)
        self._device = _device(path)
        self._chunk = ctypes.create_string_buffer(4096)

    def read(self, timeout_s: float = 0.0) -> bytes:
        """All that has arrived, up to about `MAX_READ_BYTES`, waiting for the first byte only."""
        deadline_s = time.monotonic() + timeout_s
        while not (data := self._arrived()) and timeout_s:
            if time.monotonic() > deadline_s:
                self.check_name()
                break
            time.sleep(_NAP_S)
        return data

    def check_name(self) -> None:
        """Raise PortError if the port's name has gone, or passed to another device."""
        if _device(self.path) != self._device:
            raise self._unplugged()

    def fileno(self) -> int:
        """Not on Windows."""
        return self._serial.fileno()

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def _arrived(self) -> bytes:
        data = b""
        try:
            while len(data) < MAX_READ_BYTES:
                data += (more := self._read_chunk())
                if len(more) < _CHUNK_BYTES:
                    break
        except OSError as error:
            if not data:  # otherwise the next read fails in the same way
                raise self._unplugged() from error
        return data

    def _read_chunk(self) -> bytes:
        if _READ and (count := _READ(self.fileno(), self._chunk, len(self._chunk))) > 0:
            return self._chunk.raw[:count]
        return self._serial.read(MAX_READ_BYTES)  # it also tells an empty port from a lost one

    def _unplugged(self) -> PortError:
        return PortError(f"{self.path}: the sensor was unplugged")


def _refusal(path: str, error: Exception) -> PortError:
    # On Windows pyserial gives the cause only as text, and a port in use is one that is denied.
    number, text = getattr(error, "errno", None), str(error)
    if number in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in text:
        return PortBusyError(f"{path}: another program has the port open")
    if number == errno.ENOENT or "FileNotFoundError" in text:
        return PortError(f"{path}: {_MISSING}")
    return PortError(
        f"{path}: {_DENIED if number == errno.EACCES else f'not a usable port ({text})'}"
    )


def _device(path: str) -> tuple[int, int] | None:
    """None for a name that is no file, such as COM3."""
    with suppress(OSError):
        found = Path(path).stat()
        return found.st_dev, found.st_ino
    return None


def socket_name(path: str) -> str | None:
    """A name for the USB socket behind a kernel name such as /dev/ttyACM0.

    A board that resets may come back as ttyACM1, but in the same socket. A link is left alone:
    it is the user's own choice of a stable name.
    """
    links = BY_SOCKET.glob("*")
    return next((str(link) for link in links if link.resolve() == Path(path)), None)
