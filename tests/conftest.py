import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# Two devices on any machine, so that sharding is always tested. With two cores, that is what users get by default.
if os.process_cpu_count() != 2:
    os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("thorough", deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="module")
def room_for_programs():
    """Early, so that no program is dropped in the middle of a test that counts compilations."""
    from seacordon.runtime import make_room_for_programs

    make_room_for_programs(10)


@pytest.fixture
def cli(tmp_path):
    """Runs the command line in a fresh process, in an empty folder."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "seacordon", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def referee(tmp_path):
    """An outside check of an episode log, which shares no code with the project.

    Call it last: where the script is absent, the test is skipped from that call on.
    """
    script, path = Path(__file__).parents[2] / "shared" / "referee.py", tmp_path / "refereed.npz"

    def judge(task, log):
        if not script.exists():
            pytest.skip("the outside referee is not beside this checkout")
        np.savez(path, **log)
        done = subprocess.run([sys.executable, script, task, path], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return judge


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)
