"""A plan's figures: the place with its stations, and the bearings from which intruders got through."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from seacordon.assembly.watch import radars_of
from seacordon.places.loading import site_of
from seacordon.planning import stations
from seacordon.planning.sweep import Case
from seacordon.report import figures, palette
from seacordon.report.areas import draw_areas
from seacordon.report.formatting import counted
from seacordon.report.rendering import WATER, scale_bar_m

ROUTES_SHOWN = 40


def place_map(case: Case) -> Figure:
    """Small enough for its words to be read on a phone."""
    s, reach = case.scenario.settings, 1.12 * case.scenario.settings.farthest_start()
    outlines = site_of(s).outlines if s.place else {}
    with figures.style():
        figure = Figure(figsize=(4.8, 5.1))
        ax = figure.subplots()
        if (radars := radars_of(s)) is not None:
            outlines = outlines | {"radar": radars.outlines()}
            ax.plot(radars.position.x.ravel(), radars.position.y.ravel(), "^", color=palette.INK, label="Radar")
        draw_areas(ax, outlines)
        if s.asset is not None:
            ax.plot(0, 0, "*", color=palette.ALARM, markersize=10, label="Asset")
        if s.asset is not None and s.targets.behaviour != "track":
            routes = stations.intruder_routes(case.task)[:, :ROUTES_SHOWN]
            lines = ax.plot(routes[..., 0], routes[..., 1], color=palette.MUTED, linewidth=0.5, alpha=0.5, zorder=1)
            lines[0].set_label("Ways in")
        if s.boats.start in ("box", "annulus"):
            _draw_stations(ax, stations.described(s))
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal", facecolor=WATER)
        ax.spines[:].set_visible(False)
        _draw_scale(ax, reach)
        figure.legend(loc="outside lower center", ncols=3, columnspacing=1.0, handletextpad=0.4)
    return figure


def _draw_stations(ax: Axes, each: Sequence[Mapping[str, Any]]) -> None:
    east, north = ([station[key] for station in each] for key in ("east_m", "north_m"))
    ax.scatter(east, north, s=190, color=palette.COLOURS[0], edgecolor="white", label="Boats waiting", zorder=3)
    for station, *at in zip(each, east, north, strict=True):
        ax.annotate(station["boats"], (at[0], at[1]), color="white", weight="bold", ha="center", va="center", zorder=4)


def _draw_scale(ax: Axes, reach: float) -> None:
    bar = scale_bar_m(2 * reach)
    end, north = 0.94 * reach, -0.94 * reach
    ax.plot([end - bar, end], [north, north], color=palette.INK, linewidth=2)
    ax.annotate(f"{bar:,g} m", (end, north), (0, 4), textcoords="offset points", ha="right")
    ax.annotate("\N{UPWARDS ARROW} North", (end, -north), ha="right", va="top")


def roses(cases: Sequence[Mapping[str, Any]]) -> Figure:
    figure, axes = figures.subplots(1, len(cases), height=4.0, subplot_kw={"projection": "polar"}, squeeze=False)
    top = max(0.05, *(1.1 * sector["through"]["value"] for case in cases for sector in case["sectors"]))
    with figures.style():
        for ax, case in zip(axes[0], cases, strict=True):
            first, last = np.radians([sector["bearing_deg"] for sector in case["sectors"]]).T
            shares = [sector["through"]["value"] for sector in case["sectors"]]

            ax.bar(first, top, last - first, align="edge", color=palette.COLOURS[5], alpha=0.15)
            ax.bar(first, shares, last - first, align="edge", color=palette.COLOURS[1])
            ax.set(theta_zero_location="N", theta_direction=-1, ylim=(0, top), title=counted(case["boats"], "boat"))
            ax.yaxis.set_major_formatter(PercentFormatter(1.0))
            ax.set_yticks(MaxNLocator(3).tick_values(0, top)[1:-1])
    return figure
