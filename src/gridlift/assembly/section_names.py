"""Conventional section names, which show the role and the rank of a heading whatever its style."""

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.layout.reading_order import REFERENCES_TITLES

OTHER, MAIN_SECTION, REFERENCES, BACK_MATTER, ABSTRACT, METADATA, CAPTION = range(7)
NAME_CLASS_COUNT = CAPTION + 1

# One group for each class after OTHER.
_NAMES = compile_lazily(
    r"((?:introduction|background|(?:(?:materials?|patients|subjects) (?:and|&) )?methods?(?: and materials)?"
    r"|methodology|experimental(?: section| procedures)?|results?(?: (?:and|&) discussions?)?|discussion"
    r"|conclusions?|concluding remarks|引言|前言|绪论|结论|结语|结束语|结果|讨论|(?:资料|材料|对象)[与和]方法)\W*$)"
    rf"|((?:{'|'.join(sorted(REFERENCES_TITLES))}|注释)\W*$)"
    r"|(acknowledge?ments?|funding|(?:author|competing|conflicts? of|declarations?|disclosure|abbreviations|ethic"
    r"|supplementa|supporting info|additional (?:info|file|mat)|availability of|data availab|consent|appendix"
    r"|致谢|附录))"
    r"|((?:abstract|summary|摘要)\W*$)"
    r"|(key ?words?|received|accepted|published|citation|copyright|correspond|edit(?:ed|or)|reviewed|\w+ editor\b"
    r"|open access|open$|e-?mail|doi|https?:|www\.|©|article\b|(?:research|original|review) (?:article|paper|research)"
    r"|research$|review$|notes?:|source:|关键词|中图分类号|收稿日期|基金项目|作者简介|文章编号|单位[:：]|注[:：])"
    r"|((?:fig(?:ure)?|table|tab|scheme|box|algorithm|[续附]?[图表])\.? ?[a-z]?[\divx]+(?![a-z]))"
)
_SPACE_AFTER_HAN = compile_lazily(" (?<=[一-鿿] )")
_MAX_NAME_LENGTH = 40


def classify_name(text: str) -> int:
    """Return the class of the heading `text`, which has no number."""
    name = text[:_MAX_NAME_LENGTH].lstrip(" .|■").lower()
    match = _NAMES.match(_SPACE_AFTER_HAN.sub("", name) if " " in name and not name.isascii() else name)
    return (match.lastindex or OTHER) if match else OTHER
