"""Damaged, foreign and newer files are refused by name. `scripts/fuzz.py` tries many more."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import seacordon
from seacordon import InputError
from seacordon.policies.weights import load_policy, save_policy
from seacordon.storage.tensors import save_tensors

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored" / "format-1"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on time and memory are Linux's")
@pytest.mark.slow
def test_a_slice_of_the_fuzzer_finds_no_fault():
    pytest.importorskip("xarray", reason="needs the geo extra")
    kinds = "table nmea gpx chart forecast trial scenario hull mix set weights log craft fence feed telemetry"
    command = [sys.executable, ROOT / "scripts" / "fuzz.py", *kinds.split(), "--inputs", "40"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(" 0 faults")) == (0, 16), done.stdout + done.stderr


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rewrite(lambda data: data[:-100]), "is damaged"),
        (rewrite(lambda data: data[:-4] + bytes([data[-4] ^ 1]) + data[-3:]), "is damaged: its arrays"),
        (rewrite(lambda data: data.replace(b"crab", b"none")), "is damaged: its header"),
        (lambda path: safetensors.numpy.save_file({"weight": np.ones(3)}, path), "was not written by seacordon"),
        (lambda path: save_tensors(path, "checkpoint", 1, {}, []), "is a checkpoint file"),
        (lambda path: save_tensors(path, "weights", 3, {}, []), "has weights format 3, from a newer"),
        (rewrite(lambda data: data.replace(b"header_crc", b"header_xxx")), "is damaged: its header"),
    ],
)
def test_weights(damage, cause, tmp_path):
    policy = load_policy(STORED / "training" / "policy.safetensors")[0]
    save_policy(path := tmp_path / "mine.safetensors", policy, {"compensator": "crab"}, {})
    assert load_policy(path)[1] == {"compensator": "crab"}
    damage(path)
    with pytest.raises(InputError, match=rf"mine\.safetensors {cause}"):
        load_policy(path)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (lambda log: {"format": 1, "x": np.ones(3)}, "it has no time"),
        (lambda log: log | {"boat_input": log["boat_input"][:, :5]}, r"its boat_input is float32\[1, 5, 6, 2\]"),
        (lambda log: log | {"rows": log["rows"] + 1}, "its rows do not match"),
        (lambda log: log | {"scenario": np.array({}, object)}, "Object arrays cannot be loaded"),
    ],
)
def test_logs(arrays, cause, tmp_path):
    np.savez(tmp_path / "mine.npz", **arrays(seacordon.load_log(STORED / "episodes.npz")))
    with pytest.raises(InputError, match=rf"mine\.npz is not a whole episode log: {cause}"):
        seacordon.load_log(tmp_path / "mine.npz")


def test_a_log_that_was_read_back_has_a_page():
    assert "on encircle-6v2" in seacordon.page(seacordon.load_log(STORED / "episodes.npz"))
    with pytest.raises(InputError, match="or a log, and not str"):
        seacordon.page("episodes.npz")
