"""The route of docs/dashboard.md, from the service through Mosquitto into a real InfluxDB."""

import json
import re
import socket
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from support import needs
from support.broker import PATIENCE, Subscriber, free_port, wait_until
from support.messages import table
from support.scripted import scripted_service


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def influxdb(tmp_path, stack):
    port = free_port()
    (tmp_path / "influxdb.conf").write_text(f"""
        reporting-disabled = true
        reporting-enabled = false
        bind-address = "127.0.0.1:{free_port()}"
        [meta]
        dir = "{tmp_path}/meta"
        [data]
        dir = "{tmp_path}/data"
        wal-dir = "{tmp_path}/wal"
        [monitor]
        store-enabled = false
        [http]
        bind-address = "127.0.0.1:{port}"
    """)
    command = [needs.program("influxd"), "-config", tmp_path / "influxdb.conf"]
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(server.kill)
    wait_until(lambda: listens(port), "InfluxDB")
    return f"http://127.0.0.1:{port}"


def test_summaries_and_status_answer_the_documented_queries(tmp_path, broker, influxdb, stack):
    subscriber = stack.enter_context(Subscriber(broker.port, check=False))

    def ask(query):
        form = urlencode({"db": "headpose", "q": query}).encode()
        with urlopen(f"{influxdb}/query", form, PATIENCE) as answer:
            (result,) = json.load(answer)["results"]
        assert "error" not in result
        return {each["tags"]["device"]: each["values"][-1][1:] for each in result.get("series", ())}

    def run(device, profile, *options):
        config = f'device = "{device}"\nprofile = "{profile}"\n{table(broker.url)}'
        arguments = "glances", "--frames", 300, "--fps", 0, *options
        with scripted_service(tmp_path, config, *arguments) as service:
            assert service.process.wait(PATIENCE) == 0, service.log

    ask("CREATE DATABASE headpose")
    command = [sys.executable, needs.ROOT / "examples/to_influxdb.py", f"--port={broker.port}"]
    command += ["--write", f"{influxdb}/write?db=headpose"]
    bridge = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(bridge.kill)
    assert bridge.stdout.readline() == b"subscribed\n"
    subscriber.publish("headpose/stranger/event", "{}")
    run("clip", "vehicle", "--recording")
    run("van", "vehicle")
    van = subscriber.wait_for("event", lambda e: "driven_seconds" in e and "recording" not in e)
    subscriber.publish("headpose/van/event", json.dumps(van))  # a repeat
    run("shop", "kiosk")
    shop = subscriber.wait_for("event", lambda event: "visits" in event)

    queries = re.findall(r"`(SELECT .*)`", (needs.ROOT / "docs/dashboard.md").read_text())
    wait_until(lambda: "shop" in ask(queries[2]))
    alerts, monitored, visits, releases, losses = map(ask, queries)
    started = sum(van["alerts"].values())
    assert alerts == {"van": [pytest.approx(3600 * started / van["driven_seconds"])]}
    assert ask("SELECT sum(alerts) FROM summary GROUP BY device") == {"van": [started]}
    assert started > 0
    assert monitored["van"] == [pytest.approx(van["monitored_seconds"] / van["driven_seconds"])]
    assert visits == {"shop": [shop["visits"], shop["engaged_visits"]]}
    assert releases.keys() == losses.keys() == {"van", "shop"}
