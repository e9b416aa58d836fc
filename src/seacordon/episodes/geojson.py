"""An episode at a place as GeoJSON, for a chart plotter or a GIS."""

import json
from typing import Any

import numpy as np

from seacordon.episodes.arrays import Log
from seacordon.errors import InputError

DECIMALS = 7  # of a degree: about a centimetre


def tracks_geojson(log: Log) -> str:
    """The first episode: a line for each boat and target, numbered from 1, with the time of every point."""
    from seacordon.formats import LocalFrame

    place = json.loads(str(log["scenario"])).get("place")
    if place is None:
        raise InputError("tracks have longitudes and latitudes only in a scenario with a [place]")
    frame, rows = LocalFrame(**place["origin"]), int(log["rows"][0])

    def feature(kind: str, number: int, points: np.ndarray, shown: np.ndarray, **more: Any) -> dict[str, Any]:
        line = np.stack(frame.to_degrees(points[shown]), axis=-1).round(DECIMALS).tolist()
        properties = {"kind": kind, "number": number + 1, **more, "time_s": log["time"][:rows][shown].tolist()}
        geometry = {"type": "LineString", "coordinates": line} if len(line) > 1 else None
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    boats = log["boat_state"][0, :rows, :, :2].swapaxes(0, 1)
    features = [feature("boat", number, points, np.full(rows, True)) for number, points in enumerate(boats)]
    for number, when in enumerate(log["ringed_at"][0].tolist()):
        points, present = log["target_position"][0, :rows, number], log["target_present"][0, :rows, number]
        features.append(feature("target", number, points, present, ringed_at_s=None if np.isnan(when) else when))
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
