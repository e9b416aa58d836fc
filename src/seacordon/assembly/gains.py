"""Gains of the classical controllers for each kind of hull. `scripts/tune.py` searches for them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seacordon.assembly.autopilot import boats_hull
from seacordon.control.autopilot import Autopilot
from seacordon.control.classical import AnticipatingSlots, Slots
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.pipeline import Pipeline
from seacordon.control.safety import SafetyFilter
from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.scenario.fields import listed
from seacordon.scenario.hulls import Hulls, fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.world.batch import FAR

# Three boats near two thirds of the greatest range give the target as far to go to an edge as to get out of range.
ENCLOSING_RANGE = 0.63
BRAKING = 0.7  # the share of an outside autopilot's deceleration that is counted on
SLIDING_S = 2.0  # a hull slides if its sideways speed takes longer than this to die away


@dataclass(frozen=True)
class Tunings:
    sliding: AbstractGuidance
    damped: AbstractGuidance

    def __call__(self, scenario: Scenario) -> AbstractGuidance:
        """A mixed fleet gets the gentler gains if any of its hulls slides."""
        return self.sliding if _slides(scenario.boats.hull, scenario.step_s) else self.damped


def safety_filter(scenario: Scenario) -> SafetyFilter:
    """The margin is for what cannot be foreseen. Without that it narrows, to let a boat through a finished ring."""
    if scenario.autopilot is not None:
        return _behind_an_outside_autopilot(scenario, scenario.autopilot)
    surprises = scenario.disturbance or scenario.sensors or scenario.links or scenario.drifts()
    return (
        SafetyFilter()
        if surprises or _slides(scenario.boats.hull, scenario.step_s)
        else SafetyFilter(margin=1.0, turning=1.0)
    )


def _behind_an_outside_autopilot(scenario: Scenario, autopilot: AutopilotSettings) -> SafetyFilter:
    """It brakes no harder than that autopilot will."""
    hull, usual = boats_hull(scenario)[0], SafetyFilter()
    allowed = BRAKING * autopilot.deceleration_m_s2 * float(np.min(hull.mass_u / hull.max_thrust))
    return replace(usual, braking=min(usual.braking, allowed))


def target_helm(scenario: Scenario) -> Pipeline:
    """A target passes as close as it safely can, is not scared off by a boat that comes on fast, and turns at speed."""
    assert scenario.targets.hull is not None
    if _slides(scenario.targets.hull, scenario.step_s):
        return Pipeline(SafetyFilter(outrun=FAR))
    return Pipeline(SafetyFilter(margin=1.0, outrun=FAR), autopilot=Autopilot(aim=0.0))


def _slides(hulls: Hulls, step_s: float) -> bool:
    hull, _ = fleet_at(hulls, len(listed(hulls)), step_s)
    return bool(np.any(hull.mass_v > SLIDING_S * hull.damping_v))


def autopilot(scenario: Scenario) -> Autopilot:
    """To enclose a target that manoeuvres, a boat must turn without easing its throttle, if its hull allows."""
    if not scenario.goal.encloses():
        return Autopilot()
    if _slides(scenario.boats.hull, scenario.step_s):
        return Autopilot(response=0.64, authority=0.38, turn_gain=0.62, foresight=0.43, aim=3.7)
    return Autopilot(response=0.97, turn_gain=0.72, turn_damping=0.98, aim=0.1)


_RINGING = Tunings(
    sliding=Slots(), damped=Slots(gain=2.54, approach=1.85, speed=4.87, passing=0.68, widening=0.08, waiting=0.089)
)
_ENCLOSING = Tunings(
    sliding=AnticipatingSlots(gain=1.15, approach=0.27, speed=0.85, widening=0.2, recent=0.77, usual=2.6, doubting=0.3),
    damped=AnticipatingSlots(gain=1.2, approach=1.7, speed=4.6, passing=0.78, widening=0.048, waiting=0.073),
)


def slots(scenario: Scenario) -> AbstractGuidance:
    goal = scenario.goal
    if not goal.encloses():
        return _RINGING(scenario)
    radius_m = goal.radius_m or max(sum(goal.band()) / 2, ENCLOSING_RANGE * goal.max_range_m)
    drawn_in = goal.model_copy(update={"radius_m": radius_m}).grown(scenario.targets.length_m)
    guidance: Any = _ENCLOSING(scenario)
    return replace(guidance, reach=drawn_in.radius() / scenario.ring().radius())
