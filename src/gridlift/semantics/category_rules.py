"""The sections of a domain pack that define table categories. docs/domain-packs.md describes each key."""

import tomllib
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gridlift.semantics.pack_patterns import read_finance_pack


class Category(Struct, forbid_unknown_fields=True):
    captions: list[str] = []
    headings: list[str] = []
    labels: list[str] = []
    min_labels: Annotated[int, Meta(ge=1)] = 1
    min_rows: Annotated[int, Meta(ge=1)] = 1


class Scope(Struct, forbid_unknown_fields=True):
    """The entity that a table reports on, such as the group or its parent company."""

    prefix: str = ""
    captions: list[str] = []
    headings: list[str] = []
    headers: list[str] = []


class Exclusions(Struct, forbid_unknown_fields=True):
    captions: list[str] = []
    headers: list[str] = []
    commentary_headings: list[str] = []
    commentary_headers: list[str] = []
    notes_headings: list[str] = []


class CategoryRules(Struct):
    categories: dict[str, Category] = {}
    scopes: dict[str, Scope] = {}
    exclusions: Exclusions = msgspec.field(default_factory=Exclusions)

    def get_scopes(self) -> list[Scope]:
        """Return the scopes, of which the first is the default."""
        return list(self.scopes.values()) or [Scope()]

    def list_names(self) -> list[str]:
        return [scope.prefix + name for scope in self.get_scopes() for name in self.categories]

    def split_name(self, category_name: str | None) -> tuple[Scope, str] | None:
        """Return the scope of `category_name` and the name without its prefix, or None if it is not defined."""
        pairs = ((scope, name) for scope in self.get_scopes() for name in self.categories)
        return next((pair for pair in pairs if pair[0].prefix + pair[1] == category_name), None)


@cache
def load_finance_rules() -> CategoryRules:
    """Load the categories that apply without `domain`. They precede the fields, which take longer to parse."""
    return msgspec.convert(tomllib.loads(read_finance_pack().partition("\n[fields]")[0]), CategoryRules)
