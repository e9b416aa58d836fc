"""A user's own code as a stage of the loop: finding it by `module:object`, calling it, and saying when it fails."""

import copy
import functools
import importlib
import re
import sys
import traceback
from pathlib import Path
from typing import Any

import equinox as eqx
import jax

from seacordon.errors import InputError

_REFERENCE = re.compile(r"(?P<module>[^\W\d][\w.]*|.+\.py):(?P<name>[^\W\d][\w.]*)")


class UnfitError(Exception):
    """A plugin returned something that cannot be used. The message goes on from the plugin's name."""


def is_code(choice: Any) -> bool:
    """Whether this is a function, an object with `act`, or `module:object`."""
    if isinstance(choice, str):
        return _REFERENCE.fullmatch(choice) is not None
    return isinstance(choice, Plugin) or callable(choice) or hasattr(choice, "act")


def code_name(choice: Any) -> str:
    named = choice.plugin if isinstance(choice, AbstractPluginStage) else choice
    return str(named) if isinstance(named, str | Plugin) else getattr(named, "__name__", type(named).__name__)


def imported(reference: str) -> Any:
    """The object that `module:object` or `path/file.py:object` names. This runs the module."""
    module, _, name = reference.rpartition(":")
    file = Path(module).resolve() if module.endswith(".py") else None
    folder, module = (file.parent, file.stem) if file else (Path.cwd(), module)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
        if file and Path(getattr(found, "__file__", None) or "").resolve() != file:
            raise ImportError(f"another module named {module} is loaded already. Rename the file")
        for attribute in name.split("."):
            found = getattr(found, attribute)
    except Exception as error:
        raise InputError(f"cannot load {reference}: {_described(error)}") from error
    return found


class Plugin:
    """A function of a view, or an object with `act(memory, view)` and perhaps `init(key, setup)`.

    Plugins are equal only to themselves, so a copy is compiled afresh and sees whatever the user has changed since.
    """

    def __init__(self, role: str, choice: Any) -> None:
        self.role, self.name = role, code_name(choice)
        self.fault: InputError | None = None  # met inside compiled code, which cannot raise it
        self.traced: bool | None = None  # whether it is compiled with the engine; None until its first call
        self.memory_like: Any = None  # as that call began it, where compiled code must carry it for Python
        code = choice.code if isinstance(choice, Plugin) else imported(choice) if isinstance(choice, str) else choice
        self._source = code
        try:
            self.code: Any = code() if isinstance(code, type) else code
        except Exception as error:
            raise self.blame(error, "on being made with no arguments") from error
        if not (callable(self.code) or hasattr(self.code, "act")):
            raise InputError(f"the {role} {self.name} must be a function or have an `act` method")

    def __str__(self) -> str:
        return self.name

    def twin(self, signature: str) -> "Plugin":
        """One plugin for all lately made from the same code with this signature, so that they share programs."""
        twin = _twins(self.role, _Same(self._source), signature).setdefault("plugin", copy.copy(self))
        twin.code, twin.memory_like = self.code, self.memory_like
        return twin

    def init(self, key: Any, setup: Any) -> Any:
        return self.code.init(key, setup) if hasattr(self.code, "init") else None

    def act(self, memory: Any, view: Any) -> tuple[Any, Any]:
        if not hasattr(self.code, "act"):
            return memory, self.code(view)
        result = self.code.act(memory, view)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise UnfitError(f"returned {type(result).__name__} from `act`, not a pair that starts with the memory")
        return result

    def blame(self, error: Exception, when: str) -> InputError:
        problem = str(error) if isinstance(error, UnfitError) else f"raised {_described(error)}"
        blamed = InputError(f"{when[0].upper()}{when[1:]}, the {self.role} {self.name} {problem}")
        blamed.__cause__ = None if isinstance(error, UnfitError) else error
        return blamed


class _Same:
    """Equal for one object, whether or not that can be hashed. A method is made anew at each mention."""

    def __init__(self, code: Any) -> None:
        self._code = code  # kept, so that no other takes its id
        self._ids = id(getattr(code, "__self__", None)), id(getattr(code, "__func__", code))

    def __hash__(self) -> int:
        return hash(self._ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self._ids == other._ids


@functools.lru_cache(maxsize=16)
def _twins(role: str, source: _Same, signature: str) -> dict[str, Plugin]:
    return {}


class AbstractPluginStage(eqx.Module):
    """A stage of the loop that calls a user's code."""

    plugin: eqx.AbstractVar[Plugin]


def plugins_in(tree: Any) -> tuple[Plugin, ...]:
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, AbstractPluginStage))
    return tuple(node.plugin for node in nodes if isinstance(node, AbstractPluginStage))


def _described(error: Exception) -> str:
    """With the last line of the user's own code that it passed through."""
    libraries = (str(Path(__file__).parents[1]), sys.base_prefix, "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    own = [at for at in frames if not at.filename.startswith(libraries) and "site-packages" not in at.filename]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
