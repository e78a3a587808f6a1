"""Random faults under a steady flow of readings, while one beam after another cracks.

Run the long version with `python -m tests.support.faults [EVENTS [SEED]]`.
"""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec

from modeshift.adapters.history.queries import read_history
from modeshift.adapters.history.schema import database_path
from tests.support.broker import Broker, Relay, Subscriber, without_acknowledgements
from tests.support.node import MODESHIFT, Node, cracked_lines, healthy_lines, refusing_writes
from tests.support.waiting import wait_for

FAULTS = ("kill", "broker", "unplug", "full_disk", "flipped_bit", "lost_acknowledgements")
_MOST_BEAMS = 24
# So that waiting for a time-out does not take most of the run.
_IMPATIENT = """
from modeshift.adapters.mqtt import publisher
publisher.ACK_TIMEOUT_S, publisher.REFUSED_RETRY_S, publisher.RETRY_S = 2, 1, (0.25, 0.5)
"""


class _Tormentor:
    """Has a method for each of `FAULTS`."""

    def __init__(self, node, broker, relay, rng):
        self._node, self._broker, self._relay, self._rng = node, broker, relay, rng
        self.cracked, self.logs = [], []
        self.process = None
        self.restart()

    def restart(self, meanwhile=lambda: None):
        if self.process:
            assert self.process.poll() is None, self.process.stderr.read()
            self.process.kill()
            self.logs.append(self.process.communicate()[1])
        meanwhile()
        self.process = self._node.spawn(stderr=subprocess.PIPE)

    def feed(self, longest_s):
        for _ in range(round(self._rng.uniform(0.1, longest_s) / 0.01)):
            name = self._rng.choice([*self._node.sensors, *self.cracked[-1:] * 4])
            if self._node.sensors[name].path.exists():
                self._node.sensors[name].offer(
                    (cracked_lines if name in self.cracked else healthy_lines)(1)
                )
            time.sleep(0.01)

    def kill(self):
        self.restart()

    def broker(self):
        self._broker.stop()
        self.feed(0.5)
        if self._rng.random() < 0.3:
            self.restart()
        self._broker.start()

    def unplug(self):
        sensor = self._rng.choice(list(self._node.sensors.values()))
        sensor.unplug()
        self.feed(0.3)
        sensor.plug_in()

    def full_disk(self):
        self._node.wait_until_ready(self.process)
        with refusing_writes(self.process):
            self.feed(1.0)
            if self._rng.random() < 0.5:
                self.restart()

    def flipped_bit(self):
        def flip():
            files = self._node.state_dir.glob("history.db*")
            path = self._rng.choice([path for path in files if path.stat().st_size > 100])
            content = bytearray(path.read_bytes())
            content[self._rng.randrange(100, len(content))] ^= 1 << self._rng.randrange(8)
            path.write_bytes(content)

        self.restart(flip)

    def lost_acknowledgements(self):
        usual, self._relay.meddle = self._relay.meddle, without_acknowledgements
        self.feed(1.5)
        self._relay.meddle = usual


def torment(folder, events, seed):
    """Assert that no alarm is lost, and no stored report lost or changed; return what happened."""
    rng = random.Random(seed)
    faults = list(FAULTS * events)[:events]
    rng.shuffle(faults)
    names = [f"beam-{number}" for number in range(min(events, _MOST_BEAMS) + 1)]
    cracking = set(rng.sample(range(events), len(names) - 1))
    # The broker must keep the subscriber's queue across restarts, or it would lose reports itself.
    durable = ["persistence true", f"persistence_location {folder}/", "max_queued_messages 0"]
    with (
        Broker(folder, ["allow_anonymous true", *durable]) as broker,
        Relay(broker.port) as relay,
        Subscriber(broker.port, "modeshift/+/+", session="auditor") as subscriber,
        Node(folder, relay.port, names).calibrate() as node,
    ):
        node.program = [*MODESHIFT[:-1], _IMPATIENT + MODESHIFT[-1]]
        tormentor = _Tormentor(node, broker, relay, rng)
        for number, fault in enumerate(faults):
            if not number or rng.random() < 0.8:  # otherwise the fault strikes while it starts
                node.wait_until_ready(tormentor.process)
            tormentor.feed(0.4)
            if number in cracking:
                tormentor.cracked.append(names[len(tormentor.cracked)])
            getattr(tormentor, fault)()

        def alarms():
            tormentor.feed(0.3)
            return [name for name in names if node.status(name=name).alarm]

        node.wait_until_ready(tormentor.process)
        wait_for(lambda: alarms() == tormentor.cracked, "an alarm for each cracked beam")
        tormentor.restart()
        node.wait_until_ready(tormentor.process)
        losses = node.gateway(lambda g: g.connected and not g.backlog).counters
        tormentor.process.terminate()
        tormentor.logs.append(tormentor.process.communicate(timeout=60)[1])
        assert tormentor.process.returncode == 0

        stored = [json.loads(msgspec.json.encode(r)) for r in read_history(node.state_dir)]
        ids = {report["id"] for report in stored}
        wait_for(lambda: ids <= {report["id"] for report in subscriber.reports()}, "every report")
        received = subscriber.reports()
        states = [json.loads(payload) for payload in subscriber.payloads("modeshift/+/state")]

    log = b"".join(tormentor.logs)
    distinct = list({report["id"]: report for report in received}.values())
    for name in names:
        own = [report for report in stored if report["beam"] == name]
        arrived = [report for report in distinct if report["beam"] == name and report["id"] in ids]
        if b"no repaired copy" in log:  # damage on a full disk lets new reports overtake old ones
            arrived.sort(key=own.index)
        assert arrived == own
        # Once an alarm has been told, nothing told after it may lack it.
        for told in (own, sorted(states, key=lambda state: state["time"])):
            flags = [message["alarm"] for message in told if message["beam"] == name]
            assert flags == sorted(flags)
    with closing(sqlite3.connect(database_path(node.state_dir))) as db:
        assert db.execute("PRAGMA quick_check(outbox)").fetchall() == [("ok",)]
    assert not losses["dropped_unsent"]
    assert losses.get("damaged_reports", 0) <= 3 * faults.count("flipped_bit")
    assert b"Traceback" not in log
    return {
        **Counter(faults),
        **losses,
        "alarms": len(tormentor.cracked),
        "stored": len(stored),
        "published but never stored": len(distinct) - len(stored),
        "repeated": len(received) - len(distinct),
    }


if __name__ == "__main__":
    events, seed = [*map(int, sys.argv[1:]), *(200, 0)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        print("no alarm lost:", torment(Path(scratch), events, seed))
