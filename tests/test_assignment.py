"""Minimum-distance assignment, against SciPy's solver."""

import jax
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from staging import points

from seacordon.assignment.distance import MinimumDistance
from seacordon.assignment.min_cost_flow import min_cost_flow
from seacordon.sensing.picture import Overview
from seacordon.world.geometry import Vec

TEST_START = [(-20, -20), (0, -20), (20, -20), (-20, 0), (0, 0), (20, 0)]


def assign(boats, targets, current=None, *, changed=True, ringed=(), lost=(), largest=None):
    shape, target_shape = boats.x.shape, targets.x.shape
    working, done = np.ones(shape, bool), np.zeros(target_shape, bool)
    working[list(lost)], done[list(ringed)] = False, True
    overview = Overview(boats, working, targets, Vec.zeros(target_shape), ~done, done)
    rule = MinimumDistance(2.0, 0.4, 1.5, largest or shape[0], 3, every_step=largest is None)
    current = np.full(shape, -1) if current is None else np.reshape(current, shape)
    return np.asarray(_assign(rule, overview, current, np.full(shape[1], changed))).squeeze()


_assign = jax.jit(MinimumDistance.assign)


def test_the_papers_test_start():
    assert assign(points(TEST_START), points([(20, 100), (50, 100)])).tolist() == [0, 1, 1, 0, 0, 1]


def test_a_change_must_save_two_metres():
    boats, targets = points(TEST_START), points([(20, 100), (50, 100)])
    assert assign(boats, targets, [0, 0, 1, 0, 1, 1], changed=False).tolist() == [0, 0, 1, 0, 1, 1]  # 1.5 m worse
    assert assign(boats, targets, [1, 1, 1, 0, 0, 0], changed=False).tolist() == [0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(("boats", "targets"), [(4, 1), (6, 2), (9, 2), (11, 3), (24, 8)])
def test_least_total_distance(boats, targets):
    random = np.random.default_rng(boats)
    at, goals = random.uniform(-100, 100, (2, boats, 30)), random.uniform(-100, 100, (2, targets, 30))
    found = assign(Vec(*at), Vec(*goals), largest=3 if boats > 16 else None)
    for world, distance in enumerate(np.hypot(*(at[:, :, None] - goals[:, None])).transpose(2, 0, 1)):
        spares = np.repeat(distance.min(1, keepdims=True), boats - 3 * targets, 1)
        cost = np.hstack([np.repeat(distance, 3, 1), spares])
        assert np.bincount(found[:, world], minlength=targets).min() >= 3
        total = distance[np.arange(boats), found[:, world]].sum()
        assert total == pytest.approx(cost[linear_sum_assignment(cost)].sum(), abs=0.01)


@pytest.mark.parametrize("pooled", [False, True])
def test_uneven_needs_with_ties_and_lost_boats(pooled):
    random = np.random.default_rng(0)
    cost = random.integers(0, 6, (5, 12, 400)).astype(np.float32)
    working = random.random((12, 400)) < 0.85
    need = np.stack([random.multinomial(n - random.integers(2), [0.4, 0.3, 0.2, 0.1, 0]) for n in working.sum(0)], 1)
    cost, start = (cost, np.full((12, 400), -1)) if pooled else (cost - cost.min(0), cost.argmin(0))
    found = np.asarray(jax.jit(min_cost_flow)(cost, start, need.astype(np.float32), working))
    chosen = (found == np.arange(5)[:, None, None]) & working
    assert (chosen.sum(1) >= need).all()
    assert (found == start)[~working].all()
    for world, paid in enumerate((cost * chosen).sum((0, 1))):
        slots = np.repeat(cost[:, working[:, world], world], need[:, world], 0)
        assert paid == slots[linear_sum_assignment(slots)].sum()


def test_a_finished_team_stays_until_another_is_short():
    boats, targets = points([(0, 12), (10, -6), (-10, -6), (200, 0), (210, 0), (220, 0)]), points([(0, 0), (40, 0)])
    teams = [0, 0, 0, 1, 1, 1]
    assert assign(boats, targets, teams, ringed=[0]).tolist() == teams
    assert assign(boats, targets, teams, ringed=[0], lost=[5]).tolist() == [0, 1, 0, 1, 1, -1]


def test_too_few_boats_go_to_the_worst_threat_first():
    found = assign(points(TEST_START), points([(0, 400), (0, -200)]), lost=[0, 1])
    assert np.bincount(found[2:]).tolist() == [1, 3]
