"""The page of a training that was repeated from several seeds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seacordon.report import figures
from seacordon.report.pages import Chart, Section, Table, study_page


def seeds_page(trainings: Mapping[str, tuple[Mapping[str, Any], Mapping[str, np.ndarray]]]) -> str:
    """`trainings` holds the settings and the metrics of each, by the name of its folder."""
    runs, rows = {}, []
    for folder, (settings, metrics) in trainings.items():
        runs[f"Seed {settings['seed']}"] = metrics["steps"], 100 * metrics["success"]
        rows.append([folder, metrics["steps"][-1], metrics["seconds"][-1], settings["command"]])
    blocks: list[Chart | Table] = [
        Table(["Folder", "Steps", "Seconds", "Command"], rows, "Each folder has its own page.")
    ]
    if any(np.isfinite(success).any() for _, success in runs.values()):
        blocks.insert(
            0, Chart(figures.curves(runs, "Steps", "Success (%)"), "Success in training, exploration included.")
        )
    title = f"{settings['method']} from {len(trainings)} seeds"
    return study_page(
        title, "Score each folder with `seacordon evaluate`.", [], [Section("Seeds", "", blocks)], kicker="Training"
    )
