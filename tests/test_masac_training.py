"""MASAC under the trainer, and the shipped weights."""

import jax
import numpy as np
import pytest
import safetensors.numpy
from staging import on_circle, staged

import seacordon
from seacordon import InputError
from seacordon.episodes.simulator import sim_observe
from seacordon.policies.recurrent import RecurrentPolicy
from seacordon.policies.weights import load_policy, save_policy
from seacordon.registry import FEATURES

pytestmark = pytest.mark.slow
SMALL = {"train.shards": 1, "train.sac.capacity": 2048, "train.sac.updates": 2}  # the replay wraps round


def train(out, steps, **options):
    return seacordon.train("encircle-6v2", "masac", out=out, steps=steps, overrides=SMALL, **options)


def test_resuming_in_a_new_process_restores_the_replay_too(cli, tmp_path):
    training = train(tmp_path / "whole", 6144)
    train(tmp_path / "halves", 3072)
    changes = [f"--set={key}={value}" for key, value in SMALL.items()]
    cli("train", "encircle-6v2", "--method", "masac", "--out", "halves", "--steps", 6144, "--resume", *changes)
    whole, halves = (
        safetensors.numpy.load_file(tmp_path / f"{name}/checkpoint.safetensors") for name in ("whole", "halves")
    )
    assert whole["learners.main.replay.steps.extras"].any()
    assert all(np.array_equal(whole[name], halves[name]) for name in whole)
    assert {"reward/area", "reward/capture", "loss/temperature"} <= training.metrics.keys()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.sac.capacity": 100}, "must be at least 1024"),
        ({"train.sac.capacity": 10**8}, "lower its capacity"),
        ({"train.env.hold_s": 1.0, "train.hold_in_use": False}, "a memory must keep its pace"),
        ({"train.env.weights.captur": 1.0}, "Did you mean 'capture'"),
        ({"train.preset": "print"}, "Did you mean 'printed'"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        seacordon.train("encircle-6v2", "masac", out=tmp_path / "run", overrides=changes)
    assert not (tmp_path / "run").exists()


def test_the_shipped_policy_rings_unseen_episodes_without_help(referee):
    result = seacordon.evaluate("encircle-6v2", "masac", 64, seed=7, log=True)
    assert result.controllers["masac"]["success"]["value"] >= 0.9
    assert result.controllers["masac"]["filtered"] is None
    referee("encircle", result.log)


def test_actors_for_each_boat_are_stored_and_serve_a_fleet_of_another_size(tmp_path):
    design = {
        "features": "positions-1",
        "actions": "thrust",
        "lstm_width": 4,
        "widths": [5],
        "recurrent": True,
        "copies": 3,
    }
    save_policy(
        tmp_path / "own.safetensors", jax.jit(lambda: RecurrentPolicy.new(jax.random.key(0), **design))(), {}, {}
    )
    policy = load_policy(tmp_path / "own.safetensors")[0]
    assert policy.design() == design
    task, sim = staged([(0, 0)] * 6, [(20, 100), (50, 100)])  # so that every boat sees the same
    memory, inputs = jax.jit(lambda: policy.act(np.zeros((8, 6, 1), np.float32), sim_observe(task, sim)))()
    assert memory.shape == (8, 6, 1)
    assert np.allclose(inputs.moment[:3], inputs.moment[3:])
    assert len(np.unique(inputs.moment[:3])) == 3


@jax.jit
def features(task, sim):
    return {name: FEATURES[name](sim_observe(task, sim))[:, 0] for name in ("steering-1", "positions-1")}


def test_the_printed_observation():
    seen = features(*staged(on_circle((0, 0), 30, np.arange(6) * 60), [(20, 100), (50, 90)], heading=np.pi / 2))
    assert np.allclose(seen["positions-1"][0], [0.3, 0, 0, 0.5, 0.2, 1, 0.5, 0.9], atol=1e-5)


def test_steering_features_ignore_the_compass_and_stay_finite():
    def seen(turn, centre):
        boats = on_circle(centre, [9, 14, 20, 24, 31, 50], np.array([0, 25, 200, 40, 100, 300]) + turn)
        targets = on_circle(centre, [0, 45], [turn, turn + 70])
        return features(*staged(boats, targets, heading=np.arange(6) + np.radians(turn), u=2.0))["steering-1"]

    assert np.allclose(seen(0, (0, 0)), seen(130, (200, -50)), atol=1e-3)
    assert np.isfinite(features(*staged([(0, 0)] * 6, [(0, 0)] * 2, teams=(0, 0, 0, 1, -1, -1)))["steering-1"]).all()
