"""Parses and validates the text of a domain pack."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from gridlift.errors import UsageError
from gridlift.semantics.category_rules import Category, CategoryRules, Exclusions, Scope
from gridlift.semantics.domain_packs import DomainPack, Field, Identity, normalize_label
from gridlift.semantics.line_items import RowPattern
from gridlift.semantics.pack_patterns import BUILTIN_PACK_DIRECTORY, compile_pattern


class _PackFile(Struct, forbid_unknown_fields=True):
    fields: dict[str, Any] = {}
    units: dict[str, Any] = {}
    identities: list[Any] = []
    categories: dict[str, Any] = {}
    scopes: dict[str, Any] = {}
    exclusions: dict[str, Any] = {}
    line_items: dict[str, dict[str, Any]] = {}


class PackParser:
    """Parses the text of a pack, or raises a `UsageError` that names the invalid line."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text, self.lines = path, text, text.splitlines()

    def parse_pack(self) -> DomainPack:
        try:
            toml_data = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            cause, _, location = str(error).partition(" (at ")
            line_match = re.search(r"line (\d+)", location)
            self._raise_error(
                int(line_match[1]) - 1 if line_match else len(self.lines) - 1, f"{cause}; a pack must be valid TOML"
            )
        pack_file = self._convert_value(toml_data, _PackFile, 0)
        if not pack_file.fields and not pack_file.categories:
            self._raise_error(0, "missing required field `fields`; a pack defines [fields], [categories] or both")
        field_lines = {
            field_name: self._find_key_line(field_name, self._find_key_line("fields"))
            for field_name in pack_file.fields
        }
        fields = {
            field_name: self._convert_value(value, Field, field_lines[field_name])
            for field_name, value in pack_file.fields.items()
        }
        units = {
            base_unit: self._convert_value(
                factors, dict[str, Decimal], self._find_key_line(base_unit, self._find_key_line("units"))
            )
            for base_unit, factors in pack_file.units.items()
        }
        for factors in units.values():
            for name, factor in factors.items():
                if factor <= 0:
                    self._raise_error(
                        self._find_key_line(name, self._find_key_line("units")),
                        f"the factor of {name} must be greater than 0",
                    )
        field_by_label: dict[str, str] = {}
        for field_name, field in fields.items():
            if field.min is not None and field.max is not None and field.min > field.max:
                self._raise_error(
                    self._find_key_line("min", field_lines[field_name]),
                    f"min is greater than max for {field_name}; swap them",
                )
            self._require_fields(field.includes, fields, field_lines[field_name])
            for name in field.names:
                if (existing_field := field_by_label.setdefault(normalize_label(name), field_name)) != field_name:
                    self._raise_error(
                        self._find_string_line(name, field_lines[field_name]),
                        f"{name!r} is already a name of field {existing_field}; remove one of them",
                    )
        identities = []
        start_line = -1
        for value in pack_file.identities:
            start_line = self._find_key_line("identities", start_line + 1)
            identity = self._convert_value(value, Identity, start_line)
            target_fields = [identity.equals] if isinstance(identity.equals, str) else []
            self._require_fields([*identity.sum, *identity.minus, *target_fields], fields, start_line)
            identities.append(identity)
        rules = CategoryRules(
            {name: self._load_category(name, value) for name, value in pack_file.categories.items()},
            {name: self._load_patterns(value, Scope, "scopes", name) for name, value in pack_file.scopes.items()},
            self._load_patterns(pack_file.exclusions, Exclusions, "exclusions"),
        )
        line_items = {
            name: self._load_line_items(name, values, rules, fields) for name, values in pack_file.line_items.items()
        }
        return DomainPack(fields, units, identities, rules, line_items)

    def _load_category(self, name: str, value: Any) -> Category:
        category: Category = self._load_patterns(value, Category, "categories", name)
        line_index = self._find_key_line(name, self._find_key_line("categories"))
        if not (category.captions or category.headings or category.labels):
            self._raise_error(line_index, f"category {name} matches every table; set captions, headings or labels")
        if category.min_labels > max(len(category.labels), 1):
            self._raise_error(line_index, f"min_labels is greater than the number of labels of {name}; reduce it")
        return category

    def _load_line_items(
        self, category_name: str, values: dict[str, Any], rules: CategoryRules, fields: dict[str, Field]
    ) -> dict[str, list[RowPattern]]:
        start_line = self._find_key_line(category_name, self._find_key_line("line_items"))
        if category_name not in rules.categories:
            self._raise_error(start_line, f"{category_name!r} is not a category; define it under [categories]")
        line_items = {}
        for field_name, value in values.items():
            line_index = self._find_key_line(field_name, start_line)
            self._require_fields([field_name], fields, line_index)
            items = self._convert_value({"patterns": value}, dict[str, list[str | RowPattern]], line_index)["patterns"]
            line_items[field_name] = [RowPattern(item) if isinstance(item, str) else item for item in items]
            self._check_patterns([text for item in line_items[field_name] for text in item.get_patterns()], line_index)
        return line_items

    def _load_patterns(self, value: Any, target_type: Any, *keys: str) -> Any:
        """Convert the TOML table `value`, at the path `keys`. Its lists hold regular expressions."""
        line_index = 0
        for key in keys:
            line_index = self._find_key_line(key, line_index)
        converted = self._convert_value(value, target_type, line_index)
        for item in msgspec.structs.astuple(converted):
            self._check_patterns(item if isinstance(item, list) else [], line_index)
        return converted

    def _check_patterns(self, patterns: list[str], start_line: int) -> None:
        if self.path.parent == BUILTIN_PACK_DIRECTORY:
            return  # Compiling all of them is slow, and a test does it.
        for pattern in patterns:
            try:
                compile_pattern(pattern)
            except re.error as error:
                self._raise_error(
                    self._find_string_line(pattern, start_line), f"{pattern!r} is not a regular expression: {error.msg}"
                )

    def _convert_value(self, value: Any, target_type: Any, start_line: int) -> Any:
        try:
            converted = msgspec.convert(value, target_type)
        except msgspec.ValidationError as error:
            key_match = re.search(r"unknown field `([^`]+)`|at `\$\.(\w+)", str(error))
            cause = str(error).replace("Object ", "").replace(" - at `$.", " for `").replace("`decimal`", "a number")
            self._raise_error(
                self._find_key_line(key_match[1] or key_match[2], start_line) if key_match else start_line,
                f"{cause}; see docs/domain-packs.md",
            )
        for name, item in (converted if isinstance(converted, dict) else msgspec.structs.asdict(converted)).items():
            if isinstance(item, Decimal | float) and not Decimal(item).is_finite():
                self._raise_error(
                    self._find_key_line(name, start_line),
                    f"{name} is not a finite number; set a finite value or remove the key",
                )
        return converted

    def _require_fields(self, field_names: list[str], fields: dict[str, Field], start_line: int) -> None:
        for field_name in field_names:
            if field_name not in fields:
                self._raise_error(
                    self._find_string_line(field_name, start_line),
                    f"{field_name!r} is not a field; define it under [fields]",
                )

    def _find_key_line(self, key: str, start_line: int = 0) -> int:
        """Return the index of the first line from `start_line` that sets `key` or opens a TOML table of that name."""
        return self._find_matching_line(rf"""(?:^|[\[{{.,])\s*["']?{re.escape(key)}["']?\s*[=.\]]""", start_line)

    def _find_string_line(self, string: str, start_line: int) -> int:
        return self._find_matching_line(rf"""["']{re.escape(string)}["']""", start_line)

    def _find_matching_line(self, pattern: str, start_line: int) -> int:
        line_indices = (
            i for i, line in enumerate(self.lines) if i >= start_line and line[:1] != "#" and re.search(pattern, line)
        )
        return next(line_indices, start_line)

    def _raise_error(self, line_index: int, cause: str) -> NoReturn:
        raise UsageError(f"{self.path}, line {line_index + 1}: {cause}") from None
