"""Reads presentation MathML."""

from turbohtml import Element, Text

from gridlift.backends.math import formula
from gridlift.backends.math.formula import EMPTY, Formula
from gridlift.datamodel.lazy_pattern import compile_lazily

_INVISIBLE_TAGS = frozenset(("annotation", "annotation-xml", "mphantom", "none", "mprescripts"))
_INVISIBLE_TIMES = "\u2062"
_INVISIBLE_OPERATORS = compile_lazily("[\u2061-\u2064]")
_ZERO_LENGTH = compile_lazily(r"0*\.?0+[a-z%]*")


def convert_mathml(equation: Element) -> Formula:
    return formula.finish_formula(_convert_element(equation, 0))


def _convert_element(element: Element, depth: int) -> Formula:
    formula.check_depth(depth)
    name = _get_name(element)
    if name in _INVISIBLE_TAGS:
        return EMPTY
    if name in ("mi", "mn", "mo", "mtext", "ms"):
        return _convert_token(element, name)
    children = [node for node in element.children if type(node) is Element]
    if name == "mtable":
        rows = [[cell for cell in row.children if type(cell) is Element] for row in children]
        return formula.make_matrix([[_convert_element(cell, depth + 1) for cell in row] for row in rows])
    items = [
        _convert_element(node, depth + 1) if type(node) is Element else formula.make_symbols(node.text.strip())
        for node in element.children
        if type(node) is Element or (type(node) is Text and node.text.strip())
    ]
    first, second, third, *_ = *items, EMPTY, EMPTY, EMPTY
    match name:
        case "mfrac":
            return formula.make_fraction(first, second, not _ZERO_LENGTH.fullmatch(element.attr("linethickness") or ""))
        case "msqrt":
            return formula.make_root(formula.make_row(items))
        case "mroot":
            return formula.make_root(first, second)
        case "msub" | "msubsup":
            return formula.make_scripts(first, second, third)
        case "msup":
            return formula.make_scripts(first, superscript=second)
        case "munder" | "munderover":
            return formula.make_limits(first, second, third)
        case "mover":
            return formula.make_limits(first, upper=second)
        case "mmultiscripts":
            end = next((i for i, child in enumerate(children) if _get_name(child) == "mprescripts"), len(items))
            return formula.make_row([*_attach_scripts(EMPTY, items[end + 1 :]), *_attach_scripts(first, items[1:end])])
        case "mfenced":
            separator = formula.make_symbols((element.attr("separators", ",") or "").strip()[:1])
            content = formula.make_row([part for item in items for part in (separator, item)][1:])
            return formula.make_fenced(element.attr("open", "(") or "", content, element.attr("close", ")") or "")
        case "mspace":
            return Formula(" ", "\\,")
        case "semantics" | "maction":
            return first
    for index, child in enumerate(children[1:-1] if len(children) == len(items) else (), 1):
        is_between_digits = items[index - 1].text[-1:].isdecimal() and items[index + 1].text[:1].isdecimal()
        if is_between_digits and child.text == _INVISIBLE_TIMES and items[index + 1].shape != "fraction":
            items[index] = formula.make_symbols("×")
    return formula.make_row(items)


def _convert_token(element: Element, name: str) -> Formula:
    text = _INVISIBLE_OPERATORS.sub("", element.text)
    if name in ("mtext", "ms"):
        return formula.make_text(text)
    token = formula.make_symbols(text := text.strip(), element.attr("mathvariant") or "")
    if name == "mi" and len(text) > 1 and text.isalpha() and token.latex == text:
        return Formula(text, f"\\mathrm{{{text}}}")
    return token


def _attach_scripts(base: Formula, scripts: list[Formula]) -> list[Formula]:
    """Return `base` with the pairs of a subscript and a superscript that `scripts` lists."""
    pairs = enumerate(zip(scripts[::2], scripts[1::2], strict=False))
    return [formula.make_scripts(EMPTY if index else base, *pair) for index, pair in pairs] or [base]


def _get_name(element: Element) -> str:
    return element.tag.rpartition(":")[2]
