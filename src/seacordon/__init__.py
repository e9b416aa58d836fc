"""Teams of small autonomous boats that surround moving vessels without touching them: simulate, train, compare."""

import importlib
from typing import TYPE_CHECKING, Any

from seacordon.errors import InputError

if TYPE_CHECKING:
    from seacordon import adapters, formats
    from seacordon.control.views import BoatPicture, BoatSetup, BoatStep, FleetView, TargetView
    from seacordon.episodes.log import load_log
    from seacordon.learning.making import make
    from seacordon.report.reproduce import reproduce
    from seacordon.report.showing import page, save_figure
    from seacordon.studies.evaluate import evaluate, run
    from seacordon.studies.export import export
    from seacordon.studies.fit_hull import fit_hull
    from seacordon.studies.plan import plan
    from seacordon.studies.seeds import train_seeds
    from seacordon.studies.train import train
    from seacordon.world.hull import Inputs

__all__ = [
    "BoatPicture",
    "BoatSetup",
    "BoatStep",
    "FleetView",
    "InputError",
    "Inputs",
    "TargetView",
    "adapters",
    "evaluate",
    "export",
    "fit_hull",
    "formats",
    "load_log",
    "make",
    "page",
    "plan",
    "reproduce",
    "run",
    "save_figure",
    "train",
    "train_seeds",
]

# Imported on first use, so that the command line starts without JAX.
_HOMES = {
    **dict.fromkeys(("BoatPicture", "BoatSetup", "BoatStep", "FleetView", "TargetView"), "control.views"),
    "Inputs": "world.hull",
    "evaluate": "studies.evaluate",
    "export": "studies.export",
    "fit_hull": "studies.fit_hull",
    "load_log": "episodes.log",
    "make": "learning.making",
    "reproduce": "report.reproduce",
    "run": "studies.evaluate",
    "page": "report.showing",
    "save_figure": "report.showing",
    "plan": "studies.plan",
    "train": "studies.train",
    "train_seeds": "studies.seeds",
}


def __getattr__(name: str) -> Any:
    if name in ("adapters", "formats"):
        return importlib.import_module(f"seacordon.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'seacordon' has no attribute {name!r}")
    return getattr(importlib.import_module(f"seacordon.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
