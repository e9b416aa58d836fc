"""From settings to the arrays and stages that the engine runs."""

import math
from pathlib import Path
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np

import seacordon.runtime  # noqa: F401  (must come before JAX's first use)
from seacordon.control.assignment import AbstractAssignment, MinimumDistance
from seacordon.control.avoidance import RoundObstacles
from seacordon.control.claims import Claims, SparesSearch
from seacordon.control.evaders import AbstractEvader, Gap, Seamanship
from seacordon.control.learned_evader import LearnedEvader
from seacordon.control.lookout import Berth
from seacordon.control.own_rules import OwnAssignment, OwnBehaviour
from seacordon.control.targets import AbstractBehaviour, Burst, Dash, Escape, Potential, Straight
from seacordon.control.threat import WorstThreatFirst
from seacordon.control.weights import SHIPPED_EVADER, load_evader
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.own import ASSIGNMENT, BEHAVIOUR
from seacordon.scenario.place_schema import farthest_start
from seacordon.scenario.placing import at_place
from seacordon.scenario.schema import Scenario
from seacordon.scenario.sensing import searches, senses_of
from seacordon.sensing.senses import AbstractSenses
from seacordon.world.disturbance import Disturbance
from seacordon.world.formation import Goal
from seacordon.world.geometry import Vec
from seacordon.world.layout import BoatLayout, Box, Layout, ObstacleLayout, Region, Sector, Span, TargetLayout
from seacordon.world.neighbours import SMALL_FLEET
from seacordon.world.sectors import Sectors
from seacordon.world.state import Physics
from seacordon.world.weather import CellWeather

T = TypeVar("T")


class Task(eqx.Module):
    """Everything about an episode but its controller and its random numbers."""

    physics: Physics
    layout: Layout
    behaviour: AbstractBehaviour
    senses: AbstractSenses
    assignment: AbstractAssignment
    largest_team: int = eqx.field(static=True)


def build(scenario: Scenario) -> Task:
    task = Task(
        _physics(scenario),
        _layout(scenario),
        _round_obstacles(scenario, _behaviour(scenario)),
        senses_of(scenario, _largest_team(scenario)),
        _assignment(scenario),
        _largest_team(scenario),
    )
    return as_arrays(at_place(task, scenario))


def as_arrays(tree: T) -> T:
    """Python numbers as float32 arrays, so that 2 and 2.5 share one compiled program."""
    return jax.tree.map(lambda leaf: np.float32(leaf) if type(leaf) in (int, float, np.float64) else leaf, tree)


def _physics(s: Scenario) -> Physics:
    hull, substeps = fleet_at(s.boats.hull, s.boats.count, s.step_s)
    ring = s.goal.kind == "ring"
    return Physics(
        step_s=s.step_s,
        max_steps=np.int32(s.steps()),
        hull=hull,
        boat_radius=s.boats.contact_m / 2,
        target_radius=(s.boats.contact_m + s.targets.length_m) / 2,
        goal=Goal(
            min_range=s.ring().min_range_m if ring else 0.0,
            max_range=s.ring().max_range_m,
            radius=s.ring().radius(),
            gap_tolerance=math.radians(s.goal.gap_tolerance_deg),
            hold_s=s.goal.hold_s,
            min_boats=s.goal.min_boats if ring else 1,
            gaps=s.goal.gap_rule if ring else "any",
        ),
        breach_m=None if s.asset is None else s.asset.breach_m,
        disturbance=None
        if s.disturbance is None
        else Disturbance.sampled(s.step_s, s.disturbance.alpha_per_s, s.disturbance.strength),
        weather=None if s.weather is None else CellWeather(s.weather.cell_m, s.weather.wind_m_s, s.weather.current_m_s),
        substeps=np.int32(substeps),
        compensated=_rounding_tells(s, float(np.min(hull.cruise_speed))),
    )


def _rounding_tells(s: Scenario, cruise_m_s: float) -> bool:
    """Whether float32 could change the slowest body's speed by half a percent, as far out as it can get."""
    spans = [*s.targets.spans("speed_m_s"), *[s.obstacles.moving_speed_m_s] * bool(s.obstacles.moving)]
    speeds = [cruise_m_s, s.targets.idle_m_s, *(max(low, high / 10) for low, high in spans)]
    farthest_m = max(farthest_start(s), s.area()) + s.targets.top_speed() * s.time_limit()
    return bool(np.spacing(np.float32(farthest_m)) > 0.01 * min(filter(None, speeds)) * s.step_s)


def _columns(pairs: list[tuple[float, float]]) -> tuple[Any, Any]:
    """A pair for each body, as two columns."""
    table = np.array(pairs, np.float32).reshape(-1, 2)
    return table[:, :1], table[:, 1:]


def _angles(compass_deg: tuple[Any, Any]) -> Span:
    """A span of compass bearings as radians anticlockwise from east."""
    return (90 - compass_deg[1]) * (math.pi / 180), (90 - compass_deg[0]) * (math.pi / 180)


def _square(side: float) -> Box:
    return Box((-side / 2, side / 2), (-side / 2, side / 2))


def _points(points: list[tuple[float, float]]) -> Box:
    east, north = _columns(points)
    return Box((east, east), (north, north))


def _stations(s: Scenario) -> Vec | None:
    if not s.boats.stations or s.boats.start not in ("box", "annulus"):
        return None
    return Vec(*_columns([s.boats.stations[boat % len(s.boats.stations)] for boat in range(s.boats.count)]))


def _layout(s: Scenario) -> Layout:
    boats, targets, obstacles = s.boats, s.targets, s.obstacles
    boat_region: Region
    if boats.start in ("annulus", "near"):
        boat_region = Sector(boats.range_m, (0.0, 2 * math.pi))
    elif boats.start == "fixed":
        boat_region = _points(boats.positions_m)
    else:
        boat_region = _square(boats.box_m if boats.start == "box" else s.area())
    target_region: Region
    if targets.start == "bearing" and targets.sectors_deg:
        target_region = Sectors.between(_columns(targets.spans("range_m")), targets.sectors_deg)
    elif targets.start == "bearing":
        target_region = Sector(_columns(targets.spans("range_m")), _angles(_columns(targets.spans("bearing_deg"))))
    else:
        target_region = _square(s.area()) if targets.start == "scatter" else _points(targets.fixed_points())
    fixed, moving = obstacles.count, obstacles.moving
    return Layout(
        BoatLayout(
            region=boat_region,
            round_targets=np.bool_(boats.start == "near"),
            spacing=boats.contact_m if boats.start == "fixed" else boats.spacing_m,
            keep_off=s.ring().max_range_m,
            heading=_angles(boats.heading_deg),
            lost=np.int32(boats.lost),
            lost_at=boats.lost_at_s,
            number=boats.count,
            stations=_stations(s),
        ),
        TargetLayout(
            region=target_region,
            spacing=0.0 if targets.fixed_points() else targets.spacing_m + targets.length_m,
            heading=_angles(targets.heading_deg) if s.asset is None else None,
            speed=_columns(targets.spans("speed_m_s")),
            arrival=_columns(targets.spans("arrival_s")),
            number=targets.count,
        ),
        ObstacleLayout(
            region=_square(s.area()),
            radius=_columns([obstacles.radius_m] * fixed + [obstacles.moving_radius_m] * moving),
            speed=_columns([(0.0, 0.0)] * fixed + [obstacles.moving_speed_m_s] * moving),
            clearance=obstacles.clearance_m + (s.boats.contact_m + targets.length_m) / 2,
            number=fixed + moving,
        ),
    )


def _behaviour(s: Scenario) -> AbstractBehaviour:
    if own := s.own(BEHAVIOUR):
        return OwnBehaviour(own)
    targets = s.targets
    berth = Berth(targets.clear_of_obstacles_m, targets.clear_of_targets_m)
    if targets.behaviour == "potential":
        wary = targets.clear_of_obstacles_m or targets.clear_of_targets_m
        return Potential(targets.push_m_s, targets.alert_m, targets.idle_m_s, berth if wary else None)
    seamanship = Seamanship(math.radians(targets.turn_rate_deg_s), berth)
    if targets.behaviour == "gap":
        return Gap(seamanship, targets.alert_m, targets.idle_m_s)
    if targets.behaviour == "learned":
        return LearnedEvader(
            seamanship, tuple(load_evader(Path(path)) for path in targets.policy or [str(SHIPPED_EVADER)])
        )
    burst = Burst(targets.burst_m_s, targets.burst_ratio)
    if targets.behaviour in ("escape-along", "escape-random"):
        along = np.bool_(targets.behaviour == "escape-along")
        return Escape(targets.trigger_m, burst, targets.escape_s, along)
    if targets.behaviour in ("dash", "feint"):
        feint = (targets.feint_s, math.radians(targets.feint_deg)) if targets.behaviour == "feint" else (0.0, 0.0)
        return Dash(targets.trigger_m, burst, targets.dash_s, *feint)
    return Straight()


def _round_obstacles(s: Scenario, behaviour: AbstractBehaviour) -> AbstractBehaviour:
    """Evaders keep clear by themselves, and no fixed obstacle is put on an intruder's straight way in open water."""
    obstacles = s.obstacles.count + s.obstacles.moving
    clear_way = isinstance(behaviour, Straight) and s.asset is not None and s.place is None and not s.obstacles.moving
    if not obstacles or clear_way or isinstance(behaviour, AbstractEvader):
        return behaviour
    return RoundObstacles(behaviour, obstacles)


def _ring_room(s: Scenario) -> int:
    """The most boats that join one ring, three contact distances apart."""
    return max(s.team(), int(2 * math.pi * s.ring().radius() / (3 * s.boats.contact_m)))


def _largest_team(s: Scenario) -> int:
    """Any size in a small fleet. In a large one, an even share of it, as far as a ring has room."""
    if s.boats.count <= SMALL_FLEET:
        return s.boats.count
    return max(s.team(), min(math.ceil(s.boats.count / s.targets.count), _ring_room(s)))


def _assignment(s: Scenario) -> AbstractAssignment:
    if own := s.own(ASSIGNMENT):
        return OwnAssignment(own, _largest_team(s), s.assignment.every_step and s.boats.count <= SMALL_FLEET)
    top_speed = max(s.targets.top_speed(), 0.1)
    limit = _ring_room(s) if s.boats.count <= SMALL_FLEET else _largest_team(s)
    if s.links is not None and not s.links.centre:
        return Claims(s.assignment.speed_weight, top_speed, s.team(), limit, searches(s))
    if s.control.assignment in ("threat", "in-turn"):
        min_boats, by_threat = s.goal.min_boats if s.goal.kind == "ring" else 1, s.control.assignment == "threat"
        return WorstThreatFirst(s.assignment.speed_weight, top_speed, min_boats, limit, np.bool_(by_threat))
    every_step = s.assignment.every_step and s.boats.count <= SMALL_FLEET
    nearest = MinimumDistance(
        s.assignment.saving_m, s.assignment.speed_weight, top_speed, limit, s.team(), every_step, s.boats.count > limit
    )
    return SparesSearch(nearest, s.team(), _largest_team(s)) if searches(s) else nearest
