"""Assigns the categories of a domain pack to the tables of one document, in one pass."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gridlift.datamodel.document import Block
from gridlift.datamodel.table import Period, Table
from gridlift.semantics.category_rules import Category, CategoryRules, Scope
from gridlift.semantics.line_items import build_label_key
from gridlift.semantics.pack_patterns import build_key, compile_pattern, search_any, strip_to_letters
from gridlift.semantics.table_context import has_continuation_marker, is_prose
from gridlift.semantics.table_titles import is_title_candidate, remove_company_name, remove_parentheticals

# No statement has more rows or columns, so the labels of a longer table are sampled.
_MAX_LABELS = 300
# Commentary repeats statements in short form. Any two of its signs may occur by chance: headings can be stale, and
# some statements have a column of changes.
_MAX_SUMMARY_ROWS, _MAX_SIGNS_OF_COMMENTARY = 24, 2
# The notes follow several statements, and at most a few tables that supplement them. A contents entry does not.
_MIN_STATEMENTS_BEFORE_NOTES, _MAX_TABLES_BEFORE_NOTES = 2, 3
# In characters: one sentence, such as `The accompanying notes are an integral part of these statements.`
_MAX_FOOTER_LENGTH = 120


class _Statement(NamedTuple):
    """A table that has a category, with any further parts of it."""

    name: str
    scope: Scope
    is_scope_explicit: bool
    matched_labels: frozenset[str]
    table: Table


class CategoryClassifier:
    def __init__(self, rules: CategoryRules, title_prefilter: re.Pattern[str] | None = None) -> None:
        """`title_prefilter` occurs in the letters of every title that a caption pattern of `rules` matches."""
        self._rules, self._scopes, self._title_prefilter = rules, rules.get_scopes(), title_prefilter
        self._caption_patterns = [pattern for category in rules.categories.values() for pattern in category.captions]
        self._statements: dict[str, _Statement] = {}
        """The latest of each category, by its name with the prefix."""
        self._last_statement: _Statement | None = None
        self._tables_since_statement = 0
        self._is_in_notes = False
        self._section_scope: Scope | None = None
        """The scope that a heading in the notes names, such as `Parent company information`."""

    def read_block(self, block: Block) -> None:
        if len(self._statements) < _MIN_STATEMENTS_BEFORE_NOTES or is_prose(block.text):
            return
        keys = [build_key(block.text)]
        may_start_notes = not self._is_in_notes and self._tables_since_statement <= _MAX_TABLES_BEFORE_NOTES
        if may_start_notes and search_any(self._rules.exclusions.notes_headings, [*keys, build_label_key(block.text)]):
            self._is_in_notes = is_title_candidate(block.text)
        self._section_scope = next((s for s in self._scopes if search_any(s.headings, keys)), self._section_scope)

    def classify_table(
        self, table: Table, titles: Sequence[str], blocks: Sequence[Block], is_adjacent: bool
    ) -> tuple[str, str] | None:
        """Return the category of `table` and the title that names it, which is empty if none does.

        `titles` are the lines that may be its title, nearest first, and `blocks` lie between it and the previous table.
        `is_adjacent` is false if pages lie between the two.
        """
        title, statement = next(self._iter_matches(table, titles), ("", None))
        if statement is None and is_adjacent and (statement := self._match_continuation(table, blocks)):
            title = (self._last_statement and self._last_statement.table.caption) or ""
        if statement is None:
            self._tables_since_statement += 1
            return None
        self._statements[statement.scope.prefix + statement.name] = self._last_statement = statement
        self._tables_since_statement = 0
        return statement.scope.prefix + statement.name, title

    def _iter_matches(self, table: Table, titles: Sequence[str]) -> Iterator[tuple[str, _Statement]]:
        categories = self._rules.categories
        for title in filter(self._has_caption_pattern, titles):
            for name, category in categories.items():
                if self._matches_title(category, title) and (
                    statement := self._match_table(name, table, title, titles)
                ):
                    yield title, statement
        for name, category in categories.items():
            if not category.captions and (statement := self._match_table(name, table, "", titles)):
                yield "", statement

    def _has_caption_pattern(self, title: str) -> bool:
        text = remove_parentheticals(title)
        if self._title_prefilter and not self._title_prefilter.search(strip_to_letters(text)):
            return False
        return search_any(self._caption_patterns, [build_key(text)])

    def _matches_title(self, category: Category, title: str) -> bool:
        # A company name may contain any word, as in `Select Data Inc.`
        for text in (remove_company_name(title), title):
            if search_any(category.captions, keys := [build_key(remove_parentheticals(text))]):
                return not search_any(self._rules.exclusions.captions, keys)
        return False

    def _match_table(self, name: str, table: Table, title: str, titles: Sequence[str]) -> _Statement | None:
        category, exclusions = self._rules.categories[name], self._rules.exclusions
        if len(table.rows) < category.min_rows:
            return None
        heading_keys = [build_key(text) for text in (*table.headings, *titles)]
        header_keys = [build_key(text) for column in table.columns[1:_MAX_LABELS] for text in column.path]
        if category.headings and not search_any(category.headings, heading_keys):
            return None
        matched_labels = _match_labels(category, table)
        if category.labels and len(matched_labels) < category.min_labels:
            return None
        if search_any(exclusions.headers, header_keys):
            return None
        scope = self._find_stated_scope(name, title, titles)
        signs_of_commentary = (
            search_any(exclusions.commentary_headings, heading_keys),
            search_any(exclusions.commentary_headers, header_keys),
            scope is None,
            len(table.rows) <= _MAX_SUMMARY_ROWS,
        )
        if sum(signs_of_commentary) > _MAX_SIGNS_OF_COMMENTARY:
            return None
        if not (inferred_scope := scope or self._infer_scope(name)):
            return None
        statement = _Statement(name, inferred_scope, scope is not None, matched_labels, table)
        return None if self._is_in_notes and self._is_repetition(statement) else statement

    def _find_stated_scope(self, name: str, title: str, titles: Sequence[str]) -> Scope | None:
        """Return the scope that `title` names or continues, or else that another line of the title block names."""
        if scope := next((scope for scope in self._scopes if search_any(scope.captions, [build_key(title)])), None):
            return scope
        previous = self._last_statement
        if previous and previous.name == name and previous.is_scope_explicit and has_continuation_marker(title):
            return previous.scope
        return next((scope for scope in self._scopes if search_any(scope.headings, map(build_key, titles))), None)

    def _infer_scope(self, name: str) -> Scope | None:
        """Return the scope of a table whose title names none: the default, unless that has had its own table."""
        earlier = self._statements.get(self._scopes[0].prefix + name)
        if earlier is None or not earlier.is_scope_explicit or len(self._scopes) == 1:
            return self._scopes[0]
        if self._section_scope or self._is_in_notes or self._tables_since_statement:
            return self._section_scope
        # The statements of the parent directly follow those of the group.
        return self._scopes[1]

    def _is_repetition(self, statement: _Statement) -> bool:
        """Return whether `statement`, in the notes, restates an earlier one or is that of an unnamed entity."""
        earlier = self._statements.get(statement.scope.prefix + statement.name)
        if earlier is None:
            return not statement.is_scope_explicit and statement.scope is not self._section_scope
        if earlier is self._last_statement and not self._tables_since_statement:
            return False
        latest_end, earlier_latest_end = (
            max((period.end for period in _get_periods(item.table)), default="") for item in (statement, earlier)
        )
        if statement.is_scope_explicit and (not earlier.is_scope_explicit or "" < earlier_latest_end < latest_end):
            # The earlier one was a summary, or the file holds several reports.
            self._is_in_notes = False
        return self._is_in_notes

    def _match_continuation(self, table: Table, blocks: Sequence[Block]) -> _Statement | None:
        """Match a table without a title that is a further part of the previous one, or the same for another period."""
        previous = self._last_statement
        if previous is None or self._tables_since_statement:
            return None
        category = self._rules.categories[previous.name]
        if not category.captions or not all(_may_separate_parts(block, category) for block in blocks):
            return None
        matched_labels, periods = _match_labels(category, table), _get_periods(table)
        has_no_header = bool(table.context.column_paths) or not table.header_rows
        if periods <= _get_periods(previous.table) and (has_no_header or matched_labels - previous.matched_labels):
            is_part = len(table.columns) == len(previous.table.columns)
        else:
            is_other_period = not periods or not periods <= _get_periods(previous.table)
            is_part = is_other_period and len(matched_labels) >= category.min_labels
            is_part &= len(table.rows) >= category.min_rows
        return (
            previous._replace(matched_labels=previous.matched_labels | matched_labels, table=table) if is_part else None
        )


def _match_labels(category: Category, table: Table) -> frozenset[str]:
    """Return the patterns of `category.labels` that occur in a row label or a column header of `table`."""
    labels = [row.path[-1] for row in table.rows[:_MAX_LABELS] if row.path]
    labels += [text for column in table.columns[:_MAX_LABELS] for text in column.path]
    # The two-sided form of a balance sheet has labels in a later column.
    labels += [cell.text for cell in table.cells[:_MAX_LABELS] if cell.type == "text" and cell.col]
    text = "\n".join([build_label_key(label) for label in dict.fromkeys(labels)])
    return frozenset(pattern for pattern in category.labels if compile_pattern(pattern).search(text))


def _get_periods(table: Table) -> set[Period]:
    return {line.period for lines in (table.columns, table.rows) for line in lines if line.period}


def _may_separate_parts(block: Block, category: Category) -> bool:
    """Return whether `block` may lie between two parts of a statement: it is neither a title nor an introduction."""
    if block.kind == "furniture" or has_continuation_marker(block.text):
        return True
    if is_title_candidate(block.text):
        return search_any(category.labels, [build_key(block.text)])
    return block.text[-1] not in ":：" and len(block.text) <= _MAX_FOOTER_LENGTH
