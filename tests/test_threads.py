import itertools
import threading
import time

import pytest

from fasthc._threads import AHEAD, Team, check_workers, thread_map


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 2, 9, 60])
def test_results_come_in_order_and_the_threads_end(workers, count):
    def work(task):
        time.sleep(0.001 * (task % 3))
        return -task

    before = threading.active_count()
    assert list(thread_map(work, range(count), workers)) == [-task for task in range(count)]
    assert threading.active_count() == before


def test_tasks_run_at_once():
    barrier = threading.Barrier(3, timeout=30)
    assert sorted(thread_map(lambda _: barrier.wait(), range(3), 3)) == [0, 1, 2]


def test_a_single_task_needs_no_thread():
    assert list(thread_map(lambda _: threading.current_thread(), [0], 8)) == [threading.current_thread()]


def test_the_error_is_that_of_the_first_task_to_fail():
    def work(task):
        time.sleep(0.05 * (task == 3))
        if task >= 3:
            raise KeyError(task)

    with pytest.raises(KeyError, match="3"):
        list(thread_map(work, itertools.count(), 4))


def test_few_tasks_run_ahead_of_the_consumer():
    before, done = threading.active_count(), []
    for _ in thread_map(done.append, itertools.count(), 2):
        time.sleep(0.02)
        break
    assert len(done) <= 2 * AHEAD + 1
    assert threading.active_count() == before


def test_an_interrupt_ends_tasks_that_are_long_maps():
    def work(task):
        if task == 0:
            raise KeyboardInterrupt
        return list(thread_map(time.sleep, [0.01] * 2_000, 1))

    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        list(thread_map(work, range(4), 2))
    assert time.monotonic() - began < 10


@pytest.mark.parametrize("workers", [1, 2])
def test_stop_iteration_in_a_task_does_not_pass_for_the_end(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(thread_map(next, [iter([1]), iter([]), iter([3])], workers))


@pytest.mark.parametrize("caught", [(), Exception])
def test_a_task_cut_short_leaves_neither_a_result_nor_an_error(caught):
    """A rank stops like this when another fails. It must not hide that error, or store a fallback."""
    team = Team()

    def task():
        team.stop()
        try:
            yield sum(thread_map(abs, range(3), 1))
        except caught:
            yield "a user's fallback"

    team.hire(task())
    assert team.wait() and team.finished.empty() and team.error is None


def test_true_is_no_number_of_workers():
    with pytest.raises(TypeError, match="workers = True is not a number"):
        check_workers(True)
