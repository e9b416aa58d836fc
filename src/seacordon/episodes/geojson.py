"""An episode at a place as GeoJSON, for a chart plotter or a GIS."""

import json
from typing import Any

import numpy as np

from seacordon.episodes.arrays import Log
from seacordon.episodes.holds import Holds
from seacordon.errors import InputError

DECIMALS = 7  # of a degree: about a centimetre


def tracks_geojson(log: Log) -> str:
    """The first episode: a line for each boat and target, numbered from 1, with the time of every point.

    A target with a hull has its compass heading at every point too, and each break-out is a point of its own.
    """
    from seacordon.formats import LocalFrame

    place = json.loads(str(log["scenario"])).get("place")
    if place is None:
        raise InputError("tracks have longitudes and latitudes only in a scenario with a [place]")
    frame, rows = LocalFrame(**place["origin"]), int(log["rows"][0])
    holds = Holds.of(log)

    def degrees(points: np.ndarray) -> list[list[float]]:
        return np.stack(frame.to_degrees(points), axis=-1).round(DECIMALS).tolist()

    def feature(kind: str, number: int, points: np.ndarray, shown: np.ndarray, **more: Any) -> dict[str, Any]:
        line = degrees(points[shown])
        properties = {"kind": kind, "number": number + 1, **more, "time_s": log["time"][:rows][shown].tolist()}
        geometry = {"type": "LineString", "coordinates": line} if len(line) > 1 else None
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    boats = log["boat_state"][0, :rows, :, :2].swapaxes(0, 1)
    features = [feature("boat", number, points, np.full(rows, True)) for number, points in enumerate(boats)]
    for number, when in enumerate(log["ringed_at"][0].tolist()):
        points, present = log["target_position"][0, :rows, number], log["target_present"][0, :rows, number]
        more: dict[str, Any] = {"ringed_at_s": None if np.isnan(when) else when}
        if "target_state" in log:
            heading = log["target_state"][0, :rows, number, 2][present].astype(float)
            more["heading_deg"] = ((90 - np.degrees(heading)) % 360).round(1).tolist()
        if holds:
            more["in_ring"] = holds.standing[present, number].tolist()
        features.append(feature("target", number, points, present, **more))
    for breakout in holds.breakouts() if holds else ():
        where = log["target_position"][0, np.searchsorted(log["time"], breakout["time_s"]), breakout["target"] - 1]
        geometry = {"type": "Point", "coordinates": degrees(where[None])[0]}
        features.append({"type": "Feature", "properties": {"kind": "breakout", **breakout}, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
