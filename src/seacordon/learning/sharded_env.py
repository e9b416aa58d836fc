"""The environment that users step themselves, spread over every core or GPU."""

from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from seacordon.assembly.task import Task
from seacordon.errors import InputError
from seacordon.learning.env import Step
from seacordon.learning.task_env import TaskEnv
from seacordon.learning.wrappers import ActionRepeat, AutoReset, AutoResetState
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import Plugin
from seacordon.runtime import first_axes_merged, per_shard
from seacordon.world.rng import checked_seed


class Env(eqx.Module):
    """What `seacordon.make` returns. `reset` and `step` are pure, and spread the worlds over every core or GPU."""

    env: ActionRepeat
    worlds: int = eqx.field(static=True)
    boats: int = eqx.field(static=True)
    features: int = eqx.field(static=True)
    shards: int = eqx.field(static=True)
    plugins: tuple[Plugin, ...] = eqx.field(static=True, default=())  # the user's own code in the environment

    __getattribute__ = object.__getattribute__  # Equinox's would walk every array to bind a method, at each call

    @property
    def task(self) -> Task:
        return cast(TaskEnv, self.env.env).task

    def reset(self, seed: int | Array = 0) -> tuple[AutoResetState, Array]:
        """The state, and observations `(worlds, boats, features)`. World w is the same for any number of worlds."""
        return _reset(self, seed if isinstance(seed, Array) else np.uint32(checked_seed(seed)))

    def step(self, state: AutoResetState, actions: ArrayLike) -> tuple[AutoResetState, Step]:
        """`actions` is `(worlds, boats, 2)`, in [-1, 1]."""
        if np.shape(actions) != (self.worlds, self.boats, 2):
            raise InputError(
                f"actions must have shape (worlds, boats, 2) = {(self.worlds, self.boats, 2)}, not {np.shape(actions)}"
            )
        stepped = _step(self, state, jnp.asarray(actions, jnp.float32))
        raise_faults(self.plugins, stepped)
        return stepped


@jax.jit
def _reset(env: Env, seed: Array) -> tuple[AutoResetState, Array]:
    reset = per_shard(lambda common, worlds: common[0].reset(common[1], worlds), env.shards)
    state, observation = reset((AutoReset(env.env), seed), jnp.arange(env.worlds).reshape(env.shards, -1))
    return state, first_axes_merged(observation)


@jax.jit
def _step(env: Env, state: AutoResetState, actions: Array) -> tuple[AutoResetState, Step]:
    state, step = per_shard(AutoReset.step, env.shards)(
        AutoReset(env.env), state, actions.reshape(env.shards, -1, env.boats, 2)
    )
    return state, first_axes_merged(step)
