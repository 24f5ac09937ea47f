"""Test pictures made from labelled photos. None of this shares code with the training damage."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from headpose_edge.vision.rotation import to_angles, to_matrix
from headpose_trainer.datasets import Photo

Case = tuple[Photo, np.ndarray]


def as_they_are(photos: list[Photo]) -> Iterator[Case]:
    return ((photo, cv2.imread(str(photo.path))) for photo in photos)


def pasted(photos: list[Photo], backgrounds: list[Path], most_roll: float = 25) -> Iterator[Case]:
    """Each photo, scaled and rolled, in a 640×480 background; the labels turn with it."""
    scenes = [cv2.resize(cv2.imread(str(path)), (640, 480)) for path in backgrounds]
    draw = random.Random(0)
    for photo, picture in as_they_are(photos):
        x, y, size, _ = photo.box
        roll, new_size = draw.uniform(-most_roll, most_roll), draw.uniform(90, 240)
        centre = [draw.uniform(0.6 * new_size, side - 0.6 * new_size) for side in (640, 480)]
        old_centre = (x + size / 2, y + size / 2)
        warp = cv2.getRotationMatrix2D(old_centre, -roll, new_size / size)
        warp[:, 2] += np.subtract(centre, old_centre)
        frame = draw.choice(scenes).copy()
        cv2.warpAffine(picture, warp, (640, 480), frame, borderMode=cv2.BORDER_TRANSPARENT)
        turned = to_matrix(0, 0, roll) @ to_matrix(photo.yaw, photo.pitch, photo.roll)
        yaw, pitch, roll = to_angles(turned)
        box = (centre[0] - new_size / 2, centre[1] - new_size / 2, new_size, new_size)
        yield replace(photo, yaw=yaw, pitch=pitch, roll=roll, box=box), frame


def damages(yunet: Path) -> dict[str, Callable[[Photo, np.ndarray], np.ndarray]]:
    noise = np.random.default_rng(0)
    landmarks = cv2.FaceDetectorYN.create(str(yunet), "", (64, 64), 0.3)
    found = {}

    def dark(photo, picture):
        grain = noise.normal(0, 3, (*picture.shape[:2], 1))
        return (picture * 0.2 + grain).round().clip(0, 255).astype(np.uint8)

    def covered(first_landmark, usual_height, half_height, shade):
        def cover(photo, picture):
            x, y, size, _ = photo.box
            if photo.path not in found:
                landmarks.setInputSize(picture.shape[1::-1])
                found[photo.path] = landmarks.detect(picture)[1]
            centre = np.array([x + size / 2, y + size * usual_height])
            if (faces := found[photo.path]) is not None:
                centre = faces[0, 4:14].reshape(5, 2)[first_landmark : first_landmark + 2].mean(0)
            corners = np.rint(centre + np.outer([-1, 1], [0.36 * size, half_height * size]))
            return cv2.rectangle(picture.copy(), *corners.astype(int).tolist(), (shade,) * 3, -1)

        return cover

    def small(photo, picture):
        scale = 32 / photo.box[2]
        reduced = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.resize(reduced, picture.shape[1::-1])

    def backlit(photo, picture):
        x, y, size, _ = photo.box
        head = np.zeros(picture.shape, np.float32)
        outline = ((x + size / 2, y + 0.45 * size), (1.25 * size, 1.5 * size), 0)
        head = cv2.blur(cv2.ellipse(head, outline, (1, 1, 1), -1), (15, 15))
        return (head * (picture * 0.25 + 30) + (1 - head) * 255).astype(np.uint8)

    return {
        "dark, with noise": dark,
        "eyes covered": covered(0, 0.37, 0.1, 20),
        "mouth covered": covered(3, 0.75, 0.14, 200),
        "blurred": lambda photo, picture: cv2.GaussianBlur(picture, (0, 0), photo.box[2] / 50),
        "32 px of detail": small,
        "backlit": backlit,
    }


# A mask's outline about the face box's centre, in face sizes: x, y up and z forward. Its left half.
_MASK = np.array(
    [
        (0, 0.07, 0.3), (0.17, 0.02, 0.24), (0.38, 0.02, 0.02), (0.38, -0.27, -0.03),
        (0.24, -0.47, 0.08), (0, -0.55, 0.18), (0, -0.36, 0.36), (0, -0.09, 0.43),
    ]
)  # fmt: skip


def masked(photos: list[Photo], cloths: list[Path]) -> Iterator[Case]:
    """Each photo in a flat polygon of a mask: black, white and pleated, or printed."""
    draw = random.Random(0)
    for photo, picture in as_they_are(photos):
        x, y, size = photo.square
        axes = to_matrix(photo.yaw, photo.pitch, photo.roll)[:2] * [[size], [-size]]
        points = np.vstack([_MASK, _MASK * (-1, 1, 1)]) @ axes.T + (x, y)
        # The box does not follow the nose up and down.
        points[:, 1] += 0.2 * size * np.sin(np.radians(photo.pitch))
        outline = cv2.convexHull(np.rint(points).astype(np.int32))
        kind, (height, width) = draw.randrange(3), picture.shape[:2]
        if kind == 2:
            cloth = cv2.resize(cv2.imread(str(draw.choice(cloths))), (width, height))
        else:
            pleats = np.sin(np.arange(height) * 60 / size)[:, None, None] * (4, 14)[kind]
            cloth = np.broadcast_to(
                draw.uniform(*((12, 45), (170, 235))[kind]) + pleats, picture.shape
            )
        cover = cv2.fillConvexPoly(np.zeros(picture.shape, np.float32), outline, (1, 1, 1))
        cover = cv2.blur(cover, (2, 2))
        yield photo, (cover * cloth + (1 - cover) * picture).astype(np.uint8)
