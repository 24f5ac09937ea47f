"""Handing frames from the frame loop to whoever is watching, and only then."""

import threading
from base64 import b64encode
from collections import deque
from typing import Any

import cv2
import numpy as np

from ..attention.events import Event
from ..attention.observation import Observation
from ..face import Face
from ..vision.rotation import to_matrix

_RECENT_EVENTS = 40
_LONGEST_SIDE = 960
_JPEG_QUALITY = 80
_PATIENCE_SECONDS = 2.0


class Snapshots:
    """A watcher asks, the frame loop copies its next frame, and the watcher's thread encodes it."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self._one_watcher = threading.Lock()
        self._delivered = threading.Event()
        self._is_wanted = False
        self._delivery: tuple[np.ndarray | None, Observation, list[Event]] | None = None

    def offer(self, pixels: np.ndarray | None, observation: Observation) -> None:
        self._events.extend(observation.events)
        if self._is_wanted:
            self._is_wanted = False
            copy = None if pixels is None or observation.paused else pixels.copy()
            self._delivery = (copy, observation, list(self._events))
            self._delivered.set()

    def take(self) -> dict[str, Any] | None:
        """The next frame with what is known of it, or None if the frame loop offers nothing."""
        with self._one_watcher:
            self._delivered.clear()
            self._is_wanted = True
            self._delivered.wait(_PATIENCE_SECONDS)
            self._is_wanted = False
            delivery, self._delivery = self._delivery, None
        if delivery is None:
            return None
        pixels, observation, events = delivery
        snapshot = observation.as_json()
        for described, seen in zip(snapshot["faces"], observation.seen, strict=True):
            described["axes"] = _axes(seen)
        return snapshot | {
            "picture": None if pixels is None else _picture(pixels),
            "seconds": observation.seconds,
            "calibration": observation.calibration,
            "paused": observation.paused,
            "alerts": observation.alerts,
            "events": events,
        }


def _axes(face: Face) -> list[list[float]]:
    """The head's left, up and forward in the picture, whose y points down."""
    if face.yaw is None:
        return []
    matrix = to_matrix(face.yaw, face.pitch or 0.0, face.roll or 0.0)
    return (matrix[:2].T * (1, -1)).round(3).tolist()


def _picture(pixels: np.ndarray) -> dict[str, Any]:
    height, width = pixels.shape[:2]
    if (scale := _LONGEST_SIDE / max(height, width)) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return {"width": width, "height": height, "jpeg": b64encode(jpeg.tobytes()).decode()}
