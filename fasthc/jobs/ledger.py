"""Rank 0's record of a job: the results so far, their checkpoint and the progress bar."""

import os
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from tqdm import tqdm

from . import store
from .crew import Piece, Span

SAVE_SECONDS = 0.5
SAVE_SHARE = 0.015  # The most of one core that saving may take; a huge state is saved less often.
QUIET_SECONDS = 1.0  # Shorter stages show no progress bar.


def shows_progress() -> bool:
    """Return whether a long job draws a bar: on a terminal, unless FASTHC_PROGRESS decides."""
    return os.environ.get("FASTHC_PROGRESS", "1" if sys.stderr and sys.stderr.isatty() else "0") == "1"


class Checkpoint:
    """A result file, and the state of its unfinished job in a second file beside it."""

    def __init__(self, path: store.FilePath, content: str, parameters: Mapping[str, Any]) -> None:
        self.path, self.content, self.parameters = path, content, parameters
        self.partial = f"{os.fspath(path)}.checkpoint"
        self.state: dict[str, Any] = {}
        self.due = time.monotonic() + SAVE_SECONDS

    def resume(self, overwrite: bool) -> dict[str, Any] | None:
        """Load the state of an earlier run of this job, and return its result if it finished."""
        store.check_writable(self.path)
        store.check_writable(self.partial)
        self.state = self._read(self.partial, f"{self.content} checkpoint", overwrite) or {}
        finished = None if overwrite else self._read(self.path, self.content, overwrite)
        return None if self.state else finished

    def _read(self, path: store.FilePath, content: str, overwrite: bool) -> dict[str, Any] | None:
        try:
            return store.read_matching(path, content, self.parameters)
        except FileNotFoundError:
            return None
        except ValueError as error:
            if overwrite:
                return None
            raise FileExistsError(f"{error}; --overwrite (overwrite=True) replaces it") from None

    def save(self) -> None:
        """Write the state."""
        began = time.thread_time()
        store.write(self.partial, f"{self.content} checkpoint", {**self.state, **self.parameters})
        self.due = time.monotonic() + max(SAVE_SECONDS, (time.thread_time() - began) / SAVE_SHARE)

    def finish(self, fields: Mapping[str, Any]) -> None:
        """Write the result, and only then drop the state."""
        store.write(self.path, self.content, {**self.parameters, "seed": self.state["seed"], **fields})
        store.remove(self.partial)


class Ledger:
    """One stage of a job. Each row of `values` is the sum of `depth` consecutive tasks."""

    def __init__(
        self, name: str, values: NDArray[Any], depth: int, checkpoint: Checkpoint | None
    ) -> None:
        self._name, self._values, self._depth, self._checkpoint = name, values, depth, checkpoint
        self._total = len(values) * depth
        self._done: list[Span] = []
        self._unsaved = False
        self._bar: Any = None
        self._show_at = time.monotonic() + QUIET_SECONDS if shows_progress() else np.inf
        if checkpoint and f"{name}_done" in checkpoint.state:
            values[...] = checkpoint.state[f"{name}_values"]
            self._done = [(start, stop) for start, stop in checkpoint.state[f"{name}_done"].tolist()]

    def missing(self) -> list[Span]:
        """Return the tasks still to do."""
        edges = [0, *(edge for span in self._done for edge in span), self._total]
        return [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]

    def record(self, pieces: Iterable[Piece]) -> None:
        """Enter finished tasks, then save and show progress if it is time to."""
        spans = []
        for piece in pieces:
            rows = self._values[piece.rows(self._depth)]
            rows[...] = piece.values if self._depth == 1 else rows + piece.values
            spans.append((piece.start, piece.stop))
        if spans:
            self._done, self._unsaved = _merged(self._done + spans), True
            if time.monotonic() > self._show_at:
                self._show()
        if self._unsaved and self._checkpoint and time.monotonic() > self._checkpoint.due:
            self._update(self._checkpoint).save()
            self._unsaved = False

    def close(self, complete: bool) -> None:
        """End the stage. An interrupted one keeps its last save: `record` may have been cut short."""
        if self._bar is not None:
            self._bar.close()
        if self._checkpoint and complete:
            self._update(self._checkpoint)

    def _update(self, checkpoint: Checkpoint) -> Checkpoint:
        checkpoint.state[f"{self._name}_values"] = self._values.copy()
        checkpoint.state[f"{self._name}_done"] = np.array(self._done, np.int64).reshape(-1, 2)
        return checkpoint

    def _show(self) -> None:
        done = sum(stop - start for start, stop in self._done)
        if self._bar is None:
            self._bar = tqdm(
                desc=self._name, total=self._total, initial=done, unit="", unit_scale=True, leave=False
            )
        self._bar.update(done - self._bar.n)


def _merged(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, stop in sorted(spans):
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, stop))
    return joined
