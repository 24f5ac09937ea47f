"""Watching the service in the guest, as its owner would."""

import json
import shlex

from machine import HERE

ROOT = HERE.parents[1]
POSES = ("front", "left", "front", "right")


class GuestService:
    def __init__(self, machine):
        self.machine, self.run = machine, machine.run
        self.witnessed = []  # events that the local broker showed just before a power cut

    def _boot(self, kernel_options=""):
        self.machine.cut_power()
        self.machine.boot(kernel_options)
        self.run("systemctl is-system-running --wait || true; systemctl is-active headpose")

    def _cut_after_events(self, count, pause=0):
        """An event is stored before it is sent, so whatever the local broker shows must last."""
        self.witnessed += map(json.loads, self._messages("event", '"seq":', count))
        if pause:
            self.run(f"sleep {pause}")
        self._boot()

    def _keeps_a_lasting_subscribers_events(self):
        subscriber = "mosquitto_sub -c -i office -q 1 -t 'headpose/+/event'"
        self.run(f"{subscriber} -E")
        self._cut_after_events(3, pause=0.5)
        kept = self.run(f"{subscriber} -W 5 2>/dev/null || true").splitlines()
        for event in self.witnessed[-3:]:
            assert event in map(json.loads, kept), f"Mosquitto lost {event}"

    def _unit(self, name):
        return self.run(f"systemctl show --value -p {name} headpose")

    def _messages(self, topic, text, count=1):
        subscriber = f"mosquitto_sub -W 90 -t 'headpose/+/{topic}' 2>/dev/null"
        return self.run(f"grep -F -m {count} {shlex.quote(text)} < <({subscriber})").splitlines()

    def _camera_becomes(self, state):
        self._messages("status", f'"camera":"{state}"')

    def _sees_faces(self):
        for pose in POSES[1:]:
            self._messages("pose", f'"pose":"{pose}"')

    def _build_in_use(self):
        """The path of the built kernels in the service, which must hold no LLVM."""
        files = self.run(f"awk '{{print $6}}' /proc/{self._unit('MainPID')}/maps | sort -u").split()
        assert not [file for file in files if "llvmlite" in file or "numba" in file]
        (build,) = [file for file in files if "/kernels-" in file]
        return build

    def _peak_mib(self):
        return int(self.run(f"grep VmHWM /proc/{self._unit('MainPID')}/status").split()[1]) // 1024
