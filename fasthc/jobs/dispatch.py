"""Lease tasks from rank 0 to the other ranks as they run short, and bring the results back."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .crew import Backlog, Crew, Piece, Span
from .ranks import POLL, deferred_interrupt, wait_for

LEASE_SECONDS = 0.25  # The work asked for at once, and the longest time between reports.
RESERVE_SECONDS = 0.1  # The work still in hand on asking, which hides the wait for an answer.
Record = Callable[[Iterable[Piece]], None]


class Report(NamedTuple):
    """From a rank to rank 0."""

    rank: int
    pieces: list[Piece]
    wanted: int  # Tasks.
    failed: bool
    last: bool


class Lease(NamedTuple):
    """Rank 0's answer to every report but the last."""

    spans: list[Span]
    more: bool
    stop: bool


def lead(comm: Any, crew: Crew, record: Record) -> None:
    """On rank 0, `record` pieces until every rank has ended. An error stays in `crew.error`."""
    active, ended = comm.size - 1, False
    with deferred_interrupt() as interrupts:
        _attempt(crew, crew.start)
        while active or not ended:
            if ended:
                time.sleep(POLL)
            ended = crew.wait(POLL)
            if interrupts:
                crew.stop(KeyboardInterrupt())
            pieces = crew.collect()
            for _ in range(active):  # Bounded, so that a thousand ranks cannot starve `record`.
                if not (message := _probe(comm)):
                    break
                report = message.recv()
                pieces += report.pieces
                active -= report.last
                if report.failed:
                    crew.stop()
                if not report.last:
                    spans = _lease(crew.backlog, report.wanted, comm.size)
                    comm.send(Lease(spans, crew.backlog.size > 0, crew.stopped), report.rank)
            _attempt(crew, record, pieces)


def follow(comm: Any, crew: Crew, depth: int) -> None:
    """On any other rank, work on leases until none is left. An error stays in `crew.error`."""
    reported, backlog = time.monotonic(), crew.backlog
    with deferred_interrupt() as interrupts:
        _attempt(crew, crew.start)
        while True:
            ended = crew.wait(POLL if backlog.waiting else 5 * POLL)
            if interrupts:
                crew.stop(KeyboardInterrupt())
            rate = sum(crew.rates)
            short = backlog.is_open and (backlog.waiting or backlog.size < int(rate * RESERVE_SECONDS))
            if not (ended or short or time.monotonic() > reported + LEASE_SECONDS):
                continue
            wanted = max(backlog.waiting, int(rate * LEASE_SECONDS)) if short else 0
            pieces = joined(crew.collect(), depth)
            report = Report(comm.rank, pieces, wanted, crew.error is not None, ended)
            wait_for(comm.isend(report, 0).Test)
            if ended:
                return
            lease, reported = wait_for(lambda: _probe(comm)).recv(), time.monotonic()
            backlog.add(lease.spans, is_open=lease.more)
            if lease.stop or crew.stopped:
                crew.stop()


def joined(pieces: list[Piece], depth: int) -> list[Piece]:
    """Join consecutive pieces, so that rank 0's work does not grow with the threads of a rank."""
    runs: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.start):
        if not runs or runs[-1][-1].stop != piece.start:
            runs.append([])
        runs[-1].append(piece)
    whole = []
    for run in runs:
        values = np.concatenate([piece.values for piece in run])
        if depth > 1:  # Neighbours may each hold a part of one row.
            rows = np.r_[tuple(piece.rows(depth) for piece in run)]
            values = np.add.reduceat(values, np.unique(rows, return_index=True)[1], dtype=values.dtype)
        whole.append(Piece(run[0].start, run[-1].stop, values))
    return whole


def _probe(comm: Any) -> Any:
    # MPICH looks for a match before it reads the network, so only a second look sees what has come.
    return comm.improbe() or comm.improbe()


def _lease(backlog: Backlog, wanted: int, ranks: int) -> list[Span]:
    spans: list[Span] = []
    wanted = min(wanted, max(1, backlog.size // (2 * ranks)))
    # Few spans keep the answer small enough for MPI to send without waiting for its reader.
    while wanted and len(spans) < 64 and (span := backlog.take(wanted, 1)):
        spans.append(span)
        wanted -= span[1] - span[0]
    return spans


def _attempt(crew: Crew, action: Callable[..., None], *arguments: Any) -> None:
    """Turn an error, such as a full disk, into an orderly stop: the other ranks still need answers."""
    try:
        action(*arguments)
    except Exception as error:
        crew.stop(error)
