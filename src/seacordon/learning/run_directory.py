"""A training folder: settings, checkpoint, metrics and the policy."""

import contextlib
import csv
import io
import json
import math
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.scenario.dotted import flattened
from seacordon.storage.atomic import write_atomic

FORMAT = 1
SETTINGS_FILE, METRICS_FILE = "settings.json", "metrics.csv"
DEFINING = ("method", "seed", "scenario", "train")  # what must not change on resuming

Row = dict[str, float]


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("seacordon", "jax", "jaxlib", "equinox", "optax", "numpy")}
    return {"python": platform.python_version(), **libraries}


def read_settings(folder: Path) -> dict[str, Any] | None:
    """None if training has not begun there."""
    path = folder / SETTINGS_FILE
    if not path.exists():
        return None
    try:
        settings = json.loads(path.read_bytes())
        newer, missing = settings["format"] > FORMAT, [name for name in DEFINING if name not in settings]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if newer or missing:
        raise InputError(f"{path} is from a newer seacordon" if newer else f"{path} is damaged: it has no {missing[0]}")
    shards = settings["train"].get("shards") if isinstance(settings["train"], dict) else None
    if not all(type(count) is int and count > 0 for count in (settings.get("steps"), shards)):
        raise InputError(f"{path} is damaged: steps and train.shards must be whole numbers above 0")
    settings["train"].setdefault("hold_in_use", False)  # the first release stored no period
    if settings["method"] == "evader" and isinstance(env := settings["train"].get("env"), dict):
        env["features"] = env.get("features") or "evader-1"  # and had only one set of features for targets
    return dict(settings)


@contextlib.contextmanager
def recorded(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Write a run's settings. If it fails with nothing to show, they go, and the mended command can have the folder."""
    write_atomic(folder / SETTINGS_FILE, json.dumps({"format": FORMAT, **settings}, indent=2) + "\n")
    try:
        yield
    except Exception:
        if not any(folder.glob("*.safetensors")):
            (folder / SETTINGS_FILE).unlink()
        raise


def check_same_run(folder: Path, stored: dict[str, Any], wanted: dict[str, Any], chosen: dict[str, Any]) -> None:
    """`chosen` has what differs from the defaults. Any other setting that `stored` lacks is newer than it."""
    before, now = (flattened({name: settings[name] for name in DEFINING}) for settings in (stored, wanted))
    keys = (before.keys() | (now.keys() & flattened(chosen).keys())) - {"scenario.description"}
    for key in ["method", *sorted(keys, reverse=True)]:
        if (was := before.get(key, "unset")) != (given := now.get(key, "unset")):
            raise InputError(
                f"cannot resume {folder}: it was trained with {key} = {was}, and this command gives {given}"
            )


def read_metrics(folder: Path) -> dict[str, np.ndarray]:
    """Columns of the metrics file, with NaN where a cell is empty."""
    rows = read_rows(folder)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in (rows[-1] if rows else ())}


def read_rows(folder: Path) -> list[Row]:
    path = folder / METRICS_FILE
    if not path.exists():
        return []
    try:
        with path.open(newline="", encoding="utf-8") as file:
            rows = [{name: float(cell or "nan") for name, cell in row.items()} for row in csv.DictReader(file)]
    except (ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if any(math.isinf(value) for row in rows for value in row.values()):
        raise InputError(f"{path} is damaged: it holds an infinite number")
    return rows


def write_rows(folder: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    table = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    table.writeheader()
    for row in rows:
        table.writerow(
            {name: "" if np.isnan(x) else f"{x:.0f}" if x == int(x) else f"{x:.6g}" for name, x in row.items()}
        )
    write_atomic(folder / METRICS_FILE, text.getvalue())
