"""One daemon and 16 three-axis sensors at 3200 Hz in real time, all tapped at once."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from modeshift.capture.plan import Plan
from modeshift_bridge.simulator import FRAME_SAMPLES
from modeshift_bridge.vibration import quiet, random_forcing, tap
from tests.support.broker import Broker, Subscriber
from tests.support.node import CRACKED_HZ, Node
from tests.support.streams import NOMINAL_HZ, Board

SENSORS = 16
TAP_EVERY_S = 12


def _peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _stream(packets, sensors):
    """Bytes lost and the longest stall. Like a UART, a sensor does not wait for its port."""
    began_s, lost_bytes, stall_s = time.monotonic(), 0, 0.0
    for number, packet in enumerate(packets):
        due_s = began_s + number * FRAME_SAMPLES / NOMINAL_HZ
        time.sleep(max(0, due_s - time.monotonic()))
        stall_s = max(stall_s, time.monotonic() - due_s)
        lost_bytes += sum(len(packet) - sensor.offer(packet) for sensor in sensors)
    return lost_bytes, stall_s


def _measure(form, taps):
    rng = np.random.default_rng()
    board = Board(form, rng, axes=3)
    signal = [tap(CRACKED_HZ, rng, seconds=TAP_EVERY_S) for _ in range(taps)]
    tapped = board.packets(np.concatenate([quiet(rng, seconds=2), *signal]))
    # It swells slowly, so that its start is no tap.
    wind = random_forcing(CRACKED_HZ, rng, seconds=Plan().ambient_s + 5)
    windy = board.packets(wind * np.minimum(np.arange(len(wind)) / (20 * NOMINAL_HZ), 1))
    names = [f"beam-{number}" for number in range(SENSORS)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        Subscriber(broker.port) as subscriber,
        Node(Path(folder), broker.port, names, {"input": "samples"}).calibrate(noise=1e-4) as node,
        node.running() as process,
    ):
        daemon = psutil.Process(process.pid)
        began_s, cpu_s = time.monotonic(), sum(daemon.cpu_times()[:2])
        lost_bytes, stall_s = _stream(tapped, node.sensors.values())
        reports = subscriber.reports(0 if lost_bytes else SENSORS * taps)
        share = (sum(daemon.cpu_times()[:2]) - cpu_s) / (time.monotonic() - began_s)
        peak_mb = _peak_mb(process)
        counters = [subscriber.latest(f"modeshift/{name}/state")["counters"] for name in names]
        _stream(windy, node.sensors.values())
        subscriber.reports(len(reports) + 1)
        ambient_mb = _peak_mb(process)
    faults = sum(count for each in counters for key, count in each.items() if key != "readings")
    cracks = sum(report["state"] == "crack" for report in reports)
    return {
        f"{form}: share of one core": f"{share:.1%}",
        f"{form}: peak memory": f"{peak_mb:.0f} MB",
        f"{form}: peak memory once an ambient window is analysed too": f"{ambient_mb:.0f} MB",
        f"{form}: bytes lost, faults counted": f"{lost_bytes}, {faults}",
        f"{form}: longest stall of the simulated sensors": f"{1e3 * stall_s:.0f} ms",
        f"{form}: taps reported as the crack": f"{cracks} of {SENSORS * taps}",
    }


def run(scale: int) -> dict[str, str]:
    return _measure("text", 2 * scale) | _measure("frames", 2 * scale)
