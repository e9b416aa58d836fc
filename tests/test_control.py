"""Controllers, features and the safety filter, on pictures set up by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from staging import on_circle, staged

import seacordon
from seacordon.control.classical import Slots
from seacordon.control.pipeline import Pipeline
from seacordon.control.safety import SafetyFilter
from seacordon.episodes.simulator import sim_observe, sim_step
from seacordon.learning.rewards import DenseReward, Transition
from seacordon.registry import FEATURES
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.weather import AbstractWeather

BOATS = np.array([(3, -9), (14, 2), (-30, 5), (60, 31), (52, 8), (9, -4)], float)
TARGETS = np.array([(0, 0), (45, 20)], float)
HEADINGS, SPEEDS, TEAMS = np.arange(6.0), np.linspace(0, 3, 6), np.array([0, 0, 0, 1, 1, 1])
HELM = Pipeline(SafetyFilter())
FULL_AHEAD = Inputs(jnp.full((6, 1), 100.0), jnp.zeros((6, 1)))


class Steady(AbstractWeather):
    wind: Vec
    current: Vec

    def at(self, position, time, rng):
        return self.wind + position * 0, self.current + position * 0


def everything(task, sim, turned=0.0, strength=0.0):
    """Each boat's features, scripted inputs and rewards, in a wind and a current of this strength."""
    weather = Steady(Vec.at_angle(turned + 1) * (8 * strength), Vec.at_angle(turned - 2) * (0.6 * strength))
    physics = replace(task.physics, weather=weather, hull=replace(task.physics.hull, windage=np.float32(0.3)))
    return _everything(replace(task, physics=physics), sim)


@jax.jit
def _everything(task, sim):
    picture = sim_observe(task, sim)
    _, inputs, filtered = HELM(HELM.autopilot.start((6, 1)), picture, Slots().act(None, picture)[1])
    after, events = sim_step(task, sim, inputs)
    terms = DenseReward().terms(Transition(task.physics, sim, after, events, inputs, filtered))
    features = [FEATURES[name](picture)[:, 0] for name in ("planning-1", "body-1")]
    rewards = [terms[name] for name in DenseReward.default_weights]
    return jnp.concatenate([*features, inputs.thrust / 100, inputs.moment / 25, *rewards], axis=1)


@pytest.mark.parametrize("angle", [0.7, np.pi, -2.5])
def test_turning_and_shifting_the_scene_changes_nothing(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = staged(BOATS @ turn + (300, -70), TARGETS @ turn + (300, -70), heading=HEADINGS + angle, u=SPEEDS)
    assert np.allclose(everything(*moved), everything(*staged(BOATS, TARGETS, heading=HEADINGS, u=SPEEDS)), atol=2e-3)


def test_turning_the_wind_and_the_current_with_the_scene_changes_nothing():
    def in_weather(angle, strength=1.0):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        boats = np.concatenate([on_circle(TARGETS[0], 12, [5, 125, 245]), BOATS[3:]])
        task, sim = staged(boats @ turn, TARGETS @ turn, heading=HEADINGS + angle, u=SPEEDS / 3)
        return everything(task, sim, angle, strength)

    assert np.allclose(in_weather(0.0), in_weather(2.2), atol=2e-3)
    assert not np.allclose(in_weather(0.0), in_weather(0.0, strength=0.0), atol=0.1)
    names = list(DenseReward.default_weights)
    assert in_weather(2.2)[:, names.index("ringed") - len(names)].tolist() == [1, 1, 1, 0, 0, 0]


def test_permuting_the_boats_permutes_observations_and_rewards():
    order = np.array([2, 0, 5, 4, 1, 3])
    shuffled = everything(*staged(BOATS[order], TARGETS, TEAMS[order], heading=HEADINGS[order], u=SPEEDS[order]))
    assert np.allclose(shuffled, everything(*staged(BOATS, TARGETS, heading=HEADINGS, u=SPEEDS))[order], atol=1e-4)


@pytest.mark.parametrize("teams", [TEAMS, [0, -1, -1, -1, -1, 1]])
def test_everything_on_one_point_stays_finite_with_its_gradient(teams):
    task, sim = staged(np.zeros((6, 2)), np.zeros((2, 2)), teams)
    assert np.isfinite(everything(task, sim)).all()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(feature_gradient(sim.world.boats, task, sim)))


@jax.jit
@jax.grad
def feature_gradient(boats, task, sim):
    return FEATURES["planning-1"](sim_observe(task, replace(sim, world=replace(sim.world, boats=boats)))).sum()


def test_slots_spreads_a_pack_to_both_sides_and_rests_on_an_even_ring():
    boats = [*on_circle((0, 0), 40, [-100, -90, -80]), *on_circle((500, 0), 12.5, [10, 130, 250])]
    command = Slots().act(None, sim_observe(*staged(boats, [(0, 0), (500, 0)])))[1]
    assert command.x[0] < 0 < command.x[2]
    assert command.length()[3:].max() < 0.01


@jax.jit
def charge(task, sim, pipeline, command):
    def one_step(carry, _):
        sim, observer = carry
        observer, inputs, filtered = pipeline(observer, sim_observe(task, sim), command)
        sim, events = sim_step(task, sim, inputs)
        return (sim, observer), (events.clearances.least()[:2].min(), filtered[:, 0])

    return jax.lax.scan(one_step, (sim, pipeline.autopilot.start((6, 1))), length=120)[1]


@pytest.mark.parametrize("direct", [False, True])
def test_the_filter_stops_a_head_on_charge_and_leaves_lone_boats_alone(direct):
    boats = [(-30, 0), (30, 0), (0, 900), (0, 1800), (0, 2700), (0, 3600)]
    task, sim = staged(boats, [(0, -900), (0, -1800)], heading=[0, np.pi, 0, 0, 0, 0])
    command = Inputs(FULL_AHEAD.thrust / 6, FULL_AHEAD.moment) if direct else sim.world.boats.heading * 5.0
    clearance, filtered = charge(task, sim, HELM, command)
    assert clearance.min() > 0.5
    assert filtered.any(axis=0).tolist() == [True, True, False, False, False, False]
    if not direct:
        assert charge(task, sim, Pipeline(), command)[0].min() < 0


def test_the_filter_allows_for_a_hull_that_must_coast_down():
    def allowed(speed):
        picture = sim_observe(*staged([(0, 0), (25, 0), *BOATS[2:] + 900], TARGETS + 900, u=[speed, 0, 0, 0, 0, 0]))
        return SafetyFilter()(picture, Vec(jnp.full((6, 1), 3.0), jnp.zeros((6, 1))))[0].x[0, 0]

    assert allowed(2.0) == pytest.approx(3.0)
    assert allowed(5.0) < 1.5


@pytest.mark.parametrize("half_angle", [45, 60, 70, 75])
def test_the_filter_meets_both_sides_of_a_wedge(half_angle):
    sides = on_circle(
        (0, 0), 4.5, [half_angle, -half_angle]
    )  # each at the filter's margin, where no closing is allowed
    picture = sim_observe(*staged([(0, 0), *sides, *BOATS[3:] + 900], TARGETS + 900))
    safe, changed = SafetyFilter()(picture, Vec.at_angle(jnp.full((6, 1), 0.05)) * 3)
    assert changed[0, 0] and safe.length()[0, 0] < 0.01


def test_a_boat_that_faces_an_oncoming_target_leaves_room_to_turn_away():
    def allowed(heading, turning):
        picture = sim_observe(*staged([(0, 0), *BOATS[1:] + 900], [(12, 0), (900, 0)], heading=heading))
        velocity = Vec(-1.0 * ~picture.hazard_is_boat, 0 * picture.hazards.velocity.y)
        picture = replace(picture, hazards=replace(picture.hazards, velocity=velocity))
        return SafetyFilter(turning=turning, swerve=0.0)(picture, Vec.at_angle(jnp.zeros((6, 1))) * 3)[0].x[0, 0]

    assert allowed(0.0, 1.0) < allowed(0.0, 0.0) - 0.1
    assert allowed(np.pi, 1.0) == allowed(np.pi, 0.0)


@pytest.mark.slow
def test_a_target_cannot_shelter_by_circling_a_rock():
    among_rocks = {"targets.behaviour": "stretch", "obstacles.count": 25}  # where one in 200 circled until the end
    found = seacordon.evaluate("cordon-6v2", "slots", 1024, 11, overrides=among_rocks).controllers["slots"]
    assert len(found["failures"]) <= 1


@pytest.mark.slow
def test_a_finer_step_does_not_slow_slots():
    usual, fine = (
        seacordon.evaluate("encircle-6v2", "slots", 128, overrides={"step_s": step_s}).controllers["slots"]
        for step_s in (0.2, 0.02)
    )
    assert fine["success"]["value"] >= 0.98
    assert fine["time_s"]["value"] < 1.03 * usual["time_s"]["value"]
