"""Random mishaps for the real queue and sessions. The model is a list of what was raised."""

import json
import random
from collections import deque
from contextlib import suppress
from unittest import mock

import pytest

from headpose_edge.mqtt.queue.crash_log import CrashLog
from headpose_edge.mqtt.queue.store import Store
from headpose_edge.mqtt.transport.connection import Answer, BrokerError, Limits, LostError
from headpose_edge.mqtt.transport.pace import Pace
from headpose_edge.mqtt.transport.session import Recipient, Session

MOODS = "well", "down", "hung", "mute", "refusing"  # a mute one takes messages and never answers


class Broker:
    """Plays the part of a Connection, and keeps what a subscriber would get."""

    limits = Limits(window=4)

    def __init__(self, name):
        self.name, self.mood = name, "well"
        self.session = None
        self.arrived = []
        self.answers, self._unread, self._last_id = deque(), deque(), 0

    def fits(self, topic, payload):
        return True

    def send(self, topic, payload, retain=False):
        self._last_id += 1
        self._unread.append((self._last_id, json.loads(payload)))
        return self._last_id

    def exchange(self, timeout, waker):
        if self.mood == "down":
            raise LostError("the connection was lost")
        while self._unread and self.mood != "hung":
            message_id, event = self._unread.popleft()
            if self.mood == "refusing":
                self.answers.append(Answer(message_id, "Not authorized"))
                continue
            self.arrived.append(event | {"late": None})
            if self.mood == "well":
                self.answers.append(Answer(message_id, None))

    def abandon(self):
        self.answers.clear()
        self._unread.clear()
        self.session = None

    def serve(self, device):
        if not self.session:
            recipient = Recipient(self.name, device.queue, Pace(15), device.clock.uptime, list)
            self.session = Session(self, "van", recipient)
        try:
            self.session.step(0)
        except BrokerError:
            self.session.close()

    def firsts(self):
        return list({(e["stream"], e["seq"]): e for e in self.arrived}.values())


class KilledError(BaseException):
    pass


class Trial:
    def __init__(self, device, seed):
        self.device, self.chance = device, random.Random(seed)
        self.capacity = self.chance.choice([8, 10_000])
        self.brokers = [Broker("cab"), Broker("fleet")]
        self.raised, self.open = [], []
        self.start()

    def start(self):
        for broker in self.brokers:
            broker.abandon()
        self.open.clear()
        self.device.start([broker.name for broker in self.brokers], self.capacity)

    def raise_events(self):
        for _ in range(self.chance.randint(1, 6)):
            if self.open and self.chance.random() < 0.5:
                phase, visit = "ended", self.open.pop(0)
            else:
                phase, visit = "started", str(len(self.raised))
                self.open.append(visit)
            self.raised.append((f"visit_{phase}", visit))
            self.device.add(visit, phase=phase, work=False)

    def pass_time(self):
        self.device.wait(self.chance.choice([0.01, 0.01, 1, 12]))
        for broker in self.brokers:
            broker.serve(self.device)

    def upset_a_broker(self):
        self.chance.choice(self.brokers).mood = self.chance.choice(MOODS)

    def fill_or_free_the_disk(self):
        self.device.full ^= {self.device.state}

    def kill(self):
        self.device.kill()
        self.start()

    def kill_just_after_a_write(self):
        owner, step = self.chance.choice([(CrashLog, "clear"), (Store, "discard")])
        with mock.patch.object(owner, step, side_effect=KilledError), suppress(KilledError):
            self.device.wait(6)
        self.kill()

    def restart(self):
        self.device.stop()
        self.start()

    def play(self, steps):
        common = [self.raise_events, self.pass_time, self.pass_time, self.upset_a_broker]
        rare = [self.fill_or_free_the_disk, self.kill, self.kill_just_after_a_write, self.restart]
        for _ in range(steps):
            self.chance.choice(common * 4 + rare + rare[:1])()

    def recover(self):
        self.device.full.clear()
        for broker in self.brokers:
            broker.mood = "well"
        self.restart()
        for _ in range(1000):
            self.pass_time()
            if not self.device.status["events_queued"]:
                return
        pytest.fail("the queue never emptied")


@pytest.mark.parametrize("seed", range(60))
def test_every_event_is_delivered_in_order_or_counted(device, seed):
    trial = Trial(device, seed)
    trial.play(steps=120)
    trial.recover()

    missed = set()
    for broker in trial.brokers:
        firsts = broker.firsts()
        assert all(event in firsts for event in broker.arrived), "a number was used twice"
        every = [(event["type"], event["visit"]) for event in firsts]
        assert len(set(every)) == len(every), "an event came under two numbers"
        own = [each for each, e in zip(every, firsts, strict=True) if "interrupted" not in e]
        assert own == [each for each in trial.raised if each in own], "out of order"
        visits = {visit for _, visit in trial.raised}
        missed |= {(f"visit_{phase}", v) for v in visits for phase in ("started", "ended")} - {
            *every
        }
    dropped = device.status["events_dropped"]
    # More may be counted than were missed: one can be dropped while it is on the wire.
    assert len(missed) <= dropped
    assert dropped == 0 or trial.capacity < len(trial.raised)


def test_a_flood_of_poses_and_live_events_holds_up_no_durable_one(device):
    broker, floods = Broker("fleet"), iter(range(1000))

    def send_pose(topic, pose):
        next(floods)  # raises if one step goes on for good
        broker.session.poses.append(pose)

    broker.send_if_idle = send_pose
    broker.serve(device.start())
    broker.session.poses.append(b"{}")
    for _ in range(100):
        broker.session.queue_event(b"{}")
    broker.serve(device.add(1).wait(1))
    assert [event["visit"] for event in broker.arrived if "seq" in event] == ["1"]
