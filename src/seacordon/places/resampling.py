"""From forecasts and tracks to tables over a place's square and its period."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import numpy as np

from seacordon.errors import InputError
from seacordon.formats import LocalFrame, Track, read_forecast
from seacordon.formats.times import as_utc, iso
from seacordon.world.geometry import Vec
from seacordon.world.place import FlowField, Recording
from seacordon.world.raster import Grid, Outline

FLOW_NODES = 33
FLOW_EVERY_S = 600.0
TRACK_EVERY_S = 5.0
LONGEST_GAP_S = 600.0  # a vessel that is silent for longer is absent, unless it has not moved
MOORED_M = 50.0
VACANT_SAMPLES = 12  # between two vessels that share a row of the table
MOST_AT_ONCE = 200


def _after(start: Any, seconds: np.ndarray) -> np.ndarray:
    return as_utc(start) + np.round(1000 * seconds).astype("timedelta64[ms]")


def flow_of(
    path: str,
    quantity: str,
    start: datetime | None,
    period_s: float,
    frame: LocalFrame,
    grid: Grid,
    land: Outline | None,
) -> tuple[FlowField, str]:
    """The current or the wind, and a sentence about it. Only water has to lie within the forecast."""
    with read_forecast(path) as forecast:
        field = getattr(forecast, quantity)
        if field is None:
            raise InputError(f"place.{quantity}: {path} holds no {quantity}")
        if start is None and not field.steady:
            raise InputError(
                f"the {quantity} of {path} changes with time, so place.start is needed: "
                f"it runs from {iso(field.times[0])} to {iso(field.times[-1])}"
            )
        points = grid.point(np.arange(grid.size**2))  # type: ignore[arg-type]
        lon, lat = frame.to_degrees(np.stack([points.x, points.y], axis=-1))
        afloat = np.full(lon.shape, True) if land is None else np.asarray(land.distance)[land.grid.node(points)] > 0
        used = afloat | field.covers(lon, lat)
        seconds = np.linspace(0, period_s, 1 if field.steady else math.ceil(period_s / FLOW_EVERY_S) + 1)
        try:
            sampled = field.sample(lon[used], lat[used], None if field.steady else _after(start, seconds)[:, None])
        except InputError as error:
            raise InputError(
                f"{error}\nThe scenario needs it for {period_s:g} s and within {grid.reach:g} m of the origin. "
                f"place.{quantity}_start shifts the file in time, and place.reach_m sets the distance."
            ) from None
    velocity = np.zeros((len(seconds), len(lon), 2), np.float32)
    velocity[:, used] = np.stack([sampled.east_m_s, sampled.north_m_s], axis=-1)
    speed = np.linalg.norm(velocity[:, afloat], axis=-1)
    when = "held steady" if field.steady else f"from {iso(as_utc(start))}"
    note = f"The {quantity} is that of {Path(path).name}, {when}: {speed.min():.2f} to {speed.max():.2f} m/s."
    if np.reshape(sampled.coverage, (-1, used.sum()))[:, afloat[used]].mean() < 0.5:
        note += " The forecast has land over most of this water, so its values are carried in from further out."
    return FlowField(grid, period_s / max(len(seconds) - 1, 1), velocity.reshape(-1, 2), 1.0), note  # type: ignore[arg-type]


def sampled(track: Track, start: Any, period_s: float, frame: LocalFrame) -> tuple[np.ndarray, np.ndarray]:
    """A vessel's position, `[sample, 2]`, and whether it is there from each sample to the next."""
    track = track.cleaned()
    times = np.arange(math.ceil(period_s / TRACK_EVERY_S) + 2) * TRACK_EVERY_S
    fixed = (track.time - as_utc(start)) / np.timedelta64(1, "s")
    first, last = np.searchsorted(fixed, times[[0, -1]])
    span = slice(max(first - 1, 0), last + 1)
    fixed, points = fixed[span], frame.to_metres(track.lon[span], track.lat[span])
    followed = (np.diff(fixed) <= LONGEST_GAP_S) | (np.hypot(*np.diff(points, axis=0).T) < MOORED_M)
    present = np.concatenate([[False], followed, [False]])[np.searchsorted(fixed, times + TRACK_EVERY_S / 2)]
    return np.stack([np.interp(times, fixed, along) for along in points.T], axis=-1), present


def recording_of(rows: list[tuple[np.ndarray, np.ndarray]]) -> Recording:
    position, present = (np.stack(part) for part in zip(*rows, strict=True))
    return Recording(TRACK_EVERY_S, Vec(*np.moveaxis(position.astype(np.float32), -1, 0).copy()), cast(Any, present))


def traffic_of(
    tracks: list[Track], start: Any, period_s: float, frame: LocalFrame, reach_m: float
) -> tuple[Recording | None, int]:
    """The vessels that enter the square, and their number. Those that are never there together share a row."""
    visits, vessels = [], 0
    for track in tracks:
        if track.time[-1] < as_utc(start) or track.time[0] > _after(start, np.array(period_s)):
            continue
        position, present = sampled(track, start, period_s, frame)
        changes = np.flatnonzero(np.diff(present & (np.abs(position).max(axis=1) < reach_m), prepend=0, append=0))
        visits += [(first, last, position[first : last + 2].copy()) for first, last in changes.reshape(-1, 2)]
        vessels += len(changes) > 0
    rows: list[tuple[np.ndarray, np.ndarray]] = []
    for first, last, path in sorted(visits, key=lambda visit: visit[0]):
        row = next((row for row in rows if not row[1][max(first - VACANT_SAMPLES, 0) :].any()), None)
        if row is None:
            if len(rows) == MOST_AT_ONCE:
                raise InputError(f"place.traffic has over {MOST_AT_ONCE} vessels at once within {reach_m:g} m")
            rows.append(row := (np.tile(path[0], (len(present), 1)), np.zeros_like(present)))
        onset = max(first - VACANT_SAMPLES // 2, 0)  # the row moves to its next vessel while it is vacant
        row[0][onset:], row[1][first:last] = (
            path[np.clip(np.arange(onset, len(present)) - first, 0, len(path) - 1)],
            True,
        )
    return recording_of(rows) if rows else None, vessels
