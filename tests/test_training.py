"""The trainer, through `train`, with the default PPO."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import seacordon
from seacordon.errors import DivergedError
from seacordon.learning.run_directory import read_metrics
from seacordon.storage.folders import locked_folder
from seacordon.storage.tensors import read_arrays, read_header, save_tensors

pytestmark = pytest.mark.slow
STEPS = 60_000


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return seacordon.train("encircle-6v2", out=tmp_path_factory.mktemp("trained"), steps=STEPS)


def assert_same_run(folder, other):
    first, second = (safetensors.numpy.load_file(path / "checkpoint.safetensors") for path in (folder, other))
    assert first.keys() == second.keys()
    assert all(np.array_equal(first[name], second[name]) for name in first)
    first, second = read_metrics(folder), read_metrics(other)
    assert all(np.array_equal(first[name], second[name], equal_nan=True) for name in first if name != "seconds")


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_quick_start_learns(seed, tmp_path):
    training = seacordon.train("encircle-6v2", out=tmp_path, steps=400_000, seed=seed)
    assert np.nan_to_num(training.metrics["success"][:3]).max() < 0.1
    assert seacordon.evaluate("encircle-6v2", training, 128).controllers[str(tmp_path)]["success"]["value"] > 0.9


def test_the_folder_records_how_it_was_made(trained):
    settings = json.loads((trained.folder / "settings.json").read_text())
    assert settings["command"] == f"seacordon train encircle-6v2 --method ppo --steps {STEPS} --seed 0"
    assert settings["scenario"]["boats"]["count"] == 6 and "jax" in settings["versions"]
    assert trained.metrics["steps"][-1] >= STEPS
    assert {"reward/range", "loss/critic"} <= trained.metrics.keys()


def test_resuming_in_a_new_process_is_exact(trained, cli, tmp_path):
    seacordon.train("encircle-6v2", out=tmp_path / "half", steps=STEPS // 2, resume=True)
    cli("train", "encircle-6v2", "--out", "half", "--steps", STEPS, "--resume")
    assert_same_run(tmp_path / "half", trained.folder)
    assert (tmp_path / "half/report.html").exists()


def test_ctrl_c_saves(trained, tmp_path):
    script = (
        "import os, signal, sys, seacordon.studies.train as t; from seacordon.cli.app import main;"
        "t.recent_success = lambda rows: os.kill(os.getpid(), signal.SIGINT) if rows else '';"
        "sys.argv[1:] = ['train', 'encircle-6v2', '--out', 'stopped']; main()"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 130 and "--resume" in done.stderr
    assert 0 < read_metrics(tmp_path / "stopped")["steps"][-1] < STEPS
    seacordon.train("encircle-6v2", out=tmp_path / "stopped", steps=STEPS, resume=True)
    assert_same_run(tmp_path / "stopped", trained.folder)


def test_a_nan_stops_the_run_and_keeps_the_checkpoint(trained, tmp_path):
    shutil.copytree(trained.folder, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "checkpoint.safetensors"
    header = read_header(path, "checkpoint", 2)
    arrays = read_arrays(path, header)
    arrays["learners.main.networks.log_std"] = arrays["learners.main.networks.log_std"] * np.nan
    save_tensors(path, "checkpoint", 2, header, arrays)
    policy = (tmp_path / "policy.safetensors").read_bytes()
    with pytest.raises(DivergedError, match=r"step 6\d,\d+: .* is not finite"):
        seacordon.train("encircle-6v2", out=tmp_path, steps=2 * STEPS, resume=True)
    assert (tmp_path / "policy.safetensors").read_bytes() == policy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Add --resume"),
        ({"resume": True, "overrides": ["disturbance=false"]}, "scenario.disturbance"),
        ({"resume": True, "overrides": ["train.env.weights.contact=9"]}, "train.env.weights.contact"),
        ({"resume": True, "seed": 1}, "trained with seed = 0"),
        ({"resume": True, "overrides": ["targets.speed_m_s=1"]}, "scenario.targets.speed_m_s = 1.5"),
    ],
)
def test_another_run_cannot_take_the_folder(trained, arguments, message):
    before = {path: path.read_bytes() for path in trained.folder.iterdir()}
    with pytest.raises(seacordon.InputError, match=message):
        seacordon.train("encircle-6v2", out=trained.folder, **arguments)
    assert {path: path.read_bytes() for path in trained.folder.iterdir()} == before


def test_asking_for_fewer_steps_than_were_done_leaves_the_record_true(trained, tmp_path):
    shutil.copytree(trained.folder, tmp_path, dirs_exist_ok=True)
    assert seacordon.train("encircle-6v2", out=tmp_path, steps=100, resume=True).settings == trained.settings
    for name in ("settings.json", "policy.safetensors", "metrics.csv"):
        assert (tmp_path / name).read_bytes() == (trained.folder / name).read_bytes()


def test_a_run_that_fails_before_it_saves_leaves_the_folder_free(tmp_path, monkeypatch):
    def diverge(trainer, report):
        assert (tmp_path / "settings.json").exists()
        raise DivergedError

    monkeypatch.setattr("seacordon.learning.trainer.Trainer.run", diverge)
    with pytest.raises(DivergedError):
        seacordon.train("encircle-6v2", out=tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_seed_of_another_training_cannot_join_the_seeds(trained, tmp_path):
    with locked_folder(tmp_path, "train seeds"):
        shutil.copytree(trained.folder, tmp_path / "seed-0")
    with pytest.raises(seacordon.InputError, match="trained with method = ppo"):
        seacordon.train_seeds("encircle-6v2", "masac", seeds=[1], out=tmp_path, resume=True)


def test_two_runs_at_once_do_not_mix(cli, tmp_path):
    with locked_folder(tmp_path / "busy", "train"):
        assert "another seacordon command" in cli("train", "encircle-6v2", "--out", "busy", "--resume", status=2).stderr


def test_a_folder_named_like_a_builtin_is_never_mistaken_for_it(trained, tmp_path, monkeypatch):
    shutil.copytree(trained.folder, tmp_path / "learned")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(seacordon.InputError, match=r"Write \./learned"):
        seacordon.run("encircle-6v2", "learned")


def test_a_policy_acts_in_a_fleet_of_another_size(trained):
    episode = seacordon.run("encircle-6v2", trained, overrides={"boats.count": 4, "targets.count": 1})
    assert np.isfinite(episode.log["boat_input"]).all() and episode.log["boat_input"].shape[2] == 4


def unchecked(data):
    """As format 1 could be, so that the checksum is not what refuses it."""
    return data.replace(b'format\\": 2', b'format\\": 1').replace(b"header_crc", b"header_xxx")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data.replace(b'format\\": 2', b'format\\": 9'), "from a newer seacordon"),
        (lambda data: unchecked(data).replace(b"sight-1", b"sight-9"), "does not know"),
        (lambda data: unchecked(data).replace(b"[64, 64]", b"[64, 32]"), "does not match its own"),
        (lambda data: safetensors.numpy.save({"w": np.zeros(2)}), "not written by seacordon"),
    ],
)
def test_spoilt_weights_are_refused_by_name(trained, tmp_path, spoil, message):
    (tmp_path / "policy.safetensors").write_bytes(spoil((trained.folder / "policy.safetensors").read_bytes()))
    with pytest.raises(seacordon.InputError, match=rf"policy\.safetensors.*{message}"):
        seacordon.run("encircle-6v2", tmp_path)
