"""Reproducing a paper's results, as one report."""

import importlib
import os
from pathlib import Path

from seacordon.errors import unknown
from seacordon.storage import claim, write_atomic

# Each module has `report(folder, *, retrain, progress) -> str`, which returns the page.
STUDIES = {
    "encirclement": "seacordon.report.encirclement",
    "interception": "seacordon.report.interception",
}


def reproduce(study: str, *, out: str | os.PathLike[str], retrain: bool = False, progress: bool = False) -> Path:
    """Set a paper's claims beside our measurements, and return the path of the report.

    It uses the shipped weights and recorded curves. With `retrain` it makes them anew in `out`, and continues from
    whatever an earlier call left there.
    """
    name, folder = study.strip().lower(), Path(out)
    if name not in STUDIES:
        raise unknown("study", study, STUDIES)
    with claim(folder, f"reproduce {name}" + " --retrain" * retrain, resume=retrain):
        page = importlib.import_module(STUDIES[name]).report(folder, retrain=retrain, progress=progress)
        write_atomic(folder / "report.html", page)
    return folder / "report.html"
