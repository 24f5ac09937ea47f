"""Copy every device's summaries and status from a broker into InfluxDB, for a dashboard.

python to_influxdb.py --host fleet.example --write 'http://127.0.0.1:8086/write?db=headpose'
"""

import argparse
import json
import math
import os
import re
import time
from datetime import datetime
from urllib.request import Request, urlopen

from paho.mqtt.client import CallbackAPIVersion, Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=1883)
parser.add_argument("--tls", action="store_true")
parser.add_argument("--username", help="the password is read from $MQTT_PASSWORD")
parser.add_argument("--write", default="http://127.0.0.1:8086/write?db=headpose", metavar="URL")
arguments = parser.parse_args()

HEADERS = {"Authorization": f"Token {token}"} if (token := os.getenv("INFLUX_TOKEN")) else {}
LEFT_OUT = "seconds", "uptime", "seq", "late"


def plain(name):
    return re.sub(r"[^\w.-]", "_", name)


def to_line(table, device, payload, seconds):
    """A repeated event has the same tags and time, so InfluxDB keeps it once."""
    tags = {"device": device} | {key: payload.get(key) for key in ("version", "config", "camera")}
    alerts = payload.get("alerts", {})
    totals = {"alerts": sum(alerts.values()), **alerts} if "driven_seconds" in payload else {}
    tag_text = ",".join(f"{key}={plain(value)}" for key, value in tags.items() if value)
    field_text = ",".join(
        f"{plain(key)}={float(value)}"
        for key, value in (payload | totals).items()
        if isinstance(value, int | float) and math.isfinite(value) and key not in LEFT_OUT
    )
    if not field_text:
        raise ValueError("no number")
    return f"{table},{tag_text} {field_text} {round(seconds * 1000) * 10**6}"


def on_message(_client, _data, message):
    _, device, topic = message.topic.split("/")
    try:
        payload = json.loads(message.payload)
        if payload.get("recording") or message.retain:  # a retained status may be weeks old
            return
        if topic == "status":
            line = to_line("status", device, payload, time.time())
        elif payload["type"] == "summary":
            seconds = datetime.fromisoformat(payload["time"]).timestamp()
            line = to_line("summary", device, payload, seconds)
        else:
            return
    except (ValueError, KeyError, TypeError, AttributeError):
        print(f"ignored a message on {message.topic!r}", flush=True)
        return
    # If this fails the program ends without acknowledging, and the broker keeps the message.
    urlopen(Request(arguments.write, line.encode(), HEADERS), timeout=30).close()


def on_connect(client, _data, _flags, reason, _properties):
    if reason.is_failure:
        raise SystemExit(f"the broker refused: {reason}")
    client.subscribe([("headpose/+/event", 1), ("headpose/+/status", 0)])


client = Client(CallbackAPIVersion.VERSION2, "headpose-to-influxdb", clean_session=False)
client.on_connect, client.on_message = on_connect, on_message
client.on_subscribe = lambda *_: print("subscribed", flush=True)
if arguments.username:
    client.username_pw_set(arguments.username, os.getenv("MQTT_PASSWORD"))
if arguments.tls:
    client.tls_set()
client.connect(arguments.host, arguments.port)
client.loop_forever()
