"""The errors that a user can cause or mend."""

import difflib
import importlib.util
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LONGEST_MESSAGE = 3000  # characters; a message may quote a value of any length


class InputError(ValueError):
    """Bad input. The command line prints the message and exits with status 2."""

    def __init__(self, cause: object) -> None:
        message = str(cause)  # Gymnasium raises a worker's error again as InputError(error)
        half = LONGEST_MESSAGE // 2
        super().__init__(message if len(message) <= LONGEST_MESSAGE else f"{message[:half]} ... {message[-half:]}")


class WorkerError(InputError):
    """The cluster failed, whatever the job was."""


class DivergedError(RuntimeError):
    """A loss or a reward stopped being finite. The last checkpoint is still good."""


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put the file's name before any complaint about its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def checked_integer(name: str, value: object, least: int, most: int | None = None) -> int:
    """A Python or NumPy integer within its limits, as an `int`. True and False do not count."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        whole = int(value)
        if least <= whole and (most is None or whole <= most):
            return whole
    limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {limits}, not {value!r}")


def require(extra: str, purpose: str, *packages: str) -> None:
    """Say how to install an extra, if any of its packages is missing."""
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"{purpose} needs the {extra} extra ({', '.join(missing)} not found). "
            f'In a clone of seacordon, run: pip install ".[{extra}]"'
        )


def unknown(kind: str, name: str, known: Iterable[str], *, listing: bool = True) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = sorted(known)
    last = name.lower().rpartition(".")[2]  # of a dotted key, whose table alone is no likeness
    alike = [
        one for one in names if "." not in name or difflib.get_close_matches(last, [one.rpartition(".")[2]], cutoff=0.7)
    ]
    nearest = difflib.get_close_matches(name.lower(), alike, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    choices = f"Choose from: {', '.join(names)}." if listing else ""
    return InputError(f"unknown {kind} {name!r}. {hint}{choices}".strip())
