"""Schedules shards on worker processes, so that a file that hangs, crashes or exhausts memory fails alone.

A step iterates over one shard and reports the index of the current item. When its worker fails, the shard restarts in
a new worker, and the step receives the failure reason of that item.
"""

import pickle
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct

from gridlift.errors import GridliftError, OutputError
from gridlift.parallel.heartbeat import SendMessage, set_watchdog
from gridlift.parallel.supervisor import Policy, Supervisor, WorkerFailure
from gridlift.parallel.worker import Worker

Item = TypeVar("Item")
Result = TypeVar("Result")
AdvanceProgress = Callable[..., None]
"""A progress callback. Its keyword `steps` is the number of newly completed items."""

# A process needs about this long to allocate a few hundred megabytes.
_POLL_INTERVAL_SECONDS = 0.2
_POLL_DELAY_SECONDS = 0.01
# After more worker failures than this outside any item, the cause is assumed to be the machine.
_MAX_UNATTRIBUTED_FAILURES = 3


class Limits(Struct, frozen=True):
    timeout_seconds: float
    """The timeout for one page of a PDF or scan, or for one file of another format."""
    memory_mib: int


class _Shard(Struct):
    items: Sequence[Any]
    failure_reasons: dict[int, str] = {}
    retried_indices: list[int] = []
    """The items during which a worker has failed once."""
    unattributed_failure_count: int = 0
    reported_count: int = 0
    """Items reported to the progress callback, over all attempts."""
    started_count: int = 0
    """Items started in the current attempt."""
    current_index: int | None = None


class ShardMonitor(Generic[Item]):
    """Yields each item of a shard with its failure reason, or None if it should be processed. The order may vary."""

    def __init__(self, shard: _Shard, limits: Limits, send_message: SendMessage) -> None:
        self._shard, self._limits, self._send_message = shard, limits, send_message

    def __iter__(self) -> Iterator[tuple[Item, str | None]]:
        # Retried items go first: a second failure then loses little work, and no other item adds to their memory.
        for index in dict.fromkeys([*reversed(self._shard.retried_indices), *range(len(self._shard.items))]):
            self._report_index(index)
            yield self._shard.items[index], self._shard.failure_reasons.get(index)
        self._report_index(None)

    @contextmanager
    def suspend_limits(self) -> Iterator[None]:
        """Exempt work that is not caused by the current item from the timeout and the memory limit."""
        set_watchdog(0)
        self._send_message(pickle.dumps(("is_monitored", False)))
        try:
            yield
        finally:
            set_watchdog(self._limits.timeout_seconds)
            self._send_message(pickle.dumps(("is_monitored", True)))

    def _report_index(self, index: int | None) -> None:
        set_watchdog(0 if index is None else self._limits.timeout_seconds)
        self._send_message(pickle.dumps(("index", index)))


def run_shards(
    step: Callable[[ShardMonitor[Item]], Result],
    shards: Iterable[Sequence[Item]],
    *,
    workers: int,
    limits: Limits,
    advance: AdvanceProgress = lambda **_: None,
    may_fork: bool = True,
) -> Iterator[Result]:
    """Yield the result of `step` for each shard, in any order. No limit covers its `prepare_worker`, if it has one."""
    policy = Policy(
        timeout_seconds=limits.timeout_seconds,
        memory_limit_mib=limits.memory_mib,
        limits_memory_growth=False,
        poll_interval_seconds=_POLL_INTERVAL_SECONDS,
        poll_delay_seconds=_POLL_DELAY_SECONDS,
    )
    run_job, initialize = partial(_run_shard_job, step, limits), getattr(step, "prepare_worker", tuple)
    with closing(Supervisor(run_job, policy, workers, initialize=initialize, may_fork=may_fork)) as supervisor:
        scheduler = _ShardScheduler(supervisor, deque(map(_Shard, shards)), limits, advance)
        while scheduler.queue or supervisor.has_pending_jobs:
            scheduler.dispatch_shards()
            yield from scheduler.collect_results()


class _ShardScheduler:
    def __init__(self, supervisor: Supervisor, queue: deque[_Shard], limits: Limits, advance: AdvanceProgress) -> None:
        self.queue = queue
        self._supervisor, self._limits, self._advance = supervisor, limits, advance

    def dispatch_shards(self) -> None:
        while self.queue and (worker := self._supervisor.acquire_worker()):
            shard = self.queue.popleft()
            shard.current_index, shard.started_count = None, 0
            worker.submit_jobs([shard])

    def collect_results(self) -> Iterator[Any]:
        for worker, message in self._supervisor.poll_workers():
            if isinstance(message, WorkerFailure):
                self._requeue_shard(worker, self._describe_failure(message), may_retry=message.kind != "timeout")
                continue
            match pickle.loads(message) if message else None:
                case "index", index:
                    self._record_progress(worker, index)
                case "is_monitored", is_monitored:
                    worker.is_monitored = is_monitored
                case "result", result:
                    worker.pending_jobs.clear()
                    worker.is_monitored = False
                    yield result
                case "out_of_memory", _:
                    self._supervisor.stop_worker(worker, WorkerFailure("memory"))
                    self._requeue_shard(worker, "extraction ran out of memory", may_retry=True)
                case "error", error:
                    raise error

    def _record_progress(self, worker: Worker, index: int | None) -> None:
        shard = worker.pending_jobs[0]
        shard.current_index, worker.is_monitored = index, index is not None
        if shard.started_count > shard.reported_count:
            shard.reported_count += 1
            self._advance(steps=1)
        shard.started_count += 1

    def _describe_failure(self, failure: WorkerFailure) -> str:
        return {
            "crash": f"the file crashed its worker process ({failure.exit_description})",
            "timeout": f"timed out after {self._limits.timeout_seconds:g} seconds; raise --timeout, and add --retry",
            "memory": f"used over {self._limits.memory_mib:,} MB of memory; raise --memory, and add --retry",
        }[failure.kind]

    def _requeue_shard(self, worker: Worker, reason: str, may_retry: bool) -> None:
        """`may_retry` allows a second attempt: the item may not be what killed the worker."""
        shard = worker.pending_jobs.pop()
        index = shard.current_index
        if index is None or index in shard.failure_reasons:
            shard.unattributed_failure_count += 1
            if shard.unattributed_failure_count > _MAX_UNATTRIBUTED_FAILURES:
                raise OutputError(f"workers keep failing between files; the last failure: {reason}")
        elif may_retry and index not in shard.retried_indices:
            shard.retried_indices.append(index)
        else:
            shard.failure_reasons[index] = reason
        self.queue.appendleft(shard)


def _run_shard_job(
    step: Callable[[ShardMonitor], Any], limits: Limits, shard: _Shard, send_message: SendMessage
) -> None:
    response: tuple[str, Any]
    try:
        response = "result", step(ShardMonitor(shard, limits, send_message))
    except MemoryError:
        response = "out_of_memory", None
    except GridliftError as error:
        response = "error", error
    except Exception as error:
        response = "error", RuntimeError(f"in a worker: {error!r}")
        response[1].add_note(traceback.format_exc())
    send_message(pickle.dumps(response))
