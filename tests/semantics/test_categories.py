import re
import subprocess
import sys
from pathlib import Path

import pytest

from gridlift.datamodel import pattern_cache
from gridlift.datamodel.table import Period
from gridlift.errors import UsageError
from gridlift.export.xlsx.sheet_titles import shorten_title
from gridlift.semantics.category_rules import load_finance_rules
from gridlift.semantics.domain_packs import load_pack
from gridlift.semantics.pack_patterns import BUILTIN_PACK_DIRECTORY, compile_pattern
from tests.fields import statements
from tests.semantics.builders import interpret_markup, interpret_tables, make_block, make_items, make_table

BALANCE_SHEET = statements.US_BALANCE_SHEET.format(statements.US_BALANCE_HEADER)
INCOME_STATEMENT = statements.US_INCOME_STATEMENT.format(statements.US_FLOW_HEADER)
CASH_FLOWS = statements.US_CASH_FLOW_STATEMENT.format(statements.US_FLOW_HEADER)
CHINESE_BALANCE_SHEET = statements.CHINESE_BALANCE_SHEET.format(statements.CHINESE_HEADER)
OTHER_COMPREHENSIVE_INCOME = f"""{statements.US_FLOW_HEADER}
Net income|160|120
Translation adjustments|5|(3)
Available-for-sale securities|2|1
Other comprehensive income before income taxes|7|(2)
Income tax expense|(1)|1
Comprehensive income attributable to noncontrolling interests|10|5
Comprehensive income|156|114"""
EQUITY_STATEMENT = """|Share capital|Retained earnings|Total
Balance at 1 January {0}|50|400|450
Profit for the year|0|150|150
Dividends|0|(100)|(100)
Balance at 31 December {0}|50|450|500"""
SMALL_TABLE = "Item|2023|2022\nRent|10|12\nFuel|20|22"


def get_categories(*parts, **options):
    return [table.category for table in interpret_tables(make_items(*parts), **options)]


@pytest.mark.parametrize(
    ("title", "markup", "expected_category"),
    [
        ("Consolidated Balance Shee t", BALANCE_SHEET, "balance_sheet"),
        ("Select Data, Inc. and Subsidiaries CONSOLIDATED BALANCE SHEETS (Unaudited)", BALANCE_SHEET, "balance_sheet"),
        ("Statements of Consolidated Earnings", INCOME_STATEMENT, "income_statement"),
        ("Consolidated Statements of Comprehensive Loss", INCOME_STATEMENT, "income_statement"),
        ("Consolidated Statements of Comprehensive Income", OTHER_COMPREHENSIVE_INCOME, None),
        ("CASH FLOWS STATEMENTS", CASH_FLOWS, "cash_flow_statement"),
        ("Group statement of financial position", statements.IFRS_BALANCE_SHEET, "balance_sheet"),
        ("Company balance sheet", statements.IFRS_BALANCE_SHEET, "parent_balance_sheet"),
        ("Consolidated statement of profit or loss", statements.IFRS_INCOME_STATEMENT, "income_statement"),
        ("Profit and loss account", statements.IFRS_INCOME_STATEMENT, "income_statement"),
        ("Consolidated statement of changes in equity", EQUITY_STATEMENT.format(2023), "equity_statement"),
        ("1、合并资产负债表", CHINESE_BALANCE_SHEET, "balance_sheet"),
        ("綜合財務狀況表", CHINESE_BALANCE_SHEET, "balance_sheet"),
        ("东港码头股份有限公司资产负债表", CHINESE_BALANCE_SHEET, "balance_sheet"),
        ("母公司资产负债表", CHINESE_BALANCE_SHEET, "parent_balance_sheet"),
        ("资产负债表项目变动分析", CHINESE_BALANCE_SHEET, None),
        ("合并资产负债表", statements.CHINESE_BALANCE_SHEET.format("项目|调整前|调整后"), None),
        ("Selected Consolidated Balance Sheet Data", BALANCE_SHEET, None),
        ("Summary consolidated income statement", INCOME_STATEMENT, None),
        ("The following table repeats our consolidated balance sheets:", BALANCE_SHEET, None),
        ("Consolidated Balance Sheets", SMALL_TABLE, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_category_depends_on_title_and_contents(title, markup, expected_category):
    assert get_categories(title, markup) == [expected_category]


def test_title_above_date_line_or_in_table_or_wrapped_is_the_caption():
    title = "Consolidated Balance Sheet"
    for table in (
        interpret_markup(BALANCE_SHEET, "Acme Inc.", title, "At December 31"),
        interpret_markup(f"{title}|<|<\n{BALANCE_SHEET}", "Acme Inc."),
        interpret_markup(BALANCE_SHEET, "Consolidated Balance", "Sheet"),
        interpret_markup(BALANCE_SHEET, "Consolidated Balance Shee t"),
    ):
        assert (table.caption, table.category) == (title, "balance_sheet")


def test_statement_in_commentary_or_notes_has_no_category():
    assert get_categories(
        *("# Financial review", "## Income statement", statements.IFRS_INCOME_STATEMENT),
        *("# Consolidated income statement", statements.IFRS_INCOME_STATEMENT),
        *("# Consolidated balance sheet", statements.IFRS_BALANCE_SHEET),
        *("# Notes to the consolidated financial statements", "## Joint ventures", SMALL_TABLE),
        *("## Consolidated balance sheet", statements.IFRS_BALANCE_SHEET),
        *("## Statement of cash flows", CASH_FLOWS),
        *("# Note 24. Parent company information", "## Condensed balance sheets", BALANCE_SHEET),
    ) == [None, "income_statement", "balance_sheet", None, None, None, "parent_balance_sheet"]


def test_unqualified_statement_after_consolidated_one_is_that_of_the_parent():
    parts = "合并资产负债表", CHINESE_BALANCE_SHEET, "资产负债表", CHINESE_BALANCE_SHEET
    assert get_categories(*parts) == ["balance_sheet", "parent_balance_sheet"]
    assert get_categories(*parts[:2], "资产负债表（续）", parts[3]) == ["balance_sheet"] * 2
    assert get_categories("Balance Sheets", "(Parent Company Only)", BALANCE_SHEET) == ["parent_balance_sheet"]


def test_untitled_part_of_a_statement_has_its_category():
    assets, _, liabilities = BALANCE_SHEET.partition("\nLiabilities and Shareowners’ Equity||\n")
    parts = (
        "Consolidated Balance Sheets",
        assets,
        "Liabilities and equity",
        f"{statements.US_BALANCE_HEADER}\n{liabilities}",
    )
    assert get_categories(*parts, "Rent and fuel were as follows:", SMALL_TABLE) == ["balance_sheet"] * 2 + [None]
    years = EQUITY_STATEMENT.format(2023), EQUITY_STATEMENT.format(2022)
    assert get_categories("Statement of changes in equity", *years) == ["equity_statement"] * 2


def test_negative_number_does_not_make_a_title_a_note():
    previous_table = "Item|2023|2022\nRent|10|(3)\nFuel|20|22"
    tables = interpret_tables(make_items(previous_table, "3M Consolidated Balance Sheet", BALANCE_SHEET))
    assert [(table.notes, table.category) for table in tables] == [([], None), ([], "balance_sheet")]


@pytest.mark.parametrize(
    "header",
    [
        "|Six Ended|Months June 30,\n|2023|2022",
        "|June 30, 2023|Six Months Ended June 30, 2022",
        "|June 30, 2023|June 30, 2022",
    ],
)
def test_statement_with_scattered_header_has_periods(header):
    cover = "For the quarterly period ended June 30, 2023", "Annual report for the year ended December 31, 2022."
    table = interpret_markup(statements.US_CASH_FLOW_STATEMENT.format(header), *cover, "Statements of Cash Flows")
    periods = {r["row_path"][-1]: Period(r["period_start"], r["period_end"]) for r in table.records() if r["col"] == 1}
    assert periods["Net income"] == Period("2023-01-01", "2023-06-30")
    assert periods["Cash at end of period"] == Period(None, "2023-06-30")


@pytest.mark.parametrize(
    ("header", "expected_periods"),
    [
        ("|Second Quarter|<\n|2023|2022", [Period("2023-04-01", "2023-06-30"), Period("2022-04-01", "2022-06-30")]),
        ("|Second Quarter|Year\n|2023|2023", [None, None]),
    ],
)
def test_year_in_interim_statement_ends_with_the_report(header, expected_periods):
    texts = "For the quarterly period ended June 30, 2023.", "Statements of Income"
    table = interpret_markup(statements.US_INCOME_STATEMENT.format(header), *texts)
    assert [column.period for column in table.columns[1:]] == expected_periods


@pytest.mark.parametrize(
    ("texts", "expected_caption"),
    [
        (("Segment Results", "Years ended December 31", "(Unaudited)"), "Segment Results"),
        (("# Leases", "The table below shows costs. This table omits taxes."), "The table below shows costs."),
        (("# Leases", "Costs fell.", "2023 FORM 10-K 23"), "Leases"),
        (("# Leases", "Fuel Costs. These fell in the year."), "Fuel Costs"),
        (("# Leases", "Costs fell.", "Notes to Financial Statements (Continued)"), "Leases"),
        (("Costs were as follows:", SMALL_TABLE), "Costs were as follows:"),
        (("Costs:", SMALL_TABLE, "# Notes to Financial Statements (Continued)"), "Costs:"),
        (("# 三、主要成本", "各项成本均有下降。"), "三、主要成本"),
        (("Costs fell.",), None),
    ],
)
def test_caption_falls_back_to_lead_in_or_heading(texts, expected_caption):
    assert interpret_tables(make_items(*texts, SMALL_TABLE))[-1].caption == expected_caption


def test_title_row_is_the_caption_of_a_table_without_one():
    assert interpret_markup(f"Running costs||\n{SMALL_TABLE}", "Costs fell.").caption == "Running costs"


def test_context_records_the_caption_that_analysis_used():
    tables = interpret_tables(make_items("# Leases", "Costs fell.", SMALL_TABLE, "Fuel", SMALL_TABLE))
    assert [(table.caption, table.context.caption) for table in tables] == [("Leases", ""), ("Fuel", None)]


def test_title_on_previous_page_is_found():
    pages = [make_block("Consolidated Balance Sheets", "heading", 1, 700)], [make_table(BALANCE_SHEET, 2)]
    assert [table.category for table in interpret_tables(*pages)] == ["balance_sheet"]


@pytest.mark.parametrize(
    ("caption", "markup", "expected_title"),
    [
        ("CONDENSED CONSOLIDATED STATEMENTS OF OPERATIONS", INCOME_STATEMENT, "Income statement"),
        ("合并资产负债表", CHINESE_BALANCE_SHEET, "合并资产负债表"),
        ("The following table summarizes our lease costs:", SMALL_TABLE, "Lease costs:"),
    ],
    ids=["category", "short", "lead-in"],
)
def test_sheet_title_keeps_the_distinctive_words(caption, markup, expected_title):
    assert shorten_title(interpret_markup(markup, caption), 28) == expected_title


def test_documented_category_of_own_pack_applies_beside_builtin_ones(tmp_path):
    markdown = (Path(__file__).parents[2] / "docs" / "domain-packs.md").read_text("utf-8")
    (path := tmp_path / "pack.toml").write_text(re.findall(r"```toml\n(.*?)```", markdown, re.DOTALL)[1], "utf-8")
    weights = "Truck|Gross weight|Tare\nA|30|10\nB|25|9"
    parts = "Weighbridge log", weights, "Weighbridge staff", SMALL_TABLE, "Balance Sheet", BALANCE_SHEET
    assert get_categories(*parts, domain=path) == ["weighbridge_log", None, "balance_sheet"]


@pytest.mark.parametrize(
    ("text", "line_number", "cause"),
    [
        ("[categories.a]\nlabels = ['x']\n[categories.b]\ncaptions = [\n'(']", 5, "not a regular expression"),
        ("[categories.a]\nmin_rows = 3", 1, "matches every table"),
        ("[categories.a]\nlabels = ['x']\nmin_labels = 2", 1, "greater than the number of labels"),
        ("[categories.a]\nlabels = ['x']\ncaption = ['y']", 3, "caption"),
        ("[categories.a]\nlabels = ['x']\n[line_items.b]\nc = ['x']", 3, "'b' is not a category"),
        ("[categories.a]\nlabels = ['x']\n[line_items.a]\nc = ['x']", 4, "'c' is not a field"),
    ],
)
def test_invalid_category_error_includes_line_number(tmp_path, text, line_number, cause):
    (path := tmp_path / "pack.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"line {line_number}: .*{cause}"):
        load_pack(path)


def test_copy_of_finance_pack_is_valid_and_has_the_default_categories(tmp_path):
    (path := tmp_path / "pack.toml").write_bytes((BUILTIN_PACK_DIRECTORY / "finance.toml").read_bytes())
    assert load_pack(path).rules == load_finance_rules()


def test_pack_is_loaded_only_for_a_statement_title():
    code = f"""
import sys
from tests.semantics.builders import interpret_markup
interpret_markup({SMALL_TABLE!r}, "主要成本")
assert "gridlift.semantics.categories" not in sys.modules
assert interpret_markup({CHINESE_BALANCE_SHEET!r}, "合并资产负债表").category
assert not {{"opencc", "gridlift.semantics.domain_packs"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_only_the_patterns_of_the_built_in_pack_are_cached_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(pattern_cache, "CACHE_DIRECTORY", tmp_path)
    compile_pattern.__wrapped__("confidential project")
    assert not list(tmp_path.iterdir())
    compile_pattern.__wrapped__(load_finance_rules().categories["balance_sheet"].captions[0])
    assert len(list(tmp_path.iterdir())) == 1
