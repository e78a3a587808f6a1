"""A real broker on a free loopback port, and a subscriber that collects what it delivers."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack

import paho.mqtt.client as mqtt

from modeshift.adapters.mqtt.embedded_broker import HOST, embedded_broker, free_port
from tests.support.waiting import wait_for

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


class Broker:
    """Mosquitto where it is installed, else amqtt. It keeps its port across restarts.

    `settings` are lines of mosquitto.conf.
    """

    def __init__(self, folder, settings=("allow_anonymous true",)):
        self.port = free_port()
        self._running = ExitStack()
        self._conf = folder / f"mosquitto-{self.port}.conf"
        # Started by root, Mosquitto would become a user that cannot read the test's files.
        common = [f"user {getpass.getuser()}", f"listener {self.port} {HOST}"]
        self._conf.write_text("\n".join([*common, "set_tcp_nodelay true", *settings, ""]))

    def start(self):
        if MOSQUITTO is None:
            self._running.enter_context(embedded_broker(self.port))
            return
        with self._conf.with_suffix(".log").open("ab") as log:
            process = subprocess.Popen([MOSQUITTO, "-c", self._conf], stdout=log, stderr=log)
        self._running.enter_context(process)
        self._running.callback(process.terminate)
        wait_for(lambda: process.poll() is not None or self._listening(), "Mosquitto")
        assert process.poll() is None, self._conf.with_suffix(".log").read_text()

    def stop(self):
        self._running.close()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Subscriber:
    """Subscribed by the time it is constructed. With a `session` name the broker queues for it."""

    def __init__(self, port, topic="#", session="", on_message=None):
        self.messages = []
        subscribed = threading.Event()
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _c, _u, message: (on_message or self.messages.append)(message)
        client.reconnect_delay_set(0.1, 0.5)
        client.connect(HOST, port)
        client.loop_start()
        self.client = client
        wait_for(subscribed.is_set, "the subscription")

    def payloads(self, topic):
        return [m.payload for m in list(self.messages) if mqtt.topic_matches_sub(topic, m.topic)]

    def reports(self, count=0, beam="+"):
        """Every report so far, once there are at least `count`."""
        topic = f"modeshift/{beam}/report"
        wait_for(lambda: len(self.payloads(topic)) >= count, f"{count} reports")
        return [json.loads(payload) for payload in self.payloads(topic)]

    def latest(self, topic, condition=bool):
        """The newest JSON message on `topic`, once it meets `condition`."""

        def met():
            newest = [json.loads(payload) for payload in self.payloads(topic)[-1:]]
            return next(filter(condition, newest), None)

        return wait_for(met, f"a matching message on {topic}")

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
