"""Escapes document text, URLs and LaTeX, so that none of them is parsed as Markdown or HTML."""

import re
from urllib.parse import quote

from gridlift.datamodel.lazy_pattern import compile_lazily

# Matches only where a character could be markup: `<0.01`, `5~8`, `a_b`, `5 * 3`, `[1]`, `R&D` and `$5` are not escaped.
_MARKUP = (
    r"[\\`|]|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?]|[^\s<>@]*@)|\](?=[(\[:])|\[(?=\^)"
    r"|&(?=#?\w+;)|(?<!\S)#(?=#*\s*$)"
)
_WHOLE_TEXT_MARKUP = compile_lazily(rf"{_MARKUP}|~(?=[^~]*~)|\$(?=\$)|\$(?=[^\s$](?:[^$]*[^\s$])?\$(?!\d))")
# Beside generated markup, the text that completes a construct may be in another fragment.
_FRAGMENT_MARKUP = compile_lazily(rf"{_MARKUP}|[~$]|<(?=[^\s<>]*$)|!$")
_LINK_TEXT_MARKUP = compile_lazily(rf"{_FRAGMENT_MARKUP.pattern}|[\[\]]")
# Most cells contain none of these, and a search for a set is several times faster than the patterns above.
_MARKUP_CHARACTER = compile_lazily(r"[\\`|~*_<\[\]&#$]")
_LINE_START_MARKUP = compile_lazily(r"^(?:([#>+=:-]|\*(?!\S)|\[(?=[ xX]\]))|(\d+)([.)])(?!\S))", re.MULTILINE)

_SAFE_URL = compile_lazily(r"(?:https?|ftp|mailto|tel):|[^:/?#]+(?:[/?#]|$)|[/?]", re.IGNORECASE)
_URL_PUNCTUATION = "%/:?#@!&'+,;=~"
_ENTITY_START = compile_lazily(r"&(?=#?\w+;)")

_LATEX_MARKUP = compile_lazily(r"\\[^<>`*\]]|\\|[<>`*$]|\](?=[(\[:])", re.DOTALL)
_LATEX_REPLACEMENTS = {"<": r"\lt ", ">": r"\gt ", "`": "'", "*": r"\ast ", "$": r"\$", "]": "] ", "\\": ""}
# MathJax and KaTeX turn these into links, HTML attributes or macros.
_ACTIVE_LATEX = compile_lazily(
    r"\\(?:href|url|includegraphics|html|class|cssId|style|require|unicode|mmlToken|data|[gex]?def|let(?![a-z])"
    r"|(?:re)?new|csname)"
)


def may_contain_markup(text: str) -> bool:
    return _MARKUP_CHARACTER.search(text) is not None


def escape_markdown(text: str) -> str:
    return _WHOLE_TEXT_MARKUP.sub(r"\\\g<0>", text) if may_contain_markup(text) else text


def escape_fragment(text: str, *, in_link: bool = False) -> str:
    """Escape `text`, which is only a part of a paragraph that has markup."""
    return (_LINK_TEXT_MARKUP if in_link else _FRAGMENT_MARKUP).sub(r"\\\g<0>", text)


def escape_line_starts(text: str) -> str:
    return _LINE_START_MARKUP.sub(lambda match: f"\\{match[1]}" if match[1] else f"{match[2]}\\{match[3]}", text)


def encode_url(url: str) -> str | None:
    """Return `url` as a link destination, or None if it is only a fragment or its scheme could run code."""
    url = url.strip()
    if url.startswith("//"):  # In a local file, this would name a network share.
        url = f"https:{url}"
    if not _SAFE_URL.match(url):
        return None
    return _ENTITY_START.sub("&amp;", quote(url, _URL_PUNCTUATION, errors="replace"))


def escape_latex(latex: str) -> str | None:
    """Return equivalent LaTeX that contains no Markdown and no delimiter, or None if it is empty or not passive."""
    escaped = _LATEX_MARKUP.sub(lambda match: _LATEX_REPLACEMENTS.get(match[0], match[0]), " ".join(latex.split()))
    escaped = escaped.removesuffix("\\ ").strip()
    return escaped if escaped and not _ACTIVE_LATEX.search(escaped) else None
