"""Checks the entities in a real Home Assistant, against the daemon and a broker on loopback.

    python -m tests.home_assistant [ENVIRONMENT]

On first use it installs Home Assistant into the folder ENVIRONMENT, with micromamba: 850 MB.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from modeshift.adapters.mqtt.topics import STALE_AFTER_S
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.report import Growth
from modeshift.node.announcer import Announcer
from modeshift.node.daemon import Daemon
from tests.support.broker import Broker
from tests.support.diagnosing import NOW
from tests.support.node import CRACK_MM, Node, cracked_lines, healthy_lines
from tests.support.waiting import wait_for

GROWTH = Growth(NOW, 1.0, 0.5, 0.02, days_left=(30.0, 80.0))


def install(environment):
    python = environment / "bin/python"
    if not (environment / "bin/hass").exists():
        create = ["micromamba", "create", "-y", "-c", "conda-forge", "-p", environment]
        subprocess.run([*create, "python=3.14", "pip"], check=True)
        packages = ["homeassistant", "paho-mqtt", "aiohasupervisor"]
        subprocess.run([python, "-m", "pip", "install", *packages], check=True)
    return python


def check(python, folder):
    shown = {}
    (folder / "configuration.yaml").touch()

    def expect(what, condition, timeout_s=120):
        try:
            wait_for(lambda: len(shown) == 9 and condition(), what, timeout_s)
        finally:
            print(f"{what}: {shown}")

    def read(lines):
        for line in lines:
            shown.update({k.removeprefix("arm_1 "): v for k, v in json.loads(line).items()})

    with (
        Broker(folder) as broker,
        Node(folder, broker.port, ["arm_1"], mqtt={"home_assistant": True}).calibrate() as node,
        subprocess.Popen(
            [python, "-I", Path(__file__).with_name("observe.py"), folder, str(broker.port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as assistant,
    ):
        threading.Thread(target=read, args=[assistant.stdout], daemon=True).start()
        with Daemon(node.config):
            expect("before a reading", lambda: shown["State"] == "waiting")
            node.sensor.send(healthy_lines())
            expect("healthy", lambda: (shown["State"], shown["Alarm"]) == ("healthy", "off"))

            observe = Monitor.observe
            with patch.object(Monitor, "observe", lambda *a: replace(observe(*a), growth=GROWTH)):
                node.sensor.send(cracked_lines())
                expect("cracked", lambda: shown["Alarm"] == "on")
            expect("growing", lambda: shown["Days left at least"] == "30.0")
            assert abs(float(shown["Crack position"]) - CRACK_MM) < 2
            assert (shown["Crack growth"], shown["Crack arc"]) == ("0.02", "unknown")

            node.sensor.unplug()
            expect("unplugged", lambda: (shown["Silent"], shown["Alarm"]) == ("on", "on"))

            # The gateway stays online and says nothing more, so only the entities' expiry is left.
            with patch.object(Announcer, "announce", lambda self, *_: self._publisher.vouch()):
                began_s = time.monotonic()
                expect("expired", lambda: set(shown.values()) == {"unavailable"}, 2 * STALE_AFTER_S)
                print(f"after {time.monotonic() - began_s:.0f} s")
            expect("back", lambda: shown["Alarm"] == "on")
        expect("stopped", lambda: set(shown.values()) == {"unavailable"})
        assistant.stdin.close()


default = Path.home() / ".cache/modeshift/home-assistant"
with tempfile.TemporaryDirectory() as scratch:
    check(install(Path(sys.argv[1]) if sys.argv[1:] else default), Path(scratch))
print("Home Assistant shows every entity as it should.")
