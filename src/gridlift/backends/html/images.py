"""Selects the images that illustrate the main text, and makes a `figure` block of each."""

import base64
import binascii
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urljoin

from turbohtml import Element

from gridlift.backends.figures import ImageLoader, RegisterImage, is_icon_size
from gridlift.backends.html.segments import CAPTION, SegmentedPage
from gridlift.datamodel.document import Block
from gridlift.datamodel.lazy_pattern import compile_lazily

FindImage = Callable[[str], ImageLoader | None]
"""Returns the loader of an image URL, if the input contains its file."""

# Lazy loading puts a placeholder in `src` and the real URL in one of the other attributes.
_SOURCE_ATTRIBUTES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc", "src")
_DECORATION_NAME = compile_lazily(
    r"avatar|icon|emoji|emot|smil(?:ey|ie)|logo|spacer|blank\.|pixel|badge|button|spinner|loading|placeholder|qr_?code"
)
_PIXELS = compile_lazily(r"\s*(\d{1,9})(?:\.\d*)?(?:px)?\s*")
_POINTS_PER_PIXEL = 0.75
# A shorter `data:` URL is a placeholder or an icon.
_MIN_DATA_URL_LENGTH = 500


def resolve_url(base_url: str, url: str) -> str:
    if not base_url or url.startswith(("https://", "http://")):
        return url
    try:
        # A path from the root is the commonest relative URL, and `urljoin` takes as long as ten text segments.
        if url[:1] == "/" and url[1:2] != "/" and "/." not in url:
            return _get_origin(base_url) + url
        return urljoin(base_url, url)
    except ValueError:
        return url


@lru_cache(maxsize=1)
def _get_origin(base_url: str) -> str:
    return urljoin(base_url, "/").removesuffix("/")


class FigureReader(NamedTuple):
    base_url: str
    register_image: RegisterImage | None
    find_image: FindImage | None

    def read_figures(self, page: SegmentedPage, keep: list[bool], headline_index: int | None) -> dict[int, list[Block]]:
        """Return the figures of the main text, by the index of the segment that follows them."""
        segments, figures = page.segments, dict[int, list[Block]]()
        previous_url = None
        for position, image in page.images:
            index = min(position, len(segments))  # The text before the image may have been invisible.
            has_caption = index < len(segments) and bool(segments[index].style & CAPTION)
            # The classifier often drops a caption, so the text after it decides.
            next_index = index + has_caption
            follows_text = index > 0 and (keep[index - 1] or index - 1 == headline_index)
            precedes_text = next_index < len(segments) and keep[next_index]
            if has_caption:
                is_kept = follows_text or precedes_text or keep[index]
            else:
                is_kept = (follows_text or not index) and (precedes_text or index >= len(segments))
            if is_kept and (url := _get_figure_url(image)) and url != previous_url:
                previous_url = url
                label = segments[index].text if has_caption and not keep[index] else image.attr("alt") or ""
                block = Block("figure", "", label=" ".join(label.split()) or None, image=self._get_image_key(url))
                figures.setdefault(index, []).append(block)
        return figures

    def _get_image_key(self, url: str) -> str | None:
        is_data_url = url.startswith("data:")
        load_image = partial(_decode_data_url, url) if is_data_url else self.find_image and self.find_image(url)
        if load_image and self.register_image:
            return self.register_image(load_image)
        return None if is_data_url else resolve_url(self.base_url, url)


def _get_figure_url(image: Element) -> str | None:
    """Return the source of `image`, unless it is an icon or a decoration."""
    url = next(filter(None, map(image.attr, _SOURCE_ATTRIBUTES)), "").strip()
    is_data_url = url.startswith("data:")
    names = f"{image.attr('class')} {'' if is_data_url else url[-60:]}".lower()
    if (is_data_url and len(url) < _MIN_DATA_URL_LENGTH) or _DECORATION_NAME.search(names):
        return None
    matches = (_PIXELS.fullmatch(image.attr(name) or "") for name in ("width", "height"))
    sizes = [int(match[1]) * _POINTS_PER_PIXEL for match in matches if match]
    return None if sizes and is_icon_size((sizes[0], sizes[-1])) else url


def _decode_data_url(url: str) -> bytes | None:
    header, _, payload = url.partition(",")
    try:
        return base64.b64decode(unquote_to_bytes(payload)) if header.endswith(";base64") else unquote_to_bytes(payload)
    except binascii.Error:
        return None
