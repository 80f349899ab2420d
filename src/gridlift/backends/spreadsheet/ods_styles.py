"""The styles of an OpenDocument spreadsheet, as far as they carry meaning [ODF 1.3, part 3, 16]."""

from msgspec import Struct

from gridlift.backends.inlines import BOLD, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.word.package import Element
from gridlift.backends.word.styles import STRUCK
from gridlift.datamodel.pattern_cache import compile_cached

_LENGTH = compile_cached(r"([\d.]+)(cm|mm|in|pt)")
# One indent level is 10 points, and counts as one em, as in the other formats.
_EMS_PER_UNIT = {"cm": 2.835, "mm": 0.2835, "in": 7.2, "pt": 0.1}
_ISO_LENGTHS = {frozenset(("year", "month", "day")): 10, frozenset(("year", "month")): 7}
_DATE_FIELD_TAGS = [f"{{*}}{name}" for name in ("year", "month", "day")]
# A style that inherits through more parents is in a cycle.
_MAX_INHERITANCE_DEPTH = 16


class OdsStyle(Struct, gc=False):
    flags: int = 0
    """Those of `Style.flags`."""
    indent: float = 0.0
    iso_length: int = 10
    """How many characters of an ISO 8601 date the style shows: 10, 7, or 0 without a year and a month."""
    is_hidden: bool = False
    """For the style of a sheet."""
    has_decimal_point: bool = False
    """Set once a number has shown that the locale of the style has no decimal comma."""


def get_attributes(element: Element | None) -> dict[str, str]:
    """Return the attributes of `element` by their local names."""
    return {} if element is None else {key.rpartition("}")[2]: value for key, value in element.items()}


class OdsStyles(dict[str, OdsStyle]):
    """The styles by name, which are resolved on first use."""

    def __init__(self, roots: list[Element]) -> None:
        self._elements: dict[str, Element] = {}
        self._iso_lengths: dict[str, int] = {}
        for root in roots:
            for element in root.iter("{*}style", "{*}date-style"):
                attributes = get_attributes(element)
                if element.tag.endswith("date-style"):
                    fields = frozenset(child.tag.rpartition("}")[2] for child in element.iter(*_DATE_FIELD_TAGS))
                    self._iso_lengths[attributes.get("name", "")] = _ISO_LENGTHS.get(fields, 0)
                elif attributes.get("family") in ("table", "table-cell", "text"):
                    self._elements[attributes.get("name", "")] = element

    def __missing__(self, name: str) -> OdsStyle:
        properties: dict[str, str] = {}
        element = self._elements.get(name)
        for _ in range(_MAX_INHERITANCE_DEPTH):
            if element is None:
                break
            for source in (element, *element):
                properties = get_attributes(source) | properties
            element = self._elements.get(get_attributes(element).get("parent-style-name", ""))
        margin = _LENGTH.fullmatch(properties.get("margin-left", "")) if properties.get("text-align") != "end" else None
        self[name] = style = OdsStyle(
            _read_flags(properties),
            round(float(margin[1]) * _EMS_PER_UNIT[margin[2]], 1) if margin else 0.0,
            self._iso_lengths.get(properties.get("data-style-name", ""), 10),
            properties.get("display") == "false",
        )
        return style


def _read_flags(properties: dict[str, str]) -> int:
    flags = BOLD if properties.get("font-weight") in ("bold", "600", "700", "800", "900") else 0
    if properties.get("text-line-through-style", "none") != "none":
        flags |= STRUCK
    position = properties.get("text-position", "0").partition(" ")[0].rstrip("%")
    if position.strip("0."):
        flags |= SUBSCRIPT if position.startswith(("sub", "-")) else SUPERSCRIPT
    return flags
