"""A copy of a recording with the faces and the monitor's verdicts drawn on it."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..attention import Observation
from ..errors import InputError
from ..sources import Frame
from ..sources.decoder import ffmpeg_name
from ..sources.pictures import cv2
from ..sources.recorded import Recording
from ..vision.draw import draw_face
from .wording import clock_time

SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi")

_LONGEST_SIDE = 1920
_LONGEST_GAP_SECONDS = 10  # of a gap in the recording, for which the last frame is held
_BLACK, _GREY, _WHITE, _RED = (0, 0, 0), (170, 170, 170), (255, 255, 255), (40, 40, 200)


class MarkedVideo:
    """Written under another name until `keep`, so that a failed replay spoils no earlier copy."""

    def __init__(self, path: Path, recording: Recording) -> None:
        """`recording` is the one that is replayed, opened again in colour."""
        recording.logs_warnings = False
        self._frames = recording.frames()
        self._frame: Frame | None = None
        self._path = path
        self._draft = path.absolute().with_name(f".headpose-{os.getpid()}{path.suffix}")
        self._name = f"{ffmpeg_name(path.parent)}/{self._draft.name}"
        self._fps = round(min(recording.fps, 60), 2)
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._latest: np.ndarray | None = None
        self._n_due = self._n_written = 0

    def add(self, observation: Observation) -> None:
        """Frames are repeated or left out, so that the copy keeps the recording's time."""
        number = round(observation.seconds * self._fps)
        if number < self._n_due:
            return
        while self._frame is None or self._frame.seconds < observation.seconds:
            if (frame := next(self._frames, None)) is None:
                return
            self._frame = frame
        pixels = self._frame.pixels
        writer = self._writer or self._open(pixels)
        picture = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels.copy()
        _mark_faces(picture, observation)
        picture = _fit(picture, self._size)
        _caption(picture, observation)
        n_held = min(number - self._n_due, round(_LONGEST_GAP_SECONDS * self._fps))
        for _ in range(n_held):
            writer.write(picture if self._latest is None else self._latest)
        writer.write(picture)
        self._n_written += n_held + 1
        self._latest, self._n_due = picture, number + 1

    def keep(self) -> None:
        if self._writer:
            self._writer.release()
        # OpenCV does not tell when a write fails.
        copy = cv2.VideoCapture(self._name, cv2.CAP_FFMPEG)
        if copy.get(cv2.CAP_PROP_FRAME_COUNT) < self._n_written - 1:
            raise InputError(f"{self._path}: could not be written whole; is the disk full?")
        self._draft.replace(self._path)

    def close(self) -> None:
        if self._writer:
            self._writer.release()
        self._draft.unlink(missing_ok=True)

    def _open(self, pixels: np.ndarray) -> cv2.VideoWriter:
        height, width = pixels.shape[:2]
        scale = min(1, _LONGEST_SIDE / max(width, height))
        self._size = (max(round(width * scale / 2), 1) * 2, max(round(height * scale / 2), 1) * 2)
        codec = cv2.VideoWriter.fourcc(*"mp4v")  # OpenCV's wheels have no H.264 encoder
        self._writer = cv2.VideoWriter(self._name, cv2.CAP_FFMPEG, codec, self._fps, self._size)
        if not self._writer.isOpened():
            raise InputError(f"{self._path}: could not be written")
        return self._writer


def _mark_faces(picture: np.ndarray, observation: Observation) -> None:
    """Green is the subject, or at a kiosk whoever is engaged. Others get a grey box."""
    subject = observation.subject
    for face in observation.seen:
        visitor = observation.visitors.get(face.id)
        if visitor["engaged"] if visitor else subject and face.id == subject.id:
            draw_face(picture, replace(face, eyes_closed=None))  # the caption has the verdict
        else:
            cv2.rectangle(picture, face.box, _GREY, 2)


def _fit(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    height, width = picture.shape[:2]
    if (width, height) == size:
        return picture
    scale = min(size[0] / width, size[1] / height)
    left, top = (size[0] - scale * width) / 2, (size[1] - scale * height) / 2
    return cv2.warpAffine(picture, np.array([[scale, 0, left], [0, scale, top]]), size)


def _caption(picture: np.ndarray, observation: Observation) -> None:
    facts = [clock_time(observation.seconds)]
    if counts := observation.counts:
        facts += [f"{counts['visitors']} here", f"{counts['engaged']} engaged"]
    else:
        facts.append((observation.zone or "no zone") if observation.subject else "nobody")
        if observation.eyes != "unknown":
            facts.append(f"eyes {observation.eyes}")
    if observation.speed_kmh is not None:
        facts.append(f"{observation.speed_kmh:.0f} km/h")
    height, width = picture.shape[:2]
    scale = width / 900
    line = round(42 * scale) + 2
    bands = [(height - line, _BLACK, "   ".join(facts))]
    bands += [(row * line, _RED, alert) for row, alert in enumerate(observation.alerts)]
    for top, colour, text in bands:
        cv2.rectangle(picture, (0, top, width, line), colour, cv2.FILLED)
        origin, font = (line // 3, top + line * 3 // 4), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, text, origin, font, scale, _WHITE, round(scale + 0.6), cv2.LINE_AA)
