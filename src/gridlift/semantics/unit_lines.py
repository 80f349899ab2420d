"""Parses the lines and sentences that state the unit of a whole table, such as `(in millions, except per share)`."""

import re
from functools import lru_cache
from typing import Literal

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Unit
from gridlift.semantics.currencies import CURRENCY_PATTERN, find_currency_name, get_currency_name
from gridlift.semantics.unit_parser import (
    HAN_EXCEPTION,
    HAN_SCALE,
    NO_UNIT,
    SCALE_IN_DIGITS,
    SCALE_IN_WORDS,
    WORD_SCALE,
    parse_scale,
    parse_scaled_currency,
    parse_unit,
)

_HAN_UNIT_LINE = compile_lazily(
    r"(?:^|[\s(（,，;；。]|金额|金額|货币|貨幣|数量|计量|[日月度表])"
    r"[单單単]\s*位\s*(?:[:：]|均?[为為])\s*([^\s,，;；。:：]+)"
)
# A currency and scale without 单位: at the end of a title block, or in （以人民币千元列示）.
_HAN_CURRENCY_UNIT = (
    rf"(?:人民[币幣]|港[币幣]|新[台臺][币幣])(?:{HAN_SCALE})?元|(?<![\d.,十百千万])(?:{HAN_SCALE})[港美欧歐]元"
)
_HAN_TITLE_UNIT = compile_lazily(
    rf"(?:^|[\s日月度表(（])({_HAN_CURRENCY_UNIT})[)）]?$|[以按]({_HAN_CURRENCY_UNIT})(?:[为為]?[单單]位|列[示报報]|[表呈][示列]|[计計])"
)
_ANY_CURRENCY = rf"(?:{CURRENCY_PATTERN}|(?-i:[A-Z]{{2,3}})\W?|[^\w\s]|rs\.?|kr\.?)"
_ENGLISH_UNIT_LINE = compile_lazily(
    rf"(?:^|\()\s*(?:units?\s*:\s*([^()]{{1,40}})"
    rf"|((?:[^()]{{0,48}}?\bin (?:{_ANY_CURRENCY} ?)?(?:{SCALE_IN_WORDS}|['’]?000)s?\b"
    rf"|(?:{CURRENCY_PATTERN})s? ?['’]?(?:{WORD_SCALE}|000)s?\b"
    rf"|000['’]?s? omitted|{SCALE_IN_WORDS}s\b(?= of| omitted|,|\)|$))[^()]{{0,120}}))\s*(?:\)|$)",
    re.IGNORECASE,
)
# A unit line without brackets, at the end of a title or before `(Unaudited)`.
_TITLE_UNIT = compile_lazily(
    rf"((?:(?:(?i:{CURRENCY_PATTERN})s?|Amounts|Shares)(?i: and shares)? (?i:in)|\b(?:In|IN)) (?i:{WORD_SCALE})[sS]\b"
    rf"(?i:(?: of (?:{CURRENCY_PATTERN})s?)?(?:,? (?:except|unless)[^()]{{1,80}}?)?)"
    rf"|(?:(?<=\d )|(?<=[A-Za-z] ))(?:[$€£]|[A-Z]{{2}}\$|RMB|EUR|USD|CHF|SEK) ?(?:['’]?000|millions?|thousands?|m)\b)"
    r"\s*(?:\([^()]*\)\s*)?$"
)
_UNIT_KEYWORD = compile_lazily(r"[:m](?:(?<=nit:)|(?<=nits:)|(?<=nit :)|(?<=NIT:)|(?<=[$€£]m)|(?<=[A-Z] m)\b)")
_SCALE_CLAUSE = compile_lazily(
    rf"(?:(?<![a-z])(?:{CURRENCY_PATTERN})s?\W+(?:\w+\W+){{0,9}}?)?\b(?:in|nearest) (?:{_ANY_CURRENCY} ?)?"
    rf"(?:{WORD_SCALE}|['’]?000)s?\b[^()]{{0,100}}",
    re.IGNORECASE,
)
_ABBREVIATED_SCALE = compile_lazily(r"\bin (\S{1,4} ?(?:[mb]n?|k)|[MTk][A-Z]{3})\b")
_COUNTED_NOUN_PHRASE = compile_lazily(rf"(?:{WORD_SCALE})s of ")
_EXCEPT = compile_lazily("except|other than", re.IGNORECASE)
_PER_SHARE = compile_lazily(r"per[- ](?:\w+ )?share|share (?:prices?|par)")
_SUBJECT_FILLER = compile_lazily(
    r"\b(?:in|are|is|all|the|of|number|(?:un)?audited|amounts?|figures|values|data"
    r"|counts|expressed|stated|presented)\b|[^\w ]"
)
_SHARE_SUBJECT = compile_lazily(r"(?:(?:shares?|options|awards|rsus|and) *)+")
_COUNTED_SUBJECT = compile_lazily(
    r"\b(?:units|vehicles|feet|tons|tonnes|barrels|gallons|acres|miles|hours|customers|subscribers"
    r"|members|accounts|persons|people|passengers|employees|volumes?|population)\b"
)
_MAX_SUBJECT_WORDS = 4
# Most occurrences of `million` follow a number, and are amounts.
_MILLIONS = compile_lazily(r"illion(?:s|(?<!\d [mb]illion)(?<!\d[mb]illion)(?<!\d trillion))")
_THOUSANDS = compile_lazily(r"000(?<=[^\d,.]000)")
# In characters, for a line such as `EUR m` or 人民币千元.
_MAX_BARE_LINE_LENGTH = 12
# In characters. Capitals, digits and Indian scales are looked for only in a line or a short paragraph.
_MAX_LINE_LENGTH = 400
_SCALE = compile_lazily(rf"{SCALE_IN_WORDS}|{SCALE_IN_DIGITS}", re.IGNORECASE)
_COUNTED_NOUN = compile_lazily(rf"(?:{WORD_SCALE})(?:s of)? (?!except|unless)(\w+)", re.IGNORECASE)
_NAMED_CURRENCY = compile_lazily(
    rf"[币幣][种種别別]\s*[:：为為]?\s*({CURRENCY_PATTERN})|[\s(（]({CURRENCY_PATTERN})[)）]?$", re.IGNORECASE
)
_BRACKETED_SUFFIX = compile_lazily(r"[(（]([^(（]+)[)）]$")
# The word count of `Thousands of metric tons`.
_MAX_UNIT_WORDS = 4


@lru_cache(maxsize=1024)
def find_unit_line(text: str) -> tuple[str, Unit] | None:
    """Return the unit that the line `text` declares for a table, as printed and parsed, or None."""
    if "位" in text:
        # In `单位：某局 金额单位：万元`, the first 单位 introduces an organization.
        unit_lines = (_parse_chinese_unit_line(match[1], text) for match in _HAN_UNIT_LINE.finditer(text))
        if unit_line := next(filter(None, unit_lines), None):
            return unit_line
    if "元" in text and (match := _HAN_TITLE_UNIT.search(text)) and (unit := parse_unit(match[1] or match[2])):
        return match[1] or match[2], unit
    if (_has_scale_word(text) or _UNIT_KEYWORD.search(text)) and (
        match := _ENGLISH_UNIT_LINE.search(text) or _TITLE_UNIT.search(text)
    ):
        unit_text = match[match.lastindex or 0].strip()
        if match.lastindex == 2 and match[0][0] != "(" and _is_prose(unit_text):
            return None
        return unit_text, _parse_scale_text(unit_text) or parse_unit(unit_text) or NO_UNIT
    if text[:1] in "(（" and text[-1:] in ")）" and len(text) > 3 and (unit := parse_unit(text[1:-1])):
        return text[1:-1], unit
    return (text, unit) if (unit := parse_scaled_currency(text)) else None


def find_scale_clause(sentence: str) -> tuple[str, Unit] | None:
    """Return the scale that `sentence` states anywhere, as in `tables are presented in U.S. dollars in millions`."""
    if match := _SCALE_CLAUSE.search(sentence):
        unit = _parse_scale_text(match[0])
        is_count = unit is not None and unit.name is None and _COUNTED_NOUN_PHRASE.search(match[0])
        return (match[0].strip(" .,"), unit) if unit and not is_count else None
    match = _ABBREVIATED_SCALE.search(sentence)
    unit = match and parse_scaled_currency(match[1])
    return (match[1], unit) if match and unit else None


def _parse_scale_text(unit_text: str) -> Unit | None:
    main_clause = _EXCEPT.split(unit_text)[0]
    if not (scales := _find_scales(main_clause)):
        return None
    scale = next((scale for subject, scale in scales if "share" not in subject), scales[0][1])
    return Unit(find_currency_name(main_clause), scale)


def find_caption_unit(caption: str) -> tuple[str, Unit] | None:
    """Like `find_unit_line`, but also accept a `caption` that ends in `(USD bn)` or （万元）."""
    suffix_match = _BRACKETED_SUFFIX.search(caption)
    unit = suffix_match and parse_scaled_currency(suffix_match[1])
    return find_unit_line(caption) or ((suffix_match[1], unit) if suffix_match and unit else None)


def _parse_chinese_unit_line(declaration: str, line: str) -> tuple[str, Unit] | None:
    unit_text = HAN_EXCEPTION.sub("", declaration.replace("（", "(").rstrip(")）")).split("币种")[0]
    if unit := parse_unit(unit_text):
        if unit.name == "CNY" and (currency_match := _NAMED_CURRENCY.search(line)):
            unit = Unit(get_currency_name(currency_match[1] or currency_match[2]), unit.scale)
        return unit_text, unit
    return (unit_text, NO_UNIT) if any(map(parse_unit, re.split("[、/]", unit_text))) else None


def _is_prose(line: str) -> bool:
    """Return whether `line` is a sentence or headline with a count, such as `Thousands of samples were taken.`"""
    noun_match = _COUNTED_NOUN.search(line)
    if not noun_match or find_currency_name(line) or parse_unit(noun_match[1]):
        return False
    clause = re.split("[,;]", line)[0]
    return line.endswith(".") or (not noun_match.start() and len(clause.split()) > _MAX_UNIT_WORDS)


def _find_scales(line: str) -> list[tuple[str, int]]:
    """Return each scale in a unit `line`, paired with the text since the previous scale, which names its subject."""
    line = line.lower()
    return list(zip(_SCALE.split(line), map(parse_scale, _SCALE.findall(line)), strict=False))


@lru_cache(maxsize=256)
def find_share_count_scale(unit_text: str) -> int | None:
    """Return the scale that `unit_text` states for share counts, as `in millions, except shares` does, or None."""
    scales = _find_scales(unit_text)
    if explicit_scale := next((scale for subject, scale in scales if "share" in _PER_SHARE.sub("", subject)), None):
        return explicit_scale
    except_clause = "".join(_EXCEPT.split(unit_text.lower(), maxsplit=1)[1:])
    return 1 if "share" in _PER_SHARE.sub("", except_clause) else None


@lru_cache(maxsize=256)
def get_subject(unit_text: str) -> Literal["amounts", "shares", "other"]:
    """Return what `unit_text` states the scale of: `shares in thousands`, `vehicles in thousands`, or else amounts."""
    main_clause = _EXCEPT.split(unit_text)[0]
    subjects = [_SUBJECT_FILLER.sub("", subject).strip() for subject, _ in _find_scales(main_clause)]
    if not subjects or not all(subjects) or find_currency_name(main_clause):
        return "amounts"
    if not all(subject.count(" ") < _MAX_SUBJECT_WORDS for subject in subjects):
        return "amounts"  # A title that ends with the unit line.
    if all(_SHARE_SUBJECT.fullmatch(subject) for subject in subjects):
        return "shares"
    return "other" if all(_COUNTED_SUBJECT.search(subject) for subject in subjects) else "amounts"


def may_state_unit(text: str) -> bool:
    """Return False for most blocks that contain no unit line, much faster than `find_unit_line` does."""
    if len(text) <= _MAX_BARE_LINE_LENGTH:
        return not text.isdigit() and find_unit_line(text) is not None
    if _has_scale_word(text) or ("元" in text and ("位" in text or "列" in text)):
        return True
    return len(text) <= _MAX_LINE_LENGTH and "therwise" in text


def _has_scale_word(text: str) -> bool:
    if "ousand" in text or ("illion" in text and _MILLIONS.search(text)):
        return True
    if len(text) > _MAX_LINE_LENGTH:
        return False
    if "000" in text and _THOUSANDS.search(text):
        return True
    return "LLION" in text or "OUSAND" in text or "akh" in text or "rore" in text
