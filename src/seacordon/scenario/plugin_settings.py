"""The settings that may name a user's code. Only the command line and Python may give it, and never a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seacordon.errors import InputError
from seacordon.plugins.plugin import Plugin, is_code

BEHAVIOUR, ASSIGNMENT, REWARD = "targets.behaviour", "control.assignment", "train.env.reward"
ROLES = {BEHAVIOUR: "target behaviour", ASSIGNMENT: "assignment rule", REWARD: "reward"}


def plugins_named(overrides: Mapping[str, Any]) -> dict[str, Plugin]:
    return {key: Plugin(ROLES[key], value) for key, value in overrides.items() if key in ROLES and is_code(value)}


def refuse_code(path: Path, settings: Mapping[str, Any]) -> None:
    for key in ROLES.keys() & settings.keys():
        if is_code(settings[key]):
            raise InputError(f"{path}: a file cannot name code. Give it with --set {key}={settings[key]}")
