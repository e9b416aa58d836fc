"""Deep Q-learning, with a double estimate (van Hasselt et al. 2016) and a duelling head (Wang et al. 2016)."""

from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from pydantic import Field

from seacordon.learning.algorithms.learner import Losses, Widths, masked_mean, value_scale
from seacordon.learning.algorithms.off_policy import AbstractOffPolicy, OffPolicySettings, OffPolicyState, Sampling
from seacordon.learning.algorithms.replay import Windows
from seacordon.policies.learned_crab import CHOICES, LearnedCrab
from seacordon.policies.networks import MLP
from seacordon.scenario.fields import Share
from seacordon.storage.tensors import stored_as


class DqnSettings(OffPolicySettings):
    widths: Widths = [32, 32]
    """Hidden layers."""
    random: Share = 0.15
    """Final share of actions drawn at random."""
    random_rounds: Annotated[int, Field(ge=1)] = 30
    """The random share is 1 - rollouts / this, down to `random`."""
    adjacent: Share = 0.5
    """Share of the other actions moved one step, to tell near rivals apart."""


class QNetworks(eqx.Module):
    advantage: MLP = eqx.field(metadata=stored_as("advantage"))  # all that is needed to act
    value: MLP = eqx.field(metadata=stored_as("value"))


class Dqn(AbstractOffPolicy):
    settings: DqnSettings = eqx.field(static=True)
    sampling: Sampling = eqx.field(static=True)
    shards: int = eqx.field(static=True)

    def new_networks(self, key: Array, boats: int, features: int) -> QNetworks:
        widths, (first, second) = self.settings.widths, jax.random.split(key)
        return QNetworks(MLP.new(first, (features, *widths, CHOICES), 0.1), MLP.new(second, (features, widths[0], 1)))

    def value(self, networks: QNetworks, observation: Array, action: Array) -> Array:
        advantage = (networks.advantage(observation) * jax.nn.one_hot(action, CHOICES)).sum(-1)
        return value_scale(self.settings.discount) * networks.value(observation)[..., 0] + advantage

    def act(self, state: OffPolicyState, memory: None, observation: Array, key: Array) -> tuple[None, Array, None]:
        s, greedy = self.settings, jnp.argmax(state.networks.advantage(observation), axis=-1)
        rounds = state.replay.written // s.rollout
        whether, which, side = jax.random.uniform(key, (3, *greedy.shape))
        near = jnp.clip(greedy + (side < s.adjacent / 2) - (side > 1 - s.adjacent / 2), 0, CHOICES - 1)
        at_random = whether < jnp.maximum(1 - rounds / s.random_rounds, s.random)
        return None, jnp.where(at_random, (which * CHOICES).astype(int), near), None

    def loss(self, networks: QNetworks, targets: QNetworks, windows: Windows, key: Array) -> tuple[Array, Losses]:
        def target_value(later: Array) -> Array:
            return self.value(targets, later, jnp.argmax(networks.advantage(later), axis=-1))

        steps, wanted = windows.steps, windows.n_step_return(target_value, self.settings.discount)
        value = self.value(networks, steps.observation[0], steps.action[0])
        error = masked_mean((value - wanted) ** 2, steps.active[0])
        return error, {"critic": error, "value": masked_mean(value, steps.active[0])}

    def policy(self, state: OffPolicyState) -> Any:
        return LearnedCrab(state.networks.advantage)
