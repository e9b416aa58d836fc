"""A training run's metrics as TensorBoard events."""

import contextlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from seacordon.learning.run_directory import Row

FOLDER = "tensorboard"


@contextlib.contextmanager
def event_writer(folder: Path) -> Iterator[Callable[[list[Row]], None]]:
    """A function to give all the rows so far, as often as wanted. A resumed run writes its events anew."""
    from tensorboardX import SummaryWriter

    for earlier in (folder / FOLDER).glob("events.out.tfevents.*"):
        earlier.unlink()
    written = 0
    with SummaryWriter(str(folder / FOLDER), flush_secs=5) as writer:

        def write(rows: list[Row]) -> None:
            nonlocal written
            for row in rows[written:]:
                for name, value in row.items():
                    if name != "steps" and not math.isnan(value):
                        writer.add_scalar(name, value, int(row["steps"]))
            written = len(rows)

        yield write
