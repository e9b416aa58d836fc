"""What DQN and DDPG share: a replay, target networks, and updates drawn from the one towards the other."""

import abc
from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from seacordon.learning.learner import AbstractLearner, Rollout
from seacordon.learning.ppo import Rate, Widths
from seacordon.learning.replay import Replay, Windows
from seacordon.runtime import mean_over_shards
from seacordon.scenario.fields import Share, Table


class OffPolicySettings(Table):
    widths: Widths = [64, 64]
    discount: Share = 0.95  # for each action
    lookahead: Annotated[int, Field(ge=1, le=64)] = 1  # rewards summed before bootstrapping
    rollout: Annotated[int, Field(ge=1, le=4096)] = 16  # actions in each world between rounds of updates
    updates: Annotated[int, Field(ge=1, le=4096)] = 32  # in each round
    batch: Annotated[int, Field(ge=1, le=65536)] = 256  # steps of a world, each with all its boats
    capacity: Annotated[int, Field(ge=1, le=10**8)] = 100_000  # of the replay, in actions summed over worlds
    learning_rate: Rate = 3e-3
    half_rate_after: Annotated[int, Field(ge=1)] = 3000  # updates
    soft_update: Rate = 0.03


class Learned(eqx.Module):
    networks: Any
    targets: Any  # a slow copy of the networks
    optimiser: Any


class OffPolicyState(eqx.Module):
    learned: Learned
    replay: Replay


class AbstractOffPolicy(AbstractLearner):
    settings: eqx.AbstractVar[OffPolicySettings]
    shards: eqx.AbstractVar[int]

    @abc.abstractmethod
    def new_networks(self, key: Array, features: int) -> Any: ...

    @abc.abstractmethod
    def explore(self, networks: Any, observation: Array, rounds: Array, key: Array) -> Array:
        """Actions `[world, boat, ...]`, after `rounds` rounds of updates."""

    @abc.abstractmethod
    def loss(self, networks: Any, targets: Any, windows: Windows) -> tuple[Array, dict[str, Array]]: ...

    def _optimiser(self) -> optax.GradientTransformation:
        s = self.settings
        return optax.flatten(optax.adam(lambda updates: s.learning_rate / (1 + updates / s.half_rate_after), b2=0.99))

    def init(self, key: Array, observation: Array) -> OffPolicyState:
        s, networks = self.settings, self.new_networks(key, observation.shape[-1])
        slots = max(s.capacity // (len(observation) * self.shards), s.rollout, s.lookahead)
        action = self.explore(networks, observation, jnp.int32(0), key)
        replay = Replay.new(slots, observation.astype(jnp.float16), action)
        return OffPolicyState(Learned(networks, networks, self._optimiser().init(networks)), replay)

    def act(self, state: OffPolicyState, memory: None, observation: Array, key: Array) -> tuple[None, Array, None]:
        rounds = state.replay.written // self.settings.rollout
        return None, self.explore(state.learned.networks, observation, rounds, key), None

    def update(self, state: OffPolicyState, rollout: Rollout, key: Array) -> tuple[OffPolicyState, dict[str, Array]]:
        s, replay = self.settings, state.replay.add(rollout)

        def improve(now: Learned, key: Array) -> tuple[Learned, dict[str, Array]]:
            windows = replay.sample(key, -(-s.batch // self.shards), s.lookahead)
            gradient, losses = jax.grad(self.loss, has_aux=True)(now.networks, now.targets, windows)
            change, optimiser = self._optimiser().update(mean_over_shards(gradient), now.optimiser)
            networks = eqx.apply_updates(now.networks, change)
            return Learned(networks, optax.incremental_update(networks, now.targets, s.soft_update), optimiser), losses

        learned, losses = jax.lax.scan(improve, state.learned, jax.random.split(key, s.updates))
        return OffPolicyState(learned, replay), jax.tree.map(jnp.mean, losses)
