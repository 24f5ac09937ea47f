"""The installer against a scratch root, with fakes for all that could change this machine.

tests/guest runs it for real.
"""

import subprocess
import sys
import tomllib

import pytest

from support import needs

HARMLESS = (
    "basename cat chmod cmp cp date dirname find fold grep install ln mkdir mktemp mv paste "
    "realpath rm rmdir sed"
)
FAKES = {
    "apt-get": "",
    "apt-cache": '[ -z "$NOT_A_PI" ]',
    "chattr": "",
    "getconf": 'echo "${BITS:-64}"',
    "id": 'echo "${USER_ID:-0}"',
    "journalctl": "",
    "sync": "",
    "systemctl": '[ "$1" != start ] || [ "$FAILING" != start ]',
    "uname": "echo aarch64",
    "headpose": '[ "$FAILING" != config ]',
    "python3": f"""case "$*" in
        "-I -c import numpy"*) echo "${{NUMPY:-2.2.4}}" ;;
        "-m venv"*) mkdir "$4/bin"; cp "$FAKES/python3" "$4/bin/python"; cp "$FAKES/headpose" "$4/bin" ;;
        "-m pip"*) [ "$FAILING" != pip ] ;;
        "-I -m headpose_edge.kernels") [ "$FAILING" != kernels ] ;;
        *) exec {sys.executable} -S "$@" ;;
    esac""",  # noqa: E501
}
BOOT = "dtparam=audio=on\r\n[cm4]\r\notg_mode=1"


class Card:
    def __init__(self, folder):
        self.root, self.programs, self.log = folder / "root", folder / "bin", folder / "log"
        for path in ("usr/bin", "boot/firmware", "run/systemd/system", "proc", "../bin"):
            (self.root / path).mkdir(parents=True)
        for name in HARMLESS.split():
            (self.programs / name).symlink_to(needs.program(name))
        for name, body in FAKES.items():
            (self.programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"$LOG"\n{body}\n')
            (self.programs / name).chmod(0o755)
        (self.root / "usr/bin/python3").symlink_to(self.programs / "python3")
        self.config = self.root / "etc/headpose/config.toml"
        self.current = self.root / "opt/headpose/current"
        self.mosquitto = self.root / "etc/mosquitto/conf.d/00-headpose.conf"
        self.mosquitto.parent.mkdir(parents=True)
        self.boot = self.root / "boot/firmware/config.txt"
        self.boot.write_bytes(BOOT.encode())

    def install(self, *options, refusal=None, **environment):
        """Returns the commands that it ran."""
        self.log.write_text("")
        script = ['source "$1"; main "${@:2}"', "test", needs.ROOT / "install.sh", self.root]
        paths = {"PATH": self.programs, "FAKES": self.programs, "LOG": self.log}
        self.result = subprocess.run(
            [needs.program("bash"), "-c", *script, *options],
            env={**paths, **environment},
            capture_output=True,
            text=True,
        )
        assert self.result.returncode == (1 if refusal else 0), self.result.stderr
        assert not refusal or refusal in self.result.stderr
        return self.log.read_text()

    def releases(self):
        return list(self.current.parent.glob("release-*"))


@pytest.fixture
def card(tmp_path):
    return Card(tmp_path)


def test_a_first_install(card):
    ran = card.install("--profile", "vehicle")
    assert "python3-picamera2 mosquitto" in ran
    assert "--system-site-packages" in ran
    assert ran.index("systemctl enable headpose") < ran.index("systemctl start headpose")
    assert tomllib.loads(card.config.read_text()) == {
        "profile": "vehicle",
        "camera": {"source": "picamera"},
        "broker": [{"url": "mqtt://127.0.0.1:1883"}],
    }
    assert ran.index("gcc") < ran.index("headpose_edge.kernels") < ran.index("systemctl start")
    assert card.mosquitto.exists()
    assert "evtest" not in ran
    assert (card.config.parent / "credentials").stat().st_mode & 0o777 == 0o700
    assert list(card.boot.parent.iterdir()) == [card.boot]
    assert card.boot.read_bytes() == BOOT.encode()


def test_a_named_broker_needs_no_mosquitto_and_options_stay_text(card):
    source = '/dev/v4l/by-id/a "b" \\ $(c) é'
    assert "mosquitto" not in card.install("--broker=mqtts://fleet.example", "--source", source)
    settings = tomllib.loads(card.config.read_text())
    assert settings["broker"] == [{"url": "mqtts://fleet.example"}]
    assert settings["camera"] == {"source": source}


@pytest.mark.parametrize(
    ("numpy", "others"), [("1.24.2", ["opencv-python-headless<4.12"]), ("2.2.4", [])]
)
def test_the_system_numpy_is_kept(card, numpy, others):
    ran = card.install(NUMPY=numpy)
    constraints = card.current.resolve() / "constraints.txt"
    assert f"--constraint {constraints}" in ran
    assert constraints.read_text().split() == [f"numpy=={numpy}", *others]


def test_an_upgrade_and_an_uninstall_keep_settings_and_state_until_a_purge(card):
    card.install()
    first = card.current.resolve()
    card.config.write_text("# mine")
    queue = card.root / "var/lib/private/headpose/events"
    queue.parent.mkdir(parents=True)
    queue.write_text("unsent")
    assert "mosquitto" not in card.install("--profile", "kiosk")
    assert "kept" in card.result.stderr
    assert card.releases() == [card.current.resolve()] != [first]
    assert "systemctl disable headpose" in card.install("--uninstall")
    left = {path for path in card.root.rglob("*") if path.is_file() and not path.is_symlink()}
    assert left == {card.config, queue, card.boot, card.mosquitto}
    assert (card.config.read_text(), queue.read_text()) == ("# mine", "unsent")
    card.install("--purge")
    assert not card.config.parent.exists()
    assert not queue.parent.exists()
    assert not card.mosquitto.exists()


@pytest.mark.parametrize(
    ("step", "refusal"), [("pip", "pip failed"), ("config", "refused"), ("start", "is back")]
)
def test_a_failed_upgrade_leaves_the_version_that_worked(card, step, refusal):
    card.install()
    working = card.current.resolve()
    ran = card.install(FAILING=step, refusal=refusal)
    assert card.releases() == [card.current.resolve()] == [working]
    assert ran.count("systemctl stop") == ran.count("systemctl start")


def test_kernels_that_cannot_be_built_do_not_stop_an_install(card):
    assert "systemctl start headpose" in card.install(FAILING="kernels")
    assert "just in time" in card.result.stderr


def test_an_upgrade_mends_the_broker_and_the_ignition_of_an_earlier_install(card):
    card.install()
    card.mosquitto.unlink()
    card.boot.write_text("# headpose ignition: begin\n# headpose ignition: end\n")
    ran = card.install()
    assert "evtest" in ran
    assert "try-reload-or-restart mosquitto" in ran
    assert card.mosquitto.exists()
    assert (card.root / "etc/udev/rules.d/70-headpose-ignition.rules").exists()
    assert (card.root / "etc/systemd/system/headpose-ignition@.service").exists()


def test_refused_settings_are_not_left_for_the_next_attempt(card):
    card.install("--broker", "nonsense", FAILING="config", refusal="refused")
    assert not card.config.exists()


def test_boot_fragments_are_added_once_with_a_backup(card):
    card.install("--boot", "camera-v2", "--boot", "watchdog")
    (backup,) = card.boot.parent.glob("config.txt.before-*")
    assert backup.read_bytes() == BOOT.encode()
    assert (card.root / "etc/systemd/system.conf.d/headpose-watchdog.conf").exists()
    card.install("--boot", "camera-v3")
    card.install("--boot", "camera-v3")
    assert len(list(card.boot.parent.glob("config.txt.*"))) == 2
    assert [line for line in card.boot.read_text().splitlines() if line[0] != "#"] == [
        *BOOT.split(),
        *("[all]", "dtparam=watchdog=on"),
        *("[all]", "camera_auto_detect=0", "dtoverlay=imx708"),
    ]


@pytest.mark.parametrize(
    ("options", "environment", "refusal"),
    [
        ([], {"BITS": "32"}, "32-bit, and numba"),
        ([], {"USER_ID": "1000"}, "sudo"),
        ([], {"NOT_A_PI": "1"}, "not Raspberry Pi OS"),
        (["--brokr"], {}, "unknown option --brokr"),
        (["--broker"], {}, "needs a value"),
        (["--profile", "boat"], {}, "vehicle or kiosk"),
        (["--boot", "camera-v9"], {}, "camera-v3"),
        (["--broker", "mqtt://van:hunter2@fleet.example"], {}, "keep passwords out"),
    ],
)
def test_refusals_come_before_any_change(card, options, environment, refusal):
    assert "apt-get install" not in card.install(*options, refusal=refusal, **environment)
    assert not (card.root / "opt").exists()
    assert "hunter2" not in card.result.stderr


def test_a_read_only_root_is_refused(card):
    (card.root / "proc/mounts").write_text("overlayroot / overlay rw,relatime 0 0\n")
    card.install(refusal="would vanish")
