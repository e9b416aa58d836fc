"""How a reader's advice names its options, which differs with where the user gives them."""

from typing import NamedTuple


class Spelling(NamedTuple):
    """What the user types before a date order, and before ROLE=TITLE."""

    dates: str
    column: str


COMMAND_LINE = Spelling(dates="--dates ", column="--column ")
