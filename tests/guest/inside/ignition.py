"""Stands in for gpio-shutdown's input device, with its key already down for so many seconds."""

import fcntl
import os
import struct
import subprocess
import sys
import time

UI_DEV_CREATE, UI_DEV_SETUP, UI_SET_EVBIT, UI_SET_KEYBIT = (
    0x5501,
    0x405C5503,
    0x40045564,
    0x40045565,
)
EV_SYN, EV_KEY, KEY_POWER = 0, 1, 116


def set_key(down):
    for event in ((EV_KEY, KEY_POWER, down), (EV_SYN, 0, 0)):
        os.write(device, struct.pack("qqHHi", 0, 0, *event))


subprocess.run(["udevadm", "control", "--stop-exec-queue"], check=True)
device = os.open("/dev/uinput", os.O_WRONLY)
fcntl.ioctl(device, UI_SET_EVBIT, EV_KEY)
fcntl.ioctl(device, UI_SET_KEYBIT, KEY_POWER)
fcntl.ioctl(device, UI_DEV_SETUP, struct.pack("8x80sI", b"soc:shutdown_button@11", 0))
fcntl.ioctl(device, UI_DEV_CREATE)
set_key(True)
subprocess.run(["udevadm", "control", "--start-exec-queue"], check=True)
time.sleep(float(sys.argv[1]))
set_key(False)
time.sleep(10)
