"""Many small arrays as one. A compiled call pays for each array that it is given, and one world has hundreds."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

LARGEST_PACKED = 4096  # elements; a chart or a forecast is handed over as it is, and never copied

Packed = tuple[Any, ...]  # the 32-bit words of the small arrays, then each large one


@dataclass(frozen=True)
class Packing:
    structure: Any
    forms: tuple[tuple[tuple[int, ...], np.dtype], ...]

    @staticmethod
    def of(tree: Any) -> "Packing":
        leaves, structure = jax.tree.flatten(tree)
        return Packing(structure, tuple((np.shape(leaf), np.dtype(jax.dtypes.result_type(leaf))) for leaf in leaves))

    def pack(self, tree: Any, arrays: Any) -> Packed:
        """`arrays` is `np` or `jnp`."""
        words, large = [], []
        for leaf, (shape, dtype) in zip(jax.tree.leaves(tree), self.forms, strict=True):
            array = arrays.asarray(leaf, dtype)
            if math.prod(shape) > LARGEST_PACKED:
                large.append(array)
            elif array.size:
                words.append((array.astype(np.int32) if dtype.itemsize < 4 else array).ravel().view(np.uint32))
        return arrays.concatenate(words), *large

    def unpack(self, packed: Packed) -> Any:
        words, large, leaves, start = packed[0], iter(packed[1:]), [], 0
        for shape, dtype in self.forms:
            if (size := math.prod(shape)) > LARGEST_PACKED:
                leaves.append(next(large))
                continue
            end = start + size * max(dtype.itemsize // 4, 1)
            own, start = words[start:end], end
            leaves.append((own.view(np.int32).astype(dtype) if dtype.itemsize < 4 else own.view(dtype)).reshape(shape))
        return self.structure.unflatten(leaves)
