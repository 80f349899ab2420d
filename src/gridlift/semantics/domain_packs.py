"""Domain packs: the table categories, field names, plausible ranges and identities of a subject area."""

import re
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from msgspec import Meta, Struct

from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.datamodel.table import Cell, Check, Table, Unit
from gridlift.errors import UsageError
from gridlift.semantics.category_rules import CategoryRules
from gridlift.semantics.cell_grid import Grid
from gridlift.semantics.labels import parse_label
from gridlift.semantics.line_items import LineItem, RowPattern, build_label_key, list_line_items, match_line_items
from gridlift.semantics.pack_patterns import BUILTIN_PACK_DIRECTORY, simplify_chinese
from gridlift.semantics.unit_parser import parse_unit, split_unit
from gridlift.semantics.value_parser import NUMERIC_TYPES

_MASS_FRACTION = compile_lazily(r"[wω]\((.+)\)")


class Field(Struct, forbid_unknown_fields=True):
    names: Annotated[list[str], Meta(min_length=1)]
    unit: str | None = None
    min: Decimal | None = None
    max: Decimal | None = None
    includes: list[str] = []


class Identity(Struct, forbid_unknown_fields=True):
    name: str
    sum: Annotated[list[str], Meta(min_length=1)]
    equals: str | int | float
    minus: list[str] = []
    tolerance: Decimal = Decimal(0)
    at_least: Annotated[int, Meta(ge=1)] | None = None


class DomainPack:
    """A loaded domain pack, which assigns field names to tables and validates their values."""

    def __init__(
        self,
        fields: dict[str, Field],
        units: dict[str, dict[str, Decimal]],
        identities: list[Identity],
        rules: CategoryRules,
        line_items: dict[str, dict[str, list[RowPattern]]],
    ) -> None:
        self.fields, self.identities, self.rules, self._line_items = fields, identities, rules, line_items
        self._field_by_label = {
            normalize_label(name): field_name for field_name, field in fields.items() for name in field.names
        }
        self._factors_by_base_unit = {
            base_unit: {
                _normalize_unit_name(name): factor
                for name, factor in ({base_unit: Decimal(1)} | units.get(base_unit, {})).items()
            }
            for base_unit in filter(None, (field.unit for field in fields.values()))
        }

    def find_field(self, label: str) -> str | None:
        """Return the canonical field name for a header, row label or form key, or None."""
        return self._field_by_label.get(normalize_label(label))

    def get_row_patterns(self, category: str | None) -> dict[str, list[RowPattern]]:
        """Return the patterns that `line_items` has for `category`, by field name."""
        scope_and_name = self.rules.split_name(category)
        return self._line_items.get(scope_and_name[1], {}) if scope_and_name else {}

    def find_line_items(self, items: list[LineItem], category: str | None, field_name: str) -> list[LineItem]:
        """Return those of `items`, from a table of `category`, that best match a field: by pattern, or else by name."""
        name_keys = set(map(build_label_key, self.fields[field_name].names)) - {""}
        matches = match_line_items(items, self.get_row_patterns(category).get(field_name, ()))
        return matches or [item for item in items if item.keys[0] in name_keys]

    def annotate_line_items(self, table: Table) -> None:
        """Set the `field` of the rows that the category of `table` identifies, and that have none."""
        patterns_by_field = self.get_row_patterns(table.category)
        items = list_line_items(table) if patterns_by_field else []
        for field_name, patterns in patterns_by_field.items():
            for item in match_line_items(items, patterns):
                if item.end_col == len(table.columns) and item.label.col < (table.header_cols or 1):
                    row = table.rows[item.label.row]
                    row.field = row.field or field_name

    def annotate_table(self, table: Table, grid: Grid) -> None:
        """Set the `field` of each row and column of `table`, and check ranges and identities."""
        for column in table.columns:
            column.field = next(filter(None, map(self.find_field, reversed(column.path))), None)
        for row in table.rows:
            row.field = self.find_field(row.path[-1]) if row.path else None
        row_field_count, column_field_count = (
            len({line.field for line in lines} - {None}) for lines in (table.rows, table.columns)
        )
        if (
            table.kind != "form"
            and row_field_count > max(column_field_count, 1)
            and (table.kind == "by_row" or not table.unit)
        ):
            table.kind = "by_column"
        elif table.kind == "matrix" and column_field_count > max(row_field_count, 1):
            table.kind = "by_row"
        # The values of one record: those in one row under one spanning header, or those in one column.
        records: dict[tuple, dict[str, tuple[Cell, Unit]]] = {}
        record_key: tuple
        for cell in table.cells:
            if cell.type not in NUMERIC_TYPES and cell.type != "range":
                continue
            row, column = table.rows[cell.row], table.columns[cell.col]
            unit = cell.unit or row.unit or column.unit or Unit()
            if table.kind == "form":
                field_name, record_key = self.find_field(grid[cell.row][cell.col - 1].text), ()
            elif row.field and row_field_count >= column_field_count:
                field_name, record_key = row.field, ("column", cell.col)
            else:
                field_name, record_key = column.field, ("row", cell.row, column.path[:-1])
            if field_name is not None and not _is_change_label(
                column.path + (row.path[:-1] if field_name == row.field else row.path)
            ):
                self._check_range(table, field_name, cell, unit)
                if cell.type != "range":
                    records.setdefault(record_key, {}).setdefault(field_name, (cell, unit))
        for record in records.values():
            for identity in self.identities:
                self._check_identity(table, identity, record)
        self.annotate_line_items(table)

    def _get_conversion_factors(self, field_name: str, unit: Unit) -> list[Decimal]:
        """Return the factors that convert `unit` to the field's unit: all known factors if `unit` has no name."""
        base_unit = self.fields[field_name].unit
        if base_unit is None:
            return [] if unit.name == "%" else [Decimal(unit.scale)]
        factors = self._factors_by_base_unit[base_unit]
        if unit.name is None:
            return [factor * unit.scale for factor in factors.values()]
        factor = factors.get(_normalize_unit_name(unit.name))
        return [] if factor is None else [factor * unit.scale]

    def _check_range(self, table: Table, field_name: str, cell: Cell, unit: Unit) -> None:
        field, factors = self.fields[field_name], self._get_conversion_factors(field_name, unit)
        if not factors or (field.min is None and field.max is None):
            return
        values: list[Any] = [cell.low, cell.high] if cell.type == "range" else [cell.value]
        low, high = (
            Decimal(default_limit) if limit is None else limit
            for limit, default_limit in ((field.min, "-inf"), (field.max, "inf"))
        )
        if not any(all(low <= value * factor <= high for value in values) for factor in factors):
            limits = " and ".join(
                f"{relation} {limit:f}"
                for relation, limit in (("at least", low), ("at most", high))
                if limit.is_finite()
            )
            message = f"{cell.text} is implausible for {field_name}, which is {limits} {field.unit or ''}".rstrip()
            table.checks.append(Check("range", False, cell.row, cell.col, message))

    def _check_identity(self, table: Table, identity: Identity, record: dict[str, tuple[Cell, Unit]]) -> None:
        amounts: dict[str, Any] = {}
        rounding_tolerance = Decimal(0)
        for field_name in (*identity.sum, *identity.minus, identity.equals):
            if isinstance(field_name, str) and field_name in record:
                cell, unit = record[field_name]
                if factors := self._get_conversion_factors(field_name, unit):
                    value: Any = cell.value
                    amounts[field_name] = value * factors[0]
                    rounding_tolerance += Decimal("0.5").scaleb(value.as_tuple().exponent) * factors[0]
        terms = [field_name for field_name in (*identity.sum, *identity.minus) if field_name in amounts]
        if len(terms) < (identity.at_least or len(identity.sum) + len(identity.minus)):
            return
        included_fields = {
            included_field for field_name in terms for included_field in self.fields[field_name].includes
        }
        computed = sum(
            -amounts[field_name] if field_name in identity.minus else amounts[field_name]
            for field_name in terms
            if field_name not in included_fields
        )
        if not isinstance(identity.equals, str):
            cell, target = record[terms[0]][0], Decimal(str(identity.equals))
            message = f"{identity.name}: the terms sum to {computed:,f}, expected {target:,f}"
        elif identity.equals in amounts:
            (cell, unit), target = record[identity.equals], amounts[identity.equals]
            computed_in_cell_unit = computed / self._get_conversion_factors(identity.equals, unit)[0]
            message = f"{identity.name}: {cell.text} is printed, but the terms sum to {computed_in_cell_unit:,f}"
        else:
            return
        ok = abs(computed - target) <= max(identity.tolerance, rounding_tolerance)
        table.checks.append(Check("identity", ok, cell.row, cell.col, message))


def _is_change_label(path: tuple[str, ...]) -> bool:
    """Return whether `path` labels the change or deviation of a field rather than its value."""
    return any(re.search(r"增减|变动|同比|增长|标准差|change|growth|\bs\.?d\b", name, re.IGNORECASE) for name in path)


@lru_cache(maxsize=8192)
def normalize_label(label: str) -> str:
    """Remove the unit, numbering and whitespace from `label`, and normalize case, width and Chinese script."""
    name = split_unit(label)[0]
    name = _MASS_FRACTION.sub(r"\1", name)
    return re.sub(r"[\s_'’,]", "", parse_label(simplify_chinese(name)).name)


def _normalize_unit_name(unit: str) -> str:
    parsed_unit = parse_unit(unit)
    name = normalize("NFKC", parsed_unit.name if parsed_unit and parsed_unit.name else unit)
    return re.sub(r"[\s.^×]", "", name.replace("−", "-").replace("⋅", "·"))


def list_builtin_packs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN_PACK_DIRECTORY.glob("*.toml"))}


def resolve_pack_path(domain: str | Path) -> Path:
    return list_builtin_packs().get(domain.lower(), Path(domain)) if isinstance(domain, str) else domain


def load_pack(domain: str | Path) -> DomainPack:
    """Load a built-in pack by name, or a pack file by path."""
    from gridlift.semantics.pack_parser import PackParser

    path = resolve_pack_path(domain)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(
            f"domain pack {domain}: {error.strerror}; specify a pack file or one of {', '.join(list_builtin_packs())}"
        ) from None
    except UnicodeDecodeError as error:
        line_number = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{path}, line {line_number}: the pack is not UTF-8; save it as UTF-8") from None
    return PackParser(path, text).parse_pack()
