"""Imports go one way."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import seacordon

LAYERS = [
    "world",
    "sensing",
    "control",
    "formats",
    "scenario",
    "episodes",
    "report",
    "learning",
    "studies",
    "adapters",
    "cli",
]
# Pages of one study each, which rank with the studies.
STUDY_PAGES = ("encirclement", "hull_fit", "interception", "planning", "reproduce", "survey")


def test_no_layer_imports_a_later_one():
    """Modules outside the layers come before them all, and the package's own public names after."""
    root, backward = Path(seacordon.__file__).parent, []
    for path in sorted(set(root.rglob("*.py")) - {root / "__init__.py", root / "__main__.py"}):
        folder = path.relative_to(root).parts[0]
        assert folder in LAYERS or folder == path.name, f"{folder} has no place in the order"
        if folder == "report" and path.name.startswith(STUDY_PAGES):
            folder = "studies"
        later = {"", *seacordon.__all__, *LAYERS} - set(LAYERS[: LAYERS.index(folder) + 1] if folder in LAYERS else ())
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                for name in (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names):
                    package, part, *_ = f"{name}.".split(".")
                    if package == "seacordon" and part in later:
                        backward.append(f"{path.relative_to(root)}: {name}")
    assert backward == []


def test_playing_and_scoring_need_no_matplotlib():
    script = "import sys; from seacordon import evaluate, page, plan, run, train; print('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, seacordon.cli.app; print({'jax', 'numpy', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_no_dependency_is_pinned_or_capped():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert not [requirement for requirement in project["dependencies"] if re.search("==|~=|<", requirement)]
