"""A benchmark's table: its cells once, and then as Markdown, LaTeX and text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from seacordon.episodes.statistics import Estimate
from seacordon.report.formatting import counted, for_terminal

Summary = Mapping[str, Any]
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\N{MINUS SIGN}": "$-$"}
_LATEX |= {mark: f"${mark}$" for mark in "<>|"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def cells(summary: Summary) -> list[list[str]]:
    """The header, a row for each task, and then the scores."""
    controllers, first = summary["controllers"], next(iter(summary["controllers"]))
    columns = {name + f" ({own['runs']} seeds)" * (own["runs"] > 1): own for name, own in controllers.items()}
    differences = {f"{name} less {first}": own["difference"] for name, own in controllers.items() if name != first}

    def row(title: str, pick: Any) -> list[str]:
        return [
            title,
            *(_cell(pick(c)) for c in columns.values()),
            *(_cell(pick(d), "+") for d in differences.values()),
        ]

    rows = [["Task", *columns, *differences]]
    rows += [row(task, lambda own, task=task: own["tasks"][task]) for task in summary["tasks"]]
    rows.append(row("Score", lambda own: own["score"]))
    if any("iqm" in own for own in controllers.values()):
        rows.append(row("Interquartile mean", lambda own: own.get("iqm")))
    return rows


def caption(summary: Summary) -> str:
    episodes = counted(sum(task["episodes"] for task in summary["tasks"].values()), "episode")
    return (
        f"Success in percent on seacordon's suite {summary['suite']}, with 95% intervals, over {episodes} of seed "
        f"{summary['seed']}. The score is the mean of the tasks."
    )


def refusals(summary: Summary) -> Iterator[str]:
    for name, own in summary["controllers"].items():
        for task, reason in own["refused"].items():
            yield f"{name} scores zero on {task}, which it cannot play: {reason}"


def _cell(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "\N{EN DASH}"
    ends: Any = estimate["value"], estimate["low"], estimate["high"]
    value, low, high = (f"{100 * share:{sign}z.1f}".replace("-", "\N{MINUS SIGN}") for share in ends)
    return f"{value} ({low} to {high})"


def markdown(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$!])", r"\\\1", " ".join(text.split()))

    table = cells(summary)
    header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in table)
    lines = "\n".join([header, "|---" + "|--:" * (len(table[0]) - 1) + "|", *rows])
    return "\n\n".join([lines, *map(escaped, (caption(summary), *refusals(summary)))]) + "\n"


def latex(summary: Summary) -> str:
    """It needs the booktabs package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(letter, letter) for letter in " ".join(text.split())).replace("\N{EN DASH}", "--")

    table, tasks = cells(summary), len(summary["tasks"])
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in table)
    body = [r"\toprule", header, r"\midrule", *rows[:tasks], r"\midrule", *rows[tasks:], r"\bottomrule"]
    said = escaped(" ".join([caption(summary), *refusals(summary)]))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{said}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}",
    ]
    return "\n".join([*lines, *body, r"\end{tabular}", r"\end{table}"]) + "\n"


def text(summary: Summary) -> str:
    table = cells(summary)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([title.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for title, *rest in table]
    return for_terminal("\n".join([caption(summary), "", *lines, *refusals(summary)]))
