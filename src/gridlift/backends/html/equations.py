"""Replaces the equations of a page with elements that hold their text and their LaTeX."""

from typing import TYPE_CHECKING

from turbohtml import Element, Text

if TYPE_CHECKING:
    from gridlift.backends.math.formula import Formula

EQUATION_TAG = "math"
"""After `convert_equations`, such an element has the attributes `latex` and, if it is set apart, `display`."""
# A site that renders TeX as an image gives the source as its `alt` text.
_TEX_IMAGE_SELECTOR = "img:is(.latex,.tex,.math,.equation,[class*=ql-img-])"
EQUATION_SELECTOR = f"math,script[type^='math/tex'],span.den,{_TEX_IMAGE_SELECTOR}"

# Wikipedia, KaTeX and MathJax put hidden MathML beside an image or a heap of positioned glyphs.
_WRAPPER_SELECTOR = ".mwe-math-element,.katex,mjx-container,.MathJax,.MathJax_CHTML,.MathJax_SVG"


def convert_equations(sources: list[Element]) -> None:
    """Convert `sources`, the elements that match EQUATION_SELECTOR."""
    from gridlift.backends.math import formula
    from gridlift.backends.math.mathml import convert_mathml

    # A page that was saved after MathJax ran has both the TeX and its MathML.
    has_mathml = any(source.tag == "math" for source in sources)
    for source in sources:
        if source.tag == "math" and (
            source.select_one("mi,mn,mo,mtext") is None or source.select_one("td") is not None
        ):
            source.tag = "span"  # It is plain text, or is unclosed and contains what follows it.
        elif source.tag == "math":
            wrapper = source.closest(_WRAPPER_SELECTOR) or source
            if wrapper.parent is not None:
                wrapper.replace_with(_make_equation(convert_mathml(source), source.attr("display") == "block"))
        elif source.tag == "script" and not has_mathml:
            tex = " ".join(source.text.split())
            source.replace_with(_make_equation(formula.Formula(tex, tex), "display" in (source.attr("type") or "")))
        elif (
            source.tag == "img" and source.parent is not None and (tex := " ".join((source.attr("alt") or "").split()))
        ):
            source.replace_with(_make_equation(formula.Formula(tex, tex), False))
        elif source.tag == "span" and (parts := _find_numerator(source)):
            numerator, denominator = (formula.make_symbols(part.text.strip()) for part in (parts[-1], source))
            fraction = formula.make_fraction(numerator, denominator)
            source.replace_with(_make_equation(formula.finish_formula(fraction), False))
            for part in parts:
                part.extract()


def _find_numerator(denominator: Element) -> list[Element]:
    """Return the slash, if any, and the numerator that precede `denominator` in a fraction that CSS stacks."""
    parts: list = []
    node = denominator.previous_sibling
    while node is not None and len(parts) < 2:
        parts.append(node)
        if type(node) is Element and node.has_class("num"):
            return parts
        node = node.previous_sibling
    return []


def _make_equation(formula: "Formula", is_display: bool) -> Element:
    attributes = {"latex": formula.latex} | ({"display": "block"} if is_display else {})
    return Element(EQUATION_TAG, attributes, [Text(formula.text)])
