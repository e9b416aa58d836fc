"""Lists of whole numbers as people type them."""

import re
from collections.abc import Iterable

from seacordon.errors import InputError

MOST_NUMBERS = 1000


def whole_numbers(name: str, given: str | int | Iterable[int], least: int, most: int) -> list[int]:
    """From "3..12", "3,6,9", "3..6,9" or numbers, in rising order without repeats."""
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    problem = InputError(
        f"{name} must be whole numbers from {least} to {most:,}, written like 3..12 or 3,6,9, not {given!r}"
    )
    numbers: set[int] = set()
    for part in (text for item in listed for text in str(item).split(",")):
        if not (found := re.fullmatch(r"\s*(\d{1,10})\s*(?:(?:\.\.|-)\s*(\d{1,10})\s*)?", part)):
            raise problem
        first, last = int(found[1]), int(found[2] or found[1])
        if not least <= first <= last <= most:
            raise problem
        if len(numbers) + last - first >= MOST_NUMBERS:
            raise InputError(f"{name} may list at most {MOST_NUMBERS:,} numbers")
        numbers |= set(range(first, last + 1))
    if not numbers:
        raise problem
    return sorted(numbers)
