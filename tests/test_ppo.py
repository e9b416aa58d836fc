"""PPO's arithmetic, on rollouts made by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seacordon.learning.algorithms.learner import Rollout
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.algorithms.returns import lambda_returns
from seacordon.learning.env import Step

SHAPE = (8, 3, 5)  # time, worlds, boats
PPO = Ppo(
    PpoSettings(widths=[8], discount=0.9, epochs=2, minibatches=2, learning_rate=0.03, entropy=0.0),
    "sight-1",
    "velocity",
)
KEY = jax.random.key(0)


def rollout_of(state, observation, reward, terminated=False, truncated=False, key=KEY):
    _, action, extras = PPO.act(state, None, observation, key)
    flags = (jnp.broadcast_to(flag, SHAPE[:2]) for flag in (terminated, truncated))
    step = Step(observation * 0 + 99, reward, jnp.ones(SHAPE, bool), *flags, observation, {}, None)
    return Rollout(observation, action, extras, step)


def test_advantages_stop_at_an_end_and_bootstrap_at_a_time_out():
    ones, last = jnp.ones(3), jnp.array([False, True, False])
    assert np.allclose(lambda_returns(ones, 0.5 * ~last, ones * 2, 1.0 * ~last) - 2, [-0.5, -1, 0])
    assert np.allclose(lambda_returns(ones, 0.5 * ones, ones * 4, 1.0 * ~last), [2.5, 3, 3])


def test_the_return_less_the_value_is_the_generalised_advantage():
    reward, value = np.random.default_rng(0).normal(size=(2, 7)).astype(np.float32)
    errors = reward[:-1] + 0.9 * value[1:] - value[:-1]
    advantages = [errors[t:] @ (0.9 * 0.8) ** np.arange(6 - t) for t in range(6)]
    returns = lambda_returns(reward[:-1], jnp.full(6, 0.9), value[1:], jnp.full(6, 0.8))
    assert np.allclose(returns - value[:-1], advantages, atol=1e-5)


@pytest.mark.slow
def test_a_large_minibatch_goes_in_pieces_and_gives_the_same_update(monkeypatch):
    """The advantages are all alike, since pieces normalise their own."""
    observation = jax.random.normal(KEY, (*SHAPE, 2))
    state = PPO.init(KEY, observation[0])
    samples = PPO.experience(state, rollout_of(state, observation, observation[..., 0]))
    samples = replace(samples, advantage=0 * samples.advantage)
    whole = PPO.update(state, samples, KEY)[0].networks.critic
    monkeypatch.setattr("seacordon.learning.algorithms.ppo.PIECE_ROWS", 10)
    pieces = PPO.update(state, samples, KEY)[0].networks.critic
    assert not np.allclose(whole.layers[0].weight, state.networks.critic.layers[0].weight, atol=0.01)
    assert np.allclose(whole.layers[0].weight, pieces.layers[0].weight, atol=1e-4)


@pytest.mark.parametrize(("terminated", "value"), [(False, 10), (True, 1)])
def test_value_of_a_constant_reward(terminated, value):
    observation = jnp.ones((*SHAPE, 2))
    state = settle(PPO.init(KEY, observation[0]), observation, terminated)
    assert PPO.value(state.networks, jnp.ones((1, 4)))[0] == pytest.approx(value, rel=0.03)


@jax.jit
def settle(state, observation, terminated):
    def update(state, key):
        truncated = (jnp.arange(8)[:, None] % 4 == 3) & ~terminated
        rollout = rollout_of(state, observation, jnp.ones(SHAPE), terminated, truncated, key)
        return PPO.update(state, PPO.experience(state, rollout), key)

    return jax.lax.scan(update, state, jax.random.split(KEY, 300))[0]


def test_each_row_keeps_its_own_world_and_boat_and_replays_its_probability():
    tags = jnp.arange(np.prod(SHAPE), dtype=float).reshape(SHAPE) / 100
    observation = jnp.stack([tags, -tags], -1)
    state = PPO.init(KEY, observation[0])
    samples = jax.jit(PPO.experience)(state, rollout_of(state, observation, tags, terminated=True))
    assert np.allclose(samples.value_target, samples.view[:, 0], atol=1e-5)
    assert np.allclose(samples.view[:, 2], np.repeat(tags.mean(-1), 5), atol=1e-5)
    assert PPO.loss(state.networks, samples)[1]["kl"] < 1e-7


@pytest.mark.parametrize("log_std", [-50.0, 50.0])
def test_gradients_stay_finite_and_ignore_inactive_boats(log_std):
    observation = jnp.ones((*SHAPE, 2))
    state = PPO.init(KEY, observation[0])
    samples = jax.jit(PPO.experience)(state, rollout_of(state, observation, jnp.ones(SHAPE), terminated=True))
    active = jnp.arange(len(samples.active)) % 2 == 0
    extreme = replace(samples, action=samples.action * 0 + 30, advantage=samples.advantage * 0, active=active)
    spoilt = replace(extreme, value_target=jnp.where(active, samples.value_target, 1e6))
    networks = replace(state.networks, log_std=jnp.full(2, log_std))
    first, second = (jax.tree.leaves(gradient(networks, batch)) for batch in (extreme, spoilt))  # with the losses
    assert all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in zip(first, second, strict=True))


gradient = jax.jit(jax.grad(PPO.loss, has_aux=True))
