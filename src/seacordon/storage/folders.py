"""Holding an output folder for one job, so that no run overwrites another's work or mixes with it."""

import contextlib
import json
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from seacordon.errors import InputError
from seacordon.storage.atomic import PARTIAL, remove_partials, write_atomic

MARKER = "seacordon.json"
_LOCK = ".lock"
_HELD: ContextVar[frozenset[tuple[Path, str]]] = ContextVar("held", default=frozenset())


@contextlib.contextmanager
def locked_folder(folder: Path, kind: str, *, resume: bool = False) -> Iterator[Path]:
    """Hold `folder` for one job. It must be new or empty or, with `resume`, hold earlier work of the same kind.

    The holder may lock it again, so a command can keep it until the report is written.
    """
    if (job := (folder.resolve(), kind)) in _HELD.get():
        yield folder
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    _check_free(folder, kind, resume)
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another seacordon command is writing to {folder}") from None
    held = _HELD.set(_HELD.get() | {job})
    try:
        _check_free(folder, kind, resume)
        remove_partials(folder)
        write_atomic(folder / MARKER, json.dumps({"format": 1, "kind": kind}) + "\n")
        yield folder
    finally:
        _HELD.reset(held)
        if not _contents(folder):  # the job wrote nothing, so leave no trace, before another job can move in
            with contextlib.suppress(OSError):
                for name in (MARKER, _LOCK):
                    (folder / name).unlink(missing_ok=True)
                if created:
                    folder.rmdir()
        lock.release()


def _contents(folder: Path) -> list[str]:
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    return sorted(name for name in names if name not in (MARKER, _LOCK) and not name.endswith(PARTIAL))


def _check_free(folder: Path, kind: str, resume: bool) -> None:
    contents = _contents(folder)
    if not contents:
        return
    try:
        same_kind = json.loads((folder / MARKER).read_bytes())["kind"] == kind
    except (OSError, ValueError, KeyError, TypeError):
        same_kind = False
    if not (resume and same_kind):
        advice = "Add --resume to continue it, or choose" if same_kind and kind.startswith("train") else "Choose"
        raise InputError(
            f"{folder} already holds other work ({', '.join(contents[:3])}). {advice} another --out folder."
        )
