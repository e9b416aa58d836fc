"""The encirclement paper's rewards, against values worked out by hand."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from staging import column, on_circle, points, staged

from seacordon.learning.rewards import Transition
from seacordon.papers.encirclement.rewards import SCALE, PrintedStageReward, StageReward, TraditionalReward
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.step import TargetCommand, step

ELSEWHERE = (900.0, 0.0)
EVEN = (0, 120, 240)
REWARDS = {"stage": StageReward(), "printed": PrintedStageReward(), "traditional": TraditionalReward()}


@jax.jit
def all_terms(task, before, sim, previous):
    """The boats lie still as in `sim`, and the reward takes them to have come from `before`."""
    rest = Inputs(column([0] * 6), column([0] * 6))
    world, events = step(task.physics, sim.world, rest, sim.teams, TargetCommand(Vec.zeros((2, 1))))
    transition = Transition(task.physics, before, replace(sim, world=world), events, previous, rest.thrust > 0)
    return {name: reward.terms(transition) for name, reward in REWARDS.items()}


def terms(reward, team, target=(0, 0), *, came_from=None, previous=(0, 0), ringed=False):
    """The unscaled terms of the first team's boats. The second team is far away."""
    others = on_circle(ELSEWHERE, 40, EVEN)
    task, sim = staged([*team, *others], [target, ELSEWHERE])
    if ringed:
        targets = replace(sim.world.targets, ringed_at=column([0, 1e9]))
        sim = replace(sim, world=replace(sim.world, targets=targets))
    earlier = replace(sim.world.boats, position=points([*(team if came_from is None else came_from), *others]))
    before = replace(sim, world=replace(sim.world, boats=earlier))
    found = all_terms(task, before, sim, Inputs(*(column([value] * 6) for value in previous)))[reward]
    assert found.keys() == REWARDS[reward].default_weights.keys()
    return {name: np.asarray(term)[:3, 0] / (1 if reward == "printed" else SCALE) for name, term in found.items()}


def paid(reward, *arguments, **options):
    found = terms(reward, *arguments, **options)
    return sum(weight * found[name] for name, weight in REWARDS[reward].default_weights.items())


def near(value):
    return pytest.approx(np.broadcast_to(value, 3), rel=1e-4, abs=1e-4)


def test_the_search_stage_costs_the_area_outside_the_team():
    triangle = [(0, 0), (20, 0), (0, 20)]
    assert terms("printed", triangle, (30, 30))["area"] == near(-800)
    assert terms("printed", triangle, (5, 5))["area"] == near(0)
    assert terms("stage", triangle, (30, 30))["past_search"] == near(0)
    assert terms("stage", triangle, (5, 5))["past_search"] == near(1)


def test_progress_is_the_teams_sum_and_is_paid_only_while_searching():
    for bearings, progress in (((0, 20, 40), 2.5), (EVEN, 0)):
        earlier = on_circle((0, 0), [51, 52, 49.5], bearings)
        assert terms("stage", on_circle((0, 0), 50, bearings), came_from=earlier)["progress"] == near(progress)


def test_the_besiege_stage():
    ring = on_circle((0, 0), 20, EVEN)
    assert terms("stage", ring)["radius"] == near(0.006738)
    assert terms("stage", ring)["spacing"] == near(0)
    assert terms("printed", ring)["spacing"] == near(400 - 20 * 3**0.5)
    wide_side = 40 * np.sin(np.radians(80))
    assert terms("stage", on_circle((0, 0), 20, (0, 160, 260)))["spacing"] == near([36 - wide_side, 0, 0])


@pytest.mark.parametrize(("bearings", "value"), [(EVEN, 1), ((0, 90, 180), 0.367879), ((0, 0, 0), 0.000123)])
def test_the_capture_stage(bearings, value):
    found = terms("stage", on_circle((0, 0), [10.5, 12.5, 14.5], bearings))
    assert found["capture"] == near(value)
    assert not any(found[name].any() for name in ("area", "progress", "spacing", "radius"))


def test_one_boat_out_of_reach_keeps_the_whole_team_from_capture():
    found = terms("stage", on_circle((0, 0), [12, 12, 16], EVEN))
    assert found["capture"] == near(0)
    assert found["radius"] == near(np.exp([-3, -3, -1]))


def test_collision_and_input_terms_in_the_papers_units():
    found, weights = (
        terms("printed", [(10, 0), (15, 0), (60, 0)], previous=(30, -5)),
        PrintedStageReward.default_weights,
    )
    weighted = {name: weights[name] * term[0] for name, term in found.items()}
    assert weighted["near_boat"] + weighted["near_target"] == pytest.approx(-0.678335, rel=1e-4)
    assert weighted["thrust_change"] + weighted["moment_change"] == pytest.approx(-35)


def test_the_traditional_reward():
    assert terms("traditional", on_circle((0, 0), 12, EVEN))["angles"] == near(33.3333)
    assert terms("traditional", on_circle((0, 0), 12, EVEN))["guide"] == near(0.5)
    found = terms("traditional", on_circle((0, 0), 100, (0, 90, 180)))
    assert found["angles"] == near([10.502, 7.0012, 10.502])
    assert found["guide"] == near(0.303265)


@pytest.mark.parametrize("reward", ["stage", "traditional"])
def test_no_step_pays_more_than_having_ringed_the_target(reward):
    ring = on_circle((0, 0), 12.5, EVEN)
    assert paid(reward, ring) == pytest.approx(paid(reward, ring, ringed=True), abs=1e-3)
    for ranges, bearings in ((12.5, (0, 131, 240)), (9, EVEN), (15.1, EVEN), (80, EVEN)):
        assert paid(reward, on_circle((0, 0), ranges, bearings)).sum() < paid(reward, ring).sum() - 1


@pytest.mark.parametrize("reward", REWARDS)
def test_rewards_follow_the_boats_and_not_the_compass(reward):
    ranges, bearings, order = np.array([13, 22, 30]), np.array([10, 160, 235]), [2, 0, 1]
    moved = on_circle((40, -70), ranges[order], bearings[order] + 140)
    assert paid(reward, moved, (40, -70)) == near(paid(reward, on_circle((0, 0), ranges, bearings))[order])
    assert np.isfinite(paid(reward, [(0, 0)] * 3)).all()
