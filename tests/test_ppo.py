"""PPO's arithmetic, on rollouts made by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seacordon.learning.env import Step
from seacordon.learning.learner import Rollout
from seacordon.learning.ppo import Ppo, PpoSettings, advantages

SHAPE = (8, 3, 5)  # time, worlds, boats
PPO = Ppo(
    PpoSettings(widths=[8], discount=0.9, epochs=2, minibatches=2, learning_rate=0.03, entropy=0.0),
    "sight-1",
    "velocity",
)
KEY = jax.random.key(0)


def rollout_of(state, observation, reward, terminated=False, truncated=False, key=KEY):
    _, action, notes = PPO.act(state, None, observation, key)
    flags = (jnp.broadcast_to(flag, SHAPE[:2]) for flag in (terminated, truncated))
    step = Step(observation * 0 + 99, reward, jnp.ones(SHAPE, bool), *flags, observation, {}, None)
    return Rollout(observation, action, notes, step)


def test_advantages_stop_at_an_end_and_bootstrap_at_a_time_out():
    ones, last = jnp.ones(3), jnp.array([False, True, False])
    assert np.allclose(advantages(ones, ones * 2, ones * 2, last, last, 0.5, 1.0), [-0.5, -1, 0])
    assert np.allclose(advantages(ones, ones * 0, ones * 4, last & False, last, 0.5, 1.0), [4.5, 3, 3])


@pytest.mark.parametrize(("terminated", "value"), [(False, 10), (True, 1)])
def test_value_of_a_constant_reward(terminated, value):
    observation = jnp.ones((*SHAPE, 2))
    state = settle(PPO.init(KEY, observation[0]), observation, terminated)
    assert PPO.value(state.networks, jnp.ones((1, 4)))[0] == pytest.approx(value, rel=0.03)


@jax.jit
def settle(state, observation, terminated):
    def update(state, key):
        truncated = (jnp.arange(8)[:, None] % 4 == 3) & ~terminated
        return PPO.update(state, rollout_of(state, observation, jnp.ones(SHAPE), terminated, truncated, key), key)

    return jax.lax.scan(update, state, jax.random.split(KEY, 300))[0]


def test_each_row_keeps_its_own_world_and_boat_and_replays_its_probability():
    tags = jnp.arange(np.prod(SHAPE), dtype=float).reshape(SHAPE) / 100
    observation = jnp.stack([tags, -tags], -1)
    state = PPO.init(KEY, observation[0])
    samples = jax.jit(PPO.samples)(state, rollout_of(state, observation, tags, terminated=True))
    assert np.allclose(samples.value_target, samples.view[:, 0], atol=1e-5)
    assert np.allclose(samples.view[:, 2], np.repeat(tags.mean(-1), 5), atol=1e-5)
    assert PPO.loss(state.networks, samples)[1]["kl"] < 1e-7


@pytest.mark.parametrize("log_std", [-50.0, 50.0])
def test_gradients_stay_finite_and_ignore_inactive_boats(log_std):
    observation = jnp.ones((*SHAPE, 2))
    state = PPO.init(KEY, observation[0])
    samples = jax.jit(PPO.samples)(state, rollout_of(state, observation, jnp.ones(SHAPE), terminated=True))
    active = jnp.arange(len(samples.active)) % 2 == 0
    extreme = replace(samples, action=samples.action * 0 + 30, advantage=samples.advantage * 0, active=active)
    spoilt = replace(extreme, value_target=jnp.where(active, samples.value_target, 1e6))
    networks = replace(state.networks, log_std=jnp.full(2, log_std))
    first, second = (jax.tree.leaves(gradient(networks, batch)) for batch in (extreme, spoilt))  # with the losses
    assert all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in zip(first, second, strict=True))


gradient = jax.jit(jax.grad(PPO.loss, has_aux=True))
