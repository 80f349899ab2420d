"""Tests that compound statistics, periods and categories reach every format, and that format 1 documents open."""

import io
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

import gridlift
from gridlift import Document
from gridlift.datamodel.table import Cell, Period, Table, Unit
from gridlift.export import render_documents
from gridlift.export.combine import combine_tables
from gridlift.export.json import from_json
from tests.semantics.builders import interpret_markup

VERSION_1_PATH = Path(__file__).with_name("version_1") / "trial.json"
"""Saved by the last version that wrote format 1."""
STATISTIC_TEXTS = ("70.4 (9.1)", "21 (35.0%)", "0.81 (0.62–0.97)", "14.2 ± 0.3")


@pytest.fixture
def document():
    rows = zip(("Weight", "Smokers", "Ratio", "Gain"), STATISTIC_TEXTS, strict=True)
    table = interpret_markup("\n".join(["Measure|Group|Size", *(f"{label}|{text}|60" for label, text in rows)]))
    table.category, table.columns[1].period = "trial", Period("2023-04-01", "2023-06-30")
    return Document(source="trial", tables=[table])


def assert_contains(actual, expected):
    """Assert that `actual` equals `expected`, apart from additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def test_format_1_document_opens_whole():
    document, saved = gridlift.load(VERSION_1_PATH), json.loads(VERSION_1_PATH.read_bytes())
    assert saved["format_version"] == 1
    assert_contains(document.to_dict(), saved | {"format_version": 2})
    records = {record["text"]: record for record in document.tables[0].records()}
    assert (records["$1,200.50"]["value"], records["3.2±0.1"]["spread"]) == (1_200_500, Decimal("0.1"))
    assert from_json(render_documents(document, "json")) == document


@pytest.mark.parametrize("format_name", ["csv", "html", "md"])
@pytest.mark.parametrize("combine", [False, True])
def test_text_formats_keep_statistics_as_printed(document, format_name, combine):
    output = render_documents(document, format_name, combine=combine).decode()
    assert [text for text in STATISTIC_TEXTS if text not in output] == []


def test_json_round_trips_statistics_and_periods(document):
    assert from_json(render_documents(document, "json")) == document
    assert document.to_dict() == json.loads(render_documents(document, "json"))


def test_dataframe_has_a_column_for_each_further_number(document):
    frame = document.tables[0].to_pandas()
    assert frame.fillna(0).iloc[:, 1:].to_dict("list") == {
        "Group": [70.4, 21, 0.81, 14.2],
        "Size": [60] * 4,
        "Group (spread)": [9.1, 0, 0, 0.3],
        "Group (percent)": [0, 35, 0, 0],
        "Group (low)": [0, 0, 0.62, 0],
        "Group (high)": [0, 0, 0.97, 0],
    }
    assert (frame.attrs["category"], frame.attrs["column_periods"]) == ("trial", [None, "2023-04-01/2023-06-30", None])
    assert interpret_markup("Item|Depth|<\n^|Top|Base\nA|1.5±0.2|3.5").to_pandas()[
        "Depth", "Top (spread)"
    ].tolist() == [0.2]


def test_workbook_lists_statistics_periods_and_categories(document):
    index_sheet, table_sheet, statistics_sheet = openpyxl.load_workbook(io.BytesIO(render_documents(document, "xlsx")))
    assert list(index_sheet.values)[-1][-2:] == ("trial", "2023-04-01/2023-06-30")
    assert [cell.value for cell in table_sheet["B"][-4:]] == list(STATISTIC_TEXTS)
    assert [row[:1] + row[5:] for row in statistics_sheet.values] == [
        ("Cell", "Value", "Spread", "Percent", "Low", "High"),
        ("T1 B5", 70.4, 9.1, None, None, None),
        ("T1 B6", 21, None, 35, None, None),
        ("T1 B7", 0.81, None, None, 0.62, 0.97),
        ("T1 B8", 14.2, 0.3, None, 13.9, 14.5),
    ]


def test_parquet_has_statistics_periods_and_categories(document):
    rows = pq.read_table(io.BytesIO(render_documents(document, "parquet"))).to_pylist()
    assert [(row["value"], row["spread"], row["percent"], row["low"]) for row in rows[::2]] == [
        (70.4, 9.1, None, None), (21, None, 35, None), (0.81, None, None, 0.62), (14.2, 0.3, None, 13.9),
    ]  # fmt: skip
    assert [rows[0][name] for name in ("period_start", "period_end", "category")] == [
        "2023-04-01",
        "2023-06-30",
        "trial",
    ]


def test_combined_rows_keep_their_own_period_and_unit():
    tables = [interpret_markup("Item|Current\nSales|1.5") for _ in range(2)]
    for table, year, scale in zip(tables, (2022, 2023), (1, 1000), strict=True):
        table.columns[1].period, table.columns[1].unit = Period(None, f"{year}-12-31"), Unit("USD", scale)
    ((_, combined),) = combine_tables([("", table) for table in tables])
    assert [(record["value"], record["period_end"]) for record in combined.records() if record["col"] == 1] == [
        (Decimal("1.5"), "2022-12-31"), (1500, "2023-12-31"),
    ]  # fmt: skip
    assert [record["text"] for record in combined.records() if record["column_path"] == ("Source period",)] == [
        "2022-12-31", "2023-12-31",
    ]  # fmt: skip


def test_inherited_cell_unit_does_not_change_a_printed_number():
    table = interpret_markup("Item|2023\nSales|1,200\nShares|3,400", "(in millions)")
    table.cells[-1].unit = Unit("shares", 1000)
    assert table.to_pandas()["2023"].tolist() == [1200, 3400]
    assert render_documents(Document(source="a", tables=[table]), "csv").decode().split()[-1] == "Shares,3400"


def test_to_dict_copies_every_field_of_a_cell():
    numbers = dict(
        zip(("value", "low", "high", "spread", "percent"), map(Decimal, ["1", "2.5", "3", "4", "5"]), strict=True)
    )
    cell = Cell(1, 2, 3, 4, "a", page=5, bbox=(1.0, 2.0, 3.0, 4.0), bold=True, indent=0.5, type="number", **numbers)
    cell.format, cell.unit, cell.marks, cell.confidence = "0", Unit("m"), ("a",), 0.9
    cell.period = Period(None, "2023-06-30")
    assert all(getattr(cell, name) != getattr(Cell(0, 0), name) for name in Cell.__struct_fields__)
    document = Document(source="trial", tables=[Table([cell])])
    assert json.dumps(document.to_dict()) == json.dumps(json.loads(render_documents(document, "json")))
