"""Multi-agent soft actor-critic with LSTMs: Eq 18-25 of the encirclement paper."""

from __future__ import annotations

import math
from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from pydantic import Field

from seacordon.learning.algorithms.learner import Losses, Rate, Widths, masked_mean, value_scale
from seacordon.learning.algorithms.off_policy import AbstractOffPolicy, OffPolicyState, Sampling
from seacordon.learning.algorithms.replay import Windows
from seacordon.policies.networks import MLP, Dense
from seacordon.policies.recurrent import Actor, Lstm, RecurrentPolicy, act_as_fleet, copies_of, only_copy
from seacordon.scenario.fields import Settings, Share
from seacordon.storage.tensors import stored_as

LOG_STD_RANGE = (-4.0, 1.0)


class SacSettings(Settings):
    recurrent: bool = True
    """If false, plain layers replace the LSTMs."""
    shared: bool = True
    """One actor and pair of critics for all boats, or their own for each."""
    lstm_width: Annotated[int, Field(ge=1, le=1024)] = 32
    """Width of each LSTM. The paper gives none."""
    widths: Widths = [64, 64]
    """Hidden layers. The paper gives none."""
    discount: Share = 0.99
    """Discount for each action."""
    trace: Share = 0.95
    """λ of the return along a window; 0 is Eq 22. One step's input hardly changes the value."""
    window: Annotated[int, Field(ge=1, le=256)] = 8
    """Consecutive steps in a replayed window."""
    windows: Annotated[int, Field(ge=1, le=4096)] = 8
    """Windows in each update, each with every boat."""
    updates: Annotated[int, Field(ge=1, le=4096)] = 32
    """Updates after each rollout."""
    capacity: Annotated[int, Field(ge=1, le=10**8)] = 200_000
    """Size of the replay, in steps summed over worlds; at most 8 GB. λ-returns suit recent experience."""
    critic_rate: Rate = 2e-3
    """The critics' learning rate. Small networks bear higher rates than the paper's."""
    actor_rate: Rate = 1e-3
    """The actor's learning rate."""
    temperature_rate: Rate = 1e-3
    """The temperature's learning rate."""
    half_rate_after: Annotated[int, Field(ge=0)] = 15_000
    """The rates fall as 1 / (1 + updates / this), so that the policy settles; 0 keeps them."""
    soft_update: Rate = 0.03
    """How fast the target critics follow (Eq 23)."""
    averaging: Rate = 0.001
    """How fast the stored policy follows the actor, whose skill swings between updates."""
    start_temperature: Rate = 0.01
    """Initial weight of entropy, to suit the reward's size. The paper gives none."""
    entropy: Annotated[float, Field(ge=-10, le=1)] = -2.0
    """Entropy that the temperature aims for (H_d)."""

    def sampling(self, worlds: int, shards: int) -> Sampling:
        return Sampling(self.capacity // worlds, self.updates, math.ceil(self.windows / shards), self.window)


class Critic(eqx.Module):
    """Eq 25. The LSTMs read the whole fleet, so they run once for a world, and only the head runs for each boat.

    `joining` has outputs of its own for each boat that the critic serves, to pick out that boat's history.
    """

    observations: Lstm = eqx.field(metadata=stored_as("observations"))
    actions: Lstm = eqx.field(metadata=stored_as("actions"))
    joining: Dense = eqx.field(metadata=stored_as("joining"))
    head: MLP = eqx.field(metadata=stored_as("head"))

    @staticmethod
    def new(key: Array, boats: int, features: int, s: SacSettings) -> Critic:
        keys = jax.random.split(key, 4)
        return Critic(
            Lstm.new(keys[0], boats * features, s.lstm_width, s.recurrent),
            Lstm.new(keys[1], boats * 2, s.lstm_width, s.recurrent),
            Dense.new(keys[2], 2 * s.lstm_width, s.widths[0] * (boats if s.shared else 1), 0.1),
            MLP.new(keys[3], (features + boats * 2, *s.widths, 1), 0.05, "relu"),
        )

    def context(self, observations: Array, earlier_actions: Array) -> Array:
        """What the fleet has seen up to each step and done before it. The inputs are `[time, window, boat, ...]`."""
        seen, done = (
            lstm(history.reshape(*history.shape[:2], -1))[0]
            for lstm, history in ((self.observations, observations), (self.actions, earlier_actions))
        )
        joined = self.joining(jnp.concatenate([seen, done], axis=-1))
        return joined.reshape(*joined.shape[:2], -1, len(self.head.layers[0].bias))


class SacNetworks(eqx.Module):
    """Arrays lead with the copy: one for all boats, or one for each."""

    actors: Actor = eqx.field(metadata=stored_as("actors"))
    critics: tuple[Critic, Critic] = eqx.field(metadata=stored_as("critics"))
    log_temperature: Array = eqx.field(metadata=stored_as("log_temperature"))


def squashed_sample(outputs: Array, noise: Array) -> tuple[Array, Array]:
    """Eq 18: an action in [-1, 1]² from an actor's outputs, and its log-density."""
    low, high = LOG_STD_RANGE
    log_std = low + (high - low) * jax.nn.sigmoid(outputs[..., 2:] + 1.0)
    drawn = outputs[..., :2] + jnp.exp(log_std) * noise
    log_slope = 2 * (math.log(2) - drawn - jax.nn.softplus(-2 * drawn))  # of tanh, finite where it saturates
    first, second = jnp.unstack(-0.5 * noise**2 - log_std - log_slope, axis=-1)
    return jnp.tanh(drawn), first + second - math.log(2 * math.pi)


def _others(actions: Array) -> Array:
    """For each boat, the actions of the boats after it in turn, `[..., boat, 2 (boats - 1)]`."""
    boats = actions.shape[-2]
    order = (np.arange(boats)[:, None] + np.arange(1, boats)) % boats
    return actions[..., order, :].reshape(*actions.shape[:-1], -1)


def _context(critics: Critic, observations: Array, earlier_actions: Array) -> Array:
    """`[time, window, boat, width]`."""
    if len(critics.joining.bias) == 1:
        return only_copy(critics).context(observations, earlier_actions)
    return jax.vmap(Critic.context, (0, None, None), 2)(critics, observations, earlier_actions)[:, :, :, 0]


def _value(critics: Critic, context: Array, view: Array) -> Array:
    """`[time, window, boat]`."""
    if len(critics.joining.bias) == 1:
        return only_copy(critics).head(view, context)[..., 0]
    return jax.vmap(MLP.__call__, (0, 2, 2), 2)(critics.head, view, context)[..., 0]


class Sac(AbstractOffPolicy):
    settings: SacSettings = eqx.field(static=True)
    sampling: Sampling = eqx.field(static=True)
    shards: int = eqx.field(static=True)
    features: str = eqx.field(static=True)
    actions: Any = eqx.field(static=True)

    def new_networks(self, key: Array, boats: int, features: int) -> SacNetworks:
        s, keys = self.settings, jax.random.split(key, 3)
        copies = 1 if s.shared else boats
        actors = copies_of(lambda own: Actor.new(own, features, s.lstm_width, s.widths, s.recurrent), keys[0], copies)
        first, second = (copies_of(lambda own: Critic.new(own, boats, features, s), twin, copies) for twin in keys[1:])
        return SacNetworks(actors, (first, second), jnp.full(copies, math.log(s.start_temperature), jnp.float32))

    def rates(self) -> Any:
        s: Any = self.settings
        return SacNetworks(s.actor_rate, s.critic_rate, s.temperature_rate)

    def follow(self, networks: SacNetworks, targets: SacNetworks) -> SacNetworks:
        """The critics by Eq 23. The actors' slow copy is no target, but the policy that is stored."""
        actors = optax.incremental_update(networks.actors, targets.actors, self.settings.averaging)
        critics = optax.incremental_update(networks.critics, targets.critics, self.settings.soft_update)
        return SacNetworks(actors, critics, networks.log_temperature)

    def memory(self, observation: Array) -> Array:
        return jnp.zeros((*observation.shape[:2], 2 * self.settings.lstm_width * self.settings.recurrent))

    def act(self, state: OffPolicyState, memory: Array, observation: Array, key: Array) -> tuple[Array, Array, Array]:
        """The extra is the memory from before the step, which a replayed window starts from."""
        outputs, after = act_as_fleet(state.networks.actors, observation[None], memory)
        action, _ = squashed_sample(outputs[0], jax.random.normal(key, (*observation.shape[:2], 2)))
        return after, action, memory

    def loss(self, networks: SacNetworks, targets: SacNetworks, windows: Windows, key: Array) -> tuple[Array, Losses]:
        """The sum of Eq 19 (negated), 20 and 21. Each reaches only its own networks."""
        s, steps, frozen = self.settings, windows.steps, jax.lax.stop_gradient
        scale = value_scale(s.discount)
        counted = windows.valid[..., None] & steps.active
        observations = jnp.concatenate([steps.observation[:1], steps.next_observation])
        earlier_actions = jnp.concatenate([jnp.zeros_like(steps.action[:1]), steps.action])
        outputs, _ = act_as_fleet(networks.actors, observations, steps.extras[0])
        actions, log_density = squashed_sample(outputs, jax.random.normal(key, earlier_actions.shape))
        temperature = frozen(jnp.exp(networks.log_temperature))

        def values(critics: tuple[Critic, Critic], contexts: list[Array], seen: Array, own: Array) -> list[Array]:
            view = jnp.concatenate([seen, own, _others(frozen(own))], axis=-1)
            return [scale * _value(critic, context, view) for critic, context in zip(critics, contexts, strict=True)]

        # An LSTM is trained only as deep as a window is long, so what follows the last step gets that step's context.
        following = np.minimum(np.arange(1, len(observations)), len(observations) - 2)
        later = [_context(critic, observations[:-1], earlier_actions[:-1])[following] for critic in targets.critics]
        next_value = jnp.minimum(*values(targets.critics, later, observations[1:], frozen(actions[1:])))
        wanted = frozen(windows.returns(next_value, s.discount, s.trace, -temperature * log_density[1:]))  # Eq 22

        contexts = [_context(critic, observations[:-1], earlier_actions[:-1]) for critic in networks.critics]
        first, second = values(networks.critics, contexts, observations[:-1], steps.action)
        critic = masked_mean(((first - wanted) ** 2 + (second - wanted) ** 2) / 2, counted)
        value = jnp.minimum(*values(frozen(networks.critics), frozen(contexts), observations[:-1], actions[:-1]))
        actor = masked_mean(temperature * log_density[:-1] - value, counted)
        surplus = frozen(-log_density[:-1] - s.entropy)
        return critic + actor + masked_mean(networks.log_temperature * surplus, counted), {
            "critic": critic,
            "value": masked_mean(value, counted),
            "entropy": masked_mean(-log_density[:-1], counted),
            "temperature": temperature.mean(),
        }

    def policy(self, state: OffPolicyState) -> RecurrentPolicy:
        return RecurrentPolicy(state.targets.actors, self.features, self.actions)
