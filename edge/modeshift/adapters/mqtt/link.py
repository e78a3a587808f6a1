"""One connection to the broker, driven by its owner's thread.

A new one is made after every failure. paho would otherwise resend from its own queue, and repeat
or reorder what the outbox sends.
"""

import math
import select
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from modeshift.adapters.bell import Bell
from modeshift.adapters.mqtt.credentials import read_password, tls_context
from modeshift.config import MqttConfig, MqttVersion
from modeshift_bridge.errors import ModeshiftError

KEEPALIVE_S = 30
CONNECT_TIMEOUT_S = 20.0
MAX_IN_FLIGHT = 20
_PROMPT_S = 1.0

# A broker counts a message's expiry down while it keeps it. With an expiry that never comes, the
# count tells a subscriber how old a retained message is, whatever anyone's wall clock says.
_EXPIRY_S = 1_000_000_000
_PUBLISH_OVERHEAD_BYTES = 15

_VERSION_REFUSED = 132
_LOGIN_REFUSED = (134, 135)
_TAKEN_OVER = 142


class BrokerError(ModeshiftError):
    """The broker cannot be reached, refuses this client, or has gone."""


class HangUpError(BrokerError):
    """A connection that had been accepted was closed from the other end."""


class _VersionError(BrokerError):
    """The broker said that it lacks this version of the protocol."""


def connect(config: MqttConfig, client_id: str, will: tuple[str, bytes] | None = None) -> "Link":
    """Prefers MQTT 5, the only version in which a broker says that it refused a message."""
    try:
        return Link(config, client_id, will, config.protocol or "5")
    except _VersionError:
        if config.protocol:
            raise
        return Link(config, client_id, will, "3.1.1")


def kept_for_s(message: paho.MQTTMessage) -> float:
    """How long the broker has kept a retained message, or 0 where it does not say."""
    kept_s = _EXPIRY_S - getattr(message.properties, "MessageExpiryInterval", _EXPIRY_S)
    return kept_s if 0 < kept_s < _EXPIRY_S / 2 else 0.0  # some brokers cap the expiry


class Link:
    """Connected once constructed. `will` is a topic and payload, retained."""

    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        will: tuple[str, bytes] | None,
        version: MqttVersion,
    ) -> None:
        self.name, self.version = f"{config.host}:{config.port}", version
        self.window = MAX_IN_FLIGHT
        """How many messages may await acknowledgement at once."""
        self.max_packet_bytes = math.inf
        self._answer: ReasonCode | None = None
        self._farewell: ReasonCode | None = None
        self._complaint = ""
        self._dated = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        self._dated.MessageExpiryInterval = _EXPIRY_S
        protocol = paho.MQTTv5 if version == "5" else paho.MQTTv311
        self.client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_log = self._on_log
        if config.username:
            client.username_pw_set(config.username, read_password(config))
        if context := tls_context(config):
            client.tls_set_context(context)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._handshake(config, client_id, has_will=will is not None)
        except BaseException:
            self.abandon()
            raise
        client.on_log = None  # paho formats a line for every packet while this is set

    @property
    def was_taken_over(self) -> bool:
        """Whether the broker said that it closed this connection for another with the same id."""
        return self._farewell is not None and self._farewell.value == _TAKEN_OVER

    def fits(self, topic: str, payload: bytes) -> bool:
        return len(topic.encode()) + len(payload) + _PUBLISH_OVERHEAD_BYTES <= self.max_packet_bytes

    def publish(self, topic: str, payload: bytes, retain: bool) -> int:
        """At QoS 1. Returns the number by which the broker will acknowledge it."""
        properties = self._dated if retain and self.version == "5" else None
        info = self.client.publish(topic, payload, 1, retain, properties)
        if info.rc:
            raise self._hang_up()
        return info.mid

    def exchange(self, timeout_s: float, wake: Bell | None = None) -> None:
        """Send and receive, waiting until there is traffic or `wake` rings."""
        client, stream = self.client, self.client.socket()
        if stream is not None:
            decrypted = isinstance(stream, ssl.SSLSocket) and stream.pending()
            watched = [stream.fileno()] if wake is None else [stream.fileno(), wake.fileno()]
            writing = watched[:1] if client.want_write() else []
            select.select(watched, writing, [], 0 if decrypted else timeout_s)
        steps: list[Callable[[], int]] = [client.loop_read, client.loop_write, client.loop_misc]
        if any(step() for step in steps):
            raise self._hang_up()

    def close(self) -> None:
        """Leave in good order, so the broker does not publish the will."""
        self.client.disconnect()
        self.abandon()

    def abandon(self) -> None:
        if stream := self.client.socket():
            with suppress(OSError):
                stream.close()

    def _hang_up(self) -> HangUpError:
        reason = f", which said: {self._farewell}" if self._farewell else ""
        return HangUpError(f"lost the connection to the broker at {self.name}{reason}")

    def _handshake(self, config: MqttConfig, client_id: str, has_will: bool) -> None:
        try:
            self.client.connect(config.host, config.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of the broker at {self.name} is not trusted: "
                f"{error.verify_message}; check `ca_file`, `host` and this node's clock"
            ) from error
        except (OSError, UnicodeError) as error:
            advice = "; check `tls`, `port` and the client certificate" * (
                config.tls and isinstance(error, ssl.SSLError | ConnectionResetError)
            )
            raise BrokerError(f"cannot reach the broker at {self.name}: {error}{advice}") from error
        if isinstance(stream := self.client.socket(), socket.socket):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        with suppress(HangUpError):
            if has_will and self.version == "5" and not self._is_answered_in(_PROMPT_S):
                _check_version_5(config, client_id)
            if not self._is_answered_in(CONNECT_TIMEOUT_S):
                raise BrokerError(
                    f"the broker at {self.name} did not answer in {CONNECT_TIMEOUT_S:g} s"
                    + self._version_advice()
                )
        answer = self._answer or self._farewell
        if answer is None:
            raise BrokerError(f"the broker at {self.name} {self._why_no_answer(config)}")
        if answer.value in _LOGIN_REFUSED:
            who = f"the user name {config.username!r} or its password"
            who = who if config.username else "a login without `username` and password"
            raise BrokerError(f"the broker at {self.name} refused {who} ({answer})")
        if answer.is_failure:
            kind = _VersionError if answer.value == _VERSION_REFUSED else BrokerError
            raise kind(f"the broker at {self.name} refused MQTT {self.version}: {answer}")

    def _is_answered_in(self, seconds: float) -> bool:
        deadline_s = time.monotonic() + seconds
        while self._answer is None and time.monotonic() < deadline_s:
            self.exchange(0.1)
        return self._answer is not None

    def _why_no_answer(self, config: MqttConfig) -> str:
        closed = f"closed the connection without an answer{self._complaint}"
        if config.tls:  # under TLS 1.3 a certificate is refused after the handshake seems done
            return f"{closed}; check the client certificate (`cert_file`)"
        if _speaks_tls(config):
            return "speaks TLS on this port: set `tls = true`"
        return closed + self._version_advice()

    def _version_advice(self) -> str:
        return '; if it lacks MQTT 5, set `protocol = "3.1.1"`' * (self.version == "5")

    def _on_connect(self, _c: Any, _u: Any, _flags: Any, answer: ReasonCode, offer: Any) -> None:
        self._answer = answer
        self.window = min(MAX_IN_FLIGHT, getattr(offer, "ReceiveMaximum", MAX_IN_FLIGHT))
        self.max_packet_bytes = getattr(offer, "MaximumPacketSize", math.inf)

    def _on_disconnect(self, _c: Any, _u: Any, flags: Any, reason: ReasonCode, _p: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._farewell = reason

    def _on_log(self, _client: Any, _userdata: Any, level: int, text: str) -> None:
        if level == paho.MQTT_LOG_ERR:
            self._complaint = f" ({text})"


def _check_version_5(config: MqttConfig, client_id: str) -> None:
    """Some older brokers misread an MQTT 5 will and wait for more. Without one they refuse."""
    try:
        Link(config, f"{client_id}-5", None, "5").close()
    except _VersionError:
        raise
    except BrokerError:
        return


def _speaks_tls(config: MqttConfig) -> bool:
    """Whether the port answers a TLS greeting with a certificate. Nothing else is sent."""
    context = ssl.create_default_context()
    try:
        with socket.create_connection((config.host, config.port), timeout=2) as plain:
            context.wrap_socket(plain, server_hostname=config.host).close()
    except OSError as error:
        return isinstance(error, ssl.SSLCertVerificationError)
    return True
