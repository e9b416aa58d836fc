"""The page of a fitted hull."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from seacordon.report import figures, palette
from seacordon.report.blocks import Chart, Section, Table
from seacordon.report.formatting import counted
from seacordon.report.pages import study_page
from seacordon.sysid.predictions import NEAR_S, PREDICTED_S
from seacordon.sysid.result import HeldOut, HullFit
from seacordon.sysid.selection import FOLDS, WORTH

ROUGH = 0.1  # a held-out error that the reader is warned of
SHOWN = 6
MODELS = {
    "linear": "Linear damping",
    "quadratic": "Quadratic damping, and more mass sideways",
    "calibrated": "The thrust's curve, unequal motors, and the antenna's place",
    "coupled": "Cross-flow drag, and coupled sway and yaw",
}


def summary(fit: HullFit) -> list[str]:
    """The verdict, as paragraphs."""
    hull = (
        f"The hull makes {fit.hull.top_speed():.2f} m/s and turns at {math.degrees(fit.hull.turn_rate()):.0f}°/s on "
        f"the spot. The {fit.model} model is the simplest that the log supports."
    )
    unseen = "runs" if fit.held_out.whole_runs else "parts of the log"
    missed = (
        f"On {unseen} left out of the fit, {counted(len(fit.held_out.near), 'prediction')} missed by "
        f"{fit.miss():.2f} m after {NEAR_S:g} s on average, where dead reckoning missed by "
        f"{fit.reckoning_miss():.2f} m. Over up to {PREDICTED_S:g} s they missed by {fit.error():.1%} of the distance "
        "sailed. Both include the noise of the log."
    )
    if fit.error() > ROUGH:
        missed += " So trust this hull for the next few seconds of a manoeuvre, and not for a whole track."
    unknown = ", ".join(fit.undetermined())
    found = f"The log could not determine: {unknown}." if unknown else "The log determined every coefficient."
    return [hull, missed, found]


def hull_fit_page(fit: HullFit, log_name: str) -> str:
    coefficients = Section(
        "Coefficients",
        "A coefficient is determined when its 95% interval is within a quarter of it, and negligible when it shows "
        "it to be near zero. One that is not determined is still the best fit, but others would do as well: trust it "
        "only for manoeuvres like those logged. One that is not needed is outside the chosen model. One that is "
        "assumed cannot be seen in such a log.",
        [Table(("Key", "Value", "Within (95%)", "Finding"), fit.estimates, "As written to hull.toml, in SI units.")],
    )
    sections = [_predictions(fit), _models(fit), coefficients, _log(fit)]
    return study_page(f"A hull fitted to {log_name}", "\n\n".join(summary(fit)), [], sections, kicker="Hull")


def _predictions(fit: HullFit) -> Section:
    tests = fit.held_out
    shown = _shown(tests)
    return Section(
        "Predictions",
        f"The {'runs are dealt into' if tests.whole_runs else 'log is cut into'} {FOLDS} parts, and each is predicted "
        "by a fit to the others. A prediction finds the boat's state from the track so far, then sails on the logged "
        "commands alone. Those shown range from the best to the worst. The hull file is fitted to all parts.",
        [
            Chart(_tracks(fit, shown), "Logged and predicted positions, in metres east and north of the start."),
            Chart(_headings(tests, shown), "Logged and predicted compass headings in the same tests."),
        ],
    )


def _models(fit: HullFit) -> Section:
    header = "Model", "Adds", f"Miss after {NEAR_S:g} s (m)", "Miss at the end (m)"
    rows: list[tuple[object, ...]] = [("dead reckoning", None, fit.reckoning_miss(), None)]
    rows += [(name + " (chosen)" * (name == fit.model), MODELS[name], *misses) for name, misses in fit.models.items()]
    text = f"Each model holds those above it. The first that predicts within {WORTH:.0%} of the best is chosen."
    return Section("Models", text, [Table(header, rows, "Means over the predictions.")])


def _log(fit: HullFit) -> Section:
    tests, runs = fit.held_out, []
    for number, run in enumerate(fit.runs):
        own = tests.run == number
        misses = [float(miss[own].mean()) if own.any() else None for miss in (tests.near, tests.reckoned)]
        drift = [round(speed, 2) + 0.0 for speed in run.current]
        runs.append((number + 1, Path(run.name).name, round(run.duration_s), *drift, *misses))
    header = "Run", "Log", "Under way (s)", "Drift east (m/s)", "Drift north (m/s)", "Miss (m)", "Dead reckoning's (m)"
    rows = [
        ("Compass error, clockwise (°)", round(-math.degrees(fit.values.compass_error), 1) + 0.0),
        ("Scatter left in positions (m)", fit.noise[0]),
        ("Scatter left in headings (°)", math.degrees(fit.noise[1])),
    ]
    if fit.values.curve != 2:
        rows += [
            ("Power of the command that thrust goes by", fit.values.curve),
            ("Starboard shaft's lead over port's (%)", 200 * fit.values.imbalance),
        ]
    if fit.values.antenna:
        rows.append(("Antenna ahead of the centre (m)", fit.values.antenna))
    tables = [
        Table(header, runs, f"Misses are after {NEAR_S:g} s."),
        Table(("What", "Value"), rows, "These and the drift belong to one boat and day, and are not in the hull file."),
    ]
    return Section("The log", "\n\n".join(fit.notes), list(tables))


def _shown(tests: HeldOut) -> np.ndarray:
    """Evenly by their misses, among the half in which the boat sails furthest."""
    lively = np.flatnonzero(tests.sailed >= np.median(tests.sailed))
    ranked = lively[np.argsort(tests.far[lively])]
    return ranked[np.unique(np.linspace(0, len(ranked) - 1, SHOWN).round().astype(int))]


def _tracks(fit: HullFit, shown: np.ndarray) -> Figure:
    tests = fit.held_out
    with figures.style():
        figure, axes = _panels(len(shown), 2.5)
        for ax, test in zip(axes, shown, strict=True):
            rows, start = slice(tests.last[test] + 1), tests.predicted[test, 0, :2]
            logged, predicted = (poses[test, rows, :2] - start for poses in (tests.measured, tests.predicted))
            ax.plot(*logged.T, ".", color=palette.MUTED, markersize=2.5, label="Logged")
            ax.plot(*predicted.T, "o-", color=palette.colour(0), markevery=[0], markersize=4, label="Predicted")
            origin = f"Run {tests.run[test] + 1}, " if len(fit.runs) > 1 else "From "
            ax.set_title(f"{origin}{tests.start_s[test]:.0f} s: missed by {tests.far[test]:.1f} m")
            ax.set_aspect("equal", "datalim")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _headings(tests: HeldOut, shown: np.ndarray) -> Figure:
    with figures.style():
        figure, axes = _panels(len(shown), 1.7)
        for ax, test in zip(axes, shown, strict=True):
            rows = slice(tests.last[test] + 1)
            time = tests.start_s[test] + tests.seconds[rows]
            logged, predicted = (90 - np.degrees(p[test, rows, 2]) for p in (tests.measured, tests.predicted))
            predicted = np.unwrap(predicted % 360, period=360)
            ax.plot(time, predicted + (logged - predicted + 180) % 360 - 180, ".", color=palette.MUTED, markersize=2.5)
            ax.plot(time, predicted, color=palette.colour(0))
            ax.yaxis.set_major_formatter(lambda degrees, _: f"{degrees % 360:g}°")
        figure.supxlabel("Time in the log (s)", fontsize="medium", color=palette.MUTED)
    return figure


def _panels(count: int, height: float) -> tuple[Figure, np.ndarray]:
    figure, axes = figures.subplots(-(-count // 3), min(count, 3), height, squeeze=False)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.flat[:count]
