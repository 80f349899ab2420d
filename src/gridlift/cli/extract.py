"""`gridlift extract`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option
from click.exceptions import Exit

from gridlift.cli import console, directory_output, parameters
from gridlift.errors import SourceError, UsageError

if TYPE_CHECKING:
    from gridlift.datamodel.document import Document
    from gridlift.semantics.table_selector import TableSelector


@parameters.sources
@parameters.build_output_option(
    "Output file: xlsx, csv, json, md, html or parquet, by suffix. DIR/ writes one file per input.", type=str
)
@parameters.document_format
@parameters.pages
@parameters.table
@parameters.build_area_option("Extract this area as one table")
@parameters.password
@option("--stitch/--no-stitch", default=True, help="Join tables that continue across pages and columns.")
@parameters.ocr
@parameters.domain
@parameters.workers
@option("--combine", is_flag=True, help="Concatenate tables with the same header, adding source columns.")
@parameters.reviewed
def run_extract(
    sources: Sequence[str],
    output: str | None,
    format: str | None,
    combine: bool,
    table: Sequence[str],
    **extraction_options: Any,
) -> None:
    """Extract the tables, to a file or as Markdown on stdout.

    INPUT is the path or URL of a PDF, Office file, web page or image, or - for stdin. Several inputs share one output.
    """
    from gridlift.pipeline.early_start import start_early_worker

    writes_xlsx = format == "xlsx" or (output or "").lower().endswith(".xlsx")
    start_early_worker(sources[0], extraction_options["workers"], ["gridlift.export.xlsx"] if writes_xlsx else [])

    from gridlift.export import choose_format, render_documents
    from gridlift.semantics.table_selector import TableSelector

    selector = TableSelector(table)

    def extract_to_path(inputs: Sequence[str], path: Path | None) -> None:
        console.check_output(path, *inputs)
        documents = _read_documents(inputs, lambda source: _read_document(source, selector, extraction_options))
        console.write_output(render_documents(documents, output_format, combine=combine), path)
        _print_summary(documents, path)

    sources, path = list(dict.fromkeys(sources)), None if output is None else Path(output)
    if output and directory_output.is_directory(output):
        output_format = choose_format(None, format, combine=combine)
        directory_output.write_output_files(
            sources, Path(output), output_format, lambda source, output_path: extract_to_path([source], output_path)
        )
        return
    output_format = choose_format(path, format, combine=combine)
    if not path and output_format in ("xlsx", "parquet") and sys.stdout.isatty():
        raise UsageError(f"{output_format} cannot be written to a terminal; pass a file with -o")
    if output_format == "json" and len(sources) > 1:
        raise UsageError("a JSON file contains one document; pass a directory, as in --format json -o results/")
    extract_to_path(sources, path)


def _read_documents(sources: Sequence[str], read_document: Callable[[str], "Document"]) -> list["Document"]:
    """Read each of `sources`. A failed one becomes a document with a failure, so that the output reports it too."""
    from gridlift.datamodel.document import Document, Failure
    from gridlift.io.source import get_source_name

    documents, errors = [], []
    for source in sources:
        try:
            documents.append(read_document(source))
        except (SourceError, UsageError) as error:
            errors.append(error)
            name = get_source_name(source)
            documents.append(Document(source=name, failures=[Failure(None, str(error).removeprefix(f"{name}: "))]))
    if len(errors) == len(sources):
        for earlier_error in errors[:-1]:
            console.print_message(f"gridlift: {earlier_error}")
        raise errors[-1]
    return documents


def _read_document(source: str, selector: "TableSelector", extraction_options: dict[str, Any]) -> "Document":
    from gridlift.pipeline.extraction import Extraction
    from gridlift.pipeline.table_selection import select_tables

    document = console.run_extraction(Extraction(parameters.resolve_source(source), **extraction_options))
    selection = select_tables(document, selector)
    if selector.selectors and not selection.tables and not document.failures:
        raise SourceError(f"{document.source}: {selector.describe_mismatch(document.tables)}")
    return selection


def _print_summary(documents: list["Document"], path: Path | None) -> None:
    from gridlift.export.formatting import format_location, format_summary, get_failed_checks

    has_multiple_documents = len(documents) > 1
    for document in documents:
        console.print_message(
            f"{document.source}: {format_summary(document.tables)}"
            + (f"; wrote {path}" if path and not has_multiple_documents else "")
        )
        console.print_lines(
            [f"{format_location(t)}: {check.message}" for t in document.tables for check in get_failed_checks(t)]
        )
        with suppress(Exit):
            console.exit_on_failures(document)
    if path and has_multiple_documents:
        console.print_message(f"wrote {path}")
    if any(document.failures for document in documents):
        raise Exit(console.EXIT_PARTIAL)
