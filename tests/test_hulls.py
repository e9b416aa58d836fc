"""Hulls: the Otter's known answers, users' hulls, mixed fleets, and the autopilot on each."""

import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tomli_w

from seacordon.assembly.build import build
from seacordon.assembly.task import as_arrays
from seacordon.control.autopilot import Autopilot
from seacordon.errors import InputError
from seacordon.scenario.hulls import HULLS, fleet_at
from seacordon.scenario.load import as_toml, load
from seacordon.world.geometry import Vec
from seacordon.world.hull import Forces, Inputs
from seacordon.world.hull_parts import Hydrodynamics

LANES = 12
MOST, LEAST = 103.931, -101.737  # the Otter's shaft speeds, rad/s
LAUNCH = {"length_m": 5.0, "mass_kg": 600, "top_speed_m_s": 8.0, "turn_rate_deg_s": 30}


def lanes(values):
    return np.resize(np.asarray(values, np.float32), LANES)


def fleet(hulls, step_s, boats=LANES):
    hull, substeps = fleet_at(
        load("guard-6v2", {"boats.hull": hulls, "step_s": step_s}).settings.boats.hull, boats, step_s
    )
    return jax.tree.map(lambda leaf: np.ravel(leaf) if np.ndim(leaf) else leaf, as_arrays(hull)), substeps


def at_rest(hull, heading=math.pi / 2):
    return hull.at_rest(Vec.zeros((LANES,)), Vec.at_angle(lanes(heading)))


@jax.jit
def _sail(hull, motion, inputs, current, step_s, substeps, steps):
    calm = Forces(0.0, 0.0, 0.0)
    return jax.lax.fori_loop(
        0, steps, lambda _, now: hull.integrate(now, hull.limit(inputs), calm, current, step_s, substeps), motion
    )


def sail(hull, substeps, motion, inputs, seconds, step_s=1.0, current=(0.0, 0.0)):
    return _sail(hull, motion, inputs, Vec(*current), step_s, substeps, round(seconds / step_s))


def shafts(port, starboard):
    port, starboard = (np.where(n > 0, 0.01108, 0.006445) * n * np.abs(n) for n in map(lanes, (port, starboard)))
    return Inputs(lanes(port + starboard), lanes(0.395 * (starboard - port)))


def changed(motion, **speeds):
    return type(motion)(**{**vars(motion), **{name: lanes(value) for name, value in speeds.items()}})


def test_otter_settles_at_the_reference_speeds():
    # Fossen's model has y to starboard and turns clockwise, so its v and r change sign here.
    port, starboard, u, v, r = np.array(
        [
            (30, 30, 0.2572, 0, 0),
            (60, 60, 1.0286, 0, 0),
            (80, 80, 1.8287, 0, 0),
            (MOST, MOST, 3.0864, 0, 0),
            (LEAST, LEAST, -1.7203, 0, 0),
            (70, 50, 1.0441, -0.0588, 0.1268),
            (100, 80, 2.2447, -0.2078, 0.2481),
            (MOST, 60, 1.9515, -0.2007, 0.2821),
            (MOST, 0, 1.4567, -0.1598, 0.3014),
            (60, -60, 0.2141, -0.0167, 0.1855),
            (MOST, LEAST, 0.6440, -0.0797, 0.3487),
            (50, 70, 1.0441, 0.0588, -0.1268),
        ]
    ).T
    hull, substeps = fleet("otter", 1.0)
    end = sail(hull, substeps, at_rest(hull), shafts(port, starboard), 25)
    assert np.stack([end.u, -end.v, -end.r]) == pytest.approx(np.stack([u, v, r]), rel=0.005, abs=0.001)


def test_otter_speeds_up_and_stops_as_the_reference_does():
    hull, substeps = fleet("otter", 1.0)
    ahead = shafts([MOST, 60], [MOST, 60])
    rising = sail(hull, substeps, at_rest(hull), ahead, 2.69, step_s=2.69 / 3)
    assert rising.u[:2] == pytest.approx([0.9 * 3.0864, 0.9 * 1.0286], rel=0.005)
    top = sail(hull, substeps, at_rest(hull), ahead, 25)
    coasted = sail(hull, substeps, top, shafts(0, 0), 20)
    braked = sail(hull, substeps, top, shafts(LEAST, LEAST), 1.23, step_s=0.615)
    assert coasted.position.y[0] - top.position.y[0] == pytest.approx(3.55, rel=0.02)
    assert braked.position.y[0] - top.position.y[0] == pytest.approx(1.72, rel=0.02)
    assert abs(braked.u[0]) < 0.03


def test_otter_follows_the_reference_tracks_in_still_water_and_in_a_current():
    def place(motion):
        return [motion.position.y[0], motion.position.x[0], math.pi / 2 - motion.heading.angle()[0]]

    hull, substeps = fleet("otter", 1.0)
    assert place(sail(hull, substeps, at_rest(hull), shafts(100, 80), 10)) == pytest.approx(
        [9.29, 13.68, 2.143], rel=0.02
    )
    still_over_ground = changed(at_rest(hull), v=0.5)
    carried = sail(hull, substeps, still_over_ground, shafts(80, 80), 10, current=(0.5, 0.0))
    assert place(carried) == pytest.approx([14.70, 9.77, 0.755], rel=0.02)


def test_cross_flow_drag_is_the_sum_over_strips():
    v, r = np.random.default_rng(0).normal(size=(2, 40)).astype(np.float32)
    v[:2], r[1:3] = 0, 0
    x = np.linspace(-1.5, 1.5, 3001)[:-1, None] + 0.0005
    strips = 7.0 * (v + x * r) * np.abs(v + x * r) * 0.001
    force, moment = Hydrodynamics(*[0.0] * 7, cross_flow=7.0, span=3.0).cross_flow_drag(v, r)
    assert force == pytest.approx(strips.sum(0), abs=1e-3)
    assert moment == pytest.approx((x * strips).sum(0), abs=1e-3)


def test_twin_propellers_give_up_thrust_for_moment():
    hull, _ = fleet("otter", 1.0)
    limited = hull.limit(Inputs(np.array([1e4, -1e4, 1e4, -1e4]), np.array([0, 0, 1e4, -1e4])))
    assert limited.thrust == pytest.approx([2 * 119.68, -2 * 66.71, 52.97, 52.97], abs=0.02)


STEPS = {"skiff": 0.2, "patrol": 1.0, "otter": 1.0, "blueboat": 1.0, "rib": 1.0}


@pytest.mark.parametrize("name", HULLS)
def test_an_unpowered_hull_only_loses_energy(name):
    hull, substeps = fleet(name, STEPS[name])
    u, v, r = np.random.default_rng(1).uniform(-1, 1, (3, LANES)) * [[hull.cruise_speed], [1], [0.3]]
    motion, energies = changed(at_rest(hull), u=u, v=v, r=r), []
    for _ in range(15):
        u, v, r = np.asarray([motion.u, motion.v, motion.r])
        coupling = 2 * hull.water.mass_vr * v * r if hull.water else 0
        energies.append(hull.mass_u * u**2 + hull.mass_v * v**2 + hull.mass_r * r**2 + coupling)
        motion = sail(hull, substeps, motion, Inputs(lanes(0), lanes(0)), STEPS[name], STEPS[name])
    assert (np.diff(energies, axis=0) < 0).all()


@pytest.mark.parametrize("name", HULLS)
def test_hard_inputs_stay_bounded_and_finer_substeps_change_little(name):
    hull, substeps = fleet(name, STEPS[name])
    hard = Inputs(lanes([1e6, 1e6, -1e6]), lanes([1e6, -1e6]))
    usual, finer = (sail(hull, n, at_rest(hull), hard, 60, STEPS[name]) for n in (substeps, 2 * substeps))
    sailed = 60 * np.hypot(finer.u, finer.v)
    assert ((usual.position - finer.position).length() <= 0.01 * sailed + 1e-4).all()
    for turn in range(54):
        usual = sail(hull, substeps, usual, jax.tree.map(lambda a, by=turn: np.roll(a, by), hard), 10, STEPS[name])
    assert (np.hypot(usual.u, usual.v) <= 1.01 * hull.max_thrust / hull.damping_u).all()


def test_a_blueboat_cruises_at_its_real_speed_with_a_step_of_one_second():
    assert fleet("blueboat", 1.0)[0].cruise_speed == pytest.approx(3.05, abs=0.1)


@pytest.mark.parametrize(("hulls", "speed", "turn"), [("rib", 30 * 1852 / 3600, 25), (LAUNCH, 8, 30)])
def test_four_figures_give_a_hull_with_that_speed_and_turn(hulls, speed, turn):
    hull, substeps = fleet(hulls, 1.0)
    end = sail(hull, substeps, at_rest(hull), Inputs(lanes(1e6), lanes([0, 1e6])), 60)
    assert (end.u[0], math.degrees(end.r[1])) == pytest.approx((speed, turn), rel=1e-3)


def test_each_boat_of_a_mixed_fleet_sails_as_its_own_hull_does():
    inputs, names = Inputs(lanes([200, 1e4, -50, 90]), lanes([10, -1e4])), ["otter", "patrol", "rib"]
    mixed, substeps = fleet(names, 1.0)
    together = sail(mixed, substeps, at_rest(mixed), inputs, 10)
    for first, name in enumerate(names):
        hull, _ = fleet(name, 1.0)
        alone = sail(hull, substeps, at_rest(hull), inputs, 10)
        assert (together.position - alone.position).length()[first::3].max() < 2e-3
    lengths = build(load("guard-6v2", {"boats.hull": names, "boats.count": 7}).settings).physics.hull.length
    assert lengths.tolist() == [[2], [3], [7], [2], [3], [7], [2]]


def test_simple_hulls_share_one_program():
    tasks = [build(load("guard-6v2", {"boats.hull": hull}).settings) for hull in ("patrol", "skiff", "rib", LAUNCH)]
    assert len({jax.tree.structure(task) for task in tasks}) == 1


@jax.jit
def _steered(hull, start, wanted, step_s, substeps):
    autopilot = Autopilot()

    def step(carry, _):
        observer, own = carry
        inputs = autopilot.steer(observer, hull, step_s, own, wanted)
        moved = hull.integrate(own, inputs, Forces(0.0, 0.0, 0.0), Vec(0.0, 0.0), step_s, substeps)
        return (autopilot.remember(hull, step_s, own, inputs), moved), moved.over_ground(Vec(0.0, 0.0))

    return jax.lax.scan(step, (autopilot.start((LANES,)), start), length=150)[1]


BARGE = {"length_m": 20, "mass_kg": 40_000, "top_speed_m_s": 5, "turn_rate_deg_s": 6}


@pytest.mark.parametrize(
    ("hulls", "step_s"), [("otter", 1.0), ("otter", 0.2), ("rib", 0.5), ("rib", 2.0), (LAUNCH, 1.0), (BARGE, 1.0)]
)
def test_the_autopilot_holds_any_course_at_any_speed(hulls, step_s):
    hull, substeps = fleet(hulls, step_s)
    wanted = Vec.at_angle(lanes([0.1, 1.5, 3.0, -2.0])) * (hull.cruise_speed * lanes([1.0, 0.6, 0.2]))
    velocity = _steered(hull, at_rest(hull, 0.0), wanted, step_s, substeps)
    assert jnp.max((velocity[-30:] - wanted).length()) < 0.05 * hull.cruise_speed


def test_a_hull_file_is_found_beside_its_scenario_and_its_figures_are_kept(tmp_path):
    (tmp_path / "launch.toml").write_text(tomli_w.dumps({"format": 1, **LAUNCH}))
    (tmp_path / "harbour.toml").write_text('extends = "guard-6v2"\nboats.hull = ["launch.toml", "Otter"]')
    settings = load(tmp_path / "harbour.toml").settings
    (tmp_path / "launch.toml").unlink()
    launch, otter = json.loads(json.dumps(settings.resolved()))["boats"]["hull"]
    assert (launch["mass_kg"], otter) == (600, "otter")
    (tmp_path / "whole.toml").write_text(as_toml(settings))
    assert load(tmp_path / "whole.toml").settings == settings


def patrol(**tables):
    return HULLS["patrol"] | {name: HULLS["patrol"][name] | values for name, values in tables.items()}


@pytest.mark.parametrize(
    ("hull", "reason"),
    [
        ("oter", "Did you mean 'otter'"),
        ("absent.toml", "cannot read absent.toml"),
        ([], "should be a hull's name"),
        (["otter"] * 7, "lists 7 hulls"),
        (LAUNCH | {"format": 2}, "reads hull format 1"),
        (LAUNCH | {"mass_kg": -1}, "mass_kg = -1"),
        (LAUNCH | {"mass_kg": 1e5}, "would sink"),
        (LAUNCH | {"mass_kg": 0.6}, "in tonnes"),
        (LAUNCH | {"turn_rate_deg_s": 360}, "over 5 g"),
        (LAUNCH | {"top_sped_m_s": 3}, "top_speed_m_s"),
        ({"length_m": 5, "mass_kg": 600}, "top_speed_m_s"),
        (patrol(damping={"sway": 0}), "nothing would slow"),
        (patrol(damping={"surge": 1}), "top speed of 300"),
        (patrol(mass={"sway_yaw_kg_m": 70}), "positive definite"),
        (patrol(drive={"twin_arm_m": 0.4}), "give one of"),
        (patrol(mass={"yaw_kg_m2": 0.1}), "cannot be integrated at step_s = 1"),
        (patrol(mass={"sway_kg": 2000}, damping={"surge": 20, "sway": 5}), "cannot be steered at step_s = 1"),
    ],
)
def test_an_unusable_hull_is_refused_with_the_reason(hull, reason):
    with pytest.raises(InputError, match=reason):
        load("guard-6v2", {"boats.hull": hull})
