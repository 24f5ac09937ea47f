import pytest

from headpose_edge.service.config.checksum import settings_checksum
from headpose_edge.service.config.loading import load_config

VAN = """
device = "van-1"
profile = "vehicle"
model = "fleet.msgpack"
[camera]
source = "rtsp://admin:sesame@10.0.0.2/key=sesame"
[zones.radio]
yaw = [-60, -30]
[zones.door]
yaw = [-90, -50]
[[broker]]
url = "mqtts://fleet.example"
topics = ["event", "status"]
username = "van-1"
password = "sesame"
ca_file = "fleet.pem"
cert_file = "van-1.pem"
"""


def checksum(folder, text):
    folder.mkdir()
    (folder / "config.toml").write_text(text)
    return settings_checksum(load_config(folder / "config.toml"))


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("van-1", "van-2", True),
        ("sesame", "other", True),
        ('"event", "status"', '"status", "event"', True),
        ("fleet.example", "fleet.example:8883", True),
        ("[camera]", "[mqtt]\npose_rate = 5  # the default\n[camera]", True),
        ("[camera]", "[mqtt]\npose_rate = 6\n[camera]", False),
        ("fleet.example", "other.example", False),
        ("fleet.msgpack", "other.msgpack", False),
        ("-30]", "-31]", False),
        (
            "radio]\nyaw = [-60, -30]\n[zones.door]\nyaw = [-90, -50]",
            "door]\nyaw = [-90, -50]\n[zones.radio]\nyaw = [-60, -30]",
            False,
        ),
    ],
)
def test_the_checksum_follows_the_settings_and_not_the_device(tmp_path, old, new, same):
    assert old in VAN
    first, second = checksum(tmp_path / "a", VAN), checksum(tmp_path / "b", VAN.replace(old, new))
    assert (first == second) == same
