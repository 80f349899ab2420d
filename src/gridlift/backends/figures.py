"""Distinguishes figures from icons, in the formats that declare an image's size and alternative text."""

import re
from collections.abc import Callable

from gridlift.datamodel.pattern_cache import compile_cached

ImageLoader = Callable[[], bytes | None]
RegisterImage = Callable[[ImageLoader], str]
"""Stores the loader of an image that the input contains, and returns the key for `Backend.read_image`."""

# In points, and half an inch: bullets, check marks, rules, spacers and inline formulas are no taller or wider.
_MAX_ICON_SIZE = 36
# A value such as `Not supported` or a country's name.
_MAX_ICON_LABEL_LENGTH = 40
_UNINFORMATIVE_LABEL = compile_cached(
    r"\.(?:png|jpe?g|gif|svg|webp|bmp|[ew]mf)\b|[\\/].*[\\/]|avatar|logo|^(?:spacer|blank|pixel|icon|image|img|picture|图片|图标)\W*\d*$",
    re.IGNORECASE,
)


def is_icon_size(size: tuple[float, float] | None) -> bool:
    return size is not None and min(size) <= _MAX_ICON_SIZE


def is_icon_label(text: str) -> bool:
    """Return whether the alternative `text` of an image can stand for it in a cell that shows nothing else."""
    return 0 < len(text) <= _MAX_ICON_LABEL_LENGTH and not _UNINFORMATIVE_LABEL.search(text)
