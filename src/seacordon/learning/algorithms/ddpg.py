"""Deep deterministic policy gradients (Lillicrap et al. 2016), with one actor and one critic for all boats."""

from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from pydantic import Field

from seacordon.learning.algorithms.learner import Losses, Rate, masked_mean, value_scale
from seacordon.learning.algorithms.off_policy import AbstractOffPolicy, OffPolicySettings, OffPolicyState, Sampling
from seacordon.learning.algorithms.replay import Windows
from seacordon.policies.networks import MLP
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.scenario.fields import Share
from seacordon.storage.tensors import stored_as


class DdpgSettings(OffPolicySettings):
    lookahead: Annotated[int, Field(ge=1, le=64)] = 3
    """Rewards summed before bootstrapping."""
    updates: Annotated[int, Field(ge=1, le=4096)] = 64
    """Updates after each rollout."""
    batch: Annotated[int, Field(ge=1, le=65536)] = 64
    """Steps in each update, each with every boat."""
    learning_rate: Rate = 2e-3
    """Initial learning rate."""
    half_rate_after: Annotated[int, Field(ge=1)] = 5000
    """The rate falls as 1 / (1 + updates / this)."""
    noise: Rate = 0.3
    """Standard deviation added to actions."""
    steadiness: Share = 0.02
    """Cost of the second action's square, without which the helm swings from stop to stop."""


class ActorCritic(eqx.Module):
    actor: MLP = eqx.field(metadata=stored_as("actor"))
    critic: MLP = eqx.field(metadata=stored_as("critic"))


class Ddpg(AbstractOffPolicy):
    settings: DdpgSettings = eqx.field(static=True)
    sampling: Sampling = eqx.field(static=True)
    shards: int = eqx.field(static=True)
    features: str = eqx.field(static=True)
    actions: Any = eqx.field(static=True)

    def new_networks(self, key: Array, boats: int, features: int) -> ActorCritic:
        widths, (first, second) = self.settings.widths, jax.random.split(key)
        return ActorCritic(
            MLP.new(first, (features, *widths, 2), 0.01), MLP.new(second, (features + 2, *widths, 1), 0.1)
        )

    def value(self, networks: ActorCritic, observation: Array, action: Array) -> Array:
        return (
            value_scale(self.settings.discount)
            * networks.critic(jnp.concatenate([observation, action], axis=-1))[..., 0]
        )

    def act(self, state: OffPolicyState, memory: None, observation: Array, key: Array) -> tuple[None, Array, None]:
        mean = jnp.clip(state.networks.actor(observation), -1.0, 1.0)
        return None, jnp.clip(mean + self.settings.noise * jax.random.normal(key, mean.shape), -1.0, 1.0), None

    def loss(self, networks: ActorCritic, targets: ActorCritic, windows: Windows, key: Array) -> tuple[Array, Losses]:
        """The critic's squared error, less its value of the actor's choice. Each reaches only its own network."""

        def target_value(later: Array) -> Array:
            return self.value(targets, later, jnp.clip(targets.actor(later), -1.0, 1.0))

        steps, wanted = windows.steps, windows.n_step_return(target_value, self.settings.discount)
        observation, active = steps.observation[0], steps.active[0]
        critic = masked_mean((self.value(networks, observation, steps.action[0]) - wanted) ** 2, active)

        # Clipping, unlike tanh, reaches full thrust. The gradient passes through it, and a cost holds the actor near.
        mean = networks.actor(observation)
        overshoot = mean - jax.lax.stop_gradient(jnp.clip(mean, -1.0, 1.0))
        action = mean - jax.lax.stop_gradient(overshoot)
        value = self.value(jax.lax.stop_gradient(networks), observation, action)
        cost = (overshoot**2).sum(-1) + self.settings.steadiness * mean[..., 1] ** 2
        return critic + masked_mean(cost - value, active), {"critic": critic, "value": masked_mean(value, active)}

    def policy(self, state: OffPolicyState) -> PpoPolicy:
        return PpoPolicy(state.networks.actor, self.features, self.actions)
