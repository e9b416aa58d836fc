"""What the trainer asks of a learner, and how it collects experience for one."""

import abc
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.policy import AbstractPolicy
from seacordon.learning.env import Step


class Rollout(eqx.Module):
    """Arrays `[time, world, ...]`."""

    observation: Array  # what the action was chosen from
    action: Array
    notes: Any  # whatever else `act` kept, such as log-probabilities
    step: Step


class AbstractLearner(eqx.Module):
    """A loss and its networks. Each method runs on one shard of the worlds; average gradients with `mean_over_shards`.

    A state is a pytree of arrays, all of which go into a checkpoint.
    """

    @abc.abstractmethod
    def init(self, key: Array, observation: Array) -> Any:
        """`observation` is `[world, boat, feature]`. The key is the same on every shard."""

    def memory(self, observation: Array) -> Any:
        """What an actor remembers at the start of an episode, in arrays that lead with the world."""
        return None

    @abc.abstractmethod
    def act(self, state: Any, memory: Any, observation: Array, key: Array) -> tuple[Any, Array, Any]:
        """The new memory, exploring actions `[world, boat, ...]`, and notes for `update`."""

    @abc.abstractmethod
    def update(self, state: Any, rollout: Rollout, key: Array) -> tuple[Any, dict[str, Array]]:
        """The new state, and named losses."""

    @abc.abstractmethod
    def policy(self, state: Any) -> AbstractPolicy:
        """The actor, without exploration, as guidance."""


class Collector(eqx.Module):
    env: Any
    observation: Array
    memory: Any


def collect(
    arena: Any, learner: AbstractLearner, state: Any, collector: Collector, key: Array, length: int
) -> tuple[Collector, Rollout]:
    def one_step(now: Collector, key: Array) -> tuple[Collector, Rollout]:
        memory, action, notes = learner.act(state, now.memory, now.observation, key)
        env, step = arena.step(now.env, action)
        ended = step.terminated | step.truncated

        def forget(fresh: Array, old: Array) -> Array:
            return jnp.where(jnp.expand_dims(ended, range(1, old.ndim)), fresh, old)

        memory = jax.tree.map(forget, learner.memory(step.observation), memory)
        return Collector(env, step.observation, memory), Rollout(now.observation, action, notes, step)

    return jax.lax.scan(one_step, collector, jax.random.split(key, length))


def value_scale(discount: float) -> float:
    """Of a critic's output, so that the network's own stays near 1."""
    return 1 / math.sqrt(max(1 - discount, 1e-3))


def masked_mean(values: Array, mask: Array) -> Array:
    return jnp.where(mask, values, 0.0).sum() / jnp.maximum(mask.sum(), 1)
