"""Playing with users' code in the loop: stepping from Python where the controller needs it, and raising its faults."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax import Array

from seacordon.assembly.task import Task
from seacordon.control.advice import Advised, deciding_part
from seacordon.control.controller import Controller
from seacordon.episodes.simulator import SimState, controller_rng, sim_observe, sim_reset
from seacordon.plugins.calling import keys_of, raise_faults, try_out
from seacordon.plugins.guidance import NOT_FINITE, AbstractPluginGuidance, Given
from seacordon.plugins.plugin import UnfitError, plugins_in
from seacordon.programs import named_program
from seacordon.runtime import program, unsharded
from seacordon.world.rng import example_rng

Assembled = tuple[Task, Controller]
Block = Callable[[Assembled, Any], tuple[Any, Any]]  # to the state and the rows some steps later


class HostLoop:
    """Stands between one batch of episodes and its compiled blocks. With no plugin, it only passes them on."""

    def __init__(
        self, task: Task, controller: Controller, state: Any, episodes: np.ndarray, asked: np.ndarray, step: Any
    ) -> None:
        """`asked` marks the episodes that count. `step(task, controller, state)` is what a block repeats."""
        self._task, self._episodes, self._asked, self._plugins = task, episodes, asked, plugins_in(task)
        self._whole, part = controller.guidance, deciding_part(controller.guidance)
        self._guidance = part if isinstance(part, AbstractPluginGuidance) else None
        self._observe, self._step = _compiled(step, len(state.tally.steps))
        self._memories: dict[Any, Any] = {}
        self._first = None
        if self._guidance is not None and self._guidance.plugin.traced is None:
            self._first = self._decide(state)  # which shows whether the code can be compiled after all
        self._on_host = self._guidance is not None and not self._guidance.plugin.traced
        # One compiled step then serves every controller that runs in Python.
        self.controller = obeying(controller, Given()) if self._on_host else controller

    def advance(self, block: Block, assembled: Assembled, state: Any, steps: int) -> tuple[Any, Any]:
        state, rows = self._stepwise(assembled, state, steps) if self._on_host else block(assembled, state)
        raise_faults(self._plugins, state)
        if self._guidance is not None and not self._on_host:
            self._refuse_not_finite(
                *unsharded((state.memory[0].failed_at, state.sim.world.fails_at, state.tally.steps))
            )
        return state, rows

    def _stepwise(self, assembled: Assembled, state: Any, steps: int) -> tuple[Any, Any]:
        shards, rows = len(state.tally.steps), []
        for _ in range(steps):
            given, self._first = self._first or self._decide(state), None
            state, row = self._step(
                assembled, state, replace(given, values=np.stack(np.split(given.values, shards, -1)))
            )
            rows.append(row)
        return state, jax.tree.map(lambda *arrays: np.stack(arrays, axis=1), *rows)

    def _decide(self, state: Any) -> Given:
        assert self._guidance is not None
        view, keys, live, time = unsharded(self._observe((self._task, self._whole), state.sim, state.memory))
        when = functools.partial(self._when, time.max())
        given = self._guidance.decide(self._memories, view, keys, live & self._asked, when)
        if len(wrong := np.argwhere(~np.isfinite(given.values))):
            raise self._guidance.plugin.blame(UnfitError(NOT_FINITE), when(*wrong[0, 1:]))
        return given

    def _refuse_not_finite(self, failed_at: np.ndarray, lost_at: np.ndarray, steps: np.ndarray) -> None:
        """A traced controller's fault counts only for a working boat, while its episode lasts."""
        assert self._guidance is not None
        counts = self._asked & (failed_at < np.minimum(lost_at, (steps - 0.5) * float(self._task.physics.step_s)))
        if counts.any():
            boat, world = np.argwhere(counts)[failed_at[counts].argmin()]
            raise self._guidance.plugin.blame(UnfitError(NOT_FINITE), self._when(failed_at[boat, world], boat, world))

    def _when(self, time: float, boat: int, world: int) -> str:
        return f"at {time:.1f} s of episode {self._episodes[world]}, for boat {boat + 1}"


def obeying(controller: Controller, given: Given) -> Controller:
    """With commands that were decided in Python in place of the plugin."""
    whole = controller.guidance
    return replace(controller, guidance=replace(whole, guidance=given) if isinstance(whole, Advised) else given)


def plugins_view(given: tuple[Task, Any], sim: SimState, memory: Any = None) -> tuple[Any, Array, Array, Array]:
    """There is a memory from the first step on, and only an adviser needs it."""
    (task, whole), world = given, sim.world
    live = world.working(task.physics) & ~world.outcome.ended()
    guidance: Any = deciding_part(whole)
    view = guidance.view(whole.briefing(memory and memory[0], sim_observe(task, sim)))
    return view, keys_of(controller_rng(sim)), live, world.time(task.physics)


@functools.cache
def _compiled(step: Callable[..., Any], shards: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def obey(assembled: Assembled, state: Any, given: Given) -> Any:
        task, controller = assembled
        return step(task, obeying(controller, given), state)

    return program(plugins_view, shards), program(obey, shards)


@named_program
def _first_view(task: Task, guidance: AbstractPluginGuidance) -> tuple[Any, Array, Array, Array]:
    return plugins_view((task, guidance), sim_reset(task, example_rng()))


def can_be_compiled(task: Task, controller: Controller) -> bool:
    """Whether the controller is built in, or is a user's own in JAX. Finding that out takes one call of it."""
    guidance = deciding_part(controller.guidance)
    if not isinstance(guidance, AbstractPluginGuidance):
        return True
    if guidance.plugin.traced is None:
        view, keys, live, _ = _first_view(task, guidance)
        try_out(guidance.plugin, (keys, view.setup), view, live)
    return bool(guidance.plugin.traced)
