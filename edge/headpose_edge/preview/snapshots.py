"""Handing frames from the frame loop to whoever is watching, and only then."""

import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from ..attention.events import Event
from ..attention.observation import Observation
from ..errors import InputError
from ..face import Face
from ..vision.rotation import to_matrix

Snapshot = dict[str, Any]

_RECENT_EVENTS = 40
_LONGEST_SIDE = 960
_JPEG_QUALITY = 80
_PATIENCE_SECONDS = 2.5  # a camera that is silent for longer has a fault to show


class _Moment(NamedTuple):
    pixels: np.ndarray | None
    observation: Observation
    events: list[Event]
    status: dict[str, Any]


class Snapshots:
    """A watcher asks, the frame loop copies its next frame, and the watcher's thread encodes it.

    `describe` gives the service's status, and is called on the frame loop.
    """

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        self._describe = describe
        self._events: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self._lock = threading.Lock()
        self._watchers: list[Future[_Moment]] = []

    def offer(self, pixels: np.ndarray | None, observation: Observation) -> None:
        """`pixels` is None while the camera has no frame."""
        if observation.events:
            self._events.extend(observation.events)
        if not self._watchers:
            return
        status = self._describe()
        if pixels is None and status["camera"] in ("ok", "slow"):
            return  # only the wait between two frames of a slow camera
        copy = None if pixels is None or observation.paused else pixels.copy()
        moment = _Moment(copy, observation, list(self._events), status)
        with self._lock:
            for watcher in self._watchers:
                watcher.set_result(moment)
            self._watchers.clear()

    def take(self) -> Snapshot:
        """The next frame, with what is known of it."""
        asked = time.monotonic()
        pixels, observation, events, status = self._next_moment()
        waited = time.monotonic() - asked
        snapshot = observation.as_json()
        for described, seen in zip(snapshot["faces"], observation.seen, strict=True):
            described["nose"] = _nose(seen)
        return snapshot | {
            "picture": None if pixels is None else _picture(pixels),
            "seconds": observation.seconds,
            "waited": waited,  # lets the page tell a slow camera from a slow link
            "alerts": observation.alerts,
            "events": events,
            "status": status,
        }

    def _next_moment(self) -> _Moment:
        watcher: Future[_Moment] = Future()
        with self._lock:
            self._watchers.append(watcher)
        try:
            return watcher.result(_PATIENCE_SECONDS)
        except TimeoutError:
            with self._lock:
                self._watchers = [other for other in self._watchers if other is not watcher]
            raise InputError("the service gives no frame") from None


def _nose(face: Face) -> list[float] | None:
    """Where it points in the picture, whose y points down."""
    if face.yaw is None:
        return None
    forward = to_matrix(face.yaw, face.pitch or 0.0, face.roll or 0.0)[:2, 2]
    return (forward * (1, -1)).round(3).tolist()


def _picture(pixels: np.ndarray) -> dict[str, Any]:
    import cv2  # a service that nobody watches may do without it

    height, width = pixels.shape[:2]
    if (scale := _LONGEST_SIDE / max(height, width)) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return {"width": width, "height": height, "jpeg": b64encode(jpeg.tobytes()).decode()}
