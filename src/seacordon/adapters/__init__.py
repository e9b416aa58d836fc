"""PettingZoo and Gymnasium environments, and the way back from a policy trained in them to `evaluate`."""

import importlib
from typing import TYPE_CHECKING, Any

from seacordon.errors import require

if TYPE_CHECKING:
    from seacordon.adapters.gym import gym_env, vector_env
    from seacordon.adapters.scoring import as_controller
    from seacordon.adapters.zoo import parallel_env

__all__ = ["as_controller", "gym_env", "parallel_env", "vector_env"]

_HOMES = {"as_controller": "scoring", "gym_env": "gym", "parallel_env": "zoo", "vector_env": "gym"}
_NEEDS = {"scoring": (), "gym": ("gymnasium",), "zoo": ("gymnasium", "pettingzoo")}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("adapters", name, *_NEEDS[_HOMES[name]])
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
