import io
import sys
import threading
import time

import numpy as np
import pytest

from fasthc.jobs import ledger, store
from fasthc.jobs.driver import Driver
from fasthc.jobs.seeds import derive_seed


def squares(start, stop):
    return np.arange(start, stop) ** 2


@pytest.mark.parametrize("workers", [1, 2, 7])
@pytest.mark.parametrize("size", [1, 3, 10_001])
def test_each_task_is_done_once(workers, size):
    job = Driver(0, workers)
    assert np.array_equal(job.rows("rows", squares, (size,), int), squares(0, size))
    sums = job.counts("counts", lambda row, a, b: [row * (b - a), squares(a, b).sum()], (5, 2), size)
    assert sums.tolist() == [[row * size, squares(0, size).sum()] for row in range(5)]


@pytest.mark.parametrize("grain", [1, None])
def test_threads_work_at_once_and_end_with_the_call(grain):
    before, barrier = threading.active_count(), threading.Barrier(3, timeout=30)
    arrivals = Driver(0, 3).rows("rows", lambda start, stop: [barrier.wait()], (3,), grain=grain)
    assert sorted(arrivals) == [0, 1, 2]
    assert threading.active_count() == before


@pytest.mark.parametrize("workers", [1, 3])
def test_an_error_ends_the_work(workers):
    def work(start, stop):
        time.sleep(0.001 * (stop - start))
        return [1 / (i - 20) for i in range(start, stop)]

    with pytest.raises(ZeroDivisionError):
        Driver(0, workers).rows("endless", work, (10**7,))


def test_quick_tasks_are_not_shared_out_or_cut_finely():
    calls = []

    def work(start, stop):
        calls.append((stop - start, threading.current_thread()))
        return squares(start, stop)

    Driver(0, 4).rows("rows", work, (90,), grain=100)
    assert calls == [(90, threading.current_thread())]
    assert np.array_equal(Driver(0, 4).rows("rows", work, (5_000,), grain=100), squares(0, 5_000))
    assert sum(size < 100 for size, _ in calls[1:]) <= 1


@pytest.mark.parametrize(("seconds", "shared"), [(1e-6, False), (1e-2, True)])
def test_tasks_of_unknown_length_are_shared_out_if_the_first_are_slow(monkeypatch, seconds, shared):
    threads = []

    def work(start, stop):
        threads.extend([threading.current_thread()] * (stop - start))
        return squares(start, stop)

    monkeypatch.setattr(time, "perf_counter", lambda: seconds * len(threads))
    assert np.array_equal(Driver(0, 2).rows("rows", work, (100,), grain=None), squares(0, 100))
    assert len(threads) == 100
    assert threads.count(threading.current_thread()) == (1 if shared else 100)


def test_seeds():
    assert Driver(5).seed == 5
    assert Driver().seed != Driver().seed
    assert Driver(np.random.default_rng(1)).seed == Driver(np.random.default_rng(1)).seed
    assert Driver(2**64).seed != Driver(2**65).seed < 2**64
    assert len({derive_seed(seed, key) for seed in range(9) for key in range(9)}) == 81


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Driver(-1), "rng = -1 is negative"),
        (lambda: Driver(1.5), "rng = 1.5 is not"),
        (lambda: Driver(workers=0), "workers = 0"),
        (lambda: Driver(overwrite="no"), "overwrite = 'no' is not"),
        (lambda: Driver(path=5), "out = 5 is not a path"),
        (lambda: Driver(overwrite=True), "overwrite applies only"),
        (lambda: Driver().rows("rows", squares, (10**14,)), "needs 800,000.0 GB"),
        (lambda: Driver().counts("counts", max, (10**4,), 2**53), "over 2⁶³"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.delenv("FASTHC_PROGRESS", raising=False)
    Driver(0, 1).rows("short", squares, (10,))
    monkeypatch.setattr(ledger, "QUIET_SECONDS", 0)
    Driver(0, 1).rows("long", squares, (10,))
    assert "short" not in stream.getvalue()
    assert ("long:" in stream.getvalue()) == terminal


class TestCheckpoints:
    @pytest.fixture(autouse=True)
    def save_after_every_piece(self, monkeypatch):
        monkeypatch.setattr(ledger, "SAVE_SECONDS", 0)
        monkeypatch.setattr(ledger, "SAVE_SHARE", np.inf)

    @staticmethod
    def job(path, rng=None, *, fail_at=None, size=3, **options):
        """Return the result of two stages, and how many tasks this run did."""
        driver, done = Driver(rng, 1, path=path, parameters={"size": size}, **options), []
        if driver.stored is not None:
            return driver.stored, 0

        def work(row, start, stop):
            if fail_at is not None and sum(done) >= fail_at:
                raise KeyboardInterrupt
            done.append(stop - start)
            return sum(derive_seed(driver.seed, row, i) % 1000 for i in range(start, stop))

        fields = {name: driver.counts(name, work, (size,), 40) for name in ("first", "second")}
        driver.finish(fields)
        return store.read(path, "result"), sum(done)

    @pytest.mark.parametrize("overwrite", [False, True])
    @pytest.mark.parametrize("fail_at", [10, 130])
    def test_a_broken_run_resumes_with_its_seed(self, tmp_path, fail_at, overwrite):
        with pytest.raises(KeyboardInterrupt):
            self.job(tmp_path / "a.npz", fail_at=fail_at)
        assert not (tmp_path / "a.npz").exists()
        resumed, tasks = self.job(tmp_path / "a.npz", overwrite=overwrite)
        assert tasks <= 240 - fail_at
        np.testing.assert_equal(resumed, self.job(tmp_path / "b.npz", resumed["seed"])[0])
        assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "b.npz"]

    def test_finished_tasks_are_saved_during_a_long_one(self, tmp_path, monkeypatch):
        monkeypatch.setattr(ledger, "SAVE_SECONDS", 0.3)
        deadline = time.monotonic() + 20

        def work(start, stop):
            while stop == 2 and not (tmp_path / "a.npz.checkpoint").exists():
                assert time.monotonic() < deadline
                time.sleep(0.01)
            return squares(start, stop)

        assert Driver(0, 1, path=tmp_path / "a.npz").rows("rows", work, (2,)).tolist() == [0, 1]

    def test_a_finished_job_is_read_unless_overwritten(self, tmp_path):
        assert self.job(tmp_path / "a.npz", 1)[1] == 240
        assert self.job(tmp_path / "a.npz", 1)[1] == 0
        assert self.job(tmp_path / "a.npz", 1, overwrite=True)[1] == 240

    @pytest.mark.parametrize("finished", [True, False])
    @pytest.mark.parametrize(
        ("change", "message"), [({"rng": 2}, "seed = 1"), ({"size": 4}, "size = 3")]
    )
    def test_other_parameters_are_never_mixed_in(self, tmp_path, finished, change, message):
        path = tmp_path / "a.npz"
        try:
            self.job(path, 1, fail_at=None if finished else 50)
        except KeyboardInterrupt:
            assert not finished
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        with pytest.raises(FileExistsError, match=f"was made with {message}, not .*--overwrite"):
            self.job(path, **{"rng": 1} | change)
        assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}
        replaced = self.job(path, **{"rng": 1} | change, overwrite=True)
        np.testing.assert_equal(replaced, self.job(tmp_path / "b.npz", **{"rng": 1} | change))

    def test_a_foreign_file_is_kept(self, tmp_path):
        (path := tmp_path / "a.npz").write_text("notes")
        with pytest.raises(FileExistsError, match="is not a result file"):
            self.job(path)
        assert path.read_text() == "notes"
