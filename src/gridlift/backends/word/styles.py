"""The formatting of a paragraph or a run, as far as it carries meaning, in every Word format."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gridlift.backends.inlines import BOLD, CODE, INLINE_MASK, ITALIC, SUBSCRIPT, SUPERSCRIPT
from gridlift.backends.word.symbols import get_symbol_font_key
from gridlift.datamodel.document import BlockKind
from gridlift.datamodel.pattern_cache import compile_cached

HIDDEN, STRUCK, DOUBLE_STRUCK = (1 << INLINE_MASK.bit_length() + bit for bit in range(3))
OMITTED_MASK = HIDDEN | STRUCK | DOUBLE_STRUCK
"""Struck-out text is omitted like a tracked deletion."""
SCRIPT_MASK = SUPERSCRIPT | SUBSCRIPT
_TOGGLE_MASK = BOLD | ITALIC | HIDDEN | STRUCK

MONOSPACE_FONT_PREFIXES = ("Courier", "Consolas", "Menlo", "Monaco", "Lucida Console", "Cascadia", "Liberation Mono")
BODY_OUTLINE_LEVEL = 9

_HEADING_STYLE_NAME = compile_cached(r"(?:heading|标题) ?([1-9])")
_LIST_STYLE_NAME = compile_cached(r"list (?:bullet|number) ?([2-5])?")
_CODE_BLOCK_STYLE_NAME = compile_cached(
    r"source ?code|code(?: ?block| ?listing)?|html preformatted|preformatted text|代码块?"
)
_INLINE_CODE_STYLE_NAMES = frozenset(("html code", "verbatim char", "source text", "inline code", "code char"))

Role = Literal["term", "definition", "quote"]
_ROLES: dict[str, Role] = {"definition term": "term", "definition": "definition"} | dict.fromkeys(  # type: ignore[assignment]
    ("quote", "intense quote", "block text", "quotations"), "quote"
)


class Style(Struct, frozen=True, gc=False, cache_hash=True):
    kind: BlockKind = "paragraph"
    outline_level: int = BODY_OUTLINE_LEVEL
    """0 to 8 for a heading."""
    is_title: bool = False
    is_code_block: bool = False
    role: Role | None = None
    list_id: int = 0
    list_level: int = 0
    named_list_level: int = 0
    """The depth that a style such as List Bullet 2 states. Each such style has a list of its own, at level 0."""
    left_indent: int = 0
    first_line_indent: int = 0
    flags: int = 0
    """The flags of `gridlift.backends.inlines`, and those of OMITTED_MASK."""
    baseline_offset: int = 0
    """In half points, upward."""
    symbol_font: str = ""


DEFAULT_STYLE = Style()


@lru_cache(maxsize=1024)
def set_flags(style: Style, mask: int, flags: int) -> Style:
    """Return `style` with the flags of `mask` replaced by `flags`."""
    return replace(style, flags=style.flags & ~mask | flags)


@lru_cache(maxsize=1024)
def apply_font(style: Style, font_name: str) -> Style:
    flags = style.flags | CODE if font_name.startswith(MONOSPACE_FONT_PREFIXES) else style.flags & ~CODE
    return replace(style, flags=flags, symbol_font=get_symbol_font_key(font_name))


@lru_cache(maxsize=1024)
def apply_builtin_style(base: Style, name: str) -> Style:
    """Return `base` as modified by the built-in style `name`. Files store these names in English in every locale."""
    name = name.lower().partition(",")[0]
    if heading := _HEADING_STYLE_NAME.fullmatch(name):
        return replace(base, kind="paragraph", outline_level=int(heading[1]) - 1)
    if name == "title":
        return replace(base, is_title=True)
    if name == "caption":
        return replace(base, kind="caption")
    if list_style := _LIST_STYLE_NAME.match(name):
        return replace(base, kind="list", named_list_level=int(list_style[1] or 1) - 1)
    if _CODE_BLOCK_STYLE_NAME.fullmatch(name):
        return replace(base, is_code_block=True)
    if name in _INLINE_CODE_STYLE_NAMES:
        return set_flags(base, CODE, CODE)
    return replace(base, is_title=False, role=_ROLES.get(name, base.role))


def apply_list_id(style: Style, list_id: int) -> Style:
    """Return `style` in the list `list_id`. 0 removes the numbering, even that of a list style [ECMA-376, 17.9.18]."""
    return replace(style, list_id=list_id, kind="paragraph" if style.kind == "list" and not list_id else style.kind)


def apply_character_style(style: Style, character_style: Style) -> Style:
    """Return the paragraph's `style` with `character_style` applied. Toggle properties invert [ECMA-376, 17.7.3]."""
    return replace(
        style,
        flags=(style.flags ^ character_style.flags & _TOGGLE_MASK) | character_style.flags & ~_TOGGLE_MASK,
        baseline_offset=character_style.baseline_offset or style.baseline_offset,
        symbol_font=character_style.symbol_font,
    )
