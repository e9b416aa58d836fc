"""A boat's runs, from logs of any format, in one set of units and conventions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seacordon.errors import InputError, naming
from seacordon.formats.ardupilot_log import read_ardupilot
from seacordon.formats.ardupilot_records import ardupilot_format
from seacordon.formats.boat_log import BoatLog, CommandKind
from seacordon.formats.times import DateOrder
from seacordon.formats.trial_conventions import from_pulses, headings_of
from seacordon.formats.trial_table import read_table

MOST_RUNS = 100


@dataclass(frozen=True)
class SeaTrial:
    """One run, in order of time. A row's commands hold until the next; a position or heading that it lacks is NaN."""

    name: str
    time: np.ndarray  # from the first row, s
    pose: np.ndarray  # [row, 3]: east and north of the first fix [m], and the unwrapped heading [rad]
    commands: np.ndarray  # [row, 2]: thrust [N] and moment [N m], or port and starboard, which are 0 when stopped
    kind: CommandKind
    notes: tuple[str, ...]


def read_sea_trials(
    paths: Sequence[Path],
    columns: Mapping[str, str] | None = None,
    boat: str | None = None,
    dates: DateOrder | None = None,
) -> list[SeaTrial]:
    """The runs of one boat. `columns` names titles that are not recognised, and `boat` picks one of several."""
    if not 1 <= len(paths) <= MOST_RUNS:
        raise InputError(f"give from 1 to {MOST_RUNS} logs, not {len(paths)}")
    logs = [log for path in paths for log in _read(path, columns or {}, boat, dates)]
    _check_poolable(logs)
    headings: dict[str, np.ndarray] = {}
    notes = {log.name: list(log.notes) for log in logs}
    for title in dict.fromkeys(log.heading_title for log in logs):
        alike = [log for log in logs if log.heading_title == title]
        with naming(_named(alike)):
            angles, remarks = headings_of(alike, title)
        for log, angle in zip(alike, angles, strict=True):
            headings[log.name] = angle
            notes[log.name] += remarks
    commands, shared = [log.commands for log in logs], []
    if logs[0].kind == "pulse widths":
        with naming(_named(logs)):
            commands, note = from_pulses(logs, [headings[log.name] for log in logs])
        shared.append(note)
    return [
        SeaTrial(
            log.name,
            log.time,
            np.column_stack([log.place, headings[log.name]]),
            given,
            log.kind,
            (*notes[log.name], *shared),
        )
        for log, given in zip(logs, commands, strict=True)
    ]


def _read(path: Path, columns: Mapping[str, str], boat: str | None, dates: DateOrder | None) -> list[BoatLog]:
    if (kind := ardupilot_format(path)) is None:
        return [read_table(path, columns, boat, dates)]
    with naming(path):
        if columns:
            raise InputError("--column would have no effect: ArduPilot's logs name their own fields.")
        return read_ardupilot(path, kind, boat)


def _check_poolable(logs: Sequence[BoatLog]) -> None:
    if len(logs) > MOST_RUNS:
        raise InputError(f"{_named(logs)}: {len(logs)} runs are too many. A fit takes {MOST_RUNS} at most.")
    seen: dict[bytes, str] = {}
    for log in logs:
        if log.kind != logs[0].kind:
            raise InputError(
                f"{logs[0].name} has {logs[0].kind} and {log.name} has {log.kind}, which share no scale. "
                "Fit them apart."
            )
        if (track := log.place.tobytes()) in seen:
            raise InputError(f"{seen[track]} and {log.name} hold the same run, so neither could test the other.")
        seen[track] = log.name


def _named(logs: Sequence[BoatLog]) -> str:
    return logs[0].name if len(logs) == 1 else f"{logs[0].name} and {len(logs) - 1} more"
