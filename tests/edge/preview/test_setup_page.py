"""`headpose setup` from start to finish: a real browser, model, camera stream and broker."""

import os
import re
import signal
import tomllib
from contextlib import ExitStack

import cv2
import pytest
from playwright.sync_api import expect

from support import needs
from support.broker import Mosquitto, Subscriber, wait_until
from support.network_camera import NetworkCamera
from support.scripted import ServiceProcess
from support.staged import request

NAME = "<b>é</b> \"#+/'].x{{1}}"
COMMENTS = "# Fitted in May.\n\n# On the dashboard\n"
KEEP_CUES = """
    window.cues = [];
    navigator.vibrate = (pattern) => cues.push(`buzz ${pattern.length / 2}`);
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (at) {
        cues.push("note");
        start.call(this, at);
    };
"""


def head(pose):
    picture = cv2.imread(str(needs.ROOT / f"tests/fixtures/faces/{pose}.png"))
    return cv2.copyMakeBorder(picture, 60, 60, 160, 0, cv2.BORDER_REPLICATE)


def start_setup(stack, folder, *arguments):
    """Gives the process, and the link that it prints."""
    printed = folder / "printed"
    output = stack.enter_context(printed.open("w"))
    words = ["headpose_edge", "setup", "--port=0", *arguments]
    setup = stack.enter_context(ServiceProcess(folder, *words, stdout=output))

    def link():
        assert setup.process.poll() is None, setup.log
        return re.search(r"http://\S+#\S+", printed.read_text())

    return setup, wait_until(link, "the link", patience=300)[0]


@pytest.mark.parametrize(("screen", "service_runs"), [("laptop", False), ("phone", True)])
def test_a_new_device_is_set_up_and_a_subscriber_gets_the_new_zone(
    page, drag, screen, service_runs, tmp_path
):
    def press(name):
        button = page.get_by_role("button", name=name, exact=True)
        button.tap() if screen == "phone" else button.click()

    config = tmp_path / "van.toml"
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        subscriber = stack.enter_context(Subscriber(broker.port))
        camera = stack.enter_context(NetworkCamera(cv2.rotate(head("front"), cv2.ROTATE_180)))
        if service_runs:
            tables = f'[camera]\nsource = "{camera.url}"\n[[broker]]\nurl = "{broker.url}"\n'
            config.write_text(COMMENTS + tables)
            stack.enter_context(
                ServiceProcess(tmp_path, "headpose_edge", "run", "--config", config)
            )
            wait_until((tmp_path / "state/control.sock").exists, "the service", patience=300)
            setup, link = start_setup(stack, tmp_path)
        else:
            flags = ["--config", config, "--source", camera.url, "--broker", broker.url]
            setup, link = start_setup(stack, tmp_path, *flags)
        page.add_init_script(KEEP_CUES)
        page.goto(link)

        page.get_by_label("Vehicle").check()
        if not service_runs:
            page.get_by_label("Its name").fill("van 7/#")
            press("Save")
            expect(page.locator("#message")).to_contain_text("device must be 1 to 64 letters")
            page.get_by_label("Its name").fill("van-7")
        press("Save")

        expect(page.locator("#upright")).to_contain_text("upside down")
        press("Set it upright")
        expect(page.locator("#upright")).to_contain_text("is upright")
        press("Next")

        drag((0.35, 0.1), (0.95, 0.9))
        press("Ignore")
        drag((0.2, 0.3), (0.05, 0.05))
        press("Save")

        press("Calibrate")
        expect(page.locator("#cue")).to_contain_text("Look down the road")
        expect(page.locator("#message")).to_have_text("Calibrated, and saved.")
        ticks, chime = ["buzz 1", "note"] * 4, ["buzz 3", "note", "note", "note"]
        assert page.evaluate("cues") == ticks + chime
        press("Next")

        page.get_by_label("Name of a new zone").fill(NAME)
        camera.pixels = cv2.rotate(head("left"), cv2.ROTATE_180)
        expect(page.locator("#zone")).not_to_have_text("road")
        press("Record")
        expect(page.locator("#message")).to_have_text(f"Saved “{NAME}”.")
        expect(page.locator("#zone-list b").first).to_have_text(NAME)
        press("Next")

        for pose, zone in (("front", "road"), ("left", NAME)):
            subscriber.messages.clear()
            camera.pixels = cv2.rotate(head(pose), cv2.ROTATE_180)
            entered = {"type": "zone_entered", "zone": zone}
            subscriber.wait_for("event", lambda event, e=entered: e.items() <= event.items())
            expect(page.locator("#zone")).to_have_text(zone)
        expect(page.locator("#brokers")).to_contain_text("Connected to the broker")
        press("Finish")
        expect(page.locator("#farewell")).to_contain_text("Setup is done")
        assert setup.process.wait(60) == 0
        assert setup.log == ""
        assert all(re.fullmatch(r"headpose/[\w.-]+/\w+", m.topic) for m in subscriber.messages)

    saved = tomllib.loads(config.read_text())
    assert (saved["profile"], saved["camera"]["rotation"]) == ("vehicle", 180)
    assert saved["subject"] == {
        "region": [0.35, 0.1, 0.6, 0.8],
        "ignore": [[0.05, 0.05, 0.15, 0.25]],
    }
    assert list(saved["zones"]) == [NAME]
    assert '"manual"' in (tmp_path / "state/calibration.json").read_text()
    if service_runs:
        assert config.read_text().startswith('# Fitted in May.\n\nprofile = "vehicle"\n\n# On the')
    else:
        assert subscriber.messages[-1].topic.startswith("headpose/van-7/")


def test_a_recording_can_stand_in_for_the_camera_until_the_page_is_left_idle(page, tmp_path):
    config, picture = tmp_path / "new.toml", needs.ROOT / "tests/fixtures/faces/front.png"
    with ExitStack() as stack:
        flags = ["--config", config, "--source", picture, "--idle-minutes", 0.08]
        setup, link = start_setup(stack, tmp_path, *flags)
        page.goto(link)
        expect(page.locator("#closing")).to_contain_text("Touch to keep it open")
        expect(page.locator("#farewell")).to_contain_text("It was left idle")
        assert setup.process.wait(60) == 0
    assert f"headpose run --config {config}" in (tmp_path / "printed").read_text()


def test_a_new_file_keeps_what_was_saved_when_the_terminal_goes(tmp_path):
    config, picture = tmp_path / "new.toml", needs.ROOT / "tests/fixtures/faces/front.png"
    words = ["headpose_edge", "setup", "--port=0", "--config", config, "--source", picture]
    terminal, output = os.openpty()
    with ServiceProcess(tmp_path, *words, stdout=output) as setup:
        os.close(output)
        with os.fdopen(terminal) as screen:
            links = (re.search(r":(\d+)/#(\S+)", line) for line in screen)
            port, token = next(filter(None, links)).groups()
            key = request(int(port), "/session", {}, Authorization=f"Bearer {token}")[1]["key"]
            assert request(int(port), "/mirror", {}, Authorization=f"Bearer {key}")[0] == 200
        setup.process.send_signal(signal.SIGHUP)
        setup.process.wait(60)
    assert tomllib.loads(config.read_text())["camera"]["mirror"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--source", "missing.mp4"], "no such file"),
        (["--broker", "http://127.0.0.1"], "url must be mqtt://"),
        (["--listen", "everyone"], "--listen takes an IP address"),
    ],
)
def test_a_bad_flag_is_named_and_leaves_no_file(tmp_path, flags, cause):
    words = ["headpose_edge", "setup", "--config", tmp_path / "new.toml", *flags]
    with ServiceProcess(tmp_path, *words) as setup:
        assert setup.process.wait(120) != 0
    assert cause in setup.log and setup.log.count("\n") == 1
    assert not (tmp_path / "new.toml").exists()
