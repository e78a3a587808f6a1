"""What a node is called on the broker."""

import re
import socket
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from modeshift.beam import Beam
from modeshift.config import Config

# Cards cloned from one image share the first, and only a Pi has the second.
_MACHINE_IDS = (Path("/etc/machine-id"), Path("/proc/device-tree/serial-number"))


class Identity(NamedTuple):
    gateway: str
    node: str
    """The same across restarts, and different for two daemons however alike they are set up."""
    client_id: str


def identify(config: Config, beams: list[Beam]) -> Identity:
    # Every new Pi has the same host name, while beam names are meant to be unique in the fleet.
    host = re.sub(r"[^\w-]", "_", socket.gethostname().partition(".")[0])
    gateway = config.mqtt.gateway or f"{host}-{beams[0].name}"
    node = zlib.crc32(bytes(config.state_dir.resolve()))
    for path in _MACHINE_IDS:
        with suppress(OSError):
            node = zlib.crc32(path.read_bytes(), node)
    client = zlib.crc32(f"{gateway}/{beams[0].name}".encode(), node)
    return Identity(gateway, f"{node:08x}", config.mqtt.client_id or f"modeshift-{client:08x}")
