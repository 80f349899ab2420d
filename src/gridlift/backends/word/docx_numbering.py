"""List definitions in WordprocessingML."""

from functools import cached_property

from gridlift.backends.word.docx_markup import (
    FALSE_VALUES,
    compile_tag_finder,
    index_elements,
    parse_integer,
    read_child_value,
    read_markup,
    read_value,
)
from gridlift.backends.word.numbering import LEVEL_COUNT, ListLevel, NumberedList
from gridlift.backends.word.package import Package

_LEVEL_PROPERTY = compile_tag_finder(b"lvlText", b"numFmt", b"start", b"isLgl", b"lvlRestart")


class ListReader:
    """Reads the numbering part on first use, and only the lists that are used."""

    def __init__(self, package: Package, part_name: str | None) -> None:
        self._package, self._part_name = package, part_name

    def read_list(self, list_id: int) -> NumberedList | None:
        lists, abstract_lists = self._definitions
        if (markup := lists.get(list_id)) is None:
            return None
        sequence_id = parse_integer(read_child_value(markup, b"abstractNumId"))
        abstract_list = abstract_lists.get(sequence_id, b"")
        if link := read_child_value(abstract_list, b"numStyleLink"):
            abstract_list = self._linked_lists.get(link, abstract_list)
        numbered_list = NumberedList(sequence_id, _read_levels(abstract_list))
        for depth, override in _index_by_integer(markup, b"lvlOverride", b"ilvl").items():
            numbered_list.levels |= _read_levels(override)
            if start := read_child_value(override, b"startOverride"):
                numbered_list.start_overrides[depth] = parse_integer(start)
        return numbered_list

    @cached_property
    def _definitions(self) -> tuple[dict[int, bytes], dict[int, bytes]]:
        xml = read_markup(self._package, self._part_name)
        return _index_by_integer(xml, b"num", b"numId"), _index_by_integer(xml, b"abstractNum", b"abstractNumId")

    @cached_property
    def _linked_lists(self) -> dict[str | None, bytes]:
        """The first abstract list that defines each numbering style."""
        return {read_child_value(markup, b"styleLink"): markup for markup in reversed(self._definitions[1].values())}


def _index_by_integer(xml: bytes, name: bytes, key_attribute: bytes) -> dict[int, bytes]:
    return {parse_integer(key): markup for key, markup in index_elements(xml, name, key_attribute).items()}


def _read_levels(xml: bytes) -> dict[int, ListLevel]:
    return {depth: _read_level(markup) for depth, markup in _index_by_integer(xml, b"lvl", b"ilvl").items()}


def _read_level(markup: bytes) -> ListLevel:
    values = {name: read_value(attributes, "1") for name, attributes in _LEVEL_PROPERTY.findall(markup)}
    return ListLevel(
        values.get(b"lvlText", ""),
        values.get(b"numFmt", "decimal"),
        parse_integer(values.get(b"start")),
        values.get(b"isLgl", "0") not in FALSE_VALUES,
        parse_integer(values.get(b"lvlRestart"), LEVEL_COUNT),
    )
