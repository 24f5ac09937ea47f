"""Drawn heads whose features move with yaw and pitch: easy to learn, and nobody's picture."""

import cv2
import numpy as np

from headpose_trainer.datasets import Photo

BOX = (20, 16, 64, 64)


def draw_head(yaw, pitch, rng):
    picture = np.full((96, 104), rng.integers(20, 90), np.uint8)
    cv2.ellipse(picture, (52, 48), (26, 32), 0, 0, 360, int(rng.integers(150, 220)), -1)
    x, y = 52 + round(yaw / 6), 48 - round(pitch / 4)
    for eye in (x - 9, x + 9):
        cv2.circle(picture, (eye, y - 8), 4, 30, -1)
    cv2.line(picture, (x, y - 4), (x + round(yaw / 10), y + 8), 90, 3)
    cv2.line(picture, (x - 8, y + 16), (x + 8, y + 16), 50, 3)
    return cv2.add(cv2.blur(picture, (5, 5)), rng.integers(0, 3, picture.shape, np.uint8))


def write_heads(folder, n_people=4, yaws=(-90, 0, 90), pitches=(-30, 0, 30)):
    """The photos, also listed in `folder / "heads.csv"`. The last person's rows are `test`."""
    rng = np.random.default_rng(0)
    photos, lines = [], ["file,subject,split,yaw,pitch,x,y,w,h"]
    for person in range(n_people):
        split = "test" if person == n_people - 1 else "train"
        for yaw in yaws:
            for pitch in pitches:
                path = folder / f"{person}_{yaw}_{pitch}.png"
                cv2.imwrite(str(path), draw_head(yaw, pitch, rng))
                photos.append(Photo(path, f"p{person}", yaw, pitch, box=BOX, split=split))
                lines.append(",".join(map(str, [path.name, f"p{person}", split, yaw, pitch, *BOX])))
    (folder / "heads.csv").write_text("\n".join(lines) + "\n")
    return photos
