"""Sound a buzzer while an alert is active, and chirp slowly while nothing watches the driver.

python buzzer.py headpose/van-12 --pin 17     # without --pin it only prints
"""

import argparse
import json
import time

from paho.mqtt.client import CallbackAPIVersion, Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topic", help="headpose/DEVICE")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=1883)
parser.add_argument("--pin", type=int, help="the buzzer's GPIO number")
parser.add_argument("--patience", type=float, default=25, help="seconds without a status message")
arguments = parser.parse_args()

buzzer = None
if arguments.pin is not None:
    from gpiozero import Buzzer

    buzzer = Buzzer(arguments.pin)

LATE_SECONDS, SETTLE_SECONDS = 2, 1

latest = {}  # by topic; all are retained, so they are right again after every reconnection
offsets = {}  # by boot: our clock less the device's, from the message that came quickest


def right_sound():
    state, now = latest.copy(), time.monotonic()
    status, alerts = state.get("status"), state.get("alerts", {})
    # A broker that lost power along with the device remembers `online`, so status must keep coming.
    is_alive = status and now - status["came_at"] < arguments.patience
    if state.get("availability") != b"online" or not is_alive or status["paused"]:
        return "offline"  # a retained alert may be stale, and silence must not mean "all is well"
    if not alerts.get("active"):
        return "quiet"
    # An alert that waited in a hung broker may have its end just behind it.
    delay = alerts["came_at"] - alerts["uptime"] - offsets[alerts["boot"]]
    return "late" if delay > LATE_SECONDS and now - alerts["came_at"] < SETTLE_SECONDS else "alarm"


def play(sound):
    print(sound, flush=True)
    if buzzer and sound in ("quiet", "late"):
        buzzer.off()
    elif buzzer:
        buzzer.beep(*((0.2, 0.1) if sound == "alarm" else (0.05, 30)))


def on_connect(client, *_):
    names = "alerts", "status", "availability"
    client.subscribe([(f"{arguments.topic}/{name}", 1) for name in names])


def on_message(_client, _data, message):
    name = message.topic.rpartition("/")[2]
    if name == "availability":
        latest[name] = message.payload
    elif message.payload:
        payload = json.loads(message.payload) | {"came_at": time.monotonic()}
        offset = payload["came_at"] - payload["uptime"]
        offsets[payload["boot"]] = min(offset, offsets.get(payload["boot"], offset))
        latest[name] = payload
    else:
        latest.pop(name, None)


def on_disconnect(*_):
    latest.clear()


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message, client.on_disconnect = on_connect, on_message, on_disconnect
client.reconnect_delay_set(1, 2)
client.connect_async(arguments.host, arguments.port, keepalive=5)
client.loop_start()
sounding = None
while True:
    if (sound := right_sound()) != sounding:
        play(sounding := sound)
    time.sleep(0.02)
