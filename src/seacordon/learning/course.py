"""A course compiled: rollouts and updates on every shard, and the sums that are logged."""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.learning.env import Step
from seacordon.learning.learner import AbstractLearner, Collector, collect
from seacordon.learning.methods import Course
from seacordon.learning.wrappers import AutoReset
from seacordon.runtime import per_shard, placed

Sums = dict[str, Array]


class CourseState(eqx.Module):
    """Every array leads with the shard."""

    learner: Any
    collector: Collector
    key: Array
    earned: Array  # by the average boat of each world, so far in its episode


def _start(learner: AbstractLearner, common: tuple[AutoReset, Array, Array], lanes: Array) -> CourseState:
    arena, seed, number = common
    env, observation = arena.reset(seed, lanes)
    shared_key, own_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), number))
    collector = Collector(env, observation, learner.memory(observation))
    key = jax.random.key_data(jax.random.fold_in(own_key, lanes[0]))
    return CourseState(learner.init(shared_key, observation), collector, key, jnp.zeros(len(observation)))


def _earn(earned: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
    reward, ended = now
    return jnp.where(ended, 0.0, earned + reward), earned + reward


def sums_of(earned: Array, step: Step) -> tuple[Array, Sums]:
    """What each world has earned in its episode after a rollout's steps, and the rollout's figures."""
    ended = (step.terminated | step.truncated) & step.ending.counts
    success = ended & step.ending.success
    earned, returns = jax.lax.scan(_earn, earned, (step.reward.mean(-1), step.terminated | step.truncated))
    sums = {
        "episodes": ended.sum(),
        "success": success.sum(),
        "ringed": (ended & step.ending.ringed).sum(),
        "time_s": (success * step.ending.time_s).sum(),
        "return": (ended * returns).sum(),
        "reward": step.reward.mean(),
        **{f"reward/{name}": term.mean() for name, term in step.terms.items()},
    }
    return earned, {name: jnp.asarray(value, float) for name, value in sums.items()}


def named_losses(losses: Sums) -> Sums:
    return {f"loss/{name}": jnp.asarray(value, float) for name, value in losses.items()}


def policy_of(learner: AbstractLearner, state: Any) -> Any:
    """The first shard's; every shard has learned the same."""
    return jax.tree.map(lambda array: np.array(array)[0], jax.vmap(learner.policy)(state))


def _turn(learner: AbstractLearner, length: int, arena: AutoReset, state: CourseState) -> tuple[CourseState, Sums]:
    key, collect_key, update_key = jax.random.split(jax.random.wrap_key_data(state.key), 3)
    collector, rollout = collect(arena, learner, state.learner, state.collector, collect_key, length)
    learned, losses = learner.update(state.learner, rollout, update_key)
    earned, sums = sums_of(state.earned, rollout.step)
    return CourseState(learned, collector, jax.random.key_data(key), earned), sums | named_losses(losses)


class CompiledCourse:
    def __init__(self, course: Course, number: int, seed: int, shards: int) -> None:
        self.course, self.shards = course, shards
        self._arena = placed(AutoReset(course.env), shards, split=False)
        lanes = np.arange(course.worlds, dtype=np.int32).reshape(shards, -1) + (number << 20)
        start = jax.jit(per_shard(functools.partial(_start, course.learner), shards))
        self.start: Callable[[], CourseState] = functools.partial(
            start, (self._arena, np.uint32(seed), np.uint32(number)), lanes
        )
        self._turn = jax.jit(
            per_shard(functools.partial(_turn, course.learner, course.rollout), shards), donate_argnums=1
        )

    def turn(self, state: CourseState) -> tuple[CourseState, Sums]:
        """One rollout and its updates. `state` is used up."""
        return self._turn(self._arena, state)

    def policy(self, state: CourseState) -> Any:
        return policy_of(self.course.learner, state.learner)
