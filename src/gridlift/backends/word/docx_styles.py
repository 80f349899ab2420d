"""The styles and the direct formatting of WordprocessingML."""

import re
from functools import cached_property, lru_cache

from msgspec.structs import replace

from gridlift.backends.inlines import BOLD, CODE, ITALIC, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.word import styles
from gridlift.backends.word.docx_markup import (
    FALSE_VALUES,
    compile_tag_finder,
    index_elements,
    parse_integer,
    read_attributes,
    read_child_value,
    read_markup,
    read_value,
)
from gridlift.backends.word.intermediate import MAX_NESTING_DEPTH, TWIPS_PER_EM
from gridlift.backends.word.package import Package
from gridlift.backends.word.styles import DEFAULT_STYLE, Style, apply_builtin_style, apply_character_style, set_flags
from gridlift.datamodel.lazy_pattern import compile_lazily

_TOGGLE_FLAGS = {
    b"b": BOLD,
    b"i": ITALIC,
    b"vanish": styles.HIDDEN,
    b"strike": styles.STRUCK,
    b"dstrike": styles.DOUBLE_STRUCK,
}
_RUN_TAGS = (*_TOGGLE_FLAGS, b"vertAlign", b"position", b"rFonts")
_PARAGRAPH_TAGS = (b"ind", b"outlineLvl", b"numId", b"ilvl")
_RUN_PROPERTY = compile_tag_finder(*_RUN_TAGS, b"rStyle")
_PARAGRAPH_PROPERTY = compile_tag_finder(*_PARAGRAPH_TAGS, b"pStyle", b"del", b"moveFrom")
_STYLE_PROPERTY = compile_tag_finder(*_RUN_TAGS, *_PARAGRAPH_TAGS)
# The properties before a tracked change. Without an end tag the match ends with the markup, which keeps it linear.
_PREVIOUS_PROPERTIES = compile_lazily(rb"<w:(\w++(?<=PrChange))[^<>]*+(?<!/)>.*?(?:</w:\1>|\Z)", re.DOTALL)
_SCRIPT_FLAGS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}
_TWIPS_PER_HALF_POINT = 10


def find_properties(pattern: re.Pattern[bytes], markup: bytes) -> list[tuple[bytes, bytes]]:
    """Return the name and the attributes of each current property in `markup` that `pattern` finds."""
    if b"</w:t>" in markup:
        raise ValueError("a group of properties has no end tag, and extends over text")
    return pattern.findall(_PREVIOUS_PROPERTIES.sub(b"", markup) if b"PrChange" in markup else markup)


class StyleResolver:
    """Reads the styles part on first use, and resolves each style once, on demand: most files use few of them."""

    def __init__(self, package: Package, part_name: str | None) -> None:
        self._package, self._part_name = package, part_name
        self._resolved_styles: dict[str, Style] = {}

    def apply_run_properties(self, style: Style, markup: bytes) -> Style:
        """Return `style` with the content of an `rPr` applied."""
        for name, attributes in find_properties(_RUN_PROPERTY, markup):
            if name != b"rStyle":
                style = _apply_property(style, name, attributes)
            elif (character_style := self._resolve_style(read_value(attributes))) != DEFAULT_STYLE:
                style = apply_character_style(style, character_style)
        return style

    def apply_paragraph_properties(self, style: Style, markup: bytes) -> tuple[Style, bool]:
        """Return `style` with the content of a `pPr` applied, and whether the paragraph mark is a tracked deletion."""
        is_deleted = False
        for name, attributes in find_properties(_PARAGRAPH_PROPERTY, markup):
            if name == b"pStyle":
                style = self._resolve_style(read_value(attributes))
            elif name in (b"del", b"moveFrom"):
                is_deleted = True
            else:
                style = _apply_property(style, name, attributes)
        return style, is_deleted

    def _resolve_style(self, style_id: str, depth: int = 0) -> Style:
        if (style := self._resolved_styles.get(style_id)) is not None:
            return style
        markup = self._definitions.get(style_id)
        if markup is None or depth > MAX_NESTING_DEPTH:
            style = apply_builtin_style(DEFAULT_STYLE, style_id)
        else:
            markup = markup.partition(b"<w:tblStylePr")[0]
            style_type, base_id = self._get_style_type(style_id), read_child_value(markup, b"basedOn")
            # A base style of another type is ignored [ECMA-376, 17.7.4.3].
            if base_id and self._get_style_type(base_id) == style_type:
                style = self._resolve_style(base_id, depth + 1)
            style = apply_builtin_style(style or DEFAULT_STYLE, read_child_value(markup, b"name") or "")
            for name, attributes in find_properties(_STYLE_PROPERTY, _remove_mark_properties(markup)):
                # As in .doc, only the font of a run or of its character style marks symbols and code.
                if name != b"rFonts" or style_type == "character":
                    style = _apply_property(style, name, attributes)
            if style_type != "character":
                style = set_flags(style, CODE, 0)
        self._resolved_styles[style_id] = style
        return style

    def _get_style_type(self, style_id: str) -> str:
        return read_attributes(self._definitions.get(style_id, b"").partition(b"<")[0]).get("w:type", "paragraph")

    @cached_property
    def _definitions(self) -> dict[str, bytes]:
        return index_elements(read_markup(self._package, self._part_name), b"style", b"styleId")


def _remove_mark_properties(markup: bytes) -> bytes:
    """Remove an `rPr` within the `pPr` of the style `markup`. It formats the paragraph mark, and not the text."""
    start, end = markup.find(b"<w:pPr>"), markup.rfind(b"</w:pPr>")
    if (mark_start := markup.find(b"<w:rPr>", start, end)) < 0 or start < 0:
        return markup
    return markup[:mark_start] + markup[markup.rindex(b"</w:rPr>", mark_start, end) :]


@lru_cache(maxsize=1024)
def _apply_property(style: Style, name: bytes, markup: bytes) -> Style:
    """Return `style` with the property `name` applied, whose attributes are `markup`."""
    attributes = read_attributes(markup)
    value = attributes.get("w:val", "")
    if flag := _TOGGLE_FLAGS.get(name):
        return set_flags(style, flag, 0 if value in FALSE_VALUES else flag)
    if name == b"rFonts":
        font = attributes.get("w:ascii") or attributes.get("w:hAnsi")
        return styles.apply_font(style, font) if font else style
    if name == b"ind":
        first_line = parse_integer(attributes.get("w:firstLine")) - parse_integer(attributes.get("w:hanging"))
        return replace(
            style,
            left_indent=parse_integer(attributes.get("w:left") or attributes.get("w:start"), style.left_indent),
            first_line_indent=first_line or parse_integer(attributes.get("w:firstLineChars")) * TWIPS_PER_EM // 100,
        )
    if name == b"vertAlign":
        return set_flags(style, styles.SCRIPT_MASK, _SCRIPT_FLAGS.get(value, 0))
    if name == b"position":
        offset = parse_integer(value) // (_TWIPS_PER_HALF_POINT if value[-1:].isalpha() else 1)
        return replace(style, baseline_offset=offset)
    if name == b"outlineLvl":
        return replace(style, outline_level=max(parse_integer(value, styles.BODY_OUTLINE_LEVEL), 0))
    if name == b"numId":
        return styles.apply_list_id(style, parse_integer(value))
    return replace(style, list_level=parse_integer(value))
