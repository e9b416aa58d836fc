"""The operator's choice of targets, among simulated ones or among real vessels."""

from collections.abc import Mapping

import numpy as np

from seacordon.trials import reckoning
from seacordon.trials.feeds import Contact
from seacordon.trials.senses import TARGET

ECHO_M, ECHO_M_S = 8.0, 1.0  # a report so like a boat of the fleet is of that boat
APART_M = 25.0  # a vessel that has once been so far from every boat is none of them


class Selection:
    """`chosen` has the key of the vessel in each of the scenario's places for a target, or None."""

    def __init__(self, count: int, real: bool) -> None:
        self.real, self.simulated = real, [] if real else [f"Target {number + 1}" for number in range(count)]
        self.chosen: list[str | None] = [None] * count
        self._tracked = list(self.chosen)
        self._echoes: dict[str, tuple[float, bool]] = {}  # the time of each contact's last report, and if it was one
        self._strangers: set[str] = set()

    def choose(self, key: str, contacts: Mapping[str, Contact]) -> bool:
        if key not in (contacts if self.real else self.simulated) or key in self.chosen or None not in self.chosen:
            return False
        self.chosen[self.chosen.index(None) if self.real else self.simulated.index(key)] = key
        return True

    def release(self, key: str) -> bool:
        if was_chosen := key in self.chosen:
            self.chosen[self.chosen.index(key)] = None
        return was_chosen

    def mark_tracked(self) -> None:
        """The tracker has taken in the choice as it stands."""
        self._tracked = list(self.chosen)

    def others(self, contacts: Mapping[str, Contact], now: float, boats: np.ndarray) -> dict[str, Contact]:
        """The contacts that are not the fleet's own boats."""
        return {
            key: one for key, one in contacts.items() if key in self.chosen or not self._is_echo(key, one, now, boats)
        }

    def _is_echo(self, key: str, contact: Contact, now: float, boats: np.ndarray) -> bool:
        """It is judged when a report comes, and not as that ages."""
        if not contact.may_be_ours or key in self._strangers:
            return False
        if key not in self._echoes or self._echoes[key][0] != contact.fix.time:
            _, x, y, vx, vy, _ = reckoning.reckoned(contact, now)
            apart, unlike = np.hypot(*(boats[:, :2] - (x, y)).T), np.hypot(*(boats[:, 2:4] - (vx, vy)).T)
            self._echoes[key] = contact.fix.time, bool(np.any((apart < ECHO_M) & (unlike < ECHO_M_S)))
            if apart.min() > APART_M and not reckoning.is_stale(contact, now):
                self._strangers.add(key)
        return self._echoes[key][1]

    def table(self, contacts: Mapping[str, Contact], now: float, last_step: float) -> np.ndarray:
        """With the columns of `TARGET`. A vessel whose news is stale does not count as chosen."""
        table = np.zeros((len(self.chosen), len(TARGET)), np.float32)
        for row, key, before in zip(table, self.chosen, self._tracked, strict=True):
            if not self.real:
                row[TARGET.index("chosen")] = key is not None
            elif (contact := contacts.get(key or "")) is None:
                row[TARGET.index("new")] = True
            else:
                new, trusted = key != before, not reckoning.is_stale(contact, now)
                row[:] = *reckoning.reckoned(contact, now)[1:5], True, new or contact.fix.time > last_step, new, trusted
        return table
