"""A policy that was trained in an adapter, as a controller for `run` and `evaluate`."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control.guidance import Command
from seacordon.errors import InputError, unknown
from seacordon.plugins.calling import When, as_numbers, blaming
from seacordon.plugins.guidance import AbstractPluginGuidance, Given
from seacordon.plugins.plugin import Plugin
from seacordon.policies.policy import USUAL_FEATURES, Actions
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture


class OutsidePolicy(AbstractPluginGuidance):
    plugin: Plugin = eqx.field(static=True)
    actions: Actions = eqx.field(static=True)
    features: str = eqx.field(static=True)
    team: bool = eqx.field(static=True)

    def view(self, picture: Picture) -> Array:
        return jnp.moveaxis(FEATURES[self.features](picture), -1, 0)

    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        values = np.zeros((*live.T.shape, 2), np.float32)
        chosen = live.any(axis=0) if self.team else live.T
        if rows := int(chosen.sum()):
            shape = rows, values[chosen][0].size
            with blaming(self.plugin, when(*np.argwhere(live)[0])):
                actions = self.plugin.act(None, view.T[chosen].reshape(rows, -1))[1]
                actions = as_numbers(actions, shape, f"an action for each row, of shape {shape},", np)
            values[chosen] = actions.reshape(rows, *values.shape[chosen.ndim :])
        return Given(np.clip(values.T, -1.0, 1.0), self.actions)

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        raise InputError("a policy from `as_controller` runs in Python, and cannot be compiled")


def as_controller(
    policy: Callable[[np.ndarray], Any], actions: Actions = "thrust", *, features: str | None = None, team: bool = False
) -> OutsidePolicy:
    """`policy` maps observations, one to a row, to actions, and is asked at every control step.

    A row is one boat's, as in `parallel_env`, or with `team` a whole team's, as in `gym_env`. `actions` and `features`
    must be those that it was trained with.
    """
    if actions not in USUAL_FEATURES:
        raise unknown("actions", str(actions), USUAL_FEATURES)
    FEATURES.named(features := features or USUAL_FEATURES[actions])
    plugin = Plugin("policy", policy)
    plugin.traced = False  # it is given whole batches
    return OutsidePolicy(plugin, actions, features, team)
