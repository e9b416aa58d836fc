"""The shore against moored stand-ins on real sockets: links, feeds, the operator's page, and being killed."""

import contextlib
import json
import math
import os
import runpy
import signal
import socket
import time
import urllib.error
from functools import reduce
from operator import xor
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pyais
import pytest
from page_checks import PHONE, phone_faults

import seacordon
from seacordon import InputError
from seacordon.trials import preflight
from seacordon.trials.feeds import KNOT, Contact, Feed
from seacordon.trials.mavlink import Codec, Link, Station, dialect, read_key
from seacordon.trials.selection import Selection
from seacordon.trials.senses import TARGET
from seacordon.trials.shore import Shore, WallClock
from seacordon.trials.vehicles import Fix, Vehicle
from seacordon.trials.wires import Address, Wire

BENCH = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "live_latency.py"))
Moored, FRAME, post = BENCH["Moored"], BENCH["FRAME"], BENCH["post"]


def until(happened):
    deadline = time.monotonic() + 60
    while not (found := happened()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "either --link"),
        ({"links": ["udpout:127.0.0.1:9"]}, "need a geofence"),
        ({"links": ["/usr/bin/true"], "fence": "f.kml"}, "is not an address"),
        ({"links": ["udpout:127.0.0.1:9"], "fence": "f.kml", "speedup": 2}, "only with --rehearse"),
        ({"rehearse": True, "overrides": "control.safety=false"}, "cannot be turned off"),
        ({"rehearse": True, "faults": ["cut:4@1"]}, "the boats 1 to 3"),
        ({"rehearse": True, "ardurover": "nowhere"}, "is not a program"),
    ],
)
def test_a_trial_that_cannot_be_safe_is_refused_before_anything_is_sent(options, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        seacordon.live("cordon-3v1", out=tmp_path / "out", say=lambda _: None, **options)
    assert not (tmp_path / "out").exists()


def mustered(fleet, count, key=None):
    with Shore(WallClock(), FRAME, key) as shore:
        shore.open([Address.of(link) for link in fleet.links], [], [], None)
        preflight.muster(shore, count)
        return shore.boats


def test_limits_are_read_as_ardupilot_means_them():
    with Moored(2, WP_SPEED=0.0, CRUISE_SPEED=1.5, ATC_ACCEL_MAX=0.7, ATC_DECEL_MAX=0.0, ATC_STR_RAT_MAX=0.0) as fleet:
        boats = mustered(fleet, 2)
    found = preflight.as_settings(boats)
    assert [found[f"autopilot.{name}"] for name in ("speed_m_s", "deceleration_m_s2", "turn_rate_deg_s")] == [
        1.5,
        0.7,
        1000,
    ]
    assert boats[1].fix[1:] == pytest.approx((-50, 0, 0, 0, math.pi / 2), abs=0.02)


@pytest.mark.parametrize(
    ("count", "keys", "reason"),
    [(2, (None, None), "boats.count is 2, but the links have 1 "), (1, (b"k" * 32, None), "None was heard|give --key")],
)
def test_boats_that_are_missing_or_deaf_are_named(count, keys, reason, monkeypatch):
    monkeypatch.setattr(preflight, "PATIENCE_S", 2.0)
    with Moored(1, keys[0]) as fleet, pytest.raises(InputError, match=reason):
        mustered(fleet, count, keys[1])


def test_with_a_key_only_messages_signed_with_it_are_heard_and_only_once(tmp_path):
    (tmp_path / "phrase").write_text("\ufeffswordfish\r\n", encoding="utf-8")
    key = read_key(tmp_path / "phrase")
    assert key.hex().startswith("b9f195c5cc7ef6af")
    (tmp_path / "digits").write_text(key.hex().upper())
    shore, beat = Codec(245, 190, read_key(tmp_path / "digits")), dialect.MAVLink_timesync_message(1, 2)
    signed, *others = (Codec(system, 1, own).packed(beat) for system, own in enumerate((key, None, b"x" * 32), 1))
    assert [len(list(shore.messages(packet, whole=True))) for packet in (signed[:9], signed, signed, *others)] == [
        0,
        1,
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("kind", ["serial", "tcp"])
def test_an_order_crosses_a_stream_as_a_signed_speed_and_a_compass_heading(kind):
    with contextlib.ExitStack() as stack:
        if kind == "serial":
            far, near = (stack.enter_context(os.fdopen(end, "r+b", 0)) for end in os.openpty())
            wire = Wire.open(Address.of(f"serial:{os.ttyname(near.fileno())}:57600"))
        else:
            server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            wire = Wire.open(Address.of(f"TCP:127.0.0.1:{server.getsockname()[1]}"))
            far = stack.enter_context(server.accept()[0])
        stack.callback(wire.close)
        assert not list(wire.read()) and wire.is_open
        Station(Link(wire, None), None, 7).order(2.0, -math.pi / 2)
        (order,) = Codec(0, 0).messages(os.read(far.fileno(), 999), whole=False)
        assert (order.target_system, order.vx, order.vy, order.yaw) == pytest.approx((7, 2, 0, math.pi))
        far.close()
        until(lambda: not list(wire.read()) and not wire.is_open)


def test_a_fix_is_as_old_as_the_boats_own_clock_says():
    def fix(boot_ms, lat=500_000_000, heading=0):
        return dialect.MAVLink_global_position_int_message(
            boot_ms, lat, -200_000_000 * bool(lat), 0, 0, 0, 0, 0, heading
        )

    boat = Vehicle(Station(Link(SimpleNamespace(is_open=True), None), None, 1), FRAME)
    assert boat.take(fix(10_000), 100.0)
    assert boat.take(fix(10_100), 103.0)  # held up in a buffer
    assert boat.trouble(103.0) == "is silent"
    assert not any(
        boat.take(one, 103.0) for one in (fix(10_100), fix(10_050), fix(13_000, 0), fix(13_000, heading=65535))
    )
    assert boat.take(fix(13_000), 103.0) and boat.age(103.0) < 0.01
    boat.take(dialect.MAVLink_sys_status_message(0x20, 0x20, 0, *[0] * 10), 104.0)  # the GPS is unhealthy
    assert not boat.take(fix(15_000), 105.0) and boat.trouble(105.0) == "has lost its position"


def test_a_boat_that_comes_back_from_another_port_is_followed_but_a_twin_is_refused():
    clock, codec = SimpleNamespace(now=lambda: 0.0, wait=lambda wires: None), Codec(1, 1)
    beat = codec.packed(dialect.MAVLink_heartbeat_message(11, 3, 0, 15, 4, 3))
    arriving = [(beat, ("boat", 1))]
    wire = SimpleNamespace(address=Address("udpin", "here", 1), read=lambda: arriving)
    shore = Shore(clock, FRAME, None)
    shore.links = [Link(wire, None)]
    shore.listen()
    arriving[:] = [(beat, ("boat", 2))]
    with pytest.raises(InputError, match="two vehicles on udpin:here:1 have system ID 1"):
        shore.listen()
    shore.mustered = True
    shore.listen()
    assert [boat.station.peer for boat in shore.boats] == [("boat", 2)]


def test_a_track_number_that_is_used_again_is_not_the_vessel_that_was_chosen():
    lines, contacts, selection = [], {}, Selection(1, real=True)
    wire = SimpleNamespace(
        address=Address("udpin", "", 1), is_open=True, read=lambda: [(line.encode(), None) for line in lines]
    )
    feed = Feed(wire, FRAME, (0.0, 0.0))
    for now, status in enumerate("TLT"):
        lines[:] = [sentence(f"RATTM,07,0.{now + 1},90,T,,,T,,,N,,{status},,120000,A")]
        feed.listen(contacts, now)
        selection.choose("radar 7", contacts)
    assert list(contacts) == ["radar 7", "radar 7 (use 2)"]
    assert not selection.table(contacts, 2.0, 1.0)[0, TARGET.index("chosen")]


def test_a_vessel_that_a_boat_creeps_up_to_is_not_taken_for_that_boat():
    selection, boat = Selection(1, real=True), np.zeros((1, 4))
    for now, east in enumerate((100.0, 7.0)):
        contacts = {key: Contact(key, Fix(now, x, 0, 0, 0, 0), 0, 10, 60) for key, x in (("moored", east), ("own", 3))}
        assert list(selection.others(contacts, now, boat)) == ["moored"]


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def ais_report(east, north, **fields):
    lon, lat = map(float, FRAME.to_degrees((east, north)))
    return pyais.encode_dict({"type": 18, "mmsi": 257000001, "lon": lon, "lat": lat} | fields, sentence_type="VDM")


@contextlib.contextmanager
def feeding():
    """A TCP server's address, and a function that sends lines to its first client."""
    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.ExitStack() as stack:
        clients = []

        def send(*lines):
            clients[:] = clients or [stack.enter_context(server.accept()[0])]
            clients[0].sendall("".join(f"{line}\r\n" for line in lines).encode())

        yield f"tcp:127.0.0.1:{server.getsockname()[1]}", send


def test_a_feed_gives_class_b_and_radar_tracks_and_drops_what_is_damaged():
    with feeding() as (address, send), contextlib.closing(Wire.open(Address.of(address))) as wire:
        feed, contacts = Feed(wire, FRAME, (100.0, 0.0)), {}
        send(
            *pyais.encode_dict(
                {"type": 5, "mmsi": 257000001, "shipname": "TERN", "to_bow": 6, "to_stern": 6}, sentence_type="VDM"
            ),
            *ais_report(300, 400, speed=4, course=90),
            *pyais.encode_dict({"type": 1, "mmsi": 257000002, "lon": 181, "lat": 91}, sentence_type="VDM"),
            sentence("RATTM,02,nan,90,T,6,180,T,,,N,,T,,120000,A"),
            sentence("RATTM,03,0.5,90,T,6,180,T,,,N,,L,,120000,A"),
            sentence("RATTM,04,0.5,90,T,6,180,T,,,N,,T,,120000,A").replace("0.5", "0.6"),
            "$RATTM,05*\xff",
            sentence("RATTM,01,0.5,90,T,6,180,T,,,N,,T,,120000,A"),
            sentence("RATLL,06,5000.0000,N,02000.0000,W,,120000,T,"),
        )
        until(lambda: feed.listen(contacts, 5.0) or "radar 6" in contacts)
    assert list(contacts) == ["AIS 257000001", "radar 1", "radar 6"]
    vessel = contacts["AIS 257000001"]
    assert (vessel.label, vessel.length_m) == ("TERN (AIS 257000001)", 12)
    assert vessel.fix[1:5] == pytest.approx((300, 400, 4 * KNOT, 0), abs=0.15)
    assert contacts["radar 1"].fix[1:5] == pytest.approx((1026, 0, 0, -6 * KNOT), abs=1e-6)


@contextlib.contextmanager
def trial(folder, *options):
    with Moored(3) as fleet:
        process, page = BENCH["shore_process"](fleet.links, folder, "cordon-3v1", "--json", *options)
        with process, contextlib.ExitStack() as stack:
            stack.callback(process.kill)
            yield fleet, process, page


def under_way(fleet, page):
    post(page + "choose/Target%201")
    until(
        lambda: post(page + "start") or all(any(one.vx > 0.1 or one.yaw for _, one in fleet.moves(n)) for n in range(3))
    )


def are_stopped(fleet, boats=(0, 1, 2)):
    return all(fleet.moves(n) and fleet.moves(n)[-1][1].type_mask == 0x05E7 for n in boats)


@pytest.mark.slow
def test_the_operator_chooses_a_real_vessel_starts_and_stops(tmp_path, browser):
    with feeding() as (address, send), trial(tmp_path, "--nmea", address) as (fleet, process, url):
        for guess in (url.rsplit("/", 2)[0] + "/start", url[:-2] + "/start"):
            with pytest.raises(urllib.error.HTTPError, match="403") as refused:
                post(guess)
            refused.value.close()
        named = pyais.encode_dict(
            {"type": 24, "mmsi": 257000001, "partno": 0, "shipname": "<B>TERN"}, sentence_type="VDM"
        )
        send(*named, *ais_report(0, 300, speed=2, course=180), *ais_report(50, 0, mmsi=257000009))
        fleet.boats[2].mode = 4
        page = browser.new_page(viewport=PHONE)
        page.goto(url)
        page.get_by_text("Boat 3 is in HOLD.").wait_for()
        assert page.get_by_role("button", name="Start").is_disabled()
        assert page.locator("#vessels tr td:first-child").all_inner_texts() == ["<B>TERN (AIS 257000001)"]
        assert not phone_faults(page)
        assert not any(map(fleet.moves, range(3)))

        fleet.boats[2].mode = 15
        page.get_by_role("button", name="Start").click()
        until(lambda: len(fleet.moves(0)) > 15)
        assert max(order.vx for n in range(3) for _, order in fleet.moves(n)) == 0
        send(*ais_report(0, 300, speed=2, course=180))
        page.get_by_role("button", name="Choose").click()
        until(lambda: all(fleet.moves(n)[-1][1].vx > 0 for n in range(3)))
        farthest = fleet.moves(2)[-1][1]  # for which the other two wait
        assert farthest.vx > 2 and math.cos(farthest.yaw) > 0.8
        page.get_by_role("button", name="Stop all").click()
        summary = json.loads(process.communicate()[0])
        assert are_stopped(fleet)
    assert (summary["success"], summary["verdict"]) == (False, "Stopped by the operator.")
    assert seacordon.load_log(tmp_path / "out" / "episodes.npz")["target_position"][0, -1, 0] == pytest.approx(
        (0, 297), abs=15
    )


@pytest.mark.slow
def test_another_mavlink_vehicle_is_a_target_and_is_never_steered(tmp_path):
    with Moored(1) as vehicle:
        vehicle.places[0] = (0, 300)
        with trial(tmp_path, "--target-link", vehicle.links[0]) as (fleet, process, page):
            key = quote(f"MAVLink 1 on {vehicle.links[0]}", safe="")

            def is_approached():
                post(page + f"choose/{key}"), post(page + "start")
                return any(order.vx > 2 and math.cos(order.yaw) > 0.8 for _, order in fleet.moves(2))

            until(is_approached)
            post(page + "stop")
            assert json.loads(process.communicate()[0])["real_targets"]
        assert not vehicle.moves(0)


@pytest.mark.slow
def test_a_bad_number_stops_one_boat_and_a_breach_of_the_fence_stops_all(tmp_path):
    with trial(tmp_path) as (fleet, process, page):
        under_way(fleet, page)
        fleet.turn_rates[0] = math.nan
        until(lambda: are_stopped(fleet, [0]) and not are_stopped(fleet, [1]))
        fleet.places[1] = (2010, 0)
        assert "boat 2 crossed the fence" in json.loads(process.communicate()[0])["verdict"]
        assert are_stopped(fleet)


@pytest.mark.slow
def test_the_boats_are_stopped_while_the_program_hangs_and_do_not_set_off_again(tmp_path):
    with trial(tmp_path) as (fleet, process, page):
        under_way(fleet, page)
        process.send_signal(signal.SIGSTOP)
        until(lambda: are_stopped(fleet))
        time.sleep(3)
        process.send_signal(signal.SIGCONT)
        assert "since the program hung" in json.loads(process.communicate()[0])["verdict"]
        assert are_stopped(fleet)


@pytest.mark.slow
def test_the_boats_are_stopped_and_the_log_is_kept_however_often_the_program_is_told_to_end(tmp_path):
    with trial(tmp_path) as (fleet, process, page):
        under_way(fleet, page)
        process.terminate()
        until(lambda: are_stopped(fleet))
        process.terminate()
        assert json.loads(process.communicate()[0])["verdict"].endswith("Stopped by SIGTERM.")
        assert process.returncode == 143 and are_stopped(fleet)


@pytest.mark.slow
def test_the_boats_are_stopped_when_the_program_is_killed(tmp_path):
    with trial(tmp_path) as (fleet, process, page):
        under_way(fleet, page)
        process.kill()
        process.wait()
        until(lambda: are_stopped(fleet))
    assert (tmp_path / "out" / "journal.csv").exists()
