"""Files that released versions wrote. They never change, and every later version must open them."""

import shutil
from pathlib import Path

import pytest

import seacordon
from seacordon.learning.mix import scenarios_in
from seacordon.scenario.load import load

STORED = Path(__file__).parent / "stored" / "format-1"


def test_scenario_hull_and_mix():
    settings = load(STORED / "scenario.toml").settings
    assert (settings.boats.hull.mass_kg, settings.links.delay_s, settings.time_limit()) == (180, (0.1, 0.5), 600)
    assert [each.goal.hold_s for each in scenarios_in(str(STORED / "mix.toml"))] == [0, 10]


def test_log():
    log = seacordon.load_log(STORED / "episodes.npz")
    assert log["boat_state"].shape == (1, 11, 6, 6)
    assert log["target_position"][0, 0].tolist() == [[20, 100], [50, 100]]


def test_weights_play_and_the_checkpoint_resumes(tmp_path):
    folder = shutil.copytree(STORED / "training", tmp_path / "training")
    assert seacordon.run("encircle-6v2", folder, overrides={"time_limit_s": 2}).time_s == pytest.approx(2)
    resumed = seacordon.train("encircle-6v2", out=folder, steps=5121, resume=True)
    assert resumed.metrics["steps"].tolist() == [10240]
