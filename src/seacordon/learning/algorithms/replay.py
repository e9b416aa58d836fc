"""Experience replay for off-policy learners: the latest steps of every world, read back as windows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Shaped

from seacordon.errors import InputError
from seacordon.learning.algorithms.learner import Rollout
from seacordon.learning.algorithms.returns import lambda_returns
from seacordon.storage.tensors import stored_as

MOST_BYTES = 8 * 2**30  # on one device


class Experience(eqx.Module):
    observation: Float[Array, "time world agent feature"] = eqx.field(metadata=stored_as("observation"))
    action: Shaped[Array, "time world agent ..."] = eqx.field(metadata=stored_as("action"))
    extras: Any = eqx.field(metadata=stored_as("extras"))
    reward: Float[Array, "time world agent"] = eqx.field(metadata=stored_as("reward"))
    active: Bool[Array, "time world agent"] = eqx.field(metadata=stored_as("active"))
    next_observation: Float[Array, "time world agent feature"] = eqx.field(metadata=stored_as("next_observation"))
    terminated: Bool[Array, "time world"] = eqx.field(metadata=stored_as("terminated"))
    ended: Bool[Array, "time world"] = eqx.field(metadata=stored_as("ended"))  # terminated, or out of time

    @staticmethod
    def of(rollout: Rollout) -> Experience:
        step = rollout.step
        chosen = rollout.observation, rollout.action, rollout.extras
        ends = step.terminated, step.terminated | step.truncated
        return Experience(*chosen, step.reward, step.active, step.final_observation, *ends)


class Windows(eqx.Module):
    """Consecutive steps `[time, window, ...]`. Those after an episode's end or the newest step are not `valid`."""

    steps: Experience
    valid: Bool[Array, "time window"]  # the first step always is

    def returns(self, next_value: Array, discount: float, lambda_: float, bonus: Array | float = 0.0) -> Array:
        """The λ-return of each step, as far as its window is valid. `bonus` is added to whatever follows a step."""
        discounts = discount * ~self.steps.terminated[..., None]
        goes_on = jnp.concatenate([self.valid[1:], jnp.zeros_like(self.valid[:1])])[..., None]
        return lambda_returns(self.steps.reward + discounts * bonus, discounts, next_value, lambda_ * goes_on)

    def n_step_return(self, value: Callable[[Array], Array], discount: float) -> Float[Array, "window agent"]:
        """Of each window's first step. Only the observation after its last valid step is valued."""
        last = self.steps.next_observation[self.valid.sum(0) - 1, jnp.arange(self.valid.shape[1])]
        return self.returns(jnp.broadcast_to(value(last), self.steps.reward.shape), discount, 1.0)[0]


class ReplayBuffer(eqx.Module):
    """A ring of steps. It is part of a learner's state, so a checkpoint holds it."""

    steps: Experience = eqx.field(metadata=stored_as("steps"))
    written: Array = eqx.field(metadata=stored_as("written"))  # steps of each world so far

    @staticmethod
    def new(slots: int, observation: Array, action: Array, extras: Any = None) -> ReplayBuffer:
        """Room for `slots` steps of each world. The `[world, boat, ...]` examples give the shapes and types."""
        worlds, boats = observation.shape[:2]
        reward, flag = jnp.zeros((worlds, boats)), jnp.zeros(worlds, bool)
        one = Experience(observation, action, extras, reward, reward > 0, observation, flag, flag)
        size = slots * sum(array.size * array.dtype.itemsize for array in jax.tree.leaves(one))
        if size > MOST_BYTES:
            raise InputError(
                f"the replay would take {size / 2**30:.0f} GB, over {MOST_BYTES // 2**30}: lower its capacity"
            )
        return ReplayBuffer(
            jax.tree.map(lambda array: jnp.zeros((slots, *array.shape), array.dtype), one), jnp.int32(0)
        )

    def add(self, new: Experience) -> ReplayBuffer:
        """It must be no longer than the ring."""
        slot = (self.written + jnp.arange(len(new.ended))) % len(self.steps.ended)
        steps = jax.tree.map(lambda ring, rows: ring.at[slot].set(rows.astype(ring.dtype)), self.steps, new)
        return ReplayBuffer(steps, self.written + len(slot))

    def cut(self) -> ReplayBuffer:
        """With every episode ended at the newest step, as by a time-out, so that no window runs on from it."""
        ended = jnp.asarray(self.steps.ended).at[(self.written - 1) % len(self.steps.ended)].set(True)
        return replace(self, steps=replace(self.steps, ended=ended))

    def sample(self, key: Array, windows: int, length: int = 1) -> Windows:
        """Every stored step is equally likely to begin a window. Half-precision arrays come back as float32."""
        slots, worlds = self.steps.ended.shape
        drawn = jax.random.randint(key, (windows,), 0, jnp.minimum(self.written, slots) * worlds)
        time, world = self.written - 1 - drawn // worlds + jnp.arange(length)[:, None], drawn % worlds

        def read(ring: Array) -> Array:
            rows = ring.at[time % slots, world].get(mode="promise_in_bounds")
            return rows.astype(jnp.float32) if rows.dtype == jnp.float16 else rows

        steps = jax.tree.map(read, self.steps)
        return Windows(steps, (time < self.written) & (jnp.cumsum(steps.ended, axis=0) == steps.ended))
