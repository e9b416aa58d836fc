"""Readers of users' tracks, charts and forecasts. They need the `geo` extra, and load when first used."""

import importlib
from typing import TYPE_CHECKING, Any

from seacordon.errors import require

if TYPE_CHECKING:
    from seacordon.formats.chart import Chart, read_chart
    from seacordon.formats.forecast import Field, Forecast, read_forecast
    from seacordon.formats.geodesy import LocalFrame
    from seacordon.formats.tracks import Track, Traffic, read_tracks

__all__ = ["Chart", "Field", "Forecast", "LocalFrame", "Track", "Traffic", "read_chart", "read_forecast", "read_tracks"]

_HOMES = {
    "chart": ("Chart", "read_chart"),
    "forecast": ("Field", "Forecast", "read_forecast"),
    "geodesy": ("LocalFrame",),
    "tracks": ("Track", "Traffic", "read_tracks"),
}
_GEO_PACKAGES = ("cftime", "gpxpy", "netCDF4", "pandas", "pyais", "pyproj", "shapely", "xarray")


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            require("geo", "reading tracks, charts and forecasts", *_GEO_PACKAGES)
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
