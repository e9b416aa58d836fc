"""A course of PPO in many arenas at once: a program collects from each kind of arena, and one more learns from all."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from seacordon.learning.course import Sums, named_losses, policy_of, sums_of
from seacordon.learning.env import Step
from seacordon.learning.learner import Collector, collect
from seacordon.learning.methods import Course
from seacordon.learning.ppo import Ppo, PpoState, Samples
from seacordon.learning.wrappers import AutoReset
from seacordon.runtime import per_shard, placed

_LANE_BITS = 22  # each scenario numbers its worlds apart from the others'
MOST_AT_ONCE = 4  # compiling a stack takes about 1 GB
_BY_SCENARIO = ("episodes", "success", "time_s")


class Stack(eqx.Module):
    """Arenas that differ only in their numbers, and so share one compiled step. Their worlds follow one another."""

    arenas: AutoReset  # every array leads with the arena
    numbers: Array  # of each in the mix

    @staticmethod
    def all_of(arenas: Sequence[AutoReset]) -> list[Stack]:
        alike: dict[Any, list[int]] = {}
        for number, arena in enumerate(arenas):
            leaves, structure = jax.tree.flatten(arena)
            alike.setdefault((structure, *map(np.shape, leaves)), []).append(number)
        return [
            Stack(jax.tree.map(lambda *leaves: np.stack(leaves), *(arenas[n] for n in numbers)), jnp.array(numbers))
            for numbers in alike.values()
        ]

    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[Any, Array]:
        own_lanes = lanes + (self.numbers[:, None] << _LANE_BITS)
        return self._in_each(lambda arena, lanes: arena.reset(seed, lanes), own_lanes)

    def step(self, state: Any, actions: Array) -> tuple[Any, Step]:
        return self._in_each(AutoReset.step, state, self.apart(actions))

    def apart(self, tree: Any, axis: int = 0) -> Any:
        """With the world axis split into arenas and their worlds."""
        return jax.tree.map(lambda a: a.reshape(*a.shape[:axis], len(self.numbers), -1, *a.shape[axis + 1 :]), tree)

    def _in_each(self, function: Any, *inputs: Any) -> tuple[Any, Any]:
        if jax.default_backend() == "cpu":  # its cache holds one arena at a time
            state, seen = jax.lax.map(lambda each: function(*each), (self.arenas, *inputs))
        else:
            state, seen = jax.vmap(function)(self.arenas, *inputs)
        return state, jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), seen)


class Source(eqx.Module):
    """Where one stack has got to."""

    collector: Collector
    key: Array
    earned: Array


class MixState(eqx.Module):
    """Every array leads with the shard."""

    learner: PpoState
    key: Array
    sources: list[Source]


def _first_source(common: tuple[Stack, Array], lanes: Array) -> Source:
    stack, seed = common
    env, observation = stack.reset(seed, lanes)
    key = jax.random.fold_in(jax.random.key(seed), lanes[0] + (stack.numbers[0] << _LANE_BITS))
    return Source(Collector(env, observation, None), jax.random.key_data(key), stack.apart(jnp.zeros(len(observation))))


def _first_learner(learner: Ppo, seed: Array, source: Source) -> tuple[PpoState, Array]:
    shared_key = jax.random.key(seed)
    own_key = jax.random.fold_in(jax.random.wrap_key_data(source.key), 1)
    return learner.init(shared_key, source.collector.observation), jax.random.key_data(own_key)


def _gather(learner: Ppo, length: int, stack: Stack, learned: PpoState, source: Source) -> tuple[Source, Samples, Sums]:
    key, collect_key = jax.random.split(jax.random.wrap_key_data(source.key))
    collector, rollout = collect(stack, learner, learned, source.collector, collect_key, length)
    earned, sums = jax.vmap(sums_of, (0, 1))(source.earned, stack.apart(rollout.step, axis=1))
    return Source(collector, jax.random.key_data(key), earned), learner.samples(learned, rollout), sums


def _learn(learner: Ppo, _: None, learned: PpoState, key: Array, parts: list[Samples]) -> tuple[PpoState, Array, Sums]:
    key, update_key = jax.random.split(jax.random.wrap_key_data(key))
    samples = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts)
    learned, losses = learner.improve(learned, samples, update_key)
    return learned, jax.random.key_data(key), named_losses(losses)


class CompiledMix:
    """Stacks are compiled and run side by side, in threads."""

    def __init__(self, course: Course, number: int, seed: int, shards: int) -> None:
        assert isinstance(course.learner, Ppo)
        self.course, self.shards, self._seed = course, shards, np.uint32(seed)
        stacks = Stack.all_of([AutoReset(env) for env in (course.env, *course.mixed_with)])
        self._numbers = np.concatenate([stack.numbers for stack in stacks])
        self._stacks = [placed(stack, shards, split=False) for stack in stacks]

        def compiled(function: Any, *given: Any, **options: Any) -> Any:
            return jax.jit(per_shard(functools.partial(function, *given), shards), **options)

        self._first_source, self._first_learner = compiled(_first_source), compiled(_first_learner, course.learner)
        self._gather = compiled(_gather, course.learner, course.rollout, donate_argnums=2)
        self._learn = compiled(_learn, course.learner)

    def start(self) -> MixState:
        lanes = np.arange(self.course.worlds, dtype=np.int32).reshape(self.shards, -1)
        sources = self._side_by_side(lambda stack: self._first_source((stack, self._seed), lanes), self._stacks)
        learned, key = self._first_learner(self._seed, sources[0])
        return MixState(learned, key, sources)

    def turn(self, state: MixState) -> tuple[MixState, Sums]:
        """One rollout in every arena, and the updates. `state` is used up."""
        gathered = self._side_by_side(
            lambda stack, source: self._gather(stack, state.learner, source), self._stacks, state.sources
        )
        sources, samples, parts = ([each[place] for each in gathered] for place in range(3))
        learned, key, losses = self._learn(None, state.learner, state.key, samples)
        sums: Any = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *jax.device_get(parts))
        own = {
            f"scenario-{number + 1:02}/{name}": sums[name][:, place]
            for place, number in enumerate(self._numbers)
            for name in _BY_SCENARIO
        }
        return MixState(learned, key, sources), sums | losses | own

    def policy(self, state: MixState) -> Any:
        return policy_of(self.course.learner, state.learner)

    def _side_by_side(self, function: Any, *inputs: Any) -> list[Any]:
        # Programs that span devices must be launched in one order on all of them.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE) if self.shards == 1 else 1) as pool:
            return list(pool.map(function, *inputs))
