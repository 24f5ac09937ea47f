"""The real service on a thread, seeing whatever the test last put in its `faces` and `pixels`."""

import http.client
import io
import json
import threading
import time
from contextlib import ExitStack, closing

from headpose_edge.service.config.loading import load_config
from headpose_edge.service.process import open_service
from headpose_edge.sources import Frame
from support.scenes import ROOM, face
from support.scripted import ScriptedSource, ScriptedTracker

PREVIEW = "[preview]\nenabled = true\nport = 0\n"


class Stage:
    """Its clock runs `pace` times too fast. Clearing `running` hangs the frame loop."""

    def __init__(self, folder, settings, pace=4):
        self.config, self.state = folder / "config.toml", folder / "state"
        self.config.write_text(settings)
        self.faces, self.pixels, self.fault, self.fps = [face()], ROOM, None, 25
        self.running = threading.Event()
        self.running.set()
        self.source = ScriptedSource(self._frames, live=True)
        self._pace = pace
        self._output = io.StringIO()
        self._stack = ExitStack()
        self.operator = self._stack.enter_context(
            open_service(
                lambda: load_config(self.config),
                self.state,
                self._make_tracker,
                lambda settings: self.source,
                {"path": str(self.config), "flags": {}},
                self._output,
            )
        )
        self._thread = threading.Thread(target=self.operator.service.run)
        self._thread.start()

    @property
    def port(self):
        return self.operator.preview.port

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def ask(self, command):
        return self.operator.handlers()[command]()

    def sent(self, topic):
        messages = map(json.loads, self._output.getvalue().split("\n")[:-1])
        return [message for message in messages if message["topic"].endswith(f"/{topic}")]

    def _make_tracker(self, config):
        tracker = ScriptedTracker(None)
        tracker.update = lambda pixels, seconds: self.faces
        return tracker

    def _frames(self, source):
        seconds = time.monotonic()
        while self.running.wait():
            fault = self.fault
            source.state, source.problem = ("absent", fault) if fault else ("ok", None)
            if self.fps < 4:  # as a live source does between two frames
                yield None
            time.sleep(1 / self.fps)
            seconds += self._pace / self.fps
            yield None if fault else Frame(self.pixels, seconds)

    def close(self):
        self.operator.service.stop()
        self.running.set()
        self._thread.join()
        self._stack.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


def request(port, path, body=None, **headers):
    """A GET, or with a body a POST. Gives the status and the answer."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        if body is None:
            client.request("GET", path, headers=headers)
        else:
            client.request("POST", path, body if type(body) is str else json.dumps(body), headers)
        response = client.getresponse()
        is_json = response.getheader("Content-Type").startswith("application/json")
        return response.status, (json.loads if is_json else bytes)(response.read())
