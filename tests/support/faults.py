"""Random kills, broker restarts and unplugs under a steady flow of readings.

Run the long version with `python -m tests.support.faults [EVENTS [SEED]]`.
"""

import json
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec

from modeshift.adapters.history.queries import read_history, unsent_count
from modeshift.adapters.history.schema import database_path
from tests.support.broker import Broker, Subscriber
from tests.support.node import CRACKED_HZ, HEALTHY_HZ, Node, numbered_line
from tests.support.waiting import wait_for


def torment(folder, events, seed):
    """Assert that no committed report is lost, changed or reordered; return what happened."""
    rng, tally = random.Random(seed), Counter()
    # The broker must keep the subscriber's queue across restarts, or it would lose reports itself.
    durable = ["persistence true", f"persistence_location {folder}/", "max_queued_messages 0"]
    with (
        Broker(folder, ["allow_anonymous true", *durable]) as broker,
        Subscriber(broker.port, "modeshift/+/report", session="auditor") as subscriber,
        Node(folder, broker.port, names=("arm", "leg")).calibrate() as node,
        (folder / "printed").open("ab") as printed,
    ):

        def feed(seconds):
            for _ in range(round(seconds / 0.01)):
                for name, hertz in (("arm", HEALTHY_HZ), ("leg", CRACKED_HZ)):
                    if node.sensors[name].path.exists():
                        node.sensors[name].offer(numbered_line(2000, hertz))
                time.sleep(0.01)

        def restart():
            process.kill()
            process.wait()
            return node.spawn("--json", stdout=printed)

        process = node.spawn("--json", stdout=printed)
        node.wait_until_ready(process)
        for event in rng.sample(["kill", "broker", "unplug"] * events, 3 * events)[:events]:
            tally[event] += 1
            feed(rng.uniform(0, 0.6))
            assert process.poll() is None, node.log.read_text()
            if event == "kill":
                process = restart()
                if rng.random() < 0.7:  # otherwise the next fault strikes while it starts
                    node.wait_until_ready(process)
            elif event == "broker":
                broker.stop()
                feed(rng.uniform(0, 0.5))
                if rng.random() < 0.3:
                    process = restart()
                broker.start()
            else:
                sensor = rng.choice(list(node.sensors.values()))
                sensor.unplug()
                feed(rng.uniform(0, 0.3))
                sensor.plug_in()
        node.wait_until_ready(process)
        feed(0.5)
        process.terminate()
        assert process.wait(60) == 0

        state_dir = node.config.state_dir
        committed = [json.loads(msgspec.json.encode(r)) for r in read_history(state_dir)]
        with node.running():
            wait_for(lambda: unsent_count(state_dir) == 0, "the outbox to drain")
        wait_for(lambda: len({r["id"] for r in subscriber.reports()}) >= len(committed), "reports")
        received = subscriber.reports()

    assert committed
    assert list({report["id"]: report for report in received}.values()) == committed
    # A report is printed after its commit, so this is a witness apart from the database.
    witnessed = {
        line.split('"id":"')[1][:32] for line in (folder / "printed").read_text().splitlines()
    }
    assert witnessed <= {report["id"] for report in committed}
    with closing(sqlite3.connect(database_path(state_dir))) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT * FROM losses").fetchall() == []
    assert "Traceback" not in node.log.read_text()
    return {**tally, "committed": len(committed), "repeated": len(received) - len(committed)}


if __name__ == "__main__":
    events, seed = [*map(int, sys.argv[1:]), *(200, 0)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        print("none lost:", torment(Path(scratch), events, seed))
