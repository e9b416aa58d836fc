"""The encirclement paper's hull and disturbance, against known answers."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seacordon.assembly.build import build
from seacordon.scenario.load import load
from seacordon.world.disturbance import Disturbance
from seacordon.world.geometry import Vec, wrap
from seacordon.world.hull import Forces, Inputs, Motion
from seacordon.world.rng import Rng

SKIFF = build(load("encircle-6v2").settings).physics.hull
PATROL = build(load("guard-6v2").settings).physics.hull
ZERO = jnp.float32(0)


def motion(heading=0.0, u=0.0, v=0.0, r=0.0):
    return Motion(Vec(ZERO, ZERO), Vec.at_angle(heading), *jnp.float32([u, v, r]))


@jax.jit
def sail(hull, start, thrust, moment, seconds, substeps, current=(0.0, 0.0)):
    return hull.integrate(start, Inputs(thrust, moment), Forces(ZERO, ZERO, ZERO), Vec(*current), seconds, substeps)


def test_derivative():
    rate = SKIFF.rates(motion(np.pi / 6, 2, 0.5, 0.1), Forces(50.0, 0.0, 5.0), Vec(ZERO, ZERO))
    found = [rate.position.x, rate.position.y, rate.heading.length(), rate.u, rate.v, rate.r]
    assert np.allclose(found, [1.48205, 1.43301, 0.1, 2.30316, -0.12216, -2.90476], atol=1e-4)


def test_straight_run():
    end = sail(SKIFF, motion(), 20.0, 0.0, 5.0, 100)
    assert np.allclose([end.u, end.position.x], [3.25491, 9.53918], atol=1e-4)


def test_ten_seconds_of_turning():
    end = sail(SKIFF, motion(), 50.0, 5.0, 10.0, 200)
    found = [end.position.x, end.position.y, end.heading.angle() + 2 * np.pi, end.u, end.v, end.r]
    assert np.allclose(found, [3.7037, 1.5609, 8.8215, 0.1147, -1.7177, 0.8196], atol=1e-3)


def test_full_thrust_ends_in_a_spin():
    end = sail(SKIFF, motion(r=0.01), 100.0, 0.0, 600.0, 12000)
    assert np.allclose([end.u, end.v, end.r], [0.18025, -3.1079, 0.9075], atol=2e-3)


@pytest.mark.parametrize(("speed", "pole"), [(1, 0.657), (2.3, 2.316), (5, 6.105), (25, 34.89)])
def test_straight_running_is_unstable(speed, pole):
    def sideways(state):
        rate = SKIFF.rates(Motion(Vec(ZERO, ZERO), Vec.at_angle(0.0), speed, *state), Forces(0, 0, 0), Vec(ZERO, ZERO))
        return jnp.stack([rate.v, rate.r])

    assert np.linalg.eigvals(jax.jacfwd(sideways)(jnp.zeros(2))).real.max() == pytest.approx(pole, rel=1e-3)


def test_steady_turn():
    u, r = 2.3, 0.01545
    rate = SKIFF.rates(motion(0, u, -19 * u * r, r), Forces(4 * u + 668.8 * u * r**2, 0.0, -25.0), Vec(ZERO, ZERO))
    assert np.allclose([rate.u, rate.v, rate.r], 0, atol=2e-3)


def test_patrol_steady_turn():
    end = sail(PATROL, motion(), 300.0, 80.0, 60.0, 300)
    assert np.allclose([end.u, end.v, end.r], [2.6667, -0.5963, 0.5590], atol=1e-3)


@given(st.floats(-4, 4), st.floats(-3, 3), st.floats(-2, 2))
def test_unpowered_energy_never_rises(u, v, r):
    def energy(m):
        return 19 * m.u**2 + 35.2 * m.v**2 + 4.2 * m.r**2

    start = motion(0, u, v, r)
    assert energy(sail(SKIFF, start, 0.0, 0.0, 0.2, 4)) <= energy(start) + 1e-6


def test_coriolis_forces_do_no_work():
    frictionless = replace(SKIFF, damping_u=0.0, damping_v=0.0, damping_r=0.0)
    rate = frictionless.rates(motion(0.3, 2.0, -0.7, 0.4), Forces(ZERO, ZERO, ZERO), Vec(ZERO, ZERO))
    powers = np.array([19 * 2.0 * rate.u, 35.2 * -0.7 * rate.v, 4.2 * 0.4 * rate.r])
    assert np.abs(powers).min() > 1 and powers.sum() == pytest.approx(0, abs=1e-4)


def test_a_turn_in_a_current_is_the_still_turn_plus_drift():
    still, carried = (sail(PATROL, motion(u=1), 200.0, 40.0, 20.0, 100, flow) for flow in [(0.0, 0.0), (0.3, -0.4)])
    assert np.allclose((carried.position - still.position).stacked(), [6, -8], atol=1e-3)


def test_halving_the_physics_step_changes_little():
    coarse, fine = (sail(SKIFF, motion(), 10.0, 1.0, 60.0, substeps).position for substeps in (1200, 2400))
    assert (coarse - fine).length() < 0.001 * fine.length()


@pytest.mark.parametrize("step_s", [0.2, 1.0])
@pytest.mark.parametrize(("alpha", "factor"), [(0.5, 0.243296), (1, 0.177613), (2, 0.109313)])
def test_disturbance_is_stationary_with_the_printed_spread(step_s, alpha, factor):
    first, last = disturb(Disturbance.sampled(step_s, alpha, 1.0))
    for load_ in (first, last):
        spreads = [load_.surge.std(), load_.sway.std(), load_.yaw.std()]
        assert np.allclose(spreads, factor * np.array([19, 35.2, 4.2]), rtol=0.02)
    assert abs(np.corrcoef(last.surge.ravel(), last.sway.ravel())[0, 1]) < 0.02


@jax.jit
def disturb(disturbance):
    rng = Rng.of_episodes(0, np.arange(4000), "evaluation")
    start = disturbance.start(rng.fork("start"), 6)
    end = jax.lax.fori_loop(0, 100, lambda n, state: disturbance.step(state, rng.fork(n)), start)
    return disturbance.load(start, SKIFF), disturbance.load(end, SKIFF)


def test_noise_is_normal_and_uncorrelated_between_steps_episodes_and_uses():
    draws = [
        np.asarray(Rng.of_episodes(seed, np.arange(first, first + 20_000), use).fork("x", step).normal((2,)))
        for seed, first, use, step in [
            (0, 0, "evaluation", 0),
            (0, 0, "evaluation", 1),
            (0, 1, "evaluation", 0),
            (1, 0, "evaluation", 0),
            (0, 0, "training", 0),
        ]
    ]
    rows = np.concatenate(draws)
    assert np.allclose(np.cov(rows), np.eye(10), atol=0.04)
    assert np.mean(rows**4) == pytest.approx(3, abs=0.1)


def test_angles():
    angles = np.linspace(-np.pi + 1e-6, np.pi - 1e-6, 10_001)
    assert np.abs((Vec.at_angle(angles) * 7.0).angle() - angles).max() < 1e-6
    assert np.degrees(wrap(jnp.radians(-179.0 - 179.0))) == pytest.approx(2, abs=1e-3)
