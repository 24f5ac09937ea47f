"""Making clips for tests."""

import subprocess

from support import needs


def ffmpeg(*arguments):
    subprocess.run([needs.program("ffmpeg"), "-v", "error", *map(str, arguments)], check=True)
