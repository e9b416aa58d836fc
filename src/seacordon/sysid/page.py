"""The page of a fitted hull."""

import math

import numpy as np
from matplotlib.figure import Figure

from seacordon.report import figures, palette
from seacordon.report.blocks import Chart, Section, Table
from seacordon.report.formatting import counted
from seacordon.report.pages import study_page
from seacordon.sysid.fit import HELD_OUT, PREDICTED_S, SETTLING_S, HullFit

POOR = 0.1  # a held-out error that the reader is warned of
SHOWN = 6


def summary(fit: HullFit) -> list[str]:
    """The verdict, as paragraphs."""
    missed = (
        f"On the held-out part of the log, {counted(len(fit.misses), 'prediction')} of {PREDICTED_S:g} s missed by "
        f"{fit.error():.1%} of the distance sailed: {fit.misses.mean():.2f} m on average, and {fit.misses.max():.2f} m "
        "at worst. That includes the noise of the log."
    )
    if fit.error() > POOR:
        missed += " This is a poor fit, or the held-out part is too slow or too noisy to test it."
    unknown = ", ".join(fit.undetermined())
    return [missed, f"The log could not determine: {unknown}." if unknown else "The log determined every coefficient."]


def hull_fit_page(fit: HullFit, log_name: str) -> str:
    shown = np.unique(np.linspace(0, len(fit.misses) - 1, SHOWN).round().astype(int))
    predictions = Section(
        "Predictions",
        f"The fit never saw the last {HELD_OUT:.0%} of the log. Each test finds the boat's state from {SETTLING_S:g} s "
        f"of it, then sails the fitted hull for {PREDICTED_S:g} s on the logged commands alone.",
        [
            Chart(
                _tracks(fit, shown), "Logged positions and the predicted track, in metres east and north of its start."
            ),
            Chart(_headings(fit, shown), "Logged and predicted compass headings in the same tests."),
        ],
    )
    coefficients = Section(
        "Coefficients",
        "A coefficient is determined when its 95% interval is within a quarter of it, and negligible when it shows "
        "it to be near zero. One that is not determined is still the best fit, but others would do as well: trust it "
        "only for manoeuvres like those logged. One that is assumed cannot be seen in such a log.",
        [Table(("Key", "Value", "Within (95%)", "Finding"), fit.estimates, "As written to hull.toml, in SI units.")],
    )
    rows = [
        ("Top speed (m/s)", fit.hull.top_speed()),
        ("Turn rate on the spot (°/s)", math.degrees(fit.hull.turn_rate())),
        ("Steady drift east (m/s)", fit.current[0]),
        ("Steady drift north (m/s)", fit.current[1]),
        ("Compass error, clockwise (°)", -math.degrees(fit.compass_error)),
        ("Scatter left in positions (m)", fit.noise[0]),
        ("Scatter left in headings (°)", math.degrees(fit.noise[1])),
    ]
    day = Table(("What", "Value"), rows, "Drift and compass error belong to the day, and are not in the hull file.")
    log = Section("The log", "\n\n".join([f"The boat is under way for {fit.duration_s:,.0f} s.", *fit.notes]), [day])
    lead, title = "\n\n".join(summary(fit)), f"A hull fitted to {log_name}"
    return study_page(title, lead, [], [predictions, coefficients, log], kicker="Hull")


def _tracks(fit: HullFit, shown: np.ndarray) -> Figure:
    with figures.style():
        figure, axes = _panels(len(shown), 2.5)
        for ax, test in zip(axes, shown, strict=True):
            start = fit.predicted[test, fit.settled, :2]
            logged, predicted = (poses[test, fit.settled :, :2] - start for poses in (fit.measured, fit.predicted))
            ax.plot(*logged.T, ".", color=palette.MUTED, markersize=2.5, label="Logged")
            ax.plot(*predicted.T, "o-", color=palette.colour(0), markevery=[0], markersize=4, label="Predicted")
            ax.set_title(f"From {fit.time[test, fit.settled]:.0f} s: missed by {fit.misses[test]:.1f} m")
            ax.set_aspect("equal", "datalim")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _headings(fit: HullFit, shown: np.ndarray) -> Figure:
    with figures.style():
        figure, axes = _panels(len(shown), 1.7)
        for ax, test in zip(axes, shown, strict=True):
            time = fit.time[test, fit.settled :]
            logged, predicted = (90 - np.degrees(p[test, fit.settled :, 2]) for p in (fit.measured, fit.predicted))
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
