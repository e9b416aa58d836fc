"""Setting a task at its place."""

from __future__ import annotations

from dataclasses import replace

import jax
import numpy as np

from seacordon.control.giving_way import GiveWay
from seacordon.control.pipeline import AbstractSupervisor
from seacordon.control.supervisors import RoomForTheCornered, RouteFollowing
from seacordon.errors import InputError
from seacordon.places.loading import site_of
from seacordon.programs import named_program
from seacordon.scenario.fields import listed
from seacordon.scenario.hulls import coefficients_of
from seacordon.scenario.schema import Scenario
from seacordon.world.geometry import Vec
from seacordon.world.place import ForecastWeather, Place, Waters
from seacordon.world.rng import Rng
from seacordon.world.spawn import Layout, Region
from seacordon.world.state import Physics

TRIAL_STARTS = 2048
LEAST_AFLOAT = 0.01  # of a region, so that drawing again until a start is afloat always ends


def at_place(physics: Physics, layout: Layout, s: Scenario) -> Physics:
    if s.place is None:
        return physics
    site, weather = site_of(s), physics.weather
    if site.wind or site.current:
        wind = site.wind and replace(site.wind, scale=s.place.wind_scale)
        current = site.current and replace(site.current, scale=s.place.current_scale)
        weather = ForecastWeather(wind, current, weather, s.place.window_s)
    if site.waters is not None:
        _check_starts(layout, s, site.waters)
    place = Place(s.place.window_s, site.waters, site.traffic, s.place.traffic_radius_m, site.vessels)
    return replace(physics, weather=weather, place=place)


def route_following_of(s: Scenario) -> tuple[AbstractSupervisor, ...]:
    if s.place is None or not (s.place.chart or s.place.no_go):
        return ()
    waters = site_of(s).waters
    assert waters is not None
    return RouteFollowing(waters.barred, waters.passages), RoomForTheCornered(waters.shut_to(np.array(True)))


def giving_way_of(s: Scenario) -> tuple[AbstractSupervisor, ...]:
    if s.place is None or not s.control.safety or (site := site_of(s)).traffic is None:
        return ()
    return (GiveWay(site.waters.barred if site.waters else None),)


def trial_starts(region: Region, number: int) -> Vec:
    """Many draws from a region, `[vessel, draw]`, in NumPy."""
    return jax.device_get(_draw(jax.tree.map(np.float32, region), np.arange(number)))


@named_program
def _draw(region: Region, vessels: np.ndarray) -> Vec:
    return region.draw(Rng.of_episodes(0, np.arange(TRIAL_STARTS), "validation"), len(vessels))


def _check_starts(layout: Layout, s: Scenario, waters: Waters) -> None:
    boats, targets, grid = layout.boats, layout.targets, waters.land.grid
    ashore = "on land or a shoal, too near a shore, or in water with no way to the asset"
    if s.targets.behaviour != "track":
        afloat = np.asarray(waters.target_berths)[grid.node(trial_starts(targets.region, targets.number))]
        if (stuck := np.flatnonzero(afloat.mean(axis=1) < LEAST_AFLOAT)).size:
            also = ", or in place.zone" if waters.zone else ""
            hulls = listed(s.targets.hull) if s.targets.hull else []
            draws = f" It draws {coefficients_of(hulls[stuck[0] % len(hulls)]).draught():.2g} m." if hulls else ""
            raise InputError(f"target {stuck[0] + 1} would start {ashore}{also}.{draws} Change where targets start.")
    if s.boats.start == "near":
        return
    fixed = s.boats.start == "fixed"
    spread = trial_starts(boats.region, boats.number if fixed else 1)
    centres = [(0.0, 0.0)] if boats.stations is None else s.boats.stations[: boats.number]
    for number, (east, north) in enumerate(centres):
        at = Vec(spread.x + east, spread.y + north)
        afloat = np.asarray(waters.boat_berths)[grid.node(at)]
        if fixed and not afloat.all():
            raise InputError(f"boats.positions_m puts boat {afloat[:, 0].argmin() + 1} in a no-go area, {ashore}")
        sharing = len(range(number, boats.number, len(centres)))
        berths = len(np.unique(np.floor(np.stack([at.x[afloat], at.y[afloat]]) / (2 * boats.spacing)), axis=1).T)
        if not fixed and (afloat.mean() < LEAST_AFLOAT or berths < sharing):
            where = "the origin" if boats.stations is None else f"station {number + 1}"
            raise InputError(
                f"no room for {sharing} boats to start round {where}: {1 - afloat.mean():.0%} of that area is "
                f"in a no-go area, {ashore}. Change boats.stations, or widen boats.range_m."
            )
