"""Tracks in GPX 1.0 and 1.1."""

from pathlib import Path

import gpxpy
import gpxpy.gpx
import pandas as pd

from seacordon.errors import InputError
from seacordon.formats.files import open_text
from seacordon.formats.fixes import COLUMNS, Fixes
from seacordon.formats.times import parse_times


def read_gpx(path: Path) -> Fixes:
    """Each `<trk>` is a vessel, numbered from 1, with its segments joined. So is each `<rte>` that has times."""
    with open_text(path) as file:
        try:
            document = gpxpy.parse(file.read().strip())
        except (gpxpy.gpx.GPXException, ValueError) as error:
            raise InputError(f"not valid GPX: {error}") from error
    lines: list[tuple[str | None, list]] = [
        (track.name, [point for segment in track.segments for point in segment.points]) for track in document.tracks
    ]
    lines += [(route.name, route.points) for route in document.routes if any(point.time for point in route.points)]
    rows = pd.DataFrame(
        [
            (str(number), point.time and point.time.isoformat(), point.longitude, point.latitude)
            for number, (_, points) in enumerate(lines, 1)
            for point in points
        ],
        columns=COLUMNS,
    )
    if rows["time"].isna().all():
        raise InputError(
            "no track point has a <time>. Waypoints and planned routes do not say when a vessel was there."
        )
    rows["time"] = parse_times(rows["time"])
    return Fixes("GPX", rows, {str(number): name for number, (name, _) in enumerate(lines, 1) if name})
