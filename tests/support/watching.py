"""Reading a live source until something happens."""

import time

from support.broker import PATIENCE


def watch(source, condition):
    """The first item of the source, a frame or None, for which the condition holds."""
    deadline = time.monotonic() + PATIENCE
    for frame in source.frames():
        if condition(frame):
            return frame
        assert time.monotonic() < deadline, f"still {source.state}: {source.problem}"
    raise AssertionError("the source ended")


def next_frame(source):
    return watch(source, lambda frame: frame is not None)


def reach_state(source, state):
    watch(source, lambda frame: source.state == state)
