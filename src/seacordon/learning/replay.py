"""Experience replay for off-policy learners: the latest steps of every world, read back as windows."""

from __future__ import annotations

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.errors import InputError
from seacordon.learning.learner import Rollout

MOST_BYTES = 8 * 2**30  # on one device


class Experience(eqx.Module):
    """Arrays `[time, world, boat, ...]`. `terminated` and `ended` have no boat axis."""

    observation: Array
    action: Array
    notes: Any
    reward: Array
    active: Array
    next_observation: Array  # before any reset
    terminated: Array
    ended: Array  # terminated, or out of time


class Windows(eqx.Module):
    """Consecutive steps `[time, window, ...]`. Those after an episode's end or the newest step are not `valid`."""

    steps: Experience
    valid: Array  # [time, window]; the first step always is

    def n_step(self, discount: float) -> tuple[Array, Array, Array]:
        """Each window as one transition: its discounted reward, the observation that follows, and that one's weight.

        The target is `reward + weight * value(observation)`. The weight is zero after a true end, not after a time-out.
        """
        steps, last, window = self.steps, self.valid.sum(0) - 1, jnp.arange(self.valid.shape[1])
        weights = discount ** jnp.arange(len(self.valid))[:, None] * self.valid
        onward = discount ** (last + 1) * ~steps.terminated[last, window]
        return (steps.reward * weights[..., None]).sum(0), steps.next_observation[last, window], onward[:, None]


class Replay(eqx.Module):
    """A ring of steps. It is part of a learner's state, so a checkpoint holds it."""

    steps: Experience
    written: Array  # steps of each world so far

    @staticmethod
    def new(slots: int, observation: Array, action: Array, notes: Any = None) -> Replay:
        """Room for `slots` steps of each world. The `[world, boat, ...]` examples give the shapes and types."""
        worlds, boats = observation.shape[:2]
        reward, flag = jnp.zeros((worlds, boats)), jnp.zeros(worlds, bool)
        one = Experience(observation, action, notes, reward, reward > 0, observation, flag, flag)
        size = slots * sum(array.size * array.dtype.itemsize for array in jax.tree.leaves(one))
        if size > MOST_BYTES:
            raise InputError(
                f"the replay would take {size / 2**30:.0f} GB, over {MOST_BYTES // 2**30}: lower its capacity"
            )
        return Replay(jax.tree.map(lambda array: jnp.zeros((slots, *array.shape), array.dtype), one), jnp.int32(0))

    def add(self, rollout: Rollout) -> Replay:
        """The rollout must be no longer than the ring."""
        step = rollout.step
        new = Experience(
            rollout.observation,
            rollout.action,
            rollout.notes,
            step.reward,
            step.active,
            step.final_observation,
            step.terminated,
            step.terminated | step.truncated,
        )
        slot = (self.written + jnp.arange(len(new.ended))) % len(self.steps.ended)
        steps = jax.tree.map(lambda ring, rows: ring.at[slot].set(rows.astype(ring.dtype)), self.steps, new)
        return Replay(steps, self.written + len(slot))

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
