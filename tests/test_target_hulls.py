"""Targets with hulls: their equations, their helm, and what stops them."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tomli_w
from pytest import approx
from voyages import ASTERN, OUT_OF_SIGHT, WORLDS, patrol_error, voyage

from seacordon import InputError
from seacordon.learning.evasion import target_env
from seacordon.learning.factory import EnvSettings
from seacordon.scenario.hulls import HULLS
from seacordon.scenario.load import as_toml, load
from seacordon.scenario.target_schema import TACTICS
from seacordon.world.rng import example_rng

HARBOUR = Path(__file__).parents[1] / "examples" / "harbour"
CALM = {"weather.wind_m_s": 0, "weather.current_m_s": 0}
AMONG_ROCKS = {"obstacles.count": 8, "area_m": 500, "targets.pool": "straight"}
TIDE_RACE = {"weather.current_m_s": 2, "weather.cell_m": 5000}
# One target of each built-in hull, which sail east, 200 m apart.
EVERY_HULL = {
    "step_s": 0.25,
    "obstacles.count": 0,
    "weather": False,
    "targets.count": 4,
    "targets.hull": ["patrol", "skiff", "otter", "rib"],
    "targets.start": "fixed",
    "targets.positions_m": [[-300, 0], [-300, 200], [-300, 400], [-300, 600]],
    "targets.heading_deg": 90,
    "targets.behaviour": "straight",
}


def speed(trip):
    return np.hypot(trip.u, trip.v)


def off_obstacles(trip):
    """From the edge to the nearest target's centre [m]."""
    return (np.abs(trip.obstacles[:, :, None] - trip.position[:, None]) - trip.radii[:, :, None]).min()


def test_every_hull_makes_its_own_speed_from_rest():
    each = [{"speed_m_s": value} for value in (2, 4, 2.5, 10)]
    trip = voyage("cordon-6v2-open", EVERY_HULL | {"targets.each": each})
    assert speed(trip)[0].max() == 0
    assert trip.u[-1, :, 0] == approx([2, 4, 2.5, 10], rel=0.03)
    assert trip.u[1, 0, 0] < 1  # 300 N give 80 kg no more in 0.25 s


@pytest.mark.parametrize("length", [0, 30])
@pytest.mark.parametrize("north", [0, 200, 400, 600])
def test_no_hull_rams_a_boat_that_lies_across_its_bow(north, length):
    boats = [(-265, north), *OUT_OF_SIGHT[:2]]
    trip = voyage("cordon-6v2-open", EVERY_HULL | {"targets.length_m": length}, boats)
    assert 0 < trip.clearance.min() < 15
    assert trip.position[-1].real.min() > -265 - 20 * (length > 0)


def test_a_users_behaviour_is_cut_to_the_targets_speed_and_only_a_burst_goes_beyond():
    def flat_out(view):
        return jnp.array([100.0, 0.0])

    assert speed(voyage("cordon-6v2-open", EVERY_HULL | {"targets.behaviour": flat_out}))[-1] == approx(2, rel=0.03)
    dash = voyage("cordon-6v2-open", EVERY_HULL | {"targets.behaviour": "dash"}, ASTERN, shadowing=True)
    assert dash.u[[75, -1], 0, 0] == approx([3, 2], rel=0.01)  # all that the hull makes, though it asks for 3.6


@pytest.mark.parametrize("tactic", ["straight", *(name for name in TACTICS if name != "surge")])
def test_a_tactic_keeps_its_speed_among_obstacles_and_obeys_its_hull(tactic):
    trip = voyage("cordon-6v2-open", AMONG_ROCKS | CALM | {"targets.pool": tactic}, ASTERN, shadowing=True)
    means = speed(trip)[5:, 0].mean(axis=0)
    assert means.mean() > 1.8 and np.percentile(means, 2) > 1.4  # turning costs it some
    assert np.abs(trip.wanted).max() < 2.001 and speed(trip).max() < 2.4
    assert off_obstacles(trip) > 1.9
    assert patrol_error(trip).max() < 0.02


def test_a_ringed_target_drifts_with_the_current_until_an_obstacle_stops_it():
    trip = voyage("cordon-6v2-open", AMONG_ROCKS | TIDE_RACE | {"weather.wind_m_s": 0}, cut_s=10)
    assert trip.thrust[9].mean() > 100 and not trip.thrust[10:].any() and not trip.moment[10:].any()
    assert np.median(np.abs(np.diff(trip.position, axis=0) - trip.current[:-1])[20:]) < 0.01
    assert off_obstacles(trip) == approx(2, abs=0.1)
    assert patrol_error(trip).max() < 0.02


def test_targets_that_start_side_by_side_do_not_stall_each_other():
    abreast = {"targets.spacing_m": 0, "targets.bearing_deg": [0, 4], "targets.heading_deg": 0}
    trip = voyage("cordon-6v2-open", AMONG_ROCKS | CALM | abreast)
    assert np.abs(trip.position[0, 0] - trip.position[0, 1]).min() < 1
    assert speed(trip)[30:].mean(axis=0).min() > 1.5


def test_a_late_target_waits_where_it_is_and_then_obeys_its_hull():
    trip = voyage("cordon-6v2-open", AMONG_ROCKS | {"targets.arrival_s": 50})
    assert (trip.position[:51] == trip.position[0]).all() and not trip.thrust[:50].any()
    assert patrol_error(trip)[50:].max() < 0.02
    assert speed(trip)[60:].mean() == approx(2, abs=0.1)


@pytest.mark.slow
def test_each_target_meets_a_disturbance_of_its_own():
    trip = voyage(
        "cordon-6v2-open", {"weather": False, "obstacles.count": 0, "disturbance": True, "targets.pool": "weave"}
    )
    assert trip.sway.std() == approx(100 * 6.252 / 35.2, rel=0.05)  # the skiff's load, by the ratio of their masses
    assert abs(np.corrcoef(trip.sway[:, 0].ravel(), trip.sway[:, 1].ravel())[0, 1]) < 0.05
    assert patrol_error(trip).max() < 0.02


def in_harbour(changes, *boats, **options):
    """The voyage of Otters, whose drag is far from linear, and how near each track comes to the land."""
    pytest.importorskip("xarray", reason="needs the geo extra")
    import shapely

    from seacordon.formats import LocalFrame, read_chart

    otters = {"targets.hull": "otter", "targets.speed_m_s": 2, "targets.behaviour": "stretch", "targets.range_m": 400}
    trip = voyage(HARBOUR / "harbour.toml", otters | {"place.reach_m": 600} | changes, *boats, **options)
    tracks = trip.position.reshape(len(trip.position), -1).T
    land = read_chart(HARBOUR / "land.geojson").land(LocalFrame(-20.0, 50.0), 2000)
    return trip, shapely.distance(land, shapely.linestrings(tracks.real, tracks.imag))


@pytest.mark.slow
def test_no_tide_or_ferry_carries_a_drifting_target_onto_land():
    trip, off_land = in_harbour({"place.current_scale": 5, "weather.wind_m_s": 20, "weather.cell_m": 5000}, cut_s=20)
    assert np.isfinite(trip.position).all()
    assert (off_land < 3).sum() > 20 and off_land.min() > 0.5


@pytest.mark.slow
def test_a_tactic_that_is_driven_at_the_shore_runs_along_it():
    trip, off_land = in_harbour({}, [(40, 0), *OUT_OF_SIGHT[:2]], shadowing=True)
    inshore = off_land[:WORLDS] < 30  # of the first target, which the boat drives west
    assert inshore.sum() > 20 and off_land.min() > 2
    assert np.median(off_land[:WORLDS][inshore]) > 9  # it bears away, and does not scrape along
    assert speed(trip)[180:, 0, inshore].mean() > 1.6


@pytest.mark.slow
def test_the_evaders_environment_takes_a_hull_and_a_place():
    pytest.importorskip("xarray", reason="needs the geo extra")
    env = target_env(load(HARBOUR / "harbour.toml", {"targets.hull": "patrol"}).settings, "slots", EnvSettings())

    def one_step():
        state = env.reset(example_rng())
        return state, env.advance(state, env.command(state, env.observe(state)[..., :2]))[0]

    before, after = jax.eval_shape(one_step)
    assert before.sim.world.targets.motion is not None
    assert jax.tree.structure(before) == jax.tree.structure(after)


def test_a_hull_may_come_from_a_file_or_be_taken_away(tmp_path):
    (tmp_path / "quick.toml").write_text(tomli_w.dumps(HULLS["rib"]))
    (tmp_path / "mine.toml").write_text('extends = "cordon-6v2"\n[targets]\nhull = ["quick.toml", "otter"]\n')
    (tmp_path / "one.toml").write_text('extends = "cordon-6v2"\n[targets]\nhull = "quick.toml"\n')
    settings = load(tmp_path / "mine.toml").settings
    assert settings.targets.hull[0].top_speed_m_s == 15.43
    (tmp_path / "whole.toml").write_text(as_toml(settings))
    assert load(tmp_path / "whole.toml").settings.targets.hull == settings.targets.hull
    for source in ("cordon-6v2", tmp_path / "mine.toml", tmp_path / "one.toml"):
        assert load(source, ["targets.hull=false", "targets.speed_m_s=20"]).settings.targets.hull is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["speed_m_s=[1, 4]"], "targets.speed_m_s is 4, but targets.hull makes 3 m/s"),
        (["each=[{speed_m_s=5}]"], "targets.each.speed_m_s is 5, but targets.hull makes 3 m/s"),
        (['hull=["rib", "skiff"]'], "targets.speed_m_s is 2, but targets.hull makes 1.49 m/s at step_s = 1"),
        (["behaviour=dash", "burst_m_s=5"], "targets.burst_m_s is 5, but targets.hull makes 3 m/s"),
        (['hull=["rib", "rib", "otter"]'], "targets.hull lists 3 hulls, but targets.count is 2"),
        (["hull=canoe"], "unknown hull 'canoe'"),
    ],
)
def test_a_hull_that_cannot_do_as_asked_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load("cordon-6v2", [f"targets.{change}" for change in changes])
