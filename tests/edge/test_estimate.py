"""`headpose estimate`, on pictures as people save them."""

import json
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from headpose_edge.cli import main
from headpose_edge.sources.pictures import list_pictures
from support import needs

LEFT = needs.ROOT / "tests/fixtures/faces/left.png"


def estimate(capsys, *arguments):
    status = main(["estimate", *map(str, arguments)])
    out, errors = capsys.readouterr()
    return status, [json.loads(line) for line in out.splitlines()], errors


def save_sideways(path, grey):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(path, exif=exif, quality=95)


def with_hot_pixel(grey):
    deep = grey.astype(np.uint16) * 4
    deep[0, 0] = 65535
    return deep


def save_plain(convert):
    return lambda path, grey: Image.fromarray(convert(grey)).save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("phone.JPG", save_sideways),
        ("Zoë at café.webp", save_plain(lambda grey: grey)),
        ("alpha.png", save_plain(lambda grey: np.dstack([grey] * 3 + [grey * 0 + 255]))),
        ("16 bit.png", save_plain(lambda grey: grey.astype(np.uint16) * 257)),
        ("10 bit.tif", save_plain(lambda grey: grey.astype(np.uint16) * 4)),
        ("hot pixel.png", save_plain(with_hot_pixel)),
        ("float.tiff", save_plain(lambda grey: grey / np.float32(255))),
        ("dark.bmp", save_plain(lambda grey: grey // 5)),
    ],
)
def test_any_way_of_saving_gives_the_same_pose(capsys, tmp_path, name, save):
    save(tmp_path / name, cv2.imread(str(LEFT), 0))
    status, (clean, saved), _ = estimate(capsys, LEFT, tmp_path / name)
    assert (status, saved["file"]) == (0, str(tmp_path / name))
    [expected], [face] = clean["faces"], saved["faces"]
    assert face.keys() == {"box", "yaw", "pitch", "roll", "pose", "confidence", "id", "eyes_closed"}
    assert face["yaw"] == pytest.approx(expected["yaw"], abs=5)


def test_unreadable_pictures_are_named_and_the_rest_go_on(capsys, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.jpg").write_text("not a picture")
    bad = [tmp_path / name for name in ("empty.jpg", "notes.jpg", "absent.jpg")]
    status, lines, errors = estimate(capsys, *bad, LEFT)
    assert (status, [line["file"] for line in lines]) == (1, [str(LEFT)])
    assert all(str(path) in line for path, line in zip(bad, errors.splitlines(), strict=True))


def test_a_folder_is_read_in_counting_order_and_nothing_is_passed_over(capfd, tmp_path):
    for name in ("10.png", "2.PNG", "3.jfif"):
        shutil.copy(LEFT, tmp_path / name)
    (tmp_path / "4.HEIC").write_text("from a phone")
    (tmp_path / "5.tif").write_bytes(cv2.imencode(".tif", cv2.imread(str(LEFT)))[1][:900].tobytes())
    cv2.imwrite(str(tmp_path / "6.jpg"), np.zeros((8, 17000), np.uint8))
    (tmp_path / "empty").mkdir()
    status, lines, errors = estimate(capfd, tmp_path, tmp_path / "empty")
    assert [Path(line["file"]).name for line in lines] == ["2.PNG", "3.jfif", "10.png"]
    named = [Path(line.split(": ")[1]).name for line in errors.splitlines()]
    assert (status, named) == (1, ["4.HEIC", "5.tif", "6.jpg", "empty"])


def test_an_input_folder_is_not_taken_for_the_place_to_draw(capsys, tmp_path):
    shutil.copy(LEFT, tmp_path)
    status, lines, errors = estimate(capsys, "--draw", tmp_path, LEFT)
    assert (status != 0, lines) == (True, [])
    assert "put --draw after" in errors


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    data = bytearray(LEFT.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    command = [sys.executable, "-m", "headpose_edge", "estimate", tmp_path / "huge.png"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith("huge.png: larger than the limit of 64 megapixels\n")


def test_drawing_saves_copies_and_replaces_nothing(capsys, tmp_path):
    shutil.copy(LEFT, tmp_path)
    for _ in range(2):
        assert estimate(capsys, tmp_path / "left.png", "--draw", tmp_path)[0] == 0
    assert (tmp_path / "left.png").read_bytes() == LEFT.read_bytes()
    for name in ("left.pose.jpg", "left.pose-2.jpg"):
        copy = cv2.imread(str(tmp_path / name)).astype(int)
        assert (copy[..., 1] - copy[..., 0] > 80).sum() > 300  # the green box


def test_a_picture_taken_for_the_draw_folder_gets_a_hint(capsys):
    status, lines, errors = estimate(capsys, "--draw", LEFT)
    assert status and not lines
    assert "put --draw after" in errors


def test_leading_zeros_do_not_change_the_counting_order(tmp_path):
    names = ["2.png", "007.png", "10.png"]
    for name in names:
        (tmp_path / name).touch()
    assert [path.name for path in list_pictures(tmp_path)] == names
