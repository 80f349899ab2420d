"""Reads Rich Text Format, following version 1.9.1 of the specification."""

import re
from functools import partial
from itertools import groupby

from lxml import etree
from msgspec import Struct, field
from msgspec.structs import replace

from gridlift.backends.inlines import CODE
from gridlift.backends.math.omml import convert_omml
from gridlift.backends.word import styles, symbols
from gridlift.backends.word.fields import FieldEvaluator, FieldStack
from gridlift.backends.word.intermediate import (
    TRUNCATION_FAILURE,
    IntermediateDocument,
    Item,
    StoryBuilder,
    check_nesting_depth,
)
from gridlift.backends.word.memo import Memo
from gridlift.backends.word.numbering import format_note_mark
from gridlift.backends.word.package import Element
from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.rtf_format import FORMAT_WORDS, ControlWord, Format, FormatTables
from gridlift.backends.word.rtf_groups import FontTable, RowDefinitions, find_group_end, read_picture
from gridlift.backends.word.rtf_text import read_unicode_characters, unescape_text
from gridlift.backends.word.styles import DEFAULT_STYLE, apply_builtin_style, set_flags
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.errors import LimitError

# Files written by Word reach a depth of about 20.
MAX_GROUP_DEPTH = 1000

# Most control words are presentational and recur in identical sequences, so parsed sequences are cached.
_MAX_CACHED_SEQUENCES = 20_000
# A shorter group has no image data.
_MIN_PICTURE_BYTES = 64

_CONTROL_WORD = compile_cached(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?")
# A sequence of control words; a Unicode character; text, with hex escapes; a brace; a control symbol. Line breaks are
# ignored.
_TOKEN = compile_cached(
    rb"(?:((?:\\(?!u-?[0-9])[a-zA-Z]{1,32}+(?:-?[0-9]{1,10}+|) ?+){1,100}+)|(\\u)|([{}])|"
    rb"((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|\\(.))[\r\n]*+",
    re.DOTALL,
)
_SHAPE_IMAGE = compile_cached(rb"\s*\{\\sn pib\}")

_CHARACTER_WORDS = {b"tab": "\t", b"line": "\n", b"emdash": "—", b"endash": "–", b"bullet": "•", b"~": "\xa0"} | {
    b"_": "-", b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”", b"emspace": "\u2003",
    b"enspace": "\u2002", b"qmspace": "\u2005", b"page": "\n", b"column": "\n", b"zwj": "\u200d", b"zwnj": "\u200c",
}  # fmt: skip
_SKIPPED_DESTINATIONS = frozenset(
    b"pict colortbl nonesttables annotation xe tc shprslt listtable listoverridetable ftnsep ftnsepc aftnsep aftnsepc "
    b"sp objdata nonshppict mmathPict comment".split()
)
# Destinations whose text is collected as a string, separately from the document text.
_STRING_DESTINATIONS = frozenset(b"fonttbl stylesheet info title author fldinst listtext pntext objclass ffl".split())
_RENDERED_DESTINATIONS = frozenset({b"", b"listtext", b"pntext"})
"""The destinations whose text is drawn in the current font."""
_HEADER_DESTINATIONS, _FOOTER_DESTINATIONS = (
    {name + side for side in (b"", b"l", b"r", b"f")} for name in (b"header", b"footer")
)
_STORY_DESTINATIONS = frozenset({b"footnote", b"shptxt", b"dptxbxtext", *_HEADER_DESTINATIONS, *_FOOTER_DESTINATIONS})
_MATH_DESTINATIONS = frozenset({b"moMath", b"moMathPara"})
# The ignorable destinations (marked with \*) that have content to read.
_READ_DESTINATIONS = (
    frozenset(b"shpinst shpgrp shp do nesttableprops formfield ud".split())
    | _MATH_DESTINATIONS
    | _STRING_DESTINATIONS
    | _STORY_DESTINATIONS
)
_CODE_PAGES = {b"mac": 10000, b"pc": 437, b"pca": 850}
_END_MARKS = frozenset(b"par sect cell nestcell row nestrow".split())

_Step = tuple[bytes, int | None] | Memo[Format, Format]
"""A control word, or the effect of consecutive FORMAT_WORDS."""


class _StoryState(Struct):
    """The parser state of one story: the body, a note, a header or a text box."""

    fields: FieldStack
    nesting_depth: int = 0
    builder: StoryBuilder = field(default_factory=StoryBuilder)
    paragraph: Paragraph = field(default_factory=Paragraph)
    text_box_items: list[Item] = []
    row_definitions: RowDefinitions = field(default_factory=RowDefinitions)
    is_endnote: bool = False
    has_automatic_mark: bool = False


class _GroupState(Struct):
    """The state that an opening brace saves and a closing brace restores."""

    story: _StoryState
    format: Format = Format()
    is_nested_row: bool = False
    opening_word: bytes = b""
    """The control word that started a destination in this group; not inherited by nested groups."""
    destination: bytes = b""
    text_buffer: list[str] | None = None
    math_element: Element | None = None
    """In an equation, each group is converted to the corresponding Office Math element."""


def read_rtf(data: bytes) -> IntermediateDocument:
    return _RtfReader().read_document(data)


class _RtfReader:
    def __init__(self) -> None:
        self._document = IntermediateDocument()
        self._field_evaluator = FieldEvaluator(self._document.object_prog_ids)
        self._group = _GroupState(_StoryState(FieldStack(self._field_evaluator)))
        self._fonts = FontTable()
        self._format_tables = FormatTables()
        self._high_surrogate = ""
        self._style_index: int | None = 0
        self._parameters: dict[bytes, int] = {}
        self._choices: list[str] = []
        self._note_counts = {False: 0, True: 0}
        self._pending_skip_count = 0
        self._ignored_words: set[bytes] = set()
        self._sequence_cache: dict[bytes, list[_Step]] = {}
        """For each cached sequence of control words, the steps that have an effect."""

    def read_document(self, data: bytes) -> IntermediateDocument:
        stack: list[_GroupState] = []
        offset, is_ignorable = data.index(b"{"), False
        last_word_offset = data.rfind(b"\\")
        while match := _TOKEN.search(data, offset):
            offset = match.end()
            words, unicode_word, brace, text, symbol = match.groups()
            if words:
                if is_ignorable or (steps := self._sequence_cache.get(words)) is None:
                    offset, is_ignorable = self._read_control_words(data, *match.span(1), is_ignorable), False
                    continue
                for step in steps:
                    if isinstance(step, tuple):
                        self._handle_control_word(*step)
                    else:
                        self._group.format = step[self._group.format]
            elif text:
                self._handle_text_bytes(text)
            elif unicode_word:
                offset = self._read_unicode_characters(data, match.start())
            elif brace == b"{":
                if len(stack) > MAX_GROUP_DEPTH:
                    raise LimitError(f"RTF groups are nested more than {MAX_GROUP_DEPTH} deep; save it again from Word")
                stack.append(self._group)
                self._group = replace(self._group, opening_word=b"")
                self._pending_skip_count = 0
            elif brace:
                if len(stack) > 1:
                    self._close_group(stack.pop())
                elif offset > last_word_offset:  # Some writers close the root group early and continue writing.
                    stack.clear()
                    break
            elif symbol == b"*":
                is_ignorable = True
            else:
                self._handle_control_word(b"par" if symbol in b"\r\n" else symbol, None)
        if stack:
            self._document.failures.append(TRUNCATION_FAILURE)
        while len(stack) > 1:
            self._close_group(stack.pop())
        self._document.body = self._finish_story()
        return self._document

    def _read_control_words(self, data: bytes, start: int, end: int, is_ignorable: bool) -> int:
        """Process the control words from `start` to `end`, stopping at one that skips data. Return the next offset."""
        words: list[ControlWord] = []
        for match in _CONTROL_WORD.finditer(data, start, end):
            word, parameter, offset = match[1], int(match[2]) if match[2] else None, match.end()
            if word == b"bin":
                return offset + max(parameter or 0, 0)
            if word == b"upr":  # The same text follows twice: in the code page, then in Unicode.
                return find_group_end(data, data.find(b"{", offset) + 1 or len(data)) + 1
            if word in _SKIPPED_DESTINATIONS or (is_ignorable and word not in _READ_DESTINATIONS):
                return self._skip_group(word, data, offset)
            is_ignorable = False
            if word in FORMAT_WORDS:
                self._group.format = self._format_tables.apply_words([(word, parameter)], self._group.format)
                self._style_index = (parameter or 0) if word == b"s" else self._style_index
            elif word not in self._ignored_words:
                self._handle_control_word(word, parameter)
            if word not in self._ignored_words:
                words.append((word, parameter))
        if len(self._sequence_cache) < _MAX_CACHED_SEQUENCES:
            self._sequence_cache[data[start:end]] = self._build_steps(words)
        return end

    def _build_steps(self, words: list[ControlWord]) -> list[_Step]:
        steps: list[_Step] = []
        for is_format, group in groupby(words, lambda word: word[0] in FORMAT_WORDS):
            group_words = list(group)
            steps += [Memo(partial(self._format_tables.apply_words, group_words))] if is_format else group_words
        return steps

    def _skip_group(self, word: bytes, data: bytes, start: int) -> int:
        group, end = self._group, find_group_end(data, start)
        if group.destination == b"stylesheet":
            self._style_index = None
        is_picture = word in (b"pict", b"shppict") or (word == b"sp" and _SHAPE_IMAGE.match(data, start))
        if (
            is_picture
            and end - start > _MIN_PICTURE_BYTES
            and not group.format.is_deleted
            and not group.format.style.flags & styles.OMITTED_MASK
        ):
            group.story.paragraph.add_picture(read_picture(data, start, end))
        return end

    def _handle_control_word(self, word: bytes, parameter: int | None) -> None:
        group = self._group
        if word in _END_MARKS:
            if group.text_buffer is None:
                self._handle_end_mark(word)
        elif word.startswith((b"cl", b"tr", b"cellx")):
            if not group.story.row_definitions.apply_word(word, parameter or 0, group.is_nested_row):
                self._ignored_words.add(word)
        elif word in _CHARACTER_WORDS:
            if self._pending_skip_count:
                self._pending_skip_count -= 1
            else:
                self._append_text(_CHARACTER_WORDS[word])
        elif word == b"field":
            group.opening_word = word
            if group.text_buffer is None and not group.format.is_deleted:
                group.story.fields.start_field()
        elif word in _MATH_DESTINATIONS and group.math_element is None:
            group.opening_word, group.math_element = b"math", etree.Element("oMath")
        elif group.math_element is not None and word[:1] == b"m" and parameter is None and not group.opening_word:
            group.opening_word = word
            group.math_element = etree.SubElement(group.math_element, word[1:].decode() or "m")
        elif word in _STRING_DESTINATIONS:
            group.opening_word = group.destination = word
            group.text_buffer = []
        elif word in _STORY_DESTINATIONS:
            check_nesting_depth(group.story.nesting_depth + 1)
            story = _StoryState(FieldStack(self._field_evaluator), group.story.nesting_depth + 1)
            format = replace(group.format, style=DEFAULT_STYLE, table_depth=0, is_double_byte=False)
            self._group = _GroupState(story, format, opening_word=word)
        else:
            self._handle_property_word(word, parameter)

    def _handle_property_word(self, word: bytes, parameter: int | None) -> None:
        group, value = self._group, parameter or 0
        if word == b"nesttableprops":
            group.is_nested_row = True
        elif word == b"fcharset":
            self._fonts.charsets[group.format.font_index] = value
        elif word == b"cpg":
            self._fonts.code_pages[group.format.font_index] = value
        elif word == b"ansicpg" or word in _CODE_PAGES:
            self._fonts.default_encoding = symbols.get_codec_name(_CODE_PAGES.get(word, value))
        elif word == b"deff":
            self._format_tables.default_font, group.format = value, replace(group.format, font_index=value)
            self._sequence_cache.clear()
        elif word == b"ftnalt":
            group.story.is_endnote = True
        elif word == b"chftn":
            group.story.has_automatic_mark = True
        elif word == b"formfield":
            self._parameters, self._choices = {b"ffdefres": 0}, []
        elif word in (b"ffres", b"ffdefres"):
            self._parameters[word] = value
        elif word == b"creatim":
            group.opening_word = word
        elif word in (b"yr", b"mo", b"dy"):
            self._parameters[word] = value
        elif word[:1] != b"m":  # Words that start with m have an effect inside an equation.
            self._ignored_words.add(word)

    def _handle_end_mark(self, word: bytes) -> None:
        group, story = self._group, self._group.story
        is_nested = word.startswith(b"nest")
        depth = (
            max(group.format.table_depth, 2)
            if is_nested
            else 1
            if word in (b"cell", b"row")
            else group.format.table_depth
        )
        if word.endswith(b"row"):
            story.builder.end_row(depth, None if group.format.is_deleted else story.row_definitions.get_row(is_nested))
        elif word.endswith(b"cell") or not group.format.is_deleted:
            paragraph = story.paragraph
            paragraph.style = group.format.style
            story.builder.add_items([paragraph, *story.text_box_items], depth, word.endswith(b"cell"))
            story.paragraph, story.text_box_items = Paragraph(), []

    def _handle_text_bytes(self, text: bytes) -> None:
        raw = unescape_text(text)
        skip_count = min(self._pending_skip_count, len(raw))
        self._pending_skip_count -= skip_count
        if raw := raw[skip_count:]:
            group = self._group
            is_rendered = group.destination in _RENDERED_DESTINATIONS
            self._append_text(
                self._fonts.decode_bytes(raw, group.format.font_index, is_rendered, group.format.is_double_byte)
            )

    def _read_unicode_characters(self, data: bytes, start: int) -> int:
        text, end, self._pending_skip_count = read_unicode_characters(data, start, self._group.format.fallback_length)
        text, self._high_surrogate = self._high_surrogate + text, ""
        if "\ud800" <= text[-1] < "\udc00":
            text, self._high_surrogate = text[:-1], text[-1]
        if text:
            self._append_text(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))
        return end

    def _append_text(self, text: str) -> None:
        group = self._group
        font_style = self._fonts.styles.get(group.format.font_index, DEFAULT_STYLE)
        if font_style.symbol_font and group.destination in _RENDERED_DESTINATIONS:
            text = symbols.translate_symbols(font_style.symbol_font, text)
        if group.math_element is not None:
            etree.SubElement(group.math_element, "t").text = "".join(filter(str.isprintable, text))
        elif group.text_buffer is not None:
            group.text_buffer.append(text)
            if group.destination in (b"fonttbl", b"stylesheet") and ";" in text:
                self._register_table_entry("".join(group.text_buffer).partition(";")[0].strip())
                group.text_buffer.clear()
        elif not group.format.is_deleted:
            style = set_flags(group.format.style, CODE, CODE) if font_style.flags else group.format.style
            group.story.fields.append_run(group.story.paragraph, text, style)

    def _register_table_entry(self, name: str) -> None:
        if self._group.destination == b"fonttbl":
            self._fonts.styles[self._group.format.font_index] = styles.apply_font(DEFAULT_STYLE, name)
        elif self._style_index is not None:
            self._format_tables.styles[self._style_index] = apply_builtin_style(self._group.format.style, name)
            self._style_index = None
            self._sequence_cache.clear()  # The entry changes what a sequence does.

    def _finish_story(self) -> list[Item]:
        story = self._group.story
        if story.paragraph.fragments or story.text_box_items or story.paragraph.notes or story.paragraph.pictures:
            self._group.format = replace(self._group.format, is_deleted=False)
            self._handle_end_mark(b"par")
        return story.builder.finish_items()

    def _close_group(self, parent: _GroupState) -> None:
        group, opening_word, story = self._group, self._group.opening_word, parent.story
        items = self._finish_story() if opening_word in _STORY_DESTINATIONS and not group.format.is_deleted else []
        self._group, self._pending_skip_count = parent, 0
        if not opening_word or parent.format.is_deleted:
            return
        text = "".join(group.text_buffer or []).strip()
        if opening_word == b"footnote":
            self._add_note(story, group.story, items)
        elif opening_word in _STORY_DESTINATIONS:
            document = self._document
            (
                document.headers
                if opening_word in _HEADER_DESTINATIONS
                else document.footers
                if opening_word in _FOOTER_DESTINATIONS
                else story.text_box_items
            ).extend(items)
        elif opening_word in (b"listtext", b"pntext"):
            story.paragraph.label = text if text != "o" and any(map(str.isalnum, text)) else ""
        elif opening_word in (b"title", b"author"):
            self._document.properties[opening_word.decode()] = text
        elif opening_word == b"creatim" and self._parameters.get(b"yr"):
            year, month, day = (self._parameters.get(name, 1) for name in (b"yr", b"mo", b"dy"))
            self._document.properties["date"] = f"{year:04}-{month:02}-{day:02}"
        elif opening_word == b"objclass":
            self._document.object_prog_ids.append(text.strip())
        elif opening_word == b"math":
            if not parent.format.style.flags & styles.OMITTED_MASK:
                _append_equations(story.paragraph, group.math_element)
        elif opening_word == b"ffl":
            self._choices.append(text)
        elif opening_word == b"fldinst":
            self._start_field_result(text)
        elif opening_word == b"field" and parent.text_buffer is None:
            story.fields.end_field(story.paragraph, group.format.style)

    def _add_note(self, story: _StoryState, note: _StoryState, items: list[Item]) -> None:
        fragments = story.paragraph.fragments
        note_text = next((item.get_text().lstrip() for item in items if isinstance(item, Paragraph)), "")
        mark = "".join(fragments[-1:]).strip()
        if not note.has_automatic_mark and mark and note_text.startswith(mark):
            story.paragraph.add_custom_note(items)
        else:
            self._note_counts[note.is_endnote] += 1
            story.paragraph.add_note(format_note_mark(self._note_counts[note.is_endnote], note.is_endnote), items)

    def _start_field_result(self, instruction: str) -> None:
        """Pass `instruction` to the open field. The state of a form field is displayed in place of a result."""
        if self._group.text_buffer is None:  # Otherwise the field is part of another field's instruction.
            self._group.story.fields.append_instruction(instruction)
            self._group.story.fields.start_result()
        result = self._parameters.pop(b"ffres", symbols.FORM_RESULT_UNSET)
        default = self._parameters.pop(b"ffdefres", -1)
        result = default if result == symbols.FORM_RESULT_UNSET else result
        # Some writers omit the state, so an unchecked box cannot be assumed.
        if instruction.startswith("FORMCHECKBOX") and result >= 0:
            self._append_text(symbols.format_checkbox(bool(result)))
        elif instruction.startswith("FORMDROPDOWN") and 0 <= result < len(self._choices):
            self._append_text(self._choices[result])


def _append_equations(paragraph: Paragraph, element: Element) -> None:
    """Append the equation `element`, or each equation of an `oMathPara` on its own line."""
    for index, equation in enumerate(element.findall("oMath") or [element]):
        paragraph.fragments += ["\n"] if index else []
        paragraph.append_formula(convert_omml(equation))
