import time

import numpy as np

from headpose_edge.sources import CameraSettings, Frame, live
from support.watching import next_frame, reach_state


class StillEncoder(live.Camera):
    name = "encoder"
    repeats_still_scenes = True

    def open(self):
        pass

    def read(self):
        time.sleep(0.005)
        return Frame(np.indices((48, 64), np.uint8)[1], time.monotonic())

    def close(self):
        pass


def test_an_encoder_may_repeat_an_empty_scene_but_not_a_face(monkeypatch):
    monkeypatch.setattr(live, "REPEAT_SECONDS", 0.02)
    with live.LiveSource(StillEncoder(), CameraSettings()) as source:
        for _ in range(20):
            next_frame(source)
            source.expose_for(None)
        source.expose_for((0, 0, 20, 20))
        reach_state(source, "frozen")
        assert "repeats one picture" in source.problem
