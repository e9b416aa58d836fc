"""From settings to where everything starts."""

import math
from typing import Any

import numpy as np

from seacordon.scenario.schema import Scenario
from seacordon.world.geometry import Vec
from seacordon.world.spawn import (
    BoatLayout,
    Box,
    Interval,
    Layout,
    ObstacleLayout,
    Region,
    Sector,
    Sectors,
    TargetLayout,
)


def layout_of(s: Scenario) -> Layout:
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
            fixed=fixed,
        ),
    )


def _columns(pairs: list[tuple[float, float]]) -> tuple[Any, Any]:
    """A pair for each body, as two columns."""
    table = np.array(pairs, np.float32).reshape(-1, 2)
    return table[:, :1], table[:, 1:]


def _angles(compass_deg: tuple[Any, Any]) -> Interval:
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
