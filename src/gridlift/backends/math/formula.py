"""The constructs of mathematical notation. Each reader of equation markup composes its result from these."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gridlift.backends.inlines import convert_raised_text
from gridlift.backends.math import symbols
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.text import to_superscript
from gridlift.errors import LimitError

# Real equations nest about 20 deep. Each level takes a few stack frames.
MAX_DEPTH = 100

_NUMBER = r"\d+(?:[.,]\d+)*"
_OPERAND = compile_lazily(rf"{_NUMBER}|[^\W\d_]+(?:_\w+)?|.|\([^()]*\)")
_SIMPLE_FRACTION = compile_lazily(r"\d+/\d+")
_EXPONENT = compile_lazily(r"[-−–+]?\d+")
_MARKS = compile_lazily(r"[′″‴'*∗†‡°]+")
_LATEX_ATOM = compile_lazily(rf"{_NUMBER}|.|\\[A-Za-z]+ |\\[A-Za-z]+\{{[^{{}}]*\}}|.*(?:[)\]]|\\right.+)")
_REDUNDANT_SPACE = compile_lazily(r"(\\[A-Za-z]+) (?![A-Za-z])")
_DELIMITERS = frozenset("()[]{}|‖⟨⟩〈〉⌊⌋⌈⌉")
_BINOMIAL_DELIMITERS = ("(", ")")


class Formula(NamedTuple):
    text: str
    """One line of plain text, with explicit operators: a fraction is `1/2`, not `12`."""
    latex: str
    shape: Literal["closed", "open", "fraction", "stack"] = "closed"
    """An `open` text, such as `x^n` or `√2`, would absorb a following letter or digit. A `stack` has no bar."""
    operands: "tuple[Formula, ...]" = ()
    """The upper and the lower part of a stack."""


EMPTY = Formula("", "")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"an equation is nested more than {MAX_DEPTH} deep; simplify or remove it")


def finish_formula(formula: Formula) -> Formula:
    return Formula(" ".join(formula.text.split()), _REDUNDANT_SPACE.sub(r"\1", formula.latex).strip())


def make_symbols(text: str, font_name: str = "") -> Formula:
    """Return letters, digits and operators. `font_name` is a variant such as `bold` or `double-struck`."""
    if text in symbols.FUNCTION_NAMES:
        return Formula(text, f"\\{text} ", "open")
    return Formula(symbols.normalize_letters(text), symbols.apply_font(symbols.translate_math(text), font_name))


def make_text(text: str) -> Formula:
    return Formula(text, symbols.translate_text(text))


def make_row(items: Iterable[Formula]) -> Formula:
    """Concatenate `items`, with the spaces and parentheses that keep their boundaries in the text."""
    items = [item for item in items if item.text or item.latex]
    if len(items) == 1:
        return items[0]
    if len(items) == 3 and items[1].shape == "stack" and (items[0].text, items[2].text) == _BINOMIAL_DELIMITERS:
        return make_fenced("(", items[1], ")")
    texts = [""]
    for index, item in enumerate(items):
        text, last_character = item.text, texts[-1][-1:]
        next_character = items[index + 1].text[:1] if index + 1 < len(items) else ""
        if item.shape == "fraction" and last_character.isdecimal() and _SIMPLE_FRACTION.fullmatch(text):
            text = f" {text} " if _starts_operand(next_character) else f" {text}"
        elif item.shape in ("fraction", "stack") and (
            _starts_operand(next_character) or last_character.isalnum() or last_character in (")", "/", "÷")
        ):
            text = f"({text})"
        elif item.shape == "open" and next_character.isalnum():
            text += " "
        texts.append(text)
    is_open = bool(items) and items[-1].shape != "closed"
    return Formula("".join(texts), "".join(item.latex for item in items), "open" if is_open else "closed")


def make_fraction(numerator: Formula, denominator: Formula, has_bar: bool = True) -> Formula:
    if not has_bar:
        latex = f"{{{numerator.latex} \\atop {denominator.latex}}}"
        return Formula(f"{numerator.text}; {denominator.text}", latex, "stack", (numerator, denominator))
    text = f"{_format_operand(numerator)}/{_format_operand(denominator)}"
    return Formula(text, f"\\frac{{{numerator.latex}}}{{{denominator.latex}}}", "fraction")


def make_root(radicand: Formula, degree: Formula = EMPTY) -> Formula:
    prefix = to_superscript(degree.text) if degree.text.isalnum() else degree.text and f"^({degree.text})"
    option = f"[{{{degree.latex}}}]" if "]" in degree.latex else degree.latex and f"[{degree.latex}]"
    text = f"{prefix}√{_format_operand(radicand)}"
    return Formula(f"({text})" if prefix else text, f"\\sqrt{option}{{{radicand.latex}}}", "open")


def make_scripts(base: Formula, subscript: Formula = EMPTY, superscript: Formula = EMPTY) -> Formula:
    """Attach scripts or limits to `base`. With an empty base they can precede one, as in an isotope."""
    text = base.text if base.shape == "closed" or base.text.isalpha() else f"({base.text})"
    latex = base.latex if _LATEX_ATOM.fullmatch(base.latex) else f"{{{base.latex}}}"
    is_open = False
    if subscript.text:
        text, latex, is_open = f"{text}_{_format_operand(subscript)}", f"{latex}_{{{subscript.latex}}}", True
    if superscript.text:
        latex += f"^{{{superscript.latex}}}"
        if _EXPONENT.fullmatch(superscript.text):
            text += convert_raised_text(superscript.text)
        elif _MARKS.fullmatch(marks := superscript.text.replace("∘", "°")):
            text += marks
        else:
            text, is_open = f"{text}^{_format_operand(superscript)}", True
    return Formula(text, latex, "open" if is_open else "closed")


def make_limits(base: Formula, lower: Formula = EMPTY, upper: Formula = EMPTY) -> Formula:
    """Set `lower` and `upper`, which may be accents, directly under and over `base`."""
    if lower.text in symbols.UNDER_ACCENT_COMMANDS:
        base, lower = Formula(base.text, _apply_command(symbols.UNDER_ACCENT_COMMANDS[lower.text], base)), EMPTY
    if upper.text in symbols.ACCENT_COMMANDS:
        command = symbols.ACCENT_COMMANDS[upper.text]
        mark = next((c for c, name in symbols.ACCENT_COMMANDS.items() if name == command and _is_combining(c)), "")
        text = base.text + mark if len(base.text) == 1 or not mark else f"{command[1:-1]}({base.text})"
        base, upper = Formula(text, _apply_command(command, base)), EMPTY
    if not (lower.text or upper.text):
        return base
    scripts = make_scripts(base, lower, upper)
    if base.text in symbols.FUNCTION_NAMES or base.text in tuple("∑∏∐∫⋃⋂⋀⋁"):
        return scripts
    latex = f"\\underset{{{lower.latex}}}{{{base.latex}}}" if lower.text else base.latex
    return scripts._replace(latex=f"\\overset{{{upper.latex}}}{{{latex}}}" if upper.text else latex)


def make_fenced(opening: str, content: Formula, closing: str) -> Formula:
    if content.shape == "stack" and (opening, closing) == _BINOMIAL_DELIMITERS:
        total, count = content.operands
        return Formula(f"C({total.text}, {count.text})", f"\\binom{{{total.latex}}}{{{count.latex}}}")
    left, right = (symbols.translate_math(delimiter) for delimiter in (opening, closing))
    if _DELIMITERS.issuperset(opening + closing) and len(opening) <= 1 >= len(closing):
        left, right = f"\\left{left or '.'}", f"\\right{right or '.'}"
    return Formula(opening + content.text + closing, left + content.latex + right)


def make_matrix(rows: Sequence[Sequence[Formula]]) -> Formula:
    if len(rows) == 1 == len(rows[0]):
        return rows[0][0]
    text = "; ".join(", ".join(cell.text for cell in row if cell.text) for row in rows)
    body = " \\\\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    return Formula(text, f"\\begin{{matrix}}{body}\\end{{matrix}}", "open")


def _apply_command(command: str, argument: Formula) -> str:
    return f"{command.rstrip()}{{{argument.latex}}}"


def _is_combining(character: str) -> bool:
    return "\u0300" <= character <= "\u036f" or "\u20d0" <= character <= "\u20ff"


def _starts_operand(character: str) -> bool:
    return character.isalnum() or character in ("(", "[", "√", "/", "!")


def _format_operand(formula: Formula) -> str:
    text = formula.text.strip()
    return text if _OPERAND.fullmatch(text) else f"({text})"
