"""What a long command says when it is stopped."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def resumable(out: Path | None, option: str = "") -> Iterator[None]:
    """After Ctrl-C or a failed write, say how to go on from what is in `out`."""
    try:
        yield
    except (KeyboardInterrupt, OSError):
        if out and out.is_dir():
            again = f"Repeat the command with {option}" if option else "Repeat the command"
            print(f"Stopped. The work saved so far is in {out}. {again} to continue.", file=sys.stderr)
        raise
