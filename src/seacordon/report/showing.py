"""Results as pages, and episodes as figure files."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seacordon.errors import InputError
from seacordon.report.episode import Log
from seacordon.report.pages import evaluation_page, run_page, training_page
from seacordon.storage import check_new_file, write_atomic

FIGURE_KINDS = ("gif", "pdf", "png", "svg")


def page(result: Any) -> str:
    """The result of `run`, `evaluate`, `train` or `plan`, or a log, as one HTML document. It plays no episode."""
    if hasattr(result, "fleet"):
        from seacordon.report.planning import plan_page

        return plan_page(result)
    if hasattr(result, "summary"):
        return evaluation_page(result.summary, times={name: own["time_s"] for name, own in result.measures.items()})
    return training_page(result.settings, result.metrics) if hasattr(result, "metrics") else run_page(_log_of(result))


def _log_of(episode: Any) -> Log:
    if not isinstance(log := getattr(episode, "log", episode), Mapping):
        raise InputError(f"expected the result of `run`, or its log, and not {type(episode).__name__}")
    return log


def figure_kind(path: Path) -> str:
    """Refuse a file that could not be written as a figure."""
    if (kind := path.suffix.lower().removeprefix(".")) not in FIGURE_KINDS:
        raise InputError(f"{path}: a figure's name must end in one of .{', .'.join(FIGURE_KINDS)}")
    check_new_file(path)
    return kind


def save_figure(episode: Any, path: str | os.PathLike[str]) -> None:
    """An episode, or the log of one, as an animation (.gif) or as its tracks (.svg, .pdf, .png)."""
    kind = figure_kind(Path(path))
    write_atomic(Path(path), _drawn(_log_of(episode), kind))


def _drawn(log: Log, kind: str) -> bytes:
    if kind == "gif":
        from seacordon.report.frames import gif

        return gif(log)
    from seacordon.report import figures

    if kind == "svg":
        return figures.svg(figures.tracks(log))
    stream = io.BytesIO()
    with figures.style():
        figures.tracks(log).savefig(stream, format=kind, dpi=200)
    return stream.getvalue()
