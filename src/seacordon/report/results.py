"""The page of `evaluate --out`, which plays some episodes again to show them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from seacordon.report.pages import evaluation_page

if TYPE_CHECKING:
    from seacordon.studies.evaluate import Evaluation


def evaluation_html(result: Evaluation) -> str:
    """The comparison, with a replay for each controller: its first failure, or else the first episode."""
    replays = {}
    for name, found in result.controllers.items():
        episode = found["failures"][0]["episode"] if found["failures"] else 0
        title = f"{name}, episode {episode}" + (" (first failure)" if found["failures"] else "")
        replays[title] = result.replay(name, episode).log
    times: dict[str, Any] = {name: measured["time_s"] for name, measured in result.measures.items()}
    return evaluation_page(result.summary, replays, times)
