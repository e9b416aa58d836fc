"""Reproducing a paper's results, as one report."""

import importlib
import os
import shutil
from importlib.metadata import version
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

    It uses the shipped weights and recorded curves, or with `retrain` makes them anew in `out`. It continues from
    whatever an earlier call left there, and a report that is finished stays as it is.
    """
    from seacordon.studies.kept import FOLDER  # here, so that the command line starts without JAX

    name, folder = study.strip().lower(), Path(out)
    if name not in STUDIES:
        raise unknown("study", study, STUDIES)
    report = folder / "report.html"
    with claim(folder, f"reproduce {name}{' --retrain' * retrain}, release {version('seacordon')}", resume=True):
        if not report.exists():
            page = importlib.import_module(STUDIES[name]).report(folder, retrain=retrain, progress=progress)
            write_atomic(report, page)
        shutil.rmtree(
            folder / FOLDER, ignore_errors=True
        )  # they are large, and the report holds what was learned from them
    return report
