"""The daemon over a long life: a backlog, a flood of readings, and the wear on the card.

At scale 10 the flood is a million readings against the default `max_reports`.
"""

import json
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

from modeshift.adapters.history.outbox import Outbox
from modeshift_bridge.simulator import frequency_line
from tests.support.broker import Broker, Subscriber
from tests.support.node import HEALTHY_HZ, Node, healthy_lines
from tests.support.reports import report
from tests.support.waiting import wait_for

BACKLOG = 100_000
REPORTS = "modeshift/arm/report"


@contextmanager
def _node(**top):
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder), ["allow_anonymous true", "max_queued_messages 0"]) as broker,
        Node(Path(folder), broker.port, top=top).calibrate() as node,
    ):
        yield node


def _memory_mb(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def _backlog():
    ids = []
    with _node() as node:
        with closing(Outbox(node.config.state_dir, node.config.max_reports)) as store:
            for start in range(0, BACKLOG, 1000):
                store.add(map(report, range(start, start + 1000)))

        def note(message):
            ids.append(int(json.loads(message.payload)["id"]))

        with Subscriber(node.config.mqtt.port, REPORTS, on_message=note), node.running() as process:
            began_s, memory_mb = time.monotonic(), []
            for share in (0.1, 1.0):
                wait_for(lambda share=share: len(ids) >= share * BACKLOG, timeout_s=1200)
                memory_mb.append(_memory_mb(process))
            taken_s = time.monotonic() - began_s
    order = "in order" if ids == list(range(BACKLOG)) else "NOT in order"
    return {
        f"backlog of {BACKLOG:,}": f"{order}, in {taken_s:.0f} s",
        "memory a tenth through the backlog, and after": "{:.0f} MB, {:.0f} MB".format(*memory_mb),
    }


def _flood(count):
    rng, memory_mb = np.random.default_rng(), []
    with _node(max_reports=count // 4) as node, node.running() as process:
        with Subscriber(node.config.mqtt.port, "modeshift/arm/state") as subscriber:
            for sent in range(count // 10, count + 1, count // 10):
                readings = HEALTHY_HZ * (1 + 2e-5 * rng.standard_normal((count // 10, 8)))
                node.sensor.send(b"".join(map(frequency_line, readings)))
                subscriber.latest("#", lambda s, sent=sent: s["counters"]["readings"] == sent)
                memory_mb.append(_memory_mb(process))
        disk_mb = sum(path.stat().st_size for path in node.config.state_dir.rglob("*")) / 1e6
    return {
        f"memory after a tenth of {count:,} readings, and after all": (
            f"{memory_mb[0]:.0f} MB, {memory_mb[-1]:.0f} MB"
        ),
        f"state directory at max_reports = {count // 4:,}": f"{disk_mb:.0f} MB",
    }


def _wear(readings=24):
    """Each reading is left to settle, so none shares a write with the next."""
    with _node() as node, node.running() as process:
        time.sleep(2)
        before = psutil.Process(process.pid).io_counters().write_bytes
        for _ in range(readings):
            node.sensor.send(healthy_lines())
            time.sleep(1.5)
        written = psutil.Process(process.pid).io_counters().write_bytes - before
    return {"written in a day of hourly readings, per beam": f"{written / 1e6:.2f} MB"}


def run(scale: int) -> dict[str, str]:
    return _backlog() | _flood(100_000 * scale) | _wear()
