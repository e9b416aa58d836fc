"""From settings to the model of an outside autopilot."""

import math
from dataclasses import replace

import numpy as np

from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.world.hull import Hull
from seacordon.world.outside_autopilot import LONGEST_TICK_S, Limits, OutsideAutopilot
from seacordon.world.waves import GRAVITY


def boats_hull(s: Scenario) -> tuple[Hull, int]:
    """With its RK4 substeps. It cruises no faster than its autopilot allows."""
    hull, substeps = fleet_at(s.boats.hull, s.boats.count, s.step_s)
    if s.autopilot is None or s.autopilot.speed_m_s is None:
        return hull, substeps
    return replace(hull, cruise_speed=np.minimum(hull.cruise_speed, s.autopilot.speed_m_s)), substeps


def slowest_cruise_speed(s: Scenario) -> float:
    return float(np.min(boats_hull(s)[0].cruise_speed))


def autopilot_of(s: Scenario) -> OutsideAutopilot | None:
    if (autopilot := s.autopilot) is None:
        return None
    hull, substeps = boats_hull(s)
    return OutsideAutopilot(
        limits=limits_of(autopilot, float(np.max(hull.cruise_speed))),
        delay_s=autopilot.delay_s,
        compass_error=math.radians(autopilot.compass_error_deg),
        ticks=np.int32(max(substeps, math.ceil(s.step_s / LONGEST_TICK_S - 1e-6))),
        depth=autopilot.delay_steps(s.step_s) + 1,
    )


def limits_of(autopilot: AutopilotSettings, cruise_m_s: float) -> Limits:
    return Limits(
        speed=autopilot.speed_m_s or cruise_m_s,
        acceleration=autopilot.acceleration_m_s2,
        deceleration=autopilot.deceleration_m_s2,
        turn_rate=math.radians(autopilot.turn_rate_deg_s),
        turn_acceleration=math.radians(autopilot.turn_acceleration_deg_s2),
        lateral_acceleration=autopilot.turn_g * GRAVITY,
        heading_gain=autopilot.heading_gain_per_s,
    )
