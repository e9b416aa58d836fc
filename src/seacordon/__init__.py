"""Teams of small autonomous boats that surround moving vessels without touching them: simulate, train, compare."""

import importlib
from typing import TYPE_CHECKING, Any

from seacordon.errors import InputError

if TYPE_CHECKING:
    from seacordon.episodes.log import load_log
    from seacordon.learning.making import make
    from seacordon.studies.evaluate import evaluate, run
    from seacordon.studies.reproduce import reproduce
    from seacordon.studies.train import train

__all__ = ["InputError", "evaluate", "load_log", "make", "reproduce", "run", "train"]

# Imported on first use, so that the command line starts without JAX.
_HOMES = {
    "evaluate": "studies.evaluate",
    "load_log": "episodes.log",
    "make": "learning.making",
    "reproduce": "studies.reproduce",
    "run": "studies.evaluate",
    "train": "studies.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seacordon' has no attribute {name!r}")
    return getattr(importlib.import_module(f"seacordon.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
