"""Deciding once in a period and holding the command between, as an action is held in training."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.world.batch import tree_where


def steps_in(period_s: Any, step_s: Any) -> Any:
    """The nearest count of steps, which may be 0. Rounding twice settles a tie alike in 32 bits and in 64."""
    return np.round(np.round(1024 * period_s / step_s) / 1024)


class Held(eqx.Module):
    """The last decision. Every array ends in the agent and world axes."""

    memory: Any  # the policy's own, which moves on only at a decision
    command: Any
    steps_left: Array

    @staticmethod
    def first(memory: Any, kind: Callable[[Array, Array], Any], shape: tuple[int, ...]) -> Held:
        """With a decision due. `kind` is the class of the command."""
        zeros = jnp.zeros(shape)
        return Held(memory, kind(zeros, zeros), zeros)

    def after_step(self, decide: Callable[[Any], tuple[Any, Any]], period_s: Any, step_s: Any) -> Held:
        """Its `command` is this step's. `decide` gives the new memory and a command from the old memory."""
        due, last = self.steps_left < 0.5, (self.memory, self.command)
        memory, command = jax.lax.cond(due.any(), lambda: tree_where(due, decide(self.memory), last), lambda: last)
        return Held(memory, command, jnp.where(due, steps_in(period_s, step_s), self.steps_left) - 1)
