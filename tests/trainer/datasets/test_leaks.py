import shutil

import pytest

from headpose_trainer.cli import main
from headpose_trainer.datasets import read_dataset
from headpose_trainer.datasets.leaks import drop_copies
from support.drawn import write_heads


@pytest.fixture(params=["0_0_0.png", "copy.png"])
def leaking(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_heads(tmp_path)
    shutil.copy("0_0_0.png", "copy.png")
    with (tmp_path / "heads.csv").open("a") as manifest:
        manifest.write(f"{request.param},p3,test,0,0,20,16,64,64\n")
    return "heads.csv"


@pytest.mark.parametrize("command", ["train --method mblbp -o m", "evaluate --model default"])
def test_a_photo_in_train_and_test_stops_the_run(leaking, capsys, command):
    assert main([*command.split(), leaking, "--trust-labels"]) == 1
    assert "1 of the photos are in both train and test" in capsys.readouterr().err


def test_folds_use_a_photo_under_one_subject_only(leaking):
    photos = read_dataset(leaking)
    assert drop_copies(photos) == photos[:-1]


def test_a_credit_that_the_model_could_not_hold_is_refused_at_once(capsys):
    with pytest.raises(SystemExit):
        main(["train", "heads.csv", "--method", "mblbp", "-o", "m", "--credit", "K\udce4rk"])
    assert "--credit: 'K\\udce4rk' is not UTF-8" in capsys.readouterr().err
