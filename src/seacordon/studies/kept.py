"""The results of played cases, kept on disk so that a study that is stopped plays none of them twice."""

import functools
import hashlib
import inspect
import json
import re
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seacordon.control.calling import parts_in
from seacordon.control.controller import Controller
from seacordon.errors import InputError
from seacordon.npz import DAMAGE, read_npz
from seacordon.scenario.load import Loaded
from seacordon.scenario.task import Task
from seacordon.storage import remove_partials, replacing

FORMAT = 1
FOLDER = "cases"

Groups = dict[str, Any]  # each a dict of arrays


class ResultCache:
    """Groups of named arrays by fingerprint, under a folder that the caller has claimed."""

    def __init__(self, claimed: Path) -> None:
        self._folder = claimed / FOLDER
        remove_partials(self._folder)

    def get(self, fingerprint: str) -> Groups | None:
        if not (path := self._folder / f"{fingerprint}.npz").exists():
            return None
        try:
            arrays = read_npz(path)
            if arrays.pop("format") != FORMAT:
                raise ValueError("it has another format")
        except DAMAGE as error:
            raise InputError(f"{path} is damaged ({error}). Remove it, and that case is played again.") from None
        groups: Groups = {}
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = array
        return groups

    def put(self, fingerprint: str, groups: Groups) -> None:
        """Groups and arrays that are None are left out."""
        arrays = {
            f"{group}/{name}": a for group, own in groups.items() for name, a in (own or {}).items() if a is not None
        }
        self._folder.mkdir(exist_ok=True)
        with replacing(self._folder / f"{fingerprint}.npz") as file:
            np.savez(file, format=FORMAT, **arrays)

    def once(self, fingerprint: str, play: Callable[[], Groups]) -> Groups:
        """Always as read from the disk, so that a resumed study sees just what an unbroken one does."""
        if (groups := self.get(fingerprint)) is None:
            self.put(fingerprint, play())
        return groups or self.get(fingerprint) or {}


def fingerprint(scenario: Loaded, task: Task, controller: Controller, *more: object) -> str:
    """Changes with whatever could change a result: settings, files, weights, users' code, the release or `more`."""
    numbers = [zlib.crc32(np.asarray(leaf).tobytes()) for leaf in jax.tree.leaves((task, controller))]
    code = [_identity(code) for code in users_code(task, controller)]
    stages = [type(controller.guidance).__name__, scenario.settings.resolved()]
    text = json.dumps([FORMAT, version("seacordon"), more, numbers, code, stages])
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def users_code(task: Task, controller: Controller) -> list[Any]:
    code, guidance = [part.code for part in parts_in(task)], controller.guidance
    if hasattr(guidance, "part"):
        return [*code, guidance.part.code]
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
