"""The way back from a policy that was trained in an adapter, to `run`, `evaluate` and `benchmark`."""

from collections.abc import Callable
from typing import Any, get_args

from seacordon.errors import unknown
from seacordon.learning.factory import EnvSettings
from seacordon.plugins.outside import OutsideBoats, OutsideTargets, Remembering, RowPolicy
from seacordon.plugins.plugin import Plugin
from seacordon.policies.policy import Actions, BoatActions, features_for
from seacordon.scenario.fields import validated


def as_controller(
    policy: Callable[..., Any],
    actions: BoatActions = "thrust",
    *,
    features: str | None = None,
    team: bool = False,
    hold_s: float = 0.0,
    memory: Any = None,
) -> OutsideBoats:
    """`policy` maps observations, one to a row, to actions, and is asked every `hold_s`, or at every step.

    A row is one boat's, as in `parallel_env`, or with `team` a whole team's, as in `gym_env`. `actions`, `features`
    and `hold_s` must be those that it was trained with. `memory` is one row's arrays as an episode begins. With it, the
    call is `memory, actions = policy(memory, observations)`, and each array has a row for each observation.
    """
    if actions not in get_args(BoatActions):
        raise unknown("actions", str(actions), get_args(BoatActions))
    rows = _row_policy(policy, actions, features, team, hold_s, memory)
    rows.plugin.traced = False  # it is given whole batches
    return OutsideBoats(rows.plugin, rows)


def as_behaviour(
    policy: Callable[..., Any],
    *,
    features: str | None = None,
    team: bool = False,
    hold_s: float = 0.0,
    memory: Any = None,
) -> OutsideTargets:
    """As `as_controller`, for a policy of the targets. Give the result as the override `targets.behaviour`."""
    rows = _row_policy(policy, "evasion", features, team, hold_s, memory)
    return OutsideTargets(rows.plugin, rows)


def _row_policy(
    policy: Any, actions: Actions, features: str | None, team: bool, hold_s: float, memory: Any
) -> RowPolicy:
    plugin = Plugin("policy", policy if memory is None else Remembering(policy, memory))
    period_s = validated(EnvSettings, {"hold_s": hold_s}).hold_s
    return RowPolicy(plugin, actions, features_for(actions, features), team, period_s)
