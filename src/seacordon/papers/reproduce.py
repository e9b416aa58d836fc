"""Reproducing a paper's results, as one report."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path

from seacordon.programs import own_settings
from seacordon.registry import STUDIES
from seacordon.storage.atomic import write_atomic
from seacordon.storage.cache import FOLDER
from seacordon.storage.folders import locked_folder


@own_settings()
def reproduce(study: str, *, out: str | os.PathLike[str], retrain: bool = False, progress: bool = False) -> Path:
    """Set a paper's claims beside our measurements, and return the path of the report.

    It uses the shipped weights and recorded curves, or with `retrain` makes them anew in `out`. It continues from
    whatever an earlier call left there, and a report that is finished stays as it is.
    """
    name, folder = study.strip().lower(), Path(out)
    make_page = STUDIES.named(name)
    report = folder / "report.html"
    with locked_folder(
        folder, f"reproduce {name}{' --retrain' * retrain}, release {version('seacordon')}", resume=True
    ):
        if not report.exists():
            write_atomic(report, make_page(folder, retrain=retrain, progress=progress))
        # The played cases are large, and the report holds what was learned from them.
        shutil.rmtree(folder / FOLDER, ignore_errors=True)
    return report
