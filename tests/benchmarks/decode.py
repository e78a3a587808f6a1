"""Sample text from a pseudo-terminal: the bulk decoder beside pyserial's readline() loop."""

import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import serial

from modeshift_bridge.port import Port
from modeshift_bridge.simulator import SimulatedSensor, sample_frames, sample_lines
from modeshift_bridge.stream import SampleDecoder


def _readline(path, count, start):
    with serial.Serial(path, timeout=10) as port:
        start()
        for _ in range(count):
            [float(field) for field in port.readline().split(b",")]


def _bulk(path, count, start):
    decoder = SampleDecoder(Counter())
    with closing(Port(path, 115200)) as port:
        start()
        while count > 0:
            data = port.read(10)
            assert data
            count -= sum(len(part.slots) for part in decoder.feed(data))


def _per_cpu_second(read, data, count):
    with tempfile.TemporaryDirectory() as folder, SimulatedSensor(Path(folder, "tty")) as sensor:
        writer = threading.Thread(target=sensor.send, args=(data,))
        began_s = time.thread_time()
        read(str(sensor.path), count, writer.start)
        spent_s = time.thread_time() - began_s
        writer.join()
    return count / spent_s


def run(scale: int) -> dict[str, str]:
    count, few = 64_000 * scale, 2000 * scale
    xyz = np.random.default_rng().normal(0, 2, (count, 3))
    times_s = np.arange(count) / 3200
    figures = {}
    for name, times in (("x,y,z", None), ("time,x,y,z", times_s)):
        text = sample_lines(xyz, times)
        slow = _per_cpu_second(_readline, b"".join(text.splitlines(keepends=True)[:few]), few)
        fast = _per_cpu_second(_bulk, text, count)
        figures[f"{name} lines, times readline()"] = f"{fast / slow:.0f}x ({fast:,.0f} a second)"
    text = b"".join(b"ax:%.4f\tay:%.4f\taz:%.4f\r\n" % tuple(row) for row in xyz.tolist())
    figures["labelled lines"] = f"{_per_cpu_second(_bulk, text, count):,.0f} a second"
    figures["64 timed three-axis sensors at 3200 Hz"] = f"{100 * 64 * 3200 / fast:.0f} % of a core"
    frames = _per_cpu_second(_bulk, b"".join(sample_frames(xyz, times_s, 3200)), count)
    return figures | {"framed samples, times readline()": f"{frames / slow:.0f}x"}
