"""PettingZoo and Gymnasium environments, and the way back from a policy trained in them to `evaluate`."""

from typing import Any

import lazy_loader

from seacordon.errors import require

_NEEDS = {"gym_env": ["gymnasium"], "vector_env": ["gymnasium"], "parallel_env": ["gymnasium", "pettingzoo"]}

_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)  # the names are listed in __init__.pyi


def __getattr__(name: str) -> Any:
    require("adapters", name, *_NEEDS.get(name, []))
    found = _load(name)
    globals().pop(name, None)  # the loader keeps it here, where the next use would skip the check
    return found
