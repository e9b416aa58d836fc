"""A trial from end to end: the links, the checks, the conduct, and the record."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.controllers import Choice, check_choice, name_of
from seacordon.episodes.arrays import Log
from seacordon.episodes.log import check_size, make_log, save_episode
from seacordon.episodes.rollout import Played
from seacordon.errors import InputError
from seacordon.programs import own_settings
from seacordon.report.results import Result
from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.scenario.load import Loaded, Overrides, Source, load
from seacordon.sensing.fence import Fence
from seacordon.storage.atomic import write_atomic
from seacordon.storage.folders import locked_folder
from seacordon.studies.evaluate import Episode
from seacordon.trials import preflight
from seacordon.trials.conduct import Conduct
from seacordon.trials.engine import Engine
from seacordon.trials.geofence import Geofence
from seacordon.trials.journal import Journal
from seacordon.trials.mavlink import read_key
from seacordon.trials.operator import OperatorPage
from seacordon.trials.page import KICKERS, expectation, trial_page
from seacordon.trials.prediction import Predictor
from seacordon.trials.rehearsal.staging import Rehearsal
from seacordon.trials.selection import Selection
from seacordon.trials.shore import Shore, WallClock
from seacordon.trials.vehicles import Vehicle
from seacordon.trials.view import scene
from seacordon.trials.wires import Address
from seacordon.world.rng import checked_seed

MOST_BOATS = 16
FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Trial(Result):
    """`summary` is the JSON document, and `predicted` the log of the same episode in the simulator."""

    summary: dict[str, Any]
    log: Log
    predicted: Log
    signal: int | None = None  # that stopped it

    @property
    def success(self) -> bool:
        return bool(self.summary["success"])

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def to_json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False)

    def page(self) -> str:
        return trial_page(self.summary, self.log, self.predicted)

    def _log_to_draw(self) -> Log:
        return self.log

    def __repr__(self) -> str:
        return f"Trial({self.summary['verdict']!r})"


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@own_settings()
def live(
    scenario: Source,
    controller: Choice = "learned",
    *,
    out: FilePath,
    links: Sequence[str] = (),
    rehearse: bool = False,
    fence: FilePath | None = None,
    origin: tuple[float, float] | None = None,
    target_links: Sequence[str] = (),
    feeds: Sequence[str] = (),
    key: FilePath | None = None,
    ardurover: FilePath | None = None,
    speedup: float | None = None,
    faults: Sequence[str] = (),
    port: int = 0,
    seed: int = 0,
    overrides: Overrides = None,
    say: Callable[[str], None] = _say,
) -> Trial:
    """Steer the boats at `links` once the operator says so, or `rehearse` with simulated ones.

    Targets are simulated, unless `target_links` (MAVLink) or `feeds` (NMEA) bring real ones. `origin` is a longitude
    and a latitude. `say` is given the address of the operator's page, among other news.
    """
    boat_links, *others = ([Address.of(text) for text in texts] for texts in (links, target_links, feeds))
    _check_options(
        bool(links), rehearse, fence, {"--ardurover": ardurover, "--speedup": speedup, "--fault": faults or None}
    )
    loaded, seed = _steered_from_ashore(scenario, overrides), checked_seed(seed)
    check_choice(controller)
    s, secret = loaded.settings, read_key(Path(key)) if key else None
    geofence, selection = (
        Geofence.of(Path(fence) if fence else None, origin, s),
        Selection(s.targets.count, any(others)),
    )
    predictor = Predictor(controller, seed, Fence.of_edges(geofence.edges()))
    rehearsal = Rehearsal(s, seed, geofence.frame, secret, ardurover, speedup, faults) if rehearse else None
    boats_were = "real" if links else "ardurover" if ardurover else "stand-in"

    with locked_folder(Path(out), "live") as folder:
        with OperatorPage(port) as page, contextlib.ExitStack() as stack:
            say("Launching the simulated boats." if rehearsal else "Listening for the boats.")
            boat_links = stack.enter_context(rehearsal).addresses if rehearsal else boat_links
            shore = stack.enter_context(Shore(rehearsal or WallClock(), geofence.frame, secret))
            shore.open(
                boat_links,
                others[0],
                others[1],
                s.sensors.radars[0].position if s.sensors and s.sensors.radars else None,
            )
            preflight.muster(shore, s.boats.count)
            preflight.check_speed(shore.boats, s)

            say("The boats answer. Simulating them with their own limits, and compiling.")
            loaded = load(loaded, preflight.as_settings(shore.boats))
            task, chain = predictor.assembled(loaded)
            engine = Engine(task, chain, loaded.settings, seed, selection.real)
            conduct = Conduct(shore, engine, geofence, loaded.settings, selection)
            expected = expectation(predictor.checked(loaded, conduct.news(shore.clock.now()).boats))
            conduct.warm_up()
            if rehearsal:
                _start_by_itself(conduct, rehearsal, selection)

            named = {"name": loaded.name, "controller": name_of(controller), "kicker": KICKERS[boats_were]}
            url = stack.enter_context(page.serving(conduct, **named, scene=scene(s, geofence) | {"expected": expected}))
            say(f"{expected}\nOperator's page: {url}")
            stack.enter_context(conduct.heeding_signals())
            journal = Journal(stack.enter_context((folder / "journal.csv").open("w", encoding="utf-8")))
            try:
                conduct.run(journal)
            finally:
                if conduct.starts is not None:
                    played = engine.played(conduct.news(shore.clock.now()))
                    log = make_log(loaded, task, name_of(controller), seed, [played]) | {"fence": geofence.outline()}
                    save_episode(folder, log := _as_it_ended(log, played, conduct.stopped_by))
        if conduct.starts is None:
            (folder / "journal.csv").unlink()
            raise InputError(f"{conduct.stopped_by} The trial had not started, and no boat was sent an order.")

        measured = load(loaded, {"autopilot.delay_s": round(conduct.usual_delay_s(), 2)})
        twin = predictor.first_episode(measured, conduct.starts)
        summary = Episode(log).summary | {
            "boats_were": boats_were,
            "real_targets": selection.real,
            "boats": [_described(boat) for boat in shore.boats],
            "events": [event._asdict() for event in conduct.events],
            "predicted": predictor.summary(measured, conduct.starts) | {"twin": Episode(twin).summary},
            "report": str(folder / "report.html"),
        }
        trial = Trial(summary, log, twin, conduct.signal)
        write_atomic(folder / "trial.json", trial.to_json() + "\n")
        write_atomic(folder / "report.html", trial.page())
    return trial


def _check_options(has_links: bool, rehearse: bool, fence: object, for_rehearsals: dict[str, object]) -> None:
    if has_links == rehearse:
        raise InputError("give either --link for the boats, or --rehearse")
    if has_links and fence is None:
        raise InputError("real boats need a geofence: give --fence, a file with a polygon round the water they may use")
    for option, value in for_rehearsals.items():
        if has_links and value is not None:
            raise InputError(f"{option} would have no effect: it applies only with --rehearse")


def _steered_from_ashore(scenario: Source, overrides: Overrides) -> Loaded:
    loaded = load(scenario, overrides)
    s = loaded.settings
    if s.control.safety is False:
        raise InputError("control.safety = false: the safety filter cannot be turned off for real boats")
    if s.links is not None and not s.links.centre:
        raise InputError("links.centre = false: live boats are steered from the shore, which is a centre")
    if s.boats.count > MOST_BOATS:
        raise InputError(f"boats.count is {s.boats.count}, and live steers {MOST_BOATS} at most")
    check_size(loaded, 1)
    return load(
        loaded,
        {"control.safety": True} | ({} if s.autopilot else {"autopilot.delay_s": AutopilotSettings().delay_s[0]}),
    )


def _start_by_itself(conduct: Conduct, rehearsal: Rehearsal, selection: Selection) -> None:
    if hindrances := conduct.hindrances(rehearsal.now()):
        raise InputError(f"the rehearsal cannot start. {' '.join(hindrances)}")
    for key in selection.simulated:
        conduct.ask("choose", key)
    conduct.ask("start")
    rehearsal.begin()


def _as_it_ended(log: Log, played: Played, stopped_by: str | None) -> Log:
    if "target_state" not in log:  # real targets, of which only the track is known
        log.pop("target_hull_size", None)
    if stopped_by is None or played.tally.outcome.ended().all():
        return log
    touched = bool(played.tally.outcome.touched.any())
    verdict = f"{log['verdict'][0]} {stopped_by}" if touched else stopped_by
    return log | {"outcome": np.array(["contact" if touched else "stopped"]), "verdict": np.array([verdict])}


def _described(boat: Vehicle) -> dict[str, Any]:
    link, limits = str(boat.station.link.wire.address), preflight.limits_of(boat)
    return {"link": link, "system": boat.station.system, "delay_s": round(boat.delay_s, 3), "limits": limits}
