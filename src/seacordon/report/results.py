"""Results as pages, and episodes as figure files."""

import html
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TypeGuard

from seacordon.episodes.arrays import Log
from seacordon.errors import InputError
from seacordon.report.pages import run_page
from seacordon.storage.atomic import check_new_file, write_atomic

FIGURE_KINDS = ("gif", "pdf", "png", "svg")


class Result(ABC):
    """What `run`, `evaluate`, `train` and `plan` return. In a notebook it shows itself as its page."""

    @abstractmethod
    def page(self) -> str:
        """One HTML document. Making it plays no episode."""

    def _log_to_draw(self) -> Log | None:
        return None

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's scripts and styles stay apart from the notebook's.
        return (
            f'<iframe title="seacordon report" sandbox="allow-scripts" srcdoc="{html.escape(self.page())}" '
            'style="width: 100%; height: 860px; border: 0; resize: vertical"></iframe>'
        )


def page(result: Result | Log) -> str:
    """The result of `run`, `evaluate`, `train` or `plan`, or a log, as one HTML document. It plays no episode."""
    if isinstance(result, Result):
        return result.page()
    if not _is_log(result):
        raise InputError(
            f"expected the result of `run`, `evaluate`, `train` or `plan`, or a log, and not {type(result).__name__}"
        )
    return run_page(result)


def _is_log(given: object) -> TypeGuard[Log]:
    return isinstance(given, Mapping) and "boat_state" in given


def figure_kind(path: Path) -> str:
    """Refuse a file that could not be written as a figure."""
    if (kind := path.suffix.lower().removeprefix(".")) not in FIGURE_KINDS:
        raise InputError(f"{path}: a figure's name must end in one of .{', .'.join(FIGURE_KINDS)}")
    check_new_file(path)
    return kind


def save_figure(episode: Result | Log, path: str | os.PathLike[str]) -> None:
    """An episode, or the log of one, as an animation (.gif) or as its tracks (.svg, .pdf, .png)."""
    kind = figure_kind(Path(path))
    log = episode._log_to_draw() if isinstance(episode, Result) else episode
    if not _is_log(log):
        raise InputError(f"expected the result of `run`, or its log, and not {type(episode).__name__}")
    write_atomic(Path(path), _drawn(log, kind))


def _drawn(log: Log, kind: str) -> bytes:
    if kind == "gif":
        from seacordon.report.rendering import gif

        return gif(log)
    from seacordon.report import figures

    if kind == "svg":
        return figures.svg(figures.tracks(log))
    stream = io.BytesIO()
    with figures.style():
        figures.tracks(log).savefig(stream, format=kind, dpi=200)
    return stream.getvalue()
