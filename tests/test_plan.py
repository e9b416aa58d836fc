"""The planner: its statistics on known rates, and its answer against `evaluate`."""

import functools
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from page_checks import LAPTOP, above_the_fold, phone_faults, print_faults
from test_report import visit  # noqa: F401
from typer.testing import CliRunner

import seacordon
from seacordon import InputError
from seacordon.assembly.controllers import assemble
from seacordon.cli.app import app
from seacordon.episodes.rollout import play
from seacordon.episodes.simulator import first_memory, sim_observe, sim_reset
from seacordon.episodes.verdict import RESULT
from seacordon.planning import sweep
from seacordon.planning.page import failure_replays
from seacordon.planning.question import Question
from seacordon.planning.roster import roster
from seacordon.planning.sequential_test import Decision, SequentialTest
from seacordon.planning.sharing import padded
from seacordon.runtime import structure_of
from seacordon.scenario.load import load
from seacordon.storage.cache import ResultCache
from seacordon.world.rng import Rng

WATCH = Path(__file__).parents[1] / "examples/harbour/watch.toml"
pytestmark = pytest.mark.slow
DOCILE = {"targets.behaviour": "straight", "goal.hold_s": 0}
QUESTION = {
    "boats": "2,3,6,7",
    "vary": ["targets.speed_m_s=1,2.2"],
    "goal": 0.8,
    "controller": "slots",
    "overrides": DOCILE,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plan")


@pytest.fixture(scope="module")
def planned(folder):
    return seacordon.plan("guard-6v2", **QUESTION, out=folder)


def decided(rates, rng, goal=0.95):
    """Cases that succeed at known rates, `[fleet][condition]`."""
    rates = np.array(rates)
    rule = SequentialTest.of(goal, rates.size, None)
    flags = rng.random((rates.size, rule.looks[-1])) < rates.reshape(-1, 1)
    grid = np.arange(rates.size).reshape(rates.shape).tolist()
    decision = Decision(rule, grid, lambda wanted: {case: flags[case, :episodes] for case, episodes in wanted.items()})
    decision.settle([[0, 1], [0], [1]])
    return decision


def test_intervals_hold_together_under_the_stopping_and_no_fleet_below_the_goal_is_chosen():
    rng, rates = np.random.default_rng(0), np.full((6, 2), 0.949)
    decisions = [decided(rates, rng) for _ in range(200)]
    missed = [any(not f.success["low"] <= 0.949 <= f.success["high"] for f in d.findings.values()) for d in decisions]
    assert np.mean(missed) <= 0.05
    assert all(decision.smallest([0, 1]) is None for decision in decisions)


def test_episodes_go_where_the_answer_is_in_doubt():
    decision = decided([[0.2, 0.1], [1.0, 0.5], [1.0, 0.985], [0.96, 0.96]], np.random.default_rng(0))
    assert [decision.smallest(question) for question in ([0, 1], [0], [1])] == [2, 1, 2]
    episodes = [decision.findings[case].episodes for case in range(6)]
    assert episodes[:2] == [64] * 2 and episodes[5] == max(episodes) > 64 and not {6, 7} & decision.findings.keys()


def test_absent_boats_change_nothing():
    task, controller = assemble(load("guard-6v2", {"boats.count": 4, "boats.lost": 1}).settings, "slots")
    start = jax.jit(lambda task: task.layout.start(task.physics, Rng.of_episodes(0, np.arange(32), "evaluation")))
    real, longer = start(task), start(padded(task, 7))
    assert np.array_equal(real.boats.position.x, longer.boats.position.x[:4])
    assert np.array_equal(real.fails_at, longer.fails_at[:4])
    assert np.array_equal(real.obstacles.position.x, longer.obstacles.position.x)
    rows = next(play(padded(task, 7), controller, 0, range(32), record=True)).rows
    assert not rows["boat_active"][:, 4:].any() and not rows["contact"][:, 4:].any()
    assert np.all(rows["assignment"][:, 4:] == -1)


def test_a_padded_fleet_plays_the_episodes_of_the_real_one():
    task, controller = assemble(load("guard-6v2", {"links.loss": 0.3, "sensors.dropout": 0.2}).settings, "slots")
    real, longer = (next(play(t, controller, 0, range(32), record=True)).rows for t in (task, padded(task, 7)))
    assert np.allclose(np.array(real["boat_state"])[:, :15], np.array(longer["boat_state"])[:, :15, :6], atol=1e-2)


def test_padding_changes_neither_the_disturbance_nor_a_policys_action():
    @jax.jit
    def first_step(task, controller):
        sim = sim_reset(task, Rng.of_episodes(0, np.arange(8), "evaluation"))
        inputs = controller.act(first_memory(task, controller, sim), sim_observe(task, sim))[1]
        return jax.numpy.stack([inputs.thrust, inputs.moment, sim.world.surroundings(task.physics).load.yaw])[:, :3]

    task, controller = assemble(load("encircle-6v2", {"boats.count": 3, "targets.count": 1}).settings, "learned")
    assert np.allclose(first_step(task, controller), first_step(padded(task, 5), controller), atol=1e-2)


def test_the_fleet_meets_the_goal_on_fresh_seeds(planned):
    assert planned.fleet == 6
    assert [case["status"] for case in planned.cases[:2]] == ["impossible"] * 2
    for case in planned.cases[4:6]:
        again = seacordon.evaluate("guard-6v2", "slots", 128, seed=99, overrides=case["settings"]).controllers["slots"]
        assert case["status"] == "meets" and again["success"]["value"] >= 0.8


def test_when_no_fleet_does_it_says_why():
    result = seacordon.plan("guard-6v2", "6..7", {"targets.speed_m_s": [8]}, controller="slots", overrides=DOCILE)
    assert result.fleet is None and json.loads(result.to_json())["fleet"] is None
    assert "no speed in hand" in result["reasons"][0] and all(case["episodes"] == 64 for case in result.cases)
    assert result["controllers_tried"] == ["slots", "learned"] and "learned either" in result["reasons"][-1]
    assert [one["remedy"] for one in result["remedies"]] == ["boats half as fast again", "warning at twice the range"]


def test_by_default_the_fleet_must_make_a_cordon_round_every_tactic_and_evader():
    one = {"targets.count": 1, "targets.speed_m_s": 2.4, "targets.trigger_m": 80}
    result = seacordon.plan("guard-6v2", "3..4", goal=0.8, controller="slots", overrides=one)
    behaviours = {"straight", "zigzag", "weave", "surge", "jink", "loop", "double-back", "stretch", "learned", "league"}
    assert set(result["behaviours"]) == behaviours
    assert result.hardest[0].scenario.settings.goal.encloses() and result.hardest[0].scenario.settings.goal.hold_s == 30
    assert result["docile_fleet"] == 3 and result["worst_behaviour"] != "straight"
    assert f"The worst behaviour is {result['worst_behaviour']}: a target that" in result["answer"]
    assert "A target that sails straight would need 3" in result["answer"]
    assert all(set(case["behaviours"]) == behaviours for case in result.cases if case["status"] == "meets")


def test_what_the_users_own_file_names_is_left_alone(tmp_path):
    def asked(text):
        (tmp_path / "mine.toml").write_text(f'extends = "guard-6v2"\n{text}')
        question = Question.of(tmp_path / "mine.toml", {}, {}, 6)
        return len(question.columns()), question.made_a_cordon

    assert asked("") == (10, True)
    assert asked('targets.behaviour = "straight"') == (1, True)
    assert asked("goal.hold_s = 0") == asked('goal.gap_rule = "sum"') == (10, False)


def test_the_page_has_the_map_the_approaches_the_stations_and_the_assumptions(planned):
    page = seacordon.page(planned)
    assert all(words in page for words in ("6 boats are the fewest", "Approaches", "Stations", "What this assumes"))
    answer, fewer = planned["approaches"]
    assert sum(sector["intruders"] for sector in fewer["sectors"]) == 2 * 256
    through = [sum(s["through"]["value"] * s["intruders"] for s in case["sectors"]) for case in (answer, fewer)]
    assert through[0] < through[1]
    assert sum(station["boats"] for station in planned["stations"]["best"]) == 6


def test_the_page_opens_with_the_map_and_the_answer_and_fits_a_phone_and_a4(planned, visit):  # noqa: F811
    page = visit(planned.page())
    for part in (".place", ".verdict", ".limits"):
        assert above_the_fold(page, page.locator(part), LAPTOP)
    text = page.locator("main").inner_text()
    assert "target speed 2.2 m/s" in text and "targets.speed_m_s" not in text and "for 0 s" not in text
    assert "They appear 500 m off" in text
    assert print_faults(page) == [] and phone_faults(page) == []


def test_the_command_under_a_replay_plays_that_failure_again(planned, tmp_path):
    replays = failure_replays(planned.hardest, "slots")
    assert "breach" in [replay.log["outcome"][0] for replay in replays]
    for replay in replays:
        played = CliRunner().invoke(app, [*shlex.split(replay.caption)[1:], "--json", "--out", str(tmp_path / "run")])
        assert json.loads(played.stdout)["verdict"] == replay.log["verdict"][0]
        shutil.rmtree(tmp_path / "run")


def test_stations_are_moved_only_where_that_saves_boats():
    astern = DOCILE | {"targets.bearing_deg": [50, 130], "boats.stations": [[-1000, 0]], "targets.count": 2}
    ask = functools.partial(seacordon.plan, "guard-6v2", "2,3,6,7", goal=0.8, controller="slots", overrides=astern)
    kept, moved = ask(keep_stations=True), ask()
    assert kept.fleet is None or moved.fleet < kept.fleet
    assert moved["stations"]["move"] and all(station["east_m"] > -100 for station in moved["stations"]["best"])
    again = astern | {
        "boats.count": moved.fleet,
        "boats.stations": moved.hardest[0].scenario.overrides["boats.stations"],
    }
    assert (
        seacordon.evaluate("guard-6v2", "slots", 64, seed=5, overrides=again).controllers["slots"]["success"]["value"]
        > 0.8
    )


def test_it_says_what_the_answer_is_most_sensitive_to(planned):
    successes = {one["change"]: one["success"]["value"] for one in planned["sensitivities"]}
    assert list(successes.values()) == sorted(successes.values()) and successes["the boats are a fifth slower"] < 0.8
    assert any(line.startswith("If the boats are a fifth slower, success falls to") for line in planned["limits"])


@pytest.fixture(scope="module")
def watch_cases():
    question = Question.of(WATCH, {}, {"targets.craft": ["kayak", "yacht"]}, 9)
    maker = sweep.CaseMaker("learned", question.scenarios(9))
    return [sweep.Case(scenario, maker, 0) for fleet in (3, 9) for scenario in question.scenarios(fleet)]


def test_every_fleet_tactic_and_craft_shares_one_program_with_radars(watch_cases):
    assert len(watch_cases) == 40 and len({structure_of(case.assembled) for case in watch_cases}) == 1


def test_the_boats_to_own_cover_the_time_spent_charging(watch_cases):
    results = np.zeros(2, RESULT)
    results["lasted_s"], results["used_j"], results["holding_w"] = 720, 9 * 720 * 11_000, 1000
    found = roster(watch_cases[-1], results)  # 12 episodes a day fill a tenth of it
    assert found["mean_w"] == pytest.approx(2000) and found["watch_h"] == pytest.approx(28 / 2, rel=0.02)
    assert found["away_h"] == pytest.approx(28 / 11, rel=0.02) and found["to_own"] == 11


def test_the_json_keeps_every_key_of_the_stored_documents(planned):
    def keys(value):
        if isinstance(value, list):
            return set().union(*map(keys, value))
        pairs = value.items() if isinstance(value, dict) else ()
        return {(key, *inner) for key, own in pairs for inner in {(), *keys(own)}}

    stored, evaluation = Path(__file__).parent / "stored/format-1", seacordon.evaluate("guard-6v2", ["slots"] * 2, 8)
    for name, result in (("plan/plan.json", planned), ("evaluation.json", evaluation)):
        assert not keys(json.loads((stored / name).read_text())) - keys(json.loads(result.to_json()))


def test_an_interrupted_plan_plays_only_what_is_missing(planned, folder, tmp_path, monkeypatch):
    shutil.copytree(folder, copy := tmp_path / "copy")
    (copy / "cases" / f"{planned.hardest[1].fingerprint}.npz").unlink()
    sizes, real = [], sweep.play
    monkeypatch.setattr(sweep, "play", lambda task, *rest: sizes.append(task.layout.boats.present) or real(task, *rest))
    assert seacordon.plan("guard-6v2", **QUESTION, out=copy).summary == planned.summary
    assert set(sizes) == {3}
    with pytest.raises(InputError, match="another question"):
        seacordon.plan("guard-6v2", **QUESTION, seed=1, out=copy)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"boats": "12..3"}, "written like 3..12"),
        ({"boats": "1..2"}, "too few boats"),
        ({"goal": 95}, "share of episodes"),
        ({"episodes": 10}, "cannot show a goal"),
        ({"vary": ["targets.speed=1,2"]}, "Did you mean 'targets.speed_m_s'"),
        ({"vary": ["targets.speed_m_s"]}, "KEY=A,B,C"),
        ({"vary": ["boats.count=3,4"]}, "--boats sets it"),
        ({"overrides": ["targets.speed_m_s=1"]}, "by --set and --vary"),
    ],
)
def test_a_bad_question_is_refused_and_leaves_no_folder(changes, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        seacordon.plan("guard-6v2", **QUESTION | changes, out=tmp_path / "plan")
    assert not (tmp_path / "plan").exists()


@pytest.mark.parametrize("boats", ["5..6", "6..7"])
def test_fixed_starts_are_refused_with_advice(boats):
    with pytest.raises(InputError, match=r"positions_m has 6 positions\. To try .* give boats\.stations"):
        seacordon.plan("encircle-6v2-test", boats, controller="slots")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two worker processes, on loopback only, in a folder of their own."""
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    home, processes = tmp_path_factory.mktemp("cluster"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        processes.append(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        with distributed.Client(scheduler_file=home / "scheduler.json", set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_scheduler_gives_the_local_answer_though_a_worker_is_killed(planned, cluster, monkeypatch, tmp_path):
    client, workers = cluster
    kept = []

    def kill_after_the_first_result(self, fingerprint, arrays):
        if not kept:
            assert any(client.processing().values())
            workers[0].kill()
        kept.append(fingerprint)

    monkeypatch.setattr(ResultCache, "put", kill_after_the_first_result)
    remote = seacordon.plan("guard-6v2", **QUESTION, scheduler=client.scheduler.address, out=tmp_path)
    assert workers[0].wait(timeout=30) != 0
    assert remote.summary == {key: planned[key] for key in remote.summary}


def test_evaluating_through_a_scheduler_changes_no_number(cluster):
    here, there = (seacordon.evaluate("guard-6v2", "slots", 300, scheduler=where) for where in (None, cluster[0]))
    assert there.summary == here.summary


def test_seeds_train_on_a_worker_and_come_back_as_controllers(cluster, tmp_path):
    options = {"seeds": "0..1", "out": tmp_path / "seeds", "scheduler": cluster[0]}
    first = seacordon.train_seeds("encircle-6v2", steps=10_000, **options)
    assert [done.settings["seed"] for done in first] == [0, 1]
    assert len({(done.folder / "policy.safetensors").read_bytes()[-4000:] for done in first}) == 2
    with pytest.raises(InputError, match="--resume"):
        seacordon.train_seeds("encircle-6v2", steps=10_000, **options)
    longer = seacordon.train_seeds("encircle-6v2", steps=40_000, resume=True, **options | {"seeds": [1]})
    assert longer[0].metrics["steps"][-1] >= 40_000 > first[1].metrics["steps"][-1]
    assemble(load("encircle-6v2").settings, longer[0])
