"""What a track, chart or forecast file holds, as one JSON document and in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seacordon.errors import InputError
from seacordon.formats import Chart, Field, Forecast, Track, Traffic, read_chart, read_forecast, read_tracks
from seacordon.formats.files import format_of
from seacordon.formats.geodesy import BoundingBox, bounds, check_position, wrap_longitude
from seacordon.formats.times import DateOrder, as_utc, iso

_KNOT_M_S = 1852 / 3600
_REASONS = {
    "no_position": "without a position",
    "no_time": "without a time",
    "no_id": "without an id",
    "not_a_vessel": "from base stations, aids to navigation or aircraft",
    "bad_checksum": "with a bad checksum",
    "unreadable": "unreadable",
    "zero_position": "at longitude 0, latitude 0",
    "repeated_time": "at a repeated time",
    "jump": "out of reach of the rest of the track",
}


class Probe(NamedTuple):
    """A place, and perhaps a time, to look at."""

    lon: float
    lat: float
    time: np.datetime64 | None = None

    @classmethod
    def parse(cls, text: str) -> "Probe":
        """From `LON,LAT` or `LON,LAT,TIME`."""
        parts = [part.strip() for part in text.split(",", 2)]
        try:
            lon, lat = map(float, parts[:2])
        except ValueError:
            raise InputError(f"--at takes LON,LAT,TIME, like 10.75,57.33,2024-01-01T12:00Z; got {text!r}.") from None
        check_position(lon, lat)
        return cls(lon, lat, as_utc(parts[2:])[0] if any(parts[2:]) else None)


@dataclass(frozen=True)
class Survey:
    """A file's contents, the JSON document about them, and the same in sentences."""

    path: Path
    contents: Traffic | Chart | Forecast
    at: Probe | None
    document: dict[str, Any]
    summary: list[str]


@contextmanager
def survey(
    path: Path, at: Probe | None = None, dates: DateOrder | None = None, columns: Mapping[str, str] | None = None
) -> Iterator[Survey]:
    """Read a file of any kind. A forecast stays open within the block, so that it can be drawn."""
    kind = format_of(path)
    if kind == "NetCDF":
        with read_forecast(path) as forecast:
            yield Survey(path, forecast, at, *_describe_forecast(forecast, at))
    elif kind == "GeoJSON":
        chart = read_chart(path)
        yield Survey(path, chart, at, *_describe_chart(chart, at))
    elif at:
        raise InputError(f"--at looks into a forecast or a chart, and {path} is neither.")
    else:
        traffic = read_tracks(path, dates=dates, columns=columns)
        yield Survey(path, traffic, at, *_describe_traffic(traffic))


def _describe_track(track: Track) -> dict[str, Any]:
    return {
        "id": track.id,
        "name": track.name,
        "fixes": len(track.time),
        "length_m": round(track.length_m, 2),
        "duration_s": float(track.seconds[-1]),
        "start": iso(track.time[0]),
        "end": iso(track.time[-1]),
        "bbox": _rounded(bounds(track.lon, track.lat)),
        "cleaning_drops": track.cleaned().dropped,
    }


def _describe_traffic(traffic: Traffic) -> tuple[dict[str, Any], list[str]]:
    vessels = [_describe_track(track) for track in traffic.vessels]
    own_ship = _describe_track(traffic.own_ship) if traffic.own_ship else None
    tracks = traffic.vessels or traffic.tracks
    drops: Counter[str] = Counter()
    for vessel in vessels:
        drops.update(vessel["cleaning_drops"])
    document: dict[str, Any] = {
        "kind": "track",
        "format": traffic.format,
        "start": iso(min(track.time[0] for track in tracks)),
        "end": iso(max(track.time[-1] for track in tracks)),
        "bbox": _rounded(bounds(np.concatenate([t.lon for t in tracks]), np.concatenate([t.lat for t in tracks]))),
        "skipped": traffic.skipped,
        "cleaning_drops": dict(drops),
        "notes": traffic.notes,
        "vessels": vessels,
        "own_ship": own_ship,
    }
    fixes = sum(vessel["fixes"] for vessel in vessels)
    summary = [
        f"Tracks ({traffic.format}): {_count(len(vessels), 'vessel')} with {_count(fixes, 'fix', 'fixes')}"
        + (", besides the own ship." if own_ship else "."),
        f"From {document['start']} to {document['end']}. {_area(document['bbox'])}",
        *traffic.notes,
    ]
    for lead, counts in (("Records left out", traffic.skipped), ("Fixes that cleaning would drop", drops)):
        if counts:
            summary.append(f"{lead}: {'; '.join(f'{n:,} {_REASONS[reason]}' for reason, n in counts.items())}.")
    if not any(track.seconds[-1] for track in traffic.tracks):
        summary.append("No vessel is seen at two different times, so there is no track to follow.")
    return document, summary


def vessel_table(document: dict[str, Any], most: int) -> tuple[list[str], list[list[str]]]:
    """Titles and rows for the own ship and the vessels with the most fixes."""
    own = [document["own_ship"] | {"id": f"{document['own_ship']['id']} (own ship)"}] if document["own_ship"] else []
    rows = [
        [v["id"], v["name"] or "", f"{v['fixes']:,}", f"{v['length_m'] / 1000:,.2f}", f"{v['duration_s'] / 60:,.1f}"]
        for v in own + document["vessels"][:most]
    ]
    return ["Vessel", "Name", "Fixes", "Length (km)", "Duration (min)"], rows


def _describe_chart(chart: Chart, at: Probe | None) -> tuple[dict[str, Any], list[str]]:
    document: dict[str, Any] = {
        "kind": "chart",
        "polygons": len(chart.polygons),
        "holes": chart.holes,
        "vertices": chart.vertices,
        "bbox": _rounded(chart.bbox),
        "notes": chart.notes,
    }
    summary = [
        f"Chart (GeoJSON): {_count(len(chart.polygons), 'polygon')} of land, with {_count(chart.holes, 'hole')} "
        f"and {chart.vertices:,} vertices. Everything outside them counts as water.",
        _area(chart.bbox),
        *chart.notes,
    ]
    if at:
        document["land"] = bool(chart.is_land(at.lon, at.lat))
        summary.append(f"Longitude {at.lon}, latitude {at.lat} is {'land' if document['land'] else 'water'}.")
        west, south, east, north = chart.bbox
        if not (south <= at.lat <= north and wrap_longitude(at.lon, west) <= wrap_longitude(east, west)):
            summary.append("It lies beyond all of the chart's land, so check that the chart covers it.")
    return document, summary


def _describe_forecast(forecast: Forecast, at: Probe | None) -> tuple[dict[str, Any], list[str]]:
    fields = {field.quantity: _describe_field(field) for field in forecast.fields}
    leading = next(iter(fields.values()))
    document = {"kind": "field", "bbox": leading["bbox"], "times": leading["times"], "fields": fields}
    summary = []
    for field in forecast.fields:
        about = fields[field.quantity]
        times = about["times"]
        if field.steady:
            period = f"One time ({times[0]}), so it is steady." if times else "No time is given, so it is steady."
        else:
            period = f"{len(times):,} times, from {times[0]} to {times[-1]}."
        stored = (
            "along the grid's axes, turned to true east and north" if field.grid_relative else "true east and north"
        )
        summary += [
            f"{field.quantity.capitalize()} (NetCDF): {' and '.join(about['variables'])}, "
            f"{'a speed and a direction' if field.form in ('towards', 'from') else stored}.",
            f"{about['columns']:,} by {about['rows']:,} nodes. {_area(about['bbox'])}",
            period,
            *about["notes"],
        ]
        if at:
            east, north, coverage = (round(float(value), 6) + 0.0 for value in field.sample(*at))
            document[field.quantity] = {"east_m_s": east, "north_m_s": north, "coverage": coverage}
            summary.append(_flow_in_words(field.quantity, at, east, north, coverage))
    return document, summary


def _describe_field(field: Field) -> dict[str, Any]:
    return {
        "variables": [field.first.name, field.second.name],
        "grid_relative": field.grid_relative,
        "rows": field.grid.shape[0],
        "columns": field.grid.shape[1],
        "bbox": _rounded(field.bbox),
        "times": [iso(time) for time in field.times],
        "steady": field.steady,
        "notes": list(dict.fromkeys(field.first.notes + field.second.notes)),
    }


def _flow_in_words(quantity: str, at: Probe, east: float, north: float, coverage: float) -> str:
    speed, bearing = np.hypot(east, north), np.degrees(np.arctan2(east, north))
    # Sailors name a wind by where it comes from, and a current by where it goes.
    word, bearing = ("from", bearing + 180) if quantity == "wind" else ("towards", bearing)
    text = (
        f"At longitude {at.lon}, latitude {at.lat} the {quantity} is {speed:.2f} m/s ({speed / _KNOT_M_S:.1f} kn) "
        f"{word} {round(bearing) % 360:03d} degrees: {east:.3f} m/s east, {north:.3f} m/s north."
    )
    if coverage < 0.01:
        return f"{text} The file has no value here (land): this is carried from nearby water, or zero far from any."
    return text if coverage > 0.99 else f"{text} Land cells beside it were filled from nearby water."


def _area(bbox: BoundingBox | list[float]) -> str:
    west, south, east, north = bbox
    return f"Longitudes {west:.4f} to {east:.4f}, latitudes {south:.4f} to {north:.4f}."


def _rounded(bbox: BoundingBox) -> list[float]:
    return [round(side, 7) for side in bbox]


def _count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
