"""Results as pandas tables."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from seacordon.episodes.arrays import Log
from seacordon.episodes.log import tracks_csv
from seacordon.episodes.metrics import Measures
from seacordon.errors import require

DataFrame = Any  # pandas's, which is an extra


def pandas() -> Any:
    require("tables", "a table of results", "pandas")
    import pandas

    return pandas


def of_controllers(controllers: Mapping[str, Mapping[str, Any]]) -> DataFrame:
    def row(found: Mapping[str, Any]) -> dict[str, float]:
        estimates = {name: own for name, own in found.items() if isinstance(own, dict) and "value" in own}
        estimates |= {f"{name}_difference": own for name, own in found.get("difference", {}).items() if own}
        ends = {"value": "", "low": "_low", "high": "_high"}
        return {name + suffix: own[end] for name, own in estimates.items() for end, suffix in ends.items()}

    table = pandas().DataFrame([row(found) for found in controllers.values()], list(controllers), dtype=float)
    # A controller that never succeeds has no time, which must not take the column away.
    return table.reindex(columns=table.columns.union(["time_s", "time_s_low", "time_s_high"], sort=False)).rename_axis(
        "controller"
    )


def of_episodes(measures: Mapping[str, Measures]) -> DataFrame:
    tables = {
        name: pandas().DataFrame({metric: np.asarray(values) for metric, values in own.items() if values is not None})
        for name, own in measures.items()
    }
    return pandas().concat(tables, names=["controller", "episode"]).reset_index()


def of_tracks(log: Log) -> DataFrame:
    return pandas().read_csv(io.StringIO(tracks_csv(log)), dtype={"target": "Int64"})
