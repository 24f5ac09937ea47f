"""The name and the client id under which a run publishes. A recording never takes a camera's."""

import hashlib
import secrets
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...system import board
from ..settings import BrokerSettings
from .connection import BrokerError, Connection

_RECORDING = "-recording"
_ANSWER_SECONDS = 10.0
_RETAINED_SECONDS = 0.1  # for a broker that sends what it has retained after its answer


class Identity(NamedTuple):
    device: str
    token: str  # differs between boards and between state folders
    is_recording: bool = False
    on_trial: bool = False  # a recording keeps its name only where no camera has it

    def client_id(self, broker: BrokerSettings) -> str:
        """Clients with one id evict each other.

        It survives a restart, so that the broker ends a dead session, and sends its will, before
        the new session says `online` rather than after.
        """
        if broker.client_id:
            return broker.client_id + _RECORDING * self.is_recording
        return f"{self.device}-{self.token}"

    def renamed(self) -> "Identity":
        return self._replace(device=self.device + _RECORDING, on_trial=False)


def identify(device: str, state: Path | None, is_recording: bool, named: bool) -> Identity:
    """`named` is whether `device` was chosen for this recording, and not for a camera."""
    service = bytes(state.absolute()) if state else secrets.token_bytes(8)
    token = hashlib.sha256(board.device_name().encode() + service).hexdigest()[:8]
    identity = Identity(device, token, is_recording, on_trial=is_recording)
    if is_recording and (not named or device == board.device_name()):
        return identity.renamed()
    return identity


def is_a_cameras_status(payload: bytes) -> bool:
    try:
        return not msgspec.json.decode(payload, type=dict).get("recording")
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False


def belongs_to_a_camera(connection: Connection, base: str) -> bool:
    """Judged by what the broker has retained under that name."""
    for topic in ("availability", "status"):
        connection.subscribe(f"{base}/{topic}")
    receipt = connection.ask_for_receipt(base)
    deadline = time.monotonic() + _ANSWER_SECONDS
    while not any(answer.message_id == receipt for answer in connection.answers):
        if time.monotonic() > deadline:
            raise BrokerError("it does not answer a subscription")
        connection.exchange(0.25)
    deadline = time.monotonic() + _RETAINED_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        connection.exchange(left)
    retained = {each.topic.rpartition("/")[2]: each.payload for each in connection.received}
    return retained.get("availability") == b"online" or is_a_cameras_status(
        retained.get("status", b"")
    )
