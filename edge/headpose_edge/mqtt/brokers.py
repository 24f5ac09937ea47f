"""Publishing to any number of brokers without ever waiting for one."""

import logging
import time
from pathlib import Path

import msgspec

from ..service.config.loading import Config
from ..system.clock import Clock
from .events import Payload, is_durable
from .publisher import Publisher
from .queue.worker import QueueWorker
from .settings import Topic
from .transport.identity import Identity
from .transport.link import Link

log = logging.getLogger(__name__)

FIRST_CONNECTION_SECONDS = 5.0
FURTHER_CONNECTION_SECONDS = 0.3


class BrokerPublisher(Publisher):
    def __init__(
        self, config: Config, identity: Identity, state_directory: Path | None, clock: Clock
    ) -> None:
        super().__init__()
        self._links = [Link(broker, identity, self.requests.append) for broker in config.broker]
        self._worker = self._queue = None
        if recipients := [broker.name for broker in config.broker if "event" in broker.topics]:
            self._worker = QueueWorker(state_directory, recipients, config.mqtt, clock)
            self._queue = self._worker.queue
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        # Only the first broker is asked for the speed: a fleet's would mix up its vehicles.
        self._links[0].speed_topic = config.vehicle.speed_topic
        if self._queue:
            self._queue.late_seconds = config.mqtt.late_seconds
            self._queue.stores.capacity = config.mqtt.queue_events

    def start(self, wait: bool) -> None:
        for link in self._links:
            link.start(self._queue)
        if wait:
            self._await_connections()

    def publish(self, topic: Topic, payload: Payload) -> None:
        if topic == "event" and is_durable(payload):
            if self._queue:
                self._queue.add(payload)
            return
        encoded = msgspec.json.encode(payload)
        for link in self._links:
            if topic == "status":
                link.announce(payload)
            link.send(topic, encoded)

    def publish_if_interrupted(self, event: Payload) -> None:
        if self._queue:
            self._queue.add_if_interrupted(event)

    def close(self, hurry: bool) -> None:
        if not hurry:
            self._await_connections()
        for link in self._links:
            link.stop(hurry)
        connect_by = time.monotonic() + FURTHER_CONNECTION_SECONDS
        for link in self._links:
            link.join(connect_by)
        if self._worker:
            self._worker.close()
            status = self._worker.queue.status()
            if left := status["events_queued"]:
                fate = "may be lost" if status["queue_problem"] else "are kept for the next start"
                log.warning("undelivered events (%d) %s", left, fate)

    def status(self) -> Payload:
        queue = self._queue.status() if self._queue else super().status()
        return {**queue, "brokers": [link.status() for link in self._links]}

    def check(self) -> None:
        if self._worker and not self._worker.alive:
            raise RuntimeError("the event queue's thread has died")
        for link in self._links:
            if not link.alive:
                raise RuntimeError(f"the thread for broker {link.settings.name} is dead or stuck")

    def _await_connections(self) -> None:
        """Until each has connected or failed; once one has connected, only briefly."""
        deadline = time.monotonic() + FIRST_CONNECTION_SECONDS
        while (now := time.monotonic()) < deadline and not all(
            link.connected or link.problem or not link.alive for link in self._links
        ):
            if any(link.connected for link in self._links):
                deadline = min(deadline, now + FURTHER_CONNECTION_SECONDS)
            time.sleep(0.005)
