"""The page's web server. As the preview it only shows: no request changes anything."""

import logging
import re
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any

import msgspec

from ..errors import InputError

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"

# A site that points its own name at 127.0.0.1 would otherwise see the camera through the user's
# browser. Any port will do, since a tunnel may change it.
_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FILES = {f"/{file.name}": file for file in (files(__package__) / "page").iterdir()}
_KINDS = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class PageHandler(BaseHTTPRequestHandler):
    server: "PageServer"
    timeout = 10
    script = "/preview.js"

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if file := _FILES.get({"/": "/index.html", "/main.js": self.script}.get(path, path)):
            self._send(HTTPStatus.OK, _KINDS[file.name.rpartition(".")[2]], file.read_bytes())
        else:
            self.answer(lambda: self.read(path))

    def read(self, path: str) -> Any:
        self.admit()
        if path != "/snapshot":
            raise Refusal(HTTPStatus.NOT_FOUND, "there is no such page")
        return self.server.snapshot()

    def admit(self) -> None:
        if not _LOOPBACK_HOST.fullmatch(self.headers.get("Host", "")):
            raise Refusal(HTTPStatus.FORBIDDEN, "open the preview as localhost")

    def answer(self, work: Callable[[], Any]) -> None:
        try:
            status, result = HTTPStatus.OK, work()
        except Refusal as refusal:
            status, result = refusal.status, {"error": str(refusal)}
        except InputError as error:
            status, result = HTTPStatus.CONFLICT, {"error": str(error)}
        self._send(status, "application/json", msgspec.json.encode(result))

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Ten requests a second do not belong in the journal."""


class PageServer(ThreadingTCPServer):
    """Serves from a thread of its own until it is closed. Raises OSError if it cannot listen."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 32  # a browser asks for all the scripts at once
    handler = PageHandler

    def __init__(self, host: str, port: int, snapshot: Callable[[], dict[str, Any]]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), self.handler)
        self.port: int = self.server_address[1]
        self.snapshot = snapshot
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, name="page", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._is_closed:  # serve_forever would wake twice a second
            self.handle_request()

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):
            socket.create_connection(self.socket.getsockname()[:2], timeout=1).close()  # wakes it
        self._thread.join(1)
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        is_closed_tab = isinstance(sys.exception(), OSError)
        log.log(logging.DEBUG if is_closed_tab else logging.ERROR, "request failed", exc_info=True)


def open_preview(port: int, snapshot: Callable[[], dict[str, Any]]) -> PageServer:
    try:
        server = PageServer(LOOPBACK, port, snapshot)
    except OSError as error:
        raise InputError(
            f"cannot serve the preview on port {port}: {error.strerror}; "
            "set another as preview.port"
        ) from error
    log.info("the preview is at http://%s:%d/", LOOPBACK, server.port)
    return server
