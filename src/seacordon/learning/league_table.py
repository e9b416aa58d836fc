"""Who beats whom in a league, and what follows from that: the odds of meeting, who leaves, and who is best."""

from __future__ import annotations

import json
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from seacordon.errors import InputError
from seacordon.storage.atomic import write_atomic

FORMAT = 1
LEAGUE_FOLDER = "league"
LEAST_ODDS = 0.05  # added to each opponent's share of wins, so that none is forgotten


@dataclass(frozen=True)
class LeagueTable:
    """The boats' success in each pairing. Trained members are named by their round, as "3", and come oldest first."""

    boats: list[str]
    scripted: list[str]
    evaders: list[str]
    success: dict[str, dict[str, float]]  # by the boats' name, and then the targets'

    def targets(self) -> list[str]:
        return self.scripted + self.evaders

    def joined(self, name: str, match: Callable[[str, str], float]) -> LeagueTable:
        """With a new member on each side, and the result of every new pairing."""
        boats, evaders = [*self.boats, name], [*self.evaders, name]
        known: dict[str, dict[str, float]] = self.success | {name: {}}
        success = {
            own: {
                other: known[own][other] if other in known[own] else match(own, other)
                for other in self.scripted + evaders
            }
            for own in boats
        }
        return LeagueTable(boats, self.scripted, evaders, success)

    def trimmed(self, size: int) -> LeagueTable:
        """Without the weakest of each side's past members, if it has more than `size`."""
        boats, evaders = list(self.boats), list(self.evaders)
        if len(boats) > size:
            boats.remove(min(boats[:-1], key=self._boats_merit))
        if len(evaders) > size:
            evaders.remove(min(evaders[:-1], key=self._evader_merit))
        success = {own: {other: self.success[own][other] for other in self.scripted + evaders} for own in boats}
        return LeagueTable(boats, self.scripted, evaders, success)

    def best_boats(self) -> str:
        """Those with the best worst case, and then the best mean. A tie goes to the newer."""
        return max(reversed(self.boats), key=self._boats_merit)

    def best_evader(self) -> str:
        """The one that leaves the boats the least success on average. A tie goes to the newer."""
        return max(reversed(self.evaders), key=self._evader_merit)

    def odds_of_targets(self) -> dict[str, float]:
        """Of meeting the newest boats: the share of episodes that each wins against them, and a little more."""
        return {name: 1 - success + LEAST_ODDS for name, success in self.success[self.boats[-1]].items()}

    def odds_of_boats(self) -> dict[str, float]:
        """Likewise, of meeting the newest evader."""
        return {name: self.success[name][self.evaders[-1]] + LEAST_ODDS for name in self.boats}

    def standings(self) -> dict[str, Any]:
        """As plain data, for reports."""
        return asdict(self) | {"best_boats": self.best_boats(), "best_evader": self.best_evader()}

    def scores(self, boats: str) -> dict[str, float]:
        worst, mean = self._boats_merit(boats)
        return {"success": mean, "worst": worst}

    def _boats_merit(self, name: str) -> tuple[float, float]:
        results = list(self.success[name].values())
        return min(results), statistics.fmean(results)

    def _evader_merit(self, name: str) -> float:
        return -statistics.fmean(self.success[boats][name] for boats in self.boats)


def member_file(folder: Path, side: str, name: str) -> Path:
    return folder / LEAGUE_FOLDER / f"{side}-{name}.safetensors"


def _table_file(folder: Path, round_: int) -> Path:
    return folder / LEAGUE_FOLDER / f"table-{round_}.json"


def write_league(folder: Path, round_: int, table: LeagueTable) -> None:
    write_atomic(_table_file(folder, round_), json.dumps({"format": FORMAT, **asdict(table)}) + "\n")


def read_league(folder: Path, round_: int) -> LeagueTable:
    """As it stood at the end of that round."""
    path = _table_file(folder, round_)
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format") > FORMAT:
            raise ValueError("it is from a newer seacordon")
        table = TypeAdapter(LeagueTable).validate_python(stored)
        if not all(0 <= table.success[own][other] <= 1 for own in table.boats for other in table.targets()):
            raise ValueError("a rate of success is not between 0 and 1")
        if not all(name.isdecimal() for name in (table.boats[-1], table.evaders[-1], *table.boats, *table.evaders)):
            raise ValueError("a member is not named by its round")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"cannot read the league's table {path}: {error}") from None
    return table
