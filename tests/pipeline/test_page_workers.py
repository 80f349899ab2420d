import multiprocessing
import os
import signal
import time
from functools import partial

import pytest

from gridlift.datamodel.document import Block, PageContent
from gridlift.parallel import memory, worker
from gridlift.pipeline import page_workers

PAGES = list(range(1, 41))
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(autouse=True, params=["fork", "spawn"])
def start_method(request, monkeypatch):
    if request.param == "spawn":
        monkeypatch.setattr(worker, "can_fork", lambda: False)
    elif not hasattr(os, "fork"):
        pytest.skip("needs fork")
    yield request.param
    assert not multiprocessing.active_children()


def extract_with_faults(faults, page_numbers=PAGES, worker_count=2, preload_faults=None):
    class FaultyReader:  # A local class is pickled by value, so a worker that cannot import this module can run it.
        close = int

        def preload_page(self, page_number):
            (preload_faults or {}).get(page_number, int)()

        def __call__(self, page_number):
            faults.get(page_number, int)()
            return PageContent(page_number, [Block("paragraph", str(os.getpid()))])

    return page_workers.ReaderWorkers(FaultyReader(), initialize=int).extract_pages(page_numbers, worker_count)


def collect_failures(pages):
    assert [page.number for page in pages] == PAGES
    return {failure.page: failure.reason for page in pages for failure in page.failures}


def test_pages_are_yielded_in_order_from_worker_processes():
    pages = list(extract_with_faults({1: partial(time.sleep, 0.1)}))
    assert collect_failures(pages) == {}
    assert len({page.items[0].text for page in pages} - {str(os.getpid())}) == 2


@needs_signals
def test_worker_crash_fails_only_its_page():
    reasons = collect_failures(
        list(extract_with_faults({6: partial(signal.raise_signal, signal.SIGKILL), 40: partial(os._exit, 3)}))
    )
    assert reasons.keys() == {6, 40}
    assert "signal 9" in reasons[6] and "exit status 3" in reasons[40]


def test_timeout_fails_only_its_page(monkeypatch):
    monkeypatch.setattr(page_workers, "PAGE_TIMEOUT_SECONDS", 0.9)
    assert collect_failures(list(extract_with_faults({2: partial(time.sleep, 600)}))) == {
        2: "the page timed out after 0.9 seconds"
    }


def test_crash_or_timeout_during_preloading_fails_only_its_page(monkeypatch):
    monkeypatch.setattr(page_workers, "PAGE_TIMEOUT_SECONDS", 0.9)
    faults = {3: partial(os._exit, 3), 10: partial(time.sleep, 600)}
    reasons = collect_failures(list(extract_with_faults({}, preload_faults=faults)))
    assert reasons.keys() == {3, 10}
    assert "exit status 3" in reasons[3] and "timed out" in reasons[10]


def test_memory_limit_of_half_the_container_fails_only_its_page(monkeypatch, tmp_path):
    def allocate_memory():
        allocations = []
        for _ in range(400):
            allocations.append(b"x" * 2**20)
            time.sleep(0.02)

    (tmp_path / "memory.max").write_text(f"{40 << 20}\n")
    monkeypatch.setattr(memory, "CGROUP_LIMIT_FILE", tmp_path / "memory.max")
    monkeypatch.setattr(page_workers, "get_memory_capacity_mib", memory.get_memory_capacity_mib.__wrapped__)
    assert collect_failures(list(extract_with_faults({2: allocate_memory}))) == {
        2: "the page used more than 20 MiB of memory; exclude it with --pages"
    }


@needs_signals
def test_externally_killed_worker_causes_no_failure():
    stream = extract_with_faults({}, worker_count=1)
    first_page = next(stream)
    os.kill(int(first_page.items[0].text), signal.SIGKILL)
    assert collect_failures([first_page, *stream]) == {}


def test_slow_consumer_does_not_cause_timeout(monkeypatch):
    monkeypatch.setattr(page_workers, "PAGE_TIMEOUT_SECONDS", 0.9)
    stream = extract_with_faults({2: partial(time.sleep, 1.2)})
    first_page = next(stream)
    time.sleep(1.2)
    assert collect_failures([first_page, *stream]) == {}


def test_look_ahead_past_slow_page_is_bounded(tmp_path):
    page_numbers = range(1, 400)
    faults = {page_number: (tmp_path / str(page_number)).touch for page_number in page_numbers} | {
        1: partial(time.sleep, 0.5)
    }
    stream = extract_with_faults(faults, page_numbers)
    next(stream)
    stream.close()
    assert (
        max((int(path.name) for path in tmp_path.iterdir()), default=0)
        <= 2 * page_workers.LOOK_AHEAD_PAGES + page_workers.CHUNK_PAGES
    )


def test_deleting_generator_stops_hung_worker():
    stream = extract_with_faults({2: partial(time.sleep, 600)})
    next(stream)
    assert len(multiprocessing.active_children()) == 2
    del stream
    assert not multiprocessing.active_children()


def test_worker_count_depends_on_page_count_and_start_method(monkeypatch, start_method):
    monkeypatch.setattr("loky.cpu_count", lambda: 4)
    monkeypatch.setattr(worker, "can_fork", lambda: start_method == "fork")
    worker_counts = [page_workers.choose_worker_count(page_count, None) for page_count in (1, 450, 4500)]
    assert worker_counts == ([1, 4, 4] if start_method == "fork" else [1, 1, 4])
    assert [page_workers.choose_worker_count(3, requested_count) for requested_count in (2, 8)] == [2, 3]
