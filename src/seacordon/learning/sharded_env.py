"""The environment that users step themselves, spread over every core or GPU."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.assembly.task import Task
from seacordon.errors import InputError
from seacordon.learning.env import Sides, Step
from seacordon.learning.task_env import TaskEnv, Team
from seacordon.learning.wrappers import ActionRepeat, AutoReset, AutoResetState
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import Plugin, plugins_in
from seacordon.programs import named_program
from seacordon.registry import FEATURES
from seacordon.runtime import first_axes_merged, per_shard, placed, refuse_a_fork, shards_for
from seacordon.world.rng import checked_seed

LEAST_WORLDS_PER_DEVICE = 64


class Env(eqx.Module):
    """What `seacordon.make` returns. `reset` and `step` are pure, and spread the worlds over every core or GPU."""

    env: ActionRepeat
    worlds: int = eqx.field(static=True)
    teams: tuple[Team, ...] = eqx.field(static=True)
    shards: int = eqx.field(static=True)
    plugins: tuple[Plugin, ...] = eqx.field(static=True)  # the user's own code in the environment
    flat: bool = eqx.field(static=True, default=False)  # observations with rows stay one vector
    waits: bool = eqx.field(static=True, default=False)  # a world starts again in the step after it ends

    __getattribute__ = object.__getattribute__  # Equinox's would walk every array to bind a method, at each call

    @staticmethod
    def of(env: ActionRepeat, worlds: int, **options: bool) -> "Env":
        shards = shards_for(worlds, LEAST_WORLDS_PER_DEVICE)
        on_devices = placed(env, shards, split=False)  # or its hundred small arrays are copied there at every step
        return Env(on_devices, worlds, inner(env).teams(), shards, plugins_in(env), **options)

    @property
    def task(self) -> Task:
        return inner(self.env).task

    @property
    def boats(self) -> int:
        return self.task.layout.boats.number

    @property
    def targets(self) -> int:
        return self.task.layout.targets.number

    @property
    def features(self) -> Any:
        """The length of an agent's observation."""
        return sided([FEATURES[team.features].size for team in self.teams])

    def reset(self, seed: int | Array | Sequence[int] = 0) -> tuple[AutoResetState, Any]:
        """The state, and observations `(worlds, agents, features)`.

        World w is the same for any number of worlds. With a seed for each world, each is world 0 of its seed.
        """
        refuse_a_fork()
        if np.shape(seed) not in ((), (self.worlds,)):
            raise InputError(f"give one seed, or one for each of the {self.worlds} worlds, not {np.shape(seed)}")
        if not isinstance(seed, Array):
            seed = np.vectorize(checked_seed, [np.uint32])(np.array(seed, object))
        return _reset(self, seed)

    def step(self, state: AutoResetState, actions: Any) -> tuple[AutoResetState, Step]:
        """`actions` is `(worlds, agents, 2)`, in [-1, 1]. Both sides take a pair: the boats', then the targets'."""
        refuse_a_fork()
        if len(self.teams) > 1 and not (isinstance(actions, tuple | list) and len(actions) == 2):
            raise InputError("actions must be a pair: the boats', then the targets'")
        each = actions if len(self.teams) > 1 else [actions]
        for team, own in zip(self.teams, each, strict=True):
            if np.shape(own) != (shape := (self.worlds, team.size, 2)):
                raise InputError(f"actions must have shape (worlds, {team.side}, 2) = {shape}, not {np.shape(own)}")
        stepped = _step(self, state, sided([jnp.asarray(own, jnp.float32) for own in each]))
        raise_faults(self.plugins, stepped)
        return stepped

    def restart(self, state: AutoResetState, chosen: Any) -> tuple[AutoResetState, Any]:
        """As `reset`, but only the worlds where `chosen` is true begin their next episode."""
        if np.shape(chosen) != (self.worlds,):
            raise InputError(f"give a truth value for each of the {self.worlds} worlds, not {np.shape(chosen)}")
        return _restart(self, state, jnp.asarray(chosen, bool))


def inner(env: ActionRepeat) -> TaskEnv:
    """Or a `TwoSidedEnv`, which has its `task` and `teams` too."""
    return cast(TaskEnv, env.env)


def sided(values: Sequence[Any]) -> Any:
    """One side's value as it is, and two as `Sides`."""
    return Sides(*values) if len(values) > 1 else values[0]


def each_side(value: Any) -> Sequence[Any]:
    return value if isinstance(value, Sides) else [value]


def _shown(env: Env, observation: Any) -> Any:
    pairs = zip(env.teams, each_side(observation), strict=True)
    return observation if env.flat else sided([FEATURES[team.features].shaped(own) for team, own in pairs])


def _by_shard(env: Env, tree: Any) -> Any:
    return jax.tree.map(lambda array: array.reshape(env.shards, -1, *array.shape[1:]), tree)


@named_program
def _reset(env: Env, seed: Array) -> tuple[AutoResetState, Any]:
    worlds = jnp.arange(env.worlds) * (seed.ndim == 0)
    seeds = jnp.broadcast_to(seed, worlds.shape)
    state, observation = per_shard(AutoReset.reset, env.shards)(AutoReset(env.env), *_by_shard(env, (seeds, worlds)))
    return state, _shown(env, first_axes_merged(observation))


@named_program
def _step(env: Env, state: AutoResetState, actions: Any) -> tuple[AutoResetState, Step]:
    stepping = AutoReset.step_and_wait if env.waits else AutoReset.step
    state, step = per_shard(stepping, env.shards)(AutoReset(env.env), state, _by_shard(env, actions))
    step, shown = first_axes_merged(step), functools.partial(_shown, env)
    return state, replace(step, observation=shown(step.observation), final_observation=shown(step.final_observation))


@named_program
def _restart(env: Env, state: AutoResetState, chosen: Array) -> tuple[AutoResetState, Any]:
    state, observation = per_shard(AutoReset.restart, env.shards)(AutoReset(env.env), state, _by_shard(env, chosen))
    return state, _shown(env, first_axes_merged(observation))
