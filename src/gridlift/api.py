"""The public functions `extract`, `iter_tables` and `load`."""

import os
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from gridlift.datamodel.document import Document, Failure
from gridlift.datamodel.table import Table
from gridlift.errors import SourceError, UnreadWarning
from gridlift.export.json import from_json
from gridlift.garbage_collection import defer_garbage_collection
from gridlift.io.source import Source, get_source_name, translate_os_error
from gridlift.options import Area, Ocr, Pages
from gridlift.pipeline.extraction import Extraction
from gridlift.pipeline.table_selection import select_tables
from gridlift.semantics.table_selector import TableSelector, TableSelectors


def extract(
    source: Source,
    *,
    pages: Pages | None = None,
    password: str | None = None,
    area: Area | None = None,
    stitch: bool = True,
    ocr: Ocr = "auto",
    domain: str | Path | None = None,
    workers: int | None = None,
    reviewed: bool = True,
    table: TableSelectors | None = None,
) -> Document:
    """Extract the tables and text of a PDF, Word file, spreadsheet, presentation, web page or image.

    Args:
        source: A path, a URL, bytes or a binary file. The format is detected from the content.
        pages: The pages of a PDF or TIFF, starting at 1: `"40-210,5"`, a number, or an iterable of numbers.
        password: The password of an encrypted file.
        area: One or more bboxes `(x0, top, x1, bottom)`, in points from the top left. Each is extracted as one table.
        stitch: Join tables that continue across pages and columns.
        ocr: `"auto"` runs OCR on scans, garbled pages and images of tables; or `"never"`, or `"always"`.
        domain: The name of a built-in domain pack, or the path of a custom one.
        workers: The number of processes that read the source. 1 uses this process; the default is at least one other.
        reviewed: Apply the corrections that `gridlift review` saved beside the file.
        table: One or more categories, such as `"balance_sheet"`, table ids or caption globs. Other tables are omitted.

    Raises:
        SourceError: `source` is missing, damaged, encrypted or not a document.
        UsageError: An option has an invalid value.
    """
    options: dict[str, Any] = {"pages": pages, "password": password, "area": area, "stitch": stitch, "ocr": ocr}
    selector = TableSelector(table)
    with defer_garbage_collection():
        extraction = Extraction(source, domain=domain, workers=workers, reviewed=reviewed, **options)
        document = extraction.build_document()
    _warn_if_not_applied(extraction, stacklevel=3)
    return select_tables(document, selector)


def iter_tables(
    source: Source,
    *,
    pages: Pages | None = None,
    password: str | None = None,
    area: Area | None = None,
    stitch: bool = True,
    ocr: Ocr = "auto",
    domain: str | Path | None = None,
    workers: int | None = None,
    reviewed: bool = True,
    table: TableSelectors | None = None,
    on_failure: Callable[[Failure], object] | None = None,
) -> Generator[Table]:
    """Yield the tables that `extract` would return, in memory that does not grow with the page count.

    Each page that cannot be read is passed to `on_failure` or, without one, issues an `UnreadWarning`.
    """
    options: dict[str, Any] = {"pages": pages, "password": password, "area": area, "stitch": stitch, "ocr": ocr}
    selector = TableSelector(table)
    extraction = Extraction(source, domain=domain, workers=workers, reviewed=reviewed, **options)
    return _stream_tables(extraction, selector, on_failure)


def _stream_tables(
    extraction: Extraction, selector: TableSelector, on_failure: Callable[[Failure], object] | None
) -> Generator[Table]:
    def report_failures() -> None:
        for failure in extraction.failures:
            if on_failure:
                on_failure(failure)
            else:
                page_suffix = f", page {failure.page}" if failure.page else ""
                warnings.warn(f"{extraction.name}{page_suffix}: {failure.reason}", UnreadWarning, stacklevel=3)
        extraction.failures.clear()

    def iter_corrected_tables() -> Generator[Table]:
        tables = extraction.build_document().tables
        _warn_if_not_applied(extraction, stacklevel=4)
        yield from tables

    # A review file holds the whole document, so streaming would save no memory.
    with closing(iter_corrected_tables() if extraction.review else extraction.iter_items()) as items:
        for item in items:
            report_failures()
            if isinstance(item, Table) and selector.matches_table(item):
                yield item
    report_failures()


def _warn_if_not_applied(extraction: Extraction, stacklevel: int) -> None:
    if extraction.review and extraction.review.obstacle:
        warnings.warn(f"{extraction.name}: {extraction.review.describe_outcome()}", stacklevel=stacklevel)


def load(path: str | os.PathLike[str]) -> Document:
    """Load a document that was saved as JSON."""
    try:
        return from_json(Path(path).read_bytes())
    except OSError as error:
        raise SourceError(f"{get_source_name(path)}: {translate_os_error(error)}") from error
    except SourceError as error:
        raise SourceError(f"{get_source_name(path)}: {error}") from error
