"""Imports go one way."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest

import seacordon
from seacordon import registry
from seacordon.assembly.targets import EVADERS, SCRIPTED
from seacordon.scenario.target_schema import TargetSettings

LAYERS = [
    "storage",
    "world",
    "sensing",
    "assignment",
    "control",
    "policies",
    "targets",
    "plugins",
    "formats",
    "scenario",
    "places",
    "assembly",
    "episodes",
    "report",
    "learning",
    "studies",
    "benchmarking",
    "planning",
    "sysid",
    "deploy",
    "trials",
    "papers",
    "adapters",
    "cli",
]
ROOT = Path(seacordon.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(module):
    """Wherever the import stands: in a function or under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            if node.module in MODULES:
                yield from (name if (name := f"{node.module}.{a.name}") in MODULES else node.module for a in node.names)


def rank(module):
    """Modules outside the folders come before them all, and the package's own public names after."""
    if module in ("seacordon", "seacordon.__main__"):
        return len(LAYERS)
    folder = module.split(".")[1]
    return LAYERS.index(folder) if (ROOT / folder).is_dir() else -1


def test_no_folder_imports_a_later_one():
    assert [(module, other) for module in MODULES for other in imported_by(module) if rank(other) > rank(module)] == []


def test_no_imports_go_round_in_a_circle():
    assert (
        len(list(graphlib.TopologicalSorter({module: [*imported_by(module)] for module in MODULES}).static_order()))
        > 200
    )


@pytest.mark.parametrize("table", [value for value in vars(registry).values() if isinstance(value, registry.Registry)])
def test_every_registered_name_leads_somewhere(table):
    assert all(table.named(name) is not None for name in table)
    if table is registry.POLICY_KINDS:
        assert [policy.kind for policy in table.values()] == list(table)


def test_every_behaviour_of_the_schema_can_be_built():
    assert set(get_args(TargetSettings.model_fields["behaviour"].annotation)) == set(EVADERS | SCRIPTED)


def test_playing_the_default_controller_loads_neither_paper():
    script = "import sys, seacordon; seacordon.run('encircle-6v2'); print([m for m in sys.modules if '.papers' in m])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_planted_faults_still_fit_the_source():
    done = subprocess.run(
        [sys.executable, ROOT.parents[1] / "scripts/faults.py", "--check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, seacordon.cli.app; print({'jax', 'numpy', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_no_dependency_is_pinned_or_capped():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert not [requirement for requirement in project["dependencies"] if re.search("==|~=|<", requirement)]
