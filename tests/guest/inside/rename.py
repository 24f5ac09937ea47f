"""Renames the device through `headpose setup`, as its page would, and prints the answer."""

import json
import re
import subprocess
import sys
from urllib.request import Request, urlopen


def post(path, secret, body):
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
    return json.load(urlopen(Request(address + path, json.dumps(body).encode(), headers)))


command = ["headpose", "setup", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as setup:
    try:
        links = (re.search(r"(http://\S+/)#(\S+)", line) for line in setup.stdout)
        address, token = next(filter(None, links)).groups()
        key = post("session", token, {})["key"]
        print(json.dumps(post("identity", key, {"profile": "vehicle", "device": sys.argv[1]})))
    finally:
        setup.terminate()
