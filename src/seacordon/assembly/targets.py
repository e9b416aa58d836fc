"""From settings to the targets' behaviour.

To add one, write its class in `targets/`, add its name and its settings to `TargetSettings` in `scenario/schema.py`,
and list it in `BEHAVIOURS`.
"""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from seacordon.plugins.rules import PluginBehaviour
from seacordon.scenario.plugin_settings import BEHAVIOUR
from seacordon.scenario.schema import Scenario, TargetSettings
from seacordon.targets.avoidance import AlongShore, RoundObstacles
from seacordon.targets.behaviour import AbstractBehaviour
from seacordon.targets.gap import AbstractEvader, EvaderLimits, Gap
from seacordon.targets.learned import SHIPPED_EVADER, LearnedEvader, load_evader
from seacordon.targets.observation import Berth
from seacordon.targets.scripted import Burst, Dash, Escape, Potential, Recorded, Straight
from seacordon.world.spawn import Layout
from seacordon.world.state import Physics


def _berth(s: TargetSettings) -> Berth:
    return Berth(s.clear_of_obstacles_m, s.clear_of_targets_m)


def _limits(s: TargetSettings) -> EvaderLimits:
    return EvaderLimits(math.radians(s.turn_rate_deg_s), _berth(s))


def _burst(s: TargetSettings) -> Burst:
    return Burst(s.burst_m_s, s.burst_ratio)


def _potential(s: TargetSettings) -> Potential:
    wary = s.clear_of_obstacles_m or s.clear_of_targets_m
    return Potential(s.push_m_s, s.alert_m, s.idle_m_s, _berth(s) if wary else None)


def _learned(s: TargetSettings) -> LearnedEvader:
    return LearnedEvader(_limits(s), tuple(load_evader(Path(path)) for path in s.policy or [str(SHIPPED_EVADER)]))


BEHAVIOURS: dict[str, Callable[[TargetSettings], AbstractBehaviour]] = {
    "potential": _potential,
    "straight": lambda s: Straight(),
    "escape-along": lambda s: Escape(s.trigger_m, _burst(s), s.escape_s, along=np.True_),
    "escape-random": lambda s: Escape(s.trigger_m, _burst(s), s.escape_s, along=np.False_),
    "dash": lambda s: Dash(s.trigger_m, _burst(s), s.dash_s, feint_s=0.0, feint_angle=0.0),
    "feint": lambda s: Dash(s.trigger_m, _burst(s), s.dash_s, s.feint_s, math.radians(s.feint_deg)),
    "track": lambda s: Recorded(),
    "gap": lambda s: Gap(_limits(s), s.alert_m, s.idle_m_s),
    "learned": _learned,
}


def behaviour_of(s: Scenario, physics: Physics, layout: Layout) -> AbstractBehaviour:
    """The chosen behaviour, kept off obstacles and land."""
    if s.targets.behaviour == "track":
        return Recorded()
    plugin = s.plugin(BEHAVIOUR)
    behaviour = PluginBehaviour(plugin).tried(physics, layout) if plugin else BEHAVIOURS[s.targets.behaviour](s.targets)
    # Evaders keep clear by themselves, and no fixed obstacle is put on an intruder's straight way in open water.
    clear_way = isinstance(behaviour, Straight) and s.asset is not None and s.place is None and not s.obstacles.moving
    if layout.obstacles.number and not (clear_way or isinstance(behaviour, AbstractEvader)):
        behaviour = RoundObstacles(behaviour, layout.obstacles.number)
    return behaviour if physics.place is None or physics.place.waters is None else AlongShore(behaviour)
