"""Reads the tables, paragraphs, runs and tracked changes of WordprocessingML from its bytes.

One match takes the start of a cell, a paragraph and a run together, and skips the markup that has no meaning. A
document repeats few distinct properties, so each group of them is parsed once.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from gridlift.backends.table_builder import check_spans
from gridlift.backends.word import symbols
from gridlift.backends.word.docx_markup import (
    ATTRIBUTES,
    FALSE_VALUES,
    PREFIX,
    compile_tag_finder,
    decode_text,
    find_end_tag,
    parse_integer,
    read_value,
)
from gridlift.backends.word.docx_pictures import VML_SHAPE_TAGS
from gridlift.backends.word.docx_story import DEFAULT_SHAPE, Story
from gridlift.backends.word.docx_styles import StyleResolver, find_properties
from gridlift.backends.word.intermediate import CellShape, IntermediateRow
from gridlift.backends.word.memo import Memo
from gridlift.backends.word.styles import Style
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.pattern_cache import compile_cached

ReadElement = Callable[[Story, bytes, bytes, bytes, int], int]
"""Reads an element, given its qualified name, its attributes, the XML and the end of its start tag.

Returns the position from which the scan continues.
"""

_CHARACTERS = {b"w:tab": "\t", b"w:ptab": "\t", b"w:br": "\n", b"w:cr": "\n", b"w:noBreakHyphen": "-"}
_SKIPPED_TAGS = (b"w:del", b"w:moveFrom", b"w:rt")
_END_TAGS = rb"/w:(?:tr|tbl|hyperlink|fldSimple|txbxContent)"
_WORD_TAGS = (
    rb"w:(?:tab|tr|tbl|br|fldChar|instrText|hyperlink|fldSimple|ptab|cr|noBreakHyphen|sym|checkBox|ddList|del|moveFrom"
    rb"|rt|footnoteReference|endnoteReference|txbxContent|altChunk)"
)
_FOREIGN_NAMES = b"oMath|oMathPara|blip|imagedata|extent|docPr|chart|relIds|OLEObject|Choice|Fallback"
_FOREIGN_TAGS = rb"%b(?:%b|%b)|/%b(?:oMathPara|Choice)" % (PREFIX, _FOREIGN_NAMES, b"|".join(VML_SHAPE_TAGS), PREFIX)
_FREQUENT_TAGS = rb"w:(?:p|r|t|tc|pPr|rPr|tcPr|trPr)|/w:(?:p|t|tc)"
_OTHER_TAGS = b"%b|%b|%b" % (_WORD_TAGS, _END_TAGS, _FOREIGN_TAGS)
# A class of one excluded character is matched four times as fast as any other class.
_TAG_END = rb"(?:>|[\s/][^>]*+>)"


def _match_start_tag(name: bytes) -> bytes:
    """The group is the byte before `>`, which is a slash if the element is empty."""
    return rb"<w:%b%b(?<=(.)>)" % (name, _TAG_END)


def _match_properties(name: bytes) -> bytes:
    """The group is the content. It includes a tracked change, and a second element `name` that directly follows."""
    end_tag = rb"/w:%b\s*+>(?!\s*+<(?:/w:%bChange|w:%b>))" % (name, name, name)
    return rb"<w:%b%b(?:(?<=/>)|([^<]*+(?:<(?!%b)[^<]*+)*+)<[^>]*+>)" % (name, _TAG_END, end_tag)


_TOKEN = compile_cached(
    b"".join(
        b"(?:%b|)" % part
        for part in (
            rb"</w:tc\s*+(>)",
            _match_start_tag(b"tc"),
            _match_properties(b"tcPr"),
            _match_start_tag(b"p"),
            _match_properties(b"pPr"),
            _match_start_tag(b"r"),
            _match_properties(b"rPr"),
            rb"<w:t%b(?:(?<=/>)|([^<]*+)</w:t\s*+>)" % _TAG_END,
            rb"</w:r>",
            rb"</w:p\s*+(>)",
            rb"<(%b)%b|%b" % (_OTHER_TAGS, ATTRIBUTES, _match_properties(b"trPr")),
        )
    )
    + rb"[^<]*+(?:<(?!(?:%b|%b)[\s/>])[^<]*+)*+" % (_FREQUENT_TAGS, _OTHER_TAGS),
    re.DOTALL,
)
_CELL_PROPERTIES_GROUP, _ATTRIBUTES_GROUP, _ROW_PROPERTIES_GROUP = 3, 11, 12
_CHARACTER_ELEMENT = rb"<(%b)(?:\s[^<>]*)?/>" % b"|".join(_CHARACTERS)
_CHARACTER_TAG = compile_lazily(_CHARACTER_ELEMENT)
_MIXED_TEXT = compile_lazily(rb"<w:t%b([^<]*+(?:%b[^<]*+)+)</w:t\s*+>" % (_TAG_END, _CHARACTER_ELEMENT))
_CELL_PROPERTY = compile_tag_finder(b"gridSpan", b"vMerge", b"hMerge", b"vmerge", b"hmerge", b"cellDel")
_ROW_PROPERTY = compile_tag_finder(b"gridBefore", b"tblHeader", b"del")


class StoryScanner:
    """Scans the stories of one document."""

    def __init__(self, styles: StyleResolver) -> None:
        self._apply_paragraph_properties = cache(styles.apply_paragraph_properties)
        self._apply_run_properties = cache(styles.apply_run_properties)
        self._cell_shapes, self._row_definitions = Memo(_parse_cell_shape), Memo(_parse_row_definition)

    def scan_story(self, story: Story, xml: bytes, position: int, read_element: ReadElement) -> int:
        """Read `xml` from `position` to its end or to that of the current text box, and return that end."""
        match_token: Any = _TOKEN.match
        apply_paragraph_properties, apply_run_properties = self._apply_paragraph_properties, self._apply_run_properties
        fields, paragraph, style, end = story.fields, story.paragraph, story.style, len(xml)
        while position < end:
            token = match_token(xml, position)
            if position == (position := token.end()):
                position = _read_mixed_text(story, style, xml, position)
                continue
            (
                cell_end, cell_start, cell_properties, paragraph_start, paragraph_properties, run_start, run_properties,
                text, paragraph_end, name, attributes, row_properties,
            ) = token.groups()  # fmt: skip
            if cell_end:
                story.end_container(b"tc")
            if cell_start or cell_properties:
                shape = self._cell_shapes[cell_properties or b""]
                if not cell_start:
                    story.set_cell_shape(shape or DEFAULT_SHAPE)
                else:
                    story.start_cell(shape or DEFAULT_SHAPE)
                if cell_start == b"/":
                    story.end_container(b"tc")
                elif not shape and story.delete_container(b"tc"):
                    position = find_end_tag(xml, b"tc", token.end(_CELL_PROPERTIES_GROUP)).end()
                    continue
            if paragraph_start:
                paragraph = story.start_paragraph()
                story.open_paragraph_count += paragraph_start != b"/"
            if paragraph_properties:
                paragraph.style, story.merges_with_next = apply_paragraph_properties(
                    paragraph.style, paragraph_properties
                )
                if paragraph.style.list_id and not story.merges_with_next:
                    story.assign_label()
            if run_start:
                style = paragraph.style
            if run_properties:
                style = apply_run_properties(style, run_properties)
            if text:
                text = decode_text(text)
                if style.symbol_font:
                    text = symbols.translate_symbols(style.symbol_font, text)
                if fields.fields:
                    fields.append_run(paragraph, text, style)
                else:
                    paragraph.append_run(text, style)
            if paragraph_end:
                story.open_paragraph_count -= 1
            if name:
                if name in _CHARACTERS:
                    fields.append_run(paragraph, _CHARACTERS[name], style)
                elif name == b"/w:txbxContent" and story.is_text_box:
                    break
                else:
                    story.style, tag_end = style, token.end(_ATTRIBUTES_GROUP) + 1
                    position = max(position, _read_other_tag(story, name, attributes, xml, tag_end, read_element))
                    paragraph = story.paragraph
            elif row_properties and type(row := story.container) is IntermediateRow:
                if definition := self._row_definitions[row_properties]:
                    row.first_edge, row.is_header = definition
                elif story.delete_container(b"tr"):
                    position = find_end_tag(xml, b"tr", token.end(_ROW_PROPERTIES_GROUP)).end()
        story.finish_story()
        return position


def _read_mixed_text(story: Story, style: Style, xml: bytes, position: int) -> int:
    """Read the `t` at `position`, which has line breaks or tabs in it. Template engines write it, and Word shows it."""
    if not (match := _MIXED_TEXT.match(xml, position)):
        raise ValueError(f"the element at byte {position} is not well-formed")
    for index, part in enumerate(_CHARACTER_TAG.split(match[1])):
        text = _CHARACTERS[part] if index % 2 else decode_text(part)
        if style.symbol_font:
            text = symbols.translate_symbols(style.symbol_font, text)
        story.fields.append_run(story.paragraph, text, style)
    return match.end()


def _read_other_tag(
    story: Story, name: bytes, attributes: bytes, xml: bytes, position: int, read_element: ReadElement
) -> int:
    if name in (b"w:tr", b"w:tbl"):
        story.start_row() if name == b"w:tr" else story.start_table()
        if attributes.endswith(b"/"):
            story.end_container(name[2:])
    elif name in (b"/w:tr", b"/w:tbl"):
        story.end_container(name[3:])
    elif name == b"/w:txbxContent":
        raise ValueError("the end tag of a text box matches no start tag")
    elif name not in _SKIPPED_TAGS:
        return read_element(story, name, attributes, xml, position)
    elif not attributes.endswith(b"/"):
        return find_end_tag(xml, name.removeprefix(b"w:"), position).end()
    return position


def _parse_cell_shape(markup: bytes) -> CellShape | None:
    """Return None if the cell is a tracked deletion."""
    return _build_cell_shape(*find_properties(_CELL_PROPERTY, markup))


@lru_cache(maxsize=256)  # Cells often differ only in unused properties.
def _build_cell_shape(*properties: tuple[bytes, bytes]) -> CellShape | None:
    values = {name.lower(): read_value(attributes) for name, attributes in properties}  # Word 2003 has `vmerge`.
    check_spans(1, span := parse_integer(values.get(b"gridspan")))
    merges_up, merges_left = (values.get(name, "restart") != "restart" for name in (b"vmerge", b"hmerge"))
    return None if b"celldel" in values else CellShape(max(span, 1), merges_up, merges_left)


def _parse_row_definition(markup: bytes) -> tuple[int, bool] | None:
    """Return the column of the first cell and whether the row is a header, or None if it is a tracked deletion."""
    values = {name: read_value(attributes) for name, attributes in find_properties(_ROW_PROPERTY, markup)}
    check_spans(1, first_col := parse_integer(values.get(b"gridBefore")))
    return None if b"del" in values else (max(first_col, 0), values.get(b"tblHeader", "0") not in FALSE_VALUES)
