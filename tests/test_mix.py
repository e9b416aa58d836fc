"""Training on several scenarios at once, and going on from a trained policy."""

import numpy as np
import pytest
import safetensors.numpy

import seacordon
from seacordon.learning.mix import scenarios_in
from seacordon.policies.weights import SHIPPED

pytestmark = pytest.mark.slow
MIX = """
[[family]]
scenario = "encircle-6v2"
variants = [{ boats.count = 3, targets.count = 1, time_limit_s = 8 }, { time_limit_s = 4 }]
"""
TURN_STEPS = 3 * 4 * 16  # scenarios, worlds, actions


def train(folder, out, turns, **more):
    settings = {"mix": str(folder / "mix.toml"), "start": "learned", "worlds": 4, "env.hold_s": 0, "env.near_starts": 0}
    settings |= {"shards": 1, "log_every": 1, "ppo.learning_rate": 1e-6}
    overrides = {f"train.{key}": value for key, value in settings.items()}
    return seacordon.train("encircle-6v2", out=folder / out, steps=turns * TURN_STEPS, overrides=overrides, **more)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mix")
    (folder / "mix.toml").write_text(MIX)
    return train(folder, "whole", 5)


def test_each_scenario_of_a_mix_has_its_own_columns(mixed):
    episodes = [mixed.metrics[f"scenario-0{number}/episodes"].sum() for number in (1, 2, 3)]
    assert episodes == [0, 4 * 2, 4 * 4]  # 16 s have passed in each world
    assert mixed.metrics["episodes"].sum() == sum(episodes)


def test_a_mix_can_include_a_built_in_one(tmp_path):
    (mix := tmp_path / "mix.toml").write_text('include = ["skiff"]' + MIX)
    *included, first, second = scenarios_in(str(mix))
    assert included == scenarios_in("skiff") and (first.time_limit_s, second.time_limit_s) == (8, 4)


def test_training_goes_on_from_the_starting_policy(mixed):
    files = SHIPPED / "learned.skiff.safetensors", mixed.folder / "policy.safetensors"
    first, last = map(safetensors.numpy.load_file, files)
    assert 0 < max(np.abs(first[name] - last[name]).max() for name in first) < 1e-3


def test_a_mix_resumes_exactly_unless_it_was_edited(mixed):
    train(mixed.folder.parent, "halves", 2)
    halves = train(mixed.folder.parent, "halves", 5, resume=True)
    first, second = (safetensors.numpy.load_file(run.folder / "checkpoint.safetensors") for run in (mixed, halves))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    (mixed.folder.parent / "mix.toml").write_text(MIX.replace("time_limit_s = 4", "time_limit_s = 5"))
    with pytest.raises(seacordon.InputError, match="mix_checksum"):
        train(mixed.folder.parent, "halves", 6, resume=True)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["train.start=slots"], "not a policy that PPO trained"),
        (["train.start=learned", "train.ppo.widths=[8]"], r"train\.ppo\.widths is \[8\]"),
        (["train.start=learned", "train.env.actions=thrust"], "has correction"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(tmp_path, overrides, message):
    with pytest.raises(seacordon.InputError, match=message):
        seacordon.train("encircle-6v2", out=tmp_path / "out", overrides=overrides)


@pytest.mark.parametrize("mix", ["general", "skiff"])
def test_the_shipped_mixes_have_small_fleets(mix):
    assert max(scenario.boats.count for scenario in scenarios_in(mix)) <= 15
