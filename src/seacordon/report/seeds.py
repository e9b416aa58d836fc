"""The page of a training that was repeated from several seeds."""

from collections.abc import Sequence

import numpy as np

from seacordon.report import figures
from seacordon.report.pages import Chart, Section, Table, study_page
from seacordon.studies.train import Training


def seeds_page(trainings: Sequence[Training]) -> str:
    runs = {
        f"Seed {done.settings['seed']}": (done.metrics["steps"], 100 * done.metrics["success"]) for done in trainings
    }
    rows = [
        [done.folder.name, done.metrics["steps"][-1], done.metrics["seconds"][-1], done.settings["command"]]
        for done in trainings
    ]
    blocks: list[Chart | Table] = [
        Table(["Folder", "Steps", "Seconds", "Command"], rows, "Each folder has its own page.")
    ]
    if any(np.isfinite(success).any() for _, success in runs.values()):
        blocks.insert(
            0, Chart(figures.curves(runs, "Steps", "Success (%)"), "Success in training, exploration included.")
        )
    title = f"{trainings[0].settings['method']} from {len(trainings)} seeds"
    return study_page(
        title, "Score each folder with `seacordon evaluate`.", [], [Section("Seeds", "", blocks)], kicker="Training"
    )
