"""Training the same thing from several seeds, here or on other machines."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from seacordon.errors import InputError
from seacordon.learning import run_directory
from seacordon.learning.checkpoint import CHECKPOINT_FILE
from seacordon.learning.league_table import LEAGUE_FOLDER
from seacordon.places.loading import lent, site_of
from seacordon.programs import own_settings
from seacordon.scenario.load import Overrides, Source
from seacordon.storage.atomic import write_atomic
from seacordon.storage.folders import locked_folder
from seacordon.studies.ranges import whole_numbers
from seacordon.studies.train import Request, Training
from seacordon.studies.workers import Scheduler, workers_at

if TYPE_CHECKING:
    from seacordon.places.site import Site


@own_settings()
def train_seeds(
    scenario: Source,
    method: str = "ppo",
    *,
    seeds: str | Iterable[int],
    out: str | os.PathLike[str],
    steps: int | None = None,
    resume: bool = False,
    overrides: Overrides = None,
    scheduler: Scheduler = None,
    progress: bool = False,
    tensorboard: bool = False,
) -> list[Training]:
    """A training folder for each seed, named `seed-0` and so on, in `out`. With a scheduler, each seed is one job."""
    request = Request.checked(scenario, method, steps, overrides, tensorboard)
    if tensorboard and scheduler is not None:
        raise InputError("TensorBoard logs would stay on the workers: use either a scheduler or TensorBoard")
    folders = {seed: Path(out) / f"seed-{seed}" for seed in whole_numbers("seeds", seeds, 0, 2**32 - 1)}
    with locked_folder(Path(out), "train seeds", resume=resume), workers_at(scheduler) as workers:
        for folder in Path(out).glob("seed-*"):  # a seed that is added must be of the same training
            if earlier := run_directory.read_settings(folder):
                request.job(folder, earlier["seed"])
        if scheduler is None:
            return [request.train(folder, seed, resume=resume, progress=progress) for seed, folder in folders.items()]
        shared = workers.share((request, request.loaded.settings.place and site_of(request.loaded.settings)))
        jobs = [(shared, seed, workers.share(_contents(folder))) for seed, folder in folders.items()]
        for number, contents in workers.map(_train_remotely, jobs):
            with locked_folder(folder := folders[jobs[number][1]], "train", resume=True):
                _write(folder, contents)
    return [
        Training(folder, run_directory.read_settings(folder) or {}, run_directory.read_metrics(folder))
        for folder in folders.values()
    ]


def _train_remotely(shared: "tuple[Request, Site | None]", seed: int, earlier: dict[str, bytes]) -> dict[str, bytes]:
    request, site = shared
    with tempfile.TemporaryDirectory() as temporary, lent(site):
        (folder := Path(temporary) / f"seed-{seed}").mkdir()
        _write(folder, earlier)
        request.train(folder, seed, resume=True, progress=False)
        return _contents(folder)


def _contents(folder: Path) -> dict[str, bytes]:
    paths = *folder.glob("[!.]*"), *folder.glob(f"{LEAGUE_FOLDER}/[!.]*")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    """The checkpoint goes last, as when training writes it."""
    for name in sorted(contents, key=lambda name: name == CHECKPOINT_FILE):
        within = folder / LEAGUE_FOLDER if name.startswith(f"{LEAGUE_FOLDER}/") else folder
        within.mkdir(exist_ok=True)
        write_atomic(within / Path(name).name, contents[name])
