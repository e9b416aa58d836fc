"""Compiled programs on disk. A file that is damaged, or cannot be written, only costs a compilation."""

import contextlib
import os
import zlib
from pathlib import Path

import platformdirs

MOST_BYTES = 2**30
_CHECK_BYTES = 4


class ProgramStore:
    # Whether a program may be found by its name and the stamp of our source, without tracing it. Only the command
    # line sets this: elsewhere, anything may have been patched since it was imported.
    trusts_the_source = False

    def __init__(self, within: str | None) -> None:
        own = platformdirs.user_cache_path("seacordon") / "programs"
        self._folder = own if within is None else Path(within) / "seacordon"

    def get(self, key: str) -> bytes | None:
        try:
            stored = (path := self._folder / key).read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        check, content = stored[:_CHECK_BYTES], stored[_CHECK_BYTES:]
        return content if content and check == _check_of(content) else None

    def put(self, key: str, content: bytes) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / key).write_bytes(_check_of(content) + content)  # half of it would fail the check
            self._drop_the_least_used()

    def _drop_the_least_used(self) -> None:
        kept = 0
        for entry in sorted(os.scandir(self._folder), key=lambda entry: entry.stat().st_mtime, reverse=True):
            kept += entry.stat().st_size
            if kept > MOST_BYTES:
                Path(entry).unlink(missing_ok=True)


def _check_of(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)
