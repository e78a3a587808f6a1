"""Recordings and responses in binary and instrument formats, each through its library."""

import re
from pathlib import Path

import numpy as np

from modeshift.adapters.files.arrays import read_arrays
from modeshift.adapters.files.channels import MAX_CHANNELS, Channel, Contents, Rate
from modeshift.adapters.files.limits import check_size, parsing
from modeshift.errors import InputError, needs_extra
from modeshift_bridge.labels import Label, label_of
from modeshift_bridge.roles import roles_of

RATE_NAME = re.compile(r"(^|[._])(fs|sr|rate|sampl\w*(rate|freq\w*))(_?hz)?$", re.IGNORECASE)
STEP_NAME = re.compile(r"(^|\.)dt(_s)?$", re.IGNORECASE)
LVM_START = "LabVIEW Measurement"
UFF_TIME_RESPONSES = (0, 1)
"""Function types of dataset 58: general or unknown, and time response."""
UFF_FREQUENCY_RESPONSE = 4
UFF_FREQUENCY_AXIS = 18
UFF_QUANTITIES = {12: "acceleration", 9: "force", 13: "force"}


def read_wav(path: Path) -> Contents:
    from scipy.io import wavfile

    with parsing(path, "WAV"):
        rate_hz, samples = wavfile.read(path)
    channels = [Channel(f"track {n}", track) for n, track in enumerate(np.atleast_2d(samples.T), 1)]
    return Contents(channels, Rate(rate_hz))


def read_array_file(path: Path) -> Contents:
    """The arrays as long as the time vector or, without one, the longest arrays."""
    by_length: dict[int, list[Channel]] = {}
    rate = None
    for name, array in read_arrays(path).items():
        name = name.rpartition(".")[2]
        if array.ndim == 0:
            if RATE_NAME.search(name):
                rate = Rate(float(array))
            elif STEP_NAME.search(name) and array:
                rate = Rate(1 / float(array))
        elif array.ndim == 1:
            by_length.setdefault(array.size, []).append(Channel(name, array))
        elif array.ndim == 2 and min(array.shape) <= MAX_CHANNELS + 1:
            rows = array if array.shape[0] < array.shape[1] else array.T
            # A matrix's name says nothing of its rows that rise, which may be the time.
            roles = roles_of([Label()] * len(rows), list(rows), is_live=False)
            by_length.setdefault(rows.shape[1], []).extend(
                Channel("" if index in (roles.clock, roles.counter) else name, row)
                for index, row in enumerate(rows)
            )
    if not by_length:
        raise InputError(
            f"{path}: no array is a recording: one axis of samples, and at most "
            f"{MAX_CHANNELS} channels"
        )
    length = max(by_length, key=lambda n: (_is_timed(by_length[n]), n))
    return Contents(by_length[length], rate)


def _is_timed(channels: list[Channel]) -> bool:
    labels, columns = [label_of(name) for name, _ in channels], [values for _, values in channels]
    roles = roles_of(labels, columns, is_live=False)
    return roles.clock is not None and bool(roles.axes)


def read_lvm(path: Path, text: str) -> Contents:
    import lvm_read

    with parsing(path, "LabVIEW"):
        # lvm_read.read would load, and write, a pickle beside the file.
        stored = lvm_read.read_str(text)
        first = stored[0]
        data = np.concatenate([stored[index]["data"] for index in range(stored["Segments"])])
        units = iter(first.get("Y_Unit_Label", []))
        channels = [
            Channel("X_Value (s)" if name == "X_Value" else f"{name} {next(units, '')}", values)
            for name, values in zip(first["Channel names"], data.T, strict=False)
        ]
        # The library gives the step as a number, which no longer shows how it was rounded.
        step = re.search(r"(?m)^Delta_X[\t,](\d+[.,]?\d*(E[-+]\d+)?)", text[:65_536])
        written = step[1].replace(",", ".") if step else "0"
        rate = Rate.from_step(written) if float(written) else None
    return Contents([channel for channel in channels if np.isfinite(channel.values).any()], rate)


def read_uff(path: Path) -> Contents:
    """The time responses of dataset 58, or else its frequency responses, that share one axis."""
    import pyuff

    with parsing(path, "UFF"):
        file = pyuff.UFF(str(path))
        sets = [file.read_sets(int(index)) for index in np.flatnonzero(file.get_set_types() == 58)]
        timed = [
            s
            for s in sets
            if s["func_type"] in UFF_TIME_RESPONSES
            and np.isrealobj(s["data"])
            and s["abscissa_spec_data_type"] != UFF_FREQUENCY_AXIS
        ]
        sets = timed or [s for s in sets if s["func_type"] == UFF_FREQUENCY_RESPONSE]
        if not sets:
            raise InputError(f"{path}: the file holds no time or frequency response (dataset 58)")
        axis = sets[0]["x"]
        sets = [s for s in sets if np.array_equal(s["x"], axis) and len(s["data"]) == len(axis)]
    if not timed:
        # A roving hammer gives more responses than are needed to find the frequencies.
        sets = sets[:: -(-len(sets) // MAX_CHANNELS) or 1]
        responses = [Channel(f"response {s['rsp_node']}", s["data"]) for s in sets]
        return Contents([Channel("frequency_hz", axis), *responses])
    names = [UFF_QUANTITIES.get(s["ordinate_spec_data_type"], "response") for s in sets]
    responses = [Channel(name, s["data"]) for name, s in zip(names, sets, strict=True)]
    return Contents([Channel("time_s", axis), *responses])


def read_tdms(path: Path) -> Contents:
    """The longest numeric channels, with their units, at the step that the first one states."""
    with needs_extra("formats"):
        from nptdms import TdmsFile

    with parsing(path, "TDMS"), TdmsFile.open(path) as file:
        found = [channel for group in file.groups() for channel in group.channels()]
        found = [channel for channel in found if len(channel) and channel.dtype.kind in "iufM"]
        check_size(path, sum(len(channel) * channel.dtype.itemsize for channel in found))
        if not found:
            raise InputError(f"{path}: the file holds no channel of numbers")
        longest = max(found, key=len)
        step_s = longest.properties.get("wf_increment")
        channels = []
        for channel in found:
            if (len(channel), channel.properties.get("wf_increment")) == (len(longest), step_s):
                values, unit = channel[:], channel.properties.get("unit_string", "")
                if values.dtype.kind == "M":
                    values, unit = (values - values[0]) / np.timedelta64(1, "s"), "s"
                channels.append(Channel(f"{channel.name} {unit}".strip(), values))
        # LabVIEW writes a step of 1 where it knows none.
        return Contents(channels, Rate(1 / step_s) if step_s and step_s != 1 else None)
