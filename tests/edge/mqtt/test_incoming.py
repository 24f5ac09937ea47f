"""Commands and speeds."""

import pytest

from headpose_edge.mqtt.incoming import Request, read_speed
from support.broker import wait_until
from support.messages import table


def test_commands_are_off_by_default(start, broker, subscriber):
    publisher = start('vehicle.speed_topic = "speed"', table(broker.url))
    subscriber.wait_for_availability("online")
    subscriber.publish("headpose/van/command", "pause")
    subscriber.publish("speed", "50")
    assert list(wait_until(lambda: publisher.requests)) == [Request("speed", 50)]


def test_retained_commands_and_old_speeds_are_ignored(start, broker, subscriber):
    subscriber.publish("headpose/van/command", "pause", retain=True)
    subscriber.publish("speed", "0", retain=True)
    publisher = start('vehicle.speed_topic = "speed"', table(broker.url, "commands = true"))
    subscriber.wait_for_availability("online")
    subscriber.publish("headpose/van/command", "calibrate", retain=True)
    subscriber.publish("headpose/van/command", "reboot")
    subscriber.publish("speed", "80", retain=True)
    subscriber.publish("headpose/van/command", "Resume\n")
    wait_until(lambda: Request("resume") in publisher.requests)
    assert list(publisher.requests) == [Request("speed", 80), Request("resume")]


@pytest.mark.parametrize(
    ("payload", "speed"),
    [
        (b"52", 52),
        (b" 0.5\n", 0.5),
        (b"-8", -8),
        (b'"52"', 52),
        (b'{"speed": 52, "unit": "km/h"}', 52),
        (b'{"speed": 50, "unit": "MPH"}', 80.47),
        (b'{"speed": 10, "units": "knots", "lat": 48.1}', 18.52),
        (b'{"class":"TPV","speed":2.9}', 10.44),
        (b'{"class":"TPV","mode":1}', None),
        (b'{"speed": 2.9, "latitude": 48.1}', None),
        (b'{"speed": 2.9, "unit": "furlongs"}', None),
        *(
            (bad, None)
            for bad in (b"", b"fast", b"NaN", b'"nan"', b"1e9", b"false", b"{}", b"\xff")
        ),
    ],
)
def test_speeds(payload, speed):
    assert read_speed(payload) == Request("speed", speed)


def test_gpsds_other_reports_leave_the_speed_alone():
    assert read_speed(b'{"class":"SKY","satellites":[]}') is None
