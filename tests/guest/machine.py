"""An emulated guest without a network, which runs shell commands and can lose its power."""

import json
import select
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE = 3600  # seconds on this machine's clock, which may be busy with other work
# Kernels compiled outside the emulator must suit the processor inside it.
PROCESSOR = "Nehalem"


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def renew_disks(self):
        subprocess.run(
            ["cp", "--sparse=always", "disk.img", "run.img"], cwd=self.folder, check=True
        )
        with (self.folder / "spare.img").open("wb") as spare:
            spare.truncate(2**28)

    def run_unbooted(self, command):
        """Run in a chroot of the guest's disk, which is over ten times faster than emulation."""
        private = ["unshare", "--mount", "--net", "--pid", "--fork"]
        done = subprocess.run(
            [*private, "bash", HERE / "enter_disk.sh", PROCESSOR.lower(), command],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return _checked(command, done.returncode, done.stdout)

    def boot(self, kernel_options=""):
        self.process = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-cpu", PROCESSOR, "-m", "512", "-no-reboot"),
                # Its clock counts 2 ns an instruction, so a busy host trips none of its timeouts.
                *("-accel", "tcg", "-icount", "shift=1"),
                *("-nodefaults", "-display", "none", "-nic", "none", "-serial", "file:console.log"),
                *("-kernel", "vmlinuz", "-initrd", "initrd.img", "-device", "virtio-rng"),
                *("-append", f"root=/dev/vda rw console=ttyS0 mitigations=off {kernel_options}"),
                *("-drive", "if=virtio,format=raw,file=run.img"),
                *("-drive", "if=virtio,format=raw,file=spare.img"),
                *("-device", "virtio-serial", "-chardev", "stdio,id=agent,signal=off"),
                *("-device", "virtserialport,chardev=agent,name=agent"),
            ],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._answer("the boot")

    def cut_power(self):
        """Whatever the guest's kernel has not yet written to its disk is lost."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def wait_for_power_off(self):
        self.process.wait(PATIENCE)
        self.cut_power()

    def attempt(self, command):
        """The command's exit status and output."""
        self.process.stdin.write(json.dumps(command).encode() + b"\n")
        self.process.stdin.flush()
        return self._answer(command)

    def run(self, command):
        return _checked(command, *self.attempt("set -e\n" + command))

    def wait_until(self, command):
        deadline = time.monotonic() + PATIENCE
        while self.attempt(f"for _ in 1 2 3; do {command} && exit; sleep 2; done; false")[0]:
            assert time.monotonic() < deadline, f"gave up waiting for `{command}`"

    def _answer(self, what):
        answered = select.select([self.process.stdout], [], [], PATIENCE)[0]
        line = self.process.stdout.readline() if answered else b""
        if not line:
            raise RuntimeError(f"no answer to {what}; see {self.folder / 'console.log'}")
        return json.loads(line)


def _checked(command, status, output):
    assert status == 0, f"`{command}` exited with {status}:\n{output}"
    return output.strip()
