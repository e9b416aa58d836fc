"""Reading NumPy archives, which may be damaged or from anyone."""

import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

LARGEST_ARCHIVE = 8 * 2**30  # bytes in memory

# What zipfile and NumPy raise between them for a damaged archive, or for the use of an array that is missing or odd.
DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    MemoryError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Every array, by name. It runs no pickled code, and raises one of `DAMAGE` if the file is not whole."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > LARGEST_ARCHIVE:
            raise ValueError(f"it unpacks to over {LARGEST_ARCHIVE // 2**30} GiB")
        return {name: np.asarray(array) for name, array in archive.items()}
