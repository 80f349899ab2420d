"""Overlaps the imports of a command's first worker with those of the command, on two cores."""

import os
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

from gridlift.parallel.worker import can_fork, start_idle_worker

_HTML_SUFFIXES = (".html", ".htm", ".html.gz")
_PARENT_MODULES = ("gridlift.pipeline.extraction", "gridlift.semantics")


def start_early_worker(source: str, workers: int | None, output_modules: Iterable[str] = ()) -> None:
    """If `source` is named like a PDF or a web page, start its worker, and meanwhile import what this process needs.

    Imports are most of the time of a short file. A wrong guess wastes them, and changes no result.
    """
    is_pdf, is_html = (source.lower().endswith(suffixes) for suffixes in (".pdf", _HTML_SUFFIXES))
    if workers == 1 or not (is_pdf or is_html) or not can_fork() or len(os.sched_getaffinity(0)) < 2:
        return
    if is_pdf:  # Both processes need these.
        import_module("numpy")
        import_module("gridlift.pipeline.page_workers")
    with suppress(OSError):  # The extraction reports it.
        start_idle_worker(_import_pdf_reader if is_pdf else _import_html_reader)
    pdf_modules = ["gridlift.assembly.page_blocks"] if is_pdf else []
    for module in (*_PARENT_MODULES, *pdf_modules, *output_modules):
        import_module(module)


def _import_html_reader() -> None:
    with suppress(Exception):  # The extraction reports it.
        import_module("gridlift.backends.html.backend")


def _import_pdf_reader() -> None:
    from gridlift.pipeline.warmup import warm_up_kernels

    with suppress(Exception):  # The extraction reports it.
        warm_up_kernels(may_compile=False)
