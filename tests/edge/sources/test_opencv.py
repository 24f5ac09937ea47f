import base64
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import CameraSettings, open_source, opencv
from support.broker import wait_until
from support.watching import next_frame, reach_state, watch

PASSWORD = "hunter2@/x"


class NetworkCamera(BaseHTTPRequestHandler):
    """Motion JPEG behind a password. A stalled connection stays open and never speaks again."""

    def do_GET(self):
        camera = self.server
        login = base64.b64encode(f"van:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {login}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while not camera.stalled:
                jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), camera.shade, np.uint8))[1]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.size}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
                camera.sent += 1
                time.sleep(0.01)
            self.rfile.read()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), NetworkCamera) as server:
        server.stalled, server.shade, server.sent = False, 50, 0
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://van:{quote(PASSWORD, safe='')}@{server.address}/video?key=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_stalled_stream_resumes_unaided_and_no_password_is_shown(camera, capfd, caplog):
    caplog.set_level("DEBUG")
    with open_source(CameraSettings(source=camera.url)) as source:
        assert next_frame(source).pixels.shape == (48, 64, 3)
        camera.stalled = True
        reach_state(source, "frozen")
        shown = source.problem + source.describe()
        camera.stalled, camera.shade = False, 200
        watch(source, lambda frame: frame is not None and frame.pixels.mean() > 150)
        assert source.state == "ok"
    assert camera.address in shown
    assert "hunter2" not in shown + caplog.text
    assert capfd.readouterr() == ("", "")


def test_a_slow_reader_gets_the_newest_frame_of_a_stream(camera):
    with open_source(CameraSettings(source=camera.url, rotation=90)) as source:
        next_frame(source)
        camera.shade, sent = 200, camera.sent
        wait_until(lambda: camera.sent > sent + 150)
        pixels = next_frame(source).pixels
        assert pixels.shape == (64, 48, 3)
        assert pixels.mean() > 150


def test_a_wrong_password_is_reported_without_itself(camera, capfd):
    with open_source(CameraSettings(source=f"http://van:hunter2%40@{camera.address}/")) as source:
        reach_state(source, "absent")
        assert "check the address, the password" in source.problem
        assert "hunter2" not in source.problem + capfd.readouterr().err


def test_the_password_can_be_a_credential(camera, tmp_path, monkeypatch):
    (tmp_path / "headpose_camera").write_text(PASSWORD + "\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    url = f"http://van@{camera.address}/"
    with open_source(CameraSettings(source=url, password_file="camera")) as source:
        next_frame(source)
    with pytest.raises(InputError, match="no such file"):
        open_source(CameraSettings(source=url, password_file="other"))
    with pytest.raises(InputError, match="with a user only"):
        open_source(CameraSettings(source=camera.url, password_file="camera"))


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://van:secret@cam:554/live", "rtsp://cam:554"),
        ("RTSP://van:se@cret@cam/live", "rtsp://cam"),
        ("rtsp://cam/user=van&password=secret", "rtsp://cam"),
        ("http://cam?token=secret", "http://cam"),
        ("rtsp://van:se/cret@cam/live", "rtsp://..."),
    ],
)
def test_a_stream_is_named_without_its_secrets(url, name):
    assert opencv.Stream(url, CameraSettings()).name == name


@pytest.mark.parametrize("url", ["rstp://van:hunter2@cam/", "rtsp:/van:hunter2@cam/"])
def test_a_mistyped_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="stream URL") as refusal:
        open_source(CameraSettings(source=url))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", [987, "987", "/dev/video987", "/dev/v4l/by-id/none", "/dev/cab"])
def test_a_missing_usb_camera_is_waited_for(name):
    with open_source(CameraSettings(source=name)) as source:
        reach_state(source, "absent")
        assert source.live
        assert "plug it in" in source.problem


def test_a_frame_that_opencv_flattened_gets_its_shape_back(monkeypatch):
    picture = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    capture = Mock(
        read=lambda: (True, picture.reshape(1, -1)), get={cv2.CAP_PROP_FRAME_HEIGHT: 48.0}.get
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    assert np.array_equal(opencv.UsbCamera(0, CameraSettings()).read().pixels, picture)
