"""Kills, failed writes and rival commands lose nothing and mix nothing."""

import contextlib
import functools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seacordon
from seacordon import InputError
from seacordon.assembly.controllers import assemble
from seacordon.planning import sweep
from seacordon.scenario.load import load
from seacordon.storage.atomic import write_atomic
from seacordon.storage.cache import ResultCache
from seacordon.storage.folders import locked_folder
from seacordon.studies.fingerprint import fingerprint

pytestmark = pytest.mark.slow
resource = pytest.importorskip("resource", reason="needs signals and limits that Windows lacks")


def test_a_slice_of_the_kill_campaign():
    script = Path(__file__).parents[1] / "scripts/kills.py"
    done = subprocess.run([sys.executable, script, "train", "--kills=1", "--full-disks=2"], capture_output=True)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 3, done.stderr.decode()


@contextlib.contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_write_that_runs_out_of_room_is_named_and_spares_the_earlier_results(tmp_path):
    cache = ResultCache(tmp_path)
    cache.put("case", {"episodes": {"results": np.arange(8)}, "log": None})
    with pytest.raises(OSError, match=r"cases.case\.npz"), files_of_at_most(200):
        cache.put("case", {"episodes": {"results": np.arange(64)}})
    assert cache.once("case", pytest.fail)["episodes"]["results"].tolist() == list(range(8))
    (path,) = (tmp_path / "cases").iterdir()
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"case\.npz is damaged"):
        cache.get("case")


def test_only_its_holder_can_claim_a_folder_again(tmp_path):
    def rival():
        with locked_folder(tmp_path, "plan", resume=True):
            pass

    with locked_folder(tmp_path, "plan"), ThreadPoolExecutor(1) as elsewhere:
        rival()
        with pytest.raises(InputError, match="another seacordon command"):
            elsewhere.submit(rival).result()
        write_atomic(tmp_path / "plan.json", "{}")
    with pytest.raises(InputError, match="other work"), locked_folder(tmp_path, "plan"):
        pass


def ahead(picture, speed=1.0):
    return [0.0, speed]


def astern(picture):
    return [0.0, -1.0]


class Tuned:
    def __init__(self, speed):
        self.speed = speed

    def act(self, memory, picture):
        return memory, [0.0, self.speed]


def test_controllers_from_one_module_never_share_results():
    def closure(speed):
        return lambda picture: [0.0, speed]

    def marks():
        partials = [functools.partial(ahead, speed=speed) for speed in (2.0, 3.0)]
        rivals = [ahead, astern, Tuned(1.0), Tuned(2.0), closure(1.0), closure(2.0), *partials]
        return [fingerprint(scenario, *assemble(scenario.settings, rival)) for rival in rivals]

    scenario = load("encircle-6v2")
    assert len(set(marks())) == 8 and marks() == marks()


def test_a_plan_that_failed_before_its_first_result_leaves_room_for_the_mended_one(tmp_path, monkeypatch):
    def broken(*_):
        raise InputError("the controller raised")

    monkeypatch.setattr(sweep, "play", broken)
    for controller in (ahead, astern):
        with pytest.raises(InputError, match="the controller raised"):
            seacordon.plan("encircle-6v2", 6, controller=controller, out=tmp_path)
