"""WordprocessingML: .docx in its transitional and strict forms, and Word's single-file XML of 2003 and 2007."""

from collections.abc import Callable

from lxml import etree

from gridlift.backends.word import drawings, symbols
from gridlift.backends.word.docx_markup import (
    FALSE_VALUES,
    PREFIX,
    compile_tag_finder,
    decode_text,
    find_end_tag,
    index_elements,
    parse_fragment,
    parse_integer,
    read_attributes,
    read_child_value,
    read_markup,
    read_value,
)
from gridlift.backends.word.docx_numbering import ListReader
from gridlift.backends.word.docx_pictures import VML_SHAPE_TAGS, read_picture
from gridlift.backends.word.docx_scanner import StoryScanner
from gridlift.backends.word.docx_story import Story
from gridlift.backends.word.docx_styles import StyleResolver
from gridlift.backends.word.fields import FieldEvaluator, join_link
from gridlift.backends.word.intermediate import IntermediateDocument, Item, check_nesting_depth
from gridlift.backends.word.memo import Memo
from gridlift.backends.word.numbering import Numbering, format_note_mark
from gridlift.backends.word.package import FlatPackage, Package, parse_xml, read_metadata
from gridlift.backends.word.styles import OMITTED_MASK
from gridlift.datamodel.document import Failure
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import SourceError

ReadIncludedFile = Callable[[bytes, bool], list[Item]]
"""Reads a file that is included in the document (`altChunk`). The flag is set if it is plain text."""

_DOCUMENT_ROOT = compile_lazily(rb"[^<]*+(?:<\?[^<]*+)?+<w:document[\s/>]")
_READABLE_CHOICE = compile_lazily(rb"<(?:w:t|w:txbxContent|%bblip)[\s/>]" % PREFIX)
_NEXT_TEXT = compile_lazily(rb"\s*+(?:</w:\w+Reference>\s*+)?+<w:t(?:\s[^<>]*+)?+>([^<]++)</w:t>")


def read_package(package: Package, read_included_file: ReadIncludedFile) -> IntermediateDocument:
    parts = dict(package.read_relationships("").values())
    main_part = parts.get("officeDocument", "word/document.xml")
    if not _DOCUMENT_ROOT.match(xml := read_markup(package, main_part)):
        raise SourceError("the archive contains no Word document; pass a .docx or extract the archive first")
    document = _DocxReader(package, main_part, read_included_file).read_document(xml)
    if "core-properties" in parts:
        document.properties = read_metadata(package.read_xml(parts["core-properties"]))
    return document


def read_xml(data: bytes, read_included_file: ReadIncludedFile) -> IntermediateDocument:
    # Images are inline in these formats and may exceed the parser's default limit on the size of a text node.
    root = parse_xml(data[data.index(b"<") :], huge_tree=True)
    if not root.tag.endswith("}wordDocument"):
        return read_package(FlatPackage(root), read_included_file)
    from gridlift.backends.word.word_2003 import Word2003Package

    package = Word2003Package(root)
    document = _DocxReader(package, "body", read_included_file).read_document(read_markup(package, "body"))
    document.properties = read_metadata(root.find("{*}DocumentProperties"))
    return document


class _DocxReader:
    """Reads the parts of a document, and the elements that the scanner leaves: fields, notes and drawings."""

    def __init__(self, package: Package, main_part: str, read_included_file: ReadIncludedFile) -> None:
        self._package, self._read_included_file = package, read_included_file
        self._relationships = Memo(package.read_relationships)
        self._main_relationships = self._relationships[main_part]
        self._part: str | None = main_part
        """The part whose relationship IDs apply. None in headers and footers, which keep no links or pictures."""
        self._parts = dict(self._main_relationships.values())
        self._document = IntermediateDocument()
        self._field_evaluator = FieldEvaluator(self._document.object_prog_ids)
        self._numbering = Numbering(ListReader(package, self._parts.get("numbering")).read_list)
        self._scanner = StoryScanner(StyleResolver(package, self._parts.get("styles")))
        self._notes: dict[str, dict[str, bytes]] = {}
        self._note_counts = {"footnote": 0, "endnote": 0}
        self._frame_tags: dict[bytes, bytes] = {}

    def read_document(self, xml: bytes) -> IntermediateDocument:
        document = self._document
        self._read_story(xml, document.body)
        self._part = None
        for kind, name in self._main_relationships.values():
            if kind in ("header", "footer"):
                items = document.headers if kind == "header" else document.footers
                self._read_story(read_markup(self._package, name), items)
        return document

    def _read_story(self, xml: bytes, items: list[Item], depth: int = 0, text_box_start: int = 0) -> int:
        """Append the content of `xml`, or that of the text box at `text_box_start`, to `items`. Return its end."""
        story = Story(items, self._field_evaluator, self._numbering, depth)
        story.is_text_box = text_box_start > 0
        return self._scanner.scan_story(story, xml, text_box_start, self._read_element)

    def _read_element(self, story: Story, tag: bytes, attributes: bytes, xml: bytes, position: int) -> int:
        """The `ReadElement` of the scanner."""
        name = tag.rpartition(b":")[2].lstrip(b"/")
        is_start = not tag.startswith(b"/")
        is_end = not is_start or attributes.endswith(b"/")
        if name == b"fldChar":
            _read_field_mark(story, read_value(attributes, "", "w:fldCharType"))
        elif name == b"instrText":
            story.fields.append_instruction(decode_text(xml[position : xml.index(b"<", position)]))
        elif name in (b"hyperlink", b"fldSimple"):
            if is_start:
                self._start_simple_field(story, read_attributes(attributes))
            if is_end:
                story.fields.end_field(story.paragraph, story.paragraph.style)
        elif name in (b"checkBox", b"ddList"):
            # Their state is stored at the start of a field, and displayed in place of a result.
            end = position if is_end else find_end_tag(xml, name, position).end()
            content, position = xml[position:end], end
            if text := _read_checkbox(content) if name == b"checkBox" else _read_drop_down_list(content):
                story.paragraph.append_run(text, story.paragraph.style)
        elif name in (b"extent", b"docPr", *VML_SHAPE_TAGS):
            self._frame_tags[b"shape" if name in VML_SHAPE_TAGS else name] = attributes
        elif name in (b"footnoteReference", b"endnoteReference"):
            kind = name.decode().removesuffix("Reference")
            return self._read_note_reference(story, kind, read_attributes(attributes), xml, position)
        elif name == b"Choice":
            _read_choice_tag(story, xml, position, is_start, is_end)
        elif name == b"oMathPara":
            story.group_equation_count = None if is_end else 0
        elif name not in (b"txbxContent", b"Fallback", b"oMath"):
            self._read_object(story, name, read_attributes(attributes))
        elif not is_end:
            return self._read_content(story, name, xml, position)
        return position

    def _read_content(self, story: Story, name: bytes, xml: bytes, position: int) -> int:
        if name == b"txbxContent":
            return self._read_story(xml, story.paragraph_items, story.depth + 1, position)
        if name == b"oMath":
            return _read_equation(story, xml, position)
        # An `mc:Fallback` repeats the choice before it.
        is_redundant, story.is_choice_readable = story.is_choice_readable, False
        return find_end_tag(xml, name, position).end() if is_redundant else position

    def _read_object(self, story: Story, name: bytes, attributes: dict[str, str]) -> None:
        if name == b"sym":
            text = symbols.decode_symbol(attributes.get("w:font", ""), int(attributes.get("w:char") or "20", 16))
            story.fields.append_run(story.paragraph, text, story.style)
        elif name == b"OLEObject":
            self._document.object_prog_ids.append(attributes.get("ProgID", ""))
        elif name in (b"chart", b"relIds"):
            self._read_drawing(self._find_targets(attributes), is_chart=name == b"chart")
        elif name == b"altChunk":
            self._read_alt_chunk(self._find_targets(attributes), story.find_container(list))
        elif not story.style.flags & OMITTED_MASK and (part := self._find_targets(attributes).get("image")):
            story.paragraph.add_picture(read_picture(name, self._frame_tags, self._package, part))

    def _start_simple_field(self, story: Story, attributes: dict[str, str]) -> None:
        story.fields.start_field()
        story.fields.append_instruction(attributes.get("w:instr", ""))
        url = attributes.get("w:dest") or self._find_targets(attributes).get("hyperlink")
        story.fields.start_result(url and join_link(url, attributes.get("w:anchor") or attributes.get("w:bookmark")))

    def _find_targets(self, attributes: dict[str, str]) -> dict[str, str]:
        """Return the target of each relationship that one of `attributes` names, by type."""
        relationships = {} if self._part is None else self._relationships[self._part]
        return dict(relationships[value] for value in attributes.values() if value in relationships)

    def _read_alt_chunk(self, targets: dict[str, str], items: list[Item]) -> None:
        part = next(iter(targets.values()), None)
        if part and (data := self._package.read_bytes(part)):
            content_type = self._package.get_content_type(part)
            items += self._read_included_file(data, content_type.startswith("text/plain"))
        else:
            self._document.failures.append(Failure(None, "an included file (altChunk) is missing from the document"))

    def _read_drawing(self, targets: dict[str, str], is_chart: bool) -> None:
        """Append the text of a chart or SmartArt after the current paragraph or table of the body."""
        for kind, read_text in (("chart", drawings.read_chart_text), ("diagramData", drawings.read_smart_art_text)):
            if kind in targets and (root := self._package.read_xml(targets[kind])) is not None:
                self._document.body += read_text(root)
                return
        self._document.object_prog_ids.append(drawings.CHART_PROG_ID if is_chart else "SmartArt")

    def _read_note_reference(
        self, story: Story, kind: str, attributes: dict[str, str], xml: bytes, position: int
    ) -> int:
        part = self._parts.get(kind + "s")
        if kind not in self._notes:
            self._notes[kind] = index_elements(read_markup(self._package, part), kind.encode(), b"id")
        items: list[Item] = []
        # Each note is removed when read, so a note that references itself cannot cause infinite recursion.
        if note := self._notes[kind].pop(attributes.get("w:id", ""), None):
            outer_part, self._part = self._part, part
            self._read_story(note, items, story.depth + 1)
            self._part = outer_part
        if attributes.get("w:customMarkFollows", "0") in FALSE_VALUES:
            self._note_counts[kind] += 1
            story.paragraph.add_note(format_note_mark(self._note_counts[kind], kind == "endnote"), items)
            return position
        if mark := _NEXT_TEXT.match(xml, position):
            story.paragraph.append_run(decode_text(mark[1]), story.style)
        story.paragraph.add_custom_note(items)
        return mark.end() if mark else position


def _read_field_mark(story: Story, mark_type: str) -> None:
    if mark_type == "begin":
        story.fields.start_field()
    elif mark_type == "separate":
        story.fields.start_result()
    elif mark_type == "end":
        story.fields.end_field(story.paragraph, story.style)


def _read_choice_tag(story: Story, xml: bytes, position: int, is_start: bool, is_end: bool) -> None:
    if is_start:
        story.choice_starts.append(position)
        check_nesting_depth(len(story.choice_starts))
    if is_end:
        story.is_choice_readable = bool(_READABLE_CHOICE.search(xml, story.choice_starts.pop(), position))


def _read_checkbox(content: bytes) -> str:
    states = (read_child_value(content, name) for name in (b"checked", b"default"))
    return symbols.format_checkbox(next((state for state in states if state is not None), "0") not in FALSE_VALUES)


def _read_drop_down_list(content: bytes) -> str:
    entries = dict(enumerate(attributes for _, attributes in compile_tag_finder(b"listEntry").findall(content)))
    index = parse_integer(read_child_value(content, b"result") or read_child_value(content, b"default"))
    return read_value(entries.get(index))


def _read_equation(story: Story, xml: bytes, position: int) -> int:
    from gridlift.backends.math.omml import convert_omml

    end = find_end_tag(xml, b"oMath", position).end()
    equation = parse_fragment(xml[xml.rindex(b"<", 0, position) : end])
    etree.strip_elements(equation, "{*}del", "{*}moveFrom")
    if not story.open_paragraph_count:
        story.start_paragraph()
    if story.group_equation_count is not None:
        if story.group_equation_count:  # Each equation of an `oMathPara` is displayed on its own line.
            story.fields.append_run(story.paragraph, "\n", story.paragraph.style)
        story.group_equation_count += 1
    story.paragraph.append_formula(convert_omml(equation))
    return end
