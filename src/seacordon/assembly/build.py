"""From settings to a task."""

import math

import numpy as np

from seacordon.assembly import watch
from seacordon.assembly.assignment import assignment_of, largest_team
from seacordon.assembly.autopilot import autopilot_of, boats_hull
from seacordon.assembly.layout import layout_of
from seacordon.assembly.place import at_place
from seacordon.assembly.sensing import senses_of
from seacordon.assembly.targets import behaviour_of, target_pipeline_of
from seacordon.assembly.task import Task, as_arrays
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.world.disturbance import Disturbance
from seacordon.world.formation import Goal
from seacordon.world.state import Physics
from seacordon.world.weather import CellWeather


def build(s: Scenario) -> Task:
    layout, senses = as_arrays((layout_of(s), senses_of(s, largest_team(s))))
    physics = as_arrays(at_place(_physics(s), layout, s))
    behaviour, assignment = behaviour_of(s, physics, layout), assignment_of(s, physics, layout, senses)
    pipeline = target_pipeline_of(s, physics, layout)
    return as_arrays(Task(physics, layout, behaviour, pipeline, senses, assignment, largest_team(s)))


def _physics(s: Scenario) -> Physics:
    hull, substeps = boats_hull(s)
    ring, target_hull, target_substeps = s.goal.kind == "ring", None, None
    if s.targets.hull is not None and s.targets.behaviour != "track":
        target_hull, target_substeps = fleet_at(s.targets.hull, s.targets.count, s.step_s)
    return Physics(
        step_s=s.step_s,
        max_steps=np.int32(s.steps()),
        hull=hull,
        boat_radius=s.boats.contact_m / 2,
        target_radius=(s.boats.contact_m + s.targets.length_m) / 2,
        goal=Goal(
            min_range=s.ring().band()[0],
            max_range=s.ring().max_range_m,
            radius=s.ring().radius(),
            gap_tolerance=math.pi if s.goal.encloses() else math.radians(s.goal.gap_tolerance_deg),
            hold_s=s.goal.hold_s,
            min_boats=s.goal.min_boats if ring else 1,
            gaps=s.goal.gap_rule if ring else "any",
        ),
        breach_m=None if s.asset is None else s.asset.breach_m,
        disturbance=disturbance_of(s, s.step_s),
        weather=None if s.weather is None else CellWeather(s.weather.cell_m, s.weather.wind_m_s, s.weather.current_m_s),
        substeps=np.int32(substeps),
        target_hull=target_hull,
        target_substeps=target_substeps and np.int32(target_substeps),
        waves=watch.waves_of(s),
        battery=watch.battery_of(s),
        escort=watch.escort_of(s),
        autopilot=autopilot_of(s),
        stationed=s.keeps_stations(),
        compensated=_rounding_tells(s, float(np.min(hull.cruise_speed))),
    )


def disturbance_of(s: Scenario, every_s: float) -> Disturbance | None:
    return Disturbance.sampled(every_s, s.disturbance.alpha_per_s, s.disturbance.strength) if s.disturbance else None


def _rounding_tells(s: Scenario, cruise_m_s: float) -> bool:
    """Whether float32 could change the slowest body's speed by half a percent, as far out as it can get."""
    spans = [*s.targets.spans("speed_m_s"), *[s.obstacles.moving_speed_m_s] * bool(s.obstacles.moving)]
    speeds = [cruise_m_s, s.targets.idle_m_s, *(max(low, high / 10) for low, high in spans)]
    farthest_m = max(s.farthest_start(), s.area()) + s.targets.top_speed() * s.time_limit()
    return bool(np.spacing(np.float32(farthest_m)) > 0.01 * min(filter(None, speeds)) * s.step_s)
