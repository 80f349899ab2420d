"""Validates and normalizes user options."""

import math
import operator
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Literal, get_args

from gridlift.datamodel.geometry import BBox
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import LimitError, UsageError

Pages = str | int | Iterable[int]
Area = str | Sequence[float] | Sequence[str | Sequence[float]]
Ocr = Literal["auto", "never", "always"]

# The longest reports and bound volumes have about 20,000 pages. A one-kilobyte file can declare a million.
MAX_PAGES = 100_000

_SEPARATOR = compile_lazily(r"[,;、\s]+")
_DASH = compile_lazily(r"\s*[-–—−~]\s*")
_PAGE_RANGE = compile_lazily(r"([0-9]{1,9})(-([0-9]{1,9})?)?")


def select_pages(pages: Pages | None, page_count: int) -> Sequence[int]:
    """Return the sorted, unique page numbers that `pages` selects from a document of `page_count` pages."""
    if pages is None:
        _check_page_count(page_count)
        return range(1, page_count + 1)
    selected_pages: set[int] = set()
    for first_page, last_page in (
        _parse_page_ranges(pages, page_count) if isinstance(pages, str) else _convert_page_numbers(pages)
    ):
        for page_number in (first_page, last_page):
            if not 1 <= page_number <= page_count:
                raise UsageError(f"there is no page {page_number}; choose pages from 1 to {page_count}")
        if first_page > last_page:
            raise UsageError(f"the page range {first_page}-{last_page} is reversed; use {last_page}-{first_page}")
        _check_page_count(last_page + 1 - first_page)
        selected_pages.update(range(first_page, last_page + 1))
        _check_page_count(len(selected_pages))
    if not selected_pages:
        raise UsageError(f"no page is selected; choose pages from 1 to {page_count}")
    return sorted(selected_pages)


def _check_page_count(page_count: int) -> None:
    if page_count > MAX_PAGES:
        raise LimitError(f"more than {MAX_PAGES:,} pages cannot be extracted in one call; select fewer with --pages")


def _parse_page_ranges(pages: str, page_count: int) -> Iterable[tuple[int, int]]:
    for token in _split_tokens(_DASH.sub("-", unicodedata.normalize("NFKC", pages))):
        match = _PAGE_RANGE.fullmatch(token)
        if not match:
            raise UsageError(f"{pages!r} is not a list of pages; use a form such as 5,40-210 or 300-")
        first_page = int(match[1])
        yield first_page, int(match[3] or page_count) if match[2] else first_page


def _convert_page_numbers(pages: Any) -> Iterable[tuple[int, int]]:
    for page in pages if isinstance(pages, Iterable) else [pages]:
        page_number = _convert_to_integer(page)
        if page_number is None:
            raise UsageError(f"{page!r} is not a page number; pass integers, or a string such as '5,40-210'")
        yield page_number, page_number


def parse_areas(area: Area | None) -> tuple[BBox, ...]:
    """Parse `area`: one or more bboxes, each four numbers or a string such as `72,100,540,400`."""
    if area is None:
        return ()
    parts: list[Any] = [area] if isinstance(area, str) or not isinstance(area, Iterable) else list(area)
    return (_parse_bbox(area),) if len(parts) > 1 and isinstance(parts[0], Real) else tuple(map(_parse_bbox, parts))


def _parse_bbox(area: Any) -> BBox:
    try:
        coordinates = (
            _split_tokens(unicodedata.normalize("NFKC", area).strip("[]() ")) if isinstance(area, str) else area
        )
        x0, top, x1, bottom = map(float, coordinates)
        if x0 < x1 and top < bottom and math.isfinite(x0 + top + x1 + bottom):
            return x0, top, x1, bottom
    except (TypeError, ValueError):
        pass
    raise UsageError(f"{area!r} is not an area; pass left,top,right,bottom in points from the page's top left")


def check_ocr(ocr: str) -> None:
    if ocr not in get_args(Ocr):
        raise UsageError(f"{ocr!r} is not an OCR mode; choose auto, never or always")


def check_workers(workers: int | None) -> None:
    if workers is not None and (_convert_to_integer(workers) or 0) < 1:
        raise UsageError(f"{workers!r} is not a valid number of workers; pass an integer of at least 1, or omit it")


def _split_tokens(text: str) -> list[str]:
    return [token for token in _SEPARATOR.split(text) if token]


def _convert_to_integer(value: Any) -> int | None:
    return operator.index(value) if hasattr(value, "__index__") and not isinstance(value, bool) else None
