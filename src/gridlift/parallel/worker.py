"""One worker process: its handle in the parent, its main loop, and the idle workers that later calls reuse."""

import atexit
import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gridlift.garbage_collection import GC_THRESHOLD
from gridlift.parallel.heartbeat import SendMessage, enable_heartbeats, send_heartbeat
from gridlift.parallel.log_forwarding import forward_records, get_log_level, set_log_level

logger = logging.getLogger(__name__)

RunJob = Callable[[Any, SendMessage], None]
"""Runs one job in a worker and sends messages to the parent. An empty message is a heartbeat."""

# An idle worker exits after this long, because a fork retains the memory that its parent has since freed.
IDLE_TIMEOUT_SECONDS = 300.0
# A worker is not reused this shortly before its idle timeout, so that it cannot exit while a job is being sent.
_IDLE_MARGIN_SECONDS = 10.0
_EXIT_TIMEOUT_SECONDS = 1.0

_idle_workers: list[tuple["Worker", float]] = []
"""Each with its release time. `append` and `pop` are atomic, so threads need no lock."""
_start_lock = threading.RLock()


def can_fork() -> bool:
    """Return whether forking is safe: not if another thread may hold a lock, and never with macOS system libraries."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def allow_child_processes() -> Iterator[None]:
    """Let a daemonic process, such as a `multiprocessing.Pool` worker, start processes that exit along with it."""
    with _start_lock:
        process = multiprocessing.current_process()
        is_daemon, process.daemon = process.daemon, False
        try:
            yield
        finally:
            process.daemon = is_daemon


class Worker:
    """A child process that runs its jobs in the order submitted."""

    def __init__(self) -> None:
        self.pipe, self._child_pipe = multiprocessing.Pipe()
        self.pending_jobs: deque[Any] = deque()
        """The scheduler removes each job when its result arrives."""
        self.is_monitored = False
        """The scheduler sets this while the timeout and the memory limit apply."""
        self.has_started = False
        """The process has sent a message."""
        self.idle_seconds = 0.0
        self.baseline_rss_mib: float | None = None
        """The first RSS measured since the last message."""
        self._process: Any = None
        self._unsent_run_job: RunJob | None = None

    def start(self, run_job: RunJob | None, initialize: Callable[[], object], may_fork: bool) -> None:
        """Start the process. `initialize` runs here before a fork, so that forks share its work, or else there.

        Without `run_job`, the worker is idle, and `initialize` runs there while this process continues.
        """
        if uses_fork := may_fork and can_fork():
            if run_job:
                initialize()
                initialize = tuple
            process_class = multiprocessing.get_context("fork").Process
        else:
            # Unlike the spawn context of multiprocessing, loky does not import the user's __main__ again.
            from loky.backend import get_context

            process_class = get_context("loky").Process
        # The list lets the worker drop its reference to `run_job`, which holds a document.
        arguments = [run_job] if run_job else [], initialize, uses_fork, self._child_pipe, get_log_level()
        self._process = process_class(target=_serve_jobs, args=arguments, daemon=True)
        with allow_child_processes():
            self._process.start()
        self._child_pipe.close()
        logger.debug("started worker %d by %s", self.pid, "fork" if uses_fork else "spawn")

    @property
    def pid(self) -> int:
        return self._process.pid

    def submit_jobs(self, jobs: list[Any]) -> None:
        self.pending_jobs.extend(jobs)
        run_job, self._unsent_run_job = self._unsent_run_job, None
        self._send_request((run_job, jobs, get_log_level()))

    def get_rss_mib(self) -> float:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(self.pid).memory_info().rss / 2**20
        return 0

    def describe_exit(self) -> str:
        self._process.join(_EXIT_TIMEOUT_SECONDS)
        code = self._process.exitcode or 0
        return f"signal {-code}: {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"

    def stop(self) -> None:
        if self._process is not None and self.pid:
            self._process.terminate()
            self._process.join()
        self.pipe.close()

    def release(self) -> None:
        """Keep this worker, which has no pending jobs, for `reuse_idle_worker`. Its `run_job.close()` is called."""
        self._send_request(None)
        self.mark_idle()

    def mark_idle(self) -> None:
        # A program that joins all of `multiprocessing.active_children()` must not wait for an idle worker.
        _get_active_children().discard(self._process)
        _idle_workers.append((self, time.monotonic()))

    def _send_request(self, request: object) -> None:
        with suppress(OSError):  # The next poll detects a dead worker.
            self.pipe.send_bytes(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))


def start_idle_worker(initialize: Callable[[], object]) -> None:
    """Start a worker for `reuse_idle_worker`, unless one is idle. It runs `initialize` while this process continues."""
    if not _idle_workers:
        (worker := Worker()).start(None, initialize, may_fork=True)
        worker.mark_idle()


def reuse_idle_worker(run_job: RunJob) -> Worker | None:
    """Return the most recently released worker, which will run its jobs with `run_job`, or None if there is none."""
    with suppress(IndexError):
        while True:
            worker, release_time = _idle_workers.pop()
            if time.monotonic() - release_time < IDLE_TIMEOUT_SECONDS - _IDLE_MARGIN_SECONDS:
                _get_active_children().add(worker._process)
                worker._unsent_run_job = run_job
                return worker
            worker.stop()
    return None


@atexit.register
def stop_idle_workers() -> None:
    with suppress(IndexError):
        while True:
            _idle_workers.pop()[0].stop()


def _get_active_children() -> set[Any]:
    return multiprocessing.process._children  # type: ignore[attr-defined]


def _reset_after_fork() -> None:
    """Forget the workers of the parent: two processes must not share the pipe of one worker."""
    global _start_lock
    _start_lock = threading.RLock()
    while _idle_workers:
        _idle_workers.pop()[0].pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


def _serve_jobs(
    run_jobs: list[RunJob], initialize: Callable[[], object], is_fork: bool, pipe: Any, log_level: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent handles it.
    for name in ("SIGTERM", "SIGALRM"):  # A Python handler would never run while native code hangs.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:  # noqa: PTH123
        file.write("1000")  # When Linux runs out of memory, it kills this process rather than its parent.

    def send_message(message: bytes) -> None:
        try:
            pipe.send_bytes(message)
        except OSError:
            raise SystemExit from None  # A job must not record the parent's exit as the failure of a file.

    enable_heartbeats(send_message)
    forward_records(send_message)
    set_log_level(log_level)
    gc.set_threshold(GC_THRESHOLD)
    if is_fork:
        gc.freeze()  # Collecting the parent's objects would run their finalizers, and copy their memory pages.
        _detach_inherited_files(pipe.fileno())
    initialize()
    with suppress(EOFError, ConnectionError):
        send_heartbeat()  # The first heartbeat marks the end of start-up.
        while run_jobs or pipe.poll(IDLE_TIMEOUT_SECONDS):
            _serve_request(pickle.loads(pipe.recv_bytes()), run_jobs, send_message)


def _serve_request(request: Any, run_jobs: list[RunJob], send_message: SendMessage) -> None:
    if request is None:
        run_jobs.pop().close()  # type: ignore[attr-defined]
        return
    run_job, jobs, log_level = request
    if run_job:
        run_jobs[:] = [run_job]
    set_log_level(log_level)
    for job in jobs:
        run_jobs[0](job, send_message)


def _detach_inherited_files(pipe_descriptor: int) -> None:
    """Point each inherited descriptor, except `pipe_descriptor` and standard error, to the null device.

    Otherwise a socket, pipe or lock that the parent closes would stay open. The numbers remain in use, so that an
    inherited file object cannot close an unrelated file.
    """
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    with suppress(FileNotFoundError):
        for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
            if descriptor not in (2, pipe_descriptor, null_descriptor):
                os.dup2(null_descriptor, descriptor)
    os.close(null_descriptor)
