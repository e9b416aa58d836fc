"""Trained policies on disk."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seacordon.errors import InputError
from seacordon.policies.policy import AbstractPolicy
from seacordon.registry import POLICY_KINDS
from seacordon.storage.tensors import Arrays, read_arrays, read_header, restored, save_tensors

FORMAT = 2
POLICY_FILE, BEST_FILE = "policy.safetensors", "best.safetensors"  # a training folder's last weights, and its best
TARGETS_FILE = "targets.safetensors"  # the best evader, where both sides were trained
SHIPPED = Path(__file__).parent / "shipped"
# Format 1 had a kind for each side's PPO policies. Each is listed with what it adds to the design.
_FORMER_KINDS = {"feed-forward": ("ppo", {}), "evader": ("ppo", {"actions": "evasion"})}


def save_policy(path: Path, policy: AbstractPolicy, stages: Mapping[str, Any], made_by: Mapping[str, Any]) -> None:
    """`stages` are the `[control]` settings that the policy comes with; `made_by` says how it was trained."""
    design = policy.design() | ({"period_s": policy.period_s} if policy.period_s else {})
    header = {"policy": policy.kind, "design": design, "stages": stages, "made_by": made_by}
    save_tensors(path, "weights", FORMAT, header, policy)


def weights_at(path: Path) -> Path:
    """The file that a path stands for: a training folder's best weights, or its last if it has not validated any.

    The best of format 1 were never compared with the last, and an evader's were its worst.
    """
    if not path.is_dir():
        return path
    best = path / BEST_FILE
    return best if best.exists() and read_header(best, "weights", FORMAT)["format"] > 1 else path / POLICY_FILE


def made_by(path: Path) -> dict[str, Any]:
    """The `command` and `steps` of training, and any scores in `validation`."""
    return dict(read_header(path, "weights", FORMAT).get("made_by", {}))


def load_policy(path: Path) -> tuple[AbstractPolicy, dict[str, Any]]:
    """The boats' policy and its stages."""
    policy, stages = load_weights(path)
    if policy.kind_of_action() == "evasion":
        raise InputError(f"{path} steers targets, not boats: use it as targets.policy, with targets.behaviour=learned")
    return policy, stages


def load_weights(path: Path) -> tuple[AbstractPolicy, dict[str, Any]]:
    header = read_header(path, "weights", FORMAT)
    try:
        kind, brought = _FORMER_KINDS.get(header["policy"], (header["policy"], {}))
        cls, stages, design = POLICY_KINDS[kind], dict(header["stages"]), {**header["design"], **brought}
        period_s = float(design.pop("period_s", 0.0))
        if not 0 <= period_s < np.inf:
            raise ValueError(f"a period of {period_s} s")
        like = replace(jax.eval_shape(lambda: cls.new(jax.random.key(0), **design)), period_s=period_s)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{path} holds a policy or features that this release does not know: {error}") from None
    arrays = read_arrays(path, header)
    if header["format"] == 1 and header["policy"] == "recurrent":
        arrays = weights_transposed(arrays)
    policy = restored(like, arrays, path)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(policy)):
        raise InputError(f"{path} holds weights that are not finite")
    return policy, stages


def weights_transposed(arrays: Arrays) -> Arrays:
    """Format 1 held the dense layers of recurrent networks as `[inputs, outputs]`."""
    return {key: a.swapaxes(-1, -2) if key.endswith(".weight") and a.ndim > 1 else a for key, a in arrays.items()}
