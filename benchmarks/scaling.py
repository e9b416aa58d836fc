"""What ten times the work costs in time and in peak memory, compiling aside.

    python benchmarks/scaling.py episodes|steps|log|training|readers

Each kind wants a process of its own, since peak memory never falls.
"""

import contextlib
import functools
import json
import operator
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import peak_mib, report

import seacordon
from seacordon import formats

figures = {}


def compare(what, size, work, prepare=lambda size: size):
    seconds, peaks = [], []
    for amount in (size, size, 10 * size):  # the first imports and compiles
        given = prepare(amount)
        began = time.perf_counter()
        work(given)
        seconds.append(time.perf_counter() - began)
        peaks.append(peak_mib())
    figures[what] = size, *seconds[1:], *peaks[1:]


def lasting(steps):
    """No ring is held for long enough to end an episode early."""
    return {"time_limit_s": steps * 0.2, "goal.hold_s": (steps - 1) * 0.2}


def episodes():
    compare("episodes", 512, lambda size: seacordon.evaluate("encircle-6v2", episodes=size))


def steps():
    compare(
        "steps of an episode", 500, lambda size: seacordon.evaluate("encircle-6v2", episodes=1, overrides=lasting(size))
    )


def log():
    compare(
        "rows of a replay", 500, lambda size: seacordon.page(seacordon.run("encircle-6v2", overrides=lasting(size)))
    )


def training():
    compare(
        "training steps",
        50_000,
        lambda size: seacordon.train("encircle-6v2", steps=size, out=tempfile.mkdtemp(dir=".")),
    )


def fixes(size):
    """A random walk, a fix each second."""
    lon, lat = np.random.default_rng(0).normal(0, 2e-5, (2, size)).cumsum(axis=1) + np.array([[10.5], [57.5]])
    return zip(np.datetime64("2024-03-01T00:00:00") + np.arange(size), lon, lat, strict=True)


def written(name, lines):
    Path(name).write_text("\n".join(lines))
    return Path(name)


def csv_file(size):
    return written("a.csv", ["time,mmsi,lon,lat", *(f"{t}Z,219000001,{x:.6f},{y:.6f}" for t, x, y in fixes(size))])


def gpx_file(size):
    points = (f'<trkpt lat="{y:.6f}" lon="{x:.6f}"><time>{t}Z</time></trkpt>' for t, x, y in fixes(size))
    return written("a.gpx", ['<gpx version="1.1"><trk><trkseg>', *points, "</trkseg></trk></gpx>"])


def nmea_file(size):
    def sentence(when, lon, lat):
        body = f"GPRMC,{when:%H%M%S},A,57{lat % 1 * 60:07.4f},N,010{lon % 1 * 60:07.4f},E,0,0,{when:%d%m%y},,"
        return f"${body}*{functools.reduce(operator.xor, body.encode()):02X}"

    return written("a.nmea", (sentence(when.item(), lon, lat) for when, lon, lat in fixes(size)))


def chart_file(size):
    corners = np.random.default_rng(0).uniform((10, 57), (11, 58), (size, 1, 2))
    islands = (corners + 1e-3 * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])).tolist()
    features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in islands]
    return written("a.geojson", [json.dumps({"type": "FeatureCollection", "features": features})])


def readers():
    compare("fixes in NMEA", 5000, formats.read_tracks, nmea_file)
    compare("fixes in GPX", 5000, formats.read_tracks, gpx_file)
    compare("polygons of a chart", 2000, formats.read_chart, chart_file)
    compare("fixes in CSV", 20_000, formats.read_tracks, csv_file)


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    {kind.__name__: kind for kind in (episodes, steps, log, training, readers)}[sys.argv[1]]()
report(**figures)
