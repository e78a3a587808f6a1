"""The sd_notify protocol: one datagram to the service manager, if there is one."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            abstract = address.startswith("@")
            channel.sendto(message.encode(), "\0" + address[1:] if abstract else address)
