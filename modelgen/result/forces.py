"""The contacts' forces as they are stored: only those that are not zero."""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORCES = ("contact_forces", "friction_forces")
PARTS = ("contact", "sample", "value")
# The fields that stand for them in a file or a pickle.
PACKED = tuple(f"{force}_{part}" for force in FORCES for part in PARTS)
FEW_ZEROS = 2**19  # are not worth a mapping of their own


def mostly_zeros(shape: tuple[int, int]) -> NDArray[Any]:
    """Zeros that take no memory until they are written. Those of NumPy come in pages of 2 MB."""
    if shape[0] * shape[1] <= FEW_ZEROS:
        return np.zeros(shape)
    try:
        memory = mmap.mmap(-1, 8 * shape[0] * shape[1], access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(str(error)) from None
    with suppress(AttributeError, OSError):  # only some kernels have such pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory).reshape(shape)


def packed(run: Mapping[str, Any]) -> dict[str, Any]:
    """A run's fields, with those of `PACKED` for those of `FORCES`."""
    fields = dict(run)
    for force in FORCES:
        dense = np.asarray(fields.pop(force))
        sample, contact = (index.astype(np.uint32) for index in np.nonzero(dense.T))
        parts = contact, sample, dense[contact, sample]
        fields |= {f"{force}_{part}": array for part, array in zip(PARTS, parts, strict=True)}
    return fields


def unpacked(parts: Mapping[str, NDArray[Any]], shape: tuple[int, int]) -> dict[str, Any]:
    """The fields of `FORCES`."""
    fields = {force: mostly_zeros(shape) for force in FORCES}
    for force, dense in fields.items():
        contact, sample, value = (parts[f"{force}_{part}"] for part in PARTS)
        dense[contact, sample] = value
    return fields
