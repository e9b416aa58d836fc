"""Writing files so that nothing is ever half-written, or overwritten by mistake."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from seacordon.errors import InputError

PARTIAL = ".partial"


@contextlib.contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """Where to write a file that takes the place of `path` only once it is whole and on the disk."""
    # A folder, since a writer may put temporary files of its own beside the one that it is given.
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}{PARTIAL}")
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
        file.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)


def remove_partials(folder: Path) -> None:
    """What a job left half-written when it was killed. Only the folder's holder may do this."""
    for leftover in folder.glob(f".*{PARTIAL}"):
        shutil.rmtree(leftover, ignore_errors=True)


def check_new_file(path: Path) -> None:
    """Refuse, before any work is done, a file that exists or cannot be made."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name, or remove it.")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
