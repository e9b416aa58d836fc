"""What boats know under each fault of their sensors and links."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seacordon.assembly.build import build
from seacordon.assembly.controllers import assemble
from seacordon.control.supervisors import SlowDown
from seacordon.episodes.simulator import sim_observe, sim_reset, sim_step
from seacordon.errors import InputError
from seacordon.scenario.load import load
from seacordon.sensing.senses import ExactSenses
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.rng import Rng

NOISES = ("position_noise_m", "heading_noise_deg", "turn_noise_deg_s", "speed_noise_m_s")
# Perfect, but with every part present, so that each fault changes a number and compiles nothing.
PERFECT = {
    "weather": False,
    "obstacles.moving": 1,
    "control.assignment": "threat",
    "sensors": {**dict.fromkeys(NOISES, 0), "range_m": 9000, "lookout_m": 0},
    "links": {"delay_s": 0, "range_m": 9000},
}
OTHERS = ~np.eye(6, dtype=bool)


@jax.jit
def _sail(task, thrust, steps):
    def step(_, sim):
        rest = jnp.zeros_like(sim.world.boats.u)
        return sim_step(task, sim, Inputs(rest + thrust, rest + thrust / 30))[0]

    sim = jax.lax.fori_loop(0, steps, step, sim_reset(task, Rng.of_episodes(0, jnp.arange(128), "validation")))
    truth = ExactSenses().picture(None, task.physics, sim.world, sim.teams)
    return sim, sim_observe(task, sim), truth


def sail(*changes, steps=30, thrust=0.0):
    """The sim, the picture and the truth, after all boats have held one thrust and a gentle turn."""
    task = build(load(load("guard-6v2", PERFECT), list(changes)).settings)
    return jax.tree.map(np.asarray, _sail(task, thrust, steps))


def rms(errors, where=True):
    return np.sqrt(np.mean((errors.x**2 + errors.y**2) / 2, where=where))


def from_boats(picture):
    """The age of each boat's news of each other boat, `[pair, world]`; infinite if it has none."""
    return np.where(picture.hazards.known, picture.hazards.age, np.inf)[:6][OTHERS]


def apart(sim):
    boats = sim.world.boats.position
    return np.hypot(boats.x[:, None] - boats.x, boats.y[:, None] - boats.y)


@pytest.mark.parametrize("fleet", [(), ("boats.count=24", "targets.count=6", "boats.range_m=[30, 150]")])
@pytest.mark.slow
def test_perfect_sensors_and_links_give_the_truth(fleet):
    _, picture, truth = sail("sensors.lookout_m=9000", *fleet, thrust=200.0)
    assert rms(picture.own.position - truth.own.position) < 1e-3
    for name in ("target", "mates", "hazards"):
        seen, real = getattr(picture, name), getattr(truth, name)
        assert real.known.any() and (seen.known == real.known).all()
        assert rms(seen.position - real.position, real.known) < 1e-2
        assert rms(seen.velocity - real.velocity, real.known) < 1e-2


def test_position_noise_reaches_a_boats_own_fix_and_is_then_filtered():
    for steps, least, most in ((0, 3.6, 4.4), (60, 0.3, 1.0)):
        _, picture, truth = sail("sensors.position_noise_m=4", steps=steps, thrust=100.0)
        assert least < rms(picture.own.position - truth.own.position) < most
        assert least < rms(picture.target.position - truth.target.position) < most


@pytest.mark.parametrize(("setting", "state", "sigma"), [(1, 2, np.radians(5)), (2, 3, np.radians(5)), (3, 4, 5)])
def test_without_the_predictor_a_track_is_its_noisy_measurement(setting, state, sigma):
    sim, picture, _ = sail(f"sensors.{NOISES[setting]}=5", "control.predictor=false")
    error = sim.senses.tracks.mean[state] - sail()[0].senses.tracks.mean[state]
    assert np.std(error) == pytest.approx(sigma, rel=0.15)
    assert rms(picture.intercept() - picture.target.position) == 0


def test_agility_makes_the_filter_trust_its_model_less():
    steady, agile = (sail("sensors.position_noise_m=2", f"sensors.agility={n}")[0].senses.tracks for n in (1, 10))
    assert (agile.covariance[0, 0] > 4 * steady.covariance[0, 0]).all()


def test_news_is_as_old_as_the_delay_and_is_reckoned_up_to_the_present():
    _, picture, truth = sail("links.delay_s=[0.1, 0.5]", thrust=300.0)
    assert np.percentile(from_boats(picture), [0, 25, 75, 100]) == pytest.approx([0.1, 0.2, 0.4, 0.5], abs=0.015)
    assert (
        1e-4 < rms(picture.mates.position - truth.mates.position, truth.mates.known) < 0.03
    )  # they sail 0.9 m in 0.3 s


def test_satellite_latency_hides_a_new_target_until_the_news_arrives():
    task = build(load("encircle-6v2", {"links.delay_s": 2.1, "targets.arrival_s": 1.9}).settings)
    before, after = (_sail(task, 0.0, steps)[1].target for steps in (20, 21))
    assert not before.known.any()
    assert after.known.all() and np.allclose(after.age, 2.1)


def test_messages_are_lost_at_the_stated_rate_and_urgent_ones_far_less():
    sim, picture, _ = sail("links.loss=0.5", "links.urgent_m=60")
    missed, urgent = from_boats(picture) > 0, apart(sim)[OTHERS] < 60
    assert missed[~urgent].mean() == pytest.approx(0.5, abs=0.03)
    assert missed[urgent].mean() == pytest.approx(0.125, abs=0.03)


def test_a_silent_boat_is_reckoned_on_until_the_cache_expires():
    assert (from_boats(sail("links.loss=1", "links.cache_s=31")[1]) == 30).all()
    assert np.isinf(from_boats(sail("links.loss=1", "links.cache_s=29")[1])).all()


def test_a_lookout_sees_near_boats_and_moving_obstacles_with_no_radio():
    sim, picture, truth = sail("links.loss=1", "sensors.lookout_m=70", "area_m=400")
    assert ((from_boats(picture) == 0) == (apart(sim)[OTHERS] <= 70)).all()
    gap = np.asarray((truth.hazards.position - truth.own.position).length() - truth.hazards.radius)[-1]
    assert picture.hazards.known[8:11].all()
    assert (gap <= 70).any() and (picture.hazards.known[-1] == (gap <= 70)).all()


@pytest.mark.parametrize(("relays", "by_one", "by_two"), [(0, 0, 0), (1, 0.49, 0.49), (2, 0.49, 0.74)])
def test_beyond_range_a_message_needs_a_relay_and_gains_from_a_backup(relays, by_one, by_two):
    changes = "links.range_m=90", "links.loss=0.3", "links.urgent_m=0", "links.delay_s=0.2", f"links.relays={relays}"
    sim, picture, _ = sail(*changes)
    linked = apart(sim) <= 90
    routes, direct = np.einsum("ikw,kjw->ijw", 1 * linked, 1 * linked)[OTHERS], linked[OTHERS]
    relayed = np.isclose(from_boats(picture), 0.4)
    assert not relayed[direct | (routes == 0)].any()
    assert relayed[~direct & (routes == 1)].mean() == pytest.approx(by_one, abs=0.07)
    assert relayed[~direct & (routes > 1)].mean() == pytest.approx(by_two, abs=0.07)


def test_a_boat_out_of_touch_gets_no_orders():
    sim, _, _ = sail("targets.arrival_s=5", "links.range_m=55", "links.relays=0")
    assert (sim.orders >= 0).all()
    assert ((sim.teams.target >= 0) == (sim.world.boats.position.length() <= 55)).all()


def test_a_target_is_unknown_until_it_is_sighted():
    sim, picture, _ = sail("sensors.range_m=405")
    sighted = ((sim.world.targets.position - sim.world.boats.position[:, None]).length() <= 405).any(axis=0)
    assert 0.2 < sighted.mean() < 0.8
    assert (picture.hazards.known[6:8].all(axis=1) == sighted).all()
    assert ((sim.teams.target[:, None] == np.arange(2)[:, None]).any(axis=0) == sighted).all()


def test_dropouts_take_their_share_of_the_time_in_spells():
    unseen_s = sail("sensors.dropout=0.4", "sensors.dropout_s=10", steps=39)[0].senses.unseen_s
    assert (unseen_s > 0).mean() == pytest.approx(0.4, abs=0.08)
    assert (unseen_s[unseen_s > 0] >= 10).all()


def test_the_intercept_point_is_where_a_boat_at_cruise_speed_meets_the_ring():
    _, picture, _ = sail("targets.range_m=240", steps=0)
    point = picture.intercept()
    seconds = np.asarray((point - picture.target.position).length()) / 1.5
    soon = seconds < 59.9
    assert 0 < soon.mean() < 1 and seconds.max() < 60.01
    np.testing.assert_allclose(np.asarray((point - picture.own.position).length())[soon], 20 + 3 * seconds[soon], 1e-3)


def test_a_boat_slows_only_near_a_neighbour_whose_news_is_late():
    assert not assemble(load("guard-6v2").settings, "slots")[1].pipeline.supervisors
    (rule,) = assemble(load("guard-6v2", "control.slow_down=true").settings, "slots")[1].pipeline.supervisors
    sim, picture, _ = sail("links.delay_s=[0.1, 0.5]", "boats.range_m=[0, 25]", "boats.spacing_m=5")
    velocity, _ = rule(picture, Vec(jnp.full((6, 128), 3.0), jnp.zeros((6, 128))))
    uncertain = ((apart(sim) < 10) & (picture.hazards.age[:6] > 0.3) & OTHERS[..., None]).any(axis=0)
    assert isinstance(rule, SlowDown) and 0 < uncertain.mean() < 1
    np.testing.assert_allclose(velocity.x, np.where(uncertain, 0.5, 3.0), 1e-5)


@pytest.mark.parametrize(("boats", "targets", "teams"), [(7, 2, [3, 4]), (7, 3, [1, 3, 3])])
def test_with_no_centre_boats_that_disagree_settle_on_full_teams(boats, targets, teams):
    faults = {"links.centre": False, "links.loss": 0.5, "sensors.position_noise_m": 10, "weather": False}
    absent = [{}] * targets + [{"arrival_s": 500}] * (3 - targets)
    task = build(
        load("guard-6v2", {**faults, "boats.count": boats, "targets.count": 3, "targets.each": absent}).settings
    )
    first, settled, later = (np.asarray(_sail(task, 0.0, steps)[0].teams.target) for steps in (0, 100, 130))

    def sizes(target):
        return np.sort((target[:, None] == np.arange(targets)[:, None]).sum(axis=0).T)

    assert (sizes(first) != teams).any(axis=1).mean() > 0.3
    assert (sizes(settled) == teams).all()
    assert (settled == later).all()


def test_a_scenario_with_neither_table_has_exact_senses():
    assert isinstance(build(load("encircle-6v2").settings).senses, ExactSenses)
    assert isinstance(build(load("guard-6v2", {"sensors": False, "links": False}).settings).senses, ExactSenses)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (["links.loss=30"], "links.loss"),
        (["links.delay_s=100"], "the limit is 60 steps"),
        (["links.cache_s=0.2"], "discard it on arrival"),
        (["links.relays=1"], "only when links.range_m is set"),
        (["control.search=true"], "only when sensors.range_m is set"),
        (["links.centre=false", "boats.count=17"], "allows 16 boats"),
        (["links.centre=false", "control.assignment=threat"], "each boat chooses for itself"),
    ],
)
def test_impossible_settings_are_refused_with_the_reason(changes, reason):
    with pytest.raises(InputError, match=reason):
        load("guard-6v2", changes)
