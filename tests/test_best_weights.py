"""Which weights a training folder stands for."""

import itertools
import math
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.learning import trainer, validation
from seacordon.learning.runner import Runner
from seacordon.learning.validation import BestWeights, merit
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import BEST_FILE, POLICY_FILE, load_policy, made_by, weights_at
from seacordon.studies.train import Request
from seacordon.targets.learned import load_evader

STORED = Path(__file__).parent / "stored" / "format-1"
BOATS = PpoPolicy.new(jax.random.key(0), features="sight-1", actions="velocity", widths=[2])
TARGETS = PpoPolicy.new(jax.random.key(0), features="evader-1", actions="evasion", widths=[2])


def job_of(folder, method="ppo", steps=None, **settings):
    overrides = {f"train.{key}": value for key, value in settings.items()}
    return Request.checked("encircle-6v2", method, steps, overrides, False).job(folder, 0)[0]


def scores(success, time_s=50.0, ringed=1.0):
    return {"success": success, "ringed": ringed, "time_s": time_s if success else math.nan}


def scoring(success, like=BOATS):
    """A policy whose weights all hold the success that `by_weights` gives it."""
    return jax.tree.map(lambda leaf: np.full(leaf.shape, success, "f4"), like)


def success_of(policy):
    return float(policy.network.layers[0].bias[0])


@pytest.fixture
def by_weights(monkeypatch):
    monkeypatch.setattr(validation, "validate", lambda job, policy: scores(success_of(policy)))


def test_merit_is_success_then_speed_then_rings_and_the_reverse_for_targets():
    rising = [scores(0, ringed=0.1), scores(0), scores(0.5, 20), scores(1, 60), scores(1, 50)]
    for worse, better in itertools.pairwise(rising):
        assert merit(worse, False) < merit(better, False) and merit(worse, True) > merit(better, True)


def test_the_last_weights_count_but_leave_no_trace_in_a_longer_run(by_weights, tmp_path):
    job = job_of(tmp_path)
    best = BestWeights(job)

    def in_use():
        return success_of(assemble(job.scenario, tmp_path)[1].guidance)

    job.save(tmp_path / POLICY_FILE, scoring(0.125), {})
    best.offer_last([scoring(0.125)], 1)
    assert in_use() == 0.125 and not (tmp_path / BEST_FILE).exists()
    best.offer_scheduled([scoring(0.5)], 2)
    best.offer_scheduled([scoring(0.25)], 3)
    assert (
        in_use()
        == 0.5
        == success_of(job_of(tmp_path / "next", start=str(tmp_path)).settings.starting_policy(job.scenario))
    )
    best.offer_last([scoring(0.75)], 4)
    assert in_use() == 0.75
    best.offer_last([scoring(0.0)], 5)
    assert in_use() == 0.5
    best.offer_last([scoring(0.5)], 6)
    assert made_by(weights_at(tmp_path))["steps"] == 6


def test_the_targets_keep_the_weights_that_the_boats_do_worst_against(by_weights, tmp_path):
    best = BestWeights(job_of(tmp_path, "evader"))
    for steps, success in enumerate((1.0, 0.25, 0.5)):
        best.offer_scheduled([scoring(success, TARGETS)], steps)
    assert success_of(load_evader(tmp_path)) == 0.25


def test_the_first_releases_best_count_only_once_they_are_validated_again(monkeypatch, tmp_path):
    job = job_of(tmp_path)
    shutil.copy(STORED / "training" / POLICY_FILE, tmp_path / BEST_FILE)
    earlier = load_policy(tmp_path / BEST_FILE)[0]
    assert weights_at(tmp_path).name == POLICY_FILE
    monkeypatch.setattr(
        validation, "validate", lambda job, policy: scores(0.5 if policy.network is BOATS.network else 1.0)
    )
    BestWeights(job).offer_last([BOATS], 1)
    assert jax.tree.all(jax.tree.map(np.array_equal, load_policy(weights_at(tmp_path))[0], earlier))


@pytest.mark.parametrize(
    ("method", "every"), [("ppo", 400_000), ("two-stage", 400_000), ("evader", 900_000), ("masac", 100_000)]
)
def test_every_method_validates_whatever_the_length_of_the_run(method, every, tmp_path):
    assert {job_of(tmp_path, method, steps).settings.validate_every for steps in (10, 10**8)} == {every}


@pytest.mark.slow
def test_a_resumed_run_has_the_best_weights_and_the_log_of_an_unbroken_one(tmp_path, monkeypatch):
    compiled = {}  # the runs share their programs, which hold no state
    monkeypatch.setattr(trainer, "Runner", lambda spec, n, *rest: compiled.setdefault(n, Runner(spec, n, *rest)))

    def train(name, steps):
        overrides = {"train.validate_every": 40_000, "train.validation_episodes": 32}
        return seacordon.train("encircle-6v2", out=tmp_path / name, steps=steps, resume=True, overrides=overrides)

    early = train("parts", 75_000)
    assert made_by(early.weights)["steps"] == 76_800  # it is still learning, so the last beat those of step 40,960
    parts, whole = train("parts", 130_000), train("whole", 130_000)
    assert parts.weights.name == BEST_FILE and parts.weights.read_bytes() == whole.weights.read_bytes()
    for name in whole.metrics.keys() - {"seconds"}:
        np.testing.assert_array_equal(parts.metrics[name], whole.metrics[name])
    assert made_by(whole.weights)["validation"]["success"] >= np.nanmax(whole.metrics["validation/success"])
