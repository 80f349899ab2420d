"""Word fields: an instruction, and the result that was displayed when the file was saved [ECMA-376, 17.16]."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.styles import OMITTED_MASK, Style
from gridlift.backends.word.symbols import decode_symbol
from gridlift.datamodel.pattern_cache import compile_cached

FORMULA_FIELD_ID = "Field.Formula"
"""Stands for a `=` field without a result among the ProgIDs of the objects that were not read."""

_ARGUMENT = compile_cached(r'"([^"]*)"|(\S+)')
_CHARACTER_CODE = compile_cached(r"0[xX][0-9a-fA-F]{1,4}|\d{1,5}")


class Field(Struct):
    instruction: list[str] = []
    in_result: bool = False
    has_result: bool = False


class FieldStack:
    """The open fields of one story, outermost first."""

    def __init__(self, evaluator: "FieldEvaluator") -> None:
        self.fields: list[Field] = []
        self._evaluator = evaluator
        self._links: list[tuple[Field, str]] = []
        self._instruction_fields: list[Field] = []
        """The fields whose result has not started."""

    def start_field(self) -> None:
        self.fields.append(field := Field())
        self._instruction_fields.append(field)

    def start_result(self, link: str | None = None) -> None:
        if self.fields and not (field := self.fields[-1]).in_result:
            field.in_result = True
            self._instruction_fields.pop()
            if link := link or _parse_link("".join(field.instruction)):
                self._links.append((field, link))

    def end_field(self, paragraph: Paragraph, style: Style) -> None:
        """Close the innermost field. If it stores no result, append the one that Word computes to `paragraph`."""
        if not self.fields:
            return
        field = self.fields.pop()
        if not field.in_result:
            self._instruction_fields.pop()
        if self._links and self._links[-1][0] is field:
            self._links.pop()
        if not self._instruction_fields:
            self._evaluator.evaluate_field(field, paragraph, style, self.append_run)
            if self.fields and field.has_result:
                self.fields[-1].has_result = True

    def append_instruction(self, text: str) -> None:
        if self._instruction_fields:
            self._instruction_fields[-1].instruction.append(text)

    def append_run(self, paragraph: Paragraph, text: str, style: Style) -> None:
        """Append `text` to `paragraph`, unless it is part of an instruction, as the result of a nested field is."""
        if self._instruction_fields:
            self._instruction_fields[-1].instruction.append(text)
            return
        if self.fields and text:
            self.fields[-1].has_result = True
        paragraph.append_run(text, style, self._links[-1][1] if self._links else None)

    def get_instruction(self) -> list[str] | None:
        """Return the parts of the instruction that is being read, if any."""
        return self._instruction_fields[-1].instruction if self._instruction_fields else None

    def clear(self) -> None:
        self.fields.clear()
        self._links.clear()
        self._instruction_fields.clear()


class FieldEvaluator:
    """Computes the fields of one document that store no result."""

    def __init__(self, object_prog_ids: list[str]) -> None:
        self._object_prog_ids = object_prog_ids
        self._sequence_counts: dict[str, int] = defaultdict(int)

    def evaluate_field(
        self, field: Field, paragraph: Paragraph, style: Style, append_run: Callable[[Paragraph, str, Style], None]
    ) -> None:
        name, rest, *_ = *"".join(field.instruction).split(maxsplit=1), "", ""
        name, text = name.upper(), ""
        if name == "SEQ":
            text = self._advance_sequence(_split_arguments(rest))
        if field.has_result or style.flags & OMITTED_MASK:
            return
        if name == "EQ" or name.startswith("EQ\\"):
            from gridlift.backends.math.eq_field import convert_eq_field

            formula = convert_eq_field("".join(field.instruction).lstrip()[2:])
            if formula.latex.startswith("\\text{") or formula.text.isalnum():
                text = formula.text
            else:
                paragraph.append_formula(formula)
        elif name == "SYMBOL":
            text = _evaluate_symbol(_split_arguments(rest))
        elif name in ("MACROBUTTON", "GOTOBUTTON"):
            text = "".join(rest.rstrip().split(maxsplit=1)[1:])
        elif name == "QUOTE":
            text = "".join(match[1] or "" for match in _ARGUMENT.finditer(rest.partition("\\")[0]))
        elif name == "AUTONUM":
            text = self._advance_sequence([f" {name} {paragraph.style.outline_level}"]) + "."
        elif name.startswith("="):
            self._object_prog_ids.append(FORMULA_FIELD_ID)
        if text:
            append_run(paragraph, text, style)

    def _advance_sequence(self, arguments: list[str]) -> str:
        """Return the next number of the sequence `arguments[0]`, or nothing if a switch changes how it is shown."""
        name, *switches = [argument.upper() for argument in arguments] or [""]
        if switches[:1] == ["\\R"] and (number := "".join(switches[1:2])[:9]).isdecimal():
            self._sequence_counts[name], switches = int(number), switches[2:]
        elif "\\C" not in switches:
            self._sequence_counts[name] += 1
        return str(self._sequence_counts[name]) if {"\\*", "ARABIC", "MERGEFORMAT", "\\C"}.issuperset(switches) else ""


def _split_arguments(text: str) -> list[str]:
    return [quoted or word for quoted, word in _ARGUMENT.findall(text)]


def _get_switch(arguments: list[str], switch: str) -> str:
    return "".join(arguments[arguments.index(switch) + 1 :][:1]) if switch in arguments else ""


def _parse_link(instruction: str) -> str | None:
    """Return the target of a HYPERLINK instruction, unless it is a bookmark of the same document."""
    if instruction.lstrip()[:9].upper() != "HYPERLINK":
        return None
    arguments = _split_arguments(instruction)[1:]
    if not arguments or not arguments[0] or arguments[0][0] == "\\":
        return None
    return join_link(arguments[0].replace("\\\\", "\\"), _get_switch(arguments, "\\l"))


def join_link(url: str, anchor: str | None) -> str:
    return f"{url}#{anchor}" if anchor else url


def _evaluate_symbol(arguments: list[str]) -> str:
    if not arguments or not _CHARACTER_CODE.fullmatch(code_text := arguments[0]):
        return ""
    code = int(code_text, 16 if "x" in code_text.lower() else 10)
    return decode_symbol(_get_switch(arguments, "\\f"), code)
