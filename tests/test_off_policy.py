"""DQN and DDPG, on rollouts made by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seacordon.learning.algorithms.ddpg import Ddpg, DdpgSettings
from seacordon.learning.algorithms.dqn import Dqn, DqnSettings
from seacordon.learning.algorithms.learner import Rollout
from seacordon.learning.algorithms.off_policy import Sampling
from seacordon.learning.algorithms.replay import Experience
from seacordon.learning.env import Step

SHAPE = (8, 3, 5)  # time, worlds, boats
SMALL = {"widths": [16], "discount": 0.9, "rollout": 8, "updates": 8, "batch": 16, "capacity": 600}
QUICK = {"learning_rate": 0.02, "half_rate_after": 300, "soft_update": 0.2}
DQN = Dqn(DqnSettings(**SMALL, **QUICK), Sampling(200, 8, 16, 1), 1)
DDPG = Ddpg(DdpgSettings(**SMALL, **QUICK, steadiness=0.0), Sampling(200, 8, 16, 3), 1, "approach-1", "thrust")
KEY = jax.random.key(0)
TAGS = jnp.broadcast_to(jnp.linspace(-1, 1, 5)[:, None], (*SHAPE, 1))  # each boat sees its own
learners = pytest.mark.parametrize("learner", [DQN, DDPG], ids=["dqn", "ddpg"])


def miss(action, tag):
    """How far an action is from the one that suits a boat."""
    return jnp.abs(action - 10 - 4 * tag) / 4 if action.dtype == jnp.int32 else jnp.abs(action[..., 0] - tag / 2)


@jax.jit
def trained(learner, terminated, cost):
    def turn(state, key):
        action = learner.act(state, None, TAGS, key)[1]
        ends = jnp.broadcast_to(terminated, SHAPE[:2])
        time_out = (jnp.arange(8)[:, None] % 4 == 3) & ~ends
        reward = 1 - cost * miss(action, TAGS[..., 0])
        step = Step(TAGS + 99, reward, jnp.ones(SHAPE, bool), ends, time_out, TAGS, {}, None)
        return learner.update(state, Experience.of(Rollout(TAGS, action, None, step)), key)

    return jax.lax.scan(turn, learner.init(KEY, TAGS[0]), jax.random.split(KEY, 300))


@learners
@pytest.mark.parametrize(("terminated", "value"), [(False, 10), (True, 1)])
def test_value_of_a_constant_reward(learner, terminated, value):
    assert trained(learner, terminated, 0.0)[1]["value"][-1] == pytest.approx(value, rel=0.03)


def test_each_boat_learns_the_action_that_suits_what_it_sees():
    tags = TAGS[0, 0]
    assert DQN.policy(trained(DQN, True, 1.0)[0]).network(tags).argmax(-1).tolist() == [6, 8, 10, 12, 14]
    assert np.allclose(DDPG.policy(trained(DDPG, True, 1.0)[0]).network(tags)[:, 0], tags[:, 0] / 2, atol=0.12)


@learners
def test_gradients_stay_finite_when_saturated_and_ignore_inactive_boats(learner):
    state = trained(learner, False, 1.0)[0]

    @jax.jit
    def gradients(spoilt):
        windows = state.replay.sample(KEY, 16, 3)
        active = windows.steps.active.at[..., 0].set(False)
        steps = replace(windows.steps, active=active, reward=jnp.where(active, windows.steps.reward, spoilt))
        huge = jax.tree.map(lambda weights: 100 * weights, state.networks)
        return jax.tree.leaves(jax.grad(learner.loss, has_aux=True)(huge, huge, replace(windows, steps=steps), KEY)[0])

    pairs = zip(gradients(0.0), gradients(1e6), strict=True)
    assert all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in pairs)
