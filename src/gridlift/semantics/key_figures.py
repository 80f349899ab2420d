"""Recognizes the ratios and counts that reports list among amounts, by a label that has no sign or unit.

The vocabularies are closed, because amounts have labels of the same form: `Loans to deposits` is a ratio, but `Loans to
customers` and `Conversion of debt to equity` are not.
"""

from functools import lru_cache
from typing import Literal

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.semantics.labels import has_han, parse_label

# In characters. The limit bounds matching time.
_MAX_NAME_LENGTH = 150
_MAX_CHINESE_SUFFIX_LENGTH = len("付在职员工合计")

PERCENTAGE_BASED_AMOUNT = r"(?:(?:calculated|computed|determined|charged|billed|payable) as|based on) a (?:%|percent)"
"""Part of the label of an amount that a percentage determines, as in `Rent calculated as a percentage of sales`."""

_MODIFIERS = (
    r"(?:(?:total|average|net|gross|adjusted|annualized|tangible|common|current|operating|long-term|ending|period-end"
    r"|year-end|outstanding|retained|risk-weighted|risk-based|core|tier [12i]|cet ?1|(?:interest-)?earning"
    r"|interest-bearing|non-?(?:accrual|performing|interest)|(?:share|stock)holders['’]?)[- ])*"
)
_NUMERATOR = (
    r"(?:(?:allowance|reserves?|provision) for [a-z ]{1,30} losses|allowance|acl|alll|charge-?offs|npls?|npas?"
    r"|loans?(?: and leases)?|assets|liabilities|equity(?: tier 1 capital)?|capital|debt|borrowings|expenses?|costs?)"
)
_DENOMINATOR = (
    r"(?:loans(?: and leases)?(?: outstanding| retained| held for investment)?|assets|liabilities|equity|deposits?"
    r"|capital(?:i[sz]ation)?|charge-?offs|(?:net )?sales|revenues?)"
)
_RELATION = r"(?:[- ]to[- ]| ?/ ?)"
_DATE = (
    r"(?:,? (?:at |as of )?(?:the )?(?:(?:period|year|quarter)[- ]end|(?:end|beginning) of (?:the )?\w+|\w+ 3[01]))?"
)

# These may be percentages. A slash more often separates alternatives, as in `Net assets/liabilities`.
_RATIO = (
    rf"{_MODIFIERS}{_NUMERATOR}[- ]to[- ]{_MODIFIERS}{_DENOMINATOR}|cost[- ]to[- ]income|ratio of .*"
    rf"|(?!.*{PERCENTAGE_BASED_AMOUNT}).* as a (?:%|percent(?:age)?) of .*"
    r"|return on average .*|ro(?:a|e|aa|ae|ic|ce|tce)"
)
# These never are: multiples, ages and numbers of days.
_MULTIPLE = (
    rf"(?:ratio of )?{_MODIFIERS}(?:(?:debt|borrowings|ev|enterprise value){_RELATION}{_MODIFIERS}ebitda?r?"
    rf"|(?:earnings|ebitda?){_RELATION}(?:combined )?(?:fixed charges(?: and .*)?|interest(?: expense)?))"
    rf"|price{_RELATION}(?:earnings|book(?: value)?)|times interest earned|(?:weighted[- ])?average (?:\w+ ){{0,3}}age"
    r"|(?:interest|fixed[- ]charges?|debt[- ]service|dividend) cover(?:age)?"
    r"|(?:\w+ )?(?:inventory|assets?|receivables?|payables?|capital) turn(?:over|s)"
    r"|days['’]? (?:of |in )?(?:sales|inventory|payables?|receivables?)(?: outstanding| on hand| in \w+)?"
    r"|(?:inventory|receivables?|payables?|debtor|creditor|operating|trading|selling) days"
)
_COUNT = (
    r"(?:(?:total|average|full-time|part-time|equivalent|common|domestic|retail|bank) )*"
    r"(?:employees|headcount|branches|atms|(?:banking|branch) (?:offices|centers|locations)"
    r"|(?:share|stock)?holders of record|(?:registered|record) (?:share|stock)?holders"
    r"|(?:stores|restaurants|clubs|hotels|offices|locations|outlets|branches|aircraft)"
    r" (?:open|operated|in (?:operation|service|fleet)))"
)
_ENGLISH_NAME = compile_lazily(rf"(?:(?P<other>{_MULTIPLE})|(?P<rate>{_RATIO})|(?P<count>{_COUNT})){_DATE}")
# 比 also ends the names of currencies and places, such as 卢比 and 阿布扎比, so the character before it is listed.
_CHINESE_NAME = compile_lazily(
    r"(?:(?P<other>[倍乘系係天][数數]|周[转轉]次[数數])|(?P<rate>[入出贷貸存债債益本产產值现現润潤销銷效金款额額分之占佔]比)"
    r"|(?P<count>(?:[员員职職]工|[雇僱人会會][员員]|股[东東]|[客用][户戶]|[网網][点點]|[门門分]店|店[铺舖]|机构|機構|[分支]行|[专專]利)"
    r"[总總]?[数數][目量]?|[人戶個筆][数數]|[数數]目|數量|(?<![付给給发發欠])在[职職][员員]工(?:[合总總][计計])?))$"
)
_MULTIPLE_SUFFIX = compile_lazily(r"\((?:in )?times\)$")


@lru_cache(maxsize=16384)
def classify_key_figure(label: str) -> Literal["", "rate", "count", "other"]:
    """Return the quantity that `label` names, or an empty string if it may name an amount."""
    parsed_label = parse_label(label)
    if len(name := parsed_label.name.rstrip("* ")) > _MAX_NAME_LENGTH:
        return ""
    if _MULTIPLE_SUFFIX.search(parsed_label.full_name):
        return "other"
    match = (
        _CHINESE_NAME.search(name[-_MAX_CHINESE_SUFFIX_LENGTH:])
        if has_han(name)
        else _ENGLISH_NAME.fullmatch(" ".join(name.split()))
    )
    return match.lastgroup if match else ""  # type: ignore[return-value]
