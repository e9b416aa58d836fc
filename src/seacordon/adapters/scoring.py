"""A policy that was trained in an adapter, as a controller for `run` and `evaluate`."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control.calling import as_numbers
from seacordon.control.features import FEATURES
from seacordon.control.own_guidance import NOT_FINITE, AbstractHosted, Given, When
from seacordon.control.policy import USUAL_FEATURES, Actions
from seacordon.errors import unknown
from seacordon.parts import Part, UnfitError
from seacordon.sensing.picture import Picture


class OutsidePolicy(AbstractHosted):
    part: Part = eqx.field(static=True)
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
            try:
                actions = self.part.act(None, view.T[chosen].reshape(rows, -1))[1]
                actions = as_numbers(actions, shape, f"an action for each row, of shape {shape},", np)
            except Exception as error:
                raise self.part.blame(error, when(*np.argwhere(live)[0]))  # noqa: B904  (blame sets the cause)
            values[chosen] = actions.reshape(rows, *values.shape[chosen.ndim :])
        if np.isnan(values).any():
            raise self.part.blame(UnfitError(NOT_FINITE), when(*np.argwhere(np.isnan(values.T))[0, 1:]))
        return Given(values.T, self.actions)


def as_controller(
    policy: Callable[[np.ndarray], Any], actions: Actions = "thrust", *, features: str | None = None, team: bool = False
) -> OutsidePolicy:
    """`policy` maps observations, one to a row, to actions, and is asked at every control step.

    A row is one boat's, as in `parallel_env`, or with `team` a whole team's, as in `gym_env`. `actions` and `features`
    must be those that it was trained with.
    """
    if actions not in USUAL_FEATURES:
        raise unknown("actions", str(actions), USUAL_FEATURES)
    if (features := features or USUAL_FEATURES[actions]) not in FEATURES:
        raise unknown("set of features", features, FEATURES)
    return OutsidePolicy(Part("policy", policy), actions, features, team)
