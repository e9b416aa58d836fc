"""The enclosure, its hold, and the cordon scenarios."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx
from staging import on_circle, points, staged
from voyages import patrol_error

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.scenario.load import builtin_names, load
from seacordon.world.hull import Inputs
from seacordon.world.step import TargetCommand, step

ENCLOSE = {"goal.gap_rule": "enclose"}
EPISODES = 32
_step = jax.jit(step)


def team_at(bearings, ranges=12, overrides=ENCLOSE):
    boats = [*on_circle((0, 0), ranges, bearings), *on_circle((500, 0), 100, [0, 90, 180])][:6]
    teams = [0] * len(bearings) + [1] * (6 - len(bearings))
    return staged(boats, [(0, 0), (500, 0)], teams, overrides=overrides)


def one_step(task, sim, world, east_m_s=0):
    idle = Inputs(jnp.zeros((6, 1)), jnp.zeros((6, 1)))
    return _step(task.physics, world, idle, sim.teams, TargetCommand(points([(east_m_s, 0), (0, 0)])))


@pytest.mark.parametrize(
    ("bearings", "ranges", "enclosed"),
    [
        ((0, 120, 240), 12, True),
        ((0, 90, 181), 12, True),
        ((0, 90, 179), 12, False),
        ((0, 90, 180), 12, False),
        ((0, 0, 180), (11, 14, 12), False),
        ((0, 0, 0), (10.5, 12.5, 14.5), False),
        ((0, 0, 100), (11, 14, 12), False),
        ((0, 0, 90, 90), (11, 14, 11, 14), False),
        ((0, 0, 120, 240), (11, 14, 12, 12), True),
        ((0, 40, 80, 120, 150, 179), 12, False),
        ((0, 40, 80, 120, 150, 181), 12, True),
        ((0, 120, 240, 60), (12, 12, 12, 15.1), False),
        ((0, 120, 240), (9.9, 12, 12), False),
    ],
)
def test_to_enclose_every_boat_is_in_the_band_and_every_gap_under_half_a_turn(bearings, ranges, enclosed):
    for turned in (0, 37, 90, 135, 200, 300):
        task, sim = team_at(np.add(bearings, turned), ranges)
        assert bool(one_step(task, sim, sim.world)[1].in_ring[0, 0]) is enclosed, turned


def test_a_cordon_takes_thirty_unbroken_seconds():
    task, sim = team_at((0, 120, 240), overrides=ENCLOSE | {"goal.hold_s": 30})
    world = sim.world
    for east_m_s in [0] * 150 + [50, -50] + [0] * 160:  # it slips out one step short, and is back at 30.4 s
        world, _ = one_step(task, sim, world, east_m_s)
    assert world.targets.ringed_at[0, 0] == pytest.approx(60.4)


def test_an_enclosure_has_no_tolerance():
    with pytest.raises(seacordon.InputError, match=r"goal\.gap_tolerance_deg would have no effect"):
        load("cordon-6v2", ["goal.gap_tolerance_deg=20"])


@pytest.fixture(scope="module")
def played():
    return seacordon.evaluate("cordon-6v2", "slots", EPISODES, log=True)


@pytest.mark.slow
def test_the_tally_counts_the_time_enclosed_and_the_breakouts_of_the_log(played):
    log, measures = played.log, played.measures["slots"]
    for episode, rows in enumerate(log["rows"]):
        in_ring = log["in_ring"][episode, :rows]
        free = ~(log["time"][: rows - 1, None] >= log["ringed_at"][episode])
        assert measures["enclosed"][episode] == approx((in_ring[:-1] & free).sum() / free.sum())
        assert measures["breakouts"][episode] == (in_ring[:-1] & ~in_ring[1:] & free).sum()
    assert measures["breakouts"].any() and np.isfinite(log["ringed_at"]).any()


@pytest.mark.slow
def test_the_log_obeys_the_hull_from_each_arrival_to_its_last_row():
    log = seacordon.evaluate("cordon-6v2", "slots", 8, overrides={"targets.arrival_s": [0, 80]}, log=True).log
    x, y, angle, u, v, r = np.moveaxis(log["target_state"].astype(float), (0, 1, 3), (3, 1, 0))
    names = {"input": ("thrust", "moment"), "load": ("surge", "sway", "yaw"), "current": ("east", "north")}
    held = {name: log[f"target_{key}"][..., n].transpose(1, 2, 0) for key in names for n, name in enumerate(names[key])}
    current = held["east"] + 1j * held["north"]
    trip = SimpleNamespace(position=x + 1j * y, heading=np.exp(1j * angle), u=u, v=v, r=r, current=current, **held)
    present = log["target_present"].transpose(1, 2, 0)[:-1]
    assert not present[0].any()
    assert patrol_error(trip)[present & (np.arange(len(present))[:, None, None] < log["rows"] - 1)].max() < 0.02


@pytest.mark.slow
def test_cordon_6v2_passes_the_referee(played, referee):
    assert played.measures["slots"]["target_speed_m_s"].mean() > 1.4
    referee("cordon", played.log)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in builtin_names() if name.startswith("cordon-")])
def test_each_cordon_scenario_plays(name):
    log = seacordon.run(name, "slots", overrides={"time_limit_s": 40}).log
    assert np.isfinite(log["target_state"]).all() and np.isfinite(log["boat_state"]).all()
    assert log["target_state"][..., 3].max() > 0.9 * load(name).settings.targets.top_speed()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controller", "speed", "least"), [("learned", 2, 0.97), ("slots", 2, 0.99), ("slots", 2.6, 0.95)]
)
def test_the_built_in_controllers_hold_a_cordon_on_targets_that_keep_their_speed(controller, speed, least):
    found = seacordon.evaluate("cordon-6v2", controller, 128, overrides={"targets.speed_m_s": speed}).measures[
        controller
    ]
    assert found["success"].mean() >= least
    assert found["target_speed_m_s"].mean() > 0.9 * speed


@pytest.mark.parametrize(
    ("changes", "radius_m"),
    [({}, 15.75), ({"goal.min_range_m": 15}, 20), ({"goal.radius_m": 22}, 22), ({"targets.length_m": 20}, 25.75)],
)
def test_slots_draws_an_enclosure_in_as_far_as_the_settings_allow(changes, radius_m):
    task, controller = assemble(load("cordon-6v2", changes).settings, "slots")
    assert controller.guidance.reach * task.physics.goal.radius == approx(radius_m)
