"""Recordings in binary and instrument formats. Each reader gives channels, and a rate if stored."""

import re
from pathlib import Path

import numpy as np

from modeshift.adapters.files.arrays import read_arrays
from modeshift.adapters.files.channels import MAX_CHANNELS, Channel, is_clock
from modeshift.adapters.files.limits import parsing
from modeshift.errors import InputError

Contents = tuple[list[Channel], float | None]

RATE_NAME = re.compile(r"(^|[._])(fs|sr|rate|sampl\w*(rate|freq\w*))(_?hz)?$", re.IGNORECASE)
STEP_NAME = re.compile(r"(^|\.)dt(_s)?$", re.IGNORECASE)
UFF_TIME_RESPONSES = (0, 1)
"""Function types of dataset 58: general or unknown, and time response."""
UFF_QUANTITIES = {12: "acceleration", 9: "force", 13: "force"}


def read_wav(path: Path) -> Contents:
    from scipy.io import wavfile

    with parsing(path, "WAV"):
        rate_hz, samples = wavfile.read(path)
    return [Channel("acceleration", values) for values in np.atleast_2d(samples.T)], rate_hz


def read_array_file(path: Path) -> Contents:
    """The arrays as long as the time vector or, without one, the longest arrays."""
    by_length: dict[int, list[Channel]] = {}
    rate_hz = None
    for name, array in read_arrays(path).items():
        name = name.rpartition(".")[2]
        if array.ndim == 0:
            if RATE_NAME.search(name):
                rate_hz = float(array)
            elif STEP_NAME.search(name) and array:
                rate_hz = 1 / float(array)
        elif array.ndim == 1:
            by_length.setdefault(array.size, []).append(Channel(name, array))
        elif array.ndim == 2 and min(array.shape) <= MAX_CHANNELS + 1:
            rows = array if array.shape[0] < array.shape[1] else array.T
            # A matrix's name says nothing of its first row, which may be the time.
            by_length.setdefault(rows.shape[1], []).extend(
                Channel("" if is_clock(Channel("", row)) else name, row) for row in rows
            )
    if not by_length:
        raise InputError(
            f"{path}: no array is a recording: one axis of samples, and at most "
            f"{MAX_CHANNELS} channels"
        )
    length = max(by_length, key=lambda n: (len(by_length[n]) > 1 and _timed(by_length[n]), n))
    return by_length[length], rate_hz


def _timed(channels: list[Channel]) -> bool:
    return any(map(is_clock, channels))


def read_lvm(path: Path) -> Contents:
    import lvm_read

    with parsing(path, "LabVIEW"):
        # lvm_read.read would load, and write, a pickle beside the file.
        stored = lvm_read.read_str(path.read_text(encoding="utf-8-sig", errors="replace"))
        first = stored[0]
        data = np.concatenate([stored[index]["data"] for index in range(stored["Segments"])])
        units = iter(first.get("Y_Unit_Label", []))
        channels = [
            Channel("time_s" if name == "X_Value" else f"{name} {next(units, '')}", values)
            for name, values in zip(first["Channel names"], data.T, strict=False)
        ]
        step_s = first.get("Delta_X", [0])[0]
    return channels, 1 / step_s if step_s else None


def read_uff(path: Path) -> Contents:
    """The time responses (dataset 58) that share the first one's times."""
    import pyuff

    with parsing(path, "UFF"):
        file = pyuff.UFF(str(path))
        sets = [file.read_sets(int(index)) for index in np.flatnonzero(file.get_set_types() == 58)]
        ratios = [s for s in sets if s["func_type"] == 4]
        sets = [s for s in sets if s["func_type"] in UFF_TIME_RESPONSES and np.isrealobj(s["data"])]
        if ratios and not sets:
            alike = [s for s in ratios if np.array_equal(s["x"], ratios[0]["x"])]
            responses = [Channel("response", s["data"]) for s in alike]
            return [Channel("frequency_hz", ratios[0]["x"]), *responses], None
        if not sets:
            raise InputError(f"{path}: the file holds no time response (UFF dataset 58)")
        times_s = sets[0]["x"]
        channels = [
            Channel(UFF_QUANTITIES.get(s["ordinate_spec_data_type"], "response"), s["data"])
            for s in sets
            if np.array_equal(s["x"], times_s) and len(s["data"]) == len(times_s)
        ]
    return [Channel("time_s", times_s), *channels], None
