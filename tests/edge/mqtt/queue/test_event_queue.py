"""Numbering, what is kept for whom, and what survives a failing disk and a crash."""

import os
import shutil

import pytest

from headpose_edge.mqtt.queue.crash_log import CrashLog
from headpose_edge.mqtt.queue.worker import open_queue
from headpose_edge.mqtt.settings import MqttSettings

BOTH = "cab", "fleet"
DAY = 86400


def numbers(events):
    return [(event["stream"], event["seq"]) for event in events]


def test_seq_starts_at_one_and_runs_on_after_a_restart_with_an_empty_queue(device):
    events = device.start().add(1, 2).deliver() + device.stop().start().add(3).deliver()
    assert numbers(events) == [(events[0]["stream"], seq) for seq in (1, 2, 3)]


def test_an_event_stays_until_every_broker_has_it(device):
    device.start(BOTH).add(1, 2, 3)
    assert (device.visits("cab"), device.visits("fleet", most=1)) == ([1, 2, 3], [1])
    device.stop().start(BOTH)
    assert (device.visits("cab"), device.visits("fleet")) == ([], [2, 3])


def test_overflow_drops_the_oldest_and_the_count_outlives_a_restart(device):
    device.start(BOTH, capacity=3).add(1, 2)
    device.deliver("cab")
    device.deliver("fleet", most=1)
    device.add(3, 4, 5, 6).stop().start(BOTH)
    assert device.visits("fleet") == [4, 5, 6]
    assert device.status["events_dropped"] == 2


def test_a_run_without_one_broker_keeps_its_backlog(device):
    device.start(BOTH).add(1, 2).stop().start(["cab"]).add(3)
    assert device.visits("cab") == [1, 2, 3]
    assert (device.status["events_queued"], device.status["events_kept"]) == (0, {"fleet": 2})
    device.stop().start(BOTH)
    assert (device.visits("cab"), device.visits("fleet")) == ([], [1, 2, 3])
    assert (device.status["events_dropped"], device.status["events_kept"]) == (0, {})


@pytest.mark.parametrize(("capacity", "days"), [(5, 0), (1000, 31)])
def test_the_backlog_of_a_removed_broker_is_counted_when_it_goes(device, capacity, days):
    device.start(BOTH).add(1, 2).stop().start(["cab"], capacity)
    for visit in range(3, 10):
        device.deliver("cab")
        device.add(visit).wait(days * DAY / 5)
    device.deliver("cab")
    device.wait()
    assert (device.status["events_dropped"], device.status["events_kept"]) == (2, {})
    assert len(device.queue.stores.all[0]) == 0


def test_a_removed_broker_that_had_everything_holds_nothing_back(device):
    device.start(BOTH).add(1).deliver("fleet")
    device.stop().start(["cab"]).add(2).deliver("cab")
    assert len(device.wait().queue.stores.all[0]) == 0


def test_what_was_open_is_ended_once(device):
    device.start().add(1, 2, phase="started").add(1).deliver()
    (ending,) = device.wait().cut_power().start().deliver()
    assert (ending["type"], ending["visit"], ending["interrupted"]) == ("visit_ended", "2", True)
    assert device.stop().start().deliver() == []


def test_only_the_newest_checkpoint_of_an_unfinished_summary_is_sent(device):
    def checkpoint(visits):
        device.queue.add_if_interrupted(device.event("summary", duration=60.0, visits=visits))
        device.wait()

    device.start()
    checkpoint(1)
    device.queue.add(device.event("summary", duration=3600.0, visits=2))
    checkpoint(3)
    made_at = device.clock.uptime()
    checkpoint(4)
    hourly, last = device.cut_power().start().deliver()
    assert (hourly["visits"], last["visits"], last["duration"]) == (2, 4, 60)
    assert (last["interrupted"], last["uptime"]) == (True, made_at)


def test_on_a_full_disk_events_flow_under_another_stream_and_then_move_to_it(device):
    device.start().add(1)
    device.full.add(device.state)
    device.add(2, 3)
    assert "full" in device.status["queue_problem"]
    first, second = device.deliver(most=2)
    assert first["stream"] != second["stream"]
    device.full.clear()
    assert device.wait().status["queue_problem"] is None
    rest = device.add(4).cut_power().start().deliver()
    assert numbers(rest) == [(second["stream"], 2), (first["stream"], 2)]


def test_events_survive_a_full_disk_and_then_a_kill_under_the_same_numbers(device):
    device.start().add(1, phase="started").deliver()
    device.wait().full.add(device.state)
    sent = device.add(1, 2).deliver()
    device.add(3, work=False).kill().start()
    device.full.clear()
    events = device.wait().cut_power().start().deliver()
    assert [event["visit"] for event in events] == ["1", "2", "3"]
    assert events[:2] == sent


def test_no_number_is_used_twice_after_a_power_cut_on_a_full_disk(device):
    device.start().add(1).full.add(device.state)
    sent = numbers(device.add(2).deliver())
    device.cut_power().full.clear()
    assert numbers(device.start().add(3).deliver())[-1] not in sent


def test_with_the_memory_folder_full_too_the_crash_log_is_kept(device):
    device.full |= {device.state, device.runtime}
    device.start().add(1, 2).kill().full.clear()
    assert device.start().visits() == [1, 2]


def test_a_kill_between_storing_and_clearing_the_crash_log_doubles_nothing(device, monkeypatch):
    device.start()
    with monkeypatch.context() as patch:
        patch.setattr(CrashLog, "clear", lambda self: None)
        device.add(1).add(2, work=False)
    assert device.kill().start().visits() == [1, 2]


def test_a_folder_that_cannot_be_opened_at_the_start_is_used_once_it_can(device, tmp_path):
    device.start().add(1).stop()
    device.state.rename(tmp_path / "away")
    device.state.touch()
    assert device.start().add(2, 3).visits(most=1) == [2]
    assert device.status["queue_problem"]
    device.state.unlink()
    (tmp_path / "away").rename(device.state)
    device.stop().cut_power()
    assert device.start().visits() == [1, 2, 3]


def test_a_file_that_is_deleted_meanwhile_is_counted_and_made_again(device):
    device.start().add(1, 2)
    shutil.rmtree(device.state)
    assert device.add(3).cut_power().start().visits() == [3]
    assert device.status["events_dropped"] == 2


@pytest.mark.parametrize("name", ["events.sqlite", "events.sqlite-journal"])
@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_something_else_in_the_place_of_a_file_stops_nothing(device, name, make):
    make(device.state / name)
    device.start().add(1).wait()
    assert device.status["queue_problem"] is None
    assert device.cut_power().start().visits() == [1]


def test_without_any_folder_events_wait_in_the_process(device):
    device.queue = open_queue(None, None, ["fleet"], MqttSettings(queue_events=2), device.clock)
    assert device.add(1, 2, 3).visits() == [2, 3]
    assert device.status["queue_problem"]
