"""The statistics of any span of a model's replicates, each a function of the seed and its number."""

import math
import numbers
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import METHODS, check_choice, check_method, check_number, pair_methods
from ..detection.scratch import empty_aligned
from ..jobs.crew import GRAIN
from ..kernels import few, samples, tree
from ..kernels.compiler import unchecked
from ..kernels.methods import Method, last_rank
from ..kernels.tangents import shape_of
from . import tables
from .models import KernelMixture, MixtureModel
lazy from ..detection.maxima import find_maxima
lazy from ..detection.scores import check_scale
lazy from ..detection.statistic import unpacked

Floats = NDArray[np.float64]
Model = MixtureModel | Callable[[np.random.Generator], ArrayLike]
Score = Callable[[Floats], float]
Statistic = Method | str | Score  # The only string is LIKELIHOOD_RATIO.

LIKELIHOOD_RATIO = "likelihood_ratio"
MAX_WHOLE = 10**7  # The largest sample that is drawn whole.
BLOCK = 1 << 15  # Variates of whole samples drawn at once.
PLAIN = {float, int, bool, np.float64, np.float32, np.int64, np.bool_}  # Quick to tell as numbers.
_local = threading.local()


def check_statistics(method: Any, alpha0: Any, n: int | None) -> list[Statistic]:
    """Return one method, or several, as `Sampler` takes them. `n` is None if it is not known."""
    checked: list[Statistic] = []
    for name, level in pair_methods(method, alpha0):
        if not callable(name) and check_choice("method", name, (*METHODS, LIKELIHOOD_RATIO)) in METHODS:
            checked.append(check_method(name, level, n))
        elif n is not None and n > MAX_WHOLE:
            raise ValueError(
                f"method = {statistic_names(name)[0]!r} needs whole samples, which are drawn up to "
                f"n = {MAX_WHOLE:,}, and n = {n:,}"
            )
        else:
            check_number("alpha0", level, 0, 1, "(]")
            checked.append(name)
    if not any(isinstance(each, Method) for each in checked) and np.any(np.not_equal(alpha0, 0.5)):
        raise ValueError(f"alpha0 = {alpha0} does not apply to {statistic_names(method)[0]!r}")
    return checked


def statistic_names(method: Any) -> list[str]:
    """Return a name for each method, for files and labels."""
    return [
        getattr(name, "__name__", type(name).__name__) if callable(name) else str(name)
        for name, _ in pair_methods(method, None)
    ]


def grain_of(model: Model, statistics: Sequence[Statistic]) -> int | None:
    """Return how many replicates take roughly GRAIN, or None if that is up to a user's function."""
    if not isinstance(model, MixtureModel) or any(map(callable, statistics)):
        return None
    search, whole = 2e-8 * math.log(model.n + 1) ** 2, 1e-8 * model.n
    return math.ceil(GRAIN / sum([search if isinstance(each, Method) else whole for each in statistics]))


class Sampler:
    """One model's replicates. Any number of threads may draw from it at once.

    With `null`, the samples hold no signals, but the likelihood ratio is still that of the model.
    """

    def __init__(
        self, model: Model, statistics: Sequence[Statistic], seed: int, null: bool = False
    ) -> None:
        self._model, self._statistics, self._key, self._null = model, statistics, np.uint64(seed), null
        if LIKELIHOOD_RATIO in statistics:
            if not isinstance(model, KernelMixture):
                raise ValueError(
                    f"method = {LIKELIHOOD_RATIO!r} needs a NormalMixture or a ChiSquareMixture"
                )
            self._ratios = tables.ratio_tables(model, null) if model.record.epsilon else None
        if not isinstance(model, MixtureModel):
            if null:
                raise ValueError("null does not apply to a function that draws its own samples")
        elif ranked := [each for each in statistics if not isinstance(each, str)]:
            last = max([model.n if callable(each) else last_rank(each, model.n) for each in ranked])
            self._table = tables.UNIFORM if null else tables.pvalue_table(model, model.n - last)

    def draw(
        self, start: int, stop: int, low: Floats | None = None, high: Floats | None = None
    ) -> Floats:
        """Return a row for each statistic, and a column for each replicate from `start` up to `stop`.

        With a `low` and a `high` for each statistic, values beyond them come back infinite, which is
        quicker.
        """
        model, out = self._model, np.empty((len(self._statistics), stop - start))
        if not isinstance(model, MixtureModel):
            self._score_drawn(model, start, out)
        elif any(map(callable, self._statistics)):
            self._score_expanded(model.n, start, out)
        for i, each in enumerate(self._statistics):
            row, window = out[i], (-np.inf, np.inf) if low is None or high is None else (low[i], high[i])
            if isinstance(model, MixtureModel) and isinstance(each, Method):
                self._maximise(each, model.n, start, window, row)
                continue
            if isinstance(model, MixtureModel) and each == LIKELIHOOD_RATIO:
                self._sum_ratios(model.n, start, row)
            if low is not None:
                row[row < window[0]], row[row > window[1]] = -np.inf, np.inf
        return out

    def _maximise(
        self, method: Method, n: int, start: int, window: tuple[float, float], out: Floats
    ) -> None:
        """Fill in one of fasthc's statistics. Numba's check of records would cost 20 ms at the start."""
        job, scratch = (n, *window, self._table, self._key, start), _scratch()
        if few.is_quicker(method, n, window[0], self._table):
            unchecked(few.fill_statistics, "float64")(method, *job, scratch.queue, scratch.spare, out)
        else:
            shape = shape_of(method.formula)
            unchecked(tree.fill_statistics, "float64")(
                method, shape, *job, scratch.frames, scratch.halves, out
            )

    def _sum_ratios(self, n: int, start: int, out: Floats) -> None:
        """Fill in the oracle's statistic."""
        if self._ratios is None:  # The model has no signals.
            out[:] = 0.0
            return
        tilt, (queue, spare, *_) = float(not self._null), _scratch()
        unchecked(samples.fill_ratios, "float64")(
            *self._ratios, tilt, n, self._key, start, queue, spare, out
        )

    def _score_expanded(self, n: int, start: int, out: Floats) -> None:
        """Fill in a user's statistics. Each gets a sample of its own, to keep or to spoil."""
        queue, rows = _scratch().queue, max(1, BLOCK // n)
        own = [i for i, each in enumerate(self._statistics) if callable(each)]
        for first in range(0, out.shape[1], rows):
            block = np.empty((min(rows, out.shape[1] - first), n))
            unchecked(samples.fill_samples, "float64")(
                self._table, n, self._key, start + first, queue, block.ravel()
            )
            for i in own:
                copy = block if i == own[-1] else block.copy()
                out[i, first : first + rows] = checked_scores(self._statistics[i], copy)

    def _score_drawn(self, draw: Callable[..., ArrayLike], start: int, out: Floats) -> None:
        """Fill in the statistics of the samples that a user's function draws, a block at a time."""
        held: list[Floats] = []
        size, stop = 0, start + out.shape[1]
        for replicate in range(start, stop):
            rng = np.random.default_rng(np.random.SeedSequence(int(self._key), spawn_key=(replicate,)))
            held.append(copied_sample(draw(rng), replicate))
            size += len(held[-1])
            if size >= BLOCK or replicate == stop - 1:
                first = replicate + 1 - len(held)
                self._score_held(held, first, out[:, first - start : replicate + 1 - start])
                held, size = [], 0

    def _score_held(self, held: list[Floats], first: int, out: Floats) -> None:
        """Fill in the statistics of the replicates from `first` on, whose lengths may differ."""
        p, lengths, groups = joined_pvalues(held, first), list(map(len, held)), None
        if (shortest := min(lengths)) == max(lengths):
            p = p.reshape(len(held), -1)
        else:
            groups = np.repeat(np.arange(len(held)), lengths)
        for row, each in zip(out, self._statistics, strict=True):
            if isinstance(each, Method):
                if last_rank(each, shortest) < 1:
                    replicate = first + lengths.index(shortest)
                    raise ValueError(
                        f"the hc2008 methods need at least 2 values; replicate {replicate} has 1"
                    )
                row[:] = unpacked(find_maxima(p, [each], check_scale("p"), groups=groups).packed[0])
            else:
                row[:] = checked_scores(each, np.sort(p) if groups is None else map(np.sort, held))


def copied_sample(sample: ArrayLike, replicate: int) -> Floats:
    """Return a copy of what a user's model drew, since it may draw the next into the same memory."""
    p = np.asarray(sample)
    masked = p is not sample and np.ma.is_masked(sample)
    if p.dtype.kind not in "fiu" or p.ndim != 1 or p.size == 0 or masked:
        raise ValueError(
            f"model must return a 1-D array of p-values with none masked, and in replicate {replicate} "
            f"returned {type(sample).__name__} of shape {p.shape} and dtype {p.dtype}"
        )
    return p.astype(np.float64)


def joined_pvalues(drawn: list[Floats], first: int) -> Floats:
    """Return the samples of the replicates from `first` on, end to end, if they hold p-values."""
    whole = np.concatenate(drawn) if len(drawn) > 1 else drawn[0]
    for replicate, p in enumerate([] if whole.min() >= 0 and whole.max() <= 1 else drawn, first):
        for position in np.flatnonzero(~((p >= 0) & (p <= 1))):
            raise ValueError(
                f"model returned {p[position]} at position {position} of replicate {replicate}, which "
                "is not a p-value; fasthc.pvalues converts scores"
            )
    return whole


def checked_scores(score: Any, samples: Iterable[Floats]) -> Floats:
    """Return a user's statistic of each sample."""
    values = [x if type(x := score(p)) in PLAIN else _number(score, x) for p in samples]
    scores = np.fromiter(values, float, len(values))
    _number(score, scores.item(scores.argmax()))  # NaN counts as the largest.
    return scores


def _number(score: Any, x: Any) -> float:
    """Return what a user's statistic gave, if it is a number."""
    if isinstance(x, np.ndarray) and not x.ndim and not np.ma.is_masked(x):
        x = x.item()
    if not isinstance(x, (float, numbers.Real)) or math.isnan(x):
        raise ValueError(f"method = {statistic_names(score)[0]!r} returned {x!r}, not a number")
    return float(x)


class Scratch(NamedTuple):
    """The kernels' memory."""

    queue: NDArray[np.int64]
    spare: Floats
    frames: Floats
    halves: NDArray[np.uint32]


def _scratch() -> Scratch:
    """Return this thread's own. Keeping it saves page faults."""
    if not hasattr(_local, "scratch"):
        _local.scratch = Scratch(
            empty_aligned(samples.QUEUE_SIZE).view(np.int64),
            empty_aligned(few.SPARE_ROWS * samples.LONGEST).reshape(few.SPARE_ROWS, -1),
            empty_aligned((tree.FRAMES + 1) * tree.FRAME_SIZE).reshape(-1, tree.FRAME_SIZE),
            np.empty((tree.FRAMES + 1, 2 * tree.CHUNK + 1), np.uint32),
        )
    return _local.scratch
