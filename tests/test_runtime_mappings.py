"""A process that plays many kinds of scenario must not run out of memory mappings."""

import subprocess
import sys

import pytest

import seacordon
from seacordon.learning import runner

SCRIPT = """
import sys
from pathlib import Path
import seacordon
from seacordon import runtime

def mappings():
    return Path("/proc/self/maps").read_text().count("\\n")

first = seacordon.run("encircle-6v2").verdict
before = mappings()
runtime.MAPPING_LIMIT = Path(sys.argv[1])
runtime.MAPPING_LIMIT.write_text(str(before))
runtime.make_room_for_programs()
assert mappings() < before - 500, (before, mappings())
assert seacordon.run("encircle-6v2").verdict == first
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits them")
def test_programs_are_dropped_near_the_limit_and_come_back_when_needed(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "limit"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits them")
def test_a_mix_that_would_run_out_is_refused_and_does_not_abort(tmp_path, monkeypatch):
    (tmp_path / "mix.toml").write_text('[[family]]\nscenario = "encircle-6v2"\nset.boats.count = 7')
    monkeypatch.setattr(runner, "has_room_for", lambda programs: False)
    with pytest.raises(seacordon.InputError, match="2 shapes of scenario"):
        seacordon.train("encircle-6v2", out=tmp_path / "run", overrides={"train.mix": str(tmp_path / "mix.toml")})
