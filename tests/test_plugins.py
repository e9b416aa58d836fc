"""Users' own controllers, behaviours, assignment rules and rewards."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import seacordon
from seacordon import InputError
from seacordon.assembly.build import build
from seacordon.assembly.controllers import assemble
from seacordon.episodes.host_loop import can_be_compiled
from seacordon.episodes.simulator import sim_observe, sim_reset
from seacordon.learning.mix import scenarios_in
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import imported, plugins_in
from seacordon.scenario.load import load
from seacordon.world.rng import Rng

EXAMPLES = Path(__file__).parents[1] / "examples"
SHORT = {"time_limit_s": 4}


@pytest.fixture(autouse=True)
def search_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])


@pytest.fixture(scope="module")
def opening():
    """The start of three episodes."""
    task = build(load("encircle-6v2").settings)
    return jax.jit(sim_reset)(task, Rng.of_episodes(0, np.arange(3), "evaluation"))


def task_with(key, code):
    return build(load("encircle-6v2", {key: code}).settings)


@pytest.mark.slow
def test_the_numpy_example_rings_and_repeats_under_run():
    name = f"{EXAMPLES}/own_controller.py:ring"
    result = seacordon.evaluate("encircle-6v2", name, episodes=4)
    assert result.measures[name]["success"].all()
    assert result.replay(name, 2).time_s == result.measures[name]["time_s"][2]


def test_python_code_visits_only_working_boats_of_the_episode_asked_for_and_sees_the_logged_state():
    class Diary:
        def __init__(self):
            self.boats = []

        def init(self, key, setup):
            return {"random": np.random.default_rng(key), "seen": []}

        def act(self, memory, picture):
            if picture.time == 0:
                self.boats.append(memory["seen"])
            memory["seen"].append([*picture.own.position, picture.own.heading, picture.own.u])
            return memory, memory["random"].normal(size=2)

    diary, overrides = Diary(), SHORT | {"boats.lost": 1, "boats.lost_at_s": 1.9}
    log = seacordon.run("encircle-6v2", diary, episode=5, overrides=overrides).log
    assert sorted(map(len, diary.boats)) == [10, 20, 20, 20, 20, 20]
    for boat, seen in enumerate(diary.boats):
        np.testing.assert_allclose(seen, log["boat_state"][0, : len(seen), boat, :4], atol=1e-5)
    again = seacordon.run("encircle-6v2", Diary(), episode=5, overrides=overrides).log
    np.testing.assert_array_equal(again["boat_input"], log["boat_input"])


@pytest.mark.parametrize(
    ("late", "complaint"),
    [
        (lambda: [np.nan, 0], "NaN"),
        (lambda: np.zeros(3), r"shape \(3,\)"),
        (lambda: None, "returned NoneType"),
        (lambda: 1 / 0, r"ZeroDivisionError.*test_plugins.py, line"),
        (lambda: seacordon.Inputs(1.0, 0.0), "mixed"),
    ],
)
def test_a_fault_in_python_code_names_the_part_and_the_moment(late, complaint):
    def faulty(picture):
        return late() if picture.time > 2.9 else [1.0, 0.0]

    with pytest.raises(InputError, match=rf"At 3.0 s of episode 7, for boat 1, the controller faulty .*{complaint}"):
        seacordon.run("encircle-6v2", faulty, episode=7, overrides=SHORT)


def test_jax_code_is_compiled_and_its_nan_is_dated():
    calls = []

    class Failing:
        def init(self, key, setup):
            return jax.random.normal(key), 0

        def act(self, memory, picture):
            calls.append(None)
            return (memory[0], memory[1] + 1), seacordon.Inputs(jnp.sqrt(29.5 - memory[1]), memory[0])

    with pytest.raises(InputError, match=r"At 6.0 s of episode 3, for boat 1, the controller Failing .*NaN"):
        seacordon.run("encircle-6v2", Failing(), episode=3)
    assert len(calls) < 6


def test_the_jax_example_commands_what_the_numpy_one_does(opening):
    settings = load("encircle-6v2").settings
    task, chain = assemble(settings, f"{EXAMPLES}/own_controller.py:SmoothRing")
    picture = jax.jit(sim_observe)(task, opening)
    assert can_be_compiled(task, chain)
    key = Rng(*np.zeros((2, 6, 3), np.uint32))
    _, command = jax.jit(lambda: chain.guidance.act(chain.guidance.init(key, picture.setup), picture))()
    hosted = assemble(settings, f"{EXAMPLES}/own_controller.py:ring")[1].guidance
    given = hosted.decide({}, jax.jit(hosted.view)(picture), np.zeros((2, 6, 3)), np.ones((6, 3), bool), None)
    np.testing.assert_allclose(2 * np.stack([command.x, command.y]), given.values, atol=1e-4)


def test_the_first_call_of_python_code_is_the_episodes_own():
    seen = []

    def recording(picture):
        seen.append([picture.time, *picture.own.position])
        return [1.0, 0.0]

    log = seacordon.run("encircle-6v2", recording, episode=5, overrides=SHORT).log
    expected = [
        [time, *place]
        for time, row in zip(log["time"][:-1], log["boat_state"][0, :-1, :, :2], strict=True)
        for place in row
    ]
    np.testing.assert_allclose(seen, expected, atol=1e-5)


@pytest.mark.slow
def test_no_other_plugin_is_shown_made_up_values():
    seen = {"behaviour": [], "rule": [], "reward": []}

    def behaviour(view):
        seen["behaviour"].append(view.position.tolist())
        return np.zeros(2)

    def rule(fleet):
        seen["rule"] += fleet.target_position.tolist()
        return np.arange(6) % 2

    def reward(step):
        seen["reward"].append(step.after.target.position.tolist())
        return 0.0

    env = seacordon.make(
        "encircle-6v2", 1, overrides={"targets.behaviour": behaviour, "control.assignment": rule}, reward=reward
    )
    env.step(env.reset(0)[0], np.zeros((1, 6, 2)))
    assert all({tuple(place) for place in places} == {(20, 100), (50, 100)} for places in seen.values())


def test_jax_code_may_use_what_numpy_lacks_and_may_branch_on_values():
    def indexed(picture):
        return picture.own.bow.at[1].set(0.0)

    def branching(picture):
        return jnp.array([picture.own.bow[0], 0.0]) if picture.time < 99 else None

    first, second = (
        seacordon.run("encircle-6v2", code, overrides=SHORT).log["boat_state"] for code in (indexed, branching)
    )
    assert np.allclose(first, second, atol=1e-2) and np.ptp(first[0, :, :, 0], axis=0).max() > 1


def test_an_evader_cannot_train_against_python_code(tmp_path):
    against = {"train.against": f"{EXAMPLES}/own_controller.py:ring"}
    with pytest.raises(InputError, match="runs in Python"):
        seacordon.train("encircle-6v2", "evader", out=tmp_path, overrides=against)


def test_a_wrong_shape_from_jax_code_is_refused_before_anything_is_compiled(opening):
    task, chain = assemble(load("encircle-6v2").settings, lambda picture: jnp.zeros((2, 1)))
    key = Rng(*np.zeros((2, 6, 3), np.uint32))
    with pytest.raises(InputError, match=r"the controller <lambda> returned shape \(2, 1\)"):
        jax.eval_shape(lambda p: chain.act(chain.init(key, p.setup), p), jax.eval_shape(sim_observe, task, opening))


@pytest.mark.parametrize("arrays", [np, jnp])
def test_a_behaviour_keeps_its_memory_and_the_speed_limit(opening, arrays):
    class Faster:
        def init(self, key, view):
            return 0

        def act(self, steps, view):
            return steps + 1, arrays.array([0.0, 1.0]) * arrays.where(steps < 2, steps + 1, np.nan)

    task, world = task_with("targets.behaviour", Faster), opening.world
    steer, speeds = jax.jit(task.behaviour.steer), []
    memory = jax.jit(task.behaviour.start)(task.physics, world)
    assert task.behaviour.plugin.traced == (arrays is jnp)
    for _ in range(2):
        memory, velocity = steer(memory, task.physics, world)
        raise_faults(plugins_in(task), velocity)
        speeds.append(velocity.y)
    np.testing.assert_allclose(speeds, np.broadcast_to([[[1.0]], [[1.5]]], (2, 2, 3)), rtol=1e-6)
    with pytest.raises(InputError, match=r"At 8.0 s, for target 1, the target behaviour Faster .*NaN"):
        raise_faults(plugins_in(task), steer(memory, task.physics, replace(world, steps=world.steps + 40)))


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        (lambda fleet: np.full(6, 2), "outside -1 to 1"),
        (lambda fleet: jnp.full(6, -2), "outside -1 to 1"),
        (lambda fleet: np.full(6, np.nan), "float64, where a whole number"),
        (lambda fleet: jnp.zeros(2, int), r"shape \(2,\)"),
    ],
)
def test_a_bad_assignment_is_named(opening, rule, complaint):
    task = task_with("control.assignment", rule)
    overview = task.senses.overview(opening.senses, task.physics, opening.world)
    with pytest.raises(InputError, match=f"the assignment rule <lambda> .*{complaint}"):
        raise_faults(
            plugins_in(task), jax.jit(task.assignment.assign)(overview, opening.teams.target, np.ones(3, bool))
        )


@pytest.mark.slow
def test_the_example_rules_decide_an_episode():
    episode = runpy.run_path(str(EXAMPLES / "own_rules.py"), run_name="__main__")["episode"]
    log = episode.log
    assert np.isfinite(log["ringed_at"]).all() and '"behaviour": "Weave"' in str(log["scenario"])
    assert log["assignment"][0, 20][log["boat_state"][0, 0, :, 0].argsort()].tolist() == [0, 0, 0, 1, 1, 1]
    moves = np.diff(log["target_position"][0, :20], axis=0)
    np.testing.assert_allclose(np.hypot(*moves.T), 1.5 * 0.2, atol=1e-4)
    assert not np.allclose(moves[:, 0], moves[:, 1], atol=1e-3)


def test_code_given_as_a_setting_is_in_the_command_that_replays_it():
    loaded = load(load("encircle-6v2", [f"targets.behaviour={EXAMPLES}/own_rules.py:Weave"]), {"boats.count": 7})
    assert [type(part.code).__name__ for part in plugins_in(build(loaded.settings))] == ["Weave"]
    assert "own_rules.py:Weave" in loaded.arguments()


@pytest.mark.slow
def test_a_numpy_reward_is_paid_and_its_nan_is_dated():
    def effort(step):
        return np.nan if step.before.time > 0.1 else -float(step.thrust)

    env = seacordon.make("encircle-6v2", worlds=1, reward=effort)
    actions = np.linspace(-1, 1, 6)[None, :, None].repeat(2, axis=2)
    state, step = env.step(env.reset(0)[0], actions)
    np.testing.assert_allclose(step.reward, -np.linspace(0, 100, 6)[None], atol=1e-4)
    with pytest.raises(InputError, match=r"At 0.2 s, for boat 1, the reward effort returned a reward that is NaN"):
        env.step(state, actions)


def test_code_is_found_in_the_working_directory_but_never_through_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("marking.py").write_text("open('ran', 'w').close()\ndef still(view): return [0, 0]\n")
    Path("mine.toml").write_text('extends = "encircle-6v2"\ntargets.behaviour = "marking:still"\n')
    with pytest.raises(InputError, match="cannot name code"):
        load("mine.toml")
    Path("mix.toml").write_text(
        '[[family]]\nscenario = "guard-6v2"\nvariants = [{targets.behaviour = "marking:still"}]'
    )
    with pytest.raises(InputError, match="cannot name code"):
        scenarios_in("mix.toml")
    assert not Path("ran").exists()
    assert imported("marking:still")(None) == [0, 0]
    for reference, complaint in [("marking:absent", "no attribute 'absent'"), ("nowhere:x", "No module named")]:
        with pytest.raises(InputError, match=complaint):
            seacordon.run("encircle-6v2", reference)
    del sys.modules["marking"]
