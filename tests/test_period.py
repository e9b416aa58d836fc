"""A policy acts in use as it did in training."""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import seacordon
from seacordon.adapters.scoring import as_controller
from seacordon.assembly.controllers import assemble
from seacordon.assembly.task import as_arrays
from seacordon.episodes.simulator import first_memory, sim_observe, sim_reset, sim_step
from seacordon.learning.factory import EnvSettings
from seacordon.policies.period import Held, steps_in
from seacordon.policies.weights import SHIPPED, load_policy, load_weights, save_policy
from seacordon.scenario.load import load
from seacordon.studies.train import Request
from seacordon.targets.learned import Evaders, advised
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

STORED = Path(__file__).parent / "stored" / "format-1"
KEY, DECISIONS = jax.random.key(0), 6
EPISODES = Rng.of_episodes(0, np.arange(4), "evaluation")


def job_of(method, folder, scenario="encircle-6v2", **settings):
    overrides = {"train": {"shards": 1} | settings}
    return Request.checked(scenario, method, None, overrides, False).job(folder, 0)[0]


@jax.jit
def sailed(task, controller, steps):
    def step(_, now):
        sim, memory = now
        memory, inputs, _ = controller.act(memory, sim_observe(task, sim))
        return sim_step(task, sim, inputs)[0], memory

    sim = sim_reset(task, EPISODES)
    return jax.lax.fori_loop(0, steps, step, (sim, first_memory(task, controller, sim)))[0].world


def positions(world):
    return np.concatenate([world.boats.position.stacked(), world.targets.position.stacked()])


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("ppo", {"env.near_starts": 0}),
        ("ppo", {"env.near_starts": 0, "env.actions": "thrust", "ppo.memory": 8}),
        ("evader", {"env.near_starts": 0, "against": "pursuit"}),
        ("evader", {"env.near_starts": 0, "against": "pursuit", "ppo.memory": 8}),
    ],
)
@pytest.mark.slow
def test_a_stored_policy_sails_as_its_mean_actions_do_in_training(method, settings, tmp_path):
    job = job_of(method, tmp_path, **settings)
    (spec,) = job.method.runners(job.scenario, job.settings)
    env, learner = spec.envs[0], spec.learner
    state = learner.init(KEY, jax.eval_shape(lambda: env.observation(env.reset(EPISODES))))
    random = np.random.default_rng(0)
    state = jax.tree.map(lambda leaf: (leaf + random.normal(0, 0.1, leaf.shape)).astype(leaf.dtype), state)

    def decide(now, _):
        memory, action, _ = learner.act(state, now[1], env.observation(now[0]), KEY)
        return (env.step(now[0], action)[0], memory), None

    @jax.jit
    def in_training():
        first = env.reset(EPISODES)
        return jax.lax.scan(decide, (first, learner.memory(env.observation(first))), length=DECISIONS)[0][0].sim.world

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jax.random, "normal", lambda key, shape: jnp.zeros(shape))
        trained = positions(in_training())

    save_policy(tmp_path / "saved", job.policy([learner.policy(state)]), {}, {})
    policy = load_weights(tmp_path / "saved")[0]

    def in_use(policy):
        return positions(sailed(*as_arrays(job.method.trial(job.scenario, job.settings, policy)), 5 * DECISIONS))

    np.testing.assert_allclose(in_use(policy), trained, atol=1e-3)
    assert np.abs(in_use(replace(policy, period_s=0.2)) - trained).max() > 1e-2


@pytest.mark.parametrize(("period_s", "step_s", "steps"), [(1, 0.2, 5), (0.5, 0.2, 2), (0.3, 0.2, 2), (0.1, 1, 1)])
def test_a_command_lasts_as_many_steps_as_an_action_in_training(period_s, step_s, steps):
    def step(held, _):
        held = held.after_step(lambda count: (count + 1, Vec(count, count)), period_s, jnp.float32(step_s))
        return held, held.command.x[0]

    commands = jax.lax.scan(step, Held.first(jnp.zeros(1), Vec, (1,)), length=12)[1]
    assert commands.tolist() == [number // steps for number in range(12)]
    assert EnvSettings(hold_s=period_s).hold(step_s) == steps == max(steps_in(period_s, np.float32(step_s)), 1)


@pytest.mark.parametrize(
    ("method", "settings", "period_s"),
    [
        ("ppo", {}, 1.0),
        ("ppo", {"env.hold_s": 0}, 0.0),
        ("ppo", {"hold_in_use": False}, 0.0),
        ("ppo", {"env.hold_s": 0, "ppo.memory": 8}, 0.2),
        ("evader", {}, 1.0),
        ("masac", {}, 0.2),
        ("masac", {"env.hold_s": 1}, 1.0),
        ("two-stage", {}, 0.0),
        ("two-stage", {"preset": "velocity"}, 1.0),
    ],
)
def test_the_period_that_each_method_stores(method, settings, period_s, tmp_path):
    assert job_of(method, tmp_path, **settings).period_s == period_s


def test_a_starting_policy_brings_its_period_unless_another_is_given(tmp_path):
    save_policy(tmp_path / "slow", replace(load_policy(SHIPPED / "learned.safetensors")[0], period_s=2.0), {}, {})
    start = {"start": str(tmp_path / "slow")}
    assert job_of("ppo", tmp_path, **start).period_s == 2
    assert job_of("ppo", tmp_path, **start, **{"env.hold_s": 1}).period_s == 1


def test_the_first_releases_weights_have_no_period():
    assert {load_weights(path)[0].period_s for path in STORED.rglob("policy.safetensors")} == {0}


@pytest.mark.parametrize("period_s", [-1.0, float("nan"), "long"])
def test_a_period_that_makes_no_sense_is_refused(period_s, tmp_path):
    save_policy(tmp_path / "odd", replace(load_policy(SHIPPED / "learned.safetensors")[0], period_s=period_s), {}, {})
    with pytest.raises(seacordon.InputError, match="odd"):
        load_policy(tmp_path / "odd")


def test_each_evader_of_several_keeps_its_own_period():
    task, _ = assemble(load("encircle-6v2", {"targets.behaviour": "learned"}).settings, "pursuit")
    (policy,), episodes = task.behaviour.guidance.guidance.policies, Rng.of_episodes(0, np.arange(32), "evaluation")
    both = replace(task.behaviour, guidance=advised(Evaders((policy, replace(policy, period_s=1.0)), np.ones(2)), 12.5))

    @jax.jit
    def steps_left(task):
        world = task.layout.start(task.physics, episodes)
        return both.steer(both.start(task.physics, world), task.physics, world)[0][1][1][1].steps_left

    assert set(np.maximum(steps_left(task), 0).ravel().tolist()) == {0, 4}


@pytest.mark.slow
def test_an_outside_policy_is_held_as_a_stored_one_is():
    policy, calls = replace(load_policy(STORED / "training/policy.safetensors")[0], period_s=1.0), []

    def act(rows):
        calls.append(len(rows))
        return np.asarray(policy.network(rows))

    outside = as_controller(act, "velocity", features=policy.features, hold_s=1.0)
    stored, hosted = (seacordon.run("encircle-6v2", c, overrides={"time_limit_s": 4}).log for c in (policy, outside))
    np.testing.assert_allclose(hosted["boat_state"], stored["boat_state"], atol=1e-3)
    assert calls == [6] * 4
    with pytest.raises(seacordon.InputError, match="hold_s"):
        as_controller(act, hold_s=-1.0)
