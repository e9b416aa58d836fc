"""Every scenario setting, with its default and its limits. Bearings are compass degrees; the rest is SI."""

from __future__ import annotations

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr

from seacordon.plugins.plugin import Plugin
from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.scenario.fields import Name, Only, Point, Positive, Real, Settings, Size, Span, Speed, Switch, listed
from seacordon.scenario.goal_schema import GoalSettings
from seacordon.scenario.hulls import Hulls, coefficients_of
from seacordon.scenario.place_schema import PlaceSettings, drawn
from seacordon.scenario.sensing_schema import LinkSettings, SensorSettings
from seacordon.scenario.target_schema import ESCAPING, TargetSettings
from seacordon.scenario.watch_schema import EnergySettings, EscortSettings, WaveSettings

FORMAT = 1
MOST_BOATS, MOST_OBSTACLES = 1000, 500
ESCAPE_ALLOWANCE_S = 900.0
DETOUR = 3.0  # the slowest tactic makes good a third of its speed


def _boats_start(*starts: str) -> Only:
    return Only(f"when boats.start is {' or '.join(starts)}", lambda s: s.boats.start in starts)


_ANY_OBSTACLE = Only("when there are obstacles", lambda s: s.obstacles.count + s.obstacles.moving > 0)
_DRIFT_IS_KNOWN = Only("when there is weather and no [autopilot]", lambda s: s.has_weather() and s.autopilot is None)
_SHORT_SIGHT = Only("when sensors.range_m is set", lambda s: s.sensors is not None and s.sensors.range_m is not None)
_REASSIGNING = Only(
    "to assignment by distance at every step",
    lambda s: s.assignment.every_step and s.control.assignment in (None, "distance"),
)
_MOVERS = Only("when obstacles.moving is above 0", lambda s: s.obstacles.moving > 0)


class BoatSettings(Settings):
    count: Annotated[int, Field(ge=1, le=MOST_BOATS)] = 6
    """Number of boats: at least one full team, after any losses."""
    hull: Hulls = "skiff"
    """`skiff`, `patrol`, `otter`, `blueboat`, `rib`, a hull file or its table. Boats take a list in turn."""
    contact_m: Positive = 2.0
    """Vessels touch when their centres are this near. A boat touches an obstacle at half of it."""
    start: Annotated[Literal["box", "annulus", "near", "scatter", "fixed"], Name] = "box"
    """In a square or annulus round the origin, near each target in turn, over `area_m`, or at `positions_m`."""
    box_m: Annotated[Positive, _boats_start("box")] = 60.0
    """Side of the starting square."""
    range_m: Annotated[Span[Size], _boats_start("annulus", "near")] = (30.0, 80.0)
    """Starting distance from the origin or, for `near`, the target."""
    positions_m: Annotated[list[Point], _boats_start("fixed")] = []
    """One start for each boat."""
    stations: Annotated[list[Point], _boats_start("box", "annulus")] = []
    """Centres that boats start round in turn, in place of the origin."""
    spacing_m: Annotated[Positive, _boats_start("box", "annulus", "near", "scatter")] = 5.0
    """Least distance between starts."""
    heading_deg: Span[Real] = (-90.0, 90.0)
    """Starting heading."""
    lost: Annotated[int, Field(ge=0)] = 0
    """Boats that lose power and drift."""
    lost_at_s: Annotated[Span[Size], Only("when boats.lost is above 0", lambda s: s.boats.lost > 0)] = (0.0, 60.0)
    """When they lose it."""


class AssetSettings(Settings):
    breach_m: Positive = 10.0
    """A target this near the asset ends the episode as a breach."""


class ObstacleSettings(Settings):
    count: Annotated[int, Field(ge=0, le=MOST_OBSTACLES)] = 0
    """Fixed discs."""
    radius_m: Annotated[Span[Positive], Only("when obstacles.count is above 0", lambda s: s.obstacles.count > 0)] = (
        10.0,
        30.0,
    )
    """Their radius."""
    moving: Annotated[int, Field(ge=0, le=MOST_OBSTACLES)] = 0
    """Discs on straight random courses."""
    moving_radius_m: Annotated[Span[Positive], _MOVERS] = (2.0, 5.0)
    """Their radius."""
    moving_speed_m_s: Annotated[Span[Speed], _MOVERS] = (0.5, 1.5)
    """Their speed."""
    clearance_m: Annotated[Size, _ANY_OBSTACLE] = 25.0
    """Water left between an obstacle and each start, other obstacle and intruder's straight track."""


class DisturbanceSettings(Settings):
    strength: Annotated[float, Field(ge=0, le=10)] = 1.0
    """Scales the forces. At the defaults, their standard deviation is 0.178 times the inertia."""
    alpha_per_s: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    """Corner of the noise's low-pass filter, 1 / (s + alpha)."""


class WeatherSettings(Settings):
    wind_m_s: Annotated[Span[Annotated[float, Field(ge=0, le=40)]], drawn("wind")] = (0.0, 0.0)
    """A cell's wind speed."""
    current_m_s: Annotated[Span[Annotated[float, Field(ge=0, le=10)]], drawn("current")] = (0.0, 0.0)
    """A cell's current speed."""
    cell_m: Annotated[Positive, Field(ge=1)] = 50.0
    """Side of a cell."""


class AssignmentSettings(Settings):
    every_step: bool = True
    """If false, or above 16 boats: reassign only on a loss, an arrival or a ring."""
    saving_m: Annotated[Size, _REASSIGNING] = 2.0
    """Total distance that a change must save."""
    speed_weight: Size = 0.4
    """Weight of speed in threat (the interception paper's Eq 2), which orders targets when boats are too few."""


class ControlSettings(Settings):
    """Stages of the controller. A stage that is not set here is the one that the controller comes with."""

    safety: bool | None = None
    """The safety filter, which alters commands to avoid contact."""
    compensator: Annotated[Literal["none", "crab", "dqn"] | None, Name, _DRIFT_IS_KNOWN] = None
    """Corrects for drift, by the calculated crab angle or the interception paper's DQN."""
    assignment: Annotated[Literal["distance", "threat", "in-turn"] | None, Name] = None
    """Least total distance, worst threat first, or by target number. The last two ignore `every_step`."""
    predictor: bool | None = None
    """If false, boats aim at a target's last measured position."""
    slow_down: Annotated[bool | None, Only("when there are links", lambda s: s.links is not None)] = None
    """Slow to 0.5 m/s within 10 m of a boat whose news is over 0.3 s old."""
    search: Annotated[bool | None, _SHORT_SIGHT] = None
    """Whether boats with nothing to ring follow a search pattern. Unset: only if they guard nothing."""


class Scenario(Settings):
    format: int = FORMAT
    """Version of the file format."""
    description: str = ""
    """Shown in lists and reports."""
    step_s: Annotated[float, Field(ge=0.01, le=5)] = 0.2
    """The control step."""
    time_limit_s: Positive | None = None
    """An episode's limit, at most 100,000 steps. Unset: 600 s, or in proportion for targets beyond 500 m,
    or three times a craft's run in; plus the last arrival, 900 s if they escape, and a run in for an escort."""
    area_m: Annotated[
        Positive | None,
        Only(
            "when there are obstacles, or sensors.range_m is set, or boats or targets are scattered",
            lambda s: (
                _ANY_OBSTACLE.applies(s) or _SHORT_SIGHT.applies(s) or "scatter" in (s.boats.start, s.targets.start)
            ),
        ),
    ] = None
    """Side of the square round the origin that things are scattered over. Unset: 600 m for 80 scattered boats
    or 20 targets, at constant density; with neither, it reaches the targets and is at least 400 m."""
    boats: BoatSettings = Field(default_factory=BoatSettings)
    """The fleet."""
    targets: TargetSettings = Field(default_factory=TargetSettings)
    """The vessels to be ringed."""
    goal: GoalSettings = Field(default_factory=GoalSettings)
    """What each team must do."""
    asset: Annotated[AssetSettings | None, Switch] = None
    """A guarded point at the origin."""
    escort: Annotated[EscortSettings | None, Switch] = None
    """What follows a cordon. Without this table, a target that is ringed stops for good."""
    energy: Annotated[EnergySettings | None, Switch] = None
    """The boats' batteries. Without this table, their endurance has no limit."""
    obstacles: ObstacleSettings = Field(default_factory=ObstacleSettings)
    """Discs that boats must not touch."""
    disturbance: Annotated[DisturbanceSettings | None, Switch] = None
    """Coloured random forces on surge, sway and yaw (the encirclement paper's Eq 26)."""
    weather: Annotated[WeatherSettings | None, Switch] = None
    """Square cells, each of which draws speeds and one of 8 directions for a whole episode."""
    waves: Annotated[WaveSettings | None, Switch] = None
    """A sea that slows and sets every hull, and blurs what is sensed."""
    place: Annotated[PlaceSettings | None, Switch] = None
    """Real waters, from a chart, forecasts and recorded traffic."""
    sensors: Annotated[SensorSettings | None, Switch] = None
    """Faults of measurement. With neither this table nor `[links]`, boats see the truth."""
    links: Annotated[LinkSettings | None, Switch] = None
    """Faults of the radios."""
    autopilot: Annotated[AutopilotSettings | None, Switch] = None
    """An autopilot such as ArduPilot, which takes a speed and a heading. Without this table, boats take thrust."""
    assignment: AssignmentSettings = Field(default_factory=AssignmentSettings)
    """How boats are shared among targets."""
    control: ControlSettings = Field(default_factory=ControlSettings)
    """Stages of the controller. An unset one is the controller's own."""
    _plugins: dict[str, Plugin] = PrivateAttr({})  # private, so that no file can fill it

    def with_plugins(self, plugins: dict[str, Plugin]) -> Self:
        """These settings with the user's code in place of the ones that `plugins` names."""
        settings = self.model_copy()
        settings._plugins = self._plugins | plugins
        return settings

    def plugin(self, key: str) -> Plugin | None:
        return Plugin(self._plugins[key].role, self._plugins[key]) if key in self._plugins else None

    def has_weather(self) -> bool:
        return self.weather is not None or (self.place is not None and bool(self.place.current or self.place.wind))

    def has_waves(self) -> bool:
        return self.waves is not None or (self.place is not None and bool(self.place.waves))

    def drifts(self) -> bool:
        return self.has_weather() or self.has_waves()

    def highest_sea_m(self) -> float:
        """The fleet sails together, so its least seaworthy hull counts."""
        return min(coefficients_of(hull).highest_sea_m() for hull in listed(self.boats.hull))

    def searches(self) -> bool:
        """Whether boats with nothing to ring go looking."""
        wanted = self.asset is None if self.control.search is None else self.control.search
        return _SHORT_SIGHT.applies(self) and wanted

    def keeps_stations(self) -> bool:
        """Whether they go back to where they started."""
        waits = self.escort is not None or _SHORT_SIGHT.applies(self)
        return self.asset is not None and waits and (self.escort is not None or not self.searches())

    def nearest_targets(self) -> list[float]:
        """How near the origin each target may start [m]."""
        if self.targets.start == "bearing":
            return [low for low, _ in self.targets.spans("range_m")]
        return [math.hypot(*point) for point in self.targets.fixed_points()] or [0.0] * self.targets.count

    def release_m(self) -> float | None:
        """The range at which an escort ends."""
        return None if self.escort is None else self.escort.to_m or 0.75 * min(self.nearest_targets())

    def farthest_target(self) -> float:
        """From the origin, at the start [m]."""
        if self.targets.start == "bearing":
            return max(high for _, high in self.targets.spans("range_m"))
        return max((math.hypot(*point) for point in self.targets.fixed_points()), default=0.0)

    def farthest_start(self) -> float:
        """Of any boat or target that does not follow a track, from the origin [m]."""
        boats = self.boats
        targets = self.area() / 2 if self.targets.start == "scatter" else self.farthest_target()
        targets *= self.targets.behaviour != "track"
        spread = {"box": boats.box_m / 2, "scatter": self.area() / 2, "fixed": 0.0}.get(boats.start, boats.range_m[1])
        centres = boats.positions_m if boats.start == "fixed" else boats.stations
        centre = targets if boats.start == "near" else max((math.hypot(*point) for point in centres), default=0.0)
        return max(targets, centre + spread)

    def area(self) -> float:
        """The side of the square in which things are scattered [m]. It holds 80 scattered boats to 600 m."""
        if self.area_m is not None:
            return self.area_m
        if "scatter" in (self.boats.start, self.targets.start):
            return max(600 * math.sqrt(max(self.boats.count / 80, self.targets.count / 20)), 150.0)
        return max(2 * self.farthest_target(), 400.0)

    def time_limit(self) -> float:
        """Unless set: 600 s, and more for intruders that start far off, come late, escape or are escorted."""
        if self.time_limit_s is not None:
            return self.time_limit_s
        last_arrival = max(high for _, high in self.targets.spans("arrival_s"))
        escape = ESCAPE_ALLOWANCE_S if self.targets.behaviour in ESCAPING else 0.0
        slowest = min(low for low, _ in self.targets.spans("speed_m_s"))
        run_in = self.farthest_target() / max(slowest, 0.5)
        chase = DETOUR * run_in if self.targets.craft else 600 * (self.farthest_target() / 500)
        return max(chase, 600.0) + last_arrival + escape + (run_in if self.escort else 0.0)

    def steps(self) -> int:
        return math.floor(self.time_limit() / self.step_s + 1e-6)

    def ring(self) -> GoalSettings:
        return self.goal.grown(self.targets.length_m)

    def team(self) -> int:
        """The boats that each target is owed."""
        return self.goal.min_boats if self.goal.kind == "ring" else max(self.boats.count // self.targets.count, 1)

    def resolved(self) -> dict[str, object]:
        """Every setting as JSON values, with the derived ones filled in."""
        settings = self.model_dump(mode="json")
        settings["goal"]["radius_m"] = self.goal.radius()
        for key, plugin in self._plugins.items():
            table, name = key.split(".", 1)
            settings.get(table, {})[name] = plugin.name
        return settings | {"time_limit_s": self.time_limit(), "area_m": self.area()}
