"""Imports go one way."""

import ast
import subprocess
import sys
from pathlib import Path

import seacordon

LAYERS = [
    "world",
    "sensing",
    "control",
    "formats",
    "scenario",
    "episodes",
    "learning",
    "studies",
    "report",
    "adapters",
    "cli",
]


def test_no_layer_imports_a_later_one():
    root, backward = Path(seacordon.__file__).parent, []
    for place, layer in enumerate(LAYERS):
        later = tuple(f"seacordon.{name}" for name in LAYERS[place + 1 :])
        for path in (root / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    names = [f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names]
                    backward += [f"{path.relative_to(root)}: {name}" for name in names if name.startswith(later)]
    assert not backward


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, seacordon.cli.app; print({'jax', 'numpy', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
