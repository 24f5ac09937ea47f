"""A network camera on the guest's loopback, for Bookworm, whose libcamera has no virtual one."""

import itertools
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        files = sorted(Path("/opt/frames").iterdir(), key=lambda file: int(file.stem))
        for jpeg in itertools.cycle(file.read_bytes() for file in files):
            self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
            time.sleep(0.1)


ThreadingHTTPServer(("127.0.0.1", 8090), Camera).serve_forever()
