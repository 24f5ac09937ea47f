"""Where the service's messages go, and the publisher for when there is no broker."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections import deque
from typing import TYPE_CHECKING, TextIO

from .events import Numbering, Payload, is_durable
from .incoming import Request
from .settings import Topic

if TYPE_CHECKING:
    from ..service.config.loading import Config


class Publisher(ABC):
    def __init__(self) -> None:
        self.requests: deque[Request] = deque(maxlen=1000)  # for the service to take

    @abstractmethod
    def start(self, wait: bool) -> None:
        """Go online. `wait` briefly for brokers, so that a recording's start is not missed."""

    @abstractmethod
    def publish(self, topic: Topic, payload: Payload) -> None: ...

    @abstractmethod
    def close(self, hurry: bool) -> None:
        """Send what is left and go offline; with `hurry`, within a second."""

    def status(self) -> Payload:
        counts = dict.fromkeys(("events_queued", "events_dropped", "events_damaged"), 0)
        return {**counts, "events_kept": {}, "queue_problem": None, "brokers": []}

    def publish_if_interrupted(self, event: Payload) -> None:  # noqa: B027 (it needs a queue)
        """Have the next start send it, if this run ends without sending one like it."""

    def reconfigure(self, config: Config) -> None:  # noqa: B027
        """Take the settings that need no new connection."""

    def check(self) -> None:  # noqa: B027 (only a publisher with threads has anything to check)
        """Raises RuntimeError if messages can no longer leave."""


class PrintingPublisher(Publisher):
    """One JSON object a line: the payload, and its topic. Nothing is stored."""

    def __init__(self, device: str, output: TextIO) -> None:
        super().__init__()
        self._base = f"headpose/{device}"
        self._output = output
        self._numbering = Numbering()

    def start(self, wait: bool) -> None:
        self._print("availability", {"availability": "online"})

    def publish(self, topic: Topic, payload: Payload) -> None:
        if topic == "event" and is_durable(payload):
            payload = self._numbering.number(payload)
        self._print(topic, payload)

    def close(self, hurry: bool) -> None:
        self._print("availability", {"availability": "offline"})

    def _print(self, topic: str, payload: Payload) -> None:
        line = json.dumps({"topic": f"{self._base}/{topic}", **payload})
        self._output.write(line + "\n")
        self._output.flush()
