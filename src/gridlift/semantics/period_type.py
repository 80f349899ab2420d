"""Decides whether a cell is a balance at an instant or a flow over a duration, where its labels do not say.

English tables use a logistic model, fitted by training/period_type.py. Its logit is a sum of terms for the table, the
row and the column, so no feature is computed for a cell.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Table
from gridlift.semantics.fiscal_calendar import load_calendar
from gridlift.semantics.header_bands import BandRow, HeaderBand
from gridlift.semantics.label_words import split_words
from gridlift.semantics.period_evidence import BandEvidence
from gridlift.semantics.period_parser import NO_HINT, PeriodHint
from gridlift.semantics.period_resolution import LinePeriod, has_length

MODEL_PATH = Path(__file__).with_name("period_type.json")

PeriodType = Literal["instant", "duration", "unknown"]

# Below this absolute logit (a probability of 0.73), the type is unknown and the cell gets no period.
MIN_LOGIT = 1.0
# A header that states a length is overruled only above this logit (0.88), as for `Total assets` in a table of results.
_MIN_OVERRULING_LOGIT = 2.0

_CHINESE_BALANCE = compile_lazily(
    r"(?:资产|資產|负债|負債|权益|權益|股本|余额|餘額)(?:[总總合][额額计計]|净额|淨額)?(?:[(（].*)?$|[负負][债債]表"
)


def _describe_hint(hint: PeriodHint) -> str:
    if has_length(hint):
        return "length_and_instant" if hint.is_instant else "length"
    return "instant" if hint.is_instant else "date" if hint.month else "year" if hint.year else "none"


def list_table_features(table: Table, band: HeaderBand, evidence: BandEvidence) -> list[str]:
    hints = {column.hint for column in evidence.columns if column.hint.year > 0}
    year_count, month_count = len({hint.year for hint in hints}), len({hint.month for hint in hints})
    is_interim = load_calendar(evidence.calendar).is_interim
    return [
        "bias",
        f"corner={_describe_hint(evidence.corner_hint)}",
        f"title={_describe_hint(evidence.table_hint)}",
        f"years={min(year_count, 3)},months={min(month_count, 2)},interim={is_interim}",
        *(f"t:{word}" for word in split_words(" ".join((*band.corner_texts, table.caption or "")))),
    ]


def list_column_features(path: Sequence[str], column: LinePeriod) -> list[str]:
    return [f"column={_describe_hint(column.hint)}", *(f"c:{word}" for word in split_words(" ".join(path)))]


def list_row_features(row: LinePeriod) -> list[str]:
    return [f"row={_describe_hint(row.hint)}", *(["roll_forward"] if row.opening else [])]


def list_label_features(label: str, prefix: Literal["r", "s", "m"]) -> list[str]:
    """Return the features of a row's own label (`r`), of its parent's (`s`), or of any row in the table (`m`)."""
    words = split_words(label)
    return [f"{prefix}:{word}" for word in words] + ([f"e:{words[-1]}"] if words and prefix == "r" else [])


def get_parent_label(table: Table, row: BandRow) -> str:
    path = table.rows[row.row].path
    return path[-2] if len(path) > 1 else ""


@cache
def _load_weights() -> dict[str, float]:
    return msgspec.json.decode(MODEL_PATH.read_bytes())


def _sum_weights(features: list[str]) -> float:
    weights = _load_weights()
    return sum([weights[feature] for feature in features if feature in weights])


@lru_cache(maxsize=8192)
def _get_word_weights(word: str) -> tuple[float, ...]:
    return tuple([_load_weights().get(f"{prefix}:{word}", 0.0) for prefix in "rsm"])


@lru_cache(maxsize=16384)
def _score_label(label: str) -> tuple[float, float, float]:
    """Return the sums of the weights of `list_label_features` for its three prefixes, in one pass over the words."""
    words = split_words(label)
    own, parent, table = _load_weights().get(f"e:{words[-1]}", 0.0) if words else 0.0, 0.0, 0.0
    for weights in map(_get_word_weights, words):
        own, parent, table = own + weights[0], parent + weights[1], table + weights[2]
    return own, parent, table


@lru_cache(maxsize=1024)
def _score_column(path: tuple[str, ...], column: LinePeriod, corner_hint: PeriodHint) -> tuple[float, PeriodType]:
    return _sum_weights(list_column_features(path, column)), _find_stated_type(column, corner_hint)


@lru_cache(maxsize=256)
def _score_row_period(row: LinePeriod) -> tuple[float, PeriodType]:
    return _sum_weights(list_row_features(row)), "duration" if has_length(row.hint) else "unknown"


def classify_periods(table: Table, band: HeaderBand, evidence: BandEvidence) -> Iterator[tuple[PeriodType, ...]]:
    """Yield the types of the cells of each of `evidence.rows`."""
    if evidence.is_chinese:
        yield from _classify_chinese_rows(table, evidence)
        return
    label_scores = [_score_label(row.label) for row, _ in evidence.rows]
    table_logit = _sum_weights(list_table_features(table, band, evidence))
    table_logit += sum([scores[2] for scores in label_scores]) / max(len(label_scores), 1)
    columns = [
        _score_column(band.paths[col], column, evidence.corner_hint)
        for col, column in zip(band.cols, evidence.columns, strict=True)
    ]
    lowest, highest = min(columns)[0], max(columns)[0]
    # Most rows are far from every threshold, and share one of a few results.
    shared_types: dict[tuple[bool, PeriodType], tuple[PeriodType, ...]] = {}
    previous_line = None
    for (row, line), scores in zip(evidence.rows, label_scores, strict=True):
        if line is not previous_line:
            previous_line, (line_logit, row_type) = line, _score_row_period(line)
        logit = table_logit + line_logit + scores[0] + _score_label(get_parent_label(table, row))[1]
        is_certain = logit + lowest >= _MIN_OVERRULING_LOGIT or logit + highest <= -MIN_LOGIT
        key = logit + lowest > 0, row_type
        if not (types := shared_types.get(key) if is_certain else None):
            types = tuple(
                [_decide_type(logit + term, row_type if stated == "unknown" else stated) for term, stated in columns]
            )
            if is_certain:
                shared_types[key] = types
        yield types


def _find_stated_type(column: LinePeriod, corner_hint: PeriodHint) -> PeriodType:
    for hint in (column.hint, corner_hint):
        if has_length(hint):
            return "unknown" if hint.is_instant else "duration"
        if hint.is_instant and not has_length(corner_hint):
            return "instant"
    return "duration" if column.opening else "unknown"


def _decide_type(logit: float, stated_type: PeriodType) -> PeriodType:
    if stated_type == "duration":
        return "instant" if logit >= _MIN_OVERRULING_LOGIT else "duration" if logit <= 0 else "unknown"
    if stated_type == "instant" or logit >= MIN_LOGIT:
        return "instant"
    return "duration" if logit <= -MIN_LOGIT else "unknown"


def _classify_chinese_rows(table: Table, evidence: BandEvidence) -> Iterator[tuple[PeriodType, ...]]:
    columns, previous_line = tuple(evidence.columns), None
    is_balance_sheet = _CHINESE_BALANCE.search(table.caption or "") is not None
    for row, line in evidence.rows:
        if line is not previous_line:
            previous_line = line
            flow_types = _classify_chinese_row(line, columns, evidence.table_hint, is_balance_sheet)
            balance_types = _classify_chinese_row(line, columns, evidence.table_hint, True)
        yield balance_types if balance_types != flow_types and _CHINESE_BALANCE.search(row.label) else flow_types


@lru_cache(maxsize=1024)
def _classify_chinese_row(
    row: LinePeriod, columns: tuple[LinePeriod, ...], table_hint: PeriodHint, is_balance: bool
) -> tuple[PeriodType, ...]:
    """Chinese headers nearly always state the type. Otherwise `is_balance`, from the label or caption, decides."""
    types: list[PeriodType] = []
    for column in columns:
        hints = (hint for hint in (row.hint, column.hint, table_hint) if hint != PeriodHint(hint.year))
        hint = next(hints, NO_HINT)
        if row.opening or column.opening or has_length(hint):
            types.append("duration")
        else:
            types.append("instant" if hint.is_instant or hint.month or is_balance else "duration")
    return tuple(types)
