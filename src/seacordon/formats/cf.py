"""What a NetCDF file's variables mean, by the CF conventions and the habits of common ocean and weather models."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import cftime
import numpy as np
import pyproj
import xarray as xr

from seacordon.errors import InputError
from seacordon.formats.grids import AxesGrid, CurvedGrid, ForecastGrid
from seacordon.formats.times import UNIT

Quantity = Literal["current", "wind"]
Form = Literal["true", "grid", "towards", "from"]
"""How two variables give a vector: east and north, the grid's x and y, or a speed and a compass direction."""

MAX_NODES = 50_000_000

# Best first. Each name is tried as a standard name, then as a variable's own.
_PAIRS: dict[Quantity, list[tuple[str, str, Form]]] = {
    "current": [
        ("utotal", "vtotal", "true"),  # Copernicus's sum of circulation, tide and Stokes drift
        ("surface_eastward_sea_water_velocity", "surface_northward_sea_water_velocity", "true"),
        ("eastward_sea_water_velocity", "northward_sea_water_velocity", "true"),
        ("baroclinic_eastward_sea_water_velocity", "baroclinic_northward_sea_water_velocity", "true"),
        ("surface_sea_water_x_velocity", "surface_sea_water_y_velocity", "grid"),
        ("sea_water_x_velocity", "sea_water_y_velocity", "grid"),
        ("x_sea_water_velocity", "y_sea_water_velocity", "grid"),
        ("sea_water_speed", "sea_water_velocity_to_direction", "towards"),
        ("sea_water_speed", "direction_of_sea_water_velocity", "towards"),
        ("sea_water_speed", "sea_water_velocity_from_direction", "from"),
        ("u_eastward", "v_northward", "true"),
        ("water_u", "water_v", "true"),
        ("uo", "vo", "grid"),
        ("u_sur", "v_sur", "grid"),
        ("vozocrtx", "vomecrty", "grid"),
        ("u", "v", "grid"),
        ("barotropic_eastward_sea_water_velocity", "barotropic_northward_sea_water_velocity", "true"),
        ("barotropic_sea_water_x_velocity", "barotropic_sea_water_y_velocity", "grid"),
        ("ubar", "vbar", "grid"),
    ],
    "wind": [
        ("u10", "v10", "grid"),
        ("eastward_wind", "northward_wind", "true"),
        ("x_wind", "y_wind", "grid"),
        ("grid_eastward_wind", "grid_northward_wind", "grid"),
        ("wind_speed", "wind_from_direction", "from"),
        ("wind_speed", "wind_to_direction", "towards"),
        ("10u", "10v", "grid"),
        ("u10m", "v10m", "grid"),
        ("uwnd", "vwnd", "grid"),
        ("uwind", "vwind", "grid"),
        ("wind_u", "wind_v", "grid"),
        ("ugrd10m", "vgrd10m", "grid"),
        ("ugrd_10maboveground", "vgrd_10maboveground", "grid"),
        ("u-component_of_wind_height_above_ground", "v-component_of_wind_height_above_ground", "grid"),
        ("u", "v", "grid"),
    ],
}
_PER_SECOND = r"(/s|/sec|/second|s-1|sec-1|second-1|persecond|ps)"
_SPEED_UNITS = {
    rf"(m|meters?|metres?){_PER_SECOND}": 1.0,
    rf"(cm|centimeters?|centimetres?){_PER_SECOND}": 0.01,
    rf"(mm|millimeters?|millimetres?){_PER_SECOND}": 0.001,
    rf"(ft|foot|feet){_PER_SECOND}": 0.3048,
    r"knots?|kts?|kn": 1852 / 3600,
    r"km(/h|/hr|/hour|h-1|hr-1)|kph": 1 / 3.6,
    r"mph": 0.44704,
}


@dataclass(frozen=True, eq=False)
class Component:
    """One variable at the surface, still on disk."""

    name: str
    values: xr.Variable
    dimensions: tuple[Any, ...]  # time, unless there is only one; then y and x
    scale: float  # to m/s, or to radians
    grid: ForecastGrid
    times: np.ndarray  # empty if the file gives none
    notes: list[str]


def find_vector(dataset: xr.Dataset, quantity: Quantity) -> tuple[Component, Component, Form] | None:
    """The two variables that give this quantity, if the file has them."""
    for first, second, form in _PAIRS[quantity]:
        a, b = _find(dataset, first, quantity), _find(dataset, second, quantity)
        if a is None or b is None:
            continue
        if form == "grid" and re.search(r"(?<!grid_)eastward", _text(a, "standard_name") or _text(a, "long_name")):
            form = "true"
        return _component(dataset, a, quantity), _component(dataset, b, quantity, form in ("towards", "from")), form
    return None


def _text(variable: xr.DataArray, attribute: str) -> str:
    return str(variable.attrs.get(attribute, "")).strip().lower()


def _find(dataset: xr.Dataset, name: str, quantity: Quantity) -> xr.DataArray | None:
    gridded = [variable for variable in dataset.data_vars.values() if variable.ndim >= 2]
    found = [variable for variable in gridded if _text(variable, "standard_name") == name]
    found = found or [variable for variable in gridded if str(variable.name).lower() == name]
    if name in ("u", "v"):  # oceans and atmospheres both use these
        found = [variable for variable in found if _is_about(variable) == quantity]

    def rank(variable: xr.DataArray) -> tuple[bool, bool, int, str]:
        label = f"{variable.name} {_text(variable, 'long_name')}"
        secondary = re.search(r"gust|max|bottom|bar\b|averaged|tide|tidal|stokes", label)
        return bool(secondary), not re.search(r"(?<!\d)10(?!\d)|surf", label), variable.ndim, str(variable.name)

    return min(found, key=rank, default=None)


def _is_about(variable: xr.DataArray) -> Quantity | None:
    label = f"{_text(variable, 'standard_name')} {_text(variable, 'long_name')}"
    return "wind" if "wind" in label else "current" if re.search("current|water|momentum|ocean", label) else None


def _component(dataset: xr.Dataset, variable: xr.DataArray, quantity: Quantity, is_angle: bool = False) -> Component:
    notes = []
    grid, y, x = _grid(dataset, variable)
    times, time_dimensions = _times(dataset, variable)
    chosen = {}
    for dimension in variable.dims:
        if dimension not in (y, x, *time_dimensions):
            chosen[dimension], note = _level(variable[dimension], quantity)
            notes += [note] if note else []
    units = re.sub(r"[\s*^._]", "", _text(variable, "units"))
    if is_angle:
        scale = 1.0 if units.startswith("rad") else np.pi / 180
    elif not units:
        scale = 1.0
        notes.append(f"{variable.name} states no units, and is read as m/s.")
    elif not (scale := next((size for name, size in _SPEED_UNITS.items() if re.fullmatch(name, units)), 0.0)):
        raise InputError(f"{variable.name} is in {variable.attrs['units']!r}; expected m/s, cm/s, knots or km/h.")
    return Component(
        str(variable.name), variable.variable.isel(chosen), (*time_dimensions, y, x), scale, grid, times, notes
    )


def _level(axis: xr.DataArray, quantity: Quantity) -> tuple[int, str | None]:
    """The index nearest the sea's surface, or for wind nearest 10 m above it."""
    name, units, upward = str(axis.name), _text(axis, "units"), _text(axis, "positive") == "up"
    label = f"{name} {_text(axis, 'standard_name')}".lower()
    if "time" in label:
        if axis.size == 1:
            return 0, None
        raise InputError(f"the times along {name!r} need units like 'hours since 2024-01-01', and one axis only.")
    if (
        name not in axis.coords
        or axis.dtype.kind not in "fiu"
        or re.search("ensemble|member|realization|number", label)
    ):
        layer = axis.size - 1 if name.startswith("s_") else 0  # ROMS counts layers from the bottom
        return layer, f"Using {name} number {layer + 1} of {axis.size}." if axis.size > 1 else None
    levels = axis.to_numpy().astype(float)
    if quantity == "wind":
        by_pressure = units in ("pa", "hpa", "mbar", "millibar", "millibars") or re.search("hybrid|sigma", label)
        index = levels.argmax() if by_pressure or _text(axis, "positive") == "down" else np.abs(levels - 10).argmin()
    else:
        from_bottom = name.startswith("s_") or (upward and "depth" not in label)
        index = levels.argmax() if from_bottom else np.abs(levels).argmin()
    return int(index), f"Using the level {name} = {levels[index]:g} {units}".strip() + "."


def _times(dataset: xr.Dataset, variable: xr.DataArray) -> tuple[np.ndarray, list[Any]]:
    """The times at which the values hold, and their dimension unless there is only one."""
    clocks = [
        clock
        for clock in map(dataset.__getitem__, dataset.variables)
        if re.search(r" since \d", _text(clock, "units")) and set(clock.dims) <= set(variable.dims)
    ]
    if not clocks:
        return np.array([], UNIT), []
    clock = max(clocks, key=lambda c: (c.size, "reference" not in _text(c, "standard_name"), "time" in str(c.name)))
    clock = clock.squeeze()
    if clock.ndim > 1:
        raise InputError(f"{clock.name} holds several forecast runs. Keep one.")
    try:
        dates = cftime.num2date(np.ravel(clock), clock.attrs["units"], _text(clock, "calendar") or "standard")
        exact = np.array([date.isoformat() for date in dates], "datetime64[us]")
    except (ValueError, OverflowError, AttributeError, TypeError) as error:
        raise InputError(f"cannot read the times in {clock.name} ({clock.attrs['units']}): {error}") from error
    if not len(exact):
        raise InputError(f"{clock.name} is empty: the file has no values.")
    return (exact + np.timedelta64(500, "ms")).astype("datetime64[s]").astype(UNIT), list(clock.dims)


def _coordinate(dataset: xr.Dataset, variable: xr.DataArray, name: str, direction: str) -> xr.DataArray | None:
    """The longitudes or latitudes of a variable's nodes."""
    found = []
    for key in dataset.variables:
        other = dataset[key]
        by_units = re.fullmatch(rf"degrees?[_ ]?({direction}|{direction[0]})", _text(other, "units"))
        by_name = re.fullmatch(rf"(nav_|x)?({name}|{name[:3]}|{name[:4]})(_\w+)?", str(key).lower())
        standard = _text(other, "standard_name")
        fits = other.ndim and set(other.dims) <= set(variable.dims) and not standard.startswith("grid_")
        if fits and (by_units or by_name or standard == name):
            found.append(other)
    named = str(variable.encoding.get("coordinates", "")).split()
    return max(found, key=lambda other: other.name in named, default=None)


def _axis(variable: xr.DataArray, letter: str, default: Any) -> Any:
    """The dimension that is the grid's x or y."""
    standard = (f"projection_{letter}_coordinate", "grid_longitude" if letter == "x" else "grid_latitude")
    for name in variable.dims:
        axis = variable[name]
        if letter in (str(name).lower(), _text(axis, "axis")) or _text(axis, "standard_name") in standard:
            return name
    return default


def _grid(dataset: xr.Dataset, variable: xr.DataArray) -> tuple[ForecastGrid, Any, Any]:
    """The grid, and its y and x dimensions. Nodes' own positions are trusted before a projection's parameters."""
    lon, lat = _coordinate(dataset, variable, "longitude", "east"), _coordinate(dataset, variable, "latitude", "north")
    if lon is not None and lat is not None and lon.ndim == lat.ndim == 1:
        y, x = lat.dims[0], lon.dims[0]
        _check_size(variable, y, x)
        return AxesGrid(_exact(lon), _exact(lat)), y, x
    horizontal = variable.dims if lon is None or lon.ndim < 2 else lon.dims
    y, x = _axis(variable, "y", horizontal[-2]), _axis(variable, "x", horizontal[-1])
    _check_size(variable, y, x)
    if lon is not None and lat is not None and {y, x} <= set(lon.dims) & set(lat.dims):
        nodes = [c.isel(dict.fromkeys(set(c.dims) - {y, x}, 0)).load().transpose(y, x).to_numpy() for c in (lon, lat)]
        if not (placed := (np.abs(nodes[0]) <= 720) & (np.abs(nodes[1]) <= 90)).any():
            raise InputError(f"{lon.name} and {lat.name} hold no positions in degrees.")
        nodes = [np.where(placed, degrees, np.nan) for degrees in nodes]  # some models give land nodes a fill value
        return CurvedGrid(nodes[0], nodes[1], -1.0 if variable[x][-1] < variable[x][0] else 1.0), y, x
    mapping = str(variable.attrs.get("grid_mapping", "")).split(":")[0]
    if mapping not in dataset.variables or not {y, x} <= variable.coords.keys():
        raise InputError(f"{variable.name} has neither longitudes and latitudes nor x and y axes with a grid_mapping.")
    crs = _crs(dataset[mapping])
    in_km = re.match("km|kilomet", _text(variable[x], "units"))
    scale = 1000 / crs.axis_info[0].unit_conversion_factor if in_km else 1
    return AxesGrid(scale * _exact(variable[x]), scale * _exact(variable[y]), crs), y, x


def _exact(axis: xr.DataArray) -> np.ndarray:
    return axis.to_numpy().astype(float)


def _check_size(variable: xr.DataArray, y: Any, x: Any) -> None:
    if y == x:
        raise InputError(f"{variable.name} is on a mesh or at stations. Resample it to a grid first.")
    rows, columns = variable.sizes[y], variable.sizes[x]
    if min(rows, columns) < 2 or rows * columns > MAX_NODES:
        raise InputError(f"the grid has {rows} by {columns} nodes; it needs 2 each way and {MAX_NODES:,} at most.")


def _crs(mapping: xr.DataArray) -> pyproj.CRS:
    try:
        if "grid_mapping_name" in mapping.attrs or "crs_wkt" in mapping.attrs:
            # Looking the prime meridian up by its value is slow.
            return pyproj.CRS.from_cf({"prime_meridian_name": "Greenwich"} | mapping.attrs)
        return pyproj.CRS(next(value for key, value in mapping.attrs.items() if re.match("proj4|spatial_ref", key)))
    except (pyproj.exceptions.CRSError, KeyError, StopIteration) as error:
        raise InputError(f"cannot make a projection from the attributes of {mapping.name}: {error}") from error
