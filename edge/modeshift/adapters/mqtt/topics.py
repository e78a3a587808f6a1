"""Where things are published. Names are validated in the configuration to be one level."""

import re
import socket
from typing import Literal

from modeshift.beam import Beam
from modeshift.config import MqttConfig

ONLINE, OFFLINE = b"online", b"offline"


def beam_topic(beam: str, leaf: Literal["report", "state", "availability"]) -> str:
    return f"modeshift/{beam}/{leaf}"


def gateway_topic(gateway: str, leaf: Literal["state", "availability"]) -> str:
    """One level deeper than a beam's, so the two can never collide."""
    return f"modeshift/gateway/{gateway}/{leaf}"


def gateway_name(mqtt: MqttConfig, beams: list[Beam]) -> str:
    # Every new Pi has the same host name, while beam names are unique across the fleet.
    host = re.sub(r"[^\w-]", "_", socket.gethostname().partition(".")[0])
    return mqtt.gateway or f"{host}-{beams[0].name}"
