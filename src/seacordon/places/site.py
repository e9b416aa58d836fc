"""A place's files, read once and made into what the engine and the reports need."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from seacordon.errors import InputError, naming
from seacordon.formats import Chart, LocalFrame, Traffic, read_chart, read_tracks
from seacordon.formats.spelling import Spelling
from seacordon.formats.times import DateOrder, as_utc, iso
from seacordon.places import resampling
from seacordon.places.distance_field import Needs, waters_of
from seacordon.scenario.place_schema import MOST_REACH_M, ROOM_M, PlaceSettings
from seacordon.scenario.schema import Scenario
from seacordon.scenario.target_schema import ESCAPING
from seacordon.world.place import FlowField, Recording, Waters
from seacordon.world.raster import Grid

FASTEST_M_S = 20.0  # the raster is exact far enough from the shore for one step at this speed
OUTLINE_TOLERANCE_M = 0.25  # for drawing only

File = tuple[str, int, int]  # with its size and its time of change, so that an edited file is read again


@dataclass(frozen=True, eq=False)
class Site:
    reach_m: float
    waters: Waters | None
    outlines: dict[str, np.ndarray]  # land, no_go and zone for drawing: [vertex, 2], with NaN after each ring
    wind: FlowField | None
    current: FlowField | None
    traffic: Recording | None
    vessels: Recording | None
    notes: list[str]  # what was made of the files, in words


def read_site(s: Scenario) -> Site:
    place = s.place
    assert place is not None
    frame, period_s = LocalFrame(place.origin.lon, place.origin.lat), place.window_s + s.time_limit()
    vessels = _vessels(s, frame, period_s) if s.targets.behaviour == "track" else None
    reach_m = _reach(s, vessels)

    waters = None
    outlines: dict[str, Any] = {}
    notes: list[str] = []
    if place.chart or place.no_go or place.zone:
        files = (
            tuple(_file(path, f"place.{key}") for path in getattr(place, key)) for key in ("chart", "no_go", "zone")
        )
        breach_m = None if s.asset is None or vessels is not None else s.asset.breach_m
        needs = Needs(s.boats.contact_m / 2, place.offing_m, s.targets.length_m / 2, breach_m, FASTEST_M_S * s.step_s)
        waters, outlines, notes = _charted(*files, frame, reach_m, needs)
    flows = {}
    for quantity in ("current", "wind"):
        if path := getattr(place, quantity):
            file, land = _file(path, f"place.{quantity}"), _Identical(waters)
            flows[quantity], note = _flow(file, quantity, place.start_of(quantity), period_s, frame, reach_m, land)
            notes = [*notes, note]
    traffic = None
    if place.traffic:
        targets = tuple(s.targets.vessels) if vessels is not None else ()
        start = _traffic_start(place, period_s)
        traffic, count = _traffic(_TrafficFile.of(place), targets, start, period_s, frame, reach_m)
        notes = [*notes, f"Other vessels of {Path(place.traffic).name} in the area, from {iso(start)}: {count:,}."]
    return Site(reach_m, waters, outlines, flows.get("wind"), flows.get("current"), traffic, vessels, notes)


def _file(path: str, key: str) -> File:
    try:
        status = Path(path).stat()
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}") from None
    return path, status.st_size, status.st_mtime_ns


def _reach(s: Scenario, vessels: Recording | None) -> float:
    """Half the side of the charted square [m]: every start, and as far as a target can be expected to run."""
    assert s.place is not None
    needed, run = s.farthest_start(), 0.0
    if vessels is not None:
        needed = max(needed, float(np.abs([vessels.position.x, vessels.position.y]).max()))
        needed += s.boats.range_m[1] * (s.boats.start == "near")
    elif s.targets.behaviour in ESCAPING:
        run = s.targets.top_speed() * s.targets.escape_s
    elif s.asset is None:
        run = s.targets.top_speed() * s.time_limit()
    reach_m = s.place.reach_m or 100 * math.ceil((needed + max(run, ROOM_M, 4 * s.ring().max_range_m)) / 100)
    if not needed < reach_m <= MOST_REACH_M:
        raise InputError(
            f"vessels go up to {needed + run:,.0f} m from place.origin, beyond place.reach_m "
            f"({min(reach_m, MOST_REACH_M):,.0f} m; at most {MOST_REACH_M:,.0f}). "
            "Move the origin, or shorten time_limit_s."
        )
    return float(reach_m)


@functools.lru_cache(maxsize=4)
def _chart(file: File) -> Chart:
    return read_chart(file[0])


@functools.lru_cache(maxsize=4)
def _charted(
    chart: tuple[File, ...],
    no_go: tuple[File, ...],
    zone: tuple[File, ...],
    frame: LocalFrame,
    reach_m: float,
    needs: Needs,
) -> tuple[Waters, dict[str, np.ndarray], list[str]]:
    areas = {
        name: shapely.union_all([_chart(file).land(frame, 1.1 * reach_m) for file in files])
        for name, files in (("land", chart), ("no_go", no_go), ("zone", zone))
    }
    if zone and areas["zone"].is_empty:
        raise InputError(f"place.zone has no polygon within {reach_m:g} m of place.origin")
    waters = waters_of(areas["land"], areas["no_go"], areas["zone"] if zone else None, reach_m, needs)
    notes = [f"Shores within {reach_m:,.0f} m of the origin are known on a grid of {waters.land.grid.cell():.1f} m."]
    for key, files, name in (("chart", chart, "land"), ("no_go", no_go, "no_go")):
        if files and areas[name].is_empty:
            notes.append(f"No polygon of place.{key} lies there.")
    return waters, {name: _rings(area) for name, area in areas.items() if not area.is_empty}, notes


def _rings(area: Any) -> np.ndarray:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area.simplify(OUTLINE_TOLERANCE_M))))
    return np.concatenate([[*ring.coords, (np.nan, np.nan)] for ring in rings]).astype(np.float32)


@dataclass(frozen=True)
class _Identical:
    """Rasters as part of a cache's key."""

    waters: Waters | None

    def __hash__(self) -> int:
        return id(self.waters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identical) and other.waters is self.waters


@functools.lru_cache(maxsize=8)
def _flow(
    file: File, quantity: str, start: Any, period_s: float, frame: LocalFrame, reach_m: float, charted: _Identical
) -> tuple[FlowField, str]:
    land = None if charted.waters is None else charted.waters.land
    return resampling.flow_of(file[0], quantity, start, period_s, frame, Grid(reach_m, resampling.FLOW_NODES), land)


class _TrafficFile(NamedTuple):
    file: File
    dates: DateOrder | None
    columns: tuple[tuple[str, str], ...]

    @staticmethod
    def of(place: PlaceSettings) -> _TrafficFile:
        file = _file(place.traffic or "", "place.traffic")
        return _TrafficFile(file, place.traffic_dates, tuple(place.traffic_columns.items()))


@functools.lru_cache(maxsize=1)
def _tracks(source: _TrafficFile) -> Traffic:
    spelling = Spelling(dates="--set place.traffic_dates=", column="--set place.traffic_columns.")
    return read_tracks(source.file[0], dates=source.dates, columns=dict(source.columns), spelling=spelling)


def _traffic_start(place: PlaceSettings, period_s: float) -> np.datetime64:
    """Episodes that outlasted the recording would meet an empty sea, and flatter the boats."""
    tracks = _tracks(_TrafficFile.of(place)).tracks
    first, last = min(track.time[0] for track in tracks), max(track.time[-1] for track in tracks)
    start: Any = first if place.start_of("traffic") is None else as_utc(place.start_of("traffic"))[()]
    if not first <= start <= last - np.timedelta64(math.floor(period_s), "s"):
        raise InputError(
            f"{place.traffic} runs from {iso(first)} to {iso(last)}, and the scenario needs {period_s:g} s "
            f"(time_limit_s and place.window_s) from {iso(start)}. place.traffic_start shifts the file in time."
        )
    return start


@functools.lru_cache(maxsize=8)
def _traffic(
    source: _TrafficFile, targets: tuple[str, ...], start: Any, period_s: float, frame: LocalFrame, reach_m: float
) -> tuple[Recording | None, int]:
    recorded = _tracks(source)
    chased = [recorded.vessel(name) for name in targets]
    return resampling.traffic_of([t for t in recorded.tracks if t not in chased], start, period_s, frame, reach_m)


def _vessels(s: Scenario, frame: LocalFrame, period_s: float) -> Recording:
    place, rows = s.place, []
    assert place is not None
    recorded, start = _tracks(_TrafficFile.of(place)), _traffic_start(place, period_s)
    for name in s.targets.vessels:
        with naming("targets.vessels"):
            track = recorded.vessel(name)
        rows.append(resampling.sampled(track, start, period_s, frame))
        if not rows[-1][1][: math.ceil(s.time_limit() / resampling.TRACK_EVERY_S)].any():
            raise InputError(
                f"vessel {name} is recorded from {iso(track.time[0])} to {iso(track.time[-1])}, "
                f"not in the {s.time_limit():g} s from {iso(start)}. Set place.traffic_start."
            )
    return resampling.recording_of(rows)
