"""The polygons of a place: its shoals, its land, its no-go areas and its guarded zone."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from seacordon.report import palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In the order of drawing. Each is `[vertex, 2]` in a log, with a row of NaN after every ring.
AREAS = {
    "fence": {"label": "Geofence", "fill": "#00000000", "stroke": palette.ALARM},
    "radar": {"label": "Seen by radar", "fill": "#0072b21c", "stroke": "#0072b200"},
    "shoal": {"label": "Too shallow", "fill": "#cfe3d4", "stroke": "#a9c4b0"},
    "zone": {"label": "Guarded zone", "fill": palette.ALARM + "22", "stroke": palette.ALARM},
    "no_go": {"label": "No-go area", "fill": "#b6d3e8aa", "stroke": "#6f9cbd"},
    "land": {"label": "Land", "fill": "#e9dfc4", "stroke": "#a39673"},
}


def rings(vertices: np.ndarray) -> list[np.ndarray]:
    """Outer rings run anticlockwise, and holes clockwise."""
    return [ring[:-1] for ring in np.split(vertices, np.flatnonzero(np.isnan(vertices[:, 0])) + 1)[:-1]]


def distance_to(vertices: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From each of `[place, 2]` to an area, and zero within it [m]."""
    at = places.astype(float) @ (1, 1j)
    distance, turned = np.full(len(at), np.inf), np.zeros(len(at))
    for ring in rings(vertices):
        for start, end in itertools.pairwise(ring.astype(float) @ (1, 1j)):
            if start != end:
                along = np.clip(((at - start) / (end - start)).real, 0, 1)
                distance = np.minimum(distance, np.abs(start + along * (end - start) - at))
                turned += np.angle((end - at) * (start - at).conj())
    inside = np.abs(turned) > np.pi  # the outline winds once round a place within it
    return np.where(inside, 0.0, distance)


def draw_areas(ax: Axes, outlines: Mapping[str, np.ndarray]) -> None:
    """Beneath all else, and without widening the view."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    for name, look in AREAS.items():
        if name in outlines:
            path = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings(outlines[name])))
            ax.add_artist(PathPatch(path, fc=look["fill"], ec=look["stroke"], lw=0.6, label=look["label"], zorder=0.9))
