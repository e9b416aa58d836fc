"""Checkpoints: each learner under explicit keys, and the worlds that it was collecting from.

The learners always come back whole. The worlds are the simulator's state, which may differ from release to release, so
they are stored by position under a checksum of their layout. Where that is not the present one, they start afresh.
"""

import zlib
from pathlib import Path
from typing import Any

import jax

from seacordon.learning.migration import from_format_1
from seacordon.learning.runner import Runner, RunnerState
from seacordon.runtime import placed
from seacordon.storage.tensors import read_arrays, read_header, restored, save_tensors

FORMAT = 2
CHECKPOINT_FILE = "checkpoint.safetensors"


def save_checkpoint(folder: Path, header: dict[str, Any], runners: list[Runner], states: list[RunnerState]) -> None:
    stacks = [state.stacks for state in states]
    tree = {"learners": _learners(runners, states), "worlds": jax.tree.leaves(stacks)}
    save_tensors(folder / CHECKPOINT_FILE, "checkpoint", FORMAT, header | {"layout": _layout(stacks)}, tree)


def checkpoint_header(folder: Path) -> dict[str, Any] | None:
    path = folder / CHECKPOINT_FILE
    return read_header(path, "checkpoint", FORMAT) if path.exists() else None


def load_checkpoint(folder: Path, header: dict[str, Any], runners: list[Runner]) -> list[RunnerState]:
    path, shards = folder / CHECKPOINT_FILE, runners[0].shards
    arrays, like = read_arrays(path, header), [jax.eval_shape(runner.start) for runner in runners]
    if header["format"] == 1:
        arrays = from_format_1(arrays, [_key(runner) for runner in runners])
    stored = restored({"learners": _learners(runners, like)}, arrays, path)["learners"]
    learners = [stored[_key(runner)] for runner in runners]

    stacks = [state.stacks for state in like]
    if header.get("layout") == _layout(stacks):
        leaves = restored({"worlds": jax.tree.leaves(stacks)}, arrays, path)["worlds"]
        stacks = jax.tree.unflatten(jax.tree.structure(stacks), leaves)
    else:
        stacks = [runner.start_worlds(header["steps"]) for runner in runners]  # no world has come so far
        learners = [jax.vmap(r.spec.learner.interrupted)(own) for r, own in zip(runners, learners, strict=True)]
    return placed(list(map(RunnerState, learners, stacks)), shards, split=True)


def _key(runner: Runner) -> str:
    return runner.spec.name or "main"


def _learners(runners: list[Runner], states: list[RunnerState]) -> dict[str, Any]:
    return {_key(runner): state.learner for runner, state in zip(runners, states, strict=True)}


def _layout(stacks: Any) -> int:
    leaves = jax.tree.leaves_with_path(stacks)
    return zlib.crc32("".join(f"{jax.tree_util.keystr(path)}{a.dtype}{a.shape}" for path, a in leaves).encode())
