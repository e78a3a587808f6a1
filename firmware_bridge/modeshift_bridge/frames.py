"""The framed protocol of the reference firmware, as docs/protocol.md defines it. No I/O."""

import struct
from binascii import crc_hqx
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SYNC = b"\xf5\xa5"  # 0xF5 occurs in neither ASCII nor UTF-8, so text never starts a frame.
VERSION = 1
MAX_COUNT = 64

_HEADER = struct.Struct("<2sBBIHIhHIBBB")
_CRC = struct.Struct("<H")
_OVERFLOW = 0x01
_NO_TEMPERATURE = -0x8000


class Frame(NamedTuple):
    """Consecutive samples of one sensor. `payload` is what `pack_counts` returns."""

    node_id: int
    sequence: int
    timestamp_us: int
    """The board's clock at the last sample."""
    rate_hz: int
    """Nominal."""
    counts_per_g: int
    axes: int
    width: int
    """Bytes per value."""
    payload: bytes
    temperature_c: float | None = None
    overflow: bool = False
    """An unknown number of samples was lost in or just before this frame."""

    @property
    def samples(self) -> int:
        return len(self.payload) // (self.axes * self.width)


def pack_counts(counts: NDArray[np.int32], width: int) -> bytes:
    """Counts (samples, axes) as little-endian signed integers of `width` bytes."""
    return counts.astype("<i4", order="C").view(np.uint8).reshape(-1, 4)[:, :width].tobytes()


def unpack_counts(payload: bytes, axes: int, width: int) -> NDArray[np.int32]:
    """The inverse of `pack_counts`."""
    # Each value is read as the top of an overlapping 32-bit word, so the shift extends its sign.
    spare = 4 - width
    words = np.ndarray(len(payload) // width, "<i4", bytes(spare) + payload, strides=(width,))
    return (words >> 8 * spare).reshape(-1, axes)


def encode_frame(frame: Frame) -> bytes:
    celsius = frame.temperature_c
    header = _HEADER.pack(
        SYNC,
        VERSION,
        _OVERFLOW * frame.overflow,
        frame.node_id,
        frame.sequence,
        frame.timestamp_us,
        _NO_TEMPERATURE if celsius is None else round(celsius * 100),
        frame.rate_hz,
        frame.counts_per_g,
        frame.axes,
        frame.width,
        frame.samples,
    )
    body = header + frame.payload
    return body + _CRC.pack(_checksum(body))


def _checksum(body: bytes) -> int:
    return crc_hqx(body[len(SYNC) :], 0xFFFF)


class FrameDecoder:
    """Separates frames from all other bytes. It never holds more than one frame's worth."""

    def __init__(self, faults: Counter[str]) -> None:
        self._faults = faults
        self._held = b""

    def feed(self, data: bytes) -> list[Frame | bytes]:
        """The frames that `data` completes, and the bytes between them, in order."""
        data = self._held + data
        if SYNC[0] not in data:  # One byte is found far more quickly than two.
            return [data] if data else []
        found: list[Frame | bytes] = []
        used = search_from = 0
        while (start := data.find(SYNC, search_from)) >= 0:
            if len(data) - start < _HEADER.size:
                break
            _, version, flags, node, sequence, stamp, centi, rate, scale, axes, width, count = (
                _HEADER.unpack_from(data, start)
            )
            end = start + _HEADER.size + count * axes * width
            plausible = (
                version == VERSION
                and 1 <= axes <= 3
                and width in (2, 3)
                and 1 <= count <= MAX_COUNT
                and rate > 0
                and scale > 0
            )
            if plausible and len(data) < end + _CRC.size:
                break
            if not plausible or _checksum(data[start:end]) != _CRC.unpack_from(data, end)[0]:
                # The length may be the damaged part, so the next frame can start anywhere.
                self._faults["bad_frames"] += 1
                search_from = start + 1
                continue
            if start > used:
                found.append(data[used:start])
            payload = data[start + _HEADER.size : end]
            celsius = None if centi == _NO_TEMPERATURE else centi / 100
            overflow = bool(flags & _OVERFLOW)
            found.append(
                Frame(node, sequence, stamp, rate, scale, axes, width, payload, celsius, overflow)
            )
            used = search_from = end + _CRC.size
        else:
            start = max(used, len(data) - data.endswith(SYNC[:1]))
        if start > used:
            found.append(data[used:start])
        self._held = data[start:]
        return found
