"""Playing scripted faces, or real pictures through the tracker, to a monitor."""

import csv

import cv2
import msgspec
import numpy as np

from headpose_edge.attention import Monitor, View
from headpose_edge.attention.calibration import Calibration
from headpose_edge.attention.settings import AttentionSettings
from headpose_edge.attention.stored import StoredFile
from headpose_edge.face import Face
from headpose_edge.system.clock import Clock
from headpose_edge.vision.classes import PoseClasses
from headpose_edge.vision.rotation import to_angles, to_matrix
from support import needs
from support.broker import checked

CLASSES = PoseClasses()
ROOM = np.kron(np.random.default_rng(0).integers(40, 220, (24, 32)), np.ones((20, 20))).astype("u1")


def face(yaw=0.0, pitch=0.0, roll=0.0, *, id=1, x=100, y=150, size=120, confidence=0.99, eyes=None):
    return Face((x, y, size, size), yaw, pitch, roll, CLASSES.name(yaw), confidence, id, eyes)


def seen_from(camera, yaw=0.0, pitch=0.0, **options):
    """A head that is turned from straight ahead, which the camera sees at the angles `camera`."""
    return face(*to_angles(to_matrix(*camera) @ to_matrix(yaw, pitch, 0)), **options)


def wait_for_the_disk():
    StoredFile(None, "", Calibration).store(None).result(30)


def settings(profile=None, **tables):
    return msgspec.convert({"profile": profile, **tables}, AttentionSettings)


_STAMP = Clock().stamp() | {"late": False, "stream": "0" * 8, "seq": 1}
_checked_shapes = set()


def _shape(value):
    if isinstance(value, dict):
        return tuple((key, _shape(entry)) for key, entry in value.items() if key != "visit")
    if isinstance(value, list):
        return frozenset(map(_shape, value))
    return (type(value), value < 0) if isinstance(value, int | float) else value


def _check_payloads(observation):
    """Against the schemas, as the service would send them. It is slow, so once for each shape."""
    pose = observation.as_json() | {"time": _STAMP["time"], "seconds": observation.seconds}
    for topic, payload in [("pose", pose), *(("event", e | _STAMP) for e in observation.events)]:
        if (shape := _shape(payload)) not in _checked_shapes:
            checked(topic, payload)
            _checked_shapes.add(shape)


class Scene:
    def __init__(self, profile=None, folder=None, fps=30, fov=65, **tables):
        self.monitor = Monitor(settings(profile, **tables), folder)
        self.fps, self.fov = fps, fov
        self.frames = 0
        self.observations = []

    @property
    def seconds(self):
        return self.frames / self.fps

    @property
    def last(self):
        return self.observations[-1]

    def step(self, faces, pixels=ROOM):
        self._record(self.monitor.update(faces, View.of(pixels, self.fov), self.seconds))

    def _record(self, observation):
        _check_payloads(observation)
        self.observations.append(observation)
        self.frames += 1

    def play(self, seconds, *faces, pixels=ROOM, kmh=None):
        """A face may be a function of the share of the time that has passed."""
        count = round(seconds * self.fps)
        for frame in range(count):
            if kmh is not None:
                self.monitor.set_speed(kmh)
            self.step([f((frame + 1) / count) if callable(f) else f for f in faces], pixels)
        return self

    def without_frames(self, seconds, state, problem=None):
        for _ in range(round(seconds * self.fps)):
            self._record(self.monitor.no_frame(state, problem, self.seconds))
        return self

    def calibrate(self, held):
        outcome = self.monitor.start_calibration()
        self.play(2.5, held)
        return outcome.result(30)

    def events(self, kind=None, **fields):
        """Each gains `reported`, the time of the frame that raised it."""
        return [
            event | {"reported": observation.seconds}
            for observation in self.observations
            for event in observation.events
            if kind in (None, event["type"]) and fields.items() <= event.items()
        ]

    def alerts(self):
        return [event["alert"] for event in self.events("alert_started")]


class Film(Scene):
    """A scene in which the real tracker finds the faces."""

    def __init__(self, *arguments, vision=None, **options):
        from headpose_edge import Tracker
        from headpose_edge.vision.settings import VisionSettings

        super().__init__(*arguments, **options)
        self.tracker = Tracker(settings=VisionSettings(**vision or {}))

    def watch(self, pixels):
        self.step(self.tracker.update(pixels, self.seconds), pixels)

    def show(self, seconds, pixels):
        for _ in range(round(seconds * self.fps)):
            self.watch(pixels)
        return self


def labels(folder, **columns):
    with needs.data(f"{folder}/model-labels.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if columns.items() <= row.items()]


def film_clip(path, profile=None, retouch=lambda pixels: pixels, start=0, **options):
    capture = cv2.VideoCapture(str(needs.data(path)))
    if start:
        capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * start)
    if capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > capture.get(cv2.CAP_PROP_FRAME_WIDTH):
        options["fov"] = 39  # a phone held upright
    film = Film(profile, fps=capture.get(cv2.CAP_PROP_FPS), **options)
    while (pixels := capture.read()[1]) is not None:
        film.watch(retouch(pixels))
    return film


def background(index, width=640, height=480):
    path = sorted(needs.data("backgrounds/test").iterdir())[index]
    return cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (width, height))


def paste(picture, folder, row, x, y, size):
    """A copy of the picture with a labelled photo's face `size` pixels wide, centred on (x, y)."""
    photo = cv2.imread(str(needs.data(f"{folder}/{row['file']}")), cv2.IMREAD_GRAYSCALE)
    scale = size / float(row["w"])
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=how)
    left = round(x - float(row["x"]) * scale - size / 2)
    top = round(y - float(row["y"]) * scale - size / 2)
    return cv2.warpAffine(
        photo,
        np.float32([[1, 0, left], [0, 1, top]]),
        picture.shape[::-1],
        dst=picture.copy(),
        flags=cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_TRANSPARENT,
    )
