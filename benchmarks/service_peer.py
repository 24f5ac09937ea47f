"""The least that a numba service could cost: it plays a clip and sums each frame's first row."""

import sys
import time

import cv2
import numba


@numba.njit(cache=True)
def total(row):
    result = 0
    for value in row:
        result += value
    return result


capture = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG)
while (pixels := capture.read()[1]) is not None:
    print(total(pixels[0].ravel()), flush=True)
    time.sleep(1 / capture.get(cv2.CAP_PROP_FPS))
