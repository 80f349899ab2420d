"""Decides which pages and embedded images need OCR. The OCR modules are imported only on demand."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gridlift.backends.base import PaginatedBackend, limit_render_scale
from gridlift.datamodel.captions import TABLE_CAPTION_START, is_diagram_title, is_figure_caption
from gridlift.datamodel.document import Block, Failure, PageContent
from gridlift.datamodel.geometry import BBox, compute_overlap_ratio
from gridlift.datamodel.margins import BANNER_MARGIN
from gridlift.datamodel.table import Table
from gridlift.errors import SourceError
from gridlift.pipeline.coordinates import list_bbox_elements, map_to_displayed

if TYPE_CHECKING:
    from PIL.Image import Image

    from gridlift.datamodel.array_types import Array
    from gridlift.datamodel.page import Page

logger = logging.getLogger(__name__)

MIN_TABLE_SIZE = (130.0, 30.0)
"""The width and height in points below which an embedded image is a logo, an icon or a formula."""
MAX_CAPTION_DISTANCE = 45.0
"""The maximum distance in points from an image to its caption."""
MIN_SCAN_COVERAGE = 0.8
"""The fraction of a scanned page that images cover."""
MAX_OVERLAID_GLYPHS = 20
"""An image with more glyphs over it is a background, or has its own text layer."""
PREFILTER_SCALE = 1.5
"""Pixels per point at which small print is still detectable as text."""
MAX_CACHED_IMAGE_BYTES = 200_000
"""A letterhead recurs in many files, so the prefilter result for a small image is cached."""

_OCR_CAUSES = {
    "scanned": "the page is an image with no text layer",
    "garbled": "the page's fonts have no usable Unicode mapping",
    "native": "OCR was requested",
}
_EMBEDDED_TABLE_CAUSE = "an image appears to contain a table"


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("cv2", "openvino", "rapidocr")))


def needs_ocr(page: "Page", ocr: str) -> bool:
    return page.condition in ("scanned", "garbled") or (ocr == "always" and page.condition == "native")


def extract_page_with_ocr(
    backend: PaginatedBackend, page: "Page", areas: Sequence[BBox], areas_are_tables: bool, ocr: str
) -> tuple[PageContent, "Array"]:
    """Return the OCR content of `page`, or a failure if OCR is unavailable, and its ruling lines."""
    if reason := _get_unavailable_reason(_OCR_CAUSES[page.condition], ocr):
        failures = [Failure(page.number, reason)]
        return PageContent(
            page.number, [], page.width, page.height, failures, condition=page.condition
        ), page.ruling_lines
    from gridlift.pipeline.scanned_page import extract_image

    bbox = (0.0, 0.0, page.width, page.height)
    content, ruling_lines = extract_image(
        backend.render_for_ocr(page, bbox), page.number, bbox, areas, areas_are_tables
    )
    content.condition = page.condition
    return content, ruling_lines


def check_text_layer(backend: PaginatedBackend, page: "Page", ocr: str) -> None:
    """If `page` is a scan with a text layer, correct the layer, or mark the page as scanned if the layer is wrong."""
    if ocr == "auto" and page.condition == "native" and is_installed() and page.has_text_layer():
        from gridlift.ocr.layer_verification import verify_text_layer

        if not verify_text_layer(backend, page):
            logger.debug("page %d: the text layer contradicts the image", page.number)
            page.condition = "scanned"


def resolve_unmapped_glyphs(backend: PaginatedBackend, page: "Page") -> None:
    from gridlift.ocr.unmapped_glyphs import find_unknown_runs, recognize_unknown_runs

    if (runs := find_unknown_runs(page)) and is_installed():
        recognize_unknown_runs(backend, page, runs)


def add_image_tables(
    content: PageContent, backend: PaginatedBackend, page: "Page", areas: Sequence[BBox], areas_are_tables: bool
) -> None:
    """Add the tables in the images of a native page to `content`: embedded images, or a scan under a text layer."""
    if _has_table_in_text_layer(content, page) and is_installed():
        from gridlift.pipeline.scanned_page import extract_with_text_layer

        logger.debug("page %d: detecting ruling lines in the scan under the text layer", page.number)
        image = backend.render_for_ocr(page, (0.0, 0.0, page.width, page.height))
        if result := extract_with_text_layer(image, page, areas, areas_are_tables):
            content.items, content.displayed_bboxes = result.content.items, result.content.displayed_bboxes
            content.width, content.height = result.content.width, result.content.height
            page.ruling_lines = result.ruling_lines
            return
    for bbox in _find_candidate_images(content, page, areas):
        from gridlift.ocr.table_prefilter import is_likely_table

        if not areas and not is_likely_table(
            backend.render_page(page.number, limit_render_scale(PREFILTER_SCALE, bbox), bbox)
        ):
            continue
        overlapping_areas = [area for area in areas if compute_overlap_ratio(area, bbox)]
        image_content = _extract_embedded_image(
            partial(backend.render_for_ocr, page, bbox), page.number, bbox, overlapping_areas, areas_are_tables
        )
        index = _find_insertion_index(bbox, content.items)
        content.items[index:index] = image_content.items
        content.failures += image_content.failures


def read_embedded_image(data: bytes) -> PageContent:
    """Return the tables in the image file `data`, which is embedded in a document without pages."""
    from gridlift.backends.image.backend import ImageBackend

    try:
        if not (_run_cached_prefilter if len(data) < MAX_CACHED_IMAGE_BYTES else _run_prefilter)(data):
            return PageContent(None)
    except SourceError as error:
        return PageContent(None, failures=[Failure(None, f"an embedded image was skipped: {error}")])
    backend = ImageBackend(data)
    content = _extract_embedded_image(partial(backend.render_page, 1, 1.0), 1, (0, 0, *backend.size), (), True)
    for element in list_bbox_elements(content.items):
        element.page = element.bbox = None
    return PageContent(None, content.items, failures=[Failure(None, failure.reason) for failure in content.failures])


def _run_prefilter(data: bytes) -> bool:
    from gridlift.backends.image.backend import ImageBackend
    from gridlift.ocr.table_prefilter import is_large_enough, is_likely_table

    backend = ImageBackend(data)
    return is_large_enough(backend.size) and is_likely_table(backend.render_thumbnail())


_run_cached_prefilter = lru_cache(32)(_run_prefilter)


def _extract_embedded_image(
    render_image: Callable[[], "Image"], page_number: int, bbox: BBox, areas: Sequence[BBox], areas_are_tables: bool
) -> PageContent:
    """Run OCR on an embedded image. Errors become failures, so that the surrounding text is still extracted."""
    logger.debug("page %d: the image at %s may hold a table and is routed to OCR", page_number, bbox)
    if reason := _get_unavailable_reason(_EMBEDDED_TABLE_CAUSE, "auto"):
        return PageContent(page_number, failures=[Failure(page_number, reason)])
    try:
        from gridlift.pipeline.scanned_page import extract_image, select_table_items

        content = map_to_displayed(extract_image(render_image(), page_number, bbox, areas, areas_are_tables).content)
    except Exception as error:
        logger.debug("page %d: OCR of the image at %s failed", page_number, bbox, exc_info=True)
        return PageContent(
            page_number, failures=[Failure(page_number, f"{_EMBEDDED_TABLE_CAUSE}, but OCR failed ({error!r})")]
        )
    items = content.items if areas else select_table_items(content)
    return PageContent(page_number, items, failures=content.failures if items else [])


def _get_unavailable_reason(cause: str, ocr: str) -> str | None:
    if ocr == "never":
        return f"{cause}, and OCR is disabled; set the ocr option to auto"
    return (
        None if is_installed() else f"{cause}; install the ocr extra with: pip install '.[ocr]' in a clone of gridlift"
    )


def _has_table_in_text_layer(content: PageContent, page: "Page") -> bool:
    """Return whether `page` is a scan whose text layer may hold a table, which justifies detecting its ruling lines."""
    if len(page.ruling_lines) > 1 or not any(
        isinstance(item, Table) or item.kind == "figure" for item in content.items
    ):
        return False
    page_bbox = (0.0, 0.0, page.width, page.height)
    return sum(compute_overlap_ratio(page_bbox, bbox) for bbox in page.image_bboxes.tolist()) > MIN_SCAN_COVERAGE


def _find_candidate_images(content: PageContent, page: "Page", areas: Sequence[BBox]) -> list[BBox]:
    """Return the bboxes of the images that the page layout does not exclude. No image is decoded."""
    bboxes: list[BBox] = []
    for x0, top, x1, bottom in sorted(page.image_bboxes.tolist(), key=lambda bbox: (round(bbox[0]), bbox[1])):
        # Some PDF writers split an image into strips.
        if bboxes and abs(bboxes[-1][0] - x0) + abs(bboxes[-1][2] - x1) < 1 and top - bboxes[-1][3] < 1:
            _, top, _, previous_bottom = bboxes.pop()
            bottom = max(bottom, previous_bottom)
        bboxes.append((max(x0, 0), max(top, 0), min(x1, page.width), min(bottom, page.height)))
    candidates: list[BBox] = []
    for bbox in bboxes:
        if bbox[2] - bbox[0] < MIN_TABLE_SIZE[0] or bbox[3] - bbox[1] < MIN_TABLE_SIZE[1]:
            continue
        if bbox[3] < BANNER_MARGIN * page.height or bbox[1] > (1 - BANNER_MARGIN) * page.height:
            continue
        if any(compute_overlap_ratio(bbox, other) > 0.5 for other in candidates) or (
            areas and not any(compute_overlap_ratio(bbox, area) for area in areas)
        ):
            continue
        xs, ys = page.glyphs["x0"], page.glyphs["baseline"]
        is_overlaid = ((xs > bbox[0]) & (xs < bbox[2]) & (ys > bbox[1]) & (ys < bbox[3])).sum() > MAX_OVERLAID_GLYPHS
        is_figure = any(_is_caption_for_image(item, bbox) for item in content.items)
        if not (is_overlaid or is_figure or (not areas and _follows_diagram_title(content.items, bbox, bboxes))):
            candidates.append(bbox)
    return candidates


def _is_caption_for_image(item: Block | Table, image_bbox: BBox) -> bool:
    """Return whether `item` is a figure caption below or beside `image_bbox`."""
    if not isinstance(item, Block) or not item.bbox:
        return False
    below = (image_bbox[0], image_bbox[3] - 5, image_bbox[2], image_bbox[3] + MAX_CAPTION_DISTANCE)
    beside = (image_bbox[0] - MAX_CAPTION_DISTANCE, image_bbox[1], image_bbox[2] + MAX_CAPTION_DISTANCE, image_bbox[3])
    return max(
        compute_overlap_ratio(item.bbox, below), compute_overlap_ratio(item.bbox, beside)
    ) > 0 and is_figure_caption(item.text)


def _follows_diagram_title(items: list[Block | Table], image_bbox: BBox, image_bboxes: list[BBox]) -> bool:
    """Return whether a title just above `image_bbox` announces a diagram, and is not below another image."""
    above = (image_bbox[0], image_bbox[1] - MAX_CAPTION_DISTANCE, image_bbox[2], image_bbox[1] - 1)
    texts = [
        item.text for item in items if isinstance(item, Block) and item.bbox and compute_overlap_ratio(item.bbox, above)
    ]
    return any(map(is_diagram_title, texts)) and not (
        any(map(TABLE_CAPTION_START.match, texts)) or any(compute_overlap_ratio(bbox, above) for bbox in image_bboxes)
    )


def _find_insertion_index(image_bbox: BBox, items: list[Block | Table]) -> int:
    """Return the reading-order index: after the nearest item above the image, or else before the first not above it."""
    bboxes = [(item.bbox if isinstance(item, Block) else item.parts[0].bbox) or image_bbox for item in items]
    indices_above = [
        i
        for i, bbox in enumerate(bboxes)
        if bbox[1] < image_bbox[1] and bbox[0] < image_bbox[2] and bbox[2] > image_bbox[0]
    ]
    if indices_above:
        return 1 + max(indices_above, key=lambda i: bboxes[i][3])
    return next((i for i, bbox in enumerate(bboxes) if bbox[3] > image_bbox[1] and bbox[2] > image_bbox[0]), len(items))
