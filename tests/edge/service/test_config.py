import re
from pathlib import Path

import pytest

from headpose_edge.service.config.loading import MAX_BYTES, Config, ConfigError, load_config
from headpose_edge.service.config.messages import _known_keys
from support import needs

VAN = needs.ROOT / "examples" / "van.toml"
BROKER = '[[broker]]\nurl = "mqtt://cab"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        path = tmp_path / "config.toml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(path, {key.replace("__", "."): value for key, value in flags.items()})

    return load


def test_the_example_is_read():
    config = load_config(VAN)
    assert (config.device, config.profile) == ("van-12", "vehicle")
    assert [broker.name for broker in config.broker] == [
        "mqtt://127.0.0.1:1883",
        "mqtts://fleet.example.com:8883",
    ]
    assert config.broker[1].topics == {"event", "alerts", "status"}


def test_a_file_saved_on_windows_is_the_same(load):
    text = VAN.read_text()
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)


def test_a_profile_may_be_in_capitals(load):
    assert load('profile = "Kiosk"') == load("", profile="kiosk")


def test_flags_override_the_file(load):
    config = load('model = "a"\n[camera]\nsource = 1\nfps = 10', model="b", camera__source="x.mp4")
    assert (config.model, config.camera.source, config.camera.fps) == ("b", "x.mp4", 10)


def test_a_broker_flag_keeps_the_settings_of_that_broker_and_of_no_other(load):
    text = BROKER + 'username = "van"\npassword = "secret"'
    same, other = load(text, broker=["mqtt://CAB:1883", "mqtt://other"]).broker
    assert (same.password, other.password) == ("secret", None)


def test_a_broker_flag_keeps_the_login_in_the_files_url_unless_it_brings_its_own(load):
    text = '[[broker]]\nurl = "mqtt://van@cab"\npassword = "old"'
    assert load(text, broker=["mqtt://cab"]) == load(text)
    (broker,) = load(text, broker=["mqtt://guest:new@cab"]).broker
    assert (broker.url, broker.password) == ("mqtt://guest:new@cab", None)


def test_one_broker_may_be_a_plain_table(load):
    assert load('[broker]\nurl = "mqtt://cab"') == load(BROKER)


def test_paths_start_from_the_file_and_secrets_from_the_credentials(load, tmp_path, monkeypatch):
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials" / "headpose_key").touch()
    (tmp_path / "clip.mp4").touch()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    config = load(
        'model = "m.msgpack"\ncamera.source = "clip.mp4"\ncamera.password_file = "word"\n'
        '[[broker]]\nurl = "mqtts://a"\ncert_file = "cert"\nkey_file = "key"'
    )
    broker = config.broker[0]
    assert config.camera.password_file == str(tmp_path / "word")
    paths = config.model, config.camera.source, broker.cert_file, broker.key_file
    assert [str(Path(path).relative_to(tmp_path)) for path in paths] == [
        "m.msgpack",
        "clip.mp4",
        "cert",
        "credentials/headpose_key",
    ]


@pytest.mark.parametrize("name", ["picamera-test.mp4", "0.mp4", "picamera", "0"])
def test_only_a_recording_is_looked_for_beside_the_file(load, tmp_path, name):
    (tmp_path / name).touch()
    source = load(f'camera.source = "{name}"').camera.source
    assert source == (str(tmp_path / name) if "." in name else name)


def test_a_flag_may_set_the_files_profile_aside(load):
    assert load(VAN.read_text(), profile="kiosk").profile == "kiosk"


def test_a_profile_brings_defaults_that_yield_to_the_user(load):
    assert load("", profile="kiosk").vision.min_face < Config().vision.min_face
    camera = load("camera.width = 800", profile="kiosk").camera
    assert (camera.width, camera.height) == (800, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[camera]\nfsp = 3", "unknown setting camera.fsp (did you mean fps?)"),
        ("[Camera]\nfps = 3", "unknown setting Camera (did you mean camera?)"),
        ('[camera]\nmodel = "a"', "camera.model (it belongs above the first table)"),
        ("pose-rate = 1", "unknown setting pose-rate (it belongs in [mqtt])"),
        ("[camera]\nfps = 500", "camera.fps: expected a number <= 120"),
        ("mqtt.pose_rate = nan", "mqtt.pose_rate: expected a number >= 0"),
        ('camera.mirror = "maybe"', "camera.mirror: expected true or false, got text"),
        ("camera.rotation = 45", "camera.rotation: 45 is not one of 0, 90, 180, 270"),
        ('profile = "bus"', "profile: 'bus' is not one of kiosk, vehicle"),
        ("[zones.radio]\nyaw = [0, 200]", "zones.radio.yaw[2]: expected a number <= 180"),
        ("[zones.a]\nyaw = [0, 9]\n[zones.b]\nyew = 1", "zones.b.yew (did you mean yaw?)"),
        ("vision.min_face = 1.5", "vision: min_face must be"),
        ('device = "a/b"', "device must be"),
        ('vehicle.speed_topic = "vans/+/speed"', "vehicle.speed_topic must be"),
        ('broker = "mqtt://cab"', "broker: expected a list, got text"),
        ('[[broker]]\nusername = "a"', "broker[1].url is missing"),
        (BROKER + BROKER, "listed twice"),
        (BROKER + 'topics = ["events"]', "'events' is not one of alerts, event, pose, status"),
        (BROKER + 'prefix = "a/#"', "broker[1]: prefix must be"),
        (BROKER + 'ca_file = "ca"', "mqtts://"),
        (BROKER + 'password = "hunter2"', "needs a username"),
        (BROKER + "password = hunter2", "line 3"),
        ('[[broker]]\nurl = "http://van:hunter2@cab"', "broker[1]: url must be"),
        ('[[broker]]\nurl = "mqtt://van:hunter2/x@cab"', "broker[1]: url must be"),
        ('[[broker]]\nurl = "mqtt://:hunter2@cab"', "needs a username"),
        ('[[broker]]\nurl = "mqtt://a:hunter2@cab"\npassword = "b"', "the password once"),
        (BROKER + 'password = "hunter2\\t"', "'broker.password' has over"),
        (BROKER + "protocol = 5", "put it in quotes"),
        ("[vehicle]\nlong_glance_seconds = 2", 'does nothing without profile = "vehicle"'),
        ('profile = "kiosk"\nvehicle.long_glance_seconds = 2', "[vehicle] does nothing"),
        ("profile = “vehicle”", "straight quotes"),
        ('profile =\xa0"vehicle"', "special space"),
        ("profile = vehicle", "text needs quotes"),
        ("camera.mirror = True", "small letters"),
        ("camera.fps = 12,5", "with a point"),
        ('camera.source = "a\\u0000"', "control character"),
        pytest.param("camera.fps = " + "9" * 5000, "not valid TOML", id="long number"),
        ("model = 1".encode("utf-16"), "not UTF-8"),
        pytest.param(b"#" * (MAX_BYTES + 1), "1 MB limit", id="huge"),
    ],
)
def test_a_mistake_is_named_in_one_line_without_secrets(load, text, message):
    with pytest.raises(ConfigError) as caught:
        load(text)
    line = str(caught.value)
    assert message in line
    assert "config.toml: " in line
    assert "\n" not in line
    assert "hunter2" not in line


def test_every_setting_is_documented():
    pages = "".join(page.read_text() for page in (needs.ROOT / "docs").glob("*.md"))
    names = {key.rpartition(".")[2] for key in _known_keys(Config)} - {"", "NAME"}
    assert not {name for name in names if not re.search(rf"[`.\[]{name}\b", pages)}
