"""`seacordon.make`: an environment for a user's own learner, with the boats, the targets or both as its agents."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

from seacordon.assembly.controllers import Choice, with_stages
from seacordon.errors import InputError, checked_integer, unknown
from seacordon.learning.evasion import target_env, two_sided_env, with_evaders
from seacordon.learning.factory import EnvSettings, boat_env
from seacordon.learning.rewards import AbstractReward
from seacordon.learning.sharded_env import Env
from seacordon.learning.wrappers import ActionRepeat
from seacordon.plugins.plugin import code_name, is_code
from seacordon.policies.policy import BoatActions
from seacordon.programs import own_settings
from seacordon.scenario.fields import validated
from seacordon.scenario.load import Overrides, Source, load
from seacordon.scenario.plugin_settings import REWARD, plugins_named
from seacordon.scenario.schema import ControlSettings, Scenario

Agents = Literal["boats", "targets", "both"]
MOST_BOATS_AT_ONCE = 2**23  # worlds times boats
_SHARED = {"hold_s", "near_starts", "near_limit_s", "stop_at_contact"}


@own_settings()
def make(
    scenario: Source,
    worlds: int = 1024,
    actions: BoatActions = "thrust",
    *,
    agents: Agents = "boats",
    against: Choice | None = None,
    overrides: Overrides = None,
    reward: str | AbstractReward | Callable[..., Any] = "dense",
    weights: Mapping[str, float] | None = None,
    target_features: str | None = None,
    target_weights: Mapping[str, float] | None = None,
    **settings: Any,
) -> Env:
    """An environment of many worlds. `settings` are those of `EnvSettings`.

    Boats' actions reach the hull directly ("thrust") or through the autopilot ("velocity"). They have no safety filter
    unless `overrides` sets `control.safety`. Where only the targets are agents, the controller `against` sails the
    boats: `learned`, unless another is given.
    """
    loaded = load(scenario, overrides).settings
    worlds = checked_worlds(worlds, loaded)
    of_targets = {"against": against, "target_features": target_features, "target_weights": target_weights}
    env = one_device_env(loaded, actions, agents=agents, reward=reward, weights=weights, **of_targets, **settings)
    return Env.of(env, worlds)


def checked_worlds(worlds: int, scenario: Scenario) -> int:
    return checked_integer("worlds", worlds, 1, MOST_BOATS_AT_ONCE // scenario.boats.count)


@own_settings()
def one_device_env(
    scenario: Scenario,
    actions: BoatActions,
    *,
    agents: Agents = "boats",
    against: Any = None,
    reward: Any = "dense",
    weights: Mapping[str, float] | None = None,
    target_features: Any = None,
    target_weights: Any = None,
    **settings: Any,
) -> ActionRepeat:
    """What `make` spreads over the devices. Nothing has been put on one yet."""
    if agents not in get_args(Agents):
        raise unknown("agents", str(agents), get_args(Agents))
    given = {"actions": actions, "reward": code_name(reward), "weights": dict(weights or {}), **settings}
    boats = validated(EnvSettings, given)
    _refuse_unused(agents, boats, against=against, target_features=target_features, target_weights=target_weights)
    own = {"features": target_features, "weights": dict(target_weights or {})}
    targets = validated(EnvSettings, boats.model_dump(include=_SHARED) | own, "target_")
    if agents == "targets":
        return targets.repeated(target_env(scenario, "learned" if against is None else against, targets))

    scenario = with_stages(scenario, ControlSettings(safety=False, compensator="none"))
    if is_code(reward):
        scenario = scenario.with_plugins(plugins_named({REWARD: reward}))
    own_reward = reward if isinstance(reward, AbstractReward) else None
    if agents == "boats":
        return boats.repeated(boat_env(scenario, boats, own_reward))
    return boats.repeated(two_sided_env(boat_env(with_evaders(scenario), boats, own_reward), scenario, targets))


def _refuse_unused(agents: Agents, boats: EnvSettings, **of_targets: Any) -> None:
    given = [name for name, value in of_targets.items() if value is not None]
    unused = {
        "boats": given,
        "both": [name for name in given if name == "against"],
        "targets": [*boats.model_dump(exclude=_SHARED, exclude_defaults=True)],
    }
    for name in unused[agents]:
        hint = f" The targets' own is target_{name}." if name in ("features", "weights") else ""
        raise InputError(f'{name} would have no effect with agents="{agents}".{hint}')
