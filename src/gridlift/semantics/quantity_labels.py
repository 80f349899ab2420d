"""Classifies the quantity that a row label or a column header names, and parses the unit that it states."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Unit
from gridlift.semantics.key_figures import PERCENTAGE_BASED_AMOUNT
from gridlift.semantics.label_words import MAX_LABEL_LENGTH, split_words
from gridlift.semantics.labels import has_han
from gridlift.semantics.unit_lines import find_unit_line
from gridlift.semantics.unit_parser import PERCENT, has_currency_word, parse_scaled_currency, parse_unit, split_unit

Quantity = Literal["", "amount", "per_share", "price", "shares", "percent", "rate", "count", "other", "statistic"]
"""A table's scale applies only to an `amount` and to an unnamed quantity (the empty string).

price      An amount per unit of something other than shares. It has the table's currency.
rate       A ratio, or a percentage without its sign.
count      A number of things. It has the unit of a table that has no amounts, such as `in thousands` or 万吨.
other      A duration, an age, a year or an exchange rate.
statistic  A test result or a sample size. It does not have the unit of the measurement that it describes.
"""


class QuantityLabel(Struct, frozen=True, gc=False):
    quantity: Quantity = ""
    unit: Unit | None = None
    """The unit that the label states. It has no name if the label states only a scale."""
    may_be_shares: bool = False
    """Whether the label fits both a number of shares and their value, as `Shares repurchased` does."""
    may_be_count: bool = False
    """Whether the label fits both a number of things and an amount for them, as `Stores` and `Personnel` do."""


GENERAL_QUANTITIES = ("", "amount")
"""The quantities that the other axis of the table may refine."""
NO_LABEL = QuantityLabel()
_STATISTIC_LABEL = QuantityLabel("statistic")

# In accounts, `Other (d)` refers to a note and `2024 (F)` is a forecast. After Chinese text, (g) and (h) are units.
_NOTE_MARK = compile_lazily(r" ?[(（](?:[A-F]|\d\d?)[)）]|(?<=[ -~])\([a-l]\)")
_PARENTHETICAL = compile_lazily(r" ?[(（][^()（）]*[)）]|[⁰¹²³⁴-⁹⁽⁾ᵃ-ᶿ†‡§]+$")
_STATISTIC = compile_lazily(
    r"(?:adj(?:usted|\.)? |crude |fdr |corrected )?(?:(?:[pqtfzr]|[χxr][2²]?|chi[- ]?squared?)"
    r"(?:[- ]?(?:values?|statistics?|test|值)|[- ](?:for )?(?:trend|interaction|adj\.?))?"
    r"|a?or|rr|(?:odds|hazard|risk) ratio)"
    r"|n|df|sig\.?|significance|cohen.s d|effect size|sample size|样本[数量]|例数"
)
# `Smokers, n (%)` is a count with its share in brackets.
_COUNT_WITH_PERCENT = compile_lazily(r"(?:\b(?:n|no\.?|number)|(?<!比)例|[例人]数) ?[(（/,] ?%")
_NUMBER_OF = compile_lazily(
    r"(?:total |average )?(?:number|no\.?) of |(?:no\.?|count|frequency)$|#|.*[个次户人笔家]数$"
)
_COUNT_SUFFIXES = ("数量", "人数", "headcount", "employees", " count", "square feet", "sq. ft.", "time equivalents")
_COUNTED_NOUNS = (
    "stores", "branches", "atms", "restaurants", "locations", "outlets", "customers", "subscribers", "members", "users",
    "advisors", "personnel", "staff", "workforce", "fte", "ftes", "mitarbeiter", "acres", "rooms", "beds", "properties",
)  # fmt: skip
# A preposition makes the label that of an amount, such as `Loans to customers`.
_COUNTED_THINGS = compile_lazily(
    rf"(?:(?!(?:to|from|for|by|of|with|in|on) )[a-z-]+ ){{0,3}}(?:{'|'.join(_COUNTED_NOUNS)})"
    r"(?:,? (?:at )?(?:(?:period|year|quarter)[- ]end|end of \w+))?"
)
_OTHER_SUFFIXES = (
    "年龄", "年限", "年份", "期限", "序号", "行次", "天数", "倍数", "汇率",
    "外币余额", "外币金额", "原币金额", "原币",
    " score", "degree days", " term", " life", "multiple", "exchange rate", "days outstanding",
)  # fmt: skip
_OTHER_PREFIX = compile_lazily(
    r"(?:years?|age|no\.?)$|#$|(?:expected|weighted|average|estimated).* (?:li[fv]es?|term|years)\b"
)
_RATE_SUFFIXES = (
    "率", "比例", "比重", "占比", "同比", "环比", "进度", "利差", "息差",
    "ltv", " ratio", " ratios", "tax rate", "interest rate", "tax rates",
    "discount rate", "average rate", "growth rate", "effective rate", "statutory rate", "dividend yield", "volatility",
)  # fmt: skip
_RATE_PREFIX = compile_lazily(
    r"(?:rates?|yield|ratios?|interest rates? (?:at |as of )?\w+ \d+)$|return on (?:\w+ ){0,3}(?:equity|assets|capital)"
)
_PERCENT = compile_lazily(r"(?<![\d ])(?<!\d ) ?%|^ ?%|(?<!\d )\bpercent(?:ages?)?\b(?! ?points?|[- ]of[- ]completion)")
# These are still amounts: `Payments to employees`, `Tax at the federal tax rate`, `Dividends ($1.20 per share)`.
_AMOUNT = compile_lazily(
    r" (?:to|from|for|by|at|in) .{0,60}(?:employees|rate)$|(?:long|short)[- ]term$|definite[- ]life$"
    r"|[$€£¥] ?[\d.]{1,9}\W*(?:par value)? ?(?:per |$)|par value|\d (?:cents per|(?:million )?shares)|每股\D{0,6}\d"
    r"|\d,\d{3}.* (?:issued|outstanding|authorized)|(?:issued|outstanding|authorized).*\d,\d{3}"
    r"|^(?:amounts?|cost|value|dollars)$|dollar value|intrinsic value"
    r"|(?:total|aggregate) (?:grant[- ]date )?fair value|^numerator|^value of"
    rf"|{PERCENTAGE_BASED_AMOUNT}"
)
_SHARE_NOUN = r"(?:shares|options|[rpmd]sus?|(?:stock|share) units|awards|warrants)"
_SHARE_COUNT = compile_lazily(
    rf"(?:number|no\.) of .*(?:{_SHARE_NOUN}|securities)|(?:weighted|average).*\b(?:shares|stock outstanding)\b"
    r"|shares?(?: of .{0,30})? (?:outstanding|used|in issue)|shares,? (?:at )?(?:period|year|quarter)[- ]end$"
    r"|(?:outstanding|basic|diluted?|dilutive) (?:common |ordinary )?shares"
    rf"|^shares$|^denominator|share count|stock outstanding$|(?:^|stock )number$"
    rf"|{_SHARE_NOUN}.* excluded from|, shares$|股数|股份数|股數|持股数量"
)
_SHARE_WORD = compile_lazily(rf"\b{_SHARE_NOUN}\b|dilut|^basic\b")
_PER_SHARE = compile_lazily(
    r"\bper[- ](?:[\w-]+ ){0,4}(?:share|ads|option)\b|\beps\b|每股|(?:exercise|grant|share|stock|strike) price$"
    r"|average.* (?:(?:exercise|purchase|grant) price|grant[- ]date)|grant[- ]date fair value$|price paid$"
)
# The numerator of a per-share amount: `Net income for diluted earnings per share`.
_NUMERATOR = compile_lazily(r"(?:\bfor|used (?:in|to)|on which) .*(?:per[- ].*share|eps)")
_PRICE = compile_lazily(
    r"\bper (?!annum|year|month|day|quarter|the\b|our\b|cent\b)\w+$|(?:average|unit) (?:\w+ )?price$|单价|均价"
)
# Most labels name a plain amount. They contain none of these words, and so need none of the patterns above.
_KEYWORDS = frozenset((
    "share", "shares", "option", "options", "units", "awards", "warrants", "rsu", "rsus", "psu", "psus", "msus", "dsus",
    "basic", "diluted", "dilutive", "dilution", "antidilutive", "numerator", "denominator", "outstanding", "per", "eps",
    "price", "grant", "rate", "rates", "ratio", "ratios", "yield", "return", "volatility", "percent", "percentage",
    "percentages", "number", "no", "count", "frequency", "headcount", "employees", "term", "life", "lives", "year",
    "years", "age", "multiple", "intrinsic", "par", "amount", "amounts", "dollar", "dollars", "score", "degree", "ltv",
    "feet", "sq", "equivalents", *_COUNTED_NOUNS,
))  # fmt: skip
_CHINESE_KEYWORD = compile_lazily("[率比例数數量股期限龄份号次度价值差币%％]")
_HAN_DATE_PREFIX = compile_lazily("^.*[年月日度]")
_MAX_STATISTIC_LENGTH = 24
# A label states a unit only after a delimiter, or with a currency. Each pattern starts with a set, for a fast search.
_UNIT_CHARACTER = compile_lazily(r"[(\[/,%$€£¥₹₩（［／，％元円镑币幣]")
_CURRENCY_CODE = compile_lazily(r"[A-Z](?:[A-Z]{2}|(?<=R)[sMp]\b|(?<= I)n )")


@lru_cache(maxsize=16384)
def parse_quantity_label(label: str, is_financial: bool) -> QuantityLabel:
    """Parse a row label or one level of a column header. Only a table that `is_financial` has amounts and shares."""
    label = label[:MAX_LABEL_LENGTH]
    has_keyword = not label.isascii() or not _KEYWORDS.isdisjoint(split_words(label)) or "%" in label or "#" in label
    has_unit_marker = _has_unit_marker(label)
    if not (has_keyword or has_unit_marker):
        return _STATISTIC_LABEL if _is_statistic_name(label.lower().strip(" :*")) else NO_LABEL
    has_brackets = ")" in label or "）" in label
    if is_financial and has_brackets:
        label = _NOTE_MARK.sub("", label).strip()
        has_unit_marker = _has_unit_marker(label)
    unit = _parse_label_unit(label) if has_unit_marker else None
    if is_financial and unit is None and has_han(label) and not _CHINESE_KEYWORD.search(label):
        return NO_LABEL
    text = label.lower()
    name = (_PARENTHETICAL.sub("", text) if has_brackets or not text.isascii() else text).strip(" :：*")
    if unit is None and _is_statistic_name(name):
        return _STATISTIC_LABEL
    if unit == PERCENT and _COUNT_WITH_PERCENT.search(text):
        return _STATISTIC_LABEL
    if not is_financial:
        is_count = unit is None and _NUMBER_OF.match(name)
        return _STATISTIC_LABEL if is_count else QuantityLabel("", unit) if unit else NO_LABEL
    if unit and unit.name == "shares" and unit.scale == 1:
        return QuantityLabel("shares")  # It states the quantity, and leaves the scale open.
    if not has_keyword:
        return QuantityLabel("", unit) if unit else NO_LABEL
    quantity = _classify_quantity(text, name)
    may_be_shares = not quantity and _SHARE_WORD.search(name) is not None
    may_be_count = not quantity and _COUNTED_THINGS.fullmatch(name) is not None
    parsed_label = QuantityLabel(quantity, unit, may_be_shares, may_be_count)
    return NO_LABEL if parsed_label == NO_LABEL else parsed_label


@lru_cache(maxsize=4096)
def parse_quantity_path(path: Sequence[str], is_financial: bool) -> QuantityLabel:
    """Parse a header path. The innermost level that names a quantity or states a unit determines it."""
    if len(path) == 1:
        return parse_quantity_label(path[0], is_financial)
    merged = NO_LABEL
    for text in reversed(path):
        label = parse_quantity_label(text, is_financial)
        if label is NO_LABEL or (label.quantity == "statistic" and merged is not NO_LABEL):
            continue
        # An outer unit such as `£m` does not apply to a per-share amount or a rate below it.
        takes_unit = merged.quantity in ("", "amount", "shares")
        merged = QuantityLabel(
            merged.quantity or label.quantity,
            merged.unit or (label.unit if takes_unit else None),
            merged.may_be_shares or label.may_be_shares,
        )
    return merged


def _has_unit_marker(label: str) -> bool:
    return bool(
        _UNIT_CHARACTER.search(label)
        or " in " in label
        or "illion" in label
        or "housand" in label
        or _CURRENCY_CODE.search(label)
    )


def _is_statistic_name(name: str) -> bool:
    return len(name) < _MAX_STATISTIC_LENGTH and _STATISTIC.fullmatch(name) is not None


def _parse_label_unit(label: str) -> Unit | None:
    unit = split_unit(label)[1]
    if unit is None and has_currency_word(label):
        # Chinese lines are joined without a space, as in 二零二二年人民幣千元.
        candidates = (label, label.partition(" ")[2], label.rpartition(" ")[2], _HAN_DATE_PREFIX.sub("", label))
        unit = next(filter(None, map(parse_scaled_currency, candidates)), None)
        unit = unit or (parse_unit(label) if label.endswith("元") else None)
    if unit is None and ("illions" in label or "ousands" in label) and (unit_line := find_unit_line(label)):
        return unit_line[1]
    return unit


def _classify_quantity(text: str, name: str) -> Quantity:
    """`text` is a lowercase label, and `name` is `text` without its parentheticals."""
    if _AMOUNT.search(text):
        return "amount"
    if ("%" in name or "percent" in name) and _PERCENT.search(name) and "except" not in name:
        return "percent"
    if _SHARE_COUNT.search(name) and "price" not in name and "fair value" not in name:
        return "shares"
    if _PER_SHARE.search(name) or ("per share" in text and "except" not in text):
        return "amount" if _NUMERATOR.search(name) else "per_share"
    if _PRICE.search(name):
        return "price"
    if name.endswith(_OTHER_SUFFIXES) or _OTHER_PREFIX.match(name):
        return "other"
    if name.endswith(_COUNT_SUFFIXES) or _NUMBER_OF.match(name):
        return "count"
    return "rate" if name.endswith(_RATE_SUFFIXES) or _RATE_PREFIX.match(name) else ""
