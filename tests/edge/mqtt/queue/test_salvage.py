"""Files that are damaged, from the first release, or from a later one."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from headpose_edge.mqtt.queue import database
from headpose_edge.mqtt.queue.ledger import Ledger

STORED = Path(__file__).parent / "stored"
# Version 0.1.0 wrote this one in four runs, the last of them killed, while the fleet was away.
BACKLOG = STORED / "events-v1-backlog.sqlite"
CAB, FLEET = "mqtt://127.0.0.1:41775", "mqtt://127.0.0.1:39921"
VISITS = list(range(40))


def change(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def first_format_events(path):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as file:
        return [json.loads(body) for (body,) in file.execute("SELECT body FROM events ORDER BY id")]


def test_a_changed_event_is_set_aside_and_counted_once(device):
    device.start(["cab", "fleet"]).add(*VISITS).stop()
    change(device.file, b'"visit":"17"', b'"visit":"71"')
    damaged = device.file.read_bytes()
    device.start(["cab", "fleet"])
    assert device.visits("cab") == device.visits("fleet") == [v for v in VISITS if v != 17]
    status = device.stop().start(["cab", "fleet"]).status
    assert (status["events_dropped"], status["events_damaged"]) == (1, 1)
    assert [file.read_bytes() for file in device.state.glob("*.damaged-*")] == [damaged]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"last_id":40', b'"last_id":20'),
        (b"SQLite format 3", b"SQLite format 4"),
        (b"\x08\0\1\1", b"\x08\0\3\1"),  # would make it read-only for good
        (b"CREATE TABLE events", b"CREATE TABLE \xffvents"),
        (b"INTEGER PRIMARY", b"INTEGEZ PRIMARY"),
    ],
)
def test_damage_outside_the_events_loses_none_and_repeats_none(device, old, new):
    device.start().add(*VISITS).deliver(most=5)
    change(device.stop().file, old, new)
    assert device.start().add(40).visits() == [*VISITS[5:], 40]
    assert (device.status["events_dropped"], device.status["queue_problem"]) == (0, None)


def test_an_event_longer_than_a_page_is_salvaged(device):
    device.start().queue.add(device.event("alert_started", alert="a", problem="x" * 5000))
    change(device.stop().file, b'"last_id":1', b'"last_id":3')
    assert device.start().deliver()[0]["problem"] == "x" * 5000


def test_a_file_that_is_cut_short_counts_what_it_lacks(device):
    data = device.start().add(*VISITS).stop().file.read_bytes()
    device.file.write_bytes(data[: -database.PAGE_BYTES])
    visits = device.start().visits()
    assert 0 < len(visits) == len(VISITS) - device.status["events_dropped"] < len(VISITS)


def test_a_loss_that_cannot_be_counted_is_reported(device):
    device.file.write_bytes(b"junk" * 400)
    assert device.start().add(1).visits() == [1]
    assert "damaged" in device.status["queue_problem"]


def test_damage_on_a_full_disk_holds_up_no_new_event_and_loses_no_old(device):
    change(device.start().add(1, 2).stop().file, b'"visit":"1"', b'"visit":"7"')
    device.full.add(device.state)
    assert device.start().add(3).wait().visits() == [3]
    device.full.clear()
    assert device.wait().visits()[0] == 2


def test_any_flipped_bit_costs_at_most_one_event(device):
    sent = device.start().add(*VISITS).deliver()
    device.kill()  # before the acknowledgements are written
    sound, chance = device.file.read_bytes(), random.Random(0)
    # Half of them in the headers of the file and of its pages, where one bit does most harm.
    headers = [page + at for page in range(0, len(sound), database.PAGE_BYTES) for at in range(12)]
    for places in [range(len(sound)), [*range(110), *headers]] * 100:
        damaged = bytearray(sound)
        damaged[place := chance.choice(places)] ^= 1 << chance.randrange(8)
        device.file.write_bytes(damaged)
        *events, new = device.start().add(99).deliver()
        assert events == [event for event in sent if event in events], place
        assert len(sent) - len(events) == device.status["events_dropped"] <= 1, place
        assert (new["visit"], device.status["queue_problem"]) == ("99", None), place
        device.kill()


def test_the_queue_of_the_first_release_opens_whole(device):
    shutil.copy(BACKLOG, device.file)
    stored = first_format_events(BACKLOG)
    device.start([CAB, FLEET]).stop().start([CAB, FLEET]).add(1)
    *events, ending, new = device.deliver(FLEET)
    assert events == stored
    assert (ending["type"], ending["alert"]) == ("alert_ended", "long_glance")
    assert (new["stream"], new["seq"]) == (stored[-1]["stream"], stored[-1]["seq"] + 2)
    assert device.deliver(CAB) == [stored[-1], ending, new]
    assert (device.status["events_dropped"], list(device.state.glob("*.damaged-*"))) == (0, [])


def test_a_camera_fault_in_the_first_format_opens_too(device):
    shutil.copy(STORED / "events-v1.sqlite", device.file)
    assert device.start().deliver()[:-1] == first_format_events(STORED / "events-v1.sqlite")


def test_the_first_format_is_left_as_it_is_until_the_disk_has_room(device):
    shutil.copy(BACKLOG, device.file)
    device.full.add(device.state)
    assert device.start([FLEET]).add(1).visits(FLEET) == [1]
    assert device.file.read_bytes() == BACKLOG.read_bytes()
    device.full.clear()
    assert device.wait().deliver(FLEET)[:23] == first_format_events(BACKLOG)


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        (b'"seq":12}', b'"seq":12\xfd', 1),
        (b'"seconds":15.9', b'"secnnds":15.9', 1),
        (b'{"numbering"', b'{"numb\xe5ring"', 0),
        (b'"removed_id":6', b'"removed_id":8', 0),
        (b'39921":6', b'39921":9', 0),
        (b"SQLite format 3", b"SQLite format 4", 0),
    ],
)
def test_a_damaged_file_of_the_first_format_gives_the_other_events(device, old, new, lost):
    shutil.copy(BACKLOG, device.file)
    change(device.file, old, new)
    stored = first_format_events(BACKLOG)
    events = [each for each in device.start([FLEET]).deliver(FLEET) if "interrupted" not in each]
    assert events == [event for event in stored if event in events]
    assert len(stored) - len(events) == device.status["events_dropped"] == lost


@pytest.mark.parametrize("has_our_ledger", [False, True])
def test_a_newer_file_is_refused_and_left_as_it_is(device, has_our_ledger):
    with closing(database.connect(device.file)) as file:
        database.create_tables(file)
        if has_our_ledger:
            database.write(file, Ledger(version=3), ())
        file.execute("PRAGMA user_version = 3")
    before = device.file.read_bytes()
    assert device.start().add(1).wait().visits() == [1]
    assert "version is 3" in device.status["queue_problem"]
    assert device.stop().file.read_bytes() == before
