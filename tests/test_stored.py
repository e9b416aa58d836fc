"""Files that released versions wrote. They never change, and every later version must open them."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import seacordon
from seacordon.control.weights import load_evader, load_policy
from seacordon.episodes.verdict import OUTCOMES, RESULT
from seacordon.learning.mix import scenarios_in
from seacordon.report.pages import evaluation_page
from seacordon.scenario.load import load
from seacordon.studies.encirclement import read_curves
from seacordon.studies.kept import ResultCache
from seacordon.studies.plan import Plan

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


@pytest.mark.parametrize(("name", "numbers"), [("evader", 100), ("recurrent", 362), ("two-stage", 205)])
def test_weights_of_every_other_kind(name, numbers):
    path = STORED / f"{name}.safetensors"
    policy = load_evader(path) if name == "evader" else load_policy(path)[0]
    assert sum(np.size(leaf) for leaf in jax.tree.leaves(policy)) == numbers


def test_results_in_json():
    assert "guard-6v2" in evaluation_page(json.loads((STORED / "evaluation.json").read_text()))
    plan = Plan(json.loads((STORED / "plan/plan.json").read_text()), "slots", [])
    assert plan.fleet == 7 and plan["answer"] in seacordon.page(plan)
    assert read_curves(STORED / "encirclement-curves.json")["stage"][0].columns["steps"].tolist() == [1e5, 2e5]


def test_played_cases_open_and_their_plan_is_not_replaced(tmp_path):
    folder = shutil.copytree(STORED / "plan", tmp_path / "plan")
    (case,) = (folder / "cases").iterdir()
    results, (row,) = (
        ResultCache(folder).get(case.stem)["episodes"]["results"],
        json.loads((folder / "plan.json").read_text())["cases"],
    )
    assert results.dtype == RESULT
    assert np.mean(results["outcome"] == OUTCOMES.index("success")) == row["success"]["value"]
    with pytest.raises(seacordon.InputError, match="another question"):
        seacordon.plan("guard-6v2", 8, controller="slots", out=folder)
    assert (folder / "plan.json").read_bytes() == (STORED / "plan/plan.json").read_bytes()
