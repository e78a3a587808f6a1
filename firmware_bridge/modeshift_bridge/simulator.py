"""A simulated sensor behind a pseudo-terminal, and the bytes that real ones send."""

import os
import select
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from modeshift_bridge.frames import Frame, encode_frame, pack_counts
from modeshift_bridge.port import LOOPBACK, PortError

COUNTS_PER_G = 64_000  # an ADXL355 in its 8 g range
FRAME_SAMPLES = 32


class SimulatedSensor:
    """A serial device at the link `path`, which can be unplugged and plugged in again.

    As with a real one, whatever it sends before the port is opened is lost.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plug_in()

    def plug_in(self) -> None:
        import tty  # here, since Windows has none

        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path.symlink_to(os.ttyname(self._slave))

    def unplug(self) -> None:
        if self.path.is_symlink():
            self.path.unlink()
            os.close(self._master)
            os.close(self._slave)

    def offer(self, data: bytes | memoryview) -> int:
        """Send as much as the port's buffer takes at once, as a UART would; return how much."""
        try:
            return os.write(self._master, data)
        except BlockingIOError:
            return 0

    def send(self, data: bytes, timeout_s: float = 60.0) -> None:
        """Send all of `data`, as fast as the reader takes it."""
        rest = memoryview(data)
        while rest:
            if not select.select([], [self._master], [], timeout_s)[1]:
                raise PortError(f"{self.path}: nothing is reading the simulated sensor")
            rest = rest[self.offer(rest) :]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()


class LoopbackSensor:
    """Stands in for `SimulatedSensor` where there are no pseudo-terminals, as on Windows."""

    def __init__(self) -> None:
        self._server = socket.create_server(("127.0.0.1", 0))
        self._reader: socket.socket | None = None
        self.path = f"{LOOPBACK}{self._server.getsockname()[1]}"

    def send(self, data: bytes, timeout_s: float = 60.0) -> None:
        """To whoever opened the port last."""
        while select.select([self._server], [], [], 0 if self._reader else timeout_s)[0]:
            if self._reader:
                self._reader.close()
            self._reader = self._server.accept()[0]
        if self._reader is None:
            raise PortError(f"{self.path}: nothing is reading the simulated sensor")
        self._reader.settimeout(timeout_s)
        self._reader.sendall(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()
        if self._reader:
            self._reader.close()


def simulated_sensor(path: Path) -> SimulatedSensor | LoopbackSensor:
    """The one that this system allows. Its `path` is the port to open."""
    try:
        return SimulatedSensor(path)
    except (ImportError, AttributeError):
        return LoopbackSensor()


def frequency_line(frequencies_hz: Iterable[float]) -> bytes:
    """A plain line; NaN is a mode not seen."""
    return ",".join(f"{hz:.7f}" if hz == hz else "" for hz in frequencies_hz).encode() + b"\r\n"


def sample_lines(samples_g: NDArray[np.float64], times_s: NDArray[np.float64] | None) -> bytes:
    """Samples (n,) or (n, 3) as a sketch prints them, led by `micros()` if `times_s` is given."""
    table = samples_g.reshape(len(samples_g), -1)
    fields = ["%.4f"] * table.shape[1]
    if times_s is not None:
        table = np.column_stack([np.round(times_s * 1e6) % 2**32, table])
        fields.insert(0, "%d")
    return ((",".join(fields) + "\r\n") * len(table) % tuple(table.ravel().tolist())).encode()


def sample_frames(
    samples_g: NDArray[np.float64],
    times_s: NDArray[np.float64],
    nominal_hz: int,
    *,
    first_sequence: int = 0,
    node_id: int = 1,
    temperature_c: float | None = None,
) -> list[bytes]:
    """Samples (n,) or (n, 3) as the reference firmware frames them; a part frame is left over."""
    counts = np.round(samples_g.reshape(len(samples_g), -1) * COUNTS_PER_G).astype(np.int32)
    return [
        encode_frame(
            Frame(
                node_id=node_id,
                sequence=sequence % 2**16,
                timestamp_us=round(times_s[end - 1] * 1e6) % 2**32,
                rate_hz=nominal_hz,
                counts_per_g=COUNTS_PER_G,
                axes=counts.shape[1],
                width=3,
                payload=pack_counts(counts[end - FRAME_SAMPLES : end], 3),
                temperature_c=temperature_c,
            )
        )
        for sequence, end in enumerate(
            range(FRAME_SAMPLES, len(counts) + 1, FRAME_SAMPLES), first_sequence
        )
    ]
