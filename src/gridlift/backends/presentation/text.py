"""The paragraphs and tables of DrawingML [ECMA-376, 21.1], in the intermediate representation of Word."""

from collections.abc import Sequence

from msgspec.structs import replace

from gridlift.backends.inlines import BOLD, ITALIC, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.math.omml import convert_omml
from gridlift.backends.table_builder import check_spans
from gridlift.backends.word.intermediate import CellShape, IntermediateRow, IntermediateTable, Item
from gridlift.backends.word.numbering import LEVEL_COUNT, format_list_number
from gridlift.backends.word.package import Element, Relationships
from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.styles import STRUCK, Style
from gridlift.backends.word.symbols import get_symbol_font_key, translate_symbols

TRUE_VALUES = ("1", "true")
_EMU_PER_TWIP = 635
# The default indent of each outline level in a table cell, half an inch.
_EMU_PER_LEVEL = 457_200
_BULLET_TAGS = ("{*}buNone", "{*}buAutoNum", "{*}buChar", "{*}buBlip")
_NUMBER_FORMATS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman"} | {
    "romanUc": "upperRoman", "circleNum": "decimalEnclosedCircle", "ea1Ch": "chineseCounting",
}  # fmt: skip
_NUMBER_PATTERNS = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}


def read_paragraphs(body: Element | None, list_styles: Sequence[Element], links: Relationships) -> list[Paragraph]:
    """Return the paragraphs of the text `body`. `list_styles` are those that it inherits, nearest first."""
    if body is None:
        return []
    paragraphs, numbers = [], [0] * LEVEL_COUNT
    list_styles = [*body.iterchildren("{*}lstStyle"), *list_styles]
    for element in body.iterchildren("{*}p"):
        properties = element.find("{*}pPr")
        attributes = {} if properties is None else properties.attrib
        level = min(max(int(attributes.get("lvl", 0)), 0), LEVEL_COUNT - 1)
        indent = int(attributes.get("marL", level * _EMU_PER_LEVEL)) + int(attributes.get("indent", 0))
        paragraph = Paragraph(style=Style(list_level=level, left_indent=indent // _EMU_PER_TWIP))
        _read_runs(element, paragraph, links)
        if paragraph.get_text().strip():
            sources = [properties, *(style.find(f"{{*}}lvl{level + 1}pPr") for style in list_styles)]
            bullets = (
                bullet for source in sources if source is not None for bullet in source.iterchildren(*_BULLET_TAGS)
            )
            paragraph.label = _format_label(next(bullets, None), numbers, level)
            paragraphs.append(paragraph)
    return paragraphs


def _read_runs(element: Element, paragraph: Paragraph, links: Relationships) -> None:
    for child in element:
        match child.tag.rpartition("}")[2]:
            case "r" | "fld":
                _append_run(paragraph, child.findtext("{*}t", ""), child.find("{*}rPr"), links)
            case "br":
                paragraph.fragments.append("\n")
            case "m":
                for equation in child.iter("{*}oMath"):
                    paragraph.append_formula(convert_omml(equation))
            case "AlternateContent" if len(child):
                _read_runs(child[0], paragraph, links)


def _append_run(paragraph: Paragraph, text: str, properties: Element | None, links: Relationships) -> None:
    if properties is None:
        paragraph.fragments.append(text)
        return
    baseline = float(properties.get("baseline", "0").rstrip("%"))
    flags = (
        BOLD * (properties.get("b") in TRUE_VALUES)
        | ITALIC * (properties.get("i") in TRUE_VALUES)
        | STRUCK * (properties.get("strike", "noStrike") != "noStrike")
        | (SUPERSCRIPT if baseline > 0 else SUBSCRIPT if baseline < 0 else 0)
    )
    link = None
    for child in properties.iterchildren("{*}latin", "{*}sym", "{*}hlinkClick"):
        if font := get_symbol_font_key(child.get("typeface", "")):
            # The symbol font applies only to private use characters.
            is_latin = child.tag.endswith("latin")
            text = "".join(translate_symbols(font, c) if is_latin or c >= "\uf000" else c for c in text)
        elif (target := links.get(get_relationship_id(child))) and target[0] == "hyperlink":
            link = target[1]
    paragraph.append_run(text, Style(flags=flags), link)


def get_relationship_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith(("}id", "}embed", "}dm"))), "")


def _format_label(bullet: Element | None, numbers: list[int], level: int) -> str | None:
    """Return `Paragraph.label`, and update `numbers`, the count of consecutive numbered items at each level."""
    is_numbered = bullet is not None and bullet.tag.endswith("buAutoNum")
    numbers[level:] = [numbers[level] + 1 if is_numbered else 0] + [0] * (LEVEL_COUNT - level - 1)
    if bullet is None or not is_numbered:
        return None if bullet is None or bullet.tag.endswith("buNone") else ""
    scheme = bullet.get("type", "")
    number_format = next((name for prefix, name in _NUMBER_FORMATS.items() if scheme.startswith(prefix)), "decimal")
    pattern = next((pattern for suffix, pattern in _NUMBER_PATTERNS.items() if scheme.endswith(suffix)), "{}")
    return pattern.format(format_list_number(int(bullet.get("startAt", 1)) + numbers[level] - 1, number_format))


def read_table(table: Element) -> IntermediateTable:
    """Every grid cell has an element, and the covered ones are marked. `firstRow` is ignored: it is on by default."""
    rows, shapes_above = [], dict[int, CellShape]()
    for row_element in table.iterchildren("{*}tr"):
        shapes: dict[int, CellShape] = {}
        contents: list[list[Item]] = []
        next_col = 0
        for col, element in enumerate(row_element.iterchildren("{*}tc")):
            if col < next_col:
                continue
            if element.get("vMerge") in TRUE_VALUES and col in shapes_above:
                shapes[col] = replace(shapes_above[col], merges_up=True)
                contents.append([])
            else:
                check_spans(1, col_span := max(int(element.get("gridSpan", 1)), 1))
                shapes[col] = CellShape(col_span)
                contents.append([*read_paragraphs(element.find("{*}txBody"), (), {})])
            next_col = col + shapes[col].width
        rows.append(IntermediateRow([*shapes.values()], contents))
        shapes_above = shapes
    return IntermediateTable(rows)
