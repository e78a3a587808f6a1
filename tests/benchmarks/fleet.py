"""One daemon and 64 three-axis sensors at 3200 Hz in real time, with taps and windows overlapping.

Seven in eight are tapped together every 12 s. The rest stand in the wind and all want an ambient
window at once, which ends while the others' taps are in memory.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from modeshift_bridge.simulator import FRAME_SAMPLES
from modeshift_bridge.vibration import two_plane_tap, wind
from tests.support.broker import Broker, Subscriber
from tests.support.node import CRACKED_PLANES_HZ, Node
from tests.support.streams import NOMINAL_HZ, Board

SENSORS = 64
TAP_EVERY_S = 12
_LEAD_S = 0.5
"""The first windows end at 130 s, and so just before the eleventh taps do."""


def _peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _stream(sensors, packets_of):
    """Bytes lost and the longest stall. Like a UART, a sensor does not wait for its port."""
    began_s, lost_bytes, stall_s = time.monotonic(), 0, 0.0
    for number, packets in enumerate(zip(*packets_of, strict=True)):
        due_s = began_s + number * FRAME_SAMPLES / NOMINAL_HZ
        time.sleep(max(0, due_s - time.monotonic()))
        stall_s = max(stall_s, time.monotonic() - due_s)
        pairs = zip(sensors, packets, strict=True)
        lost_bytes += sum(len(packet) - sensor.offer(packet) for sensor, packet in pairs)
    return lost_bytes, stall_s


def measure(form, taps):
    rng = np.random.default_rng()
    signal = [two_plane_tap(*CRACKED_PLANES_HZ, rng, seconds=TAP_EVERY_S) for _ in range(taps)]
    lead = two_plane_tap([], [], rng, seconds=_LEAD_S)
    tapped = Board(form, rng).packets(np.concatenate([lead, *signal]))
    shaking = wind(*CRACKED_PLANES_HZ, rng, NOMINAL_HZ, _LEAD_S + taps * TAP_EVERY_S)
    shaken = Board(form, rng).packets(shaking)
    names = [f"beam-{number}" for number in range(SENSORS)]
    packets_of = [tapped if number % 8 else shaken for number in range(SENSORS)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        Subscriber(broker.port, "modeshift/+/report") as subscriber,
        Node(Path(folder), broker.port, names, {"input": "samples"}).calibrate(noise=1e-4) as node,
        node.running() as process,
    ):
        daemon, idle_mb = psutil.Process(process.pid), _peak_mb(process)
        before = {thread.id: thread.user_time + thread.system_time for thread in daemon.threads()}
        began_s = time.monotonic()
        lost_bytes, stall_s = _stream(node.sensors.values(), packets_of)
        taken_s = time.monotonic() - began_s
        shares = [
            (t.user_time + t.system_time - before.get(t.id, 0)) / taken_s for t in daemon.threads()
        ]
        time.sleep(10)
        peak_mb, reports = _peak_mb(process), subscriber.reports()
        counters = [node.status(name=name).counters for name in names]
    faults = sum(
        n for each in counters for key, n in each.items() if key not in ("readings", "cut_short")
    )
    windows = sum(int(report["beam"].split("-")[1]) % 8 == 0 for report in reports)
    cracks = sum(report["state"] == "crack" for report in reports)
    # The threads in the order they start: main, printer, listener, status, publisher, analysis.
    threads = f"reading and decoding {shares[2]:.1%}, analysis {shares[5]:.1%}"
    return {
        f"{form}: share of one core": f"{sum(shares):.1%} ({threads})",
        f"{form}: memory at the start, and at its peak": f"{idle_mb:.0f} MB, {peak_mb:.0f} MB",
        f"{form}: bytes lost, faults counted": f"{lost_bytes}, {faults}",
        f"{form}: longest stall of the simulated sensors": f"{1e3 * stall_s:.0f} ms",
        f"{form}: taps reported": f"{len(reports) - windows} of {packets_of.count(tapped) * taps}",
        f"{form}: windows reported": f"{windows}",
        f"{form}: reports of the crack": f"{cracks} of {len(reports)}",
    }


def run(scale: int) -> dict[str, str]:
    return measure("text", 11 * scale) | measure("frames", 11 * scale)
