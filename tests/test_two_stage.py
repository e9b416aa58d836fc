"""The interception paper's method: its equations, its switch, its training and its shipped weights."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
from staging import on_circle, points, staged

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.control.autopilot import Autopilot
from seacordon.episodes.simulator import sim_observe
from seacordon.learning import trainer
from seacordon.learning.runner import Runner
from seacordon.papers.interception.course_keeping_env import course_reward
from seacordon.papers.interception.rewards import imbalance, progress, sigmoid_gain
from seacordon.policies.learned_crab import angle_of, best_choice
from seacordon.registry import FEATURES
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.load import load
from seacordon.world.formation import Formation

PATROL = fleet_at("patrol", 1, 1.0)[0]
REACH = 2.5 * 12.5  # R_L in the staged world
OTHER_TEAM = on_circle((400, 0), 20, [0, 120, 240])
picture_of = jax.jit(sim_observe)


def shipped():
    return assemble(load("guard-6v2").settings, "two-stage")[1]


def team_at(ranges, turn=0.0):
    boats = np.concatenate([on_circle((0, 0), ranges, np.add([0, 100, 220], turn)), OTHER_TEAM])
    return picture_of(*staged(boats, [(0, 0), (400, 0)], heading=math.radians(turn)))


def test_the_course_reward_has_four_steps():
    before, after = np.radians([[10, 4, 2, 4, 3], [7, 2, 4, 7, 3.05]])
    assert course_reward(before, after).tolist() == [0.5, 1, -0.5, -1, 1]


def test_the_distribution_reward():
    def of(bearings):
        team = points(on_circle((0, 0), 20, bearings))
        return imbalance(Formation.round(points([0, 0])[0], team[0], team[1:], jnp.ones((2, 1), bool))).item()

    assert [of([0, 120, 240]), of([0, 90, 180]), of([0, 0, 0])] == pytest.approx([0, 1 / 3, 3], abs=1e-5)
    assert np.allclose(sigmoid_gain(np.array([-1, -0.1, 0.1, 0.8])), [0.462117, 0.049958, -0.049958, -0.379949])


def test_only_closing_earns_the_distance_reward():
    assert progress(100.0, np.array([94, 97, 100, 103]), 3.0).tolist() == [1, 1, 0, -1]
    assert progress(np.array([100, 109, 106, 103]), np.array([109, 106, 103, 100]), 3.0).sum() <= 0


def test_the_best_step_and_the_dqn_match_the_crab_angles_worked_by_hand():
    """A current, a wind and both from abeam need -9.6, -4.7 and -14.0 degrees. So do their mirror images."""
    wind, current = points([(0, 0), (0, 8), (0, 8), (0, 0)]), points([(0, 0.5), (0, 0), (0, 0.5), (0, -0.5)])
    state = PATROL, Autopilot(), wind, current, points([(3, 0)] * 4)
    assert np.allclose(np.degrees(angle_of(jax.jit(best_choice)(*state))).ravel(), [-9, -9, -18, 9])
    chosen = np.degrees(
        angle_of(jax.jit(type(shipped().pipeline.compensator).choice)(shipped().pipeline.compensator, *state))
    )
    assert np.allclose(chosen.ravel(), [-9.594, -4.688, -14.009, 9.594], atol=5.1)


def test_the_dqn_serves_any_controller_and_only_where_there_is_weather():
    pipeline = assemble(load("guard-6v2", {"control.compensator": "dqn"}).settings, "slots")[1].pipeline
    assert jax.tree.all(jax.tree.map(np.array_equal, pipeline.compensator, shipped().pipeline.compensator))
    assert assemble(load("encircle-6v2").settings, "two-stage")[1].pipeline.compensator is None


@pytest.mark.slow
def test_the_whole_team_switches_at_the_interception_radius_and_back_further_out():
    act, memory, stages = jax.jit(type(shipped().guidance).act), jnp.zeros((6, 1), bool), []
    for last in (1.1, 0.95, 1.1, 1.25, 1.1):
        memory, _ = act(shipped().guidance, memory, team_at([15, 20, last * REACH]))
        stages.append(memory[:3, 0].tolist())
    assert stages == [[stage] * 3 for stage in (False, True, True, False, False)]
    ringed = replace(team_at([15, 15, 15]), target_ringed=jnp.ones((6, 1), bool))
    assert not act(shipped().guidance, ~memory, ringed)[0].any()


@pytest.mark.parametrize("name", ["approach-1", "cordon-1", "maps-2"])
def test_features_ignore_the_compass_and_survive_a_pile_up(name):
    features = jax.jit(FEATURES[name].__call__)
    plain, turned = (features(team_at([6, 14, 25], turn))[:3] for turn in (0, 137))
    assert plain.shape == (3, 1, FEATURES[name].size)
    assert np.allclose(plain, turned, atol=2e-3)
    assert np.isfinite(features(picture_of(*staged(np.zeros((6, 2)), np.zeros((2, 2)))))).all()
    if name == "maps-2":  # the first boat heads east, 6 m east of its target
        detected = np.asarray(plain[0, 0, 75:100]).reshape(5, 5)
        astern = 2.5 * 6 / (12.5 + 6)  # in cells, which grow with distance
        along, across = np.ogrid[-2:3, -2:3]
        blurred = np.exp(-((along + astern) ** 2 + across**2) / (2 * 0.9**2))
        assert np.allclose(detected, 2.5 * (blurred - blurred.mean()), atol=1e-4)


@pytest.mark.parametrize(
    ("scenario", "overrides", "message"),
    [
        ("navigate-6v3", {}, "goal.kind is ring"),
        ("guard-6v2", {"boats.hull": ["patrol", "rib"]}, "one kind of hull"),
        ("guard-6v2", {"train.ppo.memory": 8}, "applies only to the methods ppo"),
        ("guard-6v2", {"train.navigation.weights.speed": 1}, "term of the approach reward"),
    ],
)
def test_training_that_cannot_work_is_refused(scenario, overrides, message, tmp_path):
    with pytest.raises(seacordon.InputError, match=message):
        seacordon.train(scenario, "two-stage", out=tmp_path, overrides=overrides)


@pytest.mark.slow
def test_all_three_parts_learn_and_resume_exactly(tmp_path, monkeypatch):
    compiled = {}  # the three runs share their programs, which hold no state, since tracing takes longer than training
    monkeypatch.setattr(trainer, "Runner", lambda spec, n, *rest: compiled.setdefault(n, Runner(spec, n, *rest)))
    exact = {"sensors": False, "links": False, "weather": False, "train.shards": 1, "train.log_every": 35_000}

    def train(name, steps):
        return seacordon.train("ring-3v1", "two-stage", out=tmp_path / name, steps=steps, resume=True, overrides=exact)

    train("parts", 100_000)
    parts, whole = train("parts", 280_000), train("whole", 280_000)
    first, second = (safetensors.numpy.load_file(run.folder / "checkpoint.safetensors") for run in (parts, whole))
    assert first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)
    for column, gain in (("reward", 0.15), ("navigation/reward", 0.1), ("compensator/reward", 0.05)):
        assert whole.metrics[column][-1] > whole.metrics[column][0] + gain, column

    controller = assemble(load("guard-6v2").settings, whole)[1]
    learned = second["learners.compensator.networks.advantage.layers.0.weight"][0]
    assert np.array_equal(controller.pipeline.compensator.network.layers[0].weight, learned)
