"""Where the boats should wait, and the bearings from which intruders get through."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from scipy.cluster.vq import kmeans2

from seacordon.assembly.place import trial_starts
from seacordon.assembly.task import Task
from seacordon.episodes import statistics
from seacordon.errors import InputError
from seacordon.planning.sweep import Case, Sweep
from seacordon.programs import named_program
from seacordon.scenario.schema import Scenario
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

APPROACH_EPISODES = 256
SECTOR_DEG = 20
TRIAL_EPISODES, CHECK_EPISODES = 64, 128
FINALISTS = 3
SHARES_OF_THE_WAY = (0.15, 0.3, 0.5)  # from the asset out to where intruders start
ROUTES, PACE_M = 256, 10.0


def approaches(sweep: Sweep, case: Case) -> list[dict[str, Any]]:
    """For each compass sector, as far as intruders started in it: the share that breached or were never ringed."""
    sweep.play({case: APPROACH_EPISODES})
    culprit = case.results["culprit"][:APPROACH_EPISODES]
    start = jax.device_get(_target_starts(case.task, np.uint32(case.seed)))
    bearing = np.degrees(np.arctan2(start.x, start.y).astype(float)) % 360
    sector = bearing // SECTOR_DEG
    through = np.arange(len(sector))[:, None] == culprit
    return [
        {
            "bearing_deg": [int(bearing[sector == number].min()), int(bearing[sector == number].max()) + 1],
            "intruders": int(np.sum(sector == number)),
            "through": statistics.share(through[sector == number]),
        }
        for number in np.unique(sector)
    ]


@named_program
def _target_starts(task: Task, seed: Any) -> Vec:
    rng = Rng.of_episodes(seed, np.arange(APPROACH_EPISODES), "evaluation")
    return task.layout.start(task.physics, rng).targets.position


def can_be_stationed(case: Case) -> bool:
    s = case.scenario.settings
    return s.asset is not None and s.boats.start in ("box", "annulus") and s.targets.behaviour != "track"


def best_layout(sweep: Sweep, case: Case) -> tuple[dict[str, Any], list[list[float]] | None]:
    """What trying stations along the intruders' routes showed, and the best unless they are those that are set.

    The trials have a seed of their own. Winning is partly luck, so the winner is measured afresh on a third.
    """

    def stationed(stations: Any, seeds_on: int) -> Case:
        return case.changed({"boats.stations": [list(point) for point in stations]}, seeds_on)

    def merit(trial: Case, episodes: int) -> tuple[int, float]:
        return trial.successes(episodes).sum(), trial.results["standoff_m"][:episodes].mean()

    own = case.scenario.settings.boats.stations
    trials = [stationed(own, 1)]
    for stations in _candidates(case):
        with contextlib.suppress(InputError):  # no room there
            trials.append(stationed(stations, 1))
    sweep.play(dict.fromkeys(trials, TRIAL_EPISODES))
    finalists = sorted(trials, key=lambda trial: merit(trial, TRIAL_EPISODES), reverse=True)[:FINALISTS]
    sweep.play(dict.fromkeys(finalists, 2 * TRIAL_EPISODES))
    best = max(finalists, key=lambda trial: merit(trial, 2 * TRIAL_EPISODES))
    points, as_set = [list(point) for point in best.scenario.settings.boats.stations], stationed(own, 2)
    moved = as_set if best is trials[0] else stationed(points, 2)
    sweep.play({as_set: CHECK_EPISODES, moved: CHECK_EPISODES})

    def measured(checked: Case) -> dict[str, Any]:
        standoff = statistics.mean(checked.results["standoff_m"][:CHECK_EPISODES])
        return {"success": statistics.share(checked.successes(CHECK_EPISODES)), "standoff_m": standoff}

    found = {"tried": len(trials), "episodes": CHECK_EPISODES, "as_set": measured(as_set), "moved": None}
    if moved is as_set:
        return found, None
    gain = statistics.share_difference(moved.successes(CHECK_EPISODES), as_set.successes(CHECK_EPISODES))
    return found | {"moved": measured(moved) | {"gain": gain}}, points


def described(settings: Scenario) -> list[dict[str, Any]]:
    """Each station that has a boat."""
    stations = settings.boats.stations[: settings.boats.count] or [(0.0, 0.0)]
    each: list[dict[str, Any]] = [
        {"east_m": east, "north_m": north, "boats": len(range(number, settings.boats.count, len(stations)))}
        for number, (east, north) in enumerate(stations)
    ]
    if settings.place is not None:
        from seacordon.formats import LocalFrame

        lon, lat = LocalFrame(settings.place.origin.lon, settings.place.origin.lat).to_degrees(stations)
        for station, east, north in zip(each, lon.round(6).tolist(), lat.round(6).tolist(), strict=True):
            station |= {"lon": east, "lat": north}
    return each


def _candidates(case: Case) -> Iterator[list[tuple[float, float]]]:
    """One station, one for each team or one for each boat, where the routes bunch at some share of the way out."""
    settings, routes = case.scenario.settings, intruder_routes(case.task)
    if settings.boats.stations:
        yield []
    steps = np.sum(np.any(np.diff(routes, axis=0), axis=-1), axis=0)
    for share in SHARES_OF_THE_WAY:
        points = routes[np.round((1 - share) * steps).astype(int), np.arange(len(steps))]
        distinct = len(np.unique(points.round(), axis=0))
        for count in sorted({1, max(settings.boats.count // settings.team(), 1), settings.boats.count}):
            if count <= distinct:
                centres, cluster = kmeans2(points, count, minit="++", seed=0)
                busiest = centres[np.argsort(-np.bincount(cluster, minlength=count), kind="stable")]
                on_a_route = points[np.linalg.norm(points - busiest[:, None], axis=-1).argmin(axis=1)]
                yield [(east, north) for east, north in on_a_route.round().tolist()]


def intruder_routes(task: Task) -> np.ndarray:
    """`[step, route, 2]`: the ways of some intruders that mind no boats, from their starts to the asset."""
    waters = task.physics.place.waters if task.physics.place else None
    starts = trial_starts(task.layout.targets.region, task.layout.targets.number)
    at = Vec(starts.x.T.ravel().astype(float), starts.y.T.ravel().astype(float))
    if waters is None or waters.approach is None:
        return np.linspace(1, 0, 101)[:, None, None] * np.stack([at.x, at.y], axis=-1)[:ROUTES]
    at, grid = at[np.asarray(waters.target_berths)[waters.land.grid.node(at)]][:ROUTES], waters.approach.grid
    path = []
    for _ in range(int(8 * grid.reach / PACE_M)):
        path.append(np.stack([at.x, at.y], axis=-1))
        here = grid.node(at)
        onward: Any = np.asarray(waters.approach.onward)[here].astype(int)
        if np.all(onward == here):
            break
        way = grid.point(onward) - at
        at = at + way * ((onward != here) * np.minimum(PACE_M / (np.hypot(way.x, way.y) + 1e-9), 1.0))
    return np.stack(path)
