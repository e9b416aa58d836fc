"""Targets as agents, observations with rows, and the way back from a user's own learner."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from staging import on_circle, staged

import seacordon
from seacordon import InputError
from seacordon.adapters.scoring import as_behaviour, as_controller
from seacordon.episodes.simulator import sim_observe
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import save_policy
from seacordon.registry import FEATURES

SHORT = {"time_limit_s": 4}


def rows_of(picture):
    features = FEATURES["neighbours-1"]
    return jax.tree.map(lambda array: np.asarray(array)[:, 0], features.shaped(jax.jit(features)(picture)))


def test_each_neighbour_has_one_row_with_its_place_and_its_kind():
    boats = [*on_circle((0, 0), 12.5, [180, 60, -60]), (-12.5, 30), (500, 0), (500, 20)]
    seen = rows_of(sim_observe(*staged(boats, [(0, 0), (520, 0)])))
    rows, mask = seen["neighbours"][0], seen["mask"][0]
    assert seen["own"].shape == (6, 22) and rows.shape == (16, 12) and not rows[~mask].any()
    is_target, is_mate, is_boat = rows[mask, -3:].T
    assert (is_target.tolist(), is_mate.sum(), is_boat.sum()) == ([1] + [0] * (mask.sum() - 1), 2, 5)
    np.testing.assert_allclose(rows[0, :3], [1, 0, np.log(1.1)], atol=1e-3)  # one radius away, dead ahead
    np.testing.assert_allclose(rows[3, :2], [0, 2 * 2.4 / 3.4], atol=1e-3)  # the next boat lies 2.4 radii to the left


def test_a_crowd_of_mates_does_not_push_out_a_hazard_and_far_mates_still_have_rows():
    boats = [(0, 0), *on_circle((0, 0), 200, np.arange(13) * 25)]
    seen = rows_of(sim_observe(*staged(boats, [(0, 50), (0, -30)], [0] * 14, overrides={"boats.count": 14})))
    rows = seen["neighbours"][0]
    assert seen["mask"][0].sum() == 15 and rows[1, -3:].tolist() == [0, 0, 0]  # the other target is the nearest hazard
    assert len(np.unique(rows[:15], axis=0)) == 15 and rows[:, -2].sum() == 13


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"agents": "all"}, "unknown agents"),
        ({"against": "slots"}, 'against would have no effect with agents="boats"'),
        ({"agents": "both", "against": "slots"}, "against would have no effect"),
        ({"agents": "targets", "actions": "velocity"}, "actions would have no effect"),
        ({"agents": "targets", "features": "evader-1"}, "targets' own is target_features"),
        ({"agents": "both", "target_features": "sight-1"}, "a boat's, not a target's"),
        ({"agents": "both", "target_weights": {"ring": 1}}, "term of the evader's reward"),
    ],
)
def test_a_keyword_that_cannot_apply_is_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        seacordon.make("encircle-6v2", 2, **options)


@pytest.mark.slow
def test_with_both_sides_the_targets_meet_the_episode_that_they_meet_alone():
    """A correction of zero is `slots`."""
    both = seacordon.make("encircle-6v2", 3, "correction", agents="both", overrides=SHORT | {"control.safety": True})
    alone = seacordon.make("encircle-6v2", 3, agents="targets", against="slots", overrides=SHORT)
    assert (both.features, alone.features, both.boats, both.targets) == ((90, 66), 66, 6, 2)
    (state, seen), (own_state, own) = both.reset(5), alone.reset(5)
    np.testing.assert_allclose(seen.targets, own, atol=1e-4)
    for actions in np.random.default_rng(0).uniform(-1, 1, (8, 3, 2, 2)):
        state, step = both.step(state, (np.zeros((3, 6, 2)), actions))
        own_state, own = alone.step(own_state, actions)
    np.testing.assert_allclose(step.observation.targets, own.observation, atol=2e-3)
    np.testing.assert_allclose(step.reward.targets, own.reward, atol=1e-4)
    np.testing.assert_allclose(sum(step.terms.boats.values()), step.reward.boats, atol=1e-5)
    assert step.active.boats.shape == (3, 6) and step.reward.targets.all()
    with pytest.raises(InputError, match="must be a pair"):
        both.step(state, np.zeros((3, 8, 2)))
    with pytest.raises(InputError, match=r"\(worlds, targets, 2\)"):
        both.step(state, (np.zeros((3, 6, 2)),) * 2)


def remembering(features, actions):
    """A stored policy whose memory matters, and one row's first memory."""
    policy = PpoPolicy.new(jax.random.key(1), features=features, actions=actions, widths=[8], memory=4)
    policy = replace(jax.tree.map(lambda weights: 4 * weights, policy), period_s=0.4)
    return policy, policy.first_memory((1, 1))[:, 0, 0]


def as_rows(policy):
    def act(memory, rows):
        memory, actions = policy.action(memory.T[..., None], rows[:, None])
        return memory[..., 0].T, actions[:, 0]

    return act


@pytest.mark.slow
def test_outside_corrections_with_a_memory_sail_as_stored_ones_do():
    policy, first = remembering("correction-1", "correction")
    outside = as_controller(jax.jit(as_rows(policy)), "correction", hold_s=0.4, memory=first)
    logs = [seacordon.evaluate("encircle-6v2", c, 3, overrides=SHORT, log=True).log for c in (policy, outside, "slots")]
    stored, hosted, uncorrected = (log["boat_state"] for log in logs)
    np.testing.assert_allclose(hosted, stored, atol=2e-3)
    assert np.abs(stored - uncorrected).max() > 0.05


@pytest.mark.slow
def test_an_outside_evader_in_jax_sails_as_a_stored_one_does(tmp_path):
    policy, first = remembering("evader-2", "evasion")
    save_policy(tmp_path / "evader.safetensors", policy, {}, {})
    stored = {"targets.behaviour": "learned", "targets.policy": str(tmp_path / "evader.safetensors")}
    outside = as_behaviour(as_rows(policy), hold_s=0.4, memory=first)
    first, second = (
        seacordon.run("encircle-6v2", "slots", overrides=SHORT | each).log["target_position"]
        for each in (stored, {"targets.behaviour": outside})
    )
    assert outside.plugin.traced
    np.testing.assert_allclose(second, first, atol=2e-3)


@pytest.mark.slow
def test_an_outside_evader_in_python_is_shown_rows_keeps_its_memory_and_has_its_faults_named():
    counts, fault = set(), []

    def stand_still(steps, seen):
        counts.update(steps.tolist())
        assert seen["neighbours"].shape == (len(steps), 16, 12) and seen["mask"].any(axis=1).all()
        if fault and steps.max() > 4:
            return steps, fault[0](len(steps))
        return steps + 1, np.tile([-0.5, 0], (len(steps), 1))

    behaviour = as_behaviour(stand_still, features="evader-neighbours-1", memory=0)

    def play():
        return seacordon.run("encircle-6v2", "slots", overrides=SHORT | {"targets.behaviour": behaviour}).log

    assert np.ptp(play()["target_position"], axis=1).max() < 1e-3 and counts >= set(range(20))
    for wrong, complaint in ((lambda n: np.full((n, 2), np.nan), "NaN"), (np.zeros, "returned shape")):
        fault[:] = [wrong]
        with pytest.raises(InputError, match=rf"At 1.0 s.* the policy stand_still .*{complaint}"):
            play()


@pytest.mark.slow
@pytest.mark.parametrize("arrays", [np, jnp])
def test_the_same_behaviour_compiles_once_and_a_change_in_it_is_still_seen(arrays):
    compilations, north = [], [1.0]

    def behaviour(view):
        return arrays.array([0.0, north[0]]) + 0 * view.position

    def sailed(speed):
        overrides = SHORT | {"targets.behaviour": behaviour, "targets.speed_m_s": speed, "obstacles.count": 0}
        track = seacordon.run("encircle-6v2", "slots", overrides=overrides).log["target_position"][0, :, 0, 1]
        return track[-1] - track[0]

    assert sailed(2.0) == pytest.approx(4, abs=0.01)
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compilations.append(event))
    assert sailed(0.5) == pytest.approx(2, abs=0.01)
    assert "/jax/core/compile/backend_compile_duration" not in compilations
    north[0] = -1.0
    assert sailed(2.0) == pytest.approx(-4, abs=0.01)
