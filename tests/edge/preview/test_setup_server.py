"""The setup server beside a service that sees scripted faces."""

import tomllib

import pytest
from playwright.sync_api import expect

from headpose_edge.preview.setup import services, steps
from headpose_edge.preview.setup.access import Access
from headpose_edge.preview.setup.server import SetupServer
from headpose_edge.preview.setup.services import RunningService
from headpose_edge.preview.setup.settings_file import SettingsFile
from support.scenes import face
from support.staged import Stage, request

REGIONS = {"region": [0.1, 0.2, 0.3, 0.4], "ignore": [[0.5, 0, 0.5, 0.1]]}


class Setup:
    def __init__(self, stage):
        self.stage = stage
        self.access = Access(600, lambda token, address: None)
        actions = steps.Steps(RunningService(stage.state), SettingsFile(stage.config, {}))
        self.server = SetupServer("127.0.0.1", 0, actions, self.access)
        self.key = self.ask("/session", {}, self.access.token)[1]["key"]

    @property
    def saved(self):
        return tomllib.loads(self.stage.config.read_text())

    @property
    def link(self):
        return f"http://127.0.0.1:{self.server.port}/#{self.access.token}"

    def ask(self, path, body=None, key=None, **headers):
        bearer = f"Bearer {self.key if key is None else key}"
        return request(self.server.port, path, body, Authorization=bearer, **headers)

    def record(self, name, yaw, pitch=0.0):
        self.stage.faces = [face(yaw, pitch)]
        return self.ask("/record-zone", {"name": name})[1]


@pytest.fixture
def setup(tmp_path):
    with Stage(tmp_path, 'profile = "kiosk"\n', pace=10) as stage:
        yield (opened := Setup(stage))
        opened.server.close()


def test_without_the_key_or_from_another_origin_nothing_is_seen_or_changed(setup):
    before, deadline = setup.stage.config.read_text(), setup.access.seconds_left
    bodies = dict.fromkeys([*setup.server.steps.actions, "touch", "finish"], "{}")
    bodies |= {"regions": REGIONS, "turn": {"degrees": 90}, "snapshot": None, "rotation": None}
    own = f"127.0.0.1:{setup.server.port}"
    for name, body in bodies.items():
        assert request(setup.server.port, f"/{name}", body)[0] == 401
        for key in ("", "é", setup.key[:-1], setup.access.token):
            assert setup.ask(f"/{name}", body, key)[0] == 401
        for origin in (
            "http://site.example",
            "null",
            "http://127.0.0.1:1",
            f"http://{own}.example",
        ):
            assert setup.ask(f"/{name}", body, Origin=origin)[0] == 403
    assert setup.stage.config.read_text() == before
    assert setup.stage.ask("status")["calibration"]["state"] == "uncalibrated"
    assert setup.ask("/snapshot")[1]["closes_in"] < deadline  # nor did they keep the page open
    assert setup.ask("/regions", REGIONS, Origin=f"http://{own}")[0] == 200
    assert setup.saved["subject"] == REGIONS


def test_a_token_works_once_and_not_from_another_origin(setup):
    token = setup.access.token
    assert setup.ask("/session", {}, token, Origin="http://site.example")[0] == 403
    assert [setup.ask("/session", {}, token)[0] for _ in range(2)] == [200, 401]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/regions", {"region": [0.9, 0, 0.5, 1], "ignore": []}, "inside the picture"),
        ("/regions", "{", "truncated"),
        ("/identity", {"profile": "kiosk", "device": "a", "model": "b"}, "unknown field"),
        ("/record-zone", {"name": "a\nb"}, "printable"),
        ("/record-zone", {"name": "Screen"}, "another name"),
        ("/remove-zone", {"name": "shelf"}, "no zone"),
    ],
)
def test_a_bad_request_is_named_and_changes_nothing(setup, path, body, cause):
    assert cause in setup.ask(path, body)[1]["error"]
    assert setup.saved == {"profile": "kiosk"}


def test_a_hand_edit_made_meanwhile_is_kept_and_a_broken_one_is_not_overwritten(setup):
    setup.stage.config.write_text('profile = "kiosk"\n[camera]\nfps = 5\n')
    assert setup.ask("/regions", REGIONS)[1]["warning"].endswith("to apply camera.fps.")
    assert setup.saved == {"profile": "kiosk", "camera": {"fps": 5}, "subject": REGIONS}
    setup.stage.config.write_text("[camera")
    assert "not valid TOML" in setup.ask("/mirror", {})[1]["error"]
    assert setup.stage.config.read_text() == "[camera"


def test_a_new_name_restarts_only_the_installed_service(setup, tmp_path, monkeypatch):
    (systemctl := tmp_path / "systemctl").write_text('#!/bin/sh\necho "$@" >"$0.asked"')
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    first = setup.ask("/snapshot")[1]["layout"]["device"]

    def rename(device):
        answer = setup.ask("/identity", {"profile": "kiosk", "device": device})[1]
        assert setup.saved["device"] == answer["layout"]["device"] == device
        return answer["warning"]

    assert rename("lobby") == "Saved. Restart the service to apply device."
    assert rename(first) is None
    assert not systemctl.with_suffix(".asked").exists()
    monkeypatch.setattr(services, "SERVICE_STATE", setup.stage.state)
    assert rename("lobby") is None
    assert systemctl.with_suffix(".asked").read_text() == "restart headpose\n"


def test_regions_follow_a_turn_and_a_flip_and_the_calibration_goes(setup):
    assert setup.ask("/calibrate", {})[0] == setup.ask("/regions", REGIONS)[0] == 200
    setup.ask("/turn", {"degrees": 90})
    assert setup.saved["subject"] == {
        "region": [0.4, 0.1, 0.4, 0.3],
        "ignore": [[0.9, 0.5, 0.1, 0.5]],
    }
    assert setup.stage.ask("status")["calibration"]["state"] == "uncalibrated"
    setup.ask("/mirror", {})
    assert setup.saved["subject"]["region"] == [0.2, 0.1, 0.4, 0.3]
    setup.ask("/turn", {"degrees": 90})
    assert setup.saved["camera"] == {"rotation": 0, "mirror": True}


def test_a_recorded_zone_takes_nothing_from_the_screen_or_its_neighbours(setup):
    setup.ask("/calibrate", {})
    assert "pointed into “screen”" in setup.record("reader", 15)["error"]
    assert setup.record("reader", 30)["yaw"] == [25, pytest.approx(45, abs=1)]
    assert "pointed into “reader”" in setup.record("door", 40)["error"]
    assert setup.record("door", 55)["yaw"][0] == setup.saved["zones"]["reader"]["yaw"][1]
    assert setup.record("tray", 0, -28)["pitch"] == [pytest.approx(-40, abs=1), -20]
    setup.stage.faces = []
    assert "no face" in setup.ask("/record-zone", {"name": "shelf"})[1]["error"]
    setup.ask("/remove-zone", {"name": "door"})
    assert setup.stage.ask("status")["zones"] == ["reader", "tray", "screen"]
    assert list(setup.saved["zones"]) == ["reader", "tray"]


def test_the_screen_only_ever_widens(setup, monkeypatch):
    monkeypatch.setattr(steps, "SWEEP_SECONDS", 1.5)
    monkeypatch.setattr(steps.zones, "_FEWEST_DIRECTIONS", 1)
    setup.ask("/calibrate", {})
    setup.stage.faces = [face(-35.0)]
    setup.ask("/widen-zone", {"name": "screen"})
    widened = {"yaw": [pytest.approx(-40, abs=1), 25], "pitch": [-20, 20]}
    assert setup.saved["zones"] == {"screen": widened}


def test_a_second_calibration_that_fails_shows_its_cause(setup, page):
    assert setup.ask("/calibrate", {})[0] == 200
    link = setup.link
    page.goto(link)
    page.get_by_role("button", name="Ahead").click()
    expect(page.locator("#calibration.good")).to_have_text("calibrated")
    setup.stage.faces = []
    page.get_by_role("button", name="Calibrate").click()
    for place in ("#message.bad", "#advice.bad"):
        expect(page.locator(place)).to_contain_text("no face was seen")
    expect(page.locator("#calibration.bad")).to_have_text("calibration failed")
    expect(page.locator("#straight-ahead")).to_contain_text("earlier calibration still holds")

    page.reload()  # the tab keeps its key, and its step
    expect(page.locator("#ahead-step")).to_be_visible()
    page.evaluate("sessionStorage.clear()")
    page.goto(link)
    expect(page.locator("#farewell")).to_contain_text("needs a new link")
