"""The setup page's web server: the preview's, behind a token, and with requests that change."""

from http import HTTPStatus
from typing import Any

import msgspec

from ..server import PageHandler, PageServer, Refusal
from .access import Access
from .steps import Steps

_LONGEST_BODY = 16_384


class _Handler(PageHandler):
    server: "SetupServer"
    script = "/setup.js"
    _is_last = False

    def do_POST(self) -> None:
        self.answer(self._act)
        if self._is_last:  # only now, so that the answer leaves first
            self.server.access.finish()

    def admit(self) -> None:
        self._check_origin()
        if not self.server.access.admits(self._bearer()):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "open the link that `headpose setup` printed")

    def read(self, path: str) -> Any:
        if path == "/rotation":
            self.admit()
            return {"turn": self.server.steps.suggest_turn()}
        return super().read(path) | {"closes_in": self.server.access.seconds_left}

    def _act(self) -> Any:
        access, body = self.server.access, self._body()
        if self.path == "/session":
            self._check_origin()
            if key := access.redeem(self._bearer(), self.client_address[0]):
                return {"key": key}
            raise Refusal(HTTPStatus.UNAUTHORIZED, "this link has been used, or is an old one")
        self.admit()
        access.touch()
        self._is_last = self.path == "/finish"
        if self._is_last or self.path == "/touch":
            return {}
        if self.path[1:] not in self.server.steps.actions:
            raise Refusal(HTTPStatus.NOT_FOUND, "there is no such step")
        try:
            return self.server.steps.act(self.path[1:], body or b"{}")
        except msgspec.DecodeError as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from error

    def _check_origin(self) -> None:
        """A browser names the page that asks. `https` is for a proxy in front of us."""
        origin, host = self.headers.get("Origin"), self.headers.get("Host")
        if origin not in (None, f"http://{host}", f"https://{host}"):
            raise Refusal(HTTPStatus.FORBIDDEN, "requests from other sites are refused")

    def _bearer(self) -> str:
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 9 and int(length) <= _LONGEST_BODY):
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the request is too long")
        return self.rfile.read(int(length))


class SetupServer(PageServer):
    handler = _Handler

    def __init__(self, host: str, port: int, steps: Steps, access: Access) -> None:
        self.steps, self.access = steps, access
        super().__init__(host, port, steps.snapshot)
