"""Runs a source's reader in worker processes, so that a file or page that hangs or crashes fails alone.

A worker answers its jobs in the order submitted. When it fails, the page at fault is therefore that of its first
pending job, and its other pending pages are requeued.
"""

import gc
import multiprocessing
import pickle
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol, TypeVar

from msgspec import Struct, field, msgpack, structs

from gridlift.datamodel.document import Block, PageContent
from gridlift.datamodel.table import Table
from gridlift.errors import GridliftError, LimitError, SourceError
from gridlift.parallel import worker as worker_process
from gridlift.parallel.heartbeat import SendMessage, set_watchdog
from gridlift.parallel.memory import get_memory_capacity_mib
from gridlift.parallel.supervisor import Policy, Supervisor, WorkerFailure
from gridlift.parallel.worker import Worker
from gridlift.pipeline.source_reader import make_failed_page

Result = TypeVar("Result")

# A typical page takes milliseconds, a dense map a few seconds, and OCR of a broadsheet on a slow machine a minute.
PAGE_TIMEOUT_SECONDS = 180.0
# RSS growth on one page; a dense map needs 700 MiB. PDFium expands nested form XObjects without a limit.
PAGE_MEMORY_LIMIT_MIB = 4096
POLL_INTERVAL_SECONDS = 1.0
# Consecutive pages share fonts, so they are dispatched in chunks. Chunks shrink near the end to balance the load.
CHUNK_PAGES = 16
# A worker gets its next chunk once it has a chunk or this many jobs left, so that it does not idle meanwhile.
_MIN_REFILL_JOBS = 3
# The pause before a poll while each worker has a chunk left. Waking for each page would evict their CPU caches.
_POLL_DELAY_SECONDS = 0.02
# How far each worker may run ahead of the consumer. This bounds the memory held behind one slow page.
LOOK_AHEAD_PAGES = 3 * CHUNK_PAGES
# A fork costs about as much as 3 pages. A spawned interpreter imports numba again, which costs about as much as 300.
PAGES_PER_FORK = 12
PAGES_PER_SPAWN = 300
# The parent's work is serial, so more workers than this would only wait for it.
MAX_DEFAULT_WORKERS = 16

_ERROR_PREFIX = b"!"
"""Starts a message that holds a pickled exception. No pickle or MessagePack map starts with this byte."""
_PRELOADED_MESSAGE = b"."


class Reader(Protocol):
    def __call__(self, page_number: int) -> PageContent: ...

    def preload_page(self, page_number: int) -> object: ...

    def close(self) -> None: ...


class _Preload(Struct):
    """The job of loading a page ahead of the job that extracts it."""

    page_number: int


class WorkerStartError(GridliftError):
    """No worker process can be started, as where `sys.executable` is not Python."""


def choose_worker_count(page_count: int, workers: int | None, *, needs_ocr: bool = False) -> int:
    """Return the number of workers for `page_count` pages. With `needs_ocr`, each page justifies a worker."""
    if workers is not None:
        return min(workers, page_count)
    pages_per_worker = 1 if needs_ocr else PAGES_PER_FORK if worker_process.can_fork() else PAGES_PER_SPAWN
    # A daemonic process is one worker of the caller's own pool, which already occupies the other cores.
    if (useful_count := page_count // pages_per_worker) < 2 or multiprocessing.current_process().daemon:
        return 1
    from loky import cpu_count

    return min(useful_count, cpu_count(), MAX_DEFAULT_WORKERS)


class ReaderWorkers:
    """The workers of one source, each with its own copy of `reader`. The first one is reused across sources.

    `initialize` is start-up work that forks share and that no timeout covers. Both arguments must be picklable.
    """

    def __init__(self, reader: Reader, initialize: Callable[[], object]) -> None:
        policy = Policy(
            timeout_seconds=PAGE_TIMEOUT_SECONDS,
            memory_limit_mib=_get_memory_limit_mib(),
            limits_memory_growth=True,
            poll_interval_seconds=POLL_INTERVAL_SECONDS,
        )
        run_job = _JobRunner(reader, PAGE_TIMEOUT_SECONDS)
        self._supervisor = Supervisor(run_job, policy, 1, initialize=initialize, reuses_workers=True)

    def close(self) -> None:
        """Release one worker for reuse, and stop the others. A later call acquires a worker again."""
        self._supervisor.close()

    def call_reader(self, function: Callable[[Any], Result]) -> Result:
        """Return `function(reader)` from a worker, or raise its exception. Raise SourceError if the worker fails."""
        # The worker may have been killed for a reason other than the source, even while idle, so a crash is retried.
        outcome = self._run_call(function)
        if isinstance(outcome, WorkerFailure) and outcome.kind == "crash":
            outcome = self._run_call(function)
        if isinstance(outcome, WorkerFailure):
            error_class = SourceError if outcome.kind == "crash" else LimitError
            raise error_class(f"the file {_describe_failure(outcome)}; get a new copy, or split it")
        return pickle.loads(outcome)

    def extract_pages(self, page_numbers: Sequence[int], worker_count: int) -> Generator[PageContent]:
        """Yield `reader(page_number)` for each of the ascending `page_numbers`, then close the workers."""
        # A garbage collection after a fork would copy every memory page that holds a shared object.
        freezes_gc = worker_count > 1 and worker_process.can_fork() and not gc.get_freeze_count()
        if freezes_gc:
            gc.freeze()
        self._supervisor.max_workers = worker_count
        scheduler = _PageScheduler(self._supervisor, page_numbers)
        try:
            for index, page_number in enumerate(page_numbers):
                last_page = page_numbers[min(index + worker_count * LOOK_AHEAD_PAGES, len(page_numbers) - 1)]
                while page_number not in scheduler.results:
                    scheduler.dispatch_pages(last_page)
                    if self._supervisor.min_pending_job_count >= CHUNK_PAGES:
                        time.sleep(_POLL_DELAY_SECONDS)
                    scheduler.collect_results(block=True)
                if self._supervisor.has_pending_jobs:
                    scheduler.collect_results(block=False)
                scheduler.dispatch_pages(last_page)
                yield scheduler.results.pop(page_number)
        finally:
            self.close()
            if freezes_gc:
                gc.unfreeze()

    def _run_call(self, function: Callable[[Any], object]) -> bytes | WorkerFailure:
        worker = _acquire_worker(self._supervisor, 0)
        assert worker, "a call cannot overlap the extraction of pages"
        worker.submit_jobs([function])
        while True:
            for _, message in self._supervisor.poll_workers():
                if isinstance(message, WorkerFailure):
                    if not worker.has_started:
                        raise WorkerStartError(f"a worker process did not start ({message.exit_description})")
                    return message
                if message:
                    return _complete_job(worker, message)[1]
                worker.is_monitored = True


class _PageScheduler:
    def __init__(self, supervisor: Supervisor, page_numbers: Sequence[int]) -> None:
        self.results: dict[int, PageContent] = {}
        self._supervisor = supervisor
        self._queue = deque(page_numbers)
        self._retried_pages: set[int] = set()

    def dispatch_pages(self, last_page: int) -> None:
        supervisor = self._supervisor
        while self._queue and self._queue[0] <= last_page:
            chunk_size = min(CHUNK_PAGES, 1 + len(self._queue) // (3 * supervisor.max_workers))
            if not (worker := _acquire_worker(supervisor, max(chunk_size + 1, _MIN_REFILL_JOBS))):
                return
            page_numbers = [self._queue.popleft() for _ in range(chunk_size)]
            worker.submit_jobs([*map(_Preload, page_numbers), *page_numbers] if chunk_size > 1 else page_numbers)

    def collect_results(self, block: bool) -> None:
        for worker, message in self._supervisor.poll_workers(block=block):
            if isinstance(message, WorkerFailure):
                self._requeue_pages(worker, message)
            elif message:
                job, data = _complete_job(worker, message)
                if isinstance(job, int):
                    self.results[job] = _decode_page(data)
            else:
                worker.is_monitored = True

    def _requeue_pages(self, worker: Worker, failure: WorkerFailure) -> None:
        page_numbers = [job if isinstance(job, int) else job.page_number for job in worker.pending_jobs]
        page_number = page_numbers[0]
        # The operating system may have killed the worker for a reason other than the page, so a crash is retried once.
        if failure.kind == "crash" and page_number not in self._retried_pages:
            self._retried_pages.add(page_number)
        else:
            remedy = "; exclude it with --pages" if failure.kind == "memory" else ""
            reason = f"the page {_describe_failure(failure)}{remedy}"
            self.results[page_number] = make_failed_page(page_number, reason)
        self._queue = deque(sorted({*page_numbers, *self._queue}.difference(self.results)))


def _acquire_worker(supervisor: Supervisor, max_pending_jobs: int) -> Worker | None:
    try:
        return supervisor.acquire_worker(max_pending_jobs)
    except OSError as error:
        raise WorkerStartError(f"a worker process did not start ({error.strerror or error})") from error


def _complete_job(worker: Worker, message: bytes) -> tuple[Any, bytes]:
    """Return the job that `message` answers, and `message`. Raise the job's exception, if it has one."""
    if not message.startswith(_ERROR_PREFIX):
        return worker.pending_jobs.popleft(), message
    error = pickle.loads(message.removeprefix(_ERROR_PREFIX))
    if isinstance(error, MemoryError):  # The job stays pending, so the worker is not reused.
        raise LimitError("extraction ran out of memory; split the file, or raise the memory limit of the process")
    worker.pending_jobs.popleft()
    raise error


def _get_memory_limit_mib() -> int:
    """Leave half of a small machine's memory to the caller, and to the growth between two checks."""
    capacity_mib = get_memory_capacity_mib()
    return min(PAGE_MEMORY_LIMIT_MIB, capacity_mib // 2) if capacity_mib else PAGE_MEMORY_LIMIT_MIB


def _describe_failure(failure: WorkerFailure) -> str:
    return {
        "crash": f"crashed its worker process ({failure.exit_description})",
        "timeout": f"timed out after {PAGE_TIMEOUT_SECONDS:g} seconds",
        "memory": f"used more than {_get_memory_limit_mib():,} MiB of memory",
    }[failure.kind]


class _JobRunner(Struct):
    """Runs in a worker. A job is a page number, a `_Preload`, or a function of the reader."""

    reader: Reader
    timeout_seconds: float

    def __call__(self, job: int | _Preload | Callable[[Any], object], send_message: SendMessage) -> None:
        set_watchdog(self.timeout_seconds)
        try:
            if isinstance(job, int):
                message = _encode_page(self.reader(job))
            elif isinstance(job, _Preload):
                self.reader.preload_page(job.page_number)
                message = _PRELOADED_MESSAGE
            else:
                message = pickle.dumps(job(self.reader), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            message = _ERROR_PREFIX + _pickle_error(error)
        set_watchdog(0)  # Sending waits for the consumer, which may take any time.
        send_message(message)

    def close(self) -> None:
        self.reader.close()


def _pickle_error(error: Exception) -> bytes:
    if not isinstance(error, GridliftError | MemoryError):
        # Not every exception can be unpickled, and no caller handles these by type.
        error = RuntimeError(f"in a worker: {error!r}")
        error.add_note(traceback.format_exc())
    return pickle.dumps(error)


class _SerializedPage(PageContent):
    """msgspec cannot decode an untagged union of structs, so each item is a pair of which one element is set."""

    items: list[tuple[Block | None, Table | None]] = field(default_factory=list)  # type: ignore[assignment]


def _encode_page(content: PageContent) -> bytes:
    pairs = [(None, item) if isinstance(item, Table) else (item, None) for item in content.items]
    return msgpack.encode(structs.replace(content, items=pairs))


def _decode_page(data: bytes) -> PageContent:
    page = msgpack.decode(data, type=_SerializedPage)
    fields: dict[str, Any] = {"items": [block or table for block, table in page.items]}
    return PageContent(**structs.asdict(page) | fields)
