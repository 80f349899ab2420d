"""Measures one tool on one dataset."""

import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from markdown_it import MarkdownIt

from benchmarks.splits import list_split
from benchmarks.tools import TOOLS, Result
from gridlift.evaluate.samples import Sample, SamplePair, parse_html_tables, read_sample
from gridlift.evaluate.scores import compute_basic_scores

Value = TypeVar("Value")


class _Run(NamedTuple):
    cpu_seconds: list[float]
    failure_count: int
    results: list[bytes]


class Measurement(NamedTuple):
    """`f1` is for adjacency, or for main text if the truth has no tables. `f1` and `exact` are None without truth."""

    file_count: int
    failure_count: int
    cpu_seconds: float
    f1: float | None
    exact: float | None


def list_documents(directory: Path, suffixes: tuple[str, ...], held_out: bool = False) -> list[Path]:
    """Return the documents in `directory`. `held_out` selects those of the test split."""
    paths = sorted(path for path in directory.iterdir() if path.name.lower().endswith(suffixes))
    held_out_truths = set(list_split(directory, "test")) if held_out else set()
    return [path for path in paths if not held_out or _get_truth_path(path) in held_out_truths]


def measure_tool(tool: str, paths: list[Path], run_count: int = 1) -> Measurement:
    options = {"stitch": should_stitch(paths)} if tool == "gridlift" else {}
    runs = [_call_in_process(_run_tool, tool, paths, options) for _ in range(run_count)]
    scores = compute_basic_scores(
        [
            SamplePair(path.name, read_sample(_get_truth_path(path)), _parse_result(msgspec.json.decode(result)))
            for path, result in zip(paths, runs[0].results, strict=True)
            if _get_truth_path(path).exists()
        ]
    )
    metrics, cpu_seconds = scores["adjacency"] or scores["text"], sum_fastest_times(run.cpu_seconds for run in runs)
    return Measurement(len(paths), runs[0].failure_count, cpu_seconds, metrics and metrics["f1"], scores["exact"])


def sum_fastest_times(runs: Iterable[list[float]]) -> float:
    """Sum the least time of each file. Other tenants of a machine only add time, in bursts shorter than a run."""
    return sum(map(min, zip(*runs, strict=True)))


def time_tool(tool: str, paths: list[Path], **options: object) -> list[float]:
    """Return the CPU seconds that `tool` takes for each of `paths`. Only gridlift takes `options`."""
    return _call_in_process(_run_tool, tool, paths, options).cpu_seconds


def _call_in_process(function: Callable[..., Value], *arguments: object) -> Value:
    """Use a separate process, because several tools bundle their own PDFium and leave threads running."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def _run_tool(tool: str, paths: list[Path], options: dict[str, object]) -> _Run:
    warnings.simplefilter("ignore")

    def try_extract(path: Path) -> Result | None:
        try:
            return TOOLS[tool].run(path, **options)
        except ImportError:
            raise
        except Exception:
            return None

    try_extract(paths[0])  # Warm-up: excludes imports and model loading from the timing.
    cpu_seconds, failure_count, results = [], 0, []
    for path in paths:
        start_time = time.process_time()
        result = try_extract(path)
        cpu_seconds.append(time.process_time() - start_time)
        failure_count += result is None
        results.append(msgspec.json.encode(result or {}))  # Bytes add no work to later garbage collections.
    return _Run(cpu_seconds, failure_count, results)


def _get_truth_path(document: Path) -> Path:
    return document.with_name(document.name.removesuffix(".gz")).with_suffix(".json")


def should_stitch(paths: list[Path]) -> bool:
    """Return True, the default, unless the ground truth lists tables page by page."""
    truths = (read_sample(truth) for truth in map(_get_truth_path, paths) if truth.exists())
    page_counts = {len(grid.parts) for truth in truths for grid in truth.tables or () if grid.parts[0].page}
    return page_counts != {1}


def _parse_result(result: Result) -> Sample:
    html = MarkdownIt().enable("table").render(result["markdown"]) if result.get("markdown") else result.get("html")
    return Sample(parse_html_tables(html.encode("utf-8-sig"))) if html else msgspec.convert(result, Sample)
