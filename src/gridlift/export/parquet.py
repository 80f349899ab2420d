"""Writes the records of all tables to one Parquet file, with the same schema for every document."""

from decimal import Decimal
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from gridlift.datamodel.table import Record
from gridlift.export.compound_cells import COMPOUND_FIELDS
from gridlift.export.table_set import TableSet

_STRING_LIST = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "table": pa.string(),
        "caption": pa.string(),
        "page": pa.int32(),
        "row": pa.int32(),
        "col": pa.int32(),
        "row_path": _STRING_LIST,
        "column_path": _STRING_LIST,
        "field": pa.string(),
        "text": pa.string(),
        "type": pa.string(),
        "value": pa.float64(),
        "value_text": pa.string(),
        "low": pa.float64(),
        "high": pa.float64(),
        "unit": pa.string(),
        "spread": pa.float64(),
        "percent": pa.float64(),
        "period_start": pa.string(),
        "period_end": pa.string(),
        "category": pa.string(),
    }
)


def render_tables(table_set: TableSet) -> bytes:
    encoder, lines = msgspec.json.Encoder(), bytearray()
    for document in table_set.documents:
        for table in document.tables:
            rows = list(map(build_record_row, table.records()))
            for row in rows:
                row["source"], row["caption"], row["category"] = document.source, table.caption, table.category
            lines += encoder.encode_lines(rows)
    sink = pa.BufferOutputStream()
    pq.write_table(parse_json_lines(lines, SCHEMA), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def parse_json_lines(lines: bytes | bytearray, schema: pa.Schema) -> pa.Table:
    """Parse JSON `lines` into a table. Arrow's conversion of Python objects would import pandas, which is slower."""
    if not lines:
        return pa.Table.from_batches([], schema)
    from pyarrow import json

    parse_options = json.ParseOptions(schema, unexpected_field_behavior="ignore")
    try:
        return json.read_json(pa.BufferReader(lines), json.ReadOptions(use_threads=False), parse_options)
    except pa.ArrowInvalid:  # Arrow's parser rejects rows larger than 1 MB.
        return pa.Table.from_pylist(msgspec.json.Decoder().decode_lines(lines), schema)


def build_record_row(record: Record) -> dict[str, Any]:
    """Return `record` with a float `value` and exact digits in `value_text`: no decimal type spans 10⁻³⁰ to 10³⁰."""
    row: dict[str, Any] = {**record}
    value = record["value"]
    row["value"], row["value_text"] = (float(value), f"{value:f}") if isinstance(value, Decimal) else (None, value)
    for name in COMPOUND_FIELDS:
        if row[name] is not None:
            row[name] = float(row[name])
    return row
