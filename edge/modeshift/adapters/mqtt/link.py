"""One connection to the broker, driven by its owner's thread.

A new one is made after every failure. paho would otherwise resend from its own queue, and repeat
or reorder what the outbox sends.
"""

import os
import select
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from modeshift.config import MqttConfig
from modeshift.errors import ConfigError
from modeshift_bridge.errors import ModeshiftError

KEEPALIVE_S = 30
CONNECT_TIMEOUT_S = 10.0
MQTT5_PATIENCE_S = 1.0
"""Some older brokers never answer MQTT 5. A slow link gets ten times its connection time more."""
MAX_IN_FLIGHT = 20

_LOGIN_REFUSED = (134, 135)


class BrokerError(ModeshiftError):
    """The broker cannot be reached, refuses this client, or has gone."""


class _OtherVersionError(BrokerError):
    """The broker hung up in the way that one which lacks this protocol version does."""


def check_credentials(config: MqttConfig) -> None:
    """Raise ConfigError now for a password or certificate that could never be loaded."""
    _password(config)
    _tls_context(config)


def connect(config: MqttConfig, client_id: str, will: tuple[str, bytes] | None = None) -> "Link":
    """Prefers MQTT 5, the only version in which a broker says that it refused a message."""
    try:
        return Link(config, client_id, will, paho.MQTTv5)
    except _OtherVersionError:
        return Link(config, client_id, will, paho.MQTTv311)


class Link:
    """Connected once constructed. `will` is a topic and payload, retained."""

    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        will: tuple[str, bytes] | None,
        version: MQTTProtocolVersion,
    ) -> None:
        self.name = f"{config.host}:{config.port}"
        self.window = MAX_IN_FLIGHT
        """How many messages may await acknowledgement at once."""
        self._answer: ReasonCode | None = None
        self._complaint = ""
        self.client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False
        )
        client.on_connect = self._on_connect
        client.on_log = self._on_log
        if config.username:
            client.username_pw_set(config.username, _password(config))
        if context := _tls_context(config):
            client.tls_set_context(context)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._handshake(config)
        except BaseException:
            self.abandon()
            raise
        client.on_log = None  # paho formats a line for every packet while this is set

    def exchange(self, timeout_s: float, wake: int | None = None) -> None:
        """Send and receive, waiting until there is traffic or the descriptor `wake` is readable."""
        client, stream = self.client, self.client.socket()
        if stream is not None:
            decrypted = isinstance(stream, ssl.SSLSocket) and stream.pending()
            watched = [stream.fileno()] if wake is None else [stream.fileno(), wake]
            writing = watched[:1] if client.want_write() else []
            select.select(watched, writing, [], 0 if decrypted else timeout_s)
        steps: list[Callable[[], int]] = [client.loop_read, client.loop_write, client.loop_misc]
        if any(step() for step in steps):
            raise BrokerError(f"lost the connection to the broker at {self.name}")

    def close(self) -> None:
        """Leave in good order, so the broker does not publish the will."""
        self.client.disconnect()
        self.abandon()

    def abandon(self) -> None:
        if stream := self.client.socket():
            with suppress(OSError):
                stream.close()

    def _handshake(self, config: MqttConfig) -> None:
        began_s = time.monotonic()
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

        patience_s = MQTT5_PATIENCE_S if self.client.protocol == paho.MQTTv5 else CONNECT_TIMEOUT_S
        deadline_s = began_s + patience_s + 10 * (time.monotonic() - began_s)
        with suppress(BrokerError):
            while self._answer is None and time.monotonic() < deadline_s:
                self.exchange(0.1)
        if self._answer is None:
            # Under TLS 1.3 a client certificate is refused only after the handshake seems done.
            cause = "it may have refused the client certificate (`cert_file`)"
            cause = cause if config.tls else "it may need `tls = true`"
            raise _OtherVersionError(
                f"the broker at {self.name} did not accept the connection; {cause}{self._complaint}"
            )
        if self._answer.value in _LOGIN_REFUSED:
            who = f"the user name {config.username!r} or its password"
            who = who if config.username else "a login without `username` and password"
            raise BrokerError(f"the broker at {self.name} refused {who}")
        if self._answer.is_failure:
            raise _OtherVersionError(f"the broker at {self.name} refused: {self._answer}")

    def _on_connect(self, _c: Any, _u: Any, _flags: Any, answer: ReasonCode, offer: Any) -> None:
        self._answer = answer
        self.window = min(MAX_IN_FLIGHT, getattr(offer, "ReceiveMaximum", MAX_IN_FLIGHT))

    def _on_log(self, _client: Any, _userdata: Any, level: int, text: str) -> None:
        if level == paho.MQTT_LOG_ERR:
            self._complaint = f" ({text})"


def _password(config: MqttConfig) -> str | None:
    if config.password_file:
        try:
            return config.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            # A decoding error would quote a byte of the password.
            cause = getattr(error, "strerror", "not UTF-8 text")
            raise ConfigError(f"`password_file` {config.password_file}: {cause}") from None
    if config.password_env:
        if config.password_env not in os.environ:
            # The name is left out: a user may have put the password itself there.
            raise ConfigError("`password_env` names an environment variable that is not set")
        return os.environ[config.password_env]
    return None


def _tls_context(config: MqttConfig) -> ssl.SSLContext | None:
    if not config.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
    except OSError as error:
        raise ConfigError(f"`ca_file` {config.ca_file}: {error.strerror}") from error
    if config.cert_file:
        try:
            # Without a password, OpenSSL would stop and prompt for that of an encrypted key.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
        except OSError as error:
            raise ConfigError(
                f"`cert_file` {config.cert_file} and `key_file` are not a readable certificate "
                f"and its unencrypted key: {error.strerror}"
            ) from error
    return context
