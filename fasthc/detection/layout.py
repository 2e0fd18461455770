"""Where the samples of an array lie in its memory, whatever its axis and its strides."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from .scores import Scores

SMALL = 1 << 14  # So few scattered scores are copied sooner than they are viewed.
REMEMBERED = 1 << 14  # The most samples whose starts are kept for the next array like this one.
ONE_ROW = np.zeros(1, np.int64)


class Rows(NamedTuple):
    """An array's samples along its last axis. Only a small one with gaps, or reversed, is copied."""

    flat: Scores
    starts: NDArray[np.int64]  # Where each sample begins; it has the shape of the other axes.
    step: int
    length: int
    beside: int  # How many samples at a time lie side by side, and so share their cache lines.


def rows_of(samples: Scores) -> Rows:
    """Locate the samples along the last axis."""
    shape = samples.shape
    locate = _recall if samples.size <= REMEMBERED * shape[-1] else _locate
    span, layout = locate(shape, samples.strides, samples.itemsize)
    if not span:
        return tuple.__new__(Rows, (samples.ravel("K"), *layout))  # Twice as quick as Rows().
    if samples.size <= SMALL:
        return rows_of(samples.copy())
    forward = samples[tuple(slice(None, None, -1 if step < 0 else 1) for step in samples.strides)]
    return Rows(as_strided(forward, (span,), (samples.itemsize,), writeable=False), *layout)


def _locate(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> tuple[int, Any]:
    """Return how many values an array spans, or 0 if it fills them in order; and the rest of `Rows`."""
    steps = [stride // itemsize if size > 1 else 1 for size, stride in zip(shape, strides, strict=True)]
    reach = [step * (size - 1) for size, step in zip(shape, steps, strict=True)]
    starts = np.array(-sum(min(distance, 0) for distance in reach))
    for size, step in zip(shape[:-1], steps, strict=False):
        starts = starts[..., None] + step * np.arange(size)
    starts.flags.writeable = False
    beside = shape[-2] if steps[-2:-1] == [1] else 1
    axes = sorted((step, size) for size, step in zip(shape, steps, strict=True) if size > 1)
    dense = all(step == math.prod(size for _, size in axes[:i]) for i, (step, _) in enumerate(axes))
    return 0 if dense else 1 + sum(map(abs, reach)), (starts, steps[-1], shape[-1], beside)


_recall = functools.lru_cache(maxsize=16)(_locate)
