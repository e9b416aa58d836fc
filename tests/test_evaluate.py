"""`run` and `evaluate`, from Python and from the command line."""

import csv
import json
import shlex

import jax
import numpy as np
import pytest

import seacordon
from seacordon.episodes.log import save_log


@pytest.fixture(scope="module")
def logged():
    return {name: seacordon.evaluate("encircle-6v2", name, 200, seed=11, log=True) for name in ("learned", "slots")}


@pytest.mark.parametrize(("name", "least", "filtered"), [("learned", 0.99, 0.27), ("slots", 0.97, 0.23)])
def test_shipped_controllers_ring_both_targets(logged, name, least, filtered):
    """Both leave avoidance to the filter, which so changes 21% of the commands of `slots`, and 25% once corrected."""
    found = logged[name].controllers[name]
    assert found["success"]["value"] >= least
    assert found["time_s"]["low"] < found["time_s"]["value"] < found["time_s"]["high"] < 60
    assert 0 < found["filtered"]["value"] < filtered
    assert found["standoff_m"] is None
    assert logged[name].measures[name]["target_top_speed_m_s"].max() == pytest.approx(1.5, abs=1e-3)


@pytest.mark.parametrize("name", ["learned", "slots"])
def test_the_outside_referee_finds_no_fault(logged, referee, name):
    referee("encircle", logged[name].log)


def test_controllers_meet_the_same_starts_and_noise(logged):
    first, second = logged["learned"].log, logged["slots"].log
    assert np.array_equal(first["boat_state"][:, 0], second["boat_state"][:, 0])
    assert np.array_equal(first["boat_load"][:, :100], second["boat_load"][:, :100])
    assert not np.array_equal(first["boat_input"][:, :100], second["boat_input"][:, :100])


def test_starts_are_at_rest_apart_and_all_different(logged):
    starts = logged["slots"].log["boat_state"][:, 0]
    apart = np.linalg.norm(starts[:, :, None, :2] - starts[:, None, :, :2], axis=-1) + 99 * np.eye(6)
    assert apart.min() >= 5 and 29 < np.abs(starts[..., :2]).max() <= 30 and not starts[..., 3:].any()
    assert 0 <= starts[..., 2].min() < 0.1 and 3 < starts[..., 2].max() <= np.pi
    assert len(np.unique(starts[:, 0, 0])) == 200


@pytest.mark.parametrize("episode", [0, 63, 199])
def test_an_episode_alone_is_the_same_to_the_last_bit(logged, episode):
    alone, among = seacordon.run("encircle-6v2", seed=11, episode=episode).log, logged["learned"].log
    assert np.array_equal(alone["boat_state"][0], among["boat_state"][episode, : among["rows"][episode]])
    assert not np.array_equal(
        alone["boat_state"][0, 0], seacordon.run("encircle-6v2", episode=episode).log["boat_state"][0, 0]
    )


def test_a_sweep_over_numbers_compiles_nothing(logged):
    compiled = []

    def listen(event, *_, **__):
        compiled.extend([event] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    changes = [{"targets.speed_m_s": 1}, {"goal.hold_s": 5.0}, {"boats.lost": 1}, {"disturbance.strength": 0.5}]
    times = [
        seacordon.evaluate("encircle-6v2", "slots", 8, overrides=c).measures["slots"]["time_s"][0] for c in changes
    ]
    jax.monitoring.unregister_event_duration_listener(listen)
    assert not compiled
    assert len(set(times)) == len(changes)


def test_evaluate_prints_one_json_document_whose_failures_replay(cli, tmp_path):
    arguments = "--controller learned --controller slots --episodes 20 --set time_limit_s=50 --json --out out"
    result = json.loads(cli("evaluate", "encircle-6v2", *arguments.split()).stdout)
    assert (result["scenario"], result["episodes"], result["seed"]) == ("encircle-6v2", 20, 0)
    learned, slots = result["controllers"].values()
    assert "difference" not in learned
    assert slots["difference"]["success"]["value"] == pytest.approx(
        slots["success"]["value"] - learned["success"]["value"]
    )
    assert len(slots["failures"]) == round(20 * (1 - slots["success"]["value"])) > 0
    assert "Time ran out at 50 s" in slots["failures"][0]["verdict"]
    assert slots["failures"][0]["verdict"] in cli(*shlex.split(slots["failures"][0]["command"])[1:]).stdout
    assert json.loads((tmp_path / "out/evaluation.json").read_text()) == result
    assert (tmp_path / "out/report.html").stat().st_size > 10_000


def test_run_writes_a_new_folder_each_time(cli, tmp_path):
    assert cli("run", "encircle-6v2").stdout.startswith("Success")
    cli("run", "encircle-6v2")
    first, second = sorted((tmp_path / "runs").iterdir())
    log = seacordon.load_log(first / "episodes.npz")
    assert np.array_equal(log["boat_state"], seacordon.load_log(second / "episodes.npz")["boat_state"])
    with (first / "tracks.csv").open() as file:
        lines = list(csv.DictReader(file))
    assert len(lines) == 8 * log["rows"][0]
    assert float(lines[-1]["y_m"]) == pytest.approx(log["target_position"][0, -1, 1, 1], abs=1e-3)
    assert (first / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run encircle-6v3", "Did you mean 'encircle-6v2'"),
        ("run encircle-6v2 --controller slot --out new", "Did you mean 'slots'"),
        ("run encircle-6v2 --seed -1", "seed"),
        ("run encircle-6v2 --out mine", "already holds other work (notes.txt)"),
        ("run encircle-6v2 --controller mine", "not a training folder"),
        ("evaluate encircle-6v2 --episodes 0", "episodes"),
        ("evaluate encircle-6v2 --log mine/notes.txt", "exists already"),
        ("train encircle-6v2 --out mine --resume", "already holds other work"),
        ("train encircle-6v2 --out new --set train.ppo.epoch=2", "Did you mean 'train.ppo.epochs'"),
    ],
)
@pytest.mark.slow
def test_bad_input_exits_2_and_leaves_everything_as_it_was(cli, tmp_path, arguments, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    assert message in cli(*arguments.split(), status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == {"notes.txt": "keep"}
    assert not (tmp_path / "new").exists()


def test_damaged_and_newer_logs_are_refused(logged, tmp_path):
    save_log(path := tmp_path / "log.npz", {"format": np.array(2)})
    with pytest.raises(seacordon.InputError, match="newer"):
        seacordon.load_log(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(seacordon.InputError, match=r"log\.npz is not a whole episode log"):
        seacordon.load_log(path)
