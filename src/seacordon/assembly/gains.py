"""Gains of the classical controllers for each kind of hull. `scripts/tune.py` searches for them."""

from dataclasses import dataclass

import numpy as np

from seacordon.control.autopilot import Autopilot
from seacordon.control.classical import Slots
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.pipeline import Pipeline
from seacordon.control.safety import SafetyFilter
from seacordon.scenario.fields import listed
from seacordon.scenario.hulls import Hulls, fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.world.batch import FAR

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
    surprises = scenario.disturbance or scenario.sensors or scenario.links or scenario.has_weather()
    return SafetyFilter() if surprises or _slides(scenario.boats.hull, scenario.step_s) else SafetyFilter(margin=1.0)


def target_helm(scenario: Scenario) -> Pipeline:
    """A target passes as close as it safely can, is not scared off by a boat that comes on fast, and turns at speed."""
    assert scenario.targets.hull is not None
    if _slides(scenario.targets.hull, scenario.step_s):
        return Pipeline(SafetyFilter(outrun=FAR))
    return Pipeline(SafetyFilter(margin=1.0, outrun=FAR), autopilot=Autopilot(aim=0.0))


def _slides(hulls: Hulls, step_s: float) -> bool:
    hull, _ = fleet_at(hulls, len(listed(hulls)), step_s)
    return bool(np.any(hull.mass_v > SLIDING_S * hull.damping_v))


SLOTS_GAINS = Tunings(
    sliding=Slots(), damped=Slots(gain=2.54, approach=1.85, speed=4.87, passing=0.68, widening=0.08, waiting=0.089)
)
