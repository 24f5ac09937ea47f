"""The queue's thread, so that neither frames nor brokers wait for the disk."""

import threading
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from ...system.clock import Clock
from ...system.state import runtime_folder
from ..settings import MqttSettings
from .crash_log import CrashLog
from .event_queue import EventQueue
from .stores import RETRY_SECONDS, Stores

QUEUE_FILE = "events.sqlite"
SPARE_FILE = "spare.sqlite"
CRASH_LOG_FILE = "crash.log"

_OPENING_SECONDS = 1.0


def open_queue(
    state: Path | None,
    runtime: Path | None,
    brokers: Collection[str],
    settings: MqttSettings,
    clock: Clock,
) -> EventQueue:
    """`runtime` is a folder that outlives a crash, though not a power cut."""
    disk, spare = state and state / QUEUE_FILE, runtime and runtime / SPARE_FILE
    stores = Stores(disk, spare, brokers, settings.queue_events, clock)
    crash_log = CrashLog(runtime and runtime / CRASH_LOG_FILE)
    return EventQueue(stores, crash_log, clock, settings.late_seconds)


class QueueWorker:
    def __init__(
        self, state: Path | None, brokers: Collection[str], settings: MqttSettings, clock: Clock
    ) -> None:
        self._stack = ExitStack()
        runtime = state and self._stack.enter_context(runtime_folder(state))
        self.queue = open_queue(state, runtime, brokers, settings, clock)
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="queue", daemon=True)
        self._thread.start()
        # So that the first status has the counts. A long check of the file goes on behind.
        self.queue.opened.wait(_OPENING_SECONDS)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._closing = True
        self.queue.has_work.set()
        self._thread.join()
        self._stack.close()

    def _work(self) -> None:
        while not self._closing:
            self.queue.work()
            if not self._closing:
                self.queue.has_work.wait(RETRY_SECONDS)
        self.queue.close()
