"""The page of a trial, beside the simulator's prediction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seacordon.episodes.arrays import Log
from seacordon.report import figures, palette
from seacordon.report.blocks import Chart, Command, Replay, Section, Table
from seacordon.report.episode import EpisodeView
from seacordon.report.formatting import with_interval
from seacordon.report.pages import study_page
from seacordon.trials.preflight import PARAMETERS

KICKERS = {"real": "Live trial", "stand-in": "Rehearsal with the stand-in", "ardurover": "Rehearsal with ArduRover"}


def expectation(predicted: Mapping[str, Any]) -> str:
    time = f", in a median of {with_interval(predicted['time_s'], 's')}" if predicted["time_s"] else ""
    return (
        f"Of {predicted['episodes']} simulated episodes, {with_interval(predicted['success'], '%')} succeed{time}, "
        f"and {with_interval(predicted['contact'], '%')} have contact."
    )


def trial_page(summary: Mapping[str, Any], log: Log, predicted: Log) -> str:
    seen = "by where the boats truly were" if summary["boats_were"] != "real" else "by the boats' own reports"
    trial = Section("The trial", f"Contact and rings are judged {seen}.", [Replay(log, "The trial, a row each step.")])
    rows = [
        (name, str(one["outcome"][0]), float(one["time"][-1]), _sailed(one))
        for name, one in (("The trial", log), ("Simulated", predicted))
    ]
    beside = Section(
        "Beside the prediction",
        "The simulator starts the boats where they were, with their own limits and the delay that was measured. "
        f"{expectation(summary['predicted'])} The first of them has the trial's seed, and is shown here. "
        + (
            "Its targets are the scenario's, and not the real ones."
            if summary["real_targets"]
            else "A target answers the boats, so the two tracks part once they differ a little."
        ),
        [
            Table(("", "Outcome", "Time (s)", "Sailed by each boat (m)"), rows, "The trial and its simulated twin."),
            Chart(_tracks(log, predicted), "Tracks in the trial (solid) and simulated (dashed). A dot is a start."),
            Replay(predicted, "The simulated episode."),
            Command(str(predicted["command"][0]), "Simulates these limits, from the scenario's own starts."),
        ],
    )
    boats, names = summary["boats"], {setting: name for setting, (name, _) in PARAMETERS.items()}
    links = [(str(number), boat["link"], str(boat["system"]), boat["delay_s"]) for number, boat in enumerate(boats, 1)]
    limits = [(name, *(boat["limits"][setting] for boat in boats)) for setting, name in names.items()]
    blocks = [
        Table(("Boat", "Link", "System ID", "Delay (s)"), links, "The delay is there and back."),
        Table(("Limit", *(f"Boat {row[0]}" for row in links)), limits, "As read from each boat. The tightest counts."),
    ]
    if events := [(event["time_s"], event["text"]) for event in summary["events"]]:
        blocks.append(Table(("Time (s)", "Event"), events, "What the operator did, and what went wrong."))
    title, lead = f"{summary['controller']} on {summary['scenario']}", f"{summary['verdict']}"
    sections = [trial, beside, Section("Boats and events", "", blocks)]
    return study_page(title, lead, [], sections, kicker=KICKERS[summary["boats_were"]])


def _sailed(log: Log) -> float:
    return float(np.linalg.norm(np.diff(log["boat_state"][0, :, :, :2], axis=0), axis=-1).sum(axis=0).mean())


def _tracks(log: Log, predicted: Log) -> Figure:
    with figures.style():
        figure, ax = figures.subplots(1, 1, 4.2)
        for episode, line in ((EpisodeView(log), "-"), (EpisodeView(predicted), "--")):
            targets = np.where(episode["target_present"][..., None], episode["target_position"], np.nan)
            for tracks, name, colour in ((episode["boat_state"], "Boats", 0), (targets, "Targets", 1)):
                style: dict[str, Any] = {"color": palette.colour(colour), "linewidth": 1, "markersize": 4}
                drawn = ax.plot(tracks[..., 0], tracks[..., 1], f"o{line}", markevery=[0], **style)
                drawn[0].set_label(name if line == "-" else f"{name}, simulated")
        ax.set_aspect("equal", "datalim")
        ax.set(xlabel="East (m)", ylabel="North (m)")
        figure.legend(loc="outside lower center", ncols=4)
    return figure
