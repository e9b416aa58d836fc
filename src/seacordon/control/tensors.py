"""Pytrees of arrays as safetensors files, with a versioned JSON header and checksums. Reading one never runs code."""

import json
import zlib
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


def _arrays_crc(arrays: Mapping[str, np.ndarray]) -> int:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, crc)
    return crc


def _header_crc(header: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps({key: value for key, value in header.items() if key != "header_crc"}).encode())


def save_tensors(path: Path, kind: str, version: int, header: Mapping[str, Any], tree: Any) -> None:
    arrays = {name: np.asarray(leaf, order="C") for name, leaf in _named(tree).items()}
    header = {"kind": kind, "format": version, **header, "arrays_crc": _arrays_crc(arrays)}
    metadata = {"seacordon": json.dumps(header | {"header_crc": _header_crc(header)})}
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
    except (SafetensorError, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} file: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path} was not written by seacordon") from None
    if found != kind:
        raise InputError(f"{path} is a {found} file, not a {kind} file")
    if found_version > version:
        raise InputError(f"{path} has {kind} format {found_version}, from a newer seacordon; this one reads {version}")
    if "header_crc" in header and header["header_crc"] != _header_crc(header):
        raise InputError(f"{path} is damaged: its header does not match its checksum")
    return dict(header)


def load_tensors(path: Path, like: T) -> T:
    """The file's arrays in the structure of `like`, whose leaves give the shapes expected."""
    try:
        with safe_open(path, "numpy") as file:
            stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  (it is no dict)
            crc = json.loads(file.metadata()["seacordon"]).get("arrays_crc")
    except (SafetensorError, TypeError, AttributeError) as error:  # the last two for types that NumPy lacks
        raise InputError(f"{path} is damaged: {error}") from None
    if crc is not None and crc != _arrays_crc(stored):
        raise InputError(f"{path} is damaged: its arrays do not match their checksum")
    expected = _named(like)
    for name, leaf in expected.items():
        if name not in stored or (stored[name].shape, stored[name].dtype) != (leaf.shape, leaf.dtype):
            raise InputError(f"{path} does not match its own settings: {name} should be {leaf.dtype}{list(leaf.shape)}")
    return jax.tree.unflatten(jax.tree.structure(like), [stored[name] for name in expected])
