"""Stages chosen by a number, so that a study's variants share one compiled program."""

from typing import Any

from seacordon.control.autopilot import Autopilot
from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.control.pipeline import AbstractCompensator
from seacordon.sensing.picture import Picture
from seacordon.world.batch import tree_where


def _pick(chosen: Any, commands: list[Command]) -> Command:
    picked = commands[0]
    for number, command in enumerate(commands[1:], 1):
        picked = tree_where(chosen == number, command, picked)
    return picked


class OneGuidance(AbstractGuidance):
    """One of several laws that have no memory and give the same kind of command."""

    options: tuple[AbstractGuidance, ...]
    chosen: Any

    def act(self, memory: None, picture: Picture) -> tuple[None, Command]:
        return None, _pick(self.chosen, [option.act(None, picture)[1] for option in self.options])


class OneCompensator(AbstractCompensator):
    """Number 0 leaves the command as it is, and the options follow from 1."""

    options: tuple[AbstractCompensator, ...]
    chosen: Any

    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        return _pick(self.chosen, [command, *(option(picture, command, autopilot) for option in self.options)])
