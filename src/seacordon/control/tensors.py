"""Pytrees of arrays as safetensors files, with a versioned JSON header. Reading one never runs code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from seacordon.errors import InputError
from seacordon.storage import replacing_path

T = TypeVar("T")


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def save_tensors(path: Path, kind: str, version: int, header: Mapping[str, Any], tree: Any) -> None:
    arrays = {name: np.asarray(leaf, order="C") for name, leaf in _named(tree).items()}
    metadata = {"seacordon": json.dumps({"kind": kind, "format": version, **header})}
    with replacing_path(path) as partial:  # straight to the disk: a replay is too large to copy
        try:
            safetensors.numpy.save_file(arrays, partial, metadata)
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None
        partial.chmod(path.parent.stat().st_mode & 0o666)  # safetensors makes its files private


def read_header(path: Path, kind: str, version: int) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["seacordon"])
        found, found_version = header["kind"], int(header["format"])
    except (SafetensorError, OSError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} file: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path} was not written by seacordon") from None
    if found != kind:
        raise InputError(f"{path} is a {found} file, not a {kind} file")
    if found_version > version:
        raise InputError(f"{path} has {kind} format {found_version}, from a newer seacordon; this one reads {version}")
    return dict(header)


def load_tensors(path: Path, like: T) -> T:
    """The file's arrays in the structure of `like`, whose leaves give the shapes expected."""
    stored, expected = safetensors.numpy.load_file(path), _named(like)
    for name, leaf in expected.items():
        if name not in stored or (stored[name].shape, stored[name].dtype) != (leaf.shape, leaf.dtype):
            raise InputError(f"{path} does not match its own settings: {name} should be {leaf.dtype}{list(leaf.shape)}")
    return jax.tree.unflatten(jax.tree.structure(like), [stored[name] for name in expected])
