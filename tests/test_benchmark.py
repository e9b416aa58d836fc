"""The benchmark: its scores, its tables, and whole runs of a small suite."""

import json
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import seacordon
from seacordon import InputError
from seacordon.assembly.build import build
from seacordon.benchmarking import benchmark as job
from seacordon.benchmarking import scores, suite
from seacordon.cli.app import app
from seacordon.episodes import statistics
from seacordon.learning.mix import MIXES, scenarios_in
from seacordon.policies.weights import SHIPPED
from seacordon.scenario.load import BUILTIN, load, task_names

pytest.importorskip("shapely")
SMALL = (suite.SuiteTask("encircle", 4, "a", "b"), suite.SuiteTask("intercept", 4, "c", "d"))


def runs(*rates, episodes=100):
    return np.array([np.arange(episodes) < rate * episodes for rate in rates])


def test_every_task_is_a_scenario_that_builds():
    assert sorted(task.scenario for task in suite.TASKS) == task_names()
    for task in suite.TASKS:
        build(load(task.scenario).settings)


def test_no_shipped_policy_trains_against_the_suites_opponents():
    frozen = {zlib.crc32(path.read_bytes()) for path in (BUILTIN / "benchmark-1").glob("*.safetensors")}
    assert len(frozen) == 4 and not frozen & {zlib.crc32(path.read_bytes()) for path in SHIPPED.iterdir()}
    trained = {name for mix in MIXES.glob("wide*.toml") for s in scenarios_in(mix.stem) for name in s.targets.in_play()}
    for task in suite.TASKS:
        targets = load(task.scenario).settings.targets
        assert targets.behaviour != "mixed" or not trained & set(targets.pool)


def test_one_runs_interval_is_exact_and_the_score_narrows_with_the_tasks():
    one = scores.task_success(runs(0.5))
    assert one == statistics.share(runs(0.5)[0])
    score = scores.mean_of_tasks([one] * 4)
    assert score["value"] == 0.5 and score["high"] - 0.5 == pytest.approx((one["high"] - 0.5) / 2)


def test_the_scores_interval_covers_the_truth():
    random, rates = np.random.default_rng(0), [1, 0.99, 0.9, 0.5, 0.2, 0.01]
    found = [scores.mean_of_tasks([scores.task_success(random.random((1, 64)) < p) for p in rates]) for _ in range(400)]
    assert np.mean([each["low"] <= np.mean(rates) <= each["high"] for each in found]) > 0.95


def test_the_interquartile_mean_drops_a_quarter_at_each_end_and_resamples_within_tasks():
    found = scores.interquartile_mean([runs(0, 0.1, 0.2, 0.3), runs(0.5, 0.6, 1, 1)])
    assert found["value"] == pytest.approx(np.mean([0.2, 0.31, 0.5, 0.6]), abs=0.01)
    assert found["low"] < found["value"] < found["high"]
    alike = scores.interquartile_mean([runs(0.25, 0.25, 0.25), runs(0.75, 0.75, 0.75)])
    assert alike["low"] == alike["high"] == 0.5  # tasks differ, but no resample mixes them


def test_seeds_that_disagree_widen_an_interval_and_seeds_that_agree_never_narrow_it():
    one, baseline = scores.task_success(runs(0.5)), runs(0.25)
    assert scores.task_success(runs(0.5, 0.5, 0.5)) == pytest.approx(one)
    assert scores.task_success(runs(0, 0.5, 1))["low"] < 0.2
    assert (
        scores.task_difference(runs(0.5, 0.5), baseline)["low"]
        > 0
        > scores.task_difference(runs(0, 1), baseline)["low"]
    )


def result_of(name):
    played = [[job.Played(success=[True, False])] for _ in suite.TASKS]
    refused = [[job.Played(success=[False] * 2, refused=name)] * 2 for _ in suite.TASKS]
    return job.Benchmark(job._summary({"slots": played, name: refused}, 0))


def test_names_stay_text_in_every_table_and_on_the_page():
    result = result_of(name := r"<script>a_b|c$&%\input{x}")
    assert result.controllers[name]["difference"]["score"]["value"] == -0.5
    assert "<script>a" not in result.page() and "&lt;script&gt;a_b" in result.page()
    assert r"$<$script$>$a\_b$|$c\$\&\%\textbackslash{}input\{x\}" in result.latex()
    rows = [line for line in result.markdown().splitlines() if line.startswith("|")]
    assert {row.replace(r"\|", "").count("|") for row in rows} == {5} and len(rows) == len(suite.TASKS) + 4


@given(st.lists(st.integers(0, 8), min_size=1, max_size=3), st.lists(st.integers(0, 8), min_size=1, max_size=3))
def test_an_estimate_lies_in_its_interval(own, others):
    flags, baseline = (runs(*np.divide(each, 8), episodes=8) for each in (own, others))
    for found in (scores.task_success(flags), scores.task_difference(flags, baseline)):
        assert -1 <= found["low"] <= found["value"] <= found["high"] <= 1


def test_a_misspelt_controller_is_refused_and_scores_no_zero(tmp_path):
    with pytest.raises(InputError, match="unknown controller"):
        seacordon.benchmark("slot", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(suite, "TASKS", SMALL)


@pytest.mark.slow
def test_the_command_pools_seeds_writes_every_form_and_keeps_a_finished_folder(small, tmp_path):
    for seed in ("seed-0", "seed-1"):
        (folder := tmp_path / "mine" / seed).mkdir(parents=True)
        (folder / "policy.safetensors").write_bytes((SHIPPED / "learned.safetensors").read_bytes())
    words = [
        "benchmark",
        "--controller",
        "slots",
        "--controller",
        str(tmp_path / "mine"),
        "--out",
        str(tmp_path / "out"),
    ]
    slots, mine = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)["controllers"].values()
    assert slots["score"]["value"] == 1 and list(slots["tasks"]) == ["encircle", "intercept"] and "iqm" not in slots
    assert (
        mine["runs"] == 2 and mine["iqm"]["value"] == mine["score"]["value"] == 1 + mine["difference"]["score"]["value"]
    )
    assert {"benchmark.json", "table.md", "table.tex", "report.html"} < {p.name for p in (tmp_path / "out").iterdir()}
    assert "finished benchmark" in str(CliRunner().invoke(app, words).exception)


@pytest.mark.slow
def test_a_stopped_benchmark_plays_only_what_is_left_or_has_changed(small, tmp_path, monkeypatch):
    class Hidden:
        """Its speed is out of any fingerprint's sight, as a network's weights may be."""

        def __call__(self, picture):
            if picture.setup.step_s > 0.5 and broken:
                raise ValueError("no patrol boats")
            return [speed[0], 0.0]

    def resumed():
        (tmp_path / "report.html").unlink(missing_ok=True)  # as if stopped just before the end
        joined.clear()
        return seacordon.benchmark(["slots", Hidden()], out=tmp_path), len(joined)

    speed, broken, joined, original = [1.0], [], [], job.joined
    monkeypatch.setattr(job, "joined", lambda tallies: joined.append(1) or original(tallies))
    (first, played), (second, replayed) = resumed(), resumed()
    assert (played, replayed) == (4, 1) and first.summary == second.summary
    next((tmp_path / "played").glob("intercept-*")).write_text("{")
    assert resumed()[1] == 2
    speed[0], broken = 0.5, [True]
    found = resumed()[0].controllers["Hidden"]
    assert found["tasks"]["intercept"]["value"] == 0 and "no patrol boats" in found["refused"]["intercept"]
