"""What a plan adds to its answer: the bearings from which intruders get through, and where the boats should wait."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from scipy.cluster.vq import kmeans2

from seacordon.assembly.place import trial_starts
from seacordon.assembly.task import Task
from seacordon.episodes import statistics
from seacordon.errors import InputError
from seacordon.planning.sweep import Case, CaseMaker, Sweep
from seacordon.scenario.load import load
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

APPROACH_EPISODES = 512
SECTOR_DEG = 20
TRIAL_EPISODES, CHECK_EPISODES = 64, 256
SHARES_OF_THE_WAY = (0.15, 0.3, 0.5)  # from the asset out to where intruders start
ROUTES, PACE_M = 256, 10.0


def approaches(sweep: Sweep, case: Case) -> list[dict[str, Any]]:
    """For each compass sector in which intruders started, the share of them that breached or were never ringed."""
    sweep.play({case: APPROACH_EPISODES})
    culprit = case.results["culprit"][:APPROACH_EPISODES]
    start = jax.device_get(_target_starts(case.task, np.uint32(case.seed)))
    sector = np.degrees(np.arctan2(start.x, start.y)) % 360 // SECTOR_DEG % (360 // SECTOR_DEG)
    through = np.arange(len(sector))[:, None] == culprit
    return [
        {
            "bearing_deg": [int(number * SECTOR_DEG), int((number + 1) * SECTOR_DEG)],
            "intruders": int(np.sum(sector == number)),
            "through": statistics.share(through[sector == number]),
        }
        for number in np.unique(sector)
    ]


@jax.jit
def _target_starts(task: Task, seed: Any) -> Vec:
    rng = Rng.of_episodes(seed, np.arange(APPROACH_EPISODES), "evaluation")
    return task.layout.start(task.physics, rng).targets.position


def can_be_stationed(case: Case) -> bool:
    s = case.scenario.settings
    return s.asset is not None and s.boats.start in ("box", "annulus") and s.targets.behaviour != "track"


def best_stations(sweep: Sweep, case: Case, make_case: CaseMaker) -> dict[str, Any]:
    """Tries stations along the intruders' routes. Winning is partly luck, so the winner is measured afresh."""
    settings = case.scenario.settings

    def stationed(stations: Any, seeds_on: int) -> Case:
        scenario = load(case.scenario, {"boats.stations": [list(point) for point in stations]})
        return make_case(scenario, (case.seed + seeds_on) % 2**32)

    trials = [stationed(settings.boats.stations, 1)]
    for stations in _candidates(case):
        try:
            trials.append(stationed(stations, 1))
        except InputError:  # no room there
            continue
    sweep.play(dict.fromkeys(trials, TRIAL_EPISODES))
    best = max(
        trials, key=lambda t: (t.successes(TRIAL_EPISODES).sum(), t.results["standoff_m"][:TRIAL_EPISODES].mean())
    )
    stations = best.scenario.settings.boats.stations
    as_set = stationed(settings.boats.stations, 2)
    moved = as_set if best is trials[0] else stationed(stations, 2)
    sweep.play({as_set: CHECK_EPISODES, moved: CHECK_EPISODES})

    def measured(checked: Case) -> dict[str, Any]:
        standoff = statistics.mean(checked.results["standoff_m"][:CHECK_EPISODES])
        return {"success": statistics.share(checked.successes(CHECK_EPISODES)), "standoff_m": standoff}

    found = {"tried": len(trials), "episodes": CHECK_EPISODES, "as_set": measured(as_set), "moved": None}
    if moved is not as_set:
        gain = statistics.share_difference(moved.successes(CHECK_EPISODES), as_set.successes(CHECK_EPISODES))
        found["moved"] = measured(moved) | {"gain": gain}
        if moved.successes(CHECK_EPISODES).sum() < as_set.successes(CHECK_EPISODES).sum():
            moved = as_set
    chosen = moved.scenario.settings.boats.stations or [(0.0, 0.0)]
    return found | {"move": moved is not as_set, "best": _described(case, chosen)}


def _described(case: Case, stations: list[tuple[float, float]]) -> list[dict[str, Any]]:
    settings = case.scenario.settings
    described: list[dict[str, Any]] = [
        {"east_m": east, "north_m": north, "boats": len(range(number, settings.boats.count, len(stations)))}
        for number, (east, north) in enumerate(stations)
    ]
    if settings.place is not None:
        from seacordon.formats import LocalFrame

        lon, lat = LocalFrame(settings.place.origin.lon, settings.place.origin.lat).to_degrees(stations)
        for station, east, north in zip(described, lon.round(6).tolist(), lat.round(6).tolist(), strict=True):
            station |= {"lon": east, "lat": north}
    return described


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
