"""Currents and wind from NetCDF, sampled at any places and times by reading only the window round them."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from seacordon.errors import InputError, naming
from seacordon.formats.cf import Component, Form, Quantity, find_vector
from seacordon.formats.files import format_of
from seacordon.formats.geodesy import BoundingBox, check_position
from seacordon.formats.grids import ForecastGrid
from seacordon.formats.times import as_utc, iso

FILL_CELLS = 3  # how far the sea's values are carried into land cells, since models' coasts are coarse
_ABSURD = 1e3  # m/s or radians: a fill value that the file did not declare

Reader = Callable[[int, slice, slice], np.ndarray]
"""Layers of values at one stored time, in a window of rows and columns."""


class Flow(NamedTuple):
    """Where the water or air goes, in true directions. `coverage` is 1 in open water and 0 among land cells."""

    east_m_s: np.ndarray
    north_m_s: np.ndarray
    coverage: np.ndarray


@dataclass(frozen=True, eq=False)
class Field:
    """The current or the wind of one file."""

    path: Path
    quantity: Quantity
    first: Component
    second: Component
    form: Form

    @property
    def grid(self) -> ForecastGrid:
        return self.first.grid

    @property
    def bbox(self) -> BoundingBox:
        return self.grid.bbox

    @property
    def times(self) -> np.ndarray:
        return np.unique(self.first.times)

    @property
    def steady(self) -> bool:
        """A field with one time, or none, holds at all times."""
        return len(self.times) <= 1

    @property
    def grid_relative(self) -> bool:
        """Whether the stored components have to be turned to true east and north."""
        return self.form == "grid" and self.grid.turned

    def covers(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Which of these places, in flat arrays, can be sampled."""
        return np.isfinite(self.first.grid.locate(lon, lat)[0] + self.second.grid.locate(lon, lat)[0])

    def sample(self, lon: ArrayLike, lat: ArrayLike, time: Any = None) -> Flow:
        """Interpolate linearly in space and time; the arguments broadcast. Never NaN: deep inland the flow is zero."""
        check_position(lon, lat)
        with naming(self.path):
            when = self._checked(time)
            lon, lat, when = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float), when)
            shape, lon, lat, when = lon.shape, lon.ravel(), lat.ravel(), when.ravel()
            index = self._locate(self.first, lon, lat)
            if self.form in ("towards", "from"):  # directions cannot be averaged, so nodes become vectors first
                (x, y), coverage = _interpolate(self._from_polar, 2, self.first, *index, when)
            else:  # each on its own grid, as they may be staggered
                (x,), coverage = _interpolate(_reader(self.first), 1, self.first, *index, when)
                (y,), _ = _interpolate(_reader(self.second), 1, self.second, *self._locate(self.second, lon, lat), when)
        if self.grid_relative:
            angle = self.grid.x_angle(*index)
            x, y = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
        return Flow(x.reshape(shape), y.reshape(shape), coverage.reshape(shape))

    def _checked(self, time: Any) -> np.ndarray:
        when = as_utc(np.datetime64("NaT", "s") if time is None else time)
        if not self.steady:
            start, end = self.times[[0, -1]]
            if (outside := ~((when >= start) & (when <= end))).any():
                problem = "a time is needed" if time is None else f"{iso(when[outside][0])} is outside the file"
                raise InputError(f"{problem}: the {self.quantity} runs from {iso(start)} to {iso(end)}.")
        return when

    def _locate(self, component: Component, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        row, column = component.grid.locate(lon, lat)
        if (outside := np.isnan(row)).any():
            west, south, east, north = self.bbox
            raise InputError(
                f"longitude {lon[outside][0]:g}, latitude {lat[outside][0]:g} is outside the {self.quantity}'s grid, "
                f"which lies within longitudes {west:g} to {east:g} and latitudes {south:g} to {north:g}."
            )
        return row, column

    def _from_polar(self, step: int, rows: slice, columns: slice) -> np.ndarray:
        (speed,), (bearing,) = (_reader(part)(step, rows, columns) for part in (self.first, self.second))
        return (speed if self.form == "towards" else -speed) * np.array([np.sin(bearing), np.cos(bearing)])


@dataclass(frozen=True, eq=False)
class Forecast:
    """An open NetCDF file with a current, a wind or both. Use it in a `with` block, or close it."""

    current: Field | None
    wind: Field | None
    _dataset: xr.Dataset

    @property
    def fields(self) -> list[Field]:
        return [field for field in (self.current, self.wind) if field]

    def close(self) -> None:
        self._dataset.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_forecast(path: str | Path) -> Forecast:
    """Open a forecast and find its variables. Their values stay on disk until sampled."""
    path = Path(path)
    kind = format_of(path)
    with naming(path), ExitStack() as on_failure:
        if kind != "NetCDF":
            raise InputError("a forecast must be NetCDF.")
        with _decoding("not readable as NetCDF; was the download cut short?"):
            _check_whole(path)
            dataset = xr.open_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False, cache=False)
        on_failure.callback(dataset.close)
        with _decoding("its axes cannot be read."):
            current, wind = _field(path, dataset, "current"), _field(path, dataset, "wind")
        if not (current or wind):
            raise InputError(
                f"found no current or wind among {', '.join(map(str, dataset.data_vars))[:300]}. Give both components "
                "a standard_name, such as eastward_sea_water_velocity or eastward_wind, and its northward twin."
            )
        on_failure.pop_all()
    return Forecast(current, wind, dataset)


@contextmanager
def _decoding(problem: str) -> Iterator[None]:
    """xarray obeys a file's attributes whatever they hold, and fails in as many ways."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, TypeError, AttributeError, LookupError, MemoryError) as error:
        raise InputError(f"{problem} ({error})") from error


def _check_whole(path: Path) -> None:
    """The NetCDF library reads the missing end of a version 3 file as zeros, which would pass for calm water."""
    with netCDF4.Dataset(path) as file:
        if file.disk_format == "NETCDF3":
            stored = sum(math.prod(values.shape) * values.dtype.itemsize for values in file.variables.values())
            if path.stat().st_size < stored:
                raise InputError(
                    f"the file is smaller than its {stored:,} bytes of values; was the download cut short?"
                )


def _field(path: Path, dataset: xr.Dataset, quantity: Quantity) -> Field | None:
    found = find_vector(dataset, quantity)
    return Field(path, quantity, *found) if found else None


def _reader(component: Component) -> Reader:
    def read(step: int, rows: slice, columns: slice) -> np.ndarray:
        window = dict(zip(component.dimensions[::-1], (columns, rows, step), strict=False))
        with _decoding(f"cannot read {component.name}."):
            values = component.values.isel(window).load().transpose(*component.dimensions[-2:]).to_numpy()
            values = values.astype(float)[None] * component.scale
        return np.where(np.abs(values) < _ABSURD, values, np.nan)

    return read


def _interpolate(
    read: Reader, layers: int, component: Component, row: np.ndarray, column: np.ndarray, when: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Values and coverage, reading one window for each stored time that is needed."""
    times, steps = np.unique(component.times, return_index=True)
    if len(times) > 1:
        place = np.interp(when.astype(float), times.astype(float), np.arange(len(times)))
    else:
        place, steps = np.zeros(len(row)), np.zeros(1, int)
    total = np.zeros((layers + 1, len(row)))
    for stored in np.union1d(np.floor(place), np.ceil(place)).astype(int):
        weight = 1 - np.abs(place - stored)
        near = weight > 0
        total[:, near] += weight[near] * _bilinear(read, int(steps[stored]), component.grid, row[near], column[near])
    return total[:-1], total[-1]


def _bilinear(read: Reader, step: int, grid: ForecastGrid, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    i = np.minimum(row.astype(int), grid.shape[0] - 2)
    j = np.minimum(column.astype(int), grid.shape[1] - 2 + grid.periodic)
    # The margin makes a filled value the same whatever else is sampled with it.
    top, bottom = max(i.min() - FILL_CELLS, 0), i.max() + 2 + FILL_CELLS
    left, right = j.min() - FILL_CELLS, j.max() + 2 + FILL_CELLS
    if grid.periodic and (left < 0 or right > grid.shape[1]):
        window = read(step, slice(top, bottom), slice(None)).take(np.arange(left, right), axis=-1, mode="wrap")
    else:
        left = max(left, 0)
        window = read(step, slice(top, bottom), slice(left, right))
    rows, columns = i - top + np.array([[0], [0], [1], [1]]), j - left + np.array([[0], [1], [0], [1]])
    down, across = row - i, column - j
    weights = np.array([(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across])
    known = np.isfinite(window[:, rows, columns]).all(axis=0)
    corners = (window if known.all() else _fill(window))[:, rows, columns]
    return (np.concatenate([corners, np.expand_dims(known, 0)]) * weights).sum(axis=1)


def _fill(window: np.ndarray) -> np.ndarray:
    """Give land nodes the mean of their known neighbours, ring by ring, and those beyond that zero."""
    height, width = window.shape[1:]

    def around(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values, ((0, 0), (1, 1), (1, 1)))
        strips = padded[:, :height] + padded[:, 1:-1] + padded[:, 2:]
        return strips[..., :width] + strips[..., 1:-1] + strips[..., 2:]

    known, values = np.isfinite(window), np.nan_to_num(window)
    for _ in range(FILL_CELLS):
        count = around(known.astype(np.int8))
        values, known = np.where(known, values, around(values) / np.maximum(count, 1)), count > 0
    return values
