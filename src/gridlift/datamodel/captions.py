"""Patterns of table and figure captions. Each stage needs a different balance of precision and recall."""

import re

from gridlift.datamodel.lazy_pattern import compile_lazily

TABLE_CAPTION_START = compile_lazily(
    r"(?:table|tab\.|exhibit|[续附]?表)\s*[A-Z]{0,2}[-.]?[\dIVX一二三四五六七八九十]", re.I
)
"""Table detection: a text span that starts like this is excluded from the table."""

NUMBERED_TABLE_CAPTION = compile_lazily(
    r"(?:[续續附]?表|(?:supplementary |appendix )?(?:table|tab\.|exhibit|schedule|tabelle|tableau|tabla))\s*"
    r"([A-Z]?[-.]?\d+(?:[-.–—－．]\d+)*[a-z]?(?![a-z])|(?-i:[IVXL]+|[A-Z])\b|[一二三四五六七八九十]+)(.*)",
    re.IGNORECASE | re.DOTALL,
)
"""Semantics: group 1 is the table number, and group 2 is the title."""

TABLE_CONTEXT_LINE = compile_lazily(
    r"\W?(?:table|tab\.|notes?\b|sources?:|units?:|(?:\w+ ){0,3}in (?:thous|mill|bill)"
    r"|附?表|单位|注|(?:数据|资料)来源)",
    re.I,
)
"""HTML main text: a caption, unit line or note, which is kept beside a table although it resembles boilerplate."""

LINE_PREFIX_GROUPS = (
    ("table", "tab.", "表", "续表", "附表", "exhib"),
    ("fig", "图", "chart", "schem"),
    ("note", "sourc", "abbre", "注", "资料来", "数据来"),
    ("total", "合计", "总计", "小计"),
    ("单位", "(in", "(dol", "(单位", "（单位", "(mill", "(unau"),
)
"""Model input: lower-case prefixes of table captions, figure captions, notes, totals and unit lines."""

FIGURE_TITLE_PREFIXES = ("fig", "图", "圖")
"""Semantics: a caption or heading with one of these lower-case prefixes is not a table's title."""

_FIGURE_CAPTION = compile_lazily(
    r"\W*(fig(ure|\.)?|chart|scheme|photo|plate|map|[附插]?[图圖]|照片)[\s.:–-]*[A-Z]?(?:\d+(?:[.-]\d+)*|[一二三四五六七八九])",
    re.I,
)

# The template of Chinese annual reports prescribes two ownership charts, under headings that end with 方框图.
_DIAGRAM_TITLE = compile_lazily(
    r"[^。]{0,80}(?:(?:框|流程|[结結架][构構]|关系|關係)[图圖]|(?:organi[sz]ation(?:al)?|ownership|flow) ?chart)[:：]?",
    re.I,
)


def find_figure_label(text: str) -> str | None:
    """Return the label, such as `Figure 3.1`, if `text` is a numbered figure caption."""
    match = _FIGURE_CAPTION.match(text)
    return match and text[match.start(1) : match.end()]


def is_figure_caption(text: str) -> bool:
    """Return whether `text` is a numbered figure caption, whose image is not searched for tables."""
    return _FIGURE_CAPTION.match(text) is not None


def is_diagram_title(text: str) -> bool:
    """Return whether `text` is an unnumbered title that announces a diagram, whose image is not searched for tables."""
    return _DIAGRAM_TITLE.fullmatch(text) is not None and not is_figure_caption(text)
