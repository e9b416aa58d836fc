"""The results of played cases, kept on disk so that a study that is stopped plays none of them twice."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.storage.atomic import remove_partials, replacing
from seacordon.storage.npz import DAMAGE, read_npz

FORMAT = 1
FOLDER = "cases"

Groups = dict[str, Any]  # each a dict of arrays


class ResultCache:
    """Groups of named arrays by fingerprint, under a folder that the caller has locked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / FOLDER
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
