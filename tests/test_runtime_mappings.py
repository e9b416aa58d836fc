"""A process that plays many kinds of scenario must not run out of memory mappings."""

import subprocess
import sys

import pytest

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
