import json
from pathlib import Path

import msgpack
import numpy as np
import pytest

from headpose_edge import Estimator, Tracker
from headpose_edge.errors import ModelError
from headpose_edge.model.format import (
    BUNDLED,
    MAX_BYTES,
    decode_model,
    encode_model,
    load_model,
    save_model,
    seal,
)
from support.small_models import random_model

STORED = Path(__file__).parent / "stored"
GOOD = encode_model(random_model())


def refusal(tmp_path, data):
    path = tmp_path / "my model.msgpack"
    path.write_bytes(data)
    with pytest.raises(ModelError) as caught:
        load_model(path)
    message = str(caught.value)
    assert str(path) in message
    assert "\n" not in message
    return message


def edited(edit):
    document = msgpack.unpackb(GOOD)
    edit(document)
    return seal(msgpack.packb(document))


def with_value(role, name, index, value):
    def edit(document):
        table = document["stages"][role]["tables"][name]
        values = np.frombuffer(table["data"], table["type"]).copy()
        values[index] = value
        table["data"] = values.tobytes()

    return edited(edit)


def test_a_round_trip_gives_the_same_bytes(tmp_path):
    save_model(decode_model(GOOD), tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == GOOD
    assert load_model(tmp_path / "model").checksum == GOOD[-32:].hex()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_bytes(GOOD)
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(ModelError, match="No space"):
        save_model(random_model(1), tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [GOOD]


def test_a_file_of_version_1_gives_the_scores_that_it_always_gave():
    model = load_model(STORED / "model-v1.msgpack")
    picture = (np.arange(400).reshape(20, 20) ** 2 % 251).astype(np.uint8)
    assert json.loads((STORED / "model-v1.json").read_text()) == {
        "detector": model.detector.scan(np.tile(picture, (2, 2))).tolist(),
        "aligner": model.aligner.scores(picture[None]).tolist(),
        "pose": model.pose.scores(picture[None]).tolist(),
    }


def test_a_file_of_version_1_keeps_its_checksum_and_has_no_eyes():
    data = (STORED / "model-v1.msgpack").read_bytes()
    model = decode_model(data)
    assert model.file == (1, len(data), data[-32:].hex())
    assert model.eyes is None
    assert decode_model(encode_model(model)).file.version == 2


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_models_are_small_and_carry_their_credits(name):
    assert BUNDLED[name].stat().st_size <= 4_000_000
    assert all("FairFace" in str(record) for record in load_model(name).provenance.values())


@pytest.mark.parametrize("length", [0, 1, 20, 40, 5000, len(GOOD) - 1])
def test_a_cut_file_is_refused(tmp_path, length):
    assert "cut short" in refusal(tmp_path, GOOD[:length])


def test_an_altered_file_is_refused(tmp_path):
    assert "altered" in refusal(tmp_path, GOOD[:3000] + bytes([GOOD[3000] ^ 1]) + GOOD[3001:])


def test_a_newer_file_is_refused_with_both_versions(tmp_path):
    newer = msgpack.packb({"format": "headpose-forest", "version": 3, "all": "different"})
    assert "version 3, but this release reads up to 2" in refusal(tmp_path, newer)


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ModelError, match=r"big.*64 MB"):
        load_model(tmp_path / "big")


def test_other_files_are_refused(tmp_path):
    assert "not a headpose-forest model" in refusal(tmp_path, b"\x89PNG\r\n" * 100)
    with pytest.raises(ModelError, match="no such file"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("role", "name", "index", "value", "problem"),
    [
        ("detector", "trees", 0, 3, "plane"),
        ("detector", "trees", 1, 16, "far corner"),
        ("detector", "block_sizes", 0, -1, "block_sizes"),
        ("pose", "trees", 2, 255, "far corner"),
        ("pose", "layers", 0, 4, "window"),
        ("pose", "layers", 1, 0, "stride"),
        ("pose", "layers", 2, 64, "weights"),
        ("pose", "layers", 3, 31, "shift"),
        ("pose", "layers", 4, 1, "single cell"),
    ],
)
def test_a_table_that_would_mislead_a_kernel_is_refused(
    tmp_path, role, name, index, value, problem
):
    message = refusal(tmp_path, with_value(role, name, index, value))
    assert f"{role} stage" in message
    assert problem in message


def test_a_stage_in_the_wrong_role_is_refused(tmp_path):
    swapped = edited(lambda model: model["stages"].update(pose=model["stages"]["detector"]))
    assert "pose stage: unknown kind" in refusal(tmp_path, swapped)


@pytest.mark.parametrize(("role", "other"), [("pose", "eyes"), ("eyes", "pose")])
def test_a_forest_with_another_roles_outputs_is_refused(tmp_path, role, other):
    swapped = edited(lambda model: model["stages"].update({role: model["stages"][other]}))
    assert f"{role} stage: its outputs must be" in refusal(tmp_path, swapped)


def test_mutated_files_are_refused_or_run():
    random = np.random.default_rng(0)
    frame = random.integers(0, 256, (48, 64), np.uint8)
    # Aim at names, shapes and small tables; a changed leaf proves little.
    marks = [i for i in range(len(GOOD)) if GOOD.startswith((b"kind", b"shape", b"format"), i)]
    ran = 0
    for _ in range(600):
        data = bytearray(GOOD)
        for spot in random.choice(marks, random.integers(1, 3)):
            data[spot + random.integers(60)] = random.choice([0, 1, 255, random.integers(256)])
        try:
            model = decode_model(seal(bytes(data)))
        except ModelError:
            continue
        faces = Estimator(model).estimate(frame) + Tracker(model).update(frame, 0)
        assert all(0 <= face.confidence <= 1 for face in faces)
        ran += 1
    assert 30 < ran < 570
