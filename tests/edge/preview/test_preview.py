"""The read-only page and its server."""

import base64
import json
import re
import socket
import time
from itertools import combinations

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from headpose_edge.errors import InputError
from headpose_edge.preview import snapshots
from support.scenes import Scene, face
from support.staged import PREVIEW, Stage, request

MARKUP = "<img src=x onerror=document.title='run'> & <b>é</b>"
VEHICLE = f'profile = "vehicle"\n{PREVIEW}'
KIOSK = f'profile = "kiosk"\n{PREVIEW}'
BOTH_SCREENS = pytest.mark.parametrize("screen", ["laptop", "phone"])


def listening():
    return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}


def test_it_is_off_by_default_and_a_reload_opens_it_on_loopback(tmp_path):
    before = listening()
    with Stage(tmp_path, "") as stage:
        assert listening() == before
        for settings, addresses in [(PREVIEW, ["127.0.0.1"]), ("", []), (PREVIEW, ["127.0.0.1"])]:
            stage.config.write_text(settings)
            assert stage.ask("reload")["needs_restart"] == []
            assert [address.ip for address in listening() - before] == addresses
    assert listening() == before


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: Address already in use"):
            Stage(tmp_path, f"[preview]\nenabled = true\nport = {port}")


def test_it_answers_only_loopback_names_and_changes_nothing(tmp_path):
    with Stage(tmp_path, PREVIEW) as stage:
        for host in ("localhost:9000", "127.0.0.1", "[::1]:80"):
            assert request(stage.port, "/snapshot", Host=host)[0] == 200
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", ""):
            assert request(stage.port, "/snapshot", Host=host)[0] == 403
        assert request(stage.port, "/../server.py")[0] == 404
        assert request(stage.port, "/calibrate", "")[0] == 501


def test_no_frame_is_touched_while_nobody_watches(monkeypatch):
    monkeypatch.setattr(snapshots, "_PATIENCE_SECONDS", 0.01)
    unwatched = snapshots.Snapshots(dict)
    with pytest.raises(InputError, match="no frame"):
        unwatched.take()  # a watcher came, and gave up
    unwatched.offer(object(), Scene().play(1, face()).last)  # anything done to it would raise


def test_a_large_frame_is_shrunk_and_a_paused_one_is_withheld(tmp_path):
    with Stage(tmp_path, "") as stage:
        stage.pixels = np.full((1080, 2048, 3), (200, 0, 0), np.uint8)[:, :1920]
        stage.ask("snapshot")
        picture = stage.ask("snapshot")["picture"]
        pixels = cv2.imdecode(np.frombuffer(base64.b64decode(picture["jpeg"]), np.uint8), 1)
        assert (picture["width"], pixels.shape) == (1920, (540, 960, 3))
        assert pixels[0, 0].tolist() == pytest.approx([200, 0, 0], abs=3)
        service = stage.operator.service
        service.call(service.monitor.pause).result()
        assert stage.ask("snapshot")["picture"] is None


def test_the_wait_between_a_slow_cameras_frames_is_not_shown_as_no_picture(tmp_path):
    with Stage(tmp_path, "", pace=1) as stage:
        stage.fps = 3
        assert all(stage.ask("snapshot")["picture"] for _ in range(4))


def test_the_page_follows_a_driver_and_shows_what_goes_wrong(page, tmp_path):
    with Stage(tmp_path, VEHICLE) as stage:
        page.goto(stage.url)
        stage.ask("calibrate")
        expect(page.locator("#zone")).to_have_text("road")
        expect(page.locator("#calibration")).to_have_text("calibrated")
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        expect(page.locator("#overlay .face.good rect")).to_have_attribute("x", "100")

        stage.faces = [face(45, 10)]
        expect(page.locator("#alerts")).to_contain_text("long glance")
        expect(page.locator("#events")).to_contain_text("Left road after")
        expect(page.locator("#yaw")).to_have_text(re.compile(r"4\d°"))
        tip = page.evaluate(
            "['x2', 'y2'].map(a => +document.querySelector('.face.warn line').getAttribute(a))"
        )
        assert tip[0] > 160 and tip[1] < 210  # to the right of the box's centre, and up

        stage.fault = MARKUP
        expect(page.locator("#notice")).to_have_text(MARKUP)
        expect(page.locator("#picture")).to_be_hidden()
        stage.fault = None
        expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#link")).to_have_text("not live")


@pytest.mark.parametrize("stalls", ["link", "service"])
def test_everything_dims_within_two_seconds_of_the_last_picture(page, tmp_path, stalls):
    with Stage(tmp_path, KIOSK) as stage:
        page.clock.install()
        page.goto(stage.url)
        expect(page.locator("#visitors")).to_have_text("1")
        if stalls == "link":
            page.route("**/snapshot", lambda route: None)
        else:
            stage.running.clear()
        time.sleep(0.3)
        # The page's own clock, so that a busy machine cannot fail this.
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1.6)
        assert page.locator("#link").inner_text() == "not live"
        for part in ("#picture", "#overlay", "#counts", "#map", "#events", "#calibration"):
            expect(page.locator(part)).to_have_css("opacity", "0.3")
        page.unroute_all(behavior="ignoreErrors")


def test_green_means_engaged_and_names_stay_text(page, tmp_path):
    tables = (
        f"[zones.{json.dumps(MARKUP)}]\nyaw = [30, 90]\n[subject]\nignore = [[0.8, 0, 0.2, 0.2]]"
    )
    with Stage(tmp_path, KIOSK + tables) as stage:
        stage.faces = [face(55.0, size=160), face(id=2, x=300)]  # the nearer one looks away
        page.goto(stage.url)
        for place in ("#zone", "#events"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        for place in ("#map", "#overlay"):
            expect(page.locator(place)).to_contain_text("<img src")
        assert (page.locator("img").count(), page.locator("#map b, #events b").count()) == (1, 0)
        expect(page.locator("#visitors")).to_have_text("2")
        expect(page.locator("#engaged")).to_have_text("1")
        expect(page.locator("#overlay .face.good rect")).to_have_attribute("x", "300")
        expect(page.locator("#overlay .face.warn rect")).to_have_attribute("x", "100")
        expect(page.locator("#legend .good")).to_have_text("Engaged")
        expect(page.locator("#overlay .ignored")).to_have_count(1)
        stage.faces = []
        expect(page.locator("#events")).to_contain_text("Visit of")


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector, "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    )


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 0 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 1


@BOTH_SCREENS
def test_long_names_and_overlapping_zones_leave_the_page_steady_and_readable(page, tmp_path):
    names = [f"{letter} very long name for the shelf beside the door" for letter in "ABCD"]
    zones = "".join(f'[zones."{name}"]\nyaw = [{40 + i}, 80]\n' for i, name in enumerate(names))
    parts = "#stage, #advice, #link, #counts, #zone, #yaw, #map"
    with Stage(tmp_path, f'device = "{"d" * 64}"\n{KIOSK}{zones}') as stage:
        stage.faces = []
        page.goto(stage.url)
        expect(page.locator("#advice")).to_have_text("No face is in view.")
        empty = boxes(page, parts)
        stage.faces = [face(60.0), face(60.0, id=2, x=230)]
        expect(page.locator("#zone")).to_have_text(names[0])
        expect(page.locator("#visitors")).to_have_text("2")
        assert boxes(page, parts) == empty
        for drawing, count in (("#zone-labels", 5), ("#overlay", 2)):
            labels = boxes(page, f"{drawing} text")
            assert len(labels) == count
            assert not any(overlap(*pair) for pair in combinations(labels, 2))
        expect(page.locator("#counts")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@BOTH_SCREENS
def test_dragging_over_the_picture_gives_that_region(page, drag, tmp_path):
    with Stage(tmp_path, PREVIEW) as stage:
        page.goto(stage.url)
        expect(page.locator("#link")).to_have_text("live")
        drag((0.6, 0.9), (0.1, 0.2))
        expect(page.locator("#drawn")).to_have_text("[0.10, 0.20, 0.50, 0.70]")
        expect(page.locator("#overlay .region")).to_have_count(1)

        stage.running.clear()  # a poor link must not spoil a drag
        expect(page.locator("#link")).to_have_text("not live")
        drag((0.35, 0.1), (0.95, 0.9))
        drag((0.2, 0.3), (0.05, 0.05))
        expect(page.locator("#drawn")).to_have_text("[0.05, 0.05, 0.15, 0.25]")
