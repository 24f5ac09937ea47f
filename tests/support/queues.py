"""The real queue on real files, with no threads, a scripted clock and a disk that can fail."""

import os
import sqlite3
from unittest import mock

from headpose_edge.mqtt.queue import database
from headpose_edge.mqtt.queue.worker import QUEUE_FILE, open_queue
from headpose_edge.mqtt.settings import MqttSettings
from headpose_edge.system.clock import Clock


class SteppedClock(Clock):
    now = 1000.0

    def wall(self):
        return 1_800_000_000 + self.now

    def uptime(self):
        return self.now

    def synced(self):
        return True


class Device:
    """Writes to the folders in `full` fail as on a full disk."""

    def __init__(self, folder):
        self.state, self.runtime = folder / "state", folder / "run"
        self.state.mkdir()
        self.runtime.mkdir()
        self.file = self.state / QUEUE_FILE
        self.clock = SteppedClock()
        self.full = set()
        self.queue = None
        write = database.write

        def write_unless_full(file, *what):
            path = file.execute("PRAGMA database_list").fetchone()[2]
            if any(path.startswith(bytes(each.resolve())) for each in self.full):
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorcode = sqlite3.SQLITE_FULL
                raise error
            file.execute("PRAGMA synchronous = OFF")  # no test cuts this machine's power
            write(file, *what)

        self._patch = mock.patch.object(database, "write", write_unless_full)

    def start(self, brokers=("fleet",), capacity=1000):
        settings = MqttSettings(queue_events=capacity)
        self.queue = open_queue(self.state, self.runtime, brokers, settings, self.clock)
        self.queue.work()
        return self

    def stop(self):
        self.queue.close()
        self.queue = None
        return self

    def kill(self):
        if self.queue:
            self.queue.stores.close()
            if self.queue._crash_log._descriptor is not None:
                os.close(self.queue._crash_log._descriptor)
            self.queue = None
        return self

    def cut_power(self):
        self.kill()
        for file in self.runtime.iterdir():
            file.unlink()
        return self

    def event(self, kind, **fields):
        return {"type": kind, **fields, **self.clock.stamp(), "late": False}

    def add(self, *visits, phase="ended", work=True):
        for visit in visits:
            self.queue.add(self.event(f"visit_{phase}", visit=str(visit)))
        if work:
            self.queue.work()
        return self

    def wait(self, seconds=60):
        self.clock.now += seconds
        self.queue.work()
        return self

    def deliver(self, broker="fleet", most=10**9):
        """The events that the broker gets, and acknowledges."""
        feed, events = self.queue.follow(broker, lambda: None), []
        while len(events) < most:
            if not feed.ready:
                self.queue.work()
            if not feed.ready:
                break
            feed.acknowledge(queued := feed.take())
            events += [queued.row.event] if queued.row.event else []
        self.queue.unfollow(broker)
        return events

    def visits(self, *arguments, **options):
        return [int(event["visit"]) for event in self.deliver(*arguments, **options)]

    @property
    def status(self):
        return self.queue.status()

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *exception):
        self.kill()
        self._patch.stop()
