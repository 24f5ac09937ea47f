import subprocess
import sys

import cv2
import numpy as np
import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources.pictures import read_picture

NOISE = np.random.default_rng(0).integers(0, 256, (64, 80, 3), np.uint8)


@pytest.mark.parametrize("progressive", [0, 1])
def test_a_jpeg_without_its_end_mark_is_read_whole(tmp_path, capfd, progressive):
    whole = cv2.imencode(".jpg", NOISE, [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])[1]
    (tmp_path / "a.jpg").write_bytes(whole[:-2])
    assert np.array_equal(read_picture(tmp_path / "a.jpg"), cv2.imdecode(whole, cv2.IMREAD_COLOR))
    assert capfd.readouterr().err == ""


def test_half_a_jpeg_is_still_refused(tmp_path):
    whole = cv2.imencode(".jpg", NOISE)[1]
    (tmp_path / "a.jpg").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        read_picture(tmp_path / "a.jpg")


def test_a_picture_that_does_not_fit_in_memory_is_not_called_damaged(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((5000, 5000, 3), np.uint8))
    code = """
import psutil, resource
from headpose_edge.sources.pictures import read_picture
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**25,) * 2)
read_picture("a.jpg")
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path
    )
    assert "InputError: a.jpg: does not fit in the free memory" in done.stderr
