"""Policies that correct `slots`, the rewards that train them, and the speed that a boat may ask for."""

from dataclasses import replace

import equinox as eqx
import golden
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from staging import on_circle, staged

import seacordon
from seacordon.assembly.build import build
from seacordon.assembly.controllers import assemble
from seacordon.control.advice import Corrected
from seacordon.control.classical import Slots
from seacordon.control.pipeline import attainable
from seacordon.episodes.simulator import sim_observe
from seacordon.learning import run_directory
from seacordon.policies.columns import line_of_sight
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import save_policy
from seacordon.scenario.load import load
from seacordon.studies.train import Request
from seacordon.world.formation import Formation
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

BLANK = jax.tree.map(
    jnp.zeros_like, PpoPolicy.new(jax.random.key(0), features="correction-1", actions="correction", widths=[4])
)
KEY = Rng(*jnp.zeros((2, *golden.BATCH), jnp.uint32))


def commands(scenario, choice):
    guidance, found = assemble(load(scenario).settings, choice)[1].guidance, []
    pictures, act = golden.pictures(scenario), jax.jit(type(guidance).act)
    memory = guidance.init(KEY, pictures[0].setup)
    for picture in pictures:
        memory, command = act(guidance, memory, picture)
        found.append(command)
    return pictures, found


@pytest.mark.parametrize("scenario", ["encircle-6v2", "cordon-6v2"])
def test_a_correction_of_zero_is_slots_at_every_step_whatever_its_period(scenario):
    pictures, advised = commands(scenario, "slots")
    for picture, advice, command in zip(
        pictures, advised, commands(scenario, replace(BLANK, period_s=5.0))[1], strict=True
    ):
        np.testing.assert_allclose(command.stacked(), attainable(picture, advice).stacked(), atol=1e-5)


def test_a_correction_is_added_along_the_line_of_sight():
    forward = jax.tree.map(lambda leaf: jnp.array([1.0, 0.0]) if leaf.shape == (2,) else leaf, BLANK)
    (picture, *_), (plain, *_) = commands("guard-6v2", BLANK)
    added = (commands("guard-6v2", forward)[1][0] - plain).in_frame(line_of_sight(picture))
    far = picture.formation().range > 2 * picture.setup.goal.radius
    assert far.sum() > 4 and (added.x[~far] < 2.5).any()
    np.testing.assert_allclose(added.x[far], 3.0 * picture.target.known[far], atol=1e-4)
    np.testing.assert_allclose(added.y, 0.0, atol=1e-4)


@pytest.mark.parametrize(("last_m", "share"), [(20, 0), (31, 0), (37.5, 0.5), (60, 1)])
def test_to_enclose_a_correction_counts_only_while_a_boat_of_the_team_is_well_out_of_range(last_m, share):
    boats = [*on_circle((0, 0), [16, 16, last_m], [0, 120, 240]), *on_circle((900, 0), 16, [0, 120, 240])]
    goal = {"goal.gap_rule": "enclose", "goal.max_range_m": 25}
    picture = sim_observe(*staged(boats, [(0, 0), (900, 0)], overrides=goal))
    still = Vec.zeros((6, 1))
    found = Corrected(Slots(), BLANK).combined(replace(picture, advice=still), Vec(jnp.ones((6, 1)), still.y))
    np.testing.assert_allclose(found.x[:, 0], [share] * 3 + [0] * 3, atol=1e-3)


@pytest.mark.slow
def test_the_teams_progress_is_shared_and_counts_only_near_the_ring():
    weights = {"progress": 1, "team_progress": 1}
    env = seacordon.make("cordon-3v1", 4, "correction", overrides={"targets.pool": ["straight"]}, weights=weights)
    state, terms = env.reset(0)[0], []
    for _ in range(90):
        state, result = env.step(state, np.zeros((4, 3, 2)))
        terms.append((result.terms["progress"], result.terms["team_progress"]))
    own, shared = np.swapaxes(terms, 0, 1)
    assert own[10:40].min() > 0.5 and not shared[:40].any()
    np.testing.assert_allclose(shared[-1], np.tile(own[-1].mean(-1, keepdims=True), 3), atol=1e-4)
    assert np.ptp(own[-1], axis=-1).max() > 0.01


@pytest.mark.parametrize(("scenario", "with_it", "against_it"), [("cordon-6v2", 3.5, 3.0), ("guard-6v2", 3.0, 3.0)])
def test_only_to_enclose_may_a_boat_add_a_following_current_to_its_speed(scenario, with_it, against_it):
    east = Vec(jnp.ones(2), jnp.zeros(2))
    picture = replace(golden.pictures(scenario)[0], wind=east * 0.0, current=east * 0.5)
    found = attainable(picture, east * jnp.array([9.0, -9.0]))
    np.testing.assert_allclose(found.x, [with_it, -against_it], atol=1e-5)


def test_strain_passes_a_half_where_an_enclosure_breaks():
    goal = build(load("cordon-3v1").settings).physics.goal

    def strain(range_m, bearings):
        own, *mates = on_circle((0, 0), range_m, bearings)
        mates = Vec(*jnp.array(mates).T)
        return goal.strain(Formation.round(Vec.zeros(()), Vec(*jnp.array(own)), mates, jnp.ones(2, bool)))

    assert strain(12, [0, 120, 240]) < 0.05 and strain(60, [0, 120, 240]) > 0.95 < strain(12, [0, 30, 60])
    assert strain(25, [0, 120, 240]) == pytest.approx(0.5, abs=1e-3) == strain(12, [0, 180, 270])


@pytest.mark.slow
def test_the_hold_is_paid_by_the_second_and_taken_back_at_a_break_out():
    calm = dict.fromkeys(("weather", "sensors", "links"), False) | {"targets.speed_m_s": 2, "targets.pool": ["weave"]}
    env = seacordon.make(
        "cordon-3v1", 8, "correction", overrides=calm | {"goal.hold_s": 500}, weights={"hold": 1}, near_starts=1
    )
    state, earned = env.reset(0)[0], []
    for step in range(48):
        if step == 45:  # every boat is moved out of range
            state = eqx.tree_at(lambda now: now.env.sim.world.boats.position.x, state, replace_fn=lambda x: x + 100)
        state, result = env.step(state, np.zeros((8, 3, 2)))
        earned.append(result.terms["hold"][:, 0])
    held = np.cumsum(earned, axis=0)
    assert held[44].min() > 10 and np.allclose(held[-1], 0)


def test_a_resumed_run_needs_nothing_of_the_policy_that_it_started_from(tmp_path):
    save_policy(start := tmp_path / "start.safetensors", replace(BLANK, period_s=2.0), {}, {})
    request = Request.checked("guard-6v2", "ppo", None, {"train.start": str(start)}, False)
    job, record = request.job(tmp_path, 0)
    assert (job.settings.env.actions, job.settings.env.hold_s, job.settings.ppo.widths) == ("correction", 2, [4])
    with run_directory.recorded(tmp_path, record):
        start.unlink()
    again, _ = request.job(tmp_path, 0)
    assert again.settings == job.settings
    assert again.method.runners(again.scenario, again.settings.resumed())[0].learner.start is None
