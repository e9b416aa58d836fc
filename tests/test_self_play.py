"""Self-play: the league's table, the odds that follow from it, and whole runs."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import seacordon
from seacordon.assembly.build import build
from seacordon.cli.app import app
from seacordon.learning import trainer
from seacordon.learning.league import league_targets
from seacordon.learning.league_table import LeagueTable, member_file, read_league, write_league
from seacordon.learning.runner import Runner
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import load_policy, load_weights
from seacordon.runtime import structure_of
from seacordon.scenario.dotted import flattened
from seacordon.scenario.load import load
from seacordon.scenario.target_schema import TACTICS
from seacordon.studies import seeds
from seacordon.targets.learned import load_evader
from seacordon.world.rng import Rng

EVADER = PpoPolicy.new(jax.random.key(0), features="evader-2", actions="evasion", widths=[4])
RESULTS = {
    "0": {"weave": 0.5, "0": 0.9, "1": 0.2, "2": 0.1},
    "1": {"weave": 1.0, "0": 1.0, "1": 0.6, "2": 0.7},
    "2": {"weave": 1.0, "0": 1.0, "1": 0.9, "2": 0.5},
}


def table_of(results, rounds=3, size=9):
    table, played = LeagueTable([], ["weave"], [], {}), []

    def match(boats, targets):
        played.append((boats, targets))
        return results[boats][targets]

    for name in map(str, range(rounds)):
        table = table.joined(name, match).trimmed(size)
    return table, played


def test_each_pairing_is_played_once_and_the_best_have_the_best_worst_case():
    table, played = table_of(RESULTS)
    assert table.success == RESULTS and len(played) == len(set(played)) == 12
    assert (table.best_boats(), table.best_evader()) == ("1", "2")
    assert table.scores("1") == {"success": pytest.approx(0.825), "worst": 0.6}


def test_opponents_are_drawn_more_often_where_they_win():
    table, _ = table_of(RESULTS)
    assert table.odds_of_targets() == pytest.approx({"weave": 0.05, "0": 0.05, "1": 0.15, "2": 0.55})
    assert table.odds_of_boats() == pytest.approx({"0": 0.15, "1": 0.75, "2": 0.55})


def test_the_weakest_past_member_of_each_side_leaves():
    table, _ = table_of(RESULTS, size=2)
    assert (table.boats, table.evaders) == (["1", "2"], ["1", "2"])


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_a_league_keeps_its_size_its_newest_and_every_result(seed, size):
    random, names = np.random.default_rng(seed), list(map(str, range(8)))
    results = {own: {other: random.random() for other in ("weave", *names)} for own in names}
    table, _ = table_of(results, 8, size)
    assert len(table.boats) == len(table.evaders) == size and table.boats[-1] == table.evaders[-1] == "7"
    assert table.success == {own: {other: results[own][other] for other in table.targets()} for own in table.boats}


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:40],
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace("0.9", "9"),
        lambda text: text.replace('"2"', '"../2"'),
        lambda text: text.replace('"weave": 0.5, ', ""),
        lambda text: "[]",
    ],
)
def test_a_damaged_table_is_refused_by_name(damage, tmp_path):
    (tmp_path / "league").mkdir()
    table, path = table_of(RESULTS)[0], tmp_path / "league/table-2.json"
    write_league(tmp_path, 2, table)
    assert read_league(tmp_path, 2) == table
    path.write_text(damage(path.read_text()))
    with pytest.raises(seacordon.InputError, match=r"table-2\.json"):
        read_league(tmp_path, 2)


def test_targets_draw_their_behaviour_by_the_odds_and_any_odds_share_a_program():
    scenario = load("cordon-3v1").settings
    task, odds = build(scenario), {"weave": 0.1, "surge": 0.3, "gap": 0.2}
    behaviour = league_targets(scenario, odds, [(EVADER, 0.3), (EVADER, 0.1)])
    assert structure_of(behaviour) == structure_of(league_targets(scenario, {}, [(EVADER, 1.0)] * 2))

    @jax.jit
    def first_memory(behaviour):
        rng = Rng.of_episodes(0, np.arange(4096), "evaluation")
        return behaviour.start(task.physics, task.layout.start(task.physics, rng))[1]

    kind, (plan, _, (_, (seat, _))) = first_memory(behaviour)
    tactic = np.array(list(TACTICS))[plan.tactic]
    met = np.select([kind == 0, kind == 1], [tactic, "gap"], np.array(["newest", "past"])[seat])
    shares = {name: np.mean(met == name) for name in np.unique(met)}
    assert shares == pytest.approx(odds | {"newest": 0.3, "past": 0.1}, abs=0.03)


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"train.validate_every": 0}, "each validation ends a round"),
        ({"train.shards": 2, "train.league.worlds": 33}, "must be a multiple"),
        ({"train.targets.weights.ring": 1}, "term of the evader's reward"),
        ({"train.targets.features": "sight-1"}, "a boat's, not a target's"),
        ({"train.env.features": "evader-1"}, "a target's, not a boat's"),
        ({"train.env.features": "correction-1", "train.env.actions": "velocity"}, "only with actions = correction"),
        ({"train.targets.start": "learned", "train.targets.ppo.widths": [3]}, r"widths is \[3\], but"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_anything_is_written(overrides, reason, tmp_path):
    with pytest.raises(seacordon.InputError, match=reason):
        seacordon.train("cordon-3v1", "self-play", out=tmp_path / "run", overrides=overrides)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_league_travels_whole_to_a_worker_and_back(tmp_path):
    (here := tmp_path / "here/league").mkdir(parents=True)
    (there := tmp_path / "there").mkdir()
    (here / "table-0.json").write_text("{}")
    seeds._write(there, seeds._contents(here.parent))
    assert (there / "league/table-0.json").read_text() == "{}"


@pytest.mark.slow
def test_a_league_compiles_once_resumes_exactly_and_reports(tmp_path, monkeypatch):
    compiled = {}  # the runs share their programs

    def runner(spec, number, *rest):
        fresh = Runner(spec, number, *rest)
        compiled.setdefault(number, fresh)._stacks = fresh._stacks  # but not their opponents
        return compiled[number]

    monkeypatch.setattr(trainer, "Runner", runner)
    small = {"widths": [8], "minibatches": 2, "learning_rate": 0.02}
    settings = {"worlds": 4, "rollout": 8, "shards": 1, "validate_every": 128, "validation_episodes": 8}
    settings |= {"league.size": 3, "league.lifetime": 2, "ppo": small, "targets.ppo": small}
    scenario = dict.fromkeys(("weather", "sensors", "links", "targets.hull"), False) | {"obstacles.count": 0}
    scenario |= {"time_limit_s": 45, "goal.hold_s": 5, "targets.range_m": 170, "targets.pool": ["weave", "gap"]}
    overrides = scenario | {"train": settings}

    def train(name, steps):
        return seacordon.train(
            "cordon-3v1", "self-play", out=tmp_path / name, steps=steps, resume=True, overrides=overrides
        )

    train("parts", 320)  # in the middle of the third round, with the second evader
    compilations = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compilations.append(event))
    whole = train("whole", 640)
    assert "/jax/core/compile/backend_compile_duration" not in compilations
    parts = train("parts", 640)

    for name in ("checkpoint", "best", "targets", "league/boats-5", "league/targets-5"):
        first, second = (safetensors.numpy.load_file(run.folder / f"{name}.safetensors") for run in (parts, whole))
        assert first.keys() == second.keys() and all(np.array_equal(first[key], second[key]) for key in first), name
    league = whole.league
    assert league == parts.league and league.scripted == ["weave", "gap"] and len(league.boats) == 3
    assert len({success for row in league.success.values() for success in row.values()}) > 1

    def same(first, second):
        return jax.tree.all(jax.tree.map(np.array_equal, first, second))

    def member(side, name):
        return load_weights(member_file(whole.folder, side, name))[0]

    assert same(load_policy(whole.weights)[0], member("boats", league.best_boats()))
    assert same(load_evader(whole.folder), member("targets", league.best_evader()))
    seated = compiled[0]._stacks[0].envs.env.env.task.behaviour.guidance.members[2].guidance.policies[0]
    assert same(jax.tree.map(lambda leaf: leaf[0], seated), member("targets", "5"))

    def likeness(side, first, second):
        weights = [member(side, name).network.layers[0].weight.ravel() for name in (first, second)]
        return np.corrcoef(*weights)[0, 1]

    assert min(likeness("targets", "0", "2"), likeness("targets", "3", "4"), likeness("boats", "2", "3")) > 0.5
    assert max(abs(likeness("targets", *pair)) for pair in ("23", "45", "35")) < 0.3  # each lifetime starts anew

    words = [word for key, value in flattened(overrides).items() for word in ("--set", f"{key}={json.dumps(value)}")]
    printed = CliRunner().invoke(
        app, ["train", "cordon-3v1", "--method", "self-play", "--out", str(whole.folder), "--resume", *words]
    )
    assert re.search(r"evader of round 5 +\d+% +\d+% +\d+%\n", printed.stdout)
    assert "Who beats whom" in Path(whole.folder, "report.html").read_text()
