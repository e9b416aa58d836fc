"""What the trainer asks of a learner, and how it collects experience for one."""

import abc
import math
from typing import Annotated, Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Shaped
from pydantic import Field

from seacordon.learning.env import Observation, Step
from seacordon.policies.policy import AbstractPolicy

Losses = dict[str, Array]


class Rollout(eqx.Module):
    observation: Float[Array, "time world agent feature"]  # what the action was chosen from
    action: Shaped[Array, "time world agent ..."]
    extras: Any  # whatever else `act` kept, such as log-probabilities
    step: Step  # with the time axis in front


class AbstractLearner(eqx.Module):
    """A loss and its networks. Each method runs on one shard of the worlds.

    A state is a pytree of arrays, all of which go into a checkpoint, so each field declares its key.
    """

    @abc.abstractmethod
    def init(self, key: Array, observation: Observation) -> Any:
        """The key is the same on every shard."""

    def memory(self, observation: Array) -> Any:
        """What an actor remembers at the start of an episode, in arrays that lead with the world."""
        return None

    @abc.abstractmethod
    def act(self, state: Any, memory: Any, observation: Array, key: Array) -> tuple[Any, Array, Any]:
        """The new memory, exploring actions `[world, boat, ...]`, and extras for `update`."""

    @abc.abstractmethod
    def experience(self, state: Any, rollout: Rollout) -> Any:
        """What is learned from. That of several environments is joined along its first axis."""

    @abc.abstractmethod
    def update(self, state: Any, experience: Any, key: Array) -> tuple[Any, Losses]: ...

    def untrained(self) -> Self:
        """Without any policy that it would start from."""
        return self

    def interrupted(self, state: Any) -> Any:
        """The state to go on from when the episodes under way are dropped."""
        return state

    @abc.abstractmethod
    def policy(self, state: Any) -> AbstractPolicy:
        """The actor, without exploration, as guidance."""


class Collector(eqx.Module):
    env: Any
    observation: Array
    memory: Any


def collect(
    env: Any, learner: AbstractLearner, state: Any, collector: Collector, key: Array, length: int
) -> tuple[Collector, Rollout]:
    def one_step(now: Collector, key: Array) -> tuple[Collector, Rollout]:
        memory, action, extras = learner.act(state, now.memory, now.observation, key)
        env_state, step = env.step(now.env, action)
        ended = step.terminated | step.truncated

        def forget(fresh: Array, old: Array) -> Array:
            return jnp.where(jnp.expand_dims(ended, range(1, old.ndim)), fresh, old)

        memory = jax.tree.map(forget, learner.memory(step.observation), memory)
        return Collector(env_state, step.observation, memory), Rollout(now.observation, action, extras, step)

    return jax.lax.scan(one_step, collector, jax.random.split(key, length))


def value_scale(discount: float) -> float:
    """Of a critic's output, so that the network's own stays near 1."""
    return 1 / math.sqrt(max(1 - discount, 1e-3))


def masked_mean(values: Array, mask: Array) -> Array:
    return jnp.where(mask, values, 0.0).sum() / jnp.maximum(mask.sum(), 1)


Rate = Annotated[float, Field(gt=0, le=1)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=1, max_length=8)]
