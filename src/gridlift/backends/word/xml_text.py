"""Prepares XML parts for pattern matching. What the patterns do not expect is rewritten by an XML parser."""

import re
from collections.abc import Iterator

from lxml import etree

from gridlift.backends.word.package import parse_xml
from gridlift.datamodel.pattern_cache import compile_cached

# Small enough for the matches of a chunk to stay in the CPU cache.
_CHUNK_BYTES = 128 << 10
# That of the question mark in `<?xml`, after a byte order mark.
_MAX_DECLARATION_OFFSET = 4
_UTF8_PROLOG = compile_cached(
    rb"""(?:\xef\xbb\xbf)?(?:<\?xml\s+version=.1\.0.(?:\s+encoding=.(?i:utf-8).)?(?:\s+standalone=[^?]*)?\s*\?>)?"""
    rb"\s*<(?P<root>(?:(?P<prefix>[\w.-]+):)?[A-Za-z][\w.-]*)[\s>]"
)
_COMMENT = compile_cached(rb"<!--.*?(?:-->|\Z)|(<!\[CDATA\[.*?(?:]]>|\Z))", re.DOTALL)
_ATTRIBUTE = compile_cached(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_REFERENCE = compile_cached(r"&(?:#(\d{1,7})|#x([0-9a-fA-F]{1,6})|(amp|lt|gt|quot|apos));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def normalize_xml(xml: bytes, keeps_prefix: bool = False) -> bytes:
    """Return `xml` in UTF-8, without comments or CDATA sections. Raise an error if it is truncated or has a DTD.

    Unless `keeps_prefix` is set, the namespace prefix of the root element is removed from all tags.
    """
    if has_special_markup := _has_special_markup(xml):
        # Libraries sign their files with a comment, which does not justify the memory of a tree.
        has_special_markup = _has_special_markup(xml := _COMMENT.sub(rb"\1", xml))
    match = _UTF8_PROLOG.match(xml)
    if has_special_markup or not match or not xml[-256:].rstrip().endswith(b"</%b>" % match["root"]):
        root = parse_xml(xml)
        xml, prefix = etree.tostring(root, encoding="utf-8"), (root.prefix or "").encode()
    else:
        prefix = match["prefix"]
    if prefix and not keeps_prefix:
        return xml.replace(b"<%b:" % prefix, b"<").replace(b"</%b:" % prefix, b"</")
    return xml


def _has_special_markup(xml: bytes) -> bool:
    """Return whether `xml` has `<!`, or `<?` after its declaration. Finding the rarer byte alone is much quicker."""
    for character in b"!?":
        index = _MAX_DECLARATION_OFFSET if character == ord("?") else 0
        while (index := xml.find(character, index + 1)) > 0:
            if xml[index - 1] == ord("<"):
                return True
    return False


def iter_chunks(xml: bytes, start: int, stop: int, end_tag: bytes) -> Iterator[str]:
    """Yield the text of `xml[start:stop]` in chunks that end after an `end_tag`."""
    while start < stop:
        index = xml.find(end_tag, start + _CHUNK_BYTES, stop)
        end = stop if index < 0 else index + len(end_tag)
        yield xml[start:end].decode()
        start = end


def parse_attributes(text: str) -> dict[str, str]:
    """Return the attributes in the `text` of a start tag. Their values are not unescaped."""
    return {name: value or other_value for name, value, other_value in _ATTRIBUTE.findall(text)}


def unescape_xml(text: str) -> str:
    return _REFERENCE.sub(_resolve_reference, text) if "&" in text else text


def _resolve_reference(match: re.Match[str]) -> str:
    if match[3]:
        return _ENTITIES[match[3]]
    # Encoding rejects a surrogate, as an XML parser would.
    return chr(int(match[1]) if match[1] else int(match[2], 16)).encode().decode()
