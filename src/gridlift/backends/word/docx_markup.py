"""Finds the elements of WordprocessingML in its bytes, which is several times quicker than building a tree."""

import re
from functools import cache, lru_cache

from lxml import etree

from gridlift.backends.word.package import Element, Package, parse_xml
from gridlift.backends.word.xml_text import normalize_xml, parse_attributes, unescape_xml
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.pattern_cache import compile_cached

FALSE_VALUES = frozenset({"0", "false", "off"})
_QUOTED = b"\"[^\"<]*+\"|'[^'<]*+'"
ATTRIBUTES = rb"""(?=[\s/>])((?:[^<>"']++|%b)*+)>""" % _QUOTED
"""The rest of a tag, after its name. The group ends with a slash if the element is empty."""
PREFIX = rb"(?:[\w.-]++:|)"

_USUAL_DECLARATION = b'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
# The ends of the transitional, the strict and the Word 2003 namespace.
_NAMESPACE_SUFFIXES = (b"/wordprocessingml/2006/main", b"/ooxml/wordprocessingml/main", b"/word/2003/wordml")
_DECLARED_PREFIX = compile_lazily(
    rb"""xmlns(?::([\w.-]++)|)\s*+=\s*+["'][^"'<]{0,40}(?:%b)["']""" % b"|".join(_NAMESPACE_SUFFIXES)
)
_TAG = compile_lazily(rb"<(/?)(%b)([^\s/<>]++)%b" % (PREFIX, ATTRIBUTES))
_ATTRIBUTE_PREFIX = compile_lazily(rb"(?<=\s)([\w.-]++:)|" + _QUOTED)
_USED_PREFIX = compile_lazily(rb"[<\s](?!xml(?:ns)?:)([A-Za-z_][\w.-]*+):")
_LENGTH = compile_lazily(r"(-?\d{1,18})(\.\d*)?(pt|mm|cm|in|pc|pi)?")
_TWIPS_PER_UNIT = {None: 1, "pt": 20, "mm": 56.7, "cm": 567, "in": 1440, "pc": 240, "pi": 240}


def read_markup(package: Package, part_name: str | None) -> bytes:
    """Return a part as `normalize_xml` does, with the prefix `w` for WordprocessingML. A missing part is empty."""
    if not part_name or not (xml := package.read_xml_bytes(part_name)):
        return b""
    xml = normalize_xml(xml, keeps_prefix=True)
    if _USUAL_DECLARATION in xml and xml.count(b"/wordprocessingml/") == 1:
        return xml
    prefixes = set(_DECLARED_PREFIX.findall(xml)) - {b"w"}
    return _replace_prefixes(xml, {prefix and prefix + b":" for prefix in prefixes}) if prefixes else xml


def _replace_prefixes(xml: bytes, prefixes: set[bytes]) -> bytes:
    def replace_in_attribute(match: re.Match[bytes]) -> bytes:
        return b"w:" if match[1] in prefixes else match[0]

    def replace_in_tag(tag: re.Match[bytes]) -> bytes:
        attributes = _ATTRIBUTE_PREFIX.sub(replace_in_attribute, tag[4])
        return b"<%b%b%b%b>" % (tag[1], b"w:" if tag[2] in prefixes else tag[2], tag[3], attributes)

    return _TAG.sub(replace_in_tag, xml)


@cache
def compile_tag_finder(*names: bytes) -> re.Pattern[bytes]:
    """Return a pattern for the start tags of `names`. Its groups are the name and attributes."""
    return compile_cached(rb"<w:(%b)(?=[\s/>])([^<]*+)" % b"|".join(names))


def read_attributes(markup: bytes) -> dict[str, str]:
    """Return the attributes in the `markup` of a start tag, by their names with prefixes."""
    attributes = parse_attributes(text := markup.decode())
    return {name: unescape_xml(value) for name, value in attributes.items()} if "&" in text else attributes


@lru_cache(maxsize=1024)
def read_value(markup: bytes | None, default: str = "", name: str = "w:val") -> str:
    """Return the attribute `name` in the `markup` of a start tag."""
    return read_attributes(markup).get(name, default) if markup else default


def read_child_value(content: bytes, name: bytes) -> str | None:
    """Return the `w:val` of the first element `name` in `content`, or None without such an element."""
    tag = compile_tag_finder(name).search(content)
    return tag and read_value(tag[2])


def decode_text(markup: bytes) -> str:
    """Return the character data `markup`. Raise an error if it has an undefined entity."""
    text = markup.decode()
    return etree.fromstring(b"<t>%b</t>" % markup).text if "&" in text or "\r" in text else text


def parse_integer(text: str | None, default: int = 0) -> int:
    """Parse the attribute value `text`. Strict files give lengths with a unit; those are converted to twips."""
    if not text:
        return default
    try:
        return int(text)
    except ValueError:
        match = _LENGTH.fullmatch(text)
        return int(float(match[1] + (match[2] or "")) * _TWIPS_PER_UNIT[match[3]]) if match else default


def find_end_tag(xml: bytes, name: bytes, position: int) -> re.Match[bytes]:
    """Return the end tag of the element that is open at `position`, whose `name` has no prefix."""
    depth = 1
    for tag in _compile_start_or_end_tag(name).finditer(xml, position):
        if not (depth := depth + (-1 if tag[1] else not tag[2].endswith(b"/"))):
            return tag
    raise ValueError(f"the element {name!r} has no end tag")


def index_elements(xml: bytes, name: bytes, key_attribute: bytes) -> dict[str, bytes]:
    """Return the attributes and content of each element `name`, by `key_attribute`. They must not be nested."""
    _, *parts = _compile_keyed_tag(name, key_attribute).split(xml)
    end_tag = b"</w:%b>" % name
    return {
        unescape_xml(key[1:-1].decode()): markup.partition(end_tag)[0]
        for key, markup in zip(parts[::2], parts[1::2], strict=True)
    }


def parse_fragment(markup: bytes) -> Element:
    """Return the tree of the element `markup`. Its namespaces are lost, because ancestors declare them."""
    declarations = (b' xmlns:%b="urn:%b"' % (prefix, prefix) for prefix in set(_USED_PREFIX.findall(markup)))
    return parse_xml(b"<fragment%b>%b</fragment>" % (b"".join(declarations), markup))[0]


@cache
def _compile_start_or_end_tag(name: bytes) -> re.Pattern[bytes]:
    return compile_cached(b"<(/?)%b%b%b" % (PREFIX, name, ATTRIBUTES))


@cache
def _compile_keyed_tag(name: bytes, key_attribute: bytes) -> re.Pattern[bytes]:
    other_attributes = rb"(?:\s++[\w:.-]++\s*+=\s*+(?:%b))*?" % _QUOTED
    return compile_cached(rb"<w:%b(?=%b\s++w:%b\s*+=\s*+(%b))" % (name, other_attributes, key_attribute, _QUOTED))
