"""The backend for image files. Each frame is a page, and one pixel counts as one point."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PIL import ExifTags, Image

from gridlift.backends.base import DEFAULT_OPTIONS, BackendOptions, PaginatedBackend
from gridlift.backends.image import detect_image_format
from gridlift.datamodel.geometry import BBox
from gridlift.errors import LimitError, SourceError

if TYPE_CHECKING:
    from gridlift.datamodel.page import Page

MAX_PIXELS = 150_000_000
"""Per page. An A3 page scanned at 600 dpi has 70 million, and the largest common phone photo 108 million."""
MAX_FRAMES = 10_000

_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
_FAX_PIXEL_ASPECT_RANGE = (1.3, 2.2)
"""The range of height over width for non-square pixels: 204 by 98 dpi, or a scanner's 300 by 200."""
_THUMBNAIL_WIDTH = 700
_TOO_LARGE_MESSAGE = f"the image exceeds the limit of {MAX_PIXELS // 10**6} million pixels; downscale it"


class ImageBackend(PaginatedBackend):
    """Page numbers start at 1. The constructor reads only the headers."""

    def __init__(self, content: Path | bytes, options: BackendOptions = DEFAULT_OPTIONS) -> None:
        super().__init__(content, options)
        data = self.read_bytes()
        with _translate_pillow_errors():
            self._image = _open_image(data)
            # In other formats, additional frames are previews or animation.
            self.page_count = getattr(self._image, "n_frames", 1) if self._image.format == "TIFF" else 1
        if self.page_count > MAX_FRAMES:
            raise LimitError(f"the image exceeds the limit of {MAX_FRAMES:,} pages; split it")
        if self.page_count == 1:
            self._check_size()
        if self._image.format == "PNG":
            with _translate_pillow_errors():
                _open_image(data).verify()

    def close(self) -> None:
        self._image.close()

    @property
    def size(self) -> tuple[int, int]:
        return self._image.size

    def load_page(self, page_number: int) -> "Page":
        """Return a page with no content, because only its size is known before OCR."""
        import numpy as np

        from gridlift.datamodel.page import GLYPH, Page

        width, height = self.get_page_size(page_number)
        empty = np.empty((0, 4), np.float32)
        return Page(
            page_number,
            width,
            height,
            "scanned",
            np.empty(0, GLYPH),
            [],
            np.empty(0, np.uint8),
            empty,
            empty,
            empty,
            empty,
        )

    def get_page_size(self, page_number: int) -> tuple[float, float]:
        with _translate_pillow_errors():
            self._image.seek(page_number - 1)
            self._check_size()
            width, height = self.size
            # Pillow already reports the displayed size of a TIFF.
            if (
                self._image.format != "TIFF"
                and self._image.getexif().get(ExifTags.Base.Orientation) in _TRANSPOSED_ORIENTATIONS
            ):
                return height, width
        return width, height

    def render_page(self, page_number: int, scale: float, bbox: BBox | None = None) -> Image.Image:
        """Return the page as displayed, on a white background, in mode L or RGB."""
        with _translate_pillow_errors():
            self._image.seek(page_number - 1)
            self._check_size()
            image = _flatten_image(_apply_exif_orientation(self._image))
        image = image.crop(bbox) if bbox else image
        return image if scale == 1 else image.resize([max(1, round(side * scale)) for side in image.size])

    def render_for_ocr(self, page: "Page", bbox: BBox) -> Image.Image:
        """Return the whole page, which is the only `bbox` of an image, with square pixels.

        The pixels of a fax may be twice as tall as they are wide.
        """
        image = self.render_page(page.number, 1.0)
        x_dpi, y_dpi = map(float, self._image.info.get("dpi", (0, 0)))
        if not _FAX_PIXEL_ASPECT_RANGE[0] * y_dpi < x_dpi < _FAX_PIXEL_ASPECT_RANGE[1] * y_dpi:
            return image
        return image.resize((image.width, round(image.height * x_dpi / y_dpi)), Image.Resampling.BILINEAR)

    def render_thumbnail(self) -> Image.Image:
        """Return the first page, reduced and gray if that decodes faster. The backend is unusable afterwards."""
        self._image.draft("L", (_THUMBNAIL_WIDTH, 1))
        return self.render_page(1, 1.0)

    def _check_size(self) -> None:
        if self._image.width * self._image.height > MAX_PIXELS:
            raise LimitError(_TOO_LARGE_MESSAGE)


def _open_image(data: bytes) -> Image.Image:
    """Import only the plugin for `data`. `Image.open` would import five, which costs more than the prefilter."""
    format_name = detect_image_format(data)
    if not format_name:
        raise SourceError("the image format is not supported; save it as PNG")
    return getattr(import_module(f"PIL.{format_name}ImagePlugin"), f"{format_name}ImageFile")(io.BytesIO(data))


def _apply_exif_orientation(image: Image.Image) -> Image.Image:
    image.load()
    if ExifTags.Base.Orientation not in image.getexif():
        return image
    from PIL.ImageOps import exif_transpose

    return exif_transpose(image)


def _flatten_image(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        float_image = image.convert("F")
        max_level = max(cast(float, float_image.getextrema()[1]), 1.0)
        return float_image.point(lambda level: level * (255 / max_level)).convert("L")
    if image.has_transparency_data:
        flattened_image, image = Image.new("RGB", image.size, "white"), image.convert("RGBA")
        flattened_image.paste(image, mask=image)
        return flattened_image
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


@contextmanager
def _translate_pillow_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns about sizes below MAX_PIXELS and unusual metadata.
            yield
    except Image.DecompressionBombError:
        raise LimitError(_TOO_LARGE_MESSAGE) from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, IndexError, KeyError) as error:
        raise SourceError("the image is damaged or truncated; get a new copy") from error
