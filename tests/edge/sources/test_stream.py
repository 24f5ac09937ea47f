import base64
import re
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import CameraSettings, live, open_source, stream, tls
from support import needs
from support.broker import wait_until
from support.clips import ffmpeg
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
        camera.logins += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while not camera.stalled:
                jpeg = cv2.imencode(".jpg", np.full(camera.shape, camera.shade, np.uint8))[1]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.size}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
                camera.sent += 1
                time.sleep(camera.interval)
            self.rfile.read()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), NetworkCamera) as server:
        server.stalled, server.shade, server.sent = False, 50, 0
        server.shape, server.interval, server.logins = (48, 64, 3), 0.01, 0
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
    assert stream.Stream(url, CameraSettings()).name == name


@pytest.mark.parametrize("url", ["rstp://van:hunter2@cam/", "rtsp:/van:hunter2@cam/"])
def test_a_mistyped_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="stream URL") as refusal:
        open_source(CameraSettings(source=url))
    assert "hunter2" not in str(refusal.value)


def test_a_stream_that_changes_shape_is_followed(camera):
    with open_source(CameraSettings(source=camera.url)) as source:
        for camera.shape in [(48, 64, 3), (36, 64, 3), (96, 80, 3)]:
            watch(source, lambda frame: frame and frame.pixels.shape == camera.shape)
    assert camera.logins == 1


def test_h264_that_changes_shape_is_followed_too(tmp_path):
    sizes = ["160x120", "320x96", "96x128"]
    for size in sizes:
        ffmpeg(
            "-f", "lavfi", "-i", f"testsrc=s={size}:d=1", "-c:v", "h264", tmp_path / f"{size}.ts"
        )
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send():
            with server.accept()[0] as connection:
                for size in sizes:
                    connection.sendall((tmp_path / f"{size}.ts").read_bytes())

        threading.Thread(target=send, daemon=True).start()
        camera = stream.Stream(f"tcp://127.0.0.1:{server.getsockname()[1]}", CameraSettings())
        camera.open()
        shapes = ["{1}x{0}".format(*camera.read().pixels.shape) for _ in range(60)]
        camera.close()
    assert list(dict.fromkeys(shapes)) == sizes


def test_a_slow_stream_is_not_reopened_for_ever(camera, monkeypatch):
    monkeypatch.setattr(stream, "READ_TIMEOUT_SECONDS", 0.2)
    camera.interval = 0.7
    with open_source(CameraSettings(source=camera.url)) as source:
        for _ in range(4):
            next_frame(source)
    assert camera.logins <= 2


def test_a_stream_that_repeats_one_picture_is_frozen(camera, monkeypatch):
    monkeypatch.setattr(live, "REPEAT_SECONDS", 0.1)
    camera.shade = np.arange(64)[:, None] * 3
    with open_source(CameraSettings(source=camera.url)) as source:
        watch(source, lambda frame: "repeats one picture" in (source.problem or ""))
        assert source.state == "frozen"


@pytest.fixture
def served(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["clip.mkv", "clip.m3u8"])
def test_a_clip_at_a_url_keeps_its_own_pace(served, tmp_path, name):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=96x64:r=10:d=3", "-c:v", "h264", tmp_path / name)
    camera = stream.Stream(f"{served}/{name}", CameraSettings())
    camera.open()
    start = time.monotonic()
    times = [camera.read().seconds for _ in range(5)]
    camera.close()
    assert times[-1] - start >= 0.39


def test_the_address_of_a_snapshot_is_one_lasting_fault(served, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "RETRY_SECONDS", (0.01,))
    cv2.imwrite(str(tmp_path / "now.jpg"), np.zeros((48, 64), np.uint8))
    with open_source(CameraSettings(source=f"{served}/now.jpg")) as source:
        reach_state(source, "slow")
        assert [next(source.frames()) for _ in range(3)] == [None] * 3
        assert "give the address of its video" in source.problem


def certificate(folder, name, subject):
    path = folder / f"{name}.pem"
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -addext subjectAltName={subject}"
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([needs.program("openssl"), *request.split(), *files], check=True)
    return path


@pytest.mark.skipif(tls.avformat_version() < 63, reason="this OpenCV cannot verify certificates")
@pytest.mark.parametrize(
    ("subject", "trusted_by", "problem"),
    [
        ("IP:127.0.0.1", "ca_file", None),
        ("IP:127.0.0.1", "the system", None),
        ("IP:127.0.0.1", "nobody", "self.signed"),
        ("DNS:another-camera", "ca_file", "mismatch"),
    ],
)
def test_https_is_verified(camera, tmp_path, monkeypatch, subject, trusted_by, problem):
    own = certificate(tmp_path, "the|camera;s", subject)
    system = own if trusted_by == "the system" else certificate(tmp_path, "other", "DNS:other")
    monkeypatch.setenv("SSL_CERT_FILE", str(system))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own, own.with_suffix(".key"))
    camera.socket = context.wrap_socket(camera.socket, server_side=True)
    url, ca_file = (
        camera.url.replace("http", "https"),
        str(own) if trusted_by == "ca_file" else None,
    )
    with open_source(CameraSettings(source=url, ca_file=ca_file)) as source:
        reach_state(source, "absent" if problem else "ok")
        assert re.search(f"not trusted.*{problem}" if problem else "^$", source.problem or "")
    assert camera.logins == (0 if problem else 1)


@pytest.mark.parametrize(
    ("version", "url", "ca_file", "message"),
    [
        (59, "https://localhost:1/", None, "cannot verify"),
        (62, "rtsps://127.0.0.1:1/", None, "cannot verify"),
        (63, "rtsps://127.0.0.1:1/", __file__, "not a PEM certificate"),
        (63, "rtsp://127.0.0.1:1/", __file__, "not encrypted"),
        (63, "srt://127.0.0.1:1/", None, "starts with one of"),
    ],
)
def test_a_stream_that_cannot_be_read_safely_is_refused(
    monkeypatch, version, url, ca_file, message
):
    monkeypatch.setattr(tls, "avformat_version", lambda: version)
    with pytest.raises(InputError, match=message):
        stream.Stream(url, CameraSettings(ca_file=ca_file))
