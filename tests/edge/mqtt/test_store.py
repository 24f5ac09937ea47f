import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headpose_edge.mqtt.store import Store

STORED = Path(__file__).parent / "stored" / "events-v1.sqlite"


def visits(*numbers, phase="started"):
    return [{"type": f"visit_{phase}", "visit": str(number)} for number in numbers]


def contents(store):
    events, last_id = [], 0
    while batch := store.after(last_id, 3):
        events += [json.loads(event.body) for event in batch]
        last_id = batch[-1].id
    return events


def numbers(store):
    return [(event["stream"], event["seq"]) for event in contents(store)]


def set_writable(store, writable):
    store._database.execute(f"PRAGMA query_only = {not writable}")
    store.retry_now()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.sqlite"


def test_seq_starts_at_one_and_runs_on_after_a_restart_with_an_empty_queue(path):
    store = Store(path, 10)
    store.commit(visits(1, 2), {"a": 0})
    stream = contents(store)[0]["stream"]
    assert numbers(store) == [(stream, 1), (stream, 2)]
    store.commit([], {"a": 2})
    store.close()
    store = Store(path, 10)
    store.commit(visits(3), {"a": 2})
    assert numbers(store) == [(stream, 3)]


def test_an_event_stays_until_every_broker_has_it(path):
    store = Store(path, 10)
    store.commit(visits(1, 2, 3), {"cab": 0, "fleet": 0})
    store.commit([], {"cab": 3, "fleet": 1})
    assert [event["visit"] for event in contents(store)] == ["2", "3"]


def test_overflow_drops_the_oldest_and_the_count_outlives_a_restart(path):
    store = Store(path, 3)
    store.commit(visits(1, 2), {"a": 0})
    store.commit(visits(3, 4, 5, 6), {"a": 1})
    store.close()
    store = Store(path, 3)
    assert [event["seq"] for event in contents(store)] == [4, 5, 6]
    assert store.ledger.dropped == 2


def test_what_is_open_is_remembered_after_its_start_is_delivered(path):
    store = Store(path, 10)
    store.commit([*visits(1, 2), *visits(1, phase="ended")], {"a": 0})
    store.commit([], {"a": 3})
    store.close()
    assert list(Store(path, 10).ledger.endings.values()) == visits(2, phase="ended")


def test_a_full_disk_starts_a_new_stream_and_is_used_again_once_there_is_room(path):
    store = Store(path, 1000)
    store.commit(visits(1), {"a": 0})
    store._database.execute("PRAGMA max_page_count = 1")
    store.commit(visits(*range(2, 100)), {"a": 0})
    assert "full" in store.problem
    before = numbers(store)
    assert [seq for _, seq in before] == [1, *range(1, 99)]
    assert before[0][0] != before[1][0]

    store._database.execute("PRAGMA max_page_count = 100000")
    store.retry_now()
    store.commit(visits(100), {"a": 0})
    assert store.problem is None
    store.close()
    assert numbers(Store(path, 1000)) == [*before, (before[1][0], 99)]


def test_no_number_is_used_twice_when_the_service_dies_on_an_unwritable_disk(path):
    store = Store(path, 10)
    store.commit(visits(1), {"a": 0})
    set_writable(store, False)
    store.commit(visits(2), {"a": 0})
    sent = numbers(store)
    store.close()
    store = Store(path, 10)
    store.commit(visits(3), {"a": 0})
    assert numbers(store)[-1] not in sent


@pytest.mark.parametrize("place", [None, Path("missing/events.sqlite")])
def test_without_a_file_events_wait_in_memory(tmp_path, place):
    store = Store(place and tmp_path / place, 2)
    store.commit(visits(1, 2, 3), {"a": 0})
    assert store.problem
    assert [event["seq"] for event in contents(store)] == [2, 3]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 400, lambda data: data[:1500]])
def test_a_damaged_file_is_set_aside(path, damage):
    damaged = damage(STORED.read_bytes())
    path.write_bytes(damaged)
    store = Store(path, 10)
    store.commit(visits(1), {"a": 0})
    assert store.problem is None
    assert [file.read_bytes() for file in path.parent.glob("*.damaged-*")] == [damaged]


def test_a_newer_file_is_refused_and_left_as_it_is(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    store = Store(path, 10)
    store.commit(visits(1), {"a": 0})
    assert "version is 2" in store.problem
    assert len(contents(store)) == 1
    assert path.read_bytes() == before


def test_a_queue_stored_by_the_first_release_opens_whole(path):
    shutil.copy(STORED, path)
    store = Store(path, 10)
    assert [(event["type"], event["stream"], event["seq"]) for event in contents(store)] == [
        ("alert_ended", "9f2c41d0", 2),
        ("alert_started", "9f2c41d0", 3),
    ]
    assert store.ledger.acknowledged == {"mqtt://127.0.0.1:1883": 3, "mqtts://fleet:8883": 1}
    assert list(store.ledger.endings.values()) == [{"type": "alert_ended", "alert": "camera_fault"}]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 4), st.booleans()), max_size=12))
def test_it_behaves_as_a_bounded_list_whatever_the_disk_does(steps):
    store, expected, added, dropped = Store(Path(":memory:"), 5), [], 0, 0
    for new, acknowledged, writable in steps:
        set_writable(store, writable)
        expected = expected[acknowledged:]
        store.commit(visits(*range(added, added + new)), {"a": added - len(expected)})
        expected += range(added, added + new)
        added += new
        dropped += max(0, len(expected) - 5)
        expected = expected[-5:]
        assert [int(event["visit"]) for event in contents(store)] == expected
        assert store.ledger.dropped == dropped
        assert len(set(numbers(store))) == len(expected)
    store.close()
