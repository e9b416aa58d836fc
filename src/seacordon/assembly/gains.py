"""Gains of the classical controllers for each kind of hull. `scripts/tune.py` searches for them."""

from dataclasses import dataclass

import numpy as np

from seacordon.control.classical import Slots
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.safety import SafetyFilter
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.schema import Scenario

SLIDING_S = 2.0  # a hull slides if its sideways speed takes longer than this to die away


@dataclass(frozen=True)
class Tunings:
    sliding: AbstractGuidance
    damped: AbstractGuidance

    def __call__(self, scenario: Scenario) -> AbstractGuidance:
        """A mixed fleet gets the gentler gains if any of its hulls slides."""
        return self.sliding if _slides(scenario) else self.damped


def safety_filter(scenario: Scenario) -> SafetyFilter:
    """The margin is for what cannot be foreseen. Without that it narrows, to let a boat through a finished ring."""
    surprises = scenario.disturbance or scenario.sensors or scenario.links or scenario.has_weather()
    return SafetyFilter() if surprises or _slides(scenario) else SafetyFilter(margin=1.0)


def _slides(scenario: Scenario) -> bool:
    hull, _ = fleet_at(scenario.boats.hull, scenario.boats.count, scenario.step_s)
    return bool(np.any(hull.mass_v > SLIDING_S * hull.damping_v))


SLOTS_GAINS = Tunings(
    sliding=Slots(), damped=Slots(gain=2.54, approach=1.85, speed=4.87, passing=0.68, widening=0.08, waiting=0.089)
)
