"""The process and its surroundings: the user's JAX settings, the store of programs, encodings and memory."""

import json
import os
import subprocess
import sys
import tracemalloc

import jax
import numpy as np
import pytest

import seacordon
from seacordon import program_store
from seacordon.programs import Program

USER = """
import json, os, jax, numpy as np
before = dict(jax.config.values)
import seacordon
from seacordon import make
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
episode = seacordon.run("encircle-6v2")
env = make("ring-3v1", 128)
state, seen = env.reset(0)
eager = env.step(state, np.zeros((128, 3, 2)))[1].reward
within = jax.jit(lambda state: env.step(state, np.zeros((128, 3, 2)))[1].reward)(state)
assert np.allclose(jax.device_get(eager), jax.device_get(within), atol=1e-5)
assert dict(jax.config.values) == before and jax.device_count() == 2
print(json.dumps([episode.verdict, episode.log["boat_state"][0, -1].tolist(), str(seen.dtype)]))
"""
UNUSUAL = {
    "JAX_ENABLE_X64": "1",
    "JAX_NUMPY_RANK_PROMOTION": "raise",
    "JAX_NUMPY_DTYPE_PROMOTION": "strict",
    "JAX_DEBUG_NANS": "1",
    "JAX_DEFAULT_PRNG_IMPL": "rbg",
    "JAX_COMPILATION_CACHE_MAX_SIZE": "12345",
}


@pytest.mark.slow
def test_the_users_jax_settings_stand_and_change_no_result():
    environment = {name: value for name, value in os.environ.items() if name != "JAX_NUM_CPU_DEVICES"} | UNUSUAL
    done = subprocess.run([sys.executable, "-c", USER], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    usual = seacordon.run("encircle-6v2")
    assert json.loads(done.stdout) == [usual.verdict, usual.log["boat_state"][0, -1].tolist(), "float32"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    """The folder of an empty store, and a list that grows with each compilation."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compiled = []

    def listen(event, *_, **__):
        compiled.extend([event] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield tmp_path / "seacordon" / "programs", compiled
    jax.monitoring.unregister_event_duration_listener(listen)


def doubled(table):
    return np.asarray(Program(lambda x: {"twice": 2 * x + table})(np.float32(1))["twice"])


def test_a_stored_program_is_used_again_and_a_damaged_one_heals(store):
    (folder, compiled), table = store, np.zeros(100_000, np.float32)
    assert doubled(table)[-1] == doubled(table)[-1] == 2 and len(compiled) == 1
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    assert doubled(table)[-1] == doubled(table)[-1] == 2 and len(compiled) == 2


def test_programs_that_differ_in_one_constant_or_in_the_argument_that_they_use_are_told_apart(store):
    table = np.zeros(100_000, np.float32)
    assert doubled(table)[50_000] == 2
    assert doubled(np.where(np.arange(len(table)) == 50_000, 1, table))[50_000] == 3
    assert [Program(lambda *each, n=n: -each[n])(np.float32(1), np.float32(5)) for n in (0, 1)] == [-1, -5]


def test_the_store_drops_what_was_used_longest_ago_and_may_be_unwritable(tmp_path, monkeypatch):
    monkeypatch.setattr(program_store, "MOST_BYTES", 250)
    kept = program_store.ProgramStore(str(tmp_path))
    for age, key in enumerate("ab"):
        kept.put(key, bytes(100))
        os.utime(tmp_path / "seacordon" / key, (age, age))
    kept.get("a")
    kept.put("c", bytes(100))
    assert [key for key in "abc" if kept.get(key)] == ["a", "c"]
    program_store.ProgramStore(str(tmp_path / "seacordon" / "a")).put("d", b"within a file")


@pytest.mark.slow
def test_the_command_line_sees_a_change_in_the_users_code(cli, tmp_path):
    ends = []
    for east in (1.0, -1.0):
        (tmp_path / "mine.py").write_text(f"import jax.numpy as jnp\ndef go(picture): return jnp.array([{east}, 0.0])")
        cli("run", "ring-3v1", "--controller", "mine:go", "--set", "time_limit_s=20", "--out", f"out{east}")
        ends.append(seacordon.load_log(tmp_path / f"out{east}" / "episodes.npz")["boat_state"][0, -1, :, 0].mean())
    assert ends[0] > ends[1] + 10


@pytest.mark.parametrize("name", ["港.toml", os.fsdecode(b"h\xe5vn.toml")])
def test_a_name_that_the_terminal_cannot_show_costs_no_result(name, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / name).write_text('extends = "encircle-6v2"')
    assert "Success" in cli("evaluate", name, "--episodes", 1, "--out", "out").stdout
    assert (tmp_path / "out" / "report.html").exists()


def test_a_hint_is_given_only_for_a_name_that_is_alike():
    with pytest.raises(seacordon.InputError, match=r"^unknown setting 'boats.endurance_s'\.$"):
        seacordon.run("guard-6v2", overrides="boats.endurance_s=1")


@pytest.mark.slow
def test_a_log_takes_twice_its_own_memory_at_most():
    crowded = {"obstacles.count": 40, "area_m": 1500, "goal.hold_s": 60}
    seacordon.run("encircle-6v2", "slots", overrides=crowded)
    tracemalloc.start()
    log = seacordon.evaluate("encircle-6v2", "slots", 128, overrides=crowded, log=True).log
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sum(array.nbytes for array in log.values())
