"""Finds the terms of each total among the rows, or the columns, of a table.

A label identifies a total, but not its terms, and many totals have no such label. Hypotheses are therefore scored
across all positions: terms that sum to the total in one column are expected to do so in the others.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress
from operator import attrgetter

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.semantics.sums import Operand, SumEvaluator, SumResult, Term, make_term
from gridlift.semantics.term_search import (
    MAX_LOOKBACK_COUNT,
    OMISSION_COST,
    RUN_COST,
    Hypothesis,
    iter_completions,
    iter_matching_runs,
    iter_omissions,
    iter_term_variants,
    iter_trailing_deductions,
    may_match_run,
    remove_breakdowns,
    select_top_level_terms,
)

# In bits beyond the cost of a hypothesis. Every operand is tested, and most are not totals, so one whose label does
# not suggest a total needs more evidence.
_MIN_SURPLUS_BITS = {"total": 3, "result": 3, "plain": 8}
# How many preceding operands are searched for an operand whose label does not suggest a total.
_MAX_PLAIN_LOOKBACK_COUNT = 16
# How many more unmatched than matched totals end the search for alternative terms.
_MAX_UNMATCHED_SURPLUS = 60
# One wrong number leaves at least one of two probe positions intact.
_PROBE_COUNT = 2

_DIFFERENCE_LABEL = compile_lazily(
    r"\b(?:net|profit|margin|income|earnings|loss(?:es)?|ebit\w*|balance|change|variance|difference|increase|decrease"
    r"|adjusted|free|value|liabilit\w+|obligations?|debt|status|surplus|deficit|end(?:ing)?)\b|利[润潤]|[净淨]|[余餘][额額]|[价價]值|增[减減]"
)

_get_index = attrgetter("index")


class TotalMatcher:
    """Matches the totals among `operands`. With `tests_all`, it also tests those without a suggestive label."""

    def __init__(self, operands: list[Operand], evaluator: SumEvaluator, tests_all: bool) -> None:
        self._operands, self._evaluator, self._tests_all = operands, evaluator, tests_all
        self._pending: list[Operand] = []
        """The operands that no total includes yet. A total replaces its terms."""
        self._pending_terms: list[Term] = []
        """The same as terms, without the items of a partial breakdown."""
        self._last_total_index = -1
        self._included_indices: set[int] = set()
        """The operands that a preceding total includes."""
        self._sum_indices: set[int] = set()
        """The operands that match a sum of preceding ones."""
        self.matched: list[SumResult] = []
        self.unmatched: list[SumResult] = []
        """For each labeled total without a significant match, the result for its most plausible terms."""

    def match_totals(self) -> None:
        children: dict[int, list[Operand]] = {}
        for operand in self._operands:
            if operand.parent is not None:
                children.setdefault(operand.parent.index, []).append(operand)
        for offset, operand in enumerate(self._operands):
            is_included = operand.index in self._included_indices
            result = self._match_children(operand, children[operand.index]) if operand.index in children else None
            if not is_included and any(operand.values) and (result is None or result.mismatches):
                if operand.label.is_total:
                    result = self._match_labeled_total(offset, result)
                elif len(self._pending) > 1 and (self._tests_all or get_label_class(operand) == "result"):
                    result = self._match_unlabeled_total(operand, result)
            if result is not None:
                self.matched.append(result)
                self._replace_terms(result)
                if result.terms[0][0].index < operand.index:
                    self._sum_indices.add(operand.index)
            if operand.label.is_total:
                self._last_total_index = operand.index
            if not is_included:
                self._pending.append(operand)
                if operand.label.prefix != "of which":
                    self._pending_terms.append(make_term(operand))

    def _replace_terms(self, result: SumResult) -> None:
        first_index = result.terms[0][0].index
        if first_index < result.total.index:
            del self._pending[bisect_left(self._pending, first_index, key=_get_index) :]
            while self._pending_terms and self._pending_terms[-1][0].index >= first_index:
                self._pending_terms.pop()
        else:
            start = bisect_left(self._operands, first_index, key=_get_index)
            end = bisect_left(self._operands, result.terms[-1][0].index, key=_get_index) + 1
            if result.total.label.is_total and result.terms[0][0].parent is not result.total:
                return  # The terms of a leading total may have subtotals of their own.
            self._included_indices.update(map(_get_index, self._operands[start:end]))

    def _match_children(self, parent: Operand, children: list[Operand]) -> SumResult | None:
        """Match `parent` with its `children`, which may be a partial breakdown, as under 其中 ("of which")."""
        if len(children) < 2:
            return None
        result = self._evaluator.evaluate_terms(parent, list(map(make_term, children)), 0)
        is_significant = result.bits and result.evidence >= _MIN_SURPLUS_BITS["result"]
        if not is_significant or len(result.mismatches) > len(result.matches):
            return None
        return self._complete_terms(result)

    def _match_unlabeled_total(self, total: Operand, best_result: SumResult | None) -> SumResult | None:
        label_class = get_label_class(total)
        terms = self._pending_terms[-(MAX_LOOKBACK_COUNT if label_class == "result" else _MAX_PLAIN_LOOKBACK_COUNT) :]
        # Any term of a sum is the total minus the other terms, so a difference needs a label that names one.
        may_be_difference = _is_difference_label(total.label.name)
        hypotheses: list[Hypothesis] = []
        for position in self._select_probes(total):
            target, ulp = total.values[position], self._evaluator.get_ulp(total.cells[position])
            if may_be_difference or may_match_run(terms, position, target, ulp):
                runs = iter_matching_runs(terms, position, target, ulp)
                hypotheses += runs if may_be_difference else [run for run in runs if run[1] == RUN_COST]
        if not total.label.name and total is self._operands[-1]:
            hypotheses = [(select_top_level_terms(self._pending), 0), *hypotheses]
        elif total.closes_list:
            # The run of a whole table or section is the only one of its kind.
            hypotheses = [
                (terms, 0 if cost == RUN_COST and self._starts_list(terms[0][0]) else cost)
                for terms, cost in hypotheses
            ]
        if not hypotheses and best_result is None:
            return None
        result = self._select_result(total, hypotheses, best_result, _MIN_SURPLUS_BITS[label_class])
        return result if result and result.bits and len(result.mismatches) <= len(result.matches) else best_result

    def _starts_list(self, operand: Operand) -> bool:
        return operand is self._pending[0] or operand.index == operand.section_index + 1

    def _match_labeled_total(self, offset: int, best_result: SumResult | None) -> SumResult | None:
        total, default_results = self._operands[offset], []
        for terms in self._iter_default_terms(offset):
            result = self._evaluator.evaluate_terms(total, terms, 0)
            if result.matches and not result.miss_count:
                return result
            default_results.append(result)
            if _is_better(result, best_result, _MIN_SURPLUS_BITS["total"]):
                best_result = result
        # After many false totals, as in a ledger, only the last row is worth a search.
        is_searched = len(self.unmatched) - len(self.matched) < _MAX_UNMATCHED_SURPLUS or total is self._operands[-1]
        probes = self._select_probes(total) if is_searched else []
        probes += [position for position in best_result.mismatches[:1] if position not in probes] if best_result else []
        hypotheses = (hypothesis for position in probes for hypothesis in self._iter_alternatives(offset, position))
        best_result = self._select_result(total, hypotheses, best_result, _MIN_SURPLUS_BITS["total"])
        if best_result is None and (
            default_results := [result for result in default_results if result.mismatches or result.rate_mismatches]
        ):
            closest_result = min(default_results, key=_measure_distance)
            self.unmatched.append(closest_result)
            self._record_errors(closest_result)
            if total.label.total_kind != "named" or total.section_index >= 0:
                self._replace_terms(default_results[0])
        return best_result

    def _iter_default_terms(self, offset: int) -> Iterator[list[Term]]:
        """Yield the terms that the layout suggests for the total at `offset`, the most plausible first."""
        total, pending = self._operands[offset], self._pending
        is_last = offset == len(self._operands) - 1
        if not pending:
            following = self._operands[offset + 1 :]
            kind = total.label.total_kind
            end = next((i for i, other in enumerate(following) if other.label.total_kind == kind), len(following))
            subtotals = [operand for operand in following[:end] if operand.label.is_total]
            candidates = map(select_top_level_terms, (following[:end], subtotals))
            yield from (terms for terms in candidates if terms and _can_follow(total, terms))
            return
        after_total = bisect_left(pending, self._last_total_index + 1, key=_get_index)
        starts = [after_total, max(after_total - 1, 0)]
        if total.section_index >= 0:
            starts.insert(0, bisect_left(pending, total.section_index, key=_get_index))
        elif pending[-1].section_index >= 0:
            starts.append(bisect_left(pending, pending[-1].section_index, key=_get_index))
        recent_offsets = range(max(len(pending) - _MAX_PLAIN_LOOKBACK_COUNT, 0), len(pending))
        if pending[-1].label.prefix in ("less", "plus"):
            # One amount and its adjustments.
            starts += [i for i in recent_offsets if not pending[i].label.prefix][-1:]
        # A sum of subtotals.
        starts += [start for start in reversed(recent_offsets) if pending[start].index in self._sum_indices]
        if is_last or len(pending) <= MAX_LOOKBACK_COUNT:
            starts.insert(0 if is_last and total.label.total_kind == "grand" else len(starts), 0)
        for start in dict.fromkeys(starts):
            if start < len(pending):
                yield (terms := select_top_level_terms(pending[start:]))
                # An indent may be only typographic.
                all_terms = [make_term(operand) for operand in pending[start:] if operand.label.prefix != "of which"]
                if len(all_terms) > len(terms):
                    yield all_terms

    def _iter_alternatives(self, offset: int, position: int) -> Iterator[Hypothesis]:
        total, recent = self._operands[offset], self._pending[-MAX_LOOKBACK_COUNT:]
        target, ulp = total.values[position], self._evaluator.get_ulp(total.cells[position])
        variants = list(
            iter_term_variants(recent, self._operands[max(offset - MAX_LOOKBACK_COUNT, 0) : offset], self._sum_indices)
        )
        for terms in variants:
            yield from iter_matching_runs(terms, position, target, ulp)
        following = select_top_level_terms(
            self._operands[offset + 1 : offset + 1 + MAX_LOOKBACK_COUNT * (1 if recent else 4)]
        )
        for terms in (following, remove_breakdowns(following, position, ulp)) if not recent else (following,):
            for reversed_terms, cost in iter_matching_runs(terms[::-1], position, target, ulp):
                if cost == RUN_COST and len(reversed_terms) > 1 and _can_follow(total, reversed_terms):
                    yield reversed_terms[::-1], cost + bool(recent)
        for terms in variants[:2]:
            yield from iter_matching_runs(remove_breakdowns(terms, position, ulp), position, target, ulp)
            yield from iter_omissions(terms, position, target)
        yield from iter_trailing_deductions(variants[0], position, target)

    def _select_probes(self, total: Operand) -> list[int]:
        """Return the positions at which `total` is largest, and so least likely to match by coincidence."""
        values, rate_positions = total.values, self._evaluator.rate_positions
        positions = list(compress(range(len(values)), values))
        if rate_positions:
            positions = [position for position in positions if position not in rate_positions] or positions
        positions.sort(key=list(map(abs, values)).__getitem__)
        return positions[: -_PROBE_COUNT - 1 : -1]

    def _select_result(
        self, total: Operand, hypotheses: Iterable[Hypothesis], best_result: SumResult | None, min_surplus_bits: int
    ) -> SumResult | None:
        for terms, cost in hypotheses:
            result = self._evaluator.evaluate_terms(total, terms, cost)
            if cost == OMISSION_COST and not self._is_omission_intended(result):
                continue  # The total may have left out a term by mistake.
            if not result.bits and terms[-1][0] not in self._pending[-1:]:
                continue  # The total only repeats an earlier number.
            if _is_better(result, best_result, min_surplus_bits):
                best_result = result
                if not result.miss_count:
                    return result
        if best_result is not None and best_result.mismatches:
            best_result = self._complete_terms(best_result)
            self._record_errors(best_result)
        return best_result

    def _is_omission_intended(self, result: SumResult) -> bool:
        """Return whether the operands that `result` omits are memoranda, or are omitted at two positions."""
        term_indices = {operand.index for operand, _ in result.terms}
        omitted = [
            operand
            for operand in self._pending[-MAX_LOOKBACK_COUNT:]
            if operand.index not in term_indices and operand.index > result.terms[0][0].index
        ]
        if sum(any(operand.values[position] for operand in omitted) for position in result.matches) > 1:
            return True
        # Only the first item of a partial breakdown has the prefix.
        return any(operand.label.prefix == "of which" for operand in omitted) or all(
            operand.label.is_rate or operand.label.is_total or operand.parent is not None for operand in omitted
        )

    def _complete_terms(self, result: SumResult) -> SumResult:
        total, candidates = result.total, self._pending[-MAX_LOOKBACK_COUNT:]
        if result.terms[0][0].index > total.index:
            candidates = [operand for operand, _ in result.terms]
        for position in result.mismatches[:_PROBE_COUNT]:
            for terms in iter_completions(result.terms, candidates, result.matches, position, total.values[position]):
                completed_result = self._evaluator.evaluate_terms(total, terms, result.cost)
                if len(completed_result.mismatches) < len(result.mismatches):
                    result = completed_result
                    break
        return result

    def _record_errors(self, result: SumResult) -> None:
        for position in result.mismatches:
            error = result.total.values[position] - result.sums[position]
            self._evaluator.errors.setdefault(id(result.total.cells[position]), error)


@lru_cache(maxsize=8192)
def _is_difference_label(name: str) -> bool:
    return not name or _DIFFERENCE_LABEL.search(name) is not None


def get_label_class(operand: Operand) -> str:
    """Return `total` if the label of `operand` names a total, `result` if it suggests one, and otherwise `plain`."""
    label = operand.label
    return (
        "total"
        if label.is_total
        else "result"
        if label.total_kind or not label.name or operand.closes_list
        else "plain"
    )


def _can_follow(total: Operand, terms: list[Term]) -> bool:
    """Return whether `terms` may follow their `total`. After `Total revenue`, a deduction or a total cannot."""
    return total.label.total_kind != "named" or not any(
        operand.label.prefix == "less" or (operand.label.is_total and operand.parent is not total)
        for operand, _ in terms
    )


def _is_significant(result: SumResult, min_surplus_bits: int) -> bool:
    if result.evidence >= result.cost + min_surplus_bits:
        return True
    # A small labeled total cannot have more evidence than to match at every position.
    if not result.total.label.is_total or result.mismatches or result.cost >= OMISSION_COST:
        return False
    is_exact = all(result.sums[position] == result.total.values[position] for position in result.matches)
    return not result.cost or (is_exact and (bool(result.bits) or len(result.matches) > 1))


def _is_better(result: SumResult, best_result: SumResult | None, min_surplus_bits: int) -> bool:
    """Return whether `result` is significant, and has fewer misses than `best_result` or as many at a lower cost."""
    if not result.matches or not _is_significant(result, min_surplus_bits):
        return False
    if best_result is None:
        return True
    if result.miss_count != best_result.miss_count:
        return result.miss_count < best_result.miss_count
    # If the two disagree about one term, the total has more likely left it out than included it by mistake.
    if (
        result.cost <= RUN_COST
        and result.terms[0][0] is best_result.terms[0][0]
        and result.mismatches != best_result.mismatches
    ):
        return len(result.terms) > len(best_result.terms)
    return result.cost < best_result.cost


def _measure_distance(result: SumResult) -> float:
    """Return the mean relative difference between the total and the sum of `result`."""
    positions = result.mismatches or result.rate_mismatches
    pairs = [(result.total.values[position], result.sums[position]) for position in positions]
    return sum(abs(target - computed) / max(abs(target), abs(computed)) for target, computed in pairs) / len(pairs) + (
        len(result.terms) < 2
    )
