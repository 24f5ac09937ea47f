#!/usr/bin/python3
"""Runs in the guest: each line from the host is a shell command, answered with its result."""

import json
import os
import subprocess

port = os.open("/dev/virtio-ports/agent", os.O_RDWR)  # it can be opened only once
with os.fdopen(port) as commands, os.fdopen(os.dup(port), "w") as answers:
    print(json.dumps([0, "booted"]), file=answers, flush=True)
    for line in commands:
        done = subprocess.run(
            ["bash", "-c", json.loads(line)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        result = [done.returncode, done.stdout.decode(errors="replace")]
        print(json.dumps(result), file=answers, flush=True)
