"""Measure gridlift and its peers on the test split of each PDF dataset, and write the docs' tables and chart."""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from benchmarks import docs_writer
from benchmarks.measure import list_documents, measure_tool
from benchmarks.tools import PDF_SUFFIXES, TOOLS

RESULTS_PATH = Path(__file__).with_name("results.json")
CHART_PATH = docs_writer.BENCHMARKS_PAGE.with_name("accuracy-and-speed.svg")
FAST_PEERS = ("tablers", "liteparse", "pdf-inspector")
_PACKAGES = {"camelot": "camelot-py"}
_MARKERS = "*os^Dv>"


class Dataset(NamedTuple):
    title: str
    chinese_title: str = ""
    """The title in the Chinese README. Only the datasets in the README table and the chart have one."""


DATASETS = {
    "pdf/icdar2013": Dataset("ICDAR 2013 government reports", "ICDAR 2013 政府报告"),
    "pdf/journals-train": Dataset("Journal articles of other publishers", "英文期刊论文（未参与训练的出版社）"),
    "pdf/latex": Dataset("LaTeX papers", "LaTeX 论文"),
    "pdf/zh-journals": Dataset("Chinese journal papers", "中文期刊论文"),
    "pdf/journals": Dataset("Complete journal articles"),
    "pdf/sec-10q": Dataset("An SEC 10-Q"),
    "pdf/reports-train": Dataset("Tagged government reports"),
    "pdf/zh-contest": Dataset("Chinese contest papers from Word"),
    "pdf/zh-annual": Dataset("A Chinese annual report"),
}
RUN_COUNT = 3
HEADLINE_DATASETS = {name: about for name, about in DATASETS.items() if about.chinese_title}
PDF_TOOLS = [name for name, tool in TOOLS.items() if PDF_SUFFIXES[0] in tool.suffixes]

Results = dict[str, dict[str, dict]]
"""Keyed by dataset, then by tool."""


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.publish", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--tools",
        nargs="*",
        choices=PDF_TOOLS,
        default=["gridlift", *FAST_PEERS],
        help=f"other tools keep their existing results in {RESULTS_PATH.name}",
    )
    parser.add_argument("--sets", nargs="+", choices=DATASETS, default=list(DATASETS))
    args = parser.parse_args()
    results: Results = json.loads(RESULTS_PATH.read_bytes()) if RESULTS_PATH.exists() else {}
    for name in args.sets:
        for tool in args.tools:
            result = results.setdefault(name, {})[tool] = _measure_dataset(tool, args.corpus / name)
            print(f"{name:<18} {tool:<14} {result['ms']:7.2f} ms a page  F1 {result['f1']}", flush=True)
            RESULTS_PATH.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n", "utf-8")
    for path, name, text in render_tables(results):
        docs_writer.replace_section(path, name, text)
    _draw_chart(results)


def render_tables(results: Results) -> list[tuple[Path, str, str]]:
    """Return (page path, section name, Markdown) for each published table."""
    english_header = ["tables in", "gridlift", "fastest peer", "most accurate peer"]
    chinese_header = ["文档", "gridlift", "最快的同类工具", "最准的同类工具"]
    return [
        (docs_writer.BENCHMARKS_PAGE, "pdf", _render_full_table(results)),
        (docs_writer.ROOT / "README.md", "headline", _render_headline_table(results, english_header, "title")),
        (
            docs_writer.ROOT / "README.zh.md",
            "headline",
            _render_headline_table(results, chinese_header, "chinese_title"),
        ),
    ]


def _measure_dataset(tool: str, directory: Path) -> dict:
    from pypdfium2 import PdfDocument

    paths = list_documents(directory, PDF_SUFFIXES, held_out=True)
    measurement = measure_tool(tool, paths, RUN_COUNT if tool in ("gridlift", *FAST_PEERS) else 1)
    page_count = sum(len(PdfDocument(path)) for path in paths)
    return {
        "version": version(_PACKAGES.get(tool, tool)),
        "machine": docs_writer.describe_machine(),
        "files": measurement.file_count,
        "failures": measurement.failure_count,
        "pages": page_count,
        "ms": round(1000 * measurement.cpu_seconds / page_count, 2),
        "f1": round(measurement.f1, 4),
        "exact": round(measurement.exact, 4),
    }


def _render_full_table(results: Results) -> str:
    rows = []
    for name, dataset in DATASETS.items():
        for tool in (tool for tool in PDF_TOOLS if tool in results[name]):
            result, gridlift_result = results[name][tool], results[name]["gridlift"]
            title = f"{dataset.title}, {result['pages']} pages" if result is gridlift_result else ""
            failure_note = f" (failed on {result['failures']} of {result['files']} files)" if result["failures"] else ""
            accuracy = f"{result['f1']:.3f}", f"{result['exact']:.0%}"
            label = "**gridlift**" if result is gridlift_result else f"{tool} {result['version']}"
            rows.append(
                [
                    title,
                    label + failure_note,
                    *accuracy,
                    f"{result['ms']:.1f}",
                    f"{result['ms'] / gridlift_result['ms']:.2f}",
                ]
            )
    header = ["set", "tool", "F1", "exact", "CPU ms a page", "times gridlift's"]
    machines = sorted({result["machine"] for tools in results.values() for result in tools.values()})
    return f"{docs_writer.format_table(header, rows, text_columns=(0, 1))}\n\nMeasured on: {'; '.join(machines)}."


def _render_headline_table(results: Results, header: list[str], title_attribute: str) -> str:
    def format_cell(result: dict) -> str:
        return f"{result['f1']:.2f} / {result['exact']:.0%} / {result['ms']:.0f} ms"

    rows = []
    for name, dataset in HEADLINE_DATASETS.items():
        tools = results[name]
        peers = sorted(tools.keys() - {"gridlift"})
        chosen_peers = min(peers, key=lambda peer: tools[peer]["ms"]), max(peers, key=lambda peer: tools[peer]["f1"])
        peer_cells = [f"{format_cell(tools[peer])} ({peer})" for peer in chosen_peers]
        rows.append([getattr(dataset, title_attribute), f"**{format_cell(tools['gridlift'])}**", *peer_cells])
    return docs_writer.format_table(header, rows, text_columns=range(len(header)))


def _draw_chart(results: Results) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A fixed salt makes the SVG deterministic.
    with rc_context({"svg.hashsalt": "gridlift", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure((8.4, 6), layout="constrained")
        panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
        for panel, (name, dataset) in zip(panels, HEADLINE_DATASETS.items(), strict=True):
            for tool_index, tool in enumerate(PDF_TOOLS):
                if result := results[name].get(tool):
                    marker_style = {
                        "marker": _MARKERS[tool_index],
                        "color": f"C{tool_index}",
                        "s": 45 if tool_index else 200,
                    }
                    panel.scatter(result["ms"], result["f1"], label=tool, zorder=2, **marker_style)
            panel.set(title=dataset.title, xscale="log", ylim=(0, 1.06), xlim=(1, 2000))
            panel.set(xlabel="CPU milliseconds a page", ylabel="table structure F1")
            panel.xaxis.set_major_formatter("{x:,g}")
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(color="#e6e6e6")
            panel.label_outer()
        legend = panels[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside upper center", ncols=len(PDF_TOOLS), frameon=False, columnspacing=1)
        figure.savefig(CHART_PATH, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
