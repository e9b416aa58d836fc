"""Damage a sample of every kind of input at random, and check that each is read, or refused by name, within a cap.

python scripts/fuzz.py [KIND]... [--inputs N] [--seed S] [--keep DIR]

Input k of a kind and seed is always the same. Each one that shows a new fault is copied to DIR.
"""

import argparse
import copy
import faulthandler
import json
import random
import re
import resource
import runpy
import shutil
import signal
import struct
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from functools import reduce
from operator import getitem, xor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyais
import xarray as xr

import seacordon
from seacordon.assembly.build import build
from seacordon.assembly.controllers import assemble
from seacordon.episodes.log import tracks_csv
from seacordon.formats import Chart, LocalFrame
from seacordon.formats.sea_trial import read_sea_trials
from seacordon.learning.mix import scenarios_in
from seacordon.policies.weights import SHIPPED
from seacordon.report.pages import run_page
from seacordon.scenario.load import as_toml, load
from seacordon.studies.inspect import Probe, survey
from seacordon.trials.feeds import Feed
from seacordon.trials.geofence import Geofence
from seacordon.trials.mavlink import Codec, Link, dialect
from seacordon.trials.reckoning import contact_rows
from seacordon.trials.rehearsal.stand_in import StandIn
from seacordon.trials.shore import STREAMS_HZ, Shore
from seacordon.trials.wires import Address

ROOT = Path(__file__).parents[1]
HARBOUR, STORED = ROOT / "examples" / "harbour", ROOT / "tests" / "stored" / "format-1"
MOST_CPU_S, MOST_BYTES = 30, 4 * 2**30
FRAME = LocalFrame(-20.0, 50.0)

NUMBERS = [0, 1, -1, 2, 0.5, 91, 181, 360, -1e-30, 1e-320, 1e9, 1e30, 1e308, 2**31, 2**64, float("nan"), float("inf")]
WORDS = [
    *map(str, NUMBERS),
    *["", " ", "\0", "\r", "\n", '"', "'", ",", ";", ".", "..", "-", "=", "\\", "[", "]", "{", "}", "[]", "{}", "true"],
    *["9" * 5000, "[" * 3000, "a." * 3000 + "a", "x" * 200_000, " " * 20_000, "1e999", "9.9e99", "0x10", "1_0"],
    *["\N{ARABIC-INDIC DIGIT THREE}", "\N{SUPERSCRIPT TWO}", "\N{GRINNING FACE}", "\\ud800", "\\u0000", "\udcff"],
    *["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "31/02/2024", "1/2/03 4:05", "25:61:61", "12:00:00"],
    *["<script>", "&x;", "=1+1", "~nobody/x", "x:y", "x.toml", "time", "lat", "date"],
]
VALUES = [*NUMBERS, None, True, "", "x", "\ud800", 10**400, [], {}, [[]], [None], [1, 2], {"type": "Polygon"}]
TOKEN = re.compile(r"[-+]?\d[\d.]*|[A-Za-z_]+|[^\w\s]")


def damaged_bytes(data, dice):
    start = dice.randrange(len(data) + 1)
    if dice.random() < 0.4:  # headers decide the most
        start = dice.choice([start % 300, max(len(data) - start % 300, 0)])
    end = start + dice.choice([1, 1, 4, 30, 500])
    middle = dice.choice([b"", data[start:end] * dice.choice([2, 50]), dice.randbytes(end - start), b"\xff" * 4])
    return data[:start] if dice.random() < 0.15 else data[:start] + middle + data[end:]


def damaged_text(data, dice):
    """Bytes are changed, or one token, or that token wherever it stands."""
    text = data.decode(errors="surrogateescape")
    if dice.random() < 0.3 or not (tokens := list(TOKEN.finditer(text))):
        return damaged_bytes(data, dice)
    token, word = dice.choice(tokens), dice.choice([dice.choice(WORDS), dice.choice(WORDS), dice.choice(tokens)[0]])
    if len(word) < 100 and dice.random() < 0.25:
        return text.replace(token[0], word).encode(errors="surrogateescape")
    return (text[: token.start()] + word + text[token.end() :]).encode(errors="surrogateescape")


def damaged_tree(tree, dice):
    """One member of a JSON document is replaced or removed."""
    tree, path = [tree], [0]
    while isinstance(node := reduce(getitem, path, tree), dict | list) and node and dice.random() < 0.85:
        path.append(dice.choice(list(node) if isinstance(node, dict) else range(len(node))))
    parent = reduce(getitem, path[:-1], tree)
    if len(path) > 1 and dice.random() < 0.2:
        del parent[path[-1]]
    else:
        parent[path[-1]] = copy.deepcopy(dice.choice(VALUES))
    return tree[0]


def damage_text(path, dice):
    data = path.read_bytes()
    for _ in range(dice.choice([1, 1, 2, 5])):
        data = damaged_text(data, dice)
    path.write_bytes(data)


def damage_json(path, dice):
    if dice.random() < 0.4:
        return damage_text(path, dice)
    path.write_text(json.dumps(damaged_tree(json.loads(path.read_text()), dice)))


def checksummed(text):
    return re.sub(r"([$!])([^*$!\n]*)\*\w\w", lambda m: f"{m[1]}{m[2]}*{reduce(xor, m[2].encode(), 0):02X}", text)


def damage_nmea(path, dice):
    """Checksums are mended, or little of the damage would get past them."""
    damage_text(path, dice)
    path.write_bytes(checksummed(path.read_bytes().decode(errors="replace")).encode())


def damage_netcdf(path, dice):
    if dice.random() < 0.3:
        return path.write_bytes(damaged_bytes(path.read_bytes(), dice))
    data = xr.load_dataset(path, decode_cf=False)
    name, way = dice.choice(sorted(data.variables)), dice.randrange(5)
    if way == 0 and data[name].ndim:
        data = data.isel({dice.choice(data[name].dims): dice.choice([0, [0], [], [0, 0], slice(None, None, -1)])})
    elif way == 1:
        data = data.drop_vars(name)
    elif way == 2:
        array = data[name].to_numpy().astype(float)
        array.flat[dice.choice([dice.randrange(array.size), slice(None)])] = dice.choice(NUMBERS)
        data[name] = data[name].dims, array, {k: v for k, v in data[name].attrs.items() if k != "_FillValue"}
    else:
        key = dice.choice([*data[name].attrs, "units", "scale_factor", "missing_value", "calendar", "coordinates"])
        text = damaged_text(str(data[name].attrs.get(key, "lat")).encode(), dice).decode(errors="ignore")
        data[name].attrs[key.lstrip("_")] = (
            text if key == "coordinates" else dice.choice([text, text, float(dice.choice(NUMBERS)), [1.0, 2.0]])
        )
    data.drop_encoding().to_netcdf(path)


def damage_tensors(path, dice):
    data = path.read_bytes()
    if dice.random() < 0.3:
        return path.write_bytes(damaged_bytes(data, dice))
    end = 8 + struct.unpack("<Q", data[:8])[0]
    header = json.loads(data[8:end])
    if dice.random() < 0.15:
        header[dice.choice(sorted(header))]["dtype"] = dice.choice(["I32", "BF16", "F8_E4M3", "F64"])
    else:
        header["__metadata__"]["seacordon"] = json.dumps(
            damaged_tree(json.loads(header["__metadata__"]["seacordon"]), dice)
        )
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data[end:])


def damage_log(path, dice):
    """An array is dropped, or gets another shape or type. The archive's checksums guard the values."""
    if dice.random() < 0.4:
        return path.write_bytes(damaged_bytes(path.read_bytes(), dice))
    log = dict(np.load(path))
    name = dice.choice(sorted(log))
    array = log.pop(name)
    others = [array.ravel()[:0], array.ravel(), array.T, array[None], array.astype(str), array.astype(object), 7, "7"]
    np.savez(path, **log, **({name: dice.choice(others)} if dice.random() < 0.8 else {}))


def inspect(path):
    probe = Probe.parse("-20,50,2024-06-01T08:30Z") if path.suffix in (".nc", ".geojson") else None
    with survey(path, probe) as found:
        json.dumps(found.document, allow_nan=False)
        "".join(found.summary).encode()
        if isinstance(found.contents, Chart):
            found.contents.land(FRAME, 1000)


def read_scenario(source, overrides=None):
    settings = load(source, overrides).settings
    json.dumps(settings.resolved(), allow_nan=False), as_toml(settings).encode()
    if settings.place is None:  # the files of a place are kinds of their own
        build(settings)


def read_hull(path):
    (scenario := path.with_name("scenario.toml")).write_text(f'extends = "ring-3v1"\nboats.hull = "{path.name}"')
    read_scenario(scenario)


def read_overrides(path):
    lines = path.read_bytes().decode(errors="surrogateescape").replace("\0", "").split("\n")
    try:
        read_scenario("guard-6v2", lines)
    except seacordon.InputError as error:  # there is no file for it to name
        raise seacordon.InputError(f"{path}: {error}") from None


def read_log(path):
    log = seacordon.load_log(path)
    tracks_csv(log), run_page(log)


def resume(path):
    """The stored run has no steps left, so it is only opened and saved again."""
    for other in (STORED / "training").iterdir():
        if other.name != path.name:
            shutil.copy(other, path.parent)
    seacordon.train("encircle-6v2", out=path.parent, steps=1, resume=True)


def checkpoint():
    """As this release writes it."""
    with tempfile.TemporaryDirectory() as folder:
        resume(Path(folder) / "nothing")
        return (Path(folder) / "checkpoint.safetensors").read_bytes()


def track_tables():
    rows = HARBOUR.joinpath("ais.csv").read_text().splitlines(keepends=True)[:8]
    danish = "# Timestamp;Type of mobile;MMSI;Latitude;Longitude\n"
    danish += "".join(f"14/03/2024 12:0{n}:00;Class A;219.000.001;57,{n};10,5\n" for n in range(5))
    spelt = "Log\nDate,Time,Lon,Lat,Id\n" + "".join(
        f"3/14/24,1:0{n} PM,74°15'0{n}W,N 40 30.0,2.5E+1\n" for n in range(4)
    )
    return ["".join(rows), danish, spelt, "time lon lat\n1710417600 1 2\n1710417660 1.001 2\n1710417700 1.002 2\n"]


def nmea_log():
    messages = [{"type": kind, "mmsi": 219000001, "lon": 5.5, "lat": 50, "shipname": "TERN"} for kind in (1, 5, 18, 24)]
    first, *others = (line for message in messages for line in pyais.encode_dict(message, sentence_type="VDM"))
    gps = ["$GPRMC,120000,A,5000.0,N,00500.0,E,0,0,140324,,*00", "$GPGGA,120001,5000.0,N,00500.0,E,1,8*00"]
    clocks = ["$GPZDA,120002,14,03,2024,00,00*00", "$PGHP,1,2024,3,14,12,0,3,250,219,,2190047,1,00*00"]
    stamped = [f"\\c:1710417610*00\\{first}", f"2024-03-14T13:01:00+01:00 {first}"]
    return checksummed("\n".join([*gps, first, *clocks, *others, *stamped]))


def gpx_track():
    points = [
        f'<trkpt lat="50.00{n}" lon="5"><ele>1</ele><time>2024-03-14T12:0{n}:00Z</time></trkpt>' for n in range(3)
    ]
    return (
        f'<?xml version="1.0"?><gpx version="1.1"><trk><name>Tern</name><trkseg>{"".join(points)}</trkseg></trk></gpx>'
    )


def chart_collection():
    ring = [[428300, 5539100], [428500, 5539100], [428500, 5539300], [428300, 5539100]]
    features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}]
    return json.dumps(
        {
            "type": "FeatureCollection",
            "crs": {"type": "name", "properties": {"name": "EPSG:32627"}},
            "features": features,
        }
    )


def winds():
    """On a projected grid, and on one that gives each node's position."""
    x, y = np.linspace(-3000, 3000, 4), np.linspace(-3000, 3000, 3)
    about = {"units": "knots", "grid_mapping": "crs"}
    values = {name: (("height", "y", "x"), np.ones((2, 3, 4)), about) for name in ("x_wind", "y_wind")}
    crs = (), 0, {"proj4": "+proj=aeqd +lon_0=-20 +lat_0=50"}
    lon, lat = FRAME.to_degrees(np.stack(np.meshgrid(x, y), -1))
    levels = {"height": ("height", [10, 100], {"positive": "up", "units": "m"})}
    projected = xr.Dataset(values | {"crs": crs}, levels | {"x": x, "y": y})
    curved = xr.Dataset(values, levels | {"lon": (("y", "x"), lon), "lat": (("y", "x"), lat)})
    return [bytes(data.to_netcdf(engine="scipy")) for data in (projected, curved)]


def sea_trials():
    metres = "time_s,x_m,y_m,heading_deg,thrust_n,moment_n_m,boat\n" + "".join(
        f"{n},{n},0,90,9,0,1\n" for n in range(5)
    )
    degrees = "Date;Time;Lon;Lat;Heading;Port [rpm];Stbd\n"
    degrees += "".join(f"14.03.2024;12:00:0{n};5;50,0000{n};0;1200;1100\n" for n in range(5))
    pulses = "uptime,x,y,yaw,thr_left,thr_right\n"
    pulses += "".join(f"{9000 + 500 * n},0,{max(n - 12, 0)},0,{1510 + 200 * (n > 12)},1510\n" for n in range(24))
    return [metres, degrees, pulses]


def ardupilot_log(writer):
    logs = runpy.run_path(str(ROOT / "tests" / "ardupilot_logs.py"))
    return logs[writer](logs["northwards"]())


def damage_binary(path, dice):
    for _ in range(dice.choice([1, 1, 2, 5])):
        path.write_bytes(damaged_bytes(path.read_bytes(), dice))


def read_trial(path):
    read_sea_trials([path])


def read_craft(path):
    (scenario := path.with_name("scenario.toml")).write_text(f'extends = "guard-6v2"\ntargets.craft = "{path.name}"')
    read_scenario(scenario)


def read_fence(path):
    fence = Geofence.of(path, None, load("cordon-3v1").settings)
    assert np.isfinite(fence.edges()).all()


def wire_of(path):
    address = Address("udpin", "file", 1)
    return SimpleNamespace(
        address=address, is_open=True, read=lambda: [(path.read_bytes(), None)], write=lambda *_: None
    )


def read_feed(path):
    """A live feed is never refused."""
    feed, contacts = Feed(wire_of(path), FRAME, (0.0, 0.0)), {}
    for now in (0.0, 3.0):
        feed.listen(contacts, now)
    assert np.isfinite(contact_rows(list(contacts.values()), 4.0, np.zeros((1, 2)), 2.0)).all()


def radar_feed():
    tracks = "$RATTM,01,0.5,90,T,6,180,T,,,N,,T,,120000,A*00\n$RATLL,06,5000.0,N,02000.0,W,,120000,T,*00\n"
    return checksummed(tracks) + nmea_log()


def read_telemetry(path):
    shore = Shore(SimpleNamespace(now=lambda: 1.0, wait=lambda _: None), FRAME, None)
    shore.links = [Link(wire_of(path), None)]
    shore.listen(), shore.keep_in_touch()


def telemetry():
    boat = StandIn(1, {}, None)
    asked = [dialect.MAVLink_command_long_message(1, 1, 511, 0, number, 1e5, *[0] * 5) for number in STREAMS_HZ]
    list(boat.answers(0.0, [*map(Codec(245, 190).packed, asked)]))
    return b"".join(packet for now in range(3) for packet in boat.reports(now, -20.0, 50.0, [1.0, 0.0], 0.5, 0.1))


CRAFT = "length_m = 3.3\nbeam_m = 1.2\nmass_kg = 450\nspeed_m_s = 10\nburst_m_s = 20\nturn_rate_deg_s = 40\n"
KML = """<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Placemark><name>Lake</name><Polygon><outerBoundaryIs>
<LinearRing><coordinates>-20,50 -19.99,50 -19.99,50.01 -20,50</coordinates></LinearRing></outerBoundaryIs></Polygon>
</Placemark></Document></kml>"""
OVERRIDES = 'boats.count=9\ntargets.speed_m_s=[1, 2]\nboats.hull=["otter", "rib"]\ntargets.each=[{range_m=400}]'
HULL = """length_m = 2
mass = { surge_kg = 85.5, sway_kg = 162.5, yaw_kg_m2 = 42.65, sway_yaw_kg_m = 12.25 }
damping = { surge = 77.55, sway = 162.5, yaw = 42.65 }
cross_flow = { drag = 100.5 }
drive = { max_thrust_n = 239.4, max_astern_n = 133.4, twin_arm_m = 0.395, lag_s = 0.1 }
"""
MIX = '[[family]]\nscenario = "guard-6v2"\nset = { boats.hull = "otter" }\nvariants = [{}, { goal.hold_s = 10 }]\n'
WEIGHTS = [STORED / "training" / "policy.safetensors", SHIPPED / "masac.safetensors", SHIPPED / "two-stage.safetensors"]

# Each kind's file name, samples, way of being damaged and reader.
KINDS = {
    "table": ("tracks.csv", track_tables(), damage_text, inspect),
    "nmea": ("log.nmea", [nmea_log()], damage_nmea, inspect),
    "gpx": ("track.gpx", [gpx_track()], damage_text, inspect),
    "chart": ("land.geojson", [HARBOUR / "land.geojson", chart_collection()], damage_json, inspect),
    "forecast": ("forecast.nc", [HARBOUR / "tide.nc", *winds()], damage_netcdf, inspect),
    "trial": ("trial.csv", sea_trials(), damage_text, read_trial),
    "bin": ("trial.BIN", [lambda: ardupilot_log("bin_log")], damage_binary, read_trial),
    "tlog": ("trial.tlog", [lambda: ardupilot_log("tlog")], damage_binary, read_trial),
    "scenario": (
        "scenario.toml",
        [
            HARBOUR / "harbour.toml",
            *(as_toml(load(name, "autopilot=true").settings) for name in ("guard-waves", "cordon-3v1")),
        ],
        damage_text,
        read_scenario,
    ),
    "hull": ("hull.toml", [STORED / "hull.toml", HULL], damage_text, read_hull),
    "craft": ("craft.toml", [CRAFT], damage_text, read_craft),
    "fence": ("fence.kml", [KML], damage_text, read_fence),
    "feed": ("feed.nmea", [radar_feed()], damage_nmea, read_feed),
    "telemetry": ("telemetry.mavlink", [telemetry], damage_binary, read_telemetry),
    "mix": ("mix.toml", [MIX], damage_text, lambda path: scenarios_in(str(path))),
    "set": ("overrides.txt", [OVERRIDES], damage_text, read_overrides),
    "weights": ("policy.safetensors", WEIGHTS, damage_tensors, lambda path: assemble(load("ring-3v1").settings, path)),
    "log": ("episodes.npz", [STORED / "episodes.npz"], damage_log, read_log),
    "checkpoint": ("checkpoint.safetensors", [checkpoint], damage_tensors, resume),
    "settings": ("settings.json", [STORED / "training" / "settings.json"], damage_json, resume),
    "metrics": ("metrics.csv", [STORED / "training" / "metrics.csv"], damage_text, resume),
}


class OutOfTime(BaseException):
    """Not an Exception, so that no reader can catch it."""


def out_of_time(*_):
    raise OutOfTime


def outcome(read, path):
    """`read`, `refused`, or a fault and where it arose. A warning that the user would see is a fault."""
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_S)
    faulthandler.dump_traceback_later(10 * MOST_CPU_S, exit=True)  # compiled code does not heed the timer
    try:
        with warnings.catch_warnings():
            for category in (RuntimeWarning, UserWarning):
                warnings.simplefilter("error", category)
            read(path)
        return "read", ""
    except seacordon.InputError as error:
        if str(path.parent) not in str(error) or len(str(error)) > 5000:
            return "a message that is too long, or names no file", str(error)[-200:]
        return "refused", ""
    except (Exception, OutOfTime) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = next((frame for frame in reversed(frames) if "/seacordon/" in frame.filename), frames[-1])
        return f"{type(error).__name__} at {Path(own.filename).name}:{own.lineno}", str(error)[:200]
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        faulthandler.cancel_dump_traceback_later()


def fuzz(kind, inputs, seed, keep):
    """The number of faults."""
    name, samples, damage, read = KINDS[kind]
    samples = [sample() if callable(sample) else sample for sample in samples]
    counts, slowest = Counter(), (0.0, 0)
    for number in range(-len(samples), inputs):
        dice, sample = random.Random(f"{kind} {seed} {number}"), samples[number % len(samples)]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / name
            data = sample.read_bytes() if isinstance(sample, Path) else sample
            path.write_bytes(data.encode() if isinstance(data, str) else data)
            if number < 0:
                read(path)  # damage to a sample that is refused anyway would show nothing
                continue
            damage(path, dice)
            data, began = path.read_bytes(), time.process_time()
            result, detail = outcome(read, path)
        counts[result] += 1
        slowest = max(slowest, (time.process_time() - began, number))
        if result not in ("read", "refused") and counts[result] == 1:
            print(f"  {kind} {number}: {result}: {detail!a}")
            if keep:
                (keep / f"{kind}-{number}-{name}").write_bytes(data)
    faults = inputs - counts["read"] - counts["refused"]
    print(f"{kind}: {counts['read']} read, {counts['refused']} refused, {faults} faults;", end=" ")
    print(f"input {slowest[1]} took longest, {slowest[0]:.1f} CPU-s")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--inputs", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGVTALRM, out_of_time)
    faulthandler.enable()
    kinds = arguments.kinds or KINDS
    sys.exit(sum(fuzz(kind, arguments.inputs, arguments.seed, arguments.keep) for kind in kinds) > 0)
