"""What SAC, DDPG and DQN share: a replay, target networks, and updates drawn from the one towards the other."""

import abc
import math
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from seacordon.learning.algorithms.learner import AbstractLearner, Losses, Rate, Rollout, Widths
from seacordon.learning.algorithms.optimiser import Adam, AdamState
from seacordon.learning.algorithms.replay import Experience, ReplayBuffer, Windows
from seacordon.scenario.fields import Settings, Share
from seacordon.storage.tensors import stored_as


class Sampling(NamedTuple):
    """On each shard."""

    slots: int  # steps of each world in the replay
    updates: int  # after each rollout
    windows: int  # in each update
    length: int  # of a window


class OffPolicySettings(Settings):
    widths: Widths = [64, 64]
    """Hidden layers."""
    discount: Share = 0.95
    """Discount for each action."""
    lookahead: Annotated[int, Field(ge=1, le=64)] = 1
    """Rewards summed before bootstrapping."""
    rollout: Annotated[int, Field(ge=1, le=4096)] = 16
    """Actions in each world between updates."""
    updates: Annotated[int, Field(ge=1, le=4096)] = 32
    """Updates after each rollout."""
    batch: Annotated[int, Field(ge=1, le=65536)] = 256
    """Steps in each update, each with every boat."""
    capacity: Annotated[int, Field(ge=1, le=10**8)] = 100_000
    """Size of the replay, in actions summed over worlds."""
    learning_rate: Rate = 3e-3
    """Initial learning rate."""
    half_rate_after: Annotated[int, Field(ge=1)] = 3000
    """The rate falls as 1 / (1 + updates / this)."""
    soft_update: Rate = 0.03
    """How fast the target networks follow."""

    def sampling(self, worlds: int, shards: int) -> Sampling:
        slots = max(self.capacity // worlds, self.rollout, self.lookahead)
        return Sampling(slots, self.updates, math.ceil(self.batch / shards), self.lookahead)


class OffPolicyState(eqx.Module):
    networks: Any = eqx.field(metadata=stored_as("networks"))
    targets: Any = eqx.field(metadata=stored_as("targets"))  # slow copies of the networks
    adam: AdamState = eqx.field(metadata=stored_as("adam"))
    replay: ReplayBuffer = eqx.field(metadata=stored_as("replay"))


class AbstractOffPolicy(AbstractLearner):
    settings: eqx.AbstractVar[Any]
    sampling: eqx.AbstractVar[Sampling]
    shards: eqx.AbstractVar[int]

    @abc.abstractmethod
    def new_networks(self, key: Array, boats: int, features: int) -> Any: ...

    @abc.abstractmethod
    def loss(self, networks: Any, targets: Any, windows: Windows, key: Array) -> tuple[Array, Losses]: ...

    def rates(self) -> Any:
        return self.settings.learning_rate

    def follow(self, networks: Any, targets: Any) -> Any:
        """The targets after an update."""
        return optax.incremental_update(networks, targets, self.settings.soft_update)

    def init(self, key: Array, observation: Array) -> OffPolicyState:
        networks = self.new_networks(key, *observation.shape[1:])
        state = OffPolicyState(
            networks, networks, AdamState.new(networks), ReplayBuffer.new(0, observation, observation)
        )
        _, action, extras = self.act(state, self.memory(observation), observation, key)
        seen, extras = jax.tree.map(lambda array: array.astype(jnp.float16), (observation, extras))
        return replace(state, replay=ReplayBuffer.new(self.sampling.slots, seen, action, extras))

    def experience(self, state: OffPolicyState, rollout: Rollout) -> Experience:
        return Experience.of(rollout)

    def interrupted(self, state: OffPolicyState) -> OffPolicyState:
        return replace(state, replay=state.replay.cut())

    def update(self, state: OffPolicyState, experience: Experience, key: Array) -> tuple[OffPolicyState, Losses]:
        replay, sampling = state.replay.add(experience), self.sampling
        adam = Adam(self.rates(), self.settings.half_rate_after, self.shards)

        def improve(now: tuple[Any, Any, AdamState], key: Array) -> tuple[tuple[Any, Any, AdamState], Losses]:
            networks, targets, moments = now
            sample_key, loss_key = jax.random.split(key)
            windows = replay.sample(sample_key, sampling.windows, sampling.length)
            gradient, losses = jax.grad(self.loss, has_aux=True)(networks, targets, windows, loss_key)
            networks, moments = adam.step(networks, gradient, moments)
            return (networks, self.follow(networks, targets), moments), losses

        first = state.networks, state.targets, state.adam.flat()
        (networks, targets, moments), losses = jax.lax.scan(improve, first, jax.random.split(key, sampling.updates))
        return OffPolicyState(networks, targets, moments.shaped_as(networks), replay), jax.tree.map(jnp.mean, losses)
