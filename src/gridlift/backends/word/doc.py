"""Reads the character stream of a binary .doc (Word 6 to 2003, and WPS) into an intermediate document."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from struct import unpack_from

from msgspec import Struct

from gridlift.backends.word import doc_file, symbols
from gridlift.backends.word import doc_properties as sprm
from gridlift.backends.word.compound_file import CompoundFile, read_summary_properties
from gridlift.backends.word.doc_file import DocFile
from gridlift.backends.word.doc_pictures import PictureReader
from gridlift.backends.word.fields import FieldEvaluator, FieldStack
from gridlift.backends.word.intermediate import TRUNCATION_FAILURE, IntermediateDocument, Item, StoryBuilder
from gridlift.backends.word.memo import Memo
from gridlift.backends.word.numbering import Numbering, format_note_mark
from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.styles import DEFAULT_STYLE, OMITTED_MASK, Style, apply_character_style, apply_font
from gridlift.datamodel.pattern_cache import compile_cached

_EMBED_FIELD = compile_cached(r"\s*EMBED\s+(\S*)")
_CONTROL_CHARACTER = compile_cached("([\x00-\x08\x0b-\x1f])")
_ORDINARY, _PARAGRAPH_END, _SPECIAL = range(3)
"""The classes of characters. A special one is a control character or the mark of a note."""
_CHARACTER_CLASSES = bytes(
    _PARAGRAPH_END if code in b"\r\x07\x0c" else _SPECIAL if _CONTROL_CHARACTER.match(chr(code)) else _ORDINARY
    for code in range(256)
)
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_NOTE_MARK, _OBJECT_MARK, _SHAPE_MARK, _CELL_END = "\x02", "\x01", "\x08", "\x07"
_CONTROL_CHARACTER_TEXT = {"\x0b": "\n", "\x0e": "\n", "\x1e": "-"}
# The header story starts with six note separators, then has these headers and footers for each section.
_NOTE_SEPARATOR_COUNT = 6
_IS_HEADER = (True, True, False, False, True, False)
_UNMARKED_PARAGRAPH = sprm.ParagraphFormat(DEFAULT_STYLE)


class _RunFormat(Struct):
    style: Style
    is_deleted: bool = False
    font_index: int = 0
    symbol: str | None = None
    data_offset: int | None = None
    is_plain: bool = False
    """Its text is displayed as it is stored."""


def read_doc(compound_file: CompoundFile) -> IntermediateDocument:
    document = _DocReader(DocFile(compound_file)).read_document()
    if compound_file.is_truncated:
        document.failures.append(TRUNCATION_FAILURE)
    document.properties = read_summary_properties(compound_file)
    return document


class _DocReader:
    def __init__(self, file: DocFile) -> None:
        self._file = file
        self._document = IntermediateDocument()
        self._numbering = Numbering(file.read_list)
        self._paragraph_formats = Memo(partial(_parse_paragraph_format, file))
        self._run_formats: Memo[Style, Memo[bytes, _RunFormat]] = Memo(
            lambda style: Memo(partial(_parse_run_format, file, style))
        )
        self._deleted_properties = {data for data in set(file.run_properties) if sprm.is_deleted(data, file.is_word6)}
        self._notes = dict(self._find_notes())
        self._note_positions = sorted(self._notes)
        # Finding one byte is ten times quicker than searching for a class of characters.
        self._classes = bytearray(file.text.encode("latin-1", "replace").translate(_CHARACTER_CLASSES))
        for position in self._find_note_positions(0, len(file.text)):
            self._classes[position] = self._classes[position] or _SPECIAL
        self._text_box_ranges: dict[int, tuple[int, int]] = {}
        self._remaining_length = len(file.text)
        self._shape_anchors = {} if file.is_word6 else dict(zip(*file.read_plc(doc_file.SHAPES, 26), strict=False))
        self._picture_reader = PictureReader(file)
        self._field_evaluator = FieldEvaluator(self._document.object_prog_ids)

    def read_document(self) -> IntermediateDocument:
        file, document = self._file, self._document
        unanchored = self._find_text_boxes(doc_file.SHAPES, doc_file.TEXT_BOXES, 0, file.story_starts["boxes"])
        document.body = self._read_story(0, file.story_starts["footnotes"])
        for text_range in unanchored:
            document.body += self._read_story(*text_range)
        header_start = file.story_starts["headers"]
        unanchored = self._find_text_boxes(
            doc_file.HEADER_SHAPES, doc_file.HEADER_TEXT_BOXES, header_start, file.story_starts["header boxes"]
        )
        text_ranges = self._make_ranges(file.read_plc(doc_file.HEADER_TEXTS, 0)[0][:-1], header_start)
        for index, text_range in enumerate(text_ranges if file.is_word6 else text_ranges[_NOTE_SEPARATOR_COUNT:]):
            (document.headers if file.is_word6 or _IS_HEADER[index % 6] else document.footers).extend(
                self._read_story(*text_range)
            )
        for text_range in unanchored:
            document.headers += self._read_story(*text_range)
        return document

    def _make_ranges(self, positions: tuple[int, ...], story_start: int) -> list[tuple[int, int]]:
        return [(story_start + start, story_start + end) for start, end in pairwise(positions)]

    def _find_notes(self) -> Iterator[tuple[int, tuple[str, tuple[int, int]]]]:
        """Yield the position of each note reference, with the note's automatic mark and the range of its text."""
        file = self._file
        for story, marks_index, texts_index in (
            ("footnotes", doc_file.FOOTNOTE_MARKS, doc_file.FOOTNOTE_TEXTS),
            ("endnotes", doc_file.ENDNOTE_MARKS, doc_file.ENDNOTE_TEXTS),
        ):
            text_ranges = self._make_ranges(file.read_plc(texts_index, 0)[0], file.story_starts[story])
            count = 0
            for position, text_range in zip(file.read_plc(marks_index, 2)[0][:-1], text_ranges, strict=False):
                count += (is_automatic := file.text[position : position + 1] == _NOTE_MARK)
                mark = format_note_mark(count, story == "endnotes") if is_automatic else ""
                yield position, (mark, text_range)

    def _find_text_boxes(
        self, shapes_index: int, texts_index: int, anchor_story_start: int, story_start: int
    ) -> list[tuple[int, int]]:
        """Record the anchor of each text box. Return the ranges of the unanchored ones, which are in shape groups."""
        file = self._file
        positions, records = file.read_plc(texts_index, 0 if file.is_word6 else 22)
        text_ranges = self._make_ranges(positions, story_start)[:-1]
        if file.is_word6:
            return text_ranges
        anchors = {shape[:4]: position for position, shape in zip(*file.read_plc(shapes_index, 26), strict=False)}
        unanchored = []
        for text_range, record in zip(text_ranges, records, strict=False):
            if record[8] & 1:  # The record of a deleted text box.
                continue
            if (position := anchors.pop(record[14:18], None)) is None:
                unanchored.append(text_range)
            else:
                self._text_box_ranges[anchor_story_start + position] = text_range
        return unanchored

    def _read_story(self, start: int, end: int) -> list[Item]:
        """This runs for every paragraph and run, so the plain ones need no call of their own."""
        file, story, fields = self._file, StoryBuilder(), FieldStack(self._field_evaluator)
        text, run_starts, paragraph_starts = file.text, file.run_starts, file.paragraph_starts
        end = min(end, len(text))
        # Valid stories never overlap; overlapping ones could make a small file take unbounded time.
        self._remaining_length -= max(end - start, 0)
        if self._remaining_length < 0:
            raise ValueError("stories overlap")
        next_run, next_paragraph = bisect_right(run_starts, start), bisect_right(paragraph_starts, start)
        plain_end, style, run_formats = start, DEFAULT_STYLE, self._run_formats[DEFAULT_STYLE]
        # The content of its text boxes follows a paragraph.
        items: list[Item] = [paragraph := Paragraph()]
        while start < end:
            if (mark_position := self._classes.find(_PARAGRAPH_END, start, end)) < 0:
                mark_position, mark, paragraph_format = end, "", _UNMARKED_PARAGRAPH
            else:
                while paragraph_starts[next_paragraph] <= mark_position:
                    next_paragraph += 1
                mark = text[mark_position]
                paragraph_format = self._paragraph_formats[file.paragraph_properties[next_paragraph - 1]]
            if paragraph_format.style is not style:
                run_formats = self._run_formats[style := paragraph_format.style]
            paragraph.style = style
            while start < mark_position:
                while (run_end := run_starts[next_run]) <= start:
                    next_run += 1
                if mark_position < run_end:
                    run_end = mark_position
                if plain_end <= start and (plain_end := self._classes.find(_SPECIAL, start, end)) < 0:
                    plain_end = end
                run = run_formats[file.run_properties[next_run - 1]]
                if run.is_plain and run_end <= plain_end and not fields.fields:
                    paragraph.append_run(text[start:run_end], run.style)
                elif not run.is_deleted:
                    for part in filter(None, _CONTROL_CHARACTER.split(text[start:run_end])):
                        self._read_run_part(part, start, run, paragraph, items, fields)
                        start += len(part)
                start = run_end
            start += 1
            is_deleted = self._deleted_properties and mark and self._is_deleted(mark_position)
            ends_cell = mark == _CELL_END or (paragraph_format.ends_cell and mark == "\r")
            depth = paragraph_format.depth or (1 if ends_cell else 0)
            if paragraph_format.row and depth and mark != "\x0c":
                # LibreOffice starts a row's deletion one character early, at the end mark of the previous row.
                definition = None if is_deleted and story.is_row_blank(depth) else paragraph_format.row
                story.end_row(depth, definition, paragraph_format.placement)
            elif is_deleted and not ends_cell:
                continue
            else:
                if style.list_id and mark != "\x0c":
                    paragraph.label = self._numbering.generate_label(style.list_id, style.list_level)
                story.add_items(items, depth, ends_cell)
            if fields.fields and ends_cell:
                fields.clear()  # An unterminated field must not hide the rest of the document.
            items = [paragraph := Paragraph()]
        return story.finish_items() + items

    def _is_deleted(self, position: int) -> bool:
        return self._file.run_properties[bisect_right(self._file.run_starts, position) - 1] in self._deleted_properties

    def _read_run_part(
        self,
        part: str,
        position: int,
        run: _RunFormat,
        paragraph: Paragraph,
        text_box_items: list[Item],
        fields: FieldStack,
    ) -> None:
        """Process `part`, which is one control character or has none."""
        if part == _FIELD_START:
            fields.start_field()
        elif part == _FIELD_RESULT:
            fields.start_result()
        elif part == _FIELD_END:
            if fields.fields and (match := _EMBED_FIELD.match("".join(fields.fields[-1].instruction))):
                self._document.object_prog_ids.append(match[1])
            fields.end_field(paragraph, run.style)
        elif (instruction := fields.get_instruction()) is not None:
            if part == _OBJECT_MARK and run.data_offset is not None and "FORM" in "".join(instruction[:4]):
                paragraph.fragments.append(_read_form_field(self._file.data_stream, run.data_offset))
            instruction.append(self._decode_text(part, run))
        elif not run.style.flags & OMITTED_MASK:
            if position in self._text_box_ranges:
                text_box_items += self._read_story(*self._text_box_ranges.pop(position))
            picture = None
            if part == _OBJECT_MARK and run.data_offset is not None:
                picture = self._picture_reader.read_inline_picture(run.data_offset)
            elif part == _SHAPE_MARK and position in self._shape_anchors:
                picture = self._picture_reader.read_floating_picture(self._shape_anchors[position])
            if picture:
                paragraph.add_picture(picture)
            if text := self._decode_text(part, run):
                fields.append_run(paragraph, text, run.style)
            for note_position in self._find_note_positions(position, position + len(part)) if self._notes else ():
                self._read_note(note_position, paragraph)

    def _decode_text(self, part: str, run: _RunFormat) -> str:
        if part < " " and part[0] != "\t" and len(part) == 1:
            return _CONTROL_CHARACTER_TEXT.get(part, "")
        if run.symbol is not None:
            return run.symbol * len(part)
        text = self._file.decode_text(part, run.font_index)
        return symbols.translate_symbols(run.style.symbol_font, text) if run.style.symbol_font else text

    def _find_note_positions(self, start: int, end: int) -> list[int]:
        positions = self._note_positions
        return positions[bisect_left(positions, start) : bisect_left(positions, end)]

    def _read_note(self, position: int, paragraph: Paragraph) -> None:
        if note := self._notes.pop(position, None):
            label, text_range = note
            if label:
                paragraph.add_note(label, self._read_story(*text_range))
            else:
                paragraph.add_custom_note(self._read_story(*text_range))


def _parse_paragraph_format(file: DocFile, properties: bytes) -> sprm.ParagraphFormat:
    property_data = file.resolve_paragraph_properties(properties)
    style = file.resolve_style(property_data[0] | property_data[1] << 8)
    return sprm.build_paragraph_format(
        style, tuple(sprm.parse_properties(property_data[2:], file.is_word6)), file.is_word6
    )


def _parse_run_format(file: DocFile, style: Style, property_data: bytes) -> _RunFormat:
    run = _RunFormat(style)
    for code, operand in sprm.parse_properties(property_data, file.is_word6):
        if code == sprm.DELETED:
            run.is_deleted = bool(operand[0] & 1)
        elif code == sprm.FONT:
            run.font_index = sprm.decode_integer(operand)
            run.style = apply_font(run.style, file.get_font_name(run.font_index))
        elif code == sprm.DATA_OFFSET:
            run.data_offset = sprm.decode_integer(operand)
        elif code == sprm.SYMBOL:
            font_index, character = unpack_from("<HH", operand)
            run.symbol = symbols.decode_symbol(file.get_font_name(font_index), character)
        elif code == sprm.CHARACTER_STYLE:
            run.style = apply_character_style(style, file.resolve_style(sprm.decode_integer(operand) & 0xFFF))
        else:
            run.style = sprm.apply_property(run.style, code, operand)
    run.is_plain = not (run.is_deleted or run.symbol is not None or run.style.symbol_font or file.needs_decoding)
    return run


def _read_form_field(data: bytes, offset: int) -> str:
    """Return the text of the checkbox or drop-down list at `offset` in the Data stream [NilPICFAndBinData, FFData]."""
    if data[offset + 68 : offset + 72] != b"\xff\xff\xff\xff":
        return ""
    (bits,) = unpack_from("<H", data, offset + 72)
    field_type, result = bits & 3, bits >> 2 & 31
    if field_type not in (1, 2):
        return ""
    offset = _read_prefixed_string(data, offset + 78)[1] + 2
    result = unpack_from("<H", data, offset)[0] if result == symbols.FORM_RESULT_UNSET else result
    if field_type == 1:
        return symbols.format_checkbox(bool(result))
    offset += 2
    for _ in range(5):  # Skip the format, two help texts and two macro names.
        offset = _read_prefixed_string(data, offset)[1] + 2
    (count,) = unpack_from("<H", data, offset + 2)
    offset, entry = offset + 6, ""
    for _ in range(result + 1 if result < count else 0):
        entry, offset = _read_prefixed_string(data, offset)
    return entry


def _read_prefixed_string(data: bytes, offset: int) -> tuple[str, int]:
    end = offset + 2 + 2 * unpack_from("<H", data, offset)[0]
    return data[offset + 2 : end].decode("utf-16-le", "replace"), end
