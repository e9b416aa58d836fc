"""MASAC's arithmetic and its replay, on probe tasks whose answers are known."""

import functools
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from probes import CUE, LENGTH, TIME_OUT, TRUE_END

from seacordon import InputError
from seacordon.learning.algorithms.learner import Collector, Rollout, collect
from seacordon.learning.algorithms.off_policy import Sampling
from seacordon.learning.algorithms.replay import Experience, ReplayBuffer
from seacordon.learning.algorithms.sac import Sac, SacSettings, squashed_sample
from seacordon.learning.env import Step
from seacordon.policies.recurrent import Lstm, act_as_fleet

KEY = jax.random.key(0)


def learner(**changes):
    small = {"lstm_width": 8, "widths": [16], "window": LENGTH, "updates": 4, "discount": 0.9, "soft_update": 0.1}
    rates = {
        "critic_rate": 0.01,
        "actor_rate": 0.01,
        "half_rate_after": 500,
    }
    entropy = {"start_temperature": 1e-4, "temperature_rate": 0.05, "entropy": -1.0}
    settings = SacSettings(**small, **rates, **entropy, **changes)
    return Sac(settings, Sampling(slots=200, updates=4, windows=32, length=LENGTH), 1, "steering-1", "thrust")


@functools.cache
def trained(probe, **changes):
    sac = learner(**changes)
    return sac, *_train(sac, probe)


@jax.jit
def _train(sac, probe):
    def turn(carry, key):
        state, collector = carry
        collector, rollout = collect(probe, sac, state, collector, key, 2 * LENGTH)
        after, losses = sac.update(state, Experience.of(rollout), jax.random.fold_in(key, 1))
        return (after, collector), (rollout.step.reward.sum(0).mean() / 2, losses)

    env, observation = probe.reset(0, None)
    start = sac.init(KEY, observation), Collector(env, observation, sac.memory(observation))
    (state, collector), (returns, losses) = jax.lax.scan(turn, start, jax.random.split(KEY, 300))
    return state, collector, returns[-30:].mean(), {name: own[-30:].mean() for name, own in losses.items()}


@pytest.mark.slow
def test_a_cue_is_recalled_with_the_lstm_and_not_without():
    assert trained(CUE)[3] > 0.85
    assert abs(trained(CUE, recurrent=False)[3]) < 0.15


@pytest.mark.slow
def test_boats_with_networks_of_their_own_learn_too():
    _, state, _, earned, _ = trained(CUE, shared=False)
    first, second = state.networks.actors.lstm.feedback
    assert earned > 0.85
    assert not np.allclose(first, second)


def test_a_time_out_bootstraps_and_a_true_end_does_not():
    assert trained(TIME_OUT, recurrent=False)[4]["value"] == pytest.approx(10, rel=0.02)
    assert trained(TIME_OUT)[4]["value"] == pytest.approx(10, rel=0.02)
    # Windows hold the first, second and third steps in the ratio 1:2:3.
    assert trained(TRUE_END)[4]["value"] == pytest.approx((2.71 + 2 * 1.9 + 3 * 1) / 6, rel=0.05)


def test_a_replayed_window_gives_the_actions_that_were_taken():
    sac, state, collector, *_ = trained(CUE)

    @jax.jit
    def both(state):
        _, rollout = collect(CUE, sac, state, collector, KEY, 4 * LENGTH)
        actors = state.networks.actors
        stepwise, _ = act_as_fleet(actors, rollout.observation[None], rollout.extras)
        fresh = sac.init(KEY, collector.observation).replay
        windows = fresh.add(Experience.of(replace(rollout, action=stepwise[0, ..., :2]))).sample(KEY, 64, LENGTH)
        replayed, _ = act_as_fleet(actors, windows.steps.observation, windows.steps.extras[0])
        return rollout.extras, windows, replayed[..., :2]

    memory, windows, replayed = both(state)
    assert np.array_equal(np.abs(memory).sum((1, 2, 3)) == 0, np.arange(4 * LENGTH) % LENGTH == 0)
    assert np.allclose(replayed[windows.valid], windows.steps.action[windows.valid], atol=0.02)


@pytest.mark.parametrize("output", [-1e3, 1e3])
def test_gradients_stay_finite_and_ignore_what_does_not_count(output):
    sac, state, *_ = trained(CUE)
    networks = eqx.tree_at(lambda n: n.actors.head.layers[-1].bias, state.networks, jnp.full((1, 4), output))
    windows = sample(state.replay, 32, LENGTH)
    steps = replace(windows.steps, active=windows.steps.active & np.array([True, False]))
    spoilt = replace(steps, reward=np.where(windows.valid[..., None] & steps.active, steps.reward, 1e6))
    first, second = (gradient(sac, networks, replace(windows, steps=own)) for own in (steps, spoilt))
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)


def test_a_window_starts_from_the_memory_that_was_stored():
    sac, state, *_ = trained(CUE)
    windows = sample(state.replay, 32, LENGTH)
    forgotten = replace(windows, steps=replace(windows.steps, extras=0 * windows.steps.extras))
    assert not np.allclose(*(gradient(sac, state.networks, own) for own in (windows, forgotten)), atol=1e-4)


@jax.jit
def gradient(sac, networks, windows):
    return ravel_pytree(jax.grad(sac.loss, has_aux=True)(networks, networks, windows, KEY)[0])[0]


def test_the_temperature_brings_the_entropy_to_its_target():
    assert trained(CUE)[4]["entropy"] == pytest.approx(-1, abs=0.3)


def test_the_density_of_a_squashed_action_integrates_to_one():
    grid = np.linspace(-5, 5, 401, dtype=np.float32)
    noise = np.stack(np.meshgrid(grid, grid, indexing="ij"), -1)
    action, log_density = jax.device_get(jax.jit(squashed_sample)(np.float32([0.5, -1.0, -0.5, 0.0]), noise))
    assert np.trapezoid(np.trapezoid(np.exp(log_density), action[0, :, 1]), action[:, 0, 0]) == pytest.approx(1, 1e-3)


def test_the_lstms_own_gradient_is_that_of_single_steps():
    def stepwise(lstm, inputs, memory):
        memory, outputs = jax.lax.scan(lambda now, given: lstm(given[None], now)[::-1], memory, inputs)
        return outputs[:, 0], memory

    def slopes(run):
        arguments = Lstm.new(KEY, 3, 4, True), jax.random.normal(KEY, (5, 2, 3)), jax.random.normal(KEY, (2, 8))
        return ravel_pytree(jax.grad(lambda given: jnp.sin(3 * ravel_pytree(run(*given))[0]).sum())(arguments))[0]

    assert np.allclose(*jax.jit(lambda: (slopes(Lstm.__call__), slopes(stepwise)))(), atol=1e-4)


sample = jax.jit(lambda replay, windows, length: replay.sample(KEY, windows, length), static_argnums=(1, 2))


def tagged_replay(steps):
    """Ten slots for 3 worlds of 5 boats. A tag is 100 time + 10 world + boat. World 0 ends truly; world 1 times out."""
    time, world, boat = np.ogrid[:steps, :3, :5]
    tags = np.float32(100 * time + 10 * world + boat)
    ends = (time % 5 == 4)[..., 0] & (world[..., 0] == np.array([0, 1])[:, None, None])
    seen = tags[..., None]
    rollout = Experience.of(Rollout(seen, seen, seen, Step(seen * 0, tags, tags >= 0, *ends, seen + 100, {}, None)))
    replay = ReplayBuffer.new(10, seen[0], seen[0], seen[0])
    for first in range(0, steps, 4):
        replay = jax.jit(ReplayBuffer.add)(replay, jax.tree.map(lambda a, first=first: a[first : first + 4], rollout))
    return replay


@pytest.mark.parametrize("steps", [4, 24])
def test_windows_stay_within_one_world_one_episode_and_what_is_stored(steps):
    windows = jax.device_get(sample(tagged_replay(steps), 500, 3))
    first = windows.steps.reward[0, :, 0].astype(int)
    start, world = first // 100, first % 100 // 10
    assert set(zip(start, world, strict=True)) == {(t, w) for t in range(max(steps - 10, 0), steps) for w in range(3)}
    time = start + np.arange(3)[:, None]
    assert np.array_equal(windows.valid, (time < steps) & ((time // 5 == start // 5) | (world == 2)))
    tags = (100 * time + 10 * world)[..., None] + np.arange(5)
    for stored in (windows.steps.observation, windows.steps.action, windows.steps.next_observation - 100):
        assert np.array_equal(stored[windows.valid][..., 0], tags[windows.valid])


def test_returns_along_a_window():
    windows = sample(tagged_replay(24), 500, 3)
    steps, first = windows.steps, windows.steps.reward[0, :, 0].tolist()
    value = steps.next_observation[..., 0]
    whole, one_step = (jax.jit(type(windows).returns)(windows, value, 0.5, lambda_)[0] for lambda_ in (1.0, 0.0))
    assert np.allclose(windows.n_step_return(lambda following: following[..., 0], 0.5), whole)
    assert np.allclose(one_step, steps.reward[0] + 0.5 * value[0] * ~steps.terminated[0, :, None])
    expected = {
        1800: 1800 + 1900 / 2,
        1810: 1810 + 1910 / 2 + 2010 / 4,
        1820: 1820 + 1920 / 2 + 2020 / 4 + 2120 / 8,
        2320: 2320 + 2420 / 2,
    }
    assert {tag: whole[first.index(tag), 0] for tag in expected} == expected


def test_a_replay_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="lower its capacity"):
        ReplayBuffer.new(10**8, np.zeros((64, 6, 32)), np.zeros((64, 6, 2)))
