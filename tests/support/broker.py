"""A real broker on a free loopback port, and a subscriber that collects what it delivers."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import paho.mqtt.client as mqtt
import pytest

from modeshift.adapters.mqtt.embedded_broker import HOST, embedded_broker, free_port
from tests.support.waiting import wait_for

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")
CONNACK, PUBACK = 2, 4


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
        self._process = self._running.enter_context(process)
        self._running.callback(process.terminate)
        wait_for(lambda: process.poll() is not None or self._listening(), "Mosquitto")
        assert process.poll() is None, self._conf.with_suffix(".log").read_text()

    def stop(self):
        self._running.close()

    def reload(self):
        """Have Mosquitto read its ACL again, keeping its connections."""
        self._process.send_signal(signal.SIGHUP)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Relay:
    """Stands before a broker. `meddle(kind, packet)` gives what a client gets of each packet."""

    def __init__(self, broker_port, meddle=lambda _kind, packet: packet):
        self.meddle, self._broker_port = meddle, broker_port
        self._server = socket.create_server((HOST, 0))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self._server.accept()[0]:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with (
            client,
            suppress(OSError),
            socket.create_connection((HOST, self._broker_port)) as broker,
        ):
            threading.Thread(target=self._forward, args=[client, broker], daemon=True).start()
            with broker.makefile("rb") as stream:
                while packet := _packet(stream):
                    client.sendall(self.meddle(packet[0] >> 4, packet))
            client.shutdown(socket.SHUT_RDWR)

    def _forward(self, client, broker):
        with suppress(OSError):
            while data := client.recv(65536):
                broker.sendall(data)
        with suppress(OSError):
            broker.shutdown(socket.SHUT_WR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()


def _packet(stream):
    header, size = stream.read(1), 0
    while byte := stream.read(1):
        size, header = size + ((byte[0] & 127) << 7 * (len(header) - 1)), header + byte
        if byte[0] < 128:
            return header + stream.read(size)
    return b""


def without_acknowledgements(kind, packet):
    return b"" if kind == PUBACK else packet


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
