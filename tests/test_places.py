"""Scenarios on a place, against shapely and the files themselves."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from pytest import approx

pytest.importorskip("xarray", reason="needs the geo extra")

import shapely
import xarray as xr

import seacordon
from seacordon import InputError
from seacordon.assembly.build import build
from seacordon.episodes.geojson import tracks_geojson
from seacordon.formats import LocalFrame, read_chart, read_forecast, read_tracks
from seacordon.places.distance_field import signed_distance
from seacordon.scenario.load import as_toml, load
from seacordon.world.geometry import Vec
from seacordon.world.place import delay
from seacordon.world.raster import Grid, Outline
from seacordon.world.rng import Rng

FOLDER = Path(__file__).parents[1] / "examples" / "harbour"
HARBOUR = FOLDER / "harbour.toml"
FRAME = LocalFrame(-20.0, 50.0)
START = np.datetime64("2024-06-01T06:00:00", "ms")
EPISODES = 48


def area(name):
    return read_chart(FOLDER / f"{name}.geojson").land(FRAME, 2000)


def clock(log):
    """The time in the files of each row of each episode."""
    delays = np.asarray(delay(44700.0, Rng.of_episodes(0, log["episode"], "evaluation")), float)
    return START + np.round(1000 * (delays[:, None] + log["time"])).astype("timedelta64[ms]")


@pytest.fixture(scope="module")
def played():
    return seacordon.evaluate(HARBOUR, "slots", EPISODES, log=True)


def test_the_clearance_of_a_move_is_never_optimistic_and_no_pier_is_stepped_over():
    pier, islet = (
        shapely.box(-60, 10.1, 40, 10.4),
        shapely.Point(-30, -50).buffer(20).difference(shapely.Point(-30, -50).buffer(9)),
    )
    land = shapely.union_all([pier, islet, shapely.box(70, -150, 150, 150)])  # the last runs off the grid
    grid = Grid(100.0, 101)
    outline = Outline(grid, signed_distance(land, grid, 12.0).ravel())
    rng = np.random.default_rng(0)
    start = rng.uniform(-90, 90, (20_000, 2))
    end = start + rng.uniform(-4, 4, start.shape)
    bound = np.asarray(jax.jit(Outline.along)(outline, Vec(*start.T), Vec(*end.T)))
    true = shapely.distance(land, shapely.linestrings(np.stack([start, end], 1)))
    assert (true == 0).sum() > 1000 and np.all(bound[true == 0] < 0)
    assert np.all(bound[true < 8] <= true[true < 8] + 1e-4)
    assert np.all(bound[true > 0] > true[true > 0] - 3.5)


@pytest.mark.slow
def test_boats_ring_intruders_round_headlands_without_touching_the_shore(played):
    log, found = played.log, played.controllers["slots"]
    assert found["success"]["value"] >= 0.85 and found["aground"]["value"] == 0
    land, barred = area("land"), shapely.union(area("land"), area("shoal"))
    boats, targets = (log[name][..., :2].swapaxes(1, 2) for name in ("boat_state", "target_position"))
    assert shapely.distance(barred, shapely.linestrings(boats)).min() > 2
    assert shapely.distance(land, shapely.linestrings(targets)).min() > 0
    team_target = np.take_along_axis(targets[:, :, 0], log["assignment"][:, 0, :, None].astype(int), 1)
    assert shapely.intersects(land, shapely.linestrings(np.stack([boats[:, :, 0], team_target], 2))).mean() > 0.2


def test_vessels_start_at_their_stations_and_in_their_sectors(played):
    boats, targets = played.log["boat_state"][:, 0, :, :2], played.log["target_position"][:, 0]
    stations = FRAME.to_metres([-19.9986, -19.9986], [50.0012, 49.9988])
    assert np.linalg.norm(boats - np.resize(stations, (6, 2)), axis=-1).max() < 40.1
    bearing = np.degrees(np.arctan2(targets[..., 0], targets[..., 1]))
    north, south = (bearing > -10) & (bearing < 70), (bearing % 360 > 100) & (bearing % 360 < 200)
    assert np.all(north | south) and north.any() and south.any()


def test_the_current_and_the_traffic_are_those_of_the_files_at_the_episodes_time(played):
    log, when = played.log, clock(played.log)[:, :60]
    with read_forecast(FOLDER / "tide.nc") as forecast:
        flow = forecast.current.sample(*FRAME.to_degrees(log["boat_state"][:, :60, 0, :2]), when)
    assert log["boat_current"][:, :60, 0] == approx(np.stack(flow[:2], -1), abs=0.01)
    assert flow.north_m_s.min() < -0.15 and flow.north_m_s.max() > 0.15
    ferry, mover = read_tracks(FOLDER / "ais.csv").vessel("ferry"), log["movers"][:, :60, 0]
    recorded = np.stack(
        [
            np.interp(when.astype(float), ferry.time.astype(float), along)
            for along in FRAME.to_metres(ferry.lon, ferry.lat).T
        ],
        -1,
    )
    near = np.abs(recorded).max(axis=-1) < 1100
    assert near.any() and np.all(mover[near, 2] == 15) and mover[near, :2] == approx(recorded[near], abs=0.5)


def test_an_unopposed_intruder_sails_round_the_land_and_breaches_at_the_zone():
    log = seacordon.evaluate(HARBOUR, "slots", 16, overrides={"targets.speed_m_s": 8}, log=True).log
    last = shapely.points(log["target_position"][:, -1])
    assert set(log["outcome"]) <= {"breach", "contact"} and "reached the guarded zone" in "".join(log["verdict"])
    assert shapely.distance(area("berth"), last).min(axis=1).max() < 5
    assert shapely.distance(area("land"), shapely.linestrings(log["target_position"].swapaxes(1, 2))).min() > 0


@pytest.mark.slow
def test_a_shore_that_leaves_no_room_for_a_ring_is_named():
    wide = {
        "place.reach_m": 1260,
        "goal.max_range_m": 150,
        "goal.min_range_m": 140,
        "targets.speed_m_s": 0.01,
        "targets.sectors_deg": [[341, 342]],
        "targets.spacing_m": 0,
    }
    assert "the shore left little or no room for a ring" in seacordon.run(HARBOUR, "slots", overrides=wide).verdict


def test_a_run_is_drawn_on_its_coast_and_exported_in_degrees(played):
    episode = played.replay("slots", 0)
    assert all(label in seacordon.page(episode) for label in ("Land", "No-go area", "Guarded zone", "Current"))
    features = json.loads(tracks_geojson(episode.log))["features"]
    assert [feature["properties"]["kind"] for feature in features] == ["boat"] * 6 + ["target"] * 2
    metres = FRAME.to_metres(*np.transpose(features[2]["geometry"]["coordinates"]))
    assert metres == approx(episode.log["boat_state"][0, :, 2, :2], abs=0.02)


def test_a_recorded_vessel_is_a_target_on_its_own_track(tmp_path):
    (tmp_path / "ferry.toml").write_text(
        f"""extends = "guard-6v2"
        asset = false
        time_limit_s = 100
        targets = {{ count = 1, behaviour = "track", vessels = ["Ferry"] }}
        [place]
        origin = {{ lon = -20, lat = 50 }}
        start = 2030-01-01T00:00:00Z
        traffic = {json.dumps(str(FOLDER / "ais.csv"))}
        traffic_start = 2024-06-01T08:00:30+02:00
        """
    )
    task = build(load(tmp_path / "ferry.toml").settings)

    @jax.jit
    def first_step(task):
        world = task.layout.start(task.physics, Rng.of_episodes(0, np.zeros(1), "evaluation"))
        return world.targets.position.stacked(), task.behaviour.steer(None, task.physics, world)[1].stacked()

    position, velocity = first_step(task)
    ferry = read_tracks(FOLDER / "ais.csv").vessel("ferry")
    fixes = FRAME.to_metres(ferry.lon[:2], ferry.lat[:2])
    assert position[0, 0] == approx(fixes.mean(axis=0), abs=0.01)
    assert velocity[0, 0] == approx((fixes[1] - fixes[0]) / 60, abs=0.01)
    assert task.physics.place.traffic is None


@pytest.mark.slow
def test_ribs_ring_the_ferry_under_way_in_a_forecast_wind(tmp_path):
    winds = {
        name: (("lat", "lon"), np.full((2, 2), speed), {"units": "m/s"}) for name, speed in (("u10", 7), ("v10", -3))
    }
    xr.Dataset(winds, {"lat": [49, 51], "lon": [-21, -19]}).to_netcdf(tmp_path / "wind.nc")
    episode = seacordon.run(FOLDER / "ferry.toml", "slots", overrides={"place.wind": tmp_path / "wind.nc"})
    assert episode.success
    ferry, boats = episode.log["target_position"][0, :, 0], episode.log["boat_state"][0, -1, :, :2]
    assert np.linalg.norm(ferry[-1] - ferry[-61]) > 30 * 5
    assert np.linalg.norm(boats - ferry[-1], axis=-1).max() <= 65
    assert np.abs(episode.log["boat_wind"] - (7, -3)).max() < 1e-4


def test_traffic_with_other_titles_is_read_once_the_scenario_names_them(tmp_path):
    (tmp_path / "ais.csv").write_text((FOLDER / "ais.csv").read_text().replace("time,", "heard,", 1))
    place = {"origin": {"lon": -20, "lat": 50}, "traffic": tmp_path / "ais.csv"}
    with pytest.raises(InputError, match=r"--set place\.traffic_columns\.time=TITLE"):
        build(load("guard-6v2", {"place": place}).settings)
    task = build(load("guard-6v2", {"place": place, "place.traffic_columns.time": "Heard"}).settings)
    assert task.physics.place.traffic.present.any()


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "harbour")
    (tmp_path / "mine.toml").write_text('extends = "harbour/harbour.toml"\nplace.no_go = "harbour/berth.geojson"')
    settings = load(tmp_path / "mine.toml").settings
    assert settings.place.chart == [str((tmp_path / "harbour" / "land.geojson").resolve())]
    assert settings.place.no_go == settings.place.zone
    (tmp_path / "whole.toml").write_text(as_toml(settings))
    again = load(tmp_path / "whole.toml").settings
    assert (again.place, again.boats) == (settings.place, settings.boats)


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({"place.chart": "missing.geojson"}, "place.chart: cannot read"),
        ({"place.current_start": "2024-06-03"}, "place.current_start shifts"),
        ({"place.traffic_start": "2024-06-01T19:00:00Z"}, "place.traffic_start shifts"),
        ({"place.wind": str(FOLDER / "tide.nc")}, "holds no wind"),
        ({"place.start": "noon"}, "should be a date and time"),
        ({"place.wind_scale": 2}, "would have no effect"),
        ({"weather.current_m_s": 1}, "would have no effect"),
        ({"place.reach_m": 300}, "must be at least"),
        ({"boats.stations": [[-600, 0]]}, "no room for 6 boats to start round station 1"),
        ({"boats.stations": [{"lon": 50, "lat": -20}]}, "Are the two swapped"),
        ({"targets.sectors_deg": [[250, 290]]}, "target 1 would start on land"),
        ({"targets.behaviour": "track"}, "must name 2 different vessels"),
    ],
)
def test_a_place_that_cannot_be_played_says_why(overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        build(load(HARBOUR, overrides).settings)


def test_an_asset_inland_is_refused():
    inland = {"place": {"origin": {"lon": -20.006, "lat": 50}, "chart": str(FOLDER / "land.geojson")}}
    with pytest.raises(InputError, match=r"place.origin is 2\d\d m from open water"):
        build(load("guard-6v2", inland).settings)
