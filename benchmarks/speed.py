"""Compare gridlift's time with that of the fastest peer on each kind of input."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import docs_writer
from benchmarks.features.inputs import make_single_page_pdf
from benchmarks.measure import list_documents, sum_fastest_times, time_tool
from benchmarks.tools import TOOLS

_COLD_START_RUNS = 9
_PDFPLUMBER_SCRIPT = """
import openpyxl, pdfplumber
workbook = openpyxl.Workbook()
with pdfplumber.open("in.pdf") as document:
    for table in document.pages[0].extract_tables():
        sheet = workbook.create_sheet()
        for row in table:
            sheet.append(row)
workbook.save("pdfplumber.xlsx")
"""


class Workload(NamedTuple):
    title: str
    peer: str
    uses_ocr: bool = True
    """If so, it is also timed with `ocr="never"`."""


WORKLOADS = {
    "pdf/icdar2013": Workload("ICDAR 2013", "tablers"),
    "pdf/journals": Workload("Journal articles", "tablers"),
    "pdf/zh-annual": Workload("Chinese annual reports", "tablers"),
    "pdf/en-long": Workload("Long English reports", "tablers"),
    "web/articles": Workload("Web articles", "resiliparse", uses_ocr=False),
    "web/wcxb": Workload("Web pages of all kinds", "resiliparse", uses_ocr=False),
    "word/docx": Workload(".docx", "office-oxide"),
    "word/doc": Workload(".doc", "office-oxide"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="the number of runs; each file's fastest counts")
    exclusive_options = parser.add_mutually_exclusive_group()
    exclusive_options.add_argument("--sets", nargs="*", choices=WORKLOADS, default=list(WORKLOADS))
    exclusive_options.add_argument("--publish", action="store_true", help="write the table into the docs")
    args = parser.parse_args()
    rows = []
    for name in args.sets:
        rows.append(_measure_workload(args.corpus / name, WORKLOADS[name], args.runs))
        print(*rows[-1], sep=" | ", flush=True)
    rows.append(_measure_cold_start())
    print(*rows[-1], sep=" | ")
    if args.publish:
        header = ["input", "fastest peer", "its seconds", "gridlift's", "ratio", "ratio without OCR"]
        table = docs_writer.format_table(header, rows, text_columns=(0, 1))
        text = f"{table}\n\nMeasured on: {docs_writer.describe_machine()}."
        docs_writer.replace_section(docs_writer.BENCHMARKS_PAGE, "speed", text)


def _measure_workload(directory: Path, workload: Workload, run_count: int) -> list[str]:
    paths = list_documents(directory, TOOLS[workload.peer].suffixes)
    variants = [(workload.peer, {}), ("gridlift", {}), *[("gridlift", {"ocr": "never"})] * workload.uses_ocr]
    # The variants alternate, so that a change in the machine's speed affects them alike.
    runs = [[time_tool(tool, paths, **options) for tool, options in variants] for _ in range(run_count)]
    seconds = map(sum_fastest_times, zip(*runs, strict=True))
    return _format_row(f"{workload.title}, {len(paths)} files", workload.peer, *seconds)


def _measure_cold_start() -> list[str]:
    commands = ["-c", _PDFPLUMBER_SCRIPT], ["-m", "gridlift", "extract", "in.pdf", "-o", "gridlift.xlsx"]
    # An installed package has cached bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def time_command(arguments: list[str]) -> float:
        start_time = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=directory, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start_time

    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "in.pdf").write_bytes(make_single_page_pdf())
        runs = [list(map(time_command, commands)) for _ in range(_COLD_START_RUNS)]
    seconds = [median(times) for times in zip(*runs, strict=True)]
    return _format_row("One page to xlsx in a new process, wall time", "pdfplumber, openpyxl", *seconds)


def _format_row(
    title: str, peer: str, peer_seconds: float, seconds: float, seconds_without_ocr: float | None = None
) -> list[str]:
    ratio_without_ocr = f"{seconds_without_ocr / peer_seconds:.2f}" if seconds_without_ocr else ""
    return [title, peer, f"{peer_seconds:.2f}", f"{seconds:.2f}", f"{seconds / peer_seconds:.2f}", ratio_without_ocr]


if __name__ == "__main__":
    main()
