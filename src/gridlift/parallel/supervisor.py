"""Starts, polls, times out and replaces worker processes. Callers schedule the jobs and decide what to retry."""

import logging
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait
from typing import Literal

from msgspec import Struct

from gridlift.parallel.log_forwarding import LOG_RECORD_PREFIX, emit_forwarded_record
from gridlift.parallel.worker import RunJob, Worker, reuse_idle_worker

logger = logging.getLogger(__name__)


class Policy(Struct, frozen=True, kw_only=True):
    timeout_seconds: float
    """The longest time between two messages of a monitored worker."""
    memory_limit_mib: int
    limits_memory_growth: bool
    """Apply the limit to RSS growth since the last message, not to RSS: a fork starts as large as its parent."""
    poll_interval_seconds: float
    """The longest wait in one poll, and the interval between memory checks."""
    poll_delay_seconds: float = 0.0
    """A pause before each poll. Reading many short messages together is cheaper than waking for each."""


class WorkerFailure(Struct, frozen=True):
    kind: Literal["crash", "timeout", "memory"]
    exit_description: str = ""


class Supervisor:
    """Runs at most `max_workers` workers. A failed worker is stopped, and `acquire_worker` starts its replacement.

    `initialize` prepares each new worker, and no timeout covers it. It and `run_job` must be picklable.
    With `reuses_workers`, idle workers of earlier supervisors are used first, and `close` leaves one for later ones.
    """

    def __init__(
        self,
        run_job: RunJob,
        policy: Policy,
        max_workers: int,
        *,
        initialize: Callable[[], object] = tuple,
        may_fork: bool = True,
        reuses_workers: bool = False,
    ) -> None:
        self.max_workers, self.initialize = max_workers, initialize
        self._run_job, self._policy, self._may_fork, self._reuses_workers = run_job, policy, may_fork, reuses_workers
        self._workers: list[Worker] = []
        self._last_memory_check = 0.0

    @property
    def has_pending_jobs(self) -> bool:
        return any(worker.pending_jobs for worker in self._workers)

    @property
    def min_pending_job_count(self) -> int:
        return min((len(worker.pending_jobs) for worker in self._workers), default=0)

    def acquire_worker(self, max_pending_jobs: int = 0) -> Worker | None:
        """Return an idle worker, a new one, or the least loaded one that has at most `max_pending_jobs`."""
        if len(self._workers) < self.max_workers and all(worker.pending_jobs for worker in self._workers):
            idle_worker = reuse_idle_worker(self._run_job) if self._reuses_workers else None
            self._workers.append(idle_worker or Worker())
            if not idle_worker:
                self._workers[-1].start(self._run_job, self.initialize, self._may_fork)
        worker = min(self._workers, key=lambda worker: len(worker.pending_jobs))
        return worker if len(worker.pending_jobs) <= max_pending_jobs else None

    def poll_workers(self, *, block: bool = True) -> Iterator[tuple[Worker, bytes | WorkerFailure]]:
        """Yield each message that has arrived, and a failure for each worker that crashed or exceeded a limit."""
        policy = self._policy
        busy_workers = [worker for worker in self._workers if worker.pending_jobs]
        timeout = policy.poll_interval_seconds if block else 0
        start_time = time.monotonic()
        if policy.poll_delay_seconds:
            time.sleep(policy.poll_delay_seconds)
        ready_pipes = wait([worker.pipe for worker in busy_workers], timeout)
        # The cap prevents a timeout after the process group was suspended.
        elapsed = min(time.monotonic() - start_time, timeout + policy.poll_delay_seconds)
        if is_check_due := start_time - self._last_memory_check > policy.poll_interval_seconds:
            self._last_memory_check = start_time
        for worker in busy_workers:
            if worker.pipe in ready_pipes:
                yield from self._receive_messages(worker)
            elif worker.is_monitored:
                worker.idle_seconds += elapsed
            if worker.is_monitored and worker.pending_jobs:
                if worker.idle_seconds > policy.timeout_seconds:
                    yield worker, self.stop_worker(worker, WorkerFailure("timeout"))
                elif self._exceeds_memory_limit(worker, is_check_due):
                    yield worker, self.stop_worker(worker, WorkerFailure("memory"))

    def stop_worker(self, worker: Worker, failure: WorkerFailure) -> WorkerFailure:
        """Stop `worker` and return `failure`. Its `pending_jobs` remain for the scheduler to requeue."""
        logger.debug("stopping worker %d with %d pending jobs: %r", worker.pid, len(worker.pending_jobs), failure)
        worker.stop()
        worker.is_monitored = False
        self._workers.remove(worker)
        return failure

    def close(self) -> None:
        workers, self._workers = self._workers, []
        if self._reuses_workers and workers and workers[0].is_monitored and not workers[0].pending_jobs:
            workers.pop(0).release()
        for worker in workers:
            worker.stop()

    def _receive_messages(self, worker: Worker) -> Iterator[tuple[Worker, bytes | WorkerFailure]]:
        worker.idle_seconds, worker.baseline_rss_mib = 0.0, None
        while True:
            try:
                message = worker.pipe.recv_bytes()
            except (EOFError, OSError):
                yield worker, self.stop_worker(worker, WorkerFailure("crash", worker.describe_exit()))
                return
            if message.startswith(LOG_RECORD_PREFIX):
                emit_forwarded_record(message)
            else:
                worker.has_started = True
                yield worker, message
            if worker.pipe.closed or not worker.pending_jobs or not worker.pipe.poll():
                return

    def _exceeds_memory_limit(self, worker: Worker, is_check_due: bool) -> bool:
        policy = self._policy
        if not policy.limits_memory_growth:
            return is_check_due and worker.get_rss_mib() > policy.memory_limit_mib
        if worker.idle_seconds < policy.poll_interval_seconds:
            return False
        rss_mib = worker.get_rss_mib()
        worker.baseline_rss_mib = worker.baseline_rss_mib or rss_mib
        return rss_mib - worker.baseline_rss_mib > policy.memory_limit_mib
