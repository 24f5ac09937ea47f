"""What is done to the guest, in order. Each step asserts, and returns a line for the report."""

import json
import re
import shlex

from guest_service import ROOT, GuestService

STEPS = (
    "install",
    "released_version",
    "upgrade",
    "first_boot",
    "operators",
    "failed_upgrade",
    "loose_cable",
    "watchdog",
    "damaged_build",
    "power_cuts",
    "stop",
    "bad_config",
    "usb_camera",
    "read_only_root",
    "delivery",
    "ignition",
    "setup",
    "uninstall",
)
CONFIG = "/etc/headpose/config.toml"
INSTALL = "PIP_NO_INDEX=1 PIP_FIND_LINKS=/opt/wheels /opt/checkout/install.sh"
VIVID = "/sys/bus/platform/drivers/vivid"
# Every turn of the head raises an alert, and the fleet's broker is out of reach.
FLEET_SETTINGS = """
[[broker]]
url = "mqtt://127.0.0.1:1884"
username = "van"
password_file = "fleet"
topics = ["event"]

[vehicle]
long_glance_seconds = 0.2

[events]
dwell_seconds = 0.1
"""


def start_release(folder):
    """The installer's last step, which had no running systemd in the chroot."""
    script = f"source /opt/checkout/install.sh; name_paths ''; release={folder}; start_release"
    return f"bash -c {shlex.quote(script)}"


class Trial(GuestService):
    def __init__(self, machine, has_picamera, cuts, quick):
        super().__init__(machine)
        self.has_picamera, self.cuts, self.quick = has_picamera, cuts, quick
        source = "picamera" if has_picamera else "http://127.0.0.1:8090/"
        self.install_command = (
            f"{INSTALL} --profile vehicle --source {source} --boot ignition-shutdown"
        )

    def install(self):
        run = self.machine.run_unbooted
        run("tar -x -C /opt; bash /opt/checkout/tests/guest/inside/attach_camera.sh")
        assert "The kernels are in" in run(self.install_command)
        where = "import numpy, cv2; print(numpy.__file__, numpy.__version__, cv2.__version__)"
        file, numpy, opencv = run(f"/opt/headpose/current/bin/python -c '{where}'").split()
        assert file.startswith("/usr/lib/python3/"), file
        run(f"{INSTALL} --purge; rm /etc/systemd/system/headpose* /etc/udev/rules.d/*headpose*")
        return f"it kept the system's numpy {numpy}, and took OpenCV {opencv}"

    def released_version(self):
        self.machine.run_unbooted(
            "mkdir /opt/released; tar -x -f /opt/released.tar -C /opt/released;"
            f"{self.install_command.replace('checkout', 'released')};"
            f"printf %s {shlex.quote(FLEET_SETTINGS)} >>{CONFIG};"
            f"sed -i '/^source/a fps = 10' {CONFIG};"
            "echo hunter2 >/etc/headpose/credentials/fleet"
        )
        self._boot()
        self.witnessed += map(json.loads, self._messages("event", '"seq":', 3))
        return f"it runs in {self._peak_mib()} MiB, and has events queued for the fleet"

    def upgrade(self):
        """In the guest's 512 MB, beside the running service, unless the trial is quick."""
        settings, run = self.run(f"cat {CONFIG}"), self.run
        if self.quick:
            self.run("sync")
            self.machine.cut_power()
            run = self.machine.run_unbooted
        assert "The kernels are in" in run(self.install_command)
        assert run(f"cat {CONFIG}") == settings
        assert len(run("ls -d /opt/headpose/release-*").split()) == 1
        assert self.quick or not self.run("journalctl -q -k | grep -i 'out of memory' || true")
        return "the settings are kept"

    def first_boot(self):
        self._boot()
        self._sees_faces()
        assert self._build_in_use().startswith("/opt/headpose/")
        assert not self.run("ls -A /var/cache/headpose/")
        assert "may still run" not in self.run("journalctl -b -t headpose") or not self.has_picamera
        assert self.run(f"stat -c %u /proc/{self._unit('MainPID')}") != "0"
        self.run("systemctl reload headpose; sync")
        exposure = re.findall(r"\d+\.\d", self.run("systemd-analyze security headpose"))[-1]
        assert float(exposure) <= 2.5
        lines = len(self.run("journalctl -q -b -t headpose").splitlines())
        assert lines < 12
        return (
            f"left, front and right arrive; {self._peak_mib()} MiB; exposure {exposure};"
            f" {lines} lines in the journal"
        )

    def operators(self):
        process = self._unit("MainPID")
        status, findings = self.machine.attempt("headpose doctor")
        (fault,) = re.findall("^FAIL.*", findings, re.MULTILINE)
        assert status == 1 and "1884: unreachable" in fault, findings
        bench = json.loads(self.run("headpose bench --frames 10 --json"))
        assert bench["scenes"]["one face"]["frames_with_a_face"]
        self.run(f"""sed -i '1i model = "/etc/hostname"' {CONFIG}""")
        assert self.machine.attempt("systemctl reload headpose")[0]
        self.run(f"sed -i 1d {CONFIG}; journalctl -t headpose | grep 'reload refused'")
        assert json.loads(self.run("headpose status"))["camera"] == "ok"
        assert self._unit("MainPID") == process
        return "doctor finds the fleet's broker out of reach; bench runs; a bad model is refused"

    def setup(self):
        process = self._unit("MainPID")
        answer = self.run("python3 /opt/checkout/tests/guest/inside/rename.py van-9")
        assert json.loads(answer.splitlines()[-1])["warning"] is None, answer
        assert self._unit("MainPID") != process
        self.run(f"grep van-9 {CONFIG}; test $(stat -c %a {CONFIG}) = 644")
        self.run("mosquitto_sub -W 90 -C 1 -t headpose/van-9/pose")
        return "the page renamed the device, and restarted the service"

    def failed_upgrade(self):
        working = self.run("realpath /opt/headpose/current")
        broken = "/opt/headpose/release-broken"
        self.run(f"mkdir -p {broken}/bin; ln -s /bin/false {broken}/bin/headpose")
        assert "the one before it is back" in self.machine.attempt(start_release(broken))[1]
        assert self.run("realpath /opt/headpose/current") == working
        self._sees_faces()
        return "a version that does not start gives way to the one before it"

    def loose_cable(self):
        if not self.has_picamera:
            return "skipped, as Bookworm has no virtual camera"
        process = self._unit("MainPID")
        descriptors = []
        for _ in range(3):
            self.run("touch /run/loose-cable")
            self._camera_becomes("frozen")
            self.run("touch /run/unplugged")
            self._camera_becomes("unplugged")
            self.run("sleep 2; rm /run/loose-cable /run/unplugged")
            self._camera_becomes("ok")
            descriptors.append(int(self.run(f"ls /proc/{process}/fd | wc -l")))
        assert descriptors[-1] <= descriptors[0] + 1, descriptors  # one may be dialling the fleet
        return f"frozen, unplugged and recovered three times, with {descriptors} descriptors"

    def watchdog(self):
        process = self._unit("MainPID")
        self.run(f"kill -STOP {process}")
        self.machine.wait_until(f"! test -e /proc/{process}")
        self.run("journalctl -u headpose | grep 'Watchdog timeout'")
        self._sees_faces()
        return "a stopped process was replaced"

    def damaged_build(self):
        if self.quick:
            return "skipped, as the trial is quick"
        build = self._build_in_use()
        self.run(f"systemctl stop headpose; truncate -s 9000 {build}; systemctl start headpose")
        self._sees_faces()
        assert self._build_in_use().startswith("/var/cache/")
        self.run("sync")
        return "the service built its kernels again, inside its sandbox"

    def power_cuts(self):
        for cut in range(self.cuts):
            self._cut_after_events(3 + cut % 2)
        self._keeps_a_lasting_subscribers_events()
        return f"{self.cuts} just after an event, and one with a lasting subscriber away"

    def stop(self):
        self._sees_faces()
        self.run("systemctl stop headpose")
        asked, ended = (
            int(self._unit(f"{moment}TimestampMonotonic")) / 1e6
            for moment in ("ActiveExit", "InactiveEnter")
        )
        assert self._unit("Result") == "success"
        assert 0 < ended - asked < 2, ended - asked
        self._messages("availability", "offline")
        assert not re.search("Traceback|Exception|anyway", self.run("journalctl -b -t headpose"))
        return f"clean, in {ended - asked:.2f} s of the guest's clock"

    def bad_config(self):
        self.run(f"echo 'misspelt = 1' >>{CONFIG}; systemctl start headpose || sleep 3")
        assert (self._unit("ActiveState"), self._unit("ExecMainStatus")) == ("failed", "78")
        self.run(f"journalctl -t headpose | grep misspelt; sed -i /misspelt/d {CONFIG}")
        return "the key is named, and the service is not restarted"

    def usb_camera(self):
        """The kernel's vivid driver is a V4L2 webcam that shows a test pattern."""
        self.run(f"cp {CONFIG} /run; sed -i 's/^source = .*/source = 0/' {CONFIG}")
        self.run(start_release("$(realpath /opt/headpose/current)"))
        process = self._unit("MainPID")
        self._camera_becomes("absent")
        self.run("modprobe vivid node_types=1 num_inputs=1 input_types=0")
        self._camera_becomes("ok")
        self.run(f"echo vivid.0 >{VIVID}/unbind")
        self._camera_becomes("unplugged")
        self.run(
            f"kill -STOP {process}; echo vivid.0 >{VIVID}/bind; udevadm settle;"
            f"systemd-run -u rival v4l2-ctl --stream-mmap; sleep 1; kill -CONT {process}"
        )
        self._camera_becomes("busy")
        self.run("systemctl stop rival")
        self._camera_becomes("ok")
        assert self._unit("MainPID") == process
        self.run(f"systemctl stop headpose; cp /run/config.toml {CONFIG}")
        return "absent, unplugged and busy are reported and recovered"

    def read_only_root(self):
        """Runs the recipe's own commands, as far as they need no raspi-config."""
        recipe = (ROOT / "firmware_config/read-only-root.md").read_text()
        commands = "".join(re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)[:2])
        self.run(commands.replace("sudo ", "").replace("mmcblk0p3", "vdb") + "sync")
        self._boot("overlayroot=tmpfs:recurse=0")
        assert self.run("findmnt -no FSTYPE /") == "overlay"
        assert "would vanish" in self.machine.attempt(INSTALL)[1]
        self._keeps_a_lasting_subscribers_events()
        return "one more power cut, under the overlay"

    def delivery(self):
        """The fleet's broker lets the van in only once the office has subscribed."""
        self.run(
            "cd /run; mosquitto_passwd -c -b passwords office office;"
            "printf 'user root\nlistener 1884 127.0.0.1\npassword_file /run/passwords' >fleet.conf;"
            "systemd-run -u fleet -p Type=notify mosquitto -c /run/fleet.conf;"
            "systemd-run -p StandardOutput=file:/run/fleet.log"
            " mosquitto_sub -p 1884 -u office -P office -q 1 -t 'headpose/+/event';"
            "sleep 3; mosquitto_passwd -b passwords van hunter2; systemctl kill -s HUP fleet"
        )
        self.machine.wait_until("""grep '"seq":' /run/fleet.log | grep -q '"late":false'""")
        lines = self.run("""grep '"seq":.*}$' /run/fleet.log""")
        events = [json.loads(line) for line in lines.splitlines()]
        assert len({event["stream"] for event in events}) == 1
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        for event in self.witnessed:
            assert event | {"late": True} in events, f"lost: {event}"
        assert "hunter2" not in self.run("journalctl -t headpose")
        ended = sum(bool(event.get("interrupted")) for event in events)
        return (
            f"{len(events)} events in order, with all {len(self.witnessed)} seen just before a cut;"
            f" {ended} ended as interrupted"
        )

    def ignition(self):
        """The key goes down before logind can know of its device, as during a boot."""
        press = "python3 /opt/checkout/tests/guest/inside/ignition.py"
        self.run(f"modprobe uinput; modprobe evdev; {press} 2")
        self.run("journalctl -b -u 'headpose-ignition@*' | grep -i skipped")
        self.run(f"systemd-run {press} 600")
        self.machine.wait_for_power_off()
        self._boot()
        self.run("journalctl -b -1 -u 'headpose-ignition@*' | grep -i 'start' | sed -n 2p | grep .")
        return "cranking is let pass; an ignition that is off shuts the guest down"

    def uninstall(self):
        self.run(f"{INSTALL} --uninstall; test -s {CONFIG}; ls /var/lib/headpose/*.*")
        self.run("test ! -e /opt/headpose; test ! -e /usr/local/bin/headpose")
        assert self._unit("LoadState") == "not-found"
        self.run(f"{INSTALL} --purge; test ! -e /etc/headpose")
        assert not self.run("ls -A /var/lib/private/headpose")
        return "settings and state stay until --purge"
