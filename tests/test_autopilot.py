"""The model of an outside autopilot, and the orders that it is given."""

import math
from dataclasses import replace

import jax
import numpy as np
import pytest

from seacordon import InputError
from seacordon.assembly.build import build
from seacordon.assembly.task import as_arrays
from seacordon.control.orders import order_for
from seacordon.episodes.simulator import sim_observe, sim_reset
from seacordon.scenario.load import load
from seacordon.world.geometry import Vec
from seacordon.world.hull import Forces
from seacordon.world.outside_autopilot import REACTION_S, Order
from seacordon.world.rng import Rng

STEP_S = 0.1
EASTWARD = {"step_s": STEP_S, "boats.heading_deg": 90, "autopilot.compass_error_deg": 0, "autopilot.delay_s": [0, 0.8]}


@jax.jit
def _sailed(physics, world, orders, current):
    def step(carry, order):
        (helm, boats), rest = carry, 0 * world.boats.u
        order, calm = Order(order[0] + rest, order[1] + rest), Forces(rest, rest, rest)
        helm, boats, _ = physics.autopilot.sail(helm, physics.hull, boats, order, calm, current, True, physics.step_s)
        velocity = boats.over_ground(current)
        return (helm, boats), (velocity.x[0, 0], velocity.y[0, 0], boats.heading.angle()[0, 0], boats.r[0, 0])

    return jax.lax.scan(step, (world.helm, world.boats), orders)[1]


def sailed(speed, heading_deg=0.0, current=(0.0, 0.0), delay_s=0.0, error_deg=0.0, **limits):
    """30 s of one order, from rest: the velocity east and north, the heading and the rate of turn."""
    settings = load("cordon-3v1", EASTWARD | {f"autopilot.{key}": value for key, value in limits.items()}).settings
    task = build(settings)
    world = jax.jit(type(task.layout).start)(task.layout, task.physics, Rng.of_episodes(0, np.zeros(1), "evaluation"))
    helm = replace(world.helm, delay_s=np.float32([delay_s]), compass_error=0 * world.boats.u + math.radians(error_deg))
    orders = np.tile(np.float32([speed, math.radians(heading_deg)]), (300, 1))
    return [
        np.asarray(one) for one in _sailed(task.physics, replace(world, helm=helm), orders, as_arrays(Vec(*current)))
    ]


def test_speed_is_slewed_and_capped():
    east, *_ = sailed(3.0, speed_m_s=2.0, acceleration_m_s2=0.25)
    assert east[39] == pytest.approx(1.0, abs=0.1)
    assert east[-1] == pytest.approx(2.0, abs=0.01)


@pytest.mark.parametrize(("limits", "rate"), [({"turn_rate_deg_s": 10}, math.radians(10)), ({"turn_g": 0.02}, 0.0981)])
def test_a_turn_keeps_within_its_rate_and_its_lateral_acceleration(limits, rate):
    *_, heading, turning = sailed(2.0, 170, **limits)
    assert turning[100] == pytest.approx(rate, rel=0.05)
    assert heading.max() < math.radians(175)


def test_an_order_takes_effect_after_the_delay():
    prompt, late = sailed(2.0)[0], sailed(2.0, delay_s=0.8)[0]
    assert not late[:8].any()
    assert late[8:] == pytest.approx(prompt[:-8], abs=1e-4)


def test_it_holds_the_heading_by_its_compass_and_the_speed_over_ground_but_not_the_course():
    east, north, *_ = sailed(2.0, current=(0.5, 0.3))
    assert (east[-1], north[-1]) == pytest.approx((2.0, 0.3), abs=0.01)
    assert math.degrees(sailed(2.0, error_deg=7)[2][-1]) == pytest.approx(-7, abs=0.1)


def test_the_picture_is_of_when_an_order_will_be_obeyed_and_the_order_allows_for_the_set():
    calm = {"weather": False, "sensors": False, "links": False, "autopilot.delay_s": 0.4}
    task = build(load("cordon-3v1", EASTWARD | calm).settings)

    @jax.jit
    def seen(task):
        sim = sim_reset(task, Rng.of_episodes(0, np.zeros(1), "evaluation"))
        boats = replace(sim.world.boats, u=sim.world.boats.u + 2, v=sim.world.boats.v + 0.2)
        picture = sim_observe(task, replace(sim, world=replace(sim.world, boats=boats)))
        return (
            picture.own.position - boats.position,
            picture.hazards.age,
            order_for(picture, Vec(2 + 0 * boats.u, 0 * boats.u), 1.0),
        )

    moved, age, order = seen(task)
    assert np.allclose(moved.x, 2 * (0.4 + REACTION_S), atol=1e-4)
    assert np.allclose(age, 0.4 + REACTION_S)
    assert np.allclose(order.heading, -math.atan(0.1), atol=1e-3)


def test_a_hull_that_does_not_go_where_it_points_is_refused():
    with pytest.raises(InputError, match="does not go where it points"):
        load("encircle-6v2", "autopilot=true")
