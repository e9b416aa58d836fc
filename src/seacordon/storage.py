"""Writing files so that nothing is ever half-written, overwritten by mistake, or mixed with another run's."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from seacordon.errors import InputError

MARKER = "seacordon.json"
_LOCK = ".lock"
_PARTIAL = ".partial"
_HELD: ContextVar[frozenset[tuple[Path, str]]] = ContextVar("held", default=frozenset())


@contextlib.contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """Where to write a file that takes the place of `path` only once it is whole and on the disk."""
    # A folder, since a writer may put temporary files of its own beside the one that it is given.
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        scratch.mkdir()
        yield (partial := scratch / path.name)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with replacing_path(path) as partial, partial.open("wb") as file:
        yield file


def write_atomic(path: Path, data: bytes | str) -> None:
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)


def remove_partials(folder: Path) -> None:
    """What a job left half-written when it was killed. Only the folder's holder may do this."""
    for leftover in folder.glob(f".*{_PARTIAL}"):
        shutil.rmtree(leftover, ignore_errors=True)


def check_new_file(path: Path) -> None:
    """Refuse, before any work is done, a file that exists or cannot be made."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name, or remove it.")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


@contextlib.contextmanager
def claim(folder: Path, kind: str, *, resume: bool = False) -> Iterator[Path]:
    """Hold `folder` for one job. It must be new or empty or, with `resume`, hold earlier work of the same kind.

    The holder may claim it again, so a command can keep it until the report is written.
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
    return sorted(name for name in names if name not in (MARKER, _LOCK) and not name.endswith(_PARTIAL))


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
