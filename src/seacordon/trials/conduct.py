"""Conducting a trial: what is sent to each boat, and when all must stop."""

from __future__ import annotations

import contextlib
import gc
import math
import queue
import signal
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from seacordon.scenario.schema import Scenario
from seacordon.trials import reckoning, view
from seacordon.trials.engine import Engine, Standing
from seacordon.trials.geofence import Geofence
from seacordon.trials.journal import Journal
from seacordon.trials.selection import Selection
from seacordon.trials.senses import News
from seacordon.trials.shore import Shore
from seacordon.trials.vehicles import LONGEST_DELAY_S, Vehicle
from seacordon.trials.watchdog import Watchdog

STOPPING_S, STOP_EVERY_S = 1.0, 0.1
SHOWN_EVERY_S, SHOWN_EVENTS = 0.2, 8
NOT_FINITE = "Stopped, since the controller gave a number that is not finite."
LONGEST_SILENCE_S = 60.0
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Event(NamedTuple):
    time_s: float
    text: str


class Conduct:
    """Other threads only read `shown` and call `ask`."""

    def __init__(self, shore: Shore, engine: Engine, fence: Geofence, s: Scenario, selection: Selection) -> None:
        assert s.autopilot is not None
        self._shore, self._engine, self._fence, self._s, self._autopilot = shore, engine, fence, s, s.autopilot
        self._selection, self._asked = selection, queue.SimpleQueue[tuple[str, str]]()
        self._troubles: dict[object, str | None] = {}
        self._stopped_at = dict.fromkeys(shore.boats, -math.inf)
        self._started_at = self._stepped_at = self._shown_at = -math.inf
        self._standing: Standing | None = None
        self.starts: np.ndarray | None = None  # of the boats, once the trial has begun
        self.events: list[Event] = []
        self._delays_s: list[float] = []
        self.stopped_by: str | None = None  # why it ended before its time
        self.signal: int | None = None
        self.shown: dict[str, Any] = {}
        self._turned_at, self._written = math.inf, 0

    def ask(self, action: str, target: str = "") -> None:
        """The operator's `start`, `stop`, `choose` or `release`."""
        self._asked.put((action, target))

    def warm_up(self) -> None:
        """Compile all that the trial will call, and let the reports that have piled up meanwhile go by."""
        news = self.news(self._shore.clock.now())
        self._engine.begin(news)
        for _ in range(2):  # a program's results may differ in type from its first inputs
            self._engine.answer(news)
            self._engine.advance(news, news.boats[:, :6])
        self._standing = self._engine.begin(news)
        gc.collect()  # now, so that a full collection is not due in the middle of the trial
        self._listen_for(STOPPING_S)

    def run(self, journal: Journal) -> None:
        """Until the episode ends or is stopped. Whatever ends it, every boat that was steered is told to stop."""
        shore, self._journal = self._shore, journal
        with contextlib.closing(Watchdog([link.wire for link in shore.links], shore.key)) as watchdog:
            try:
                while self.stopped_by is None and not self._has_ended():
                    self._turn()
                    watchdog.feed([boat.station for boat in self._steered()])
            except BaseException as error:
                self._stop_all(f"Stopped by an error: {str(error) or type(error).__name__}")
                raise
            finally:
                self._bring_to_rest()
                watchdog.feed([])
                self._write_events()

    def news(self, now: float) -> News:
        shore, boats = self._shore, self._boat_table(now)
        targets = self._selection.table(shore.contacts, now, self._stepped_at)
        others = list(self._selection.others(shore.contacts, now, boats).values())
        contacts = reckoning.contact_rows(others, now, boats, self._s.boats.contact_m / 2)
        elapsed_s, delay_s = min(now - self._stepped_at, self._s.step_s), max(boat.delay_s for boat in shore.boats) / 2
        return News(boats, targets, contacts, np.float32(elapsed_s), np.float32(delay_s))

    def usual_delay_s(self) -> float:
        """There and back, to the slowest boat."""
        return min(float(np.median(self._delays_s or self._autopilot.delay_s)), LONGEST_DELAY_S)

    def _turn(self) -> None:
        reported, now = self._shore.listen(), self._shore.clock.now()
        if self.starts is not None and now - self._turned_at > reckoning.HELD_S:
            self._stop_all(f"Stopped, since the program hung for {now - self._turned_at:.0f} s.")
        self._turned_at = now
        self._obey(now)
        self._mind_the_contacts(now)
        if self.starts is not None and self.stopped_by is None:
            self._guard(now)
            if now - self._stepped_at >= self._s.step_s - 1e-6:
                self._step(now)
            self._steer([boat for boat in reported if boat.trouble(now) is None], now)
        self._shore.keep_in_touch()
        if now - self._shown_at >= SHOWN_EVERY_S:
            self._shown_at, self.shown = now, self._view(now)
            self._write_events()

    def _obey(self, now: float) -> None:
        while not self._asked.empty():
            action, key = self._asked.get()
            if action == "stop":
                self._stop_all("Stopped by the operator.")
            elif action == "start" and self.starts is None and not self.hindrances(now):
                self._started_at = self._stepped_at = now
                news = self.news(now)
                self._standing, self.starts = self._engine.begin(news), news.boats
                self._selection.mark_tracked()
            elif action == "choose" and self._selection.choose(key, self._shore.contacts):
                self._note(now, f"{key} was chosen.")
            elif action == "release" and self._selection.release(key):
                self._note(now, f"{key} was let go.")

    def hindrances(self, now: float) -> list[str]:
        """Why the trial cannot start now."""
        found, table = [], self._boat_table(now)
        others = self._selection.others(self._shore.contacts, now, table).values()
        for number, (boat, row) in enumerate(zip(self._shore.boats, table, strict=True), 1):
            if trouble := "is outside the fence" if self._is_outside(boat) else boat.trouble(now):
                found.append(f"Boat {number} {trouble}.")
            for one in others:
                if math.dist(row[:2], reckoning.reckoned(one, now)[1:3]) < one.length_m / 2 + self._s.boats.contact_m:
                    found.append(f"Boat {number} is too near {one.label}.")
        return found

    def _guard(self, now: float) -> None:
        for number, boat in enumerate(self._shore.boats, 1):
            trouble = boat.trouble(now)
            if trouble and boat.is_guided():
                self._stop(boat, now)
            done = "It is told to stop, and the others keep clear" if boat.is_guided() else "It is left to its pilot"
            self._note_change(boat, now, trouble and f"Boat {number} {trouble}. {done}.", f"Boat {number} is back.")
            if boat.is_guided() and self._is_outside(boat):
                self._stop_all(f"Stopped, since boat {number} crossed the fence.")
            if boat.age(now) > LONGEST_SILENCE_S:
                self._stop_all(f"Stopped, since boat {number} was silent for {LONGEST_SILENCE_S:g} s.")

    def _mind_the_contacts(self, now: float) -> None:
        for key in filter(None, self._selection.chosen if self._selection.real else ()):
            if (contact := self._shore.contacts.get(key)) is None:
                self._selection.release(key)
                self._note(now, f"{key} is gone, and was let go.")
            else:
                stale = f"{key} is silent, so it is not approached." if reckoning.is_stale(contact, now) else None
                self._note_change(key, now, stale, f"{key} is back.")
        for feed in self._shore.feeds:
            self._note_change(feed, now, feed.complaint, "")

    def _step(self, now: float) -> None:
        news, truth = self.news(now), self._shore.clock.truth()
        news = news._replace(elapsed_s=np.float32(0))
        self._standing = self._engine.advance(news, news.boats[:, :6] if truth is None else truth)
        self._stepped_at += self._s.step_s
        self._selection.mark_tracked()
        self._journal.step(round(self._stepped_at - self._started_at, 3), news.boats, self._standing)
        self._delays_s.append(2 * float(news.delay_s))
        if not self._standing.sound:
            self._stop_all(NOT_FINITE)

    def _steer(self, boats: list[Vehicle], now: float) -> None:
        if not boats or self.stopped_by or self._has_ended():
            return
        orders = self._engine.answer(self.news(now))
        if not np.isfinite(orders).all():
            self._stop_all(NOT_FINITE)
            return
        for boat, order in zip(self._shore.boats, orders.tolist(), strict=True):
            if boat in boats:
                boat.station.order(*order)

    def _stop(self, boat: Vehicle, now: float) -> None:
        if now - self._stopped_at[boat] >= STOP_EVERY_S - 1e-6:
            self._stopped_at[boat] = now
            boat.station.stop()

    def _stop_all(self, why: str) -> None:
        if self.stopped_by is None:
            self.stopped_by = why
            self._note(self._shore.clock.now(), why)

    def _bring_to_rest(self) -> None:
        """The first stop depends on nothing that could have failed. It is repeated, since any one may be lost."""
        for boat in self._steered():
            boat.station.stop()
        self.shown = self.shown | {"ended": self.stopped_by or "The trial has ended."}
        self._listen_for(STOPPING_S)

    def _steered(self) -> list[Vehicle]:
        return [boat for boat in self._shore.boats if self.starts is not None and boat.is_guided()]

    def _write_events(self) -> None:
        """Not as each is noted, since a signal may come in the middle of a write."""
        for event in self.events[self._written :]:
            self._journal.event(*event)
            self._written += 1

    def _listen_for(self, seconds: float) -> None:
        """Any boat that has been steered is told to stop meanwhile."""
        until = self._shore.clock.now() + seconds
        while (now := self._shore.clock.now()) < until:
            for boat in self._steered():
                self._stop(boat, now)
            self._shore.keep_in_touch()
            self._shore.listen()

    @contextlib.contextmanager
    def heeding_signals(self) -> Iterator[None]:
        """Meanwhile they stop the trial, and interrupt nothing."""

        def handle(number: int, _: object) -> None:
            self.signal = number
            self._stop_all(f"Stopped by {signal.Signals(number).name}.")

        in_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, handle) for number in (SIGNALS if in_main else ())}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _has_ended(self) -> bool:
        return self.starts is not None and self._standing is not None and bool(self._standing.ended)

    def _is_outside(self, boat: Vehicle) -> bool:
        return boat.fix is not None and not self._fence.holds(boat.fix.x, boat.fix.y)

    def _boat_table(self, now: float) -> np.ndarray:
        rows = [reckoning.boat_row(boat, now, not boat.trouble(now), self._autopilot) for boat in self._shore.boats]
        return np.array(rows, np.float32)

    def _note(self, now: float, text: str) -> None:
        self.events.append(Event(round(now - self._started_at, 2) if self.starts is not None else 0.0, text))

    def _note_change(self, about: object, now: float, trouble: str | None, mended: str) -> None:
        if self._troubles.get(about) != trouble:
            self._troubles[about] = trouble
            self._note(now, trouble or mended)

    def _view(self, now: float) -> dict[str, Any]:
        """For the operator's page."""
        assert self._standing is not None
        shore, selection, standing, table = self._shore, self._selection, self._standing, self._boat_table(now)
        started = self.starts is not None
        targets = [selection.chosen[team] if started and team >= 0 else None for team in standing.teams.tolist()]
        return {
            "at": now,
            "time_s": now - self._started_at if started else None,
            "hindrances": [] if started else self.hindrances(now),
            "boats": [view.boat(*each, now) for each in zip(shore.boats, table, targets, strict=True)],
            "vessels": view.vessels(selection, selection.others(shore.contacts, now, table), standing, now),
            "discs": standing.discs.tolist(),
            "events": self.events[-SHOWN_EVENTS:],
        }
