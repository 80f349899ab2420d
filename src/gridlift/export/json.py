"""JSON serialization of documents. A Decimal is written as a JSON number with its exact digits."""

from decimal import Decimal
from functools import cache
from json import detect_encoding
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from gridlift.datamodel.decimal_context import DECIMAL_CONTEXT
from gridlift.datamodel.document import FORMAT_VERSION, Document
from gridlift.datamodel.table import Cell
from gridlift.errors import SourceError
from gridlift.garbage_collection import defer_garbage_collection

_encode = msgspec.json.Encoder(decimal_format="number").encode
_DEFAULT_CELL_DICT = asdict(Cell(0, 0))


class _VersionHeader(msgspec.Struct):
    format_version: int


def render_json(document: Document) -> bytes:
    return _encode(document) + b"\n"


@defer_garbage_collection()
def to_dict(document: Document) -> dict[str, Any]:
    # Text is already a builtin type, and would dominate the time of a JSON round trip.
    tables = [replace(table, cells=[]) for table in document.tables]
    document_dict = _convert_to_builtins(replace(document, text="", blocks=[], tables=tables))
    document_dict["text"], document_dict["blocks"] = document.text, msgspec.to_builtins(document.blocks)
    for block in document_dict["blocks"]:
        block["bbox"] = block["bbox"] and [*block["bbox"]]
    for table_dict, table in zip(document_dict["tables"], document.tables, strict=True):
        table_dict["cells"] = _convert_cells(table.cells)
    return document_dict


def _convert_to_builtins(content: object) -> Any:
    return msgspec.json.decode(_encode(content))


def _convert_cells(cells: list[Cell]) -> list[dict[str, Any]]:
    """Return `cells` as dicts. Filling a copy of the defaults takes half the time of `asdict` or a JSON round trip."""
    numbers = iter(_convert_to_builtins([cell.value for cell in cells if type(cell.value) is Decimal]))
    cell_dicts = [_DEFAULT_CELL_DICT.copy() for _ in cells]
    for cell, fields in zip(cells, cell_dicts, strict=True):
        fields["row"], fields["col"], fields["page"] = cell.row, cell.col, cell.page
        fields["row_span"], fields["col_span"] = cell.row_span, cell.col_span
        fields["text"], fields["type"], fields["format"] = cell.text, cell.type, cell.format
        fields["value"] = next(numbers) if type(cell.value) is Decimal else cell.value
        fields["bold"], fields["indent"], fields["confidence"] = cell.bold, cell.indent, cell.confidence
        fields["bbox"], fields["marks"] = cell.bbox and [*cell.bbox], [*cell.marks]
        if cell.unit is not None:
            fields["unit"] = asdict(cell.unit)
        if cell.low is not None or cell.high is not None:
            fields["low"], fields["high"] = _convert_to_builtins((cell.low, cell.high))
        if cell.spread is not None or cell.percent is not None:
            fields["spread"], fields["percent"] = _convert_to_builtins((cell.spread, cell.percent))
        if cell.period is not None:
            fields["period"] = asdict(cell.period)
    return cell_dicts


def from_json(data: bytes) -> Document:
    try:
        text = data.decode(detect_encoding(data))  # PowerShell's `>` writes UTF-16.
        version = msgspec.json.decode(text, type=_VersionHeader).format_version
        if version > FORMAT_VERSION:
            raise SourceError(f"format {version} is newer than the supported format {FORMAT_VERSION}; upgrade gridlift")
        document = _get_decoder().decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SourceError(f"not a document saved by gridlift ({error}); extract it again") from error
    document.format_version = FORMAT_VERSION  # Format 2 only adds to format 1, and each added field has a default.
    for table in document.tables:
        for cell in table.cells:
            if isinstance(cell.value, int):
                cell.value = Decimal(cell.value)
            if version == 1 and cell.type == "tolerance" and cell.high is not None:
                cell.spread = DECIMAL_CONTEXT.subtract(cell.high, cell.value)  # type: ignore[arg-type]
    return document


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema of a saved document."""
    (root,), models = msgspec.json.schema_components([Document], ref_template="#/$defs/{name}")
    # msgspec describes a Decimal as a string, and has no type for `Cell.value`.
    cell = models["Cell"]["properties"]
    cell["value"] = {"type": ["number", "string", "null"], "default": None}
    cell["low"] = cell["high"] = cell["spread"] = cell["percent"] = {"type": ["number", "null"], "default": None}
    models["Document"]["required"].append("format_version")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": models}


@cache
def _get_decoder() -> msgspec.json.Decoder[Document]:
    return msgspec.json.Decoder(Document, float_hook=Decimal)
