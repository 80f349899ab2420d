"""The images of WordprocessingML: DrawingML pictures and their predecessors in VML."""

from functools import partial

from gridlift.backends.word.docx_markup import parse_integer, read_attributes
from gridlift.backends.word.package import Package
from gridlift.backends.word.paragraph import Picture
from gridlift.datamodel.lazy_pattern import compile_lazily

VML_SHAPE_TAGS = (b"shape", b"rect", b"roundrect", b"oval", b"image")
_EMU_PER_POINT = 12700
_TWIPS_PER_POINT = 20
_VML_SIZE = compile_lazily(r"(?<![-\w])width:([\d.]+(?:pt|in|cm|mm));\s*height:([\d.]+(?:pt|in|cm|mm))")


def read_picture(image_tag: bytes, frame_tags: dict[bytes, bytes], package: Package, part_name: str) -> Picture:
    """Return the picture of a `blip` or `imagedata` element, whose data is the part `part_name`.

    `frame_tags` has the attributes of the last `extent`, `docPr` and `shape` before that element.
    """
    size = None
    if image_tag == b"blip":
        properties = read_attributes(frame_tags.get(b"docPr", b""))
        description = properties.get("descr") or properties.get("title") or ""
        if extent := read_attributes(frame_tags.get(b"extent", b"")):
            size = parse_integer(extent.get("cx")) / _EMU_PER_POINT, parse_integer(extent.get("cy")) / _EMU_PER_POINT
    else:
        shape = read_attributes(frame_tags.get(b"shape", b""))
        description = shape.get("alt", "")
        if match := _VML_SIZE.search(shape.get("style", "")):
            size = parse_integer(match[1]) / _TWIPS_PER_POINT, parse_integer(match[2]) / _TWIPS_PER_POINT
    is_vector = part_name.lower().endswith((".emf", ".wmf", ".emz", ".wmz"))
    return Picture(partial(package.read_bytes, part_name), " ".join(description.split()), size, not is_vector)
