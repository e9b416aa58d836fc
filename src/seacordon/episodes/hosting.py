"""Playing with a user's own parts: stepping from Python where the controller needs it, and raising their faults."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from seacordon.control.calling import parts_in, raise_faults
from seacordon.control.controller import Controller
from seacordon.control.own_guidance import NOT_FINITE, AbstractHosted, Given, OwnGuidance
from seacordon.episodes.scene import look, picture_shapes
from seacordon.parts import UnfitError
from seacordon.runtime import program
from seacordon.scenario.task import Task

Advance = Callable[[Any, Any], tuple[Any, Any]]  # from stages and a state, to the state and rows some steps later


class Host:
    """Stands between `play` and its compiled blocks. With none of the user's code in the loop it does nothing."""

    def __init__(self, task: Task, controller: Controller, step: Callable[..., Any], steps: int) -> None:
        guidance = controller.guidance
        if isinstance(guidance, OwnGuidance):
            guidance = guidance.suited(picture_shapes(task))
        self._guidance, self._step, self._steps = guidance, step, steps
        self._parts, self._step_s = parts_in(task), float(task.physics.step_s)
        # One compiled step then serves every controller that runs in Python.
        self.controller = replace(controller, guidance=Given()) if isinstance(guidance, AbstractHosted) else controller

    def attending(self, block: Advance, episodes: np.ndarray, lanes: np.ndarray) -> Advance:
        """`block` for a batch of `episodes`, of which only those in `lanes` were asked for."""
        asked, guidance = np.isin(np.arange(len(episodes)), lanes), self._guidance
        memories: dict[Any, Any] = {}

        def when(time: float, boat: int, lane: int) -> str:
            return f"at {time:.1f} s of episode {episodes[lane]}, for boat {boat + 1}"

        def from_python(stages: Any, state: Any) -> tuple[Any, Any]:
            assert isinstance(guidance, AbstractHosted)
            shards, rows = len(state.tally.steps), []
            observe, step = _compiled(self._step, shards)
            for _ in range(self._steps):
                view, keys, live, time = _joined(observe((stages[0], guidance), state))
                given = guidance.decide(memories, view, keys, live & asked, functools.partial(when, time.max()))
                state, row = step(stages, state, replace(given, values=np.stack(np.split(given.values, shards, -1))))
                rows.append(row)
            return state, jax.tree.map(lambda *arrays: np.stack(arrays, axis=1), *rows)

        def advance(stages: Any, state: Any) -> tuple[Any, Any]:
            state, rows = (from_python if isinstance(guidance, AbstractHosted) else block)(stages, state)
            raise_faults(self._parts, state)
            if isinstance(guidance, OwnGuidance):
                failed_at, lost_at, steps = _joined(
                    (state.memory[0].failed_at, state.scene.world.fails_at, state.tally.steps)
                )
                counts = asked & (failed_at < np.minimum(lost_at, (steps - 0.5) * self._step_s))
                if counts.any():
                    boat, lane = np.argwhere(counts)[failed_at[counts].argmin()]
                    raise guidance.part.blame(UnfitError(NOT_FINITE), when(failed_at[boat, lane], boat, lane))
            return state, rows

        return advance


def _joined(tree: Any) -> Any:
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array), axis=-1), tree)


@functools.cache
def _compiled(step: Callable[..., Any], shards: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def observe(stages: tuple[Task, AbstractHosted], state: Any) -> Any:
        (task, guidance), world = stages, state.scene.world
        live = world.working(task.physics) & ~world.outcome.ended()
        return guidance.view(look(task, state.scene)), state.memory[0], live, world.time(task.physics)

    def obey(stages: tuple[Task, Controller], state: Any, given: Given) -> Any:
        return step(stages[0], replace(stages[1], guidance=given), state)

    return program(observe, shards), program(obey, shards)
