"""Publishing to any number of brokers without ever waiting for one."""

import hashlib
import logging
import secrets
import time
from pathlib import Path

import msgspec

from ..service.config.loading import Config
from ..system import board
from ..system.clock import Clock
from .events import Payload, is_durable
from .handover import Handover
from .link import Link
from .outbox import Outbox
from .publisher import Publisher
from .settings import Topic
from .store import Store

log = logging.getLogger(__name__)

QUEUE_FILE = "events.sqlite"

_FIRST_CONNECTION_SECONDS = 3.0
_FURTHER_CONNECTION_SECONDS = 0.3


class BrokerPublisher(Publisher):
    def __init__(self, config: Config, state_directory: Path | None, clock: Clock) -> None:
        super().__init__()
        brokers, settings = config.broker, config.mqtt
        client_id = _client_id(config.device, state_directory)
        # Only the first broker is asked for the speed: a fleet's would mix up its vehicles.
        speed_topics = {0: config.vehicle.speed_topic}
        self._links = [
            Link(broker, config.device, client_id, self.requests.append, speed_topics.get(index))
            for index, broker in enumerate(brokers)
        ]
        self._outbox: Outbox | None = None
        if recipients := [broker.name for broker in brokers if "event" in broker.topics]:
            path = state_directory / QUEUE_FILE if state_directory else None
            store, handover = Store(path, settings.queue_events), Handover(state_directory)
            self._outbox = Outbox(store, handover, recipients, clock, settings.late_seconds)

    def start(self, wait: bool) -> None:
        for link in self._links:
            link.start(self._outbox)
        deadline = time.monotonic() + (_FIRST_CONNECTION_SECONDS if wait else 0)
        while (now := time.monotonic()) < deadline and not all(
            link.connected or link.problem for link in self._links
        ):
            if any(link.connected for link in self._links):
                deadline = min(deadline, now + _FURTHER_CONNECTION_SECONDS)
            time.sleep(0.005)

    def publish(self, topic: Topic, payload: Payload) -> None:
        if topic == "event" and is_durable(payload):
            if self._outbox:
                self._outbox.add(payload)
            return
        encoded = msgspec.json.encode(payload)
        for link in self._links:
            if topic == "status":
                link.announce(payload)
            link.send(topic, encoded)

    def close(self, hurry: bool) -> None:
        for link in self._links:
            link.stop(hurry)
        connect_by = time.monotonic() + _FURTHER_CONNECTION_SECONDS
        for link in self._links:
            link.join(connect_by)
        if self._outbox:
            self._outbox.close()
            status = self._outbox.status()
            if left := status["events_queued"]:
                fate = "may be lost" if status["queue_problem"] else "are kept for the next start"
                log.warning("undelivered events (%d) %s", left, fate)

    def status(self) -> Payload:
        queue = self._outbox.status() if self._outbox else super().status()
        return {**queue, "brokers": [link.status() for link in self._links]}

    def check(self) -> None:
        if self._outbox and not self._outbox.alive:
            raise RuntimeError("the event queue's thread has died")
        for link in self._links:
            if not link.alive:
                raise RuntimeError(f"the thread for broker {link.settings.name} is dead or stuck")


def _client_id(device: str, state_directory: Path | None) -> str:
    """Clients with one id evict each other, so it differs between boards and between services.

    It survives a restart, so that the broker ends a dead session, and sends its will, before the
    new session says `online` rather than after.
    """
    service = bytes(state_directory.absolute()) if state_directory else secrets.token_bytes(8)
    return f"{device}-{hashlib.sha256(board.device_name().encode() + service).hexdigest()[:8]}"
