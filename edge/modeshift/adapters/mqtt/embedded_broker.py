"""A small MQTT broker inside this process, for the demo and for tests. Loopback only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from modeshift.errors import needs_extra

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def embedded_broker(port: int | None = None) -> Iterator[int]:
    """Serve anonymous clients on `HOST` for the length of the block, and yield the port."""
    with needs_extra("demo"):
        from amqtt.broker import Broker

    # amqtt logs every ordinary disconnection as an error.
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    port = port or free_port()
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)

    def call(work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    async def start() -> Any:
        broker = Broker(settings)
        await broker.start()
        return broker

    async def stop(broker: Any) -> None:
        # A shutdown waits for clients to leave, so it gets a moment and is then cancelled.
        await asyncio.wait([asyncio.create_task(broker.shutdown())], timeout=2)
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=2)

    thread.start()
    try:
        broker = call(start())
        try:
            yield port
        finally:
            call(stop(broker))
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
