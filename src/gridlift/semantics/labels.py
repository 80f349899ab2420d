"""Parses the keywords and numbering of row and column labels."""

from functools import lru_cache
from typing import Literal
from unicodedata import normalize

from msgspec import Struct

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.unicode_ranges import HAN_START

_FIRST_HAN = chr(HAN_START)
_HAN = compile_lazily(f"[^\\0-{chr(HAN_START - 1)}]")
_HAN_NUMERALS = "一二三四五六七八九十"
_NUMBERING = compile_lazily(
    rf"(?=[第{_HAN_NUMERALS}(（①-⑳\d]|[IVX]+\.|[A-Ha-h] ?[.)．、])"  # Rejects most labels in one step.
    rf"(?:(第[{_HAN_NUMERALS}\d]+[章部])|(第[{_HAN_NUMERALS}\d]+[节節])"
    rf"|([{_HAN_NUMERALS}]{{1,3}} ?[、.．])|([(（][{_HAN_NUMERALS}]{{1,3}}[)）])"
    r"|(\d\d?\.\d\d?\.\d\d?(?=\.? \D))|(\d\d?\.\d\d?(?=\.? [^\W\da-z]))|(\d\d? ?[、.．](?!\d)|\d\d?[、．])"
    r"|([(（]\d\d?[)）])|(\d\d?[)）])|([①-⑳])|([IVX]{1,4}\. )|([A-H]\. |[A-H] ?[.．、](?=[^\W\x00-\xff]))"
    r"|(\(?[a-h]\) |[a-h] ?[.．、](?=[^\W\x00-\xff])))"
)
_PREFIX = compile_lazily(r"(其中)|([减減]:|less\b:?|deduct\b)|(加:|add:|plus:)|(of which|thereof|including:)")
_PARENTHETICAL = compile_lazily(r"\([^()]*\)|\[[^\]]*\]")
_TOTAL_KINDS: dict[str, Literal["grand", "sub"]] = {
    **dict.fromkeys(("合计", "总计", "共计", "合計", "總計", "共計", "总和", "总量", "总数", "总额"), "grand"),
    **dict.fromkeys(("total", "totals", "grand total", "sum", "∑"), "grand"),
    **dict.fromkeys(("小计", "小計", "subtotal", "sub-total", "sub total"), "sub"),
}
_NAMED_TOTAL = compile_lazily(
    r"(?:[合总總小][计計]数?|[, -]totals?|subtotal)$|^(?:grand |sub-?)?totals?\b(?! (?:shareholder )?return)"
    r"|^[合总總小][计計]|^(?:adjusted|consolidated|combined|company) total\b"
)
_RESULT_PREFIXES = ("net ", "ending bal", "closing bal", "balance", "cash gen", "cash used", "cash prov", "overall")
_RESULT_SUFFIXES = (
    " net",
    "of period",
    "of year",
    "总额",
    "總額",
    "净额",
    "淨額",
    "总数",
    "期末余额",
    "年末余额",
    "总收入",
    "总成本",
)
_HAN_RATE = compile_lazily(
    "[率‰]|比[例重上]|[占同环]比|平均|人均|每股|单价|均价|年龄|年限|期限|进度|[系指]数|百分点|浓度|品位|含量|密度|排名|序号|行次"
)
_RATE_WORDS = frozenset(
    [
        "rate",
        "rates",
        "ratio",
        "ratios",
        "percent",
        "percentage",
        "pct",
        "average",
        "weighted-average",
        "avg",
        "avg.",
        "mean",
        "median",
        "price",
        "per",
        "yield",
        "age",
        "life",
        "index",
        "density",
        "grade",
        "rank",
        "max",
        "maximum",
        "min",
        "minimum",
        "sd",
        "growth",
        "accuracy",
        "score",
    ]
)
_SERIAL_HEADERS = frozenset(
    ("序号", "序號", "序", "行次", "编号", "編號", "no", "#", "s/n", "s. no", "s.no", "sl. no", "serial no", "seq")
)


class ParsedLabel(Struct, frozen=True, gc=False):
    """The properties parsed from the text of a row or column label."""

    name: str
    """Lowercase, without numbering, prefix, parentheticals or trailing colon."""
    numbering_style: int = 0
    """The style of the leading numbering (a group index of `_NUMBERING`), or 0."""
    prefix: Literal["", "of which", "less", "plus"] = ""
    total_kind: Literal["", "grand", "sub", "named", "result"] = ""
    """`grand`: Total alone. `sub`: Subtotal alone. `named`: `Total assets`. `result`: often a sum, like `Net cash`."""
    ends_with_colon: bool = False
    is_total: bool = False
    """Whether it contains a word for a total: its `total_kind` is `grand`, `sub` or `named`."""
    full_name: str = ""
    """`name` with its parentheticals."""

    @property
    def is_rate(self) -> bool:
        """Whether it names a non-additive quantity, such as a ratio or an average."""
        name = self.full_name
        return "%" in name or bool(_HAN_RATE.search(name) if has_han(name) else _RATE_WORDS.intersection(name.split()))

    @property
    def is_serial_header(self) -> bool:
        """Whether it is the header of a column of serial numbers."""
        return self.name in _SERIAL_HEADERS


def detect_numbering_style(text: str) -> int:
    match = _NUMBERING.match(text)
    return match.lastindex or 0 if match else 0


@lru_cache(maxsize=16384)
def parse_label(text: str) -> ParsedLabel:
    numbering_style = 0
    if match := _NUMBERING.match(text):
        numbering_style, text = match.lastindex or 0, text[match.end() :]
    name = normalize("NFKC", text).lower().strip(" .-—–·•")
    if has_han(name):
        name = "".join(name.split())
    prefix: Literal["", "of which", "less", "plus"] = ""
    if (match := _PREFIX.match(name)) and not name.startswith("less than"):
        prefix = "less" if match[2] else "plus" if match[3] else "of which"
        name = name[match.end() :].lstrip(": ")
    full_name = name
    if "(" in name or "[" in name:
        name = _PARENTHETICAL.sub("", name)
    name = name.strip(": ")
    total_kind: Literal["", "grand", "sub", "named", "result"] = _TOTAL_KINDS.get(name, "")
    if not total_kind:
        if ("total" in name or "计" in name or "計" in name) and _NAMED_TOTAL.search(name):
            total_kind = "named"
        elif name.startswith(_RESULT_PREFIXES) or name.endswith(_RESULT_SUFFIXES):
            total_kind = "result"
    is_total = total_kind not in ("", "result")
    return ParsedLabel(name, numbering_style, prefix, total_kind, full_name[-1:] == ":", is_total, full_name)


def has_han(text: str) -> bool:
    return not text.isascii() and (text >= _FIRST_HAN or _HAN.search(text) is not None)


def join_lines(text: str) -> str:
    """Join the lines of a label that contains manual line breaks."""
    if "\n" not in text:
        return text
    lines = filter(None, map(str.strip, text.split("\n")))
    return "".join(line if has_han(line[-1]) else line + " " for line in lines).rstrip()


def estimate_text_width(text: str) -> float:
    """Estimate the width of `text` in em: 1 for each Chinese character and 0.5 for each other character."""
    return len(text) / 2 if text.isascii() else (len(text) + len(text.encode("utf-8", "replace"))) / 4
