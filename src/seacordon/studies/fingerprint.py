"""A key for a played case, which changes with whatever could change its result."""

import functools
import hashlib
import inspect
import json
import re
import zlib
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

from seacordon.assembly.task import Task
from seacordon.control.controller import Controller
from seacordon.plugins.plugin import plugins_in
from seacordon.scenario.load import Loaded


def fingerprint(scenario: Loaded, task: Task, controller: Controller, *more: object) -> str:
    """Changes with whatever could change a result: settings, files, weights, users' code, the release or `more`."""
    numbers = [zlib.crc32(np.asarray(leaf).tobytes()) for leaf in jax.tree.leaves((task, controller))]
    code = [_identity(code) for code in users_code(task, controller)]
    choices = [type(controller.guidance).__name__, scenario.settings.resolved()]
    text = json.dumps([version("seacordon"), more, numbers, code, choices])
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def users_code(task: Task, controller: Controller) -> list[Any]:
    code, guidance = [plugin.code for plugin in plugins_in((task, controller))], controller.guidance
    return code if type(guidance).__module__.startswith("seacordon.") else [*code, guidance]


def _identity(code: Any) -> list[Any]:
    """Its module's text, which of the things there it is, and the values that it was made with."""
    if isinstance(code, functools.partial):
        return [_identity(code.func), _values([code.args, code.keywords])]
    try:
        text = inspect.getsource(inspect.getmodule(code) or code)
    except (OSError, TypeError):  # typed at a prompt
        text = ""
    if inspect.isfunction(code):
        given = [code.__defaults__, code.__kwdefaults__, [cell.cell_contents for cell in code.__closure__ or ()]]
        return [text, code.__qualname__, code.__code__.co_code.hex(), _values([code.__code__.co_consts, given])]
    return [text, type(code).__qualname__, _values([code, getattr(getattr(code, "__self__", code), "__dict__", None)])]


def _values(tree: Any) -> list[Any]:
    """The same in every process, so without addresses."""
    return [
        zlib.crc32(np.asarray(leaf).tobytes())
        if isinstance(leaf, np.ndarray | jax.Array)
        else re.sub(r" at 0x\w+", "", repr(sorted(map(repr, leaf)) if isinstance(leaf, set | frozenset) else leaf))
        for leaf in jax.tree.leaves(tree)
    ]
