import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from headpose_edge import Estimator
from headpose_edge.model.format import load_model
from headpose_edge.sources.pictures import read_picture
from headpose_trainer.cli import main
from headpose_trainer.datasets import read_dataset
from support import needs
from support.drawn import write_heads

FACES = needs.ROOT / "tests" / "fixtures" / "faces"
QUICK = ["--trees", 3, "--candidates", 20, "--samples", 200]


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def heads(tmp_path):
    write_heads(tmp_path)
    return tmp_path / "heads.csv"


def list_photos(path, photos):
    rows = [f"{photo.path},{photo.subject},{photo.yaw}\n" for photo in photos]
    path.write_text("file,subject,yaw\n" + "".join(rows))
    return path


def python(code, **variables):
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize("method", ["mblbp", "bprl"])
def test_a_trained_file_holds_every_stage_and_its_provenance(run, heads, method):
    model = heads.with_name("model.msgpack")
    run("train", heads, "--method", method, *QUICK, "--credit", "Drawn\x1b[2J", "-o", model)
    stages = json.loads(run("inspect", model, "--json").out)["stages"]
    assert stages["pose"]["kind"] == method
    assert stages["pose"]["provenance"]["data"][0]["photos"] == 27
    assert stages["detector"]["provenance"] == load_model().provenance["detector"]
    text = run("inspect", model).out
    assert "3 trees for yaw -90 0 90" in text
    assert "\x1b" not in text
    assert str(heads.parent).encode() not in model.read_bytes()


def test_training_repeats_exactly_and_never_opens_a_test_row(run, heads):
    first, second = heads.with_name("1.msgpack"), heads.with_name("2.msgpack")
    run("train", heads, "--method", "mblbp", *QUICK, "-o", first)
    for photo in read_dataset(heads):
        if photo.split == "test":
            photo.path.unlink()
    assert "skipped" not in run("train", heads, "--method", "mblbp", *QUICK, "-o", second).err
    assert first.read_bytes() == second.read_bytes()


def test_photos_without_boxes_make_a_model_that_runs_on_the_edge(run, tmp_path):
    yaws = {"right": -45, "front": 0, "left": 45}
    for name in yaws:
        (tmp_path / name).mkdir()
        for copy in "ab":
            (tmp_path / name / f"{copy}.png").write_bytes((FACES / f"{name}.png").read_bytes())
    model = tmp_path / "model.msgpack"
    run("train", tmp_path, "--method", "mblbp", *QUICK, "-o", model)
    estimator = Estimator(model)
    for name, yaw in yaws.items():
        [face] = estimator.estimate(read_picture(FACES / f"{name}.png"))
        assert (face.pose, face.yaw, face.pitch) == (name, yaw, None)


def test_refined_training_adapts_a_model_and_clears_its_checkpoints(run, tmp_path):
    photos = read_dataset(needs.data("pointing04/model-labels.csv"))[:900:30]
    heads, model = list_photos(tmp_path / "heads.csv", photos), tmp_path / "model.msgpack"
    run("train", heads, "--method", "refined", "--init", "default", "--samples", 600, "-o", model)
    assert load_model(model).provenance["pose"]["data"][0]["name"] == "heads.csv"
    assert not list(heads.parent.glob("*.checkpoints"))


def test_an_unreadable_picture_is_named_and_the_rest_are_used(run, heads):
    heads.with_name("0_0_0.png").write_bytes(b"not a picture")
    out, err = run("evaluate", heads, "--method", "mblbp", "--folds", 2, *QUICK, "--json")
    summary = json.loads(out)
    assert (summary["photos"], summary["left_out"], summary["people"]) == (35, 1, 4)
    assert summary["accuracy"] > 0.8
    assert err.count("0_0_0.png") == 1


def test_folds_on_pointing04(run):
    words = ["--method", "mblbp", "--folds", 5, "--angles", "-90,0,90", "--no-augment", "--json"]
    summary = json.loads(run("evaluate", needs.data("pointing04"), *words).out)
    assert (summary["photos"], summary["people"]) == (630, 15)
    assert summary["accuracy"] >= 0.95


def test_a_whole_model_is_scored_on_the_test_rows_and_a_miss_is_wrong(run, tmp_path):
    (tmp_path / "blank.pgm").write_bytes(b"P5 64 64 255 " + bytes(64 * 64))
    rows = [f"{FACES}/front.png,0,test", "blank.pgm,45,test", f"{FACES}/left.png,0,train"]
    (tmp_path / "a.csv").write_text("\n".join(["file,yaw,split", *rows]))
    summary = json.loads(run("evaluate", tmp_path / "a.csv", "--model", "default", "--json").out)
    assert (summary["photos"], summary["accuracy"], summary["answered"]) == (2, 0.5, 0.5)


def test_the_bundled_paper_forest_reads_strangers(run):
    labels = needs.data("london/model-labels.csv")
    summary = json.loads(run("evaluate", labels, "--model", "mblbp", "--json").out)
    assert summary["classes"] == [-90, -45, 0, 45, 90]
    assert summary["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("factor", "problem"), [(-1, "opposite sign.*--negate yaw"), (3.14 / 180, "radians")]
)
def test_suspect_labels_stop_training_before_it_starts(run, tmp_path, factor, problem):
    photos = read_dataset(needs.data("london"))[::40]
    labels = list_photos(tmp_path / "a.csv", [replace(p, yaw=p.yaw * factor) for p in photos])
    words = ["train", labels, "--method", "mblbp", *QUICK, "-o", tmp_path / "m"]
    assert re.search(problem, run(*words, status=1).err)
    assert not (tmp_path / "m").exists()
    if factor == -1:
        run(*words, "--negate", "yaw")
        run(*words, "--trust-labels")


def test_pointing04s_own_angles_are_not_mixed_with_model_labels(run, tmp_path):
    datasets = needs.data("pointing04"), needs.data("london")
    assert (
        "told to look"
        in run("train", *datasets, "--method", "mblbp", "-o", tmp_path / "m", status=1).err
    )


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("train absent.csv --method mblbp -o m", "absent.csv: no such file"),
        ("train heads.csv --method mblbp -o heads.csv", "overwrite an input"),
        ("train heads.csv --method mblbp -o nowhere/m", "does not exist"),
        ("train heads.csv --method mblbp -o .", "give a file name"),
        ("train heads.csv --method mblbp --stride 3 -o m", "--stride does not apply"),
        ("train heads.csv --method bprl --init default -o m", "--init does not apply"),
        ("train heads.csv --method refined --backgrounds x -o m", "x: no such folder"),
        (
            "evaluate heads.csv --method mblbp --folds 2 --classes 175,180",
            "every photo is in the class",
        ),
        ("evaluate heads.csv --method mblbp --angles=-90,5,90", "exactly at yaw 5"),
        ("evaluate heads.csv --method mblbp", "5 folds need 5 people"),
        ("evaluate heads.csv --model default --folds 3", "--folds does not apply"),
        ("inspect heads.csv", "not a headpose-forest model"),
    ],
)
def test_bad_input_gets_one_line(run, heads, monkeypatch, words, problem):
    monkeypatch.chdir(heads.parent)
    [line] = run(*words.split(), status=1).err.splitlines()
    assert problem in line


def test_a_missing_extra_gets_one_line():
    result = python(
        "import sys; sys.modules['jinja2'] = None; from headpose_trainer.cli import main;"
        "sys.exit(main(['evaluate', 'a.csv', '--model', 'default']))"
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "pip install '.[train]'" in line


def test_an_ascii_locale_loses_no_photo(heads):
    heads.with_name("0_0_0.png").rename(heads.with_name("é.png"))
    heads.write_text(heads.read_text().replace("\n0_0_0.png", "\né.png"), encoding="utf-8")
    words = list(map(str, ["evaluate", heads, "--method", "mblbp", "--folds", 2, *QUICK]))
    code = f"from headpose_trainer.cli import main; main({words})"
    result = python(code, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "36, showing 4 people; 0 left out" in result.stdout
    assert "yaw MAE" in result.stdout


def test_help_imports_nothing_heavy():
    result = python(
        "import atexit, sys; from headpose_trainer.cli import main;"
        "atexit.register(lambda: print({'numpy', 'numba'} & set(sys.modules)));"
        "main(['train', '--help'])"
    )
    assert "--block-sizes" in result.stdout
    assert result.stdout.endswith("set()\n")


@pytest.mark.parametrize(
    "subject", [["--method", "bprl", "--folds", 2, *QUICK], ["--model", "default"]]
)
def test_every_kind_of_stage_has_a_report(run, heads, subject):
    run("evaluate", heads, *subject, "--report", heads.with_name("report.html"))
    assert "The share of tests by" in heads.with_name("report.html").read_text()


def test_the_report_stands_alone_in_a_browser_and_names_stay_text(run, heads):
    name = "<img src=x onerror=alert(1)>.png"
    heads.with_name(name).write_bytes(heads.with_name("0_90_0.png").read_bytes())
    heads.write_text(heads.read_text() + f"{name},p0,train,-90,0,20,16,64,64\n")
    report = heads.with_name("report.html")
    words = ["--method", "mblbp", "--folds", 2, "--pitch-classes", 3, *QUICK, "--json"]
    summary = json.loads(run("evaluate", heads, *words, "--report", report).out)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs.program("chromium")).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(report.as_uri())
        text = page.inner_text("body")
        widths = page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth)")
    assert [url for url in fetched if not url.startswith("data:")] == [report.as_uri()]
    assert len(widths) >= 8
    assert all(widths)
    assert name in text
    assert f"{summary['accuracy']:.1%}" in text
    assert "Pitch, in photos" in text
