import base64
import http.client
import json
import socket
import threading
from contextlib import closing
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from headpose_edge.errors import InputError
from headpose_edge.preview import Preview
from headpose_edge.preview.settings import PreviewSettings
from support import needs, scenes
from support.scenes import ROOM, Scene, face

MARKUP = "<img src=x onerror=document.title='run'> & <b>é</b>"
ANY_PORT = PreviewSettings(enabled=True, port=0)


class Stage:
    """A frame loop that shows whatever the test last put in `faces`, `pixels` and `fault`."""

    def __init__(self, profile, **tables):
        self.scene = Scene(profile, fps=10, **tables)
        self.preview = Preview(ANY_PORT, scenes.settings(profile, **tables), MARKUP)
        self.faces, self.pixels, self.fault = [face()], ROOM, None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._stop.wait(0.02):
            if fault := self.fault:
                self.preview.show(None, self.scene.without_frames(0.1, "absent", fault).last)
            else:
                self.scene.step(self.faces)
                self.preview.show(self.pixels, self.scene.last)

    def close(self):
        self._stop.set()
        self._thread.join()
        self.preview.close()


def get(preview, path, host=None):
    with closing(http.client.HTTPConnection(urlsplit(preview.url).netloc, timeout=30)) as client:
        client.request("GET", path, headers={} if host is None else {"Host": host})
        response = client.getresponse()
        return response.status, response.read()


def listening():
    return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}


def test_it_is_off_by_default_and_on_loopback_when_on():
    before = listening()
    with closing(Preview(PreviewSettings())) as preview:
        assert preview.url is None and listening() == before
    with closing(Preview(ANY_PORT)):
        assert [address.ip for address in listening() - before] == ["127.0.0.1"]
    assert listening() == before


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: Address already in use"):
            Preview(PreviewSettings(enabled=True, port=port))


def test_only_loopback_names_are_answered():
    with closing(Stage(None)) as stage:
        for host in ("localhost:9000", "127.0.0.1", "[::1]:80"):
            assert get(stage.preview, "/snapshot", host)[0] == 200
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", ""):
            assert get(stage.preview, "/snapshot", host)[0] == 403
        assert get(stage.preview, "/server.py")[0] == 404


def test_no_frame_is_touched_while_nobody_watches():
    observation = Scene().play(1, face()).last
    with closing(Preview(ANY_PORT)) as preview:
        assert get(preview, "/snapshot")[0] == 503  # a watcher came, and gave up
        preview.show(object(), observation)  # anything done to it would raise


def test_a_large_frame_is_shrunk_and_a_paused_one_is_withheld():
    with closing(Stage(None)) as stage:
        stage.pixels = np.full((1080, 2048, 3), (200, 0, 0), np.uint8)[:, :1920]
        get(stage.preview, "/snapshot")
        picture = json.loads(get(stage.preview, "/snapshot")[1])["picture"]
        pixels = cv2.imdecode(np.frombuffer(base64.b64decode(picture["jpeg"]), np.uint8), 1)
        assert (picture["width"], pixels.shape) == (1920, (540, 960, 3))
        assert pixels[0, 0].tolist() == pytest.approx([200, 0, 0], abs=3)
        stage.scene.monitor.paused = True
        get(stage.preview, "/snapshot")
        assert json.loads(get(stage.preview, "/snapshot")[1])["picture"] is None


@pytest.fixture(scope="module")
def browser():
    chromium = needs.program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


def test_the_page_follows_a_driver_and_shows_what_goes_wrong(page):
    with closing(Stage("vehicle")) as stage:
        page.goto(stage.preview.url)
        expect(page.locator("#zone")).to_have_text("road")
        expect(page.locator("#calibration")).to_have_text("uncalibrated")
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        expect(page.locator("#overlay .subject rect")).to_have_attribute("x", "100")

        stage.faces = [face(45, 10)]
        expect(page.locator("#alerts")).to_contain_text("long glance")
        expect(page.locator("#events")).to_contain_text("Left road after")
        expect(page.locator("#yaw")).to_have_text("45°")
        tip = page.evaluate(
            "['x2', 'y2'].map(a => +document.querySelector('.axis-2').getAttribute(a))"
        )
        assert tip[0] > 160 and tip[1] < 210  # to the right of the box's centre, and up

        stage.fault = MARKUP
        expect(page.locator("#notice")).to_have_text(MARKUP)
        expect(page.locator("#picture")).to_be_hidden()
        stage.fault = None
        expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#link")).to_have_text("disconnected")
    expect(page.locator("#picture")).to_be_hidden()


def test_a_kiosks_page_counts_visitors_and_keeps_names_as_text(page):
    tables = {"zones": {MARKUP: {"yaw": [30, 90]}}, "subject": {"ignore": [[0.8, 0, 0.2, 0.2]]}}
    with closing(Stage("kiosk", **tables)) as stage:
        stage.faces = [face(45.0, None, None), face(id=2, x=300), face(None, id=3, y=300)]
        page.goto(stage.preview.url)
        for place in ("#device", "#zone", "#events", "#zones", "#overlay"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator("#visitors")).to_have_text("3")
        expect(page.locator("#engaged")).to_have_text("1")
        expect(page.locator("#overlay .ignored")).to_have_count(1)
        assert (page.locator("img").count(), page.locator("b").count()) == (1, 0)
        stage.faces = []
        expect(page.locator("#events")).to_contain_text("Visit of")


def test_dragging_over_the_picture_gives_a_region(page):
    with closing(Stage(None)) as stage:
        page.goto(stage.preview.url)
        expect(page.locator("#zone")).to_have_text("ahead")
        box = page.evaluate(
            "document.querySelector('#overlay .subject rect').getBoundingClientRect()"
        )
        page.mouse.move(box["right"], box["bottom"])
        page.mouse.down()
        page.mouse.move(box["left"], box["top"])
        page.mouse.up()
        region = json.loads(page.locator("#drawn").inner_text())
        assert region == pytest.approx([100 / 640, 150 / 480, 120 / 640, 120 / 480], abs=0.015)
        expect(page.locator("#overlay .drawn")).to_have_count(1)
