"""Sound a buzzer while an alert is active, and chirp slowly while nothing watches the driver.

python buzzer.py headpose/van-12 --pin 17     # without --pin it only prints
"""

import argparse
import json

from paho.mqtt.client import CallbackAPIVersion, Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topic", help="headpose/DEVICE")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=1883)
parser.add_argument("--pin", type=int, help="the buzzer's GPIO number")
arguments = parser.parse_args()

buzzer = None
if arguments.pin is not None:
    from gpiozero import Buzzer

    buzzer = Buzzer(arguments.pin)

latest = {}  # by topic; both are retained, so they are right again after every reconnection
sounding = None


def update():
    global sounding
    if latest.get("availability") != b"online":
        sound = "offline"  # a retained alert may be stale, and silence must not mean "all is well"
    else:
        sound = "alarm" if json.loads(latest.get("alerts") or "{}").get("active") else "quiet"
    if sound == sounding:
        return
    sounding = sound
    print(sound, flush=True)
    if buzzer and sound == "quiet":
        buzzer.off()
    elif buzzer:
        buzzer.beep(*((0.2, 0.1) if sound == "alarm" else (0.05, 30)))


def on_connect(client, *_):
    client.subscribe([(f"{arguments.topic}/{name}", 1) for name in ("alerts", "availability")])


def on_message(_client, _data, message):
    latest[message.topic.rpartition("/")[2]] = message.payload
    update()


def on_disconnect(*_):
    latest.clear()
    update()


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message, client.on_disconnect = on_connect, on_message, on_disconnect
client.reconnect_delay_set(1, 2)
client.connect_async(arguments.host, arguments.port, keepalive=5)
update()
client.loop_forever(retry_first_connection=True)
