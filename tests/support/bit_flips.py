"""Flip one bit of a state file, run the real service on it, and judge what a subscriber gets."""

import io
import os
import random
import shutil
from collections import Counter
from unittest import mock

from headpose_edge.mqtt import brokers
from headpose_edge.service.config.loading import load_config
from headpose_edge.service.process import open_service
from headpose_edge.sources import Frame
from headpose_edge.system.state import runtime_folder

from .broker import PATIENCE, Subscriber, wait_until
from .queues import Device
from .scripted import PIXELS, ScriptedSource, ScriptedTracker

TRACE = [[-0.25 * index, 45, -3, 0] for index in range(19, -1, -1)]
_EARLIER_BOOT = "00000000"
_FRAMES = 45  # ten a second, which is long enough for one alert


class Trial:
    """The state is that of a device that had a backlog, then a full disk, and was then killed."""

    def __init__(self, folder, broker):
        self._live, self._sound = folder / "live", folder / "sound"
        self._live.mkdir()
        self._broker = broker
        flags = {"device": "van", "profile": "vehicle", "broker": [broker.url]}
        self._config = load_config(None, flags)
        self._leave_state()
        shutil.copytree(self._live, self._sound)
        self._events, (*_, self._status) = self._run()
        assert len(self._events) == 36 and self._status["calibration"]["state"] == "calibrated"

    def files(self):
        return sorted(each for each in self._sound.rglob("*") if each.is_file())

    def flip_bits(self, file, count, seed=0):
        """Returns how often each outcome came. Raises AssertionError at a wrong one."""
        chance, outcomes = random.Random(seed), Counter()
        for _ in range(count):
            data = bytearray(file.read_bytes())
            place, bit = chance.randrange(len(data)), chance.randrange(8)
            data[place] ^= 1 << bit
            shutil.rmtree(self._live)
            shutil.copytree(self._sound, self._live)
            (self._live / file.relative_to(self._sound)).write_bytes(data)
            try:
                outcomes[self._judge(*self._run())] += 1
            except Exception as error:
                raise AssertionError(f"{file.name}, byte {place}, bit {bit}: {error}") from error
        return outcomes

    def _judge(self, events, statuses):
        status = statuses[-1]
        # Events from the crash log get their numbers only now, and a mended file has a new stream.
        got, raised = (
            [e | {"stream": 0, "seq": 0} for e in each] for each in (events, self._events)
        )
        assert got == [event for event in raised if event in got], "altered, doubled or disordered"
        assert all(event in self._events for event in events if int(event["seconds"]) < 30)
        lost = len(raised) - len(got)
        assert lost == status["events_dropped"] == status["events_damaged"], "a loss is not counted"
        assert status["queue_problem"] is None
        for key in ("calibration", "seat"):
            if any(each[key]["problem"] for each in statuses):
                return f"{key} reported as damaged"
            assert status[key] == self._status[key], f"the {key} changed unnoticed"
        return f"{lost} lost and counted" if lost else "harmless"

    def _leave_state(self):
        with Device(self._live) as device:
            self._state = device.state
            self._run(calibrate=True)
            with self._environment(), runtime_folder(device.state) as device.runtime:
                device.start([self._broker.url])
                for number in range(36):
                    if number == 20:
                        device.full.add(device.state)
                    alert = {"alert": "long_glance", "seconds": number, "boot": _EARLIER_BOOT}
                    if number % 2:
                        event = device.event("alert_ended", duration=1, reason="cleared")
                    else:
                        event = device.event("alert_started", trace=TRACE)
                    device.queue.add(event | alert)
                    if number < 30:
                        device.queue.work()
                device.kill()

    def _environment(self):
        return mock.patch.dict(os.environ, RUNTIME_DIRECTORY=str(self._live / "run"))

    def _run(self, calibrate=False):
        """Returns the events of the earlier run, as they arrive, and the first and last status."""

        def frames(_source):
            wait_until(lambda: operator.service.status()["brokers"][0]["connected"], interval=0.001)
            outcome = calibrate and operator.service.monitor.start_calibration()
            yield from (Frame(PIXELS, index / 10) for index in range(_FRAMES))
            if outcome:
                outcome.result(PATIENCE)
            # Damage may come to light only as the backlog is read.
            wait_until(lambda: not operator.service.status()["events_queued"], interval=0.002)

        tracker = ScriptedTracker(lambda seconds: 10.0 if calibrate else 70.0)
        with (
            self._environment(),
            mock.patch.object(brokers, "FIRST_CONNECTION_SECONDS", PATIENCE),
            Subscriber(self._broker.port, lasting=False, check=False) as subscriber,
            open_service(
                lambda: self._config,
                self._state,
                lambda config: tracker,
                lambda settings: ScriptedSource(frames, live=True),
                output=io.StringIO(),
            ) as operator,
        ):
            first_status = operator.service.status()
            operator.service.run()
            wait_until(lambda: has_gone_offline(subscriber), interval=0.001)
        assert subscriber.payloads("pose"), "no pose was published"
        events = subscriber.durable()
        old = [event for event in events if event["boot"] == _EARLIER_BOOT]
        new = [event["type"] for event in events if event not in old]
        assert calibrate or "alert_started" in new, "no new alert was published"
        return old, [first_status, subscriber.payloads("status")[-1]]


def has_gone_offline(subscriber):
    return any(each.payload == "offline" and not each.retained for each in subscriber.messages)
