"""Rings, contact and evasion, on worlds set up by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import column, on_circle, points, staged

from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import nearest
from seacordon.world.step import TargetCommand, formation_of, step

TARGETS = [(0, 0), (500, 0)]
FAR_TEAM = on_circle((500, 0), 100, [0, 90, 180])
IDLE = Inputs(jnp.zeros((6, 1)), jnp.zeros((6, 1)))
_step = jax.jit(step)


def one_step(task, sim, world=None, target_velocity=((0, 0), (0, 0))):
    return _step(task.physics, world or sim.world, IDLE, sim.teams, TargetCommand(points(target_velocity)))


@pytest.mark.parametrize(
    ("ranges", "bearings", "ringed"),
    [
        (12, (0, 120, 240), True),
        (12, (179, -61, 59), True),
        ((10.01, 14.99, 12), (0, 129, 245), True),
        (12, (0, 131, 245), False),
        ((9.9, 12, 12), (0, 120, 240), False),
        ((15.1, 12, 12), (0, 120, 240), False),
    ],
)
def test_ring_of_three(ranges, bearings, ringed):
    world, events = one_step(*staged([*on_circle((0, 0), ranges, bearings), *FAR_TEAM], TARGETS))
    assert events.newly_ringed.ravel().tolist() == [ringed, False]
    assert world.targets.ringed_at[0, 0] == pytest.approx(0.2 if ringed else NEVER)


def test_the_whole_team_makes_the_ring():
    square, trio = on_circle((0, 0), 12, [0, 180, 90, 270]), [*on_circle((0, 0), 12, [0, 120, 240]), (60, 0)]
    for boats, ringed in [(square, True), (trio, False)]:
        _, events = one_step(*staged([*boats, *FAR_TEAM[:2]], TARGETS, (0, 0, 0, 0, 1, 1)))
        assert bool(events.in_ring[0, 0]) is ringed


def test_two_boats_or_a_lost_one_make_no_ring():
    pair = staged([*on_circle((0, 0), 12, [0, 180]), (300, 0), *FAR_TEAM], TARGETS, (0, 0, 1, 1, 1, 1))
    assert not one_step(*pair)[1].in_ring.any()
    task, sim = staged([*on_circle((0, 0), 12, [0, 120, 240]), *FAR_TEAM], TARGETS)
    assert not one_step(task, sim, replace(sim.world, fails_at=column([0] + [NEVER] * 5)))[1].in_ring.any()


def test_a_break_restarts_the_hold_and_a_ringed_target_stops():
    task, sim = staged([*on_circle((0, 0), 12, [0, 120, 240]), *FAR_TEAM], TARGETS, overrides={"goal.hold_s": 0.4})
    world = sim.world
    for east_m_s in [0, 0, 50, -50, 0, 0, 50]:  # it slips out in the third step, and back in the fourth
        world, _ = one_step(task, sim, world, [(east_m_s, 0), (0, 0)])
    assert world.targets.ringed_at[0, 0] == pytest.approx(1.2)
    assert world.targets.position.x[0, 0] == pytest.approx(0, abs=1e-4)


@given(st.lists(st.floats(0, 359), min_size=3, max_size=3).filter(lambda b: np.diff(sorted(b)).min() > 0.01))
def test_gaps_add_up_to_a_circle(bearings):
    _, sim = staged([*on_circle((0, 0), 20, bearings), *FAR_TEAM], TARGETS)
    assert formation_of(sim.world, sim.teams).gap_ahead()[:3].sum() == pytest.approx(2 * np.pi, abs=1e-4)


@pytest.mark.parametrize(("abeam", "touch"), [(1.9, True), (2.1, False)])
def test_contact_between_steps(abeam, touch):
    boats = [(-2, 100), (2, 100 + abeam), (0, 300), *FAR_TEAM]
    task, sim = staged(boats, TARGETS, heading=[0, np.pi, 0, 0, 0, 0], u=[20, 20, 0, 0, 0, 0])
    world, events = one_step(task, sim)
    assert (world.boats.position[0] - world.boats.position[1]).length() > 4
    assert events.clearances.contact().ravel().tolist() == [touch, touch, False, False, False, False]


def test_a_target_can_run_into_a_boat():
    task, sim = staged([(5, 1), (0, 100), (0, 200), *FAR_TEAM], TARGETS)
    _, events = one_step(task, sim, target_velocity=[(50, 0), (0, 0)])
    assert events.clearances.targets[0, 0] == pytest.approx(-1, abs=1e-3)
    assert events.clearances.contact().sum() == 1


@pytest.mark.parametrize(
    ("near", "velocity"),
    [
        ([(-10, 0), (0, -49), (0, 51)], (0.5, 0.5)),
        ([(-10, 0), (-20, 0), (-30, 0), (-40, 0)], (1.5, 0)),
        (on_circle((0, 0), 12, [0, 120, 240]), (0, 0)),
        ([], (0.5**1.5, 0.5**1.5)),
    ],
)
def test_evasion(near, velocity):
    task, sim = staged([*near, *[(0, 300)] * (6 - len(near))], TARGETS)
    _, found = task.behaviour.steer(sim.behaviour, task.physics, sim.world)
    assert np.allclose(found.stacked()[0, 0], velocity, atol=1e-5)


def test_large_fleets_find_their_nearest_neighbours():
    random = np.random.default_rng(0)
    places, radius = random.uniform(0, 1000, (2, 400, 2)), np.where(np.arange(400) < 392, 2.0, 30.0)[:, None]
    places[:, :100] /= 10  # a crowd
    found = jax.jit(nearest)(Vec(*places[:, :300]), Vec(*places), radius, np.ones((400, 2), bool)).index
    gaps = np.hypot(*(places[:, :, None] - places[:, None, :300])) - radius[:, None]
    for wanted in np.argsort(gaps, axis=0)[:3]:
        assert (found == wanted).any(axis=0).all()
