"""A broker inside this process, on loopback, so that the demo needs nothing installed."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError

HOST = "127.0.0.1"


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yields its port. It speaks MQTT 3.1.1."""
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise InputError("the demo needs amqtt: in the checkout, pip install '.[demo]'") from error
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of every ordinary goodbye
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    config: Any = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, done = threading.Event(), threading.Event()

    async def serve() -> None:
        try:
            broker = Broker(config)
            await broker.start()
        finally:
            started.set()
        await asyncio.to_thread(done.wait)
        await broker.shutdown()

    thread = threading.Thread(target=asyncio.run, args=(serve(),), name="broker", daemon=True)
    thread.start()
    try:
        started.wait()
        yield port
    finally:
        done.set()
        thread.join(1)
