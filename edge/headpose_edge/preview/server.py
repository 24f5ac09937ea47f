"""The preview's web server. It only shows: no request changes anything."""

import json
import logging
import re
import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any

import numpy as np

from ..attention.observation import Observation
from ..attention.settings import AttentionSettings
from ..attention.zones import Zones
from ..errors import InputError
from .settings import PreviewSettings
from .snapshots import Snapshots

log = logging.getLogger(__name__)

# A site that points its own name at 127.0.0.1 would otherwise see the camera through the user's
# browser. Any port will do, since a tunnel may change it.
_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


class Preview:
    """Serves the page at `url` until it is closed. Unless enabled, it opens nothing."""

    def __init__(
        self,
        settings: PreviewSettings,
        attention: AttentionSettings | None = None,
        device: str = "",
    ) -> None:
        self._snapshots = Snapshots()
        self._server: _Server | None = None
        self.url: str | None = None
        if not settings.enabled:
            return
        layout = _layout(attention or AttentionSettings(), device)
        try:
            self._server = _Server(settings.port, self._snapshots, layout)
        except OSError as error:
            raise InputError(
                f"cannot serve the preview on port {settings.port}: {error.strerror}; "
                "set another as preview.port"
            ) from error
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/"

    def show(self, pixels: np.ndarray | None, observation: Observation) -> None:
        """Offer a frame, or None when the camera has none. It is copied only for a watcher."""
        self._snapshots.offer(pixels, observation)

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None


def _layout(settings: AttentionSettings, device: str) -> dict[str, Any]:
    return {
        "device": device,
        "profile": settings.profile,
        "region": settings.subject.region,
        "ignore": settings.subject.ignore,
        "zones": [zone._asdict() for zone in Zones(settings).all],
    }


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, snapshots: Snapshots, layout: dict[str, Any]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.snapshots = snapshots
        self.layout = layout
        self.is_closed = False
        self._thread = threading.Thread(target=self._serve, name="preview", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self.is_closed:  # serve_forever would wake twice a second
            self.handle_request()

    def close(self) -> None:
        self.is_closed = True
        with suppress(OSError):
            socket.create_connection(self.socket.getsockname(), timeout=1).close()  # wakes it
        self._thread.join(1)
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a preview request failed", exc_info=True)  # mostly a tab that was closed


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not _LOOPBACK_HOST.fullmatch(self.headers.get("Host", "")):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", b"Open the preview as localhost.\n")
        elif path in _FILES:
            name, kind = _FILES[path]
            self._send(HTTPStatus.OK, kind, files(__package__).joinpath(name).read_bytes())
        elif path != "/snapshot":
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There is no such page.\n")
        elif snapshot := self.server.snapshots.take():
            body = json.dumps(snapshot | {"layout": self.server.layout}).encode()
            self._send(HTTPStatus.OK, "application/json", body)
        else:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, "text/plain", b"No frame came.\n")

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
