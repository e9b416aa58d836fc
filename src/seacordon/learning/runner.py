"""One learner at work in its environments: a program collects from each kind of them, and one more learns from all.

Every array of a state leads with the shard.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, Int, UInt32

from seacordon.errors import InputError
from seacordon.learning.algorithms.learner import AbstractLearner, Collector, Losses, collect
from seacordon.learning.env import AbstractEnv, Step
from seacordon.learning.wrappers import AutoReset
from seacordon.programs import Program
from seacordon.runtime import first_axes_merged, has_room_for, make_room_for_programs, per_shard, placed, structure_of

Sums = dict[str, Any]
MOST_AT_ONCE = 4  # compiling a stack takes about 1 GB
_RUNNER_BITS, _ENV_BITS = 20, 22  # each runner, and each of its environments, numbers its worlds apart
_BY_SCENARIO = ("episodes", "success", "time_s")


@dataclass(frozen=True)
class RunnerSpec:
    """In each iteration the learner takes `rollout` actions in `worlds` worlds of every environment, then updates."""

    name: str  # prefixes its metrics; empty for the runner whose success rate is shown
    envs: Sequence[AbstractEnv]
    learner: AbstractLearner
    worlds: int
    rollout: int
    first_worlds: int | None = None  # if the first environment has another number of worlds
    labels: Sequence[str] = ()  # prefix each environment's metrics; without them, they are numbered

    def sizes(self) -> list[int]:
        """The worlds of each environment."""
        return [self.first_worlds or self.worlds] + [self.worlds] * (len(self.envs) - 1)

    def label(self, number: int) -> str:
        return self.labels[number] if self.labels else f"scenario-{number + 1:02}"

    def steps_per_iteration(self) -> int:
        return self.rollout * sum(
            size * env.steps_per_action() for size, env in zip(self.sizes(), self.envs, strict=True)
        )


class Stack(eqx.Module):
    """Environments that differ only in their numbers, and so share one compiled step. Their worlds follow in turn."""

    envs: AutoReset  # every array leads with the environment
    numbers: Int[Array, " env"]  # of each in the mix

    @staticmethod
    def of(envs: Sequence[AbstractEnv], numbers: Sequence[int]) -> Stack:
        stacked = jax.tree.map(lambda *each: np.stack(each), *(AutoReset(envs[number]) for number in numbers))
        return Stack(stacked, jnp.array(numbers))

    def numbered(self, worlds: Array) -> Int[Array, "env world"]:
        return worlds + (self.numbers[:, None] << _ENV_BITS)

    def reset(self, seed: ArrayLike, worlds: Array, episode: Array) -> tuple[Any, Array]:
        return self._in_each(lambda env, own: env.reset(seed, own, episode), self.numbered(worlds))

    def step(self, state: Any, actions: Array) -> tuple[Any, Step]:
        return self._in_each(AutoReset.step, state, self.apart(actions))

    def apart(self, tree: Any, axis: int = 0) -> Any:
        """With the world axis split into environments and their worlds."""
        return jax.tree.map(lambda a: a.reshape(*a.shape[:axis], len(self.numbers), -1, *a.shape[axis + 1 :]), tree)

    def _in_each(self, function: Any, *inputs: Any) -> tuple[Any, Any]:
        if len(self.numbers) == 1 or jax.default_backend() == "cpu":  # its cache holds one environment at a time
            state, seen = jax.lax.map(lambda each: function(*each), (self.envs, *inputs))
        else:
            state, seen = jax.vmap(function)(self.envs, *inputs)
        return state, first_axes_merged(seen)


class StackState(eqx.Module):
    collector: Collector
    key: UInt32[Array, 2]
    earned: Float[Array, "env world"]  # by the average agent, so far in its episode


class RunnerState(eqx.Module):
    learner: Any
    stacks: list[StackState]


def _start(learner: AbstractLearner, common: tuple[Stack, Array, Array], worlds: Array) -> StackState:
    stack, seed, episode = common
    env, observation = stack.reset(seed, worlds, episode)
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), stack.numbered(worlds)[0, 0]), episode)
    collector = Collector(env, observation, learner.memory(observation))
    return StackState(collector, jax.random.key_data(key), stack.apart(jnp.zeros(len(observation))))


def _init(learner: AbstractLearner, number: int, seed: Array, observation: Array) -> Any:
    return learner.init(jax.random.fold_in(jax.random.key(seed), number), observation)


def _collect(spec: RunnerSpec, stack: Stack, learned: Any, state: StackState) -> tuple[StackState, Any, Sums]:
    key, collect_key = jax.random.split(jax.random.wrap_key_data(state.key))
    collector, rollout = collect(stack, spec.learner, learned, state.collector, collect_key, spec.rollout)
    earned, sums = jax.vmap(_sums, (0, 1))(state.earned, stack.apart(rollout.step, axis=1))
    return StackState(collector, jax.random.key_data(key), earned), spec.learner.experience(learned, rollout), sums


def _learn(learner: AbstractLearner, _: None, learned: Any, key: Array, parts: list[Any]) -> tuple[Any, Sums]:
    experience = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts)
    learned, losses = learner.update(learned, experience, jax.random.fold_in(jax.random.wrap_key_data(key), 2))
    return learned, {f"loss/{name}": value for name, value in losses.items()}


def _sums(earned: Array, step: Step) -> tuple[Array, Sums]:
    """What each world has earned in its episode after a rollout's steps, and the rollout's figures."""

    def earn(so_far: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        reward, ended = now
        return jnp.where(ended, 0.0, so_far + reward), so_far + reward

    ended = step.terminated | step.truncated
    earned, returns = jax.lax.scan(earn, earned, (step.reward.mean(-1), ended))
    counted = ended & step.ending.counts
    success = counted & step.ending.success
    return earned, {
        "episodes": counted.sum(),
        "success": success.sum(),
        "ringed": (counted & step.ending.ringed).sum(),
        "time_s": (success * step.ending.time_s).sum(),
        "return": (counted * returns).sum(),
        "reward": step.reward.mean(),
        **{f"reward/{name}": term.mean() for name, term in step.terms.items()},
    }


class Runner:
    """It holds compiled programs, and no state."""

    def __init__(self, spec: RunnerSpec, number: int, seed: int, shards: int) -> None:
        self.spec, self.shards, self._seed = spec, shards, np.uint32(seed)
        alike: dict[Any, list[int]] = {}
        for place, (env, size) in enumerate(zip(spec.envs, spec.sizes(), strict=True)):
            alike.setdefault((structure_of(env), size), []).append(place)
        self._groups = list(alike.values())
        make_room_for_programs(len(alike) + 2)
        first = number << _RUNNER_BITS
        self._worlds = [first + np.arange(size, dtype=np.int32).reshape(shards, -1) for _, size in alike]
        self._stacks = [placed(Stack.of(spec.envs, group), shards, split=False) for group in self._groups]

        def compiled(function: Any, *given: Any, donate: int | None = None) -> Program:
            return Program(per_shard(functools.partial(function, *given), shards), donate=donate)

        self._start, self._init = compiled(_start, spec.learner), compiled(_init, spec.learner, number)
        self._init_untrained = compiled(_init, spec.learner.untrained(), number)
        self._collect = compiled(_collect, spec, donate=2)
        self._learn = compiled(_learn, spec.learner, donate=1)
        self._compiling = len(self._stacks) > 1

    def renumber(self, envs: Sequence[AbstractEnv]) -> None:
        """Go on in environments that differ from the spec's only in their numbers, such as an opponent's weights."""
        for place, group in enumerate(self._groups):
            if any(envs[number] is not self.spec.envs[number] for number in group):
                self._stacks[place] = placed(Stack.of(envs, group), self.shards, split=False)

    def start(self) -> RunnerState:
        stacks = self.start_worlds(0)
        return RunnerState(self._init(self._seed, stacks[0].collector.observation), stacks)

    def afresh(self, state: RunnerState, count: int) -> RunnerState:
        """In the same worlds, with an untrained learner. Each count draws other weights."""
        observation = state.stacks[0].collector.observation
        return RunnerState(self._init_untrained(self._seed ^ np.uint32(count), observation), state.stacks)

    def start_worlds(self, episode: int) -> list[StackState]:
        """Every world at the start of the episode of this number."""
        first = np.int32(episode % 2**30)
        started = self._side_by_side(
            lambda stack, worlds: self._start((stack, self._seed, first), worlds), self._stacks, self._worlds
        )
        if len(started) > 1:  # a mix needs the room that these programs take
            self._start.forget()
        return started

    def advance(self, state: RunnerState) -> tuple[RunnerState, list[Sums], Losses]:
        """One rollout in every environment, and the updates. `state` is used up."""

        def collect_from(stack: Stack, own: StackState) -> Any:
            if self._compiling and not has_room_for(2):
                raise InputError(
                    f"these {len(self._stacks)} shapes of scenario need more memory mappings than Linux allows. "
                    "Use a mix with fewer, or raise vm.max_map_count."
                )
            return self._collect(stack, state.learner, own)

        collected = self._side_by_side(collect_from, self._stacks, state.stacks)
        self._compiling = False
        stacks, experience, parts = map(list, zip(*collected, strict=True))
        learned, losses = self._learn(None, state.learner, stacks[0].key, experience)
        return RunnerState(learned, stacks), parts, losses

    def iterate(self, state: RunnerState) -> tuple[RunnerState, Sums]:
        """`advance`, with its figures fetched and named."""
        state, parts, losses = self.advance(state)
        sums: Any = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *jax.device_get(parts))
        for place, number in enumerate(np.concatenate(self._groups) if len(self.spec.envs) > 1 else ()):
            sums |= {f"{self.spec.label(number)}/{name}": sums[name][:, place] for name in _BY_SCENARIO}
        return state, sums | jax.device_get(losses)

    def policy(self, state: RunnerState) -> Any:
        """The first shard's; every shard has learned the same."""
        return jax.tree.map(lambda array: np.array(array)[0], jax.vmap(self.spec.learner.policy)(state.learner))

    def _side_by_side(self, function: Any, *inputs: Any) -> list[Any]:
        # Programs that span devices must be launched in one order on all of them.
        if self.shards > 1 or len(self._stacks) == 1:
            return list(map(function, *inputs))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE)) as pool:
            return list(pool.map(function, *inputs))
