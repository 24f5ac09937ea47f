"""Where the service's messages go, and the publisher for when there is no broker."""

import json
from abc import ABC, abstractmethod
from collections import deque
from typing import TextIO

from .events import Numbering, Payload, is_durable
from .incoming import Request
from .settings import Topic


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
        return {"events_queued": 0, "events_dropped": 0, "queue_problem": None, "brokers": []}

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
