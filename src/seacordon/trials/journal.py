"""A plain record that is written as the trial goes, so that a crash or a flat battery cannot take it."""

import csv
from typing import TextIO

import numpy as np

from seacordon.trials.engine import Standing


class Journal:
    def __init__(self, file: TextIO) -> None:
        self._file, self._table = file, csv.writer(file, lineterminator="\n")
        self._table.writerow(["time_s", "kind", "number", "x_m", "y_m", "heading_rad", "event"])

    def step(self, time_s: float, boats: np.ndarray, standing: Standing) -> None:
        for kind, rows in (("boat", boats[:, [0, 1, 4]]), ("target", standing.targets[:, :2])):
            for number, row in enumerate(rows.astype(float).round(2).tolist(), 1):
                self._table.writerow([time_s, kind, number, *row])
        self._file.flush()

    def event(self, time_s: float, text: str) -> None:
        self._table.writerow([time_s, "event", *[""] * 4, text])
        self._file.flush()
