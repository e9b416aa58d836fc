"""The water that the boats may use, and where on Earth the scenario lies."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from seacordon.errors import InputError, naming
from seacordon.formats.chart import read_chart
from seacordon.formats.geodesy import LocalFrame
from seacordon.places.distance_field import edges_of
from seacordon.scenario.schema import Scenario

MOST_EDGES = 100
REACH_M = 20_000.0
OPEN_SEA = (-20.0, 50.0)  # where a rehearsal lies, with nothing to place it
ROOM = 4.0  # of a rehearsal's own fence, in ranges of the farthest start


@dataclass(frozen=True)
class Geofence:
    frame: LocalFrame
    water: shapely.Geometry  # in metres

    @staticmethod
    def of(path: Path | None, origin: tuple[float, float] | None, s: Scenario) -> Geofence:
        """With no file, a square with ample room. The origin is the place's, the one given, or the fence's middle."""
        if s.place is not None:
            if origin is not None:
                raise InputError("--origin would have no effect: the scenario's place has an origin")
            origin = s.place.origin.lon, s.place.origin.lat
        if path is None:
            half = ROOM * max(s.farthest_start(), s.area() / 2)
            return Geofence(LocalFrame(*origin or OPEN_SEA), shapely.box(-half, -half, half, half))
        chart = read_chart(path)
        with naming(path):
            if not (whole := shapely.union_all(chart.drawn)).area:
                raise InputError("a fence is a polygon round the water that the boats may use, and this has none")
            frame = LocalFrame(*origin or whole.centroid.coords[0])
            drawn = shapely.transform(whole, lambda points: frame.to_metres(*points.T))
            if np.abs(drawn.bounds).max() > REACH_M:
                raise InputError(f"a fence must lie within {REACH_M / 1000:g} km of the origin")
            fence = Geofence(frame, shapely.orient_polygons(drawn))
            if (edges := len(fence.edges())) > MOST_EDGES:
                raise InputError(f"a fence may have {MOST_EDGES} edges, and this has {edges:,}. Draw a simpler one.")
        return fence

    def rings(self) -> list[np.ndarray]:
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(self.water))]

    def edges(self) -> np.ndarray:
        return edges_of(self.water)

    def outline(self) -> np.ndarray:
        """As a log holds polygons."""
        return np.concatenate([np.vstack([ring, [np.nan, np.nan]]) for ring in self.rings()]).astype(np.float32)

    def holds(self, x: float, y: float) -> bool:
        return bool(shapely.contains_xy(self.water, x, y))
