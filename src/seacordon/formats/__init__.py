"""Readers of users' tracks, charts and forecasts. They need the `geo` extra, and load when first used."""

import importlib.util
from typing import TYPE_CHECKING, Any

from seacordon.errors import InputError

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


def require_geo() -> None:
    """Say how to install the readers' packages, if any is missing."""
    if missing := [name for name in _GEO_PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"reading tracks, charts and forecasts needs the geo extra ({', '.join(missing)} not found). "
            'In a clone of seacordon, run: pip install ".[geo]"'
        )


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            require_geo()
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
