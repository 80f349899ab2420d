"""Reads the instruction of Word's EQ field, which sets fractions, roots and ruby text."""

import re
from collections.abc import Iterator

from gridlift.backends.math import formula
from gridlift.backends.math.formula import EMPTY, Formula
from gridlift.datamodel.lazy_pattern import compile_lazily

# A formatting switch; a command with its options and opening parenthesis; an escaped character; a delimiter; text.
_TOKEN = compile_lazily(
    r'\\\* *(?:"[^"]*"|\S+) *|(?P<command>(?:\\[A-Za-z]{1,2}(?:\\[^A-Za-z])? *-?\d{0,9} *){1,8}+)\(|'
    r"\\(?P<escaped>.)|(?P<delimiter>[(),;])|(?P<text>[^\\(),;]+)",
    re.DOTALL,
)
_BRACKET_OPTION = compile_lazily(r"\\([lrb])c\\(.)")
_COLUMN_COUNT = compile_lazily(r"\\co *([1-9]\d?)")
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_ENCLOSURES = frozenset("○〇◯□△◇")


def convert_eq_field(instruction: str) -> Formula:
    """Convert `instruction`, the text after `EQ`."""
    arguments = _read_arguments(_TOKEN.finditer(instruction.strip()), 0, has_separators=False)
    return formula.finish_formula(arguments[0])


def _read_arguments(tokens: Iterator[re.Match[str]], depth: int, *, has_separators: bool = True) -> list[Formula]:
    """Consume `tokens` up to the parenthesis that closes the list."""
    formula.check_depth(depth)
    arguments: list[list[Formula]] = [[]]
    open_count = 0
    for token in tokens:
        delimiter = token["delimiter"]
        if token["command"]:
            arguments[-1].append(_apply_command(token["command"].lower(), _read_arguments(tokens, depth + 1)))
        elif delimiter == ")" and depth and not open_count:
            break
        elif delimiter in (",", ";") and has_separators and not open_count:
            arguments.append([])
        else:
            open_count += (delimiter == "(") - (delimiter == ")")
            arguments[-1].append(formula.make_symbols(token["text"] or token["escaped"] or delimiter or ""))
    return list(map(formula.make_row, arguments))


def _apply_command(command: str, arguments: list[Formula]) -> Formula:
    first, second, third, *_ = *arguments, EMPTY, EMPTY
    match command[1]:
        case "f":
            return formula.make_fraction(first, second)
        case "r":
            return formula.make_root(second, first) if len(arguments) > 1 else formula.make_root(first)
        case "s" if len(arguments) > 1:
            return formula.make_scripts(EMPTY, second, first)
        case "s" if "\\up" in command or "\\do" in command:
            is_raised = "\\up" in command
            script = formula.make_scripts(EMPTY, *((EMPTY, first) if is_raised else (first, EMPTY)))
            return script._replace(operands=(first, EMPTY) if is_raised else (EMPTY, first))
        case "o":
            return _overstrike_arguments(arguments)
        case "i":
            operator = formula.make_symbols("∑" if "\\su" in command else "∏" if "\\pr" in command else "∫")
            return formula.make_row([formula.make_scripts(operator, first, second)._replace(shape="open"), third])
        case "b":
            brackets = dict(_BRACKET_OPTION.findall(command)) or {"b": "("}
            both = brackets.get("b", "")
            closing = brackets.get("r", _CLOSING_BRACKETS.get(both, both))
            return formula.make_fenced(brackets.get("l", both), first, closing)
        case "a":
            width = int(match[1]) if (match := _COLUMN_COUNT.search(command)) else 1
            return formula.make_matrix([arguments[start : start + width] for start in range(0, len(arguments), width)])
        case "x" if command.count("\\") == 2 and "\\to" in command:
            return formula.make_limits(first, upper=formula.make_symbols("‾"))
    return formula.make_matrix([arguments])


def _overstrike_arguments(arguments: list[Formula]) -> Formula:
    """Return the text of an enclosed character, the base of ruby text, or two lines that are combined in one."""
    scripts = [argument.operands for argument in arguments if argument.operands]
    bases = [argument for argument in arguments if not argument.operands and argument.text.strip() not in _ENCLOSURES]
    if not bases:
        texts = [operand.text for operands in scripts for operand in operands if operand.text]
        return formula.make_symbols(" ".join(texts))
    return formula.make_limits(bases[0], upper=formula.make_row(bases[1:]))
