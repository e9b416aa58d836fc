"""Longitudes, latitudes and metres on the WGS84 ellipsoid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod

from seacordon.errors import InputError

BoundingBox = tuple[float, float, float, float]
"""West, south, east, north in degrees. West exceeds east across the antimeridian, as in RFC 7946."""

_WGS84 = Geod(ellps="WGS84")


def wrap_longitude(lon: ArrayLike, west: ArrayLike = -180.0) -> np.ndarray:
    """The same meridians, numbered from `west` to 360 degrees east of it. Those already there stay exact."""
    lon, west = np.asarray(lon, float), np.asarray(west, float)
    return np.where((lon < west) | (lon > west + 360), (lon - west) % 360 + west, lon)


def distance_m(lon_a: ArrayLike, lat_a: ArrayLike, lon_b: ArrayLike, lat_b: ArrayLike) -> np.ndarray:
    """Geodesic distances from a to b."""
    return _solve(_WGS84.inv, lon_a, lat_a, lon_b, lat_b)[2]


def bounds(lon: np.ndarray, lat: np.ndarray) -> BoundingBox:
    """The box round some points, across the antimeridian if that is much narrower."""
    lon = wrap_longitude(lon)
    if np.ptp(lon) > 180 and np.ptp(lon % 360) < 180:
        west, east = lon[lon > 0].min(), lon[lon < 0].max()
    else:
        west, east = lon.min(), lon.max()
    return float(west), float(lat.min()), float(east), float(lat.max())


def check_position(lon: ArrayLike, lat: ArrayLike) -> None:
    """Refuse what is no place on Earth."""
    if not (np.all(np.abs(lat) <= 90) and np.all(np.abs(np.subtract(lon, 90)) <= 270)):
        raise InputError("a position is longitude (-180 to 360) then latitude (-90 to 90), in degrees.")


@dataclass(frozen=True)
class LocalFrame:
    """Metres east and north of an origin: the azimuthal equidistant projection, exact in range and bearing from it."""

    lon: float
    lat: float

    def __post_init__(self) -> None:
        check_position(self.lon, self.lat)

    def to_metres(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """East and north, along a new last axis."""
        bearing, _, distance = _solve(_WGS84.inv, self.lon, self.lat, lon, lat)
        return np.stack([distance * np.sin(np.radians(bearing)), distance * np.cos(np.radians(bearing))], axis=-1)

    def to_degrees(self, position: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude of positions whose last axis is east, north."""
        east, north = np.moveaxis(np.asarray(position, float), -1, 0)
        lon, lat, _ = _solve(_WGS84.fwd, self.lon, self.lat, np.degrees(np.arctan2(east, north)), np.hypot(east, north))
        return lon, lat


def _solve(problem: Callable[..., Any], *arguments: ArrayLike) -> list[np.ndarray]:
    """pyproj's geodesic problems, with NumPy's broadcasting."""
    arrays = np.broadcast_arrays(*arguments)
    return [np.reshape(result, arrays[0].shape) for result in problem(*(array.ravel().tolist() for array in arrays))]
