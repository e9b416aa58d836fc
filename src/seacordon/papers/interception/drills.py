"""Short exercises for the three parts of `two-stage`, with a scenario's hull, weather, senses and ring."""

import math
from dataclasses import replace
from typing import Annotated, Any

import jax.numpy as jnp
from pydantic import Field

from seacordon.assembly.build import build
from seacordon.assembly.task import as_arrays
from seacordon.errors import InputError
from seacordon.learning.factory import EnvSettings, boat_env
from seacordon.learning.task_env import TaskEnv
from seacordon.papers.interception.course_keeping_env import CourseKeepingEnv
from seacordon.papers.interception.features import interception_radius
from seacordon.scenario.fields import Real, Settings, Speed
from seacordon.scenario.goal_schema import GoalSettings
from seacordon.scenario.schema import AssignmentSettings, BoatSettings, ObstacleSettings, Scenario
from seacordon.scenario.target_schema import OneTargetSettings, TargetSettings
from seacordon.world.batch import row_index
from seacordon.world.geometry import Number
from seacordon.world.rng import Rng
from seacordon.world.spawn import Box, Layout, Sector
from seacordon.world.state import Physics, World
from seacordon.world.weather import CellWeather

SMALLEST_TEAM, LARGEST_TEAM = 3, 5  # unless the scenario's rings need more
SETTLING_S = 4.0
FAN = math.radians(50)  # either side of the target's course, where a team that met it head-on would be


class DrillSettings(Settings):
    hold_s: Annotated[float, Field(ge=0, le=60)] = 2.0
    """Least time that a drilled ring must last, so that a fly-by does not pay."""
    wind_m_s: Annotated[Speed, Field(le=40)] = 10.0
    """Strongest wind that the compensator meets."""
    current_m_s: Annotated[Speed, Field(le=10)] = 1.2
    """Strongest current that it meets."""


class VariedTeams(Layout):
    """Each episode has its own size of team. The boats left over lie adrift, as hazards."""

    smallest: Number = SMALLEST_TEAM

    def start(self, physics: Physics, rng: Rng) -> World:
        world, boats = super().start(physics, rng), self.boats.number
        size = jnp.maximum(jnp.round(rng.fork("team").uniform((), self.smallest - 1.5, boats + 1.5)), self.smallest)
        return replace(world, fails_at=jnp.where(row_index(boats) < size, world.fails_at, 0.0))


class NavigationSettings(Settings):
    """What differs from `train.env`, which is the ring stage's."""

    features: str | None = None
    """What a boat observes. Unset: `approach-sight-1` for velocities, else `approach-1`."""
    weights: dict[str, Real] = {}
    """Changes to the `approach` reward's weights."""


def drills(
    scenario: Scenario, settings: DrillSettings, env: EnvSettings, navigation: NavigationSettings
) -> tuple[TaskEnv, TaskEnv, CourseKeepingEnv]:
    """For the ring stage, the navigation stage and the compensator."""
    frame = "-sight" if env.actions == "velocity" else ""
    ring = _ring_drill(scenario, settings, env.model_copy(update={"features": env.features or f"cordon{frame}-1"}))
    approach = EnvSettings(
        actions=env.actions,
        features=navigation.features or f"approach{frame}-1",
        hold_s=env.hold_s,
        reward="approach",
        weights=navigation.weights,
    )
    return ring, _approach_drill(scenario, approach), _drift_drill(scenario, settings, ring)


def _drift_drill(scenario: Scenario, settings: DrillSettings, like: TaskEnv) -> CourseKeepingEnv:
    physics, weather = like.task.physics, CellWeather(50.0, (0.0, settings.wind_m_s), (0.0, settings.current_m_s))
    hold = math.ceil(SETTLING_S / scenario.step_s)
    return as_arrays(
        CourseKeepingEnv(
            physics.hull, like.controller.pipeline.autopilot, weather, physics.step_s, physics.substeps, hold
        )
    )


def _approach_drill(scenario: Scenario, env: EnvSettings) -> TaskEnv:
    """Six boats leave a crowded start through obstacles, meet two targets and stay with them.

    The second may be as fast as an escaping intruder, so that the boats learn to get out of its way and to chase it.
    """
    reach, fastest = _scales(scenario)
    drill = _drill(
        scenario,
        time_limit_s=130.0,
        area_m=8 * reach,
        asset=None,
        boats=_boats(scenario, 6, "annulus", (0.2 * reach, 1.2 * reach)),
        targets=TargetSettings(
            count=2,
            behaviour="straight",
            speed_m_s=(0.4 * fastest, 1.3 * fastest),
            start="bearing",
            each=[OneTargetSettings(), OneTargetSettings(speed_m_s=(0.4 * fastest, 2.5 * fastest))],
            range_m=(1.5 * reach, 8 * reach),
            bearing_deg=(-30.0, 30.0),
            spacing_m=0.6 * reach,
            heading_deg=(110.0, 250.0),
        ),
        goal=GoalSettings(kind="reach", max_range_m=reach, hold_s=15.0),
        obstacles=ObstacleSettings(count=6, radius_m=(0.2 * reach, 0.6 * reach), clearance_m=0.3 * reach),
    )
    return boat_env(drill, env)


def _ring_drill(scenario: Scenario, settings: DrillSettings, env: EnvSettings) -> TaskEnv:
    """A team inside R_L of one target: ahead of it or, in the share `env.near_starts` of episodes, on any side."""
    (reach, fastest), goal = _scales(scenario), scenario.goal
    evading = {name: getattr(scenario.targets, name) for name in ("behaviour", "push_m_s", "alert_m", "idle_m_s")}
    drill = _drill(
        scenario,
        time_limit_s=90.0,
        boats=_boats(scenario, max(LARGEST_TEAM, goal.min_boats), "near", (scenario.ring().max_range_m, 1.05 * reach)),
        targets=TargetSettings(
            count=1,
            length_m=scenario.targets.length_m,
            speed_m_s=(0.4 * fastest, 1.25 * fastest),
            start="fixed",
            positions_m=[(0.0, 4 * reach)],
            heading_deg=(180.0, 180.0),
            **evading if scenario.targets.behaviour == "potential" else {"behaviour": "straight"},
        ),
        goal=goal.model_copy(update={"min_boats": SMALLEST_TEAM, "hold_s": max(goal.hold_s, settings.hold_s)}),
        obstacles=ObstacleSettings(count=2, radius_m=(0.2 * reach, 0.6 * reach), clearance_m=0.5 * reach),
    )
    ring = boat_env(drill, env)
    layout = ring.task.layout
    ahead = Sector(drill.boats.range_m, (-math.pi / 2 - FAN, -math.pi / 2 + FAN))
    beside = Box((-2 * reach, 2 * reach), (0.0, 4 * reach))
    parts: dict[str, Any] = {**vars(layout), "boats": replace(layout.boats, region=ahead)}
    parts["obstacles"] = replace(layout.obstacles, region=beside)
    varied = VariedTeams(**parts)
    return as_arrays(replace(ring, task=replace(ring.task, layout=varied)))


def _scales(scenario: Scenario) -> tuple[float, float]:
    """R_L, and the targets' usual top speed."""
    if scenario.goal.kind != "ring":
        raise InputError("two-stage learns its ring from the scenario: train it on one whose goal.kind is ring")
    if scenario.place is not None or scenario.boats.stations:
        raise InputError("two-stage drills in open water: train it on a scenario with no [place] and no boats.stations")
    physics = build(scenario).physics
    if jnp.ndim(physics.hull.mass_u):
        raise InputError("two-stage trains on one kind of hull, but boats.hull names several")
    reach = float(interception_radius(physics.goal))
    return reach, max(high for _, high in scenario.targets.spans("speed_m_s"))


def _boats(scenario: Scenario, count: int, start: str, range_m: tuple[float, float]) -> BoatSettings:
    changes = {"count": count, "start": start, "range_m": range_m, "heading_deg": (0.0, 360.0), "lost": 0}
    return scenario.boats.model_copy(update=changes | {"spacing_m": 2.5 * scenario.boats.contact_m})


def _drill(scenario: Scenario, **changes: Any) -> Scenario:
    """The crab angle stands in for the DQN, which learns at the same time. No filter hides a bad action."""
    compensator = "none" if scenario.control.compensator == "none" else "crab"
    control = scenario.control.model_copy(
        update={"safety": False, "compensator": compensator, "assignment": "distance"}
    )
    return scenario.model_copy(
        update=changes | {"control": control, "assignment": AssignmentSettings(every_step=False)}
    )
