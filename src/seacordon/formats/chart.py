"""Land, from GeoJSON polygons."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike
from shapely.affinity import translate

from seacordon.errors import InputError, naming
from seacordon.formats.files import format_of, open_text
from seacordon.formats.geodesy import BoundingBox, LocalFrame, wrap_longitude

_TURNS = (-360, 0, 360)  # a polygon may be stored, or reach, a turn away from the longitudes asked for
_CROSSING_DEG = 270  # an edge that seems longer goes the short way, across the antimeridian
_NOT_AREAS = ("Point", "MultiPoint", "LineString", "MultiLineString")


@dataclass(frozen=True, eq=False)
class Chart:
    """Land as valid shapely geometries in degrees, one for each polygon stored. The counts are as stored, too."""

    polygons: np.ndarray
    holes: int
    vertices: int
    bbox: BoundingBox
    notes: list[str]

    def is_land(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """Whether each place is in a polygon or on its edge."""
        lon, lat = np.broadcast_arrays(wrap_longitude(lon), np.asarray(lat, float))
        land = np.zeros(lon.size, bool)
        for turn in _TURNS:
            points = shapely.STRtree(shapely.points(lon.ravel() + turn, lat.ravel()))
            land[points.query(self.polygons, predicate="intersects")[1]] = True
        return land.reshape(lon.shape)

    def land(self, frame: LocalFrame, reach_m: float) -> shapely.MultiPolygon:
        """The land within `reach_m` east, west, north and south of the origin, in metres, with neighbours merged."""
        square = shapely.box(-reach_m, -reach_m, reach_m, reach_m)
        if not 0 < reach_m < 0.5 * 111_000 * (90 - abs(frame.lat)):
            raise InputError(f"a window of {reach_m:g} m must be positive and reach less than halfway to the pole.")
        lon, lat = frame.to_degrees(1.05 * shapely.get_coordinates(square.segmentize(reach_m / 8)))
        lon = wrap_longitude(lon, frame.lon - 180)
        pieces = []
        for turn in _TURNS:
            window = shapely.box(lon.min() + turn, lat.min(), lon.max() + turn, lat.max())
            near = self.polygons[shapely.intersects(window, self.polygons)]
            pieces += [translate(piece, -turn) for piece in shapely.intersection(near, window)]
        # Edges are straight in degrees, so long ones bend in metres.
        land = _areas(shapely.union_all(pieces)).segmentize(min(0.01, np.ptp(lat) / 8))
        land = shapely.transform(land, lambda points: frame.to_metres(points[:, 0], points[:, 1]))
        return _areas(shapely.make_valid(land).intersection(square))


def read_chart(path: str | Path) -> Chart:
    """Read a FeatureCollection, a Feature or a bare geometry. Every polygon is land."""
    path = Path(path)
    kind = format_of(path)
    with naming(path), open_text(path) as file:
        if kind != "GeoJSON":
            raise InputError("a chart must be GeoJSON.")
        try:
            document = json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid JSON: {error}.") from error
        return _chart(document)


def _chart(document: Any) -> Chart:
    ignored: Counter[str] = Counter()
    stored = [[_ring(ring, where) for ring in rings] for where, rings in _walk(document, "the file", ignored) if rings]
    notes = [f"Ignored {count:,} of type {kind}: only polygons are land." for kind, count in ignored.items()]
    if not stored:
        raise InputError(" ".join(["found no polygons.", *notes]))
    if projection := _projection(document):
        stored = [[np.column_stack(projection.transform(*ring.T)) for ring in rings] for rings in stored]
        notes.append(f"Converted to longitude and latitude from {projection.source_crs.name}.")  # type: ignore[union-attr]
    points = np.concatenate([ring for rings in stored for ring in rings])
    if len(wrong := points[~(np.abs(points) <= (360.001, 90.001)).all(axis=1)]):
        raise InputError(
            f"[{wrong[0, 0]:g}, {wrong[0, 1]:g}] is not [longitude, latitude] in degrees. "
            "Swap the two, or export the chart in WGS84 (EPSG:4326)."
        )
    polygons = np.array([_polygon(rings) for rings in stored])
    bbox = _bbox(polygons)
    if (invalid := ~shapely.is_valid(polygons)).any():
        polygons[invalid] = shapely.make_valid(polygons[invalid], method="structure", keep_collapsed=False)
        notes.append(f"Repaired {invalid.sum():,} of the polygons, whose rings crossed or had no area.")
    return Chart(polygons, sum(len(rings) - 1 for rings in stored), len(points), bbox, notes)


def _walk(node: Any, where: str, ignored: Counter[str]) -> Iterator[tuple[str, list]]:
    """Each polygon's list of rings, with its place in the file."""
    kind = node.get("type") if isinstance(node, dict) else None
    if kind == "FeatureCollection":
        for number, feature in enumerate(_list(node.get("features"), where, "features"), 1):
            yield from _walk(feature, f"feature {number}", ignored)
    elif kind == "Feature":
        if node.get("geometry") is None:
            ignored["null"] += 1
        else:
            yield from _walk(node["geometry"], where, ignored)
    elif kind == "GeometryCollection":
        for geometry in _list(node.get("geometries"), where, "geometries"):
            yield from _walk(geometry, where, ignored)
    elif kind in ("Polygon", "MultiPolygon"):
        coordinates = _list(node.get("coordinates"), where, "coordinates")
        for rings in [coordinates] if kind == "Polygon" else coordinates:
            yield where, _list(rings, where, "rings")
    elif kind in _NOT_AREAS:
        ignored[kind] += 1
    else:
        raise InputError(f'{where} has "type": {kind!r}, where GeoJSON has FeatureCollection, Feature or a geometry.')


def _list(value: Any, where: str, what: str) -> list:
    if not isinstance(value, list):
        raise InputError(f"{where} has no list of {what}.")
    return value


def _ring(positions: Any, where: str) -> np.ndarray:
    try:
        ring = np.array([position[:2] for position in positions], float)
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{where} has a position that is not [longitude, latitude]: {error}.") from error
    if ring.shape[1:] != (2,) or len(ring) < 3 or not np.isfinite(ring).all():
        raise InputError(f"{where} has a ring that is not three or more [longitude, latitude] pairs of numbers.")
    return ring


def _projection(document: dict) -> pyproj.Transformer | None:
    """The conversion that a `crs` member asks for. It left the standard in 2016, but GIS programs still write it."""
    match document:
        case {"crs": {"properties": {"name": str(name)}}} if name and not name.endswith(("CRS84", ":4326")):
            try:
                return pyproj.Transformer.from_crs(name, "EPSG:4326", always_xy=True)
            except (pyproj.exceptions.ProjError, UnicodeError) as error:
                raise InputError(f"unknown crs {name!r}. Export the chart in WGS84 (EPSG:4326).") from error
    return None


def _polygon(rings: list[np.ndarray]) -> shapely.Polygon:
    shell, *holes = map(_unbroken, rings)
    west = shell[:, 0].min() - 1e-6
    return shapely.Polygon(
        shell, [hole + np.array([wrap_longitude(hole[0, 0], west) - hole[0, 0], 0]) for hole in holes]
    )


def _unbroken(ring: np.ndarray) -> np.ndarray:
    """A ring whose longitudes run on across the antimeridian."""
    steps = np.diff(ring[:, 0], append=ring[0, 0])
    turns = np.cumsum(np.where(np.abs(steps) > _CROSSING_DEG, -np.sign(steps), 0))
    if not turns.any():
        return ring
    lon = ring[:, 0] + 360 * np.append(0, turns[:-1])
    # A ring round a pole, or a box round the world, does have an edge from one side of the map to the other.
    return ring if turns[-1] or np.ptp(lon) < 1e-6 else np.column_stack([lon, ring[:, 1]])


def _bbox(polygons: np.ndarray) -> BoundingBox:
    west, south, east, north = shapely.bounds(polygons).T
    if west.min() < -180.001 or east.max() > 180.001:
        options = [(wrap_longitude(west, start), wrap_longitude(west, start) + east - west) for start in (-180, 0)]
        west, east = min(options, key=lambda sides: sides[1].max() - sides[0].min())
        west, east = (
            ([-180], [180])
            if east.max() - west.min() >= 360
            else (wrap_longitude([west.min()]), wrap_longitude([east.max()]))
        )
    return float(min(west)), float(south.min()), float(max(east)), float(north.max())


def _areas(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """The polygons alone, without the lines and points that clipping leaves."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon" and not part.is_empty])
