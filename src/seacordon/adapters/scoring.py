"""A policy that was trained in an adapter, as a controller for `run` and `evaluate`."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from seacordon.control.guidance import Command
from seacordon.errors import InputError, unknown
from seacordon.learning.factory import EnvSettings
from seacordon.plugins.calling import When, as_numbers, blaming
from seacordon.plugins.guidance import AbstractPluginGuidance, Given
from seacordon.plugins.plugin import Plugin
from seacordon.policies.columns import line_of_sight
from seacordon.policies.period import steps_in
from seacordon.policies.policy import Actions, features_for
from seacordon.registry import FEATURES
from seacordon.scenario.fields import validated
from seacordon.sensing.picture import Picture

OUTSIDE_ACTIONS = ("velocity", "thrust", "gentle-thrust")


class OutsidePolicy(AbstractPluginGuidance):
    plugin: Plugin = eqx.field(static=True)
    actions: Actions = eqx.field(static=True)
    features: str = eqx.field(static=True)
    team: bool = eqx.field(static=True)
    period_s: float = eqx.field(static=True)

    def view(self, picture: Picture) -> Any:
        features = jnp.moveaxis(FEATURES[self.features](picture), -1, 0)
        if not self.period_s:
            return features
        sight, steps = line_of_sight(picture), steps_in(self.period_s, picture.setup.step_s)
        return features, *jnp.broadcast_arrays(sight.x, sight.y, steps, features[0])[:3]

    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        if not self.period_s:
            return Given(self._actions(view, live, when), self.actions)
        features, east, north, steps = view
        # A velocity is held over the ground, while the line of sight that it was given in turns.
        frame = east + 1j * north if self.actions == "velocity" else 1.0
        if memories.get("steps_left", 0) < 1:
            first, second = self._actions(features, live, when)
            action = first + 1j * second
            if self.actions == "velocity":
                action /= np.maximum(np.abs(action), 1)
            memories.update(held=action * frame, steps_left=steps.max())
        memories["steps_left"] -= 1
        action = memories["held"] * np.conj(frame)
        return Given(np.stack([action.real, action.imag]), self.actions)

    def _actions(self, view: np.ndarray, live: np.ndarray, when: When) -> np.ndarray:
        values = np.zeros((*live.T.shape, 2), np.float32)
        chosen = live.any(axis=0) if self.team else live.T
        if rows := int(chosen.sum()):
            shape = rows, values[chosen][0].size
            with blaming(self.plugin, when(*np.argwhere(live)[0])):
                actions = self.plugin.act(None, view.T[chosen].reshape(rows, -1))[1]
                actions = as_numbers(actions, shape, f"an action for each row, of shape {shape},", np)
            values[chosen] = actions.reshape(rows, *values.shape[chosen.ndim :])
        return np.clip(values.T, -1.0, 1.0)

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        raise InputError("a policy from `as_controller` runs in Python, and cannot be compiled")


def as_controller(
    policy: Callable[[np.ndarray], Any],
    actions: Actions = "thrust",
    *,
    features: str | None = None,
    team: bool = False,
    hold_s: float = 0.0,
) -> OutsidePolicy:
    """`policy` maps observations, one to a row, to actions, and is asked every `hold_s`, or at every step.

    A row is one boat's, as in `parallel_env`, or with `team` a whole team's, as in `gym_env`. `actions`, `features`
    and `hold_s` must be those that it was trained with.
    """
    if actions not in OUTSIDE_ACTIONS:
        raise unknown("actions", str(actions), OUTSIDE_ACTIONS)
    features = features_for(actions, features)
    plugin = Plugin("policy", policy)
    plugin.traced = False  # it is given whole batches
    return OutsidePolicy(plugin, actions, features, team, validated(EnvSettings, {"hold_s": hold_s}).hold_s)
