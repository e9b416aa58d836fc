"""A hull from a boat's logs, tested against dead reckoning on what the fit never saw."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seacordon.errors import InputError, require
from seacordon.programs import own_settings

if TYPE_CHECKING:
    from seacordon.formats.sea_trial import SeaTrial
    from seacordon.formats.times import DateOrder
    from seacordon.sysid.result import HullFit

type Log = str | os.PathLike[str]
HEEDED = 0.9  # the miss with the right commands must be under this share of that with wrong ones
FULL_COMMAND = {"throttles": 1.0, "pulse widths": 400.0}  # a motor controller's usual travel is 400 µs each way


@own_settings()
def fit_hull(
    log: Log | Iterable[Log],
    *,
    length_m: float | None = None,
    mass_kg: float | None = None,
    twin_arm_m: float | None = None,
    boat: str | None = None,
    columns: Mapping[str, str] | None = None,
    dates: DateOrder | None = None,
) -> HullFit:
    """Fit a hull to one or several logs of a boat's position, heading and commands: CSV, .BIN or .tlog."""
    require("tables", "reading a boat's log", "pandas")
    from seacordon.formats.sea_trial import read_sea_trials
    from seacordon.sysid.estimates import Estimator
    from seacordon.sysid.pool import pooled
    from seacordon.sysid.predictions import NEAR_S
    from seacordon.sysid.prior import KnownFigures, prior_of
    from seacordon.sysid.result import result_of
    from seacordon.sysid.selection import choose
    from seacordon.sysid.wiring import rewired

    known = KnownFigures(length_m, mass_kg, twin_arm_m)
    for option, value, most in zip(("--length", "--mass", "--twin-arm"), known, (200, 1e8, 100), strict=True):
        if value is not None and not 0.1 <= value <= most:
            raise InputError(f"{option} must be from 0.1 to {most:g}, not {value}")
    paths = [Path(log)] if isinstance(log, str | os.PathLike) else [Path(each) for each in log]
    trials = read_sea_trials(paths, columns, boat, dates)
    notes = _notes_of(trials)
    pool = pooled(trials, notes)
    if mass_kg is not None and not pool.shafts:
        raise InputError("--mass would have no effect: this log has thrust in newtons, from which the mass is fitted")
    if pool.shafts and mass_kg is None:
        notes.append("Shaft speeds do not show the mass. Without --mass, motion is right but forces are only in scale.")
    pool = rewired(pool, FULL_COMMAND.get(trials[0].kind), notes)
    prior = prior_of(pool, known, notes)
    estimator = Estimator(pool, prior, known)
    try:
        estimator.hull(prior.guess)
    except InputError as error:
        raise InputError(f"no possible hull moves like this: {error}. Check the log's units and --length.") from None

    choice = choose(pool, prior, estimator.possible)
    fit = result_of(choice, estimator, notes)
    missed = f"After {NEAR_S:g} s it misses by {fit.miss():.2f} m where it was not fitted"
    if not fit.miss() < fit.reckoning_miss():
        straight_on = f"{missed}, and carrying straight on misses by {fit.reckoning_miss():.2f} m"
        raise _no_hull("the fit is no better than dead reckoning", straight_on, notes)
    # A hull can beat dead reckoning just by slowing down, whatever it is told.
    if not fit.miss() < HEEDED * choice.misled_m:
        misled = f"{missed}, and by {choice.misled_m:.2f} m with commands from another time"
        raise _no_hull("the commands do not explain the motion", misled, notes)
    return fit


def _no_hull(verdict: str, evidence: str, notes: list[str]) -> InputError:
    advice = "Add runs with turns both ways and changes of speed, and check what was read:"
    return InputError("\n".join([f"{verdict}, so there is no hull. {evidence}. {advice}", *notes]))


def _notes_of(trials: Sequence[SeaTrial]) -> list[str]:
    """Once for what holds for all runs, and by name for the rest."""
    shared = [note for note in trials[0].notes if all(note in trial.notes for trial in trials)]
    return shared + [f"{trial.name}: {note}" for trial in trials for note in trial.notes if note not in shared]
