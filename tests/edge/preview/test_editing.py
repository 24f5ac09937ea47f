"""Saving changes only the values that it was asked to."""

import stat
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headpose_edge.errors import InputError
from headpose_edge.preview.setup import settings_file
from headpose_edge.preview.setup.editing import edit
from headpose_edge.preview.setup.settings_file import SettingsFile

COMMENTED = """\
# The van.

# On the dashboard
[camera]
rotation = 0  # upright

# Ours
[zones.radio]
yaw = [-60, -40]
# pitch = [-40, -20]

# The fleet
[[broker]]
url = "mqtt://127.0.0.1"
"""
LAYOUTS = [
    "",
    "# only a comment",
    COMMENTED,
    "zones.radio.yaw = [1, 2]\nsubject.ignore = []  # none\n[camera]\nfps = 5\n",
    "zones = {radio = {yaw = [1, 2]}}\ncamera = {fps = 5}\n",
    "[zones]\nradio = {yaw = [1, 2]}  # low\n",
    "[zones]\nradio.yaw = [1, 2]\nradio.pitch = [1, 2]\n",
    "[zones.radio]\nyaw = [1, 2]\n[camera]\n# slow\nfps = 5\n[zones.door]\nyaw = [3, 4]\n",
    "[subject]\nignore = [\n  # poster\n  [0, 0, 0.1, 0.1],\n]\n",
]


def test_comments_stay_with_what_they_are_about():
    changes = {
        ("profile",): "vehicle",
        ("camera", "rotation"): 90,
        ("camera", "mirror"): True,
        ("zones", "door", "yaw"): [70, 90],
        ("zones", "door", "pitch"): [-9, 9],
        ("subject", "region"): [0.5, 0.0, 0.5, 1.0],
    }
    assert edit(COMMENTED, changes) == (
        '# The van.\n\nprofile = "vehicle"\n\n'
        "# On the dashboard\n[camera]\nrotation = 90  # upright\nmirror = true\n\n"
        "# Ours\n[zones.radio]\nyaw = [-60, -40]\n# pitch = [-40, -20]\n\n"
        "[zones.door]\nyaw = [70, 90]\npitch = [-9, 9]\n\n"
        '# The fleet\n[[broker]]\nurl = "mqtt://127.0.0.1"\n\n'
        "[subject]\nregion = [0.5, 0.0, 0.5, 1.0]\n"
    )


@pytest.mark.parametrize("text", LAYOUTS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(name=st.text(st.sampled_from("a \"'\\.[]#=é😀{\n"), min_size=1, max_size=12))
def test_any_name_in_any_layout_stays_a_name_and_no_comment_is_lost(text, name):
    changes = {
        ("zones", name, "yaw"): [5, 6],
        ("zones", name, "pitch"): [7, 8],
        ("zones", "radio"): None,
        ("subject", "ignore"): [[0.0, 0.0, 0.5, 0.5]],
        ("camera", "mirror"): True,
        ("device",): name,
    }
    wanted = tomllib.loads(text)
    wanted.setdefault("zones", {}).pop("radio", None)
    wanted["zones"][name] = {"yaw": [5, 6], "pitch": [7, 8]}
    wanted.setdefault("camera", {})["mirror"] = True
    wanted |= {"device": name, "subject": {"ignore": [[0, 0, 0.5, 0.5]]}}
    edited = edit(text, changes)
    assert tomllib.loads(edited) == wanted
    comments = [line for line in text.splitlines() if line.lstrip().startswith("#")]
    assert [line for line in edited.splitlines() if line in comments] == comments


def test_a_windows_file_behind_a_link_keeps_its_line_ends_mode_and_link(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "config.toml"
    real.write_text(COMMENTED, encoding="utf-8-sig", newline="\r\n")
    real.chmod(0o640)
    link.symlink_to(real)
    SettingsFile(link, {}).change({("camera", "mirror"): True})
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert b"# upright\r\nmirror = true\r\n" in real.read_bytes()


def test_what_is_refused_leaves_the_file_as_it_was(tmp_path):
    (path := tmp_path / "config.toml").write_text(COMMENTED)
    file = SettingsFile(path, {})
    with (
        pytest.raises(InputError, match="inside the picture"),
        file.changing({("subject", "region"): [0.9, 0, 0.5, 1]}),
    ):
        pytest.fail("it was written")
    with pytest.raises(InputError, match="by the service"), file.changing({("device",): "van"}):
        assert 'device = "van"' in path.read_text()
        raise InputError("refused by the service")
    assert path.read_text() == COMMENTED
    assert list(tmp_path.iterdir()) == [path]


def test_a_root_that_forgets_its_changes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(settings_file, "_MOUNTS", mounts := tmp_path / "mounts")
    monkeypatch.setattr(settings_file.os, "access", lambda *_: True)  # as for root
    file = SettingsFile(Path("/config.toml"), {})
    mounts.write_text("/dev/mmcblk0p2 / ext4 rw 0 0\n")
    file.check_writable()
    mounts.write_text("overlayroot / overlay rw,lowerdir=/media/root-ro 0 0\n")
    with pytest.raises(InputError, match="would vanish at the next boot"):
        file.check_writable()


def test_a_new_file_with_a_password_is_private(tmp_path):
    path = tmp_path / "new.toml"
    SettingsFile(path, {}).create({("broker",): [{"url": "mqtt://van:secret@127.0.0.1"}]})
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
