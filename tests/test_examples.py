"""The examples, run as a user runs them. `own_rules` is run by the tests of users' own parts."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "needs", "printed"),
    [
        ("own_controller", "pandas", "SmoothRing"),
        ("random_agents", "pettingzoo", "(480, 480, 3)"),
        ("paper_figures", "pandas", "time_s_difference"),
        ("aboard", "onnxruntime", "Both targets were ringed"),
    ],
)
def test_example(name, needs, printed, tmp_path, monkeypatch, capsys):
    pytest.importorskip(needs)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out
