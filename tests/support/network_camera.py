"""A Motion JPEG camera on loopback, showing whatever the test last put in `pixels`."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        camera, count = self.server, 0
        with suppress(OSError):
            while camera.pixels is not None:
                count += 1  # a real sensor never gives the same picture twice
                jpeg = cv2.imencode(".jpg", cv2.add(camera.pixels, (count % 3,) * 4))[1]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.size}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
                time.sleep(1 / camera.fps)

    def log_message(self, *arguments):
        pass


class NetworkCamera(ThreadingHTTPServer):
    def __init__(self, pixels, fps=15):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pixels, self.fps = pixels, fps
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.pixels = None
        self.shutdown()
        super().server_close()
