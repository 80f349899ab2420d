"""Rows and columns that a table's scale does not apply to, and labels that state their own unit."""

from decimal import Decimal

import pytest

from tests.semantics.builders import get_cell, interpret_markup, interpret_tables, make_items


def get_quantities(table):
    return {record["text"]: (record["value"], record["unit"]) for record in table.records()}


@pytest.mark.parametrize(
    ("header", "expected_unit"),
    [
        ("mg/kg", "mg/kg"),
        ("CFU/mL", "CFU/mL"),
        ("m/s", "m/s"),
        ("Au g/t", "g/t"),
        ("t/min", "min"),
        ("Mass/kg", "kg"),
        ("Price/kg", None),
        ("Cost (US$/oz)", "USD/oz"),
    ],
)
def test_slash_in_a_header(header, expected_unit):
    table = interpret_markup(f"Site|{header}\nNorth|2.5\nSouth|3.5")
    assert get_quantities(table)["2.5"] == (Decimal("2.5"), expected_unit)


@pytest.mark.parametrize(
    "label", ["Stores", "Customers at year-end", "Staff (FTE)", "Return on common equity", "Loss ratio", "FICO score"]
)
def test_key_figure_is_not_scaled(label):
    table = interpret_markup(f"(in millions)|2023|2022\nRevenue|$1,200|$1,100\n{label}|66|67\nDebt|300|200")
    assert get_quantities(table)["66"] == (66, None)
    assert get_quantities(table)["300"] == (300_000_000, "$")


def interpret_row(label, text, sign=""):
    """Return the value of `text` in a row between amounts in millions."""
    unit_line, names = "($ in millions)", ("Item", "Revenue", "Total assets")
    if not label.isascii():
        unit_line, names = "单位：百万元", ("项目", "营业收入", "资产总计")
    rows = [f"{names[0]}|2023|2022", f"{names[1]}|{sign}1,200|{sign}1,100", f"{label}|{text}|12", f"{names[2]}|9,100|8"]
    quantities = get_quantities(interpret_markup("\n".join(rows), unit_line))
    assert quantities["9,100"][0] == 9_100_000_000
    return quantities[text][0]


@pytest.mark.parametrize(
    "label",
    [
        "Allowance to nonaccrual loans",
        "Allowance for credit losses to total retained loans (a)",
        "Net charge-offs as a percentage of average loans",
        "Average equity to average assets",
        "Debt-to-capital",
        "Net debt / EBITDA",
        "Ratio of earnings to fixed charges",
        "Interest coverage",
        "Inventory turns",
        "Days sales outstanding",
        "Leverage (times)",
        "Average attained age",
        "Return on average assets",
        "Number of branches",
        "Retail branches",
        "Employees",
        "Employees at year end",
        "Common stockholders of record",
        "Stores open at end of year",
    ],
)
def test_ratio_or_count_between_amounts_is_not_scaled(label):
    assert interpret_row(label, "345") == interpret_row(label, "345", "$") == 345


@pytest.mark.parametrize(
    "label",
    [
        "员工总数",
        "僱員人數",
        "分支机构数",
        "分行數目",
        "普通股股东总数",
        "拨贷比",
        "成本收入比",
        "利息保障倍數",
        "权益乘数",
    ],
)
def test_chinese_ratio_or_count_between_amounts_is_not_scaled(label):
    assert interpret_row(label, "345") == 345


def test_loan_loss_coverage_may_exceed_1000_percent():
    assert interpret_row("Allowance to nonperforming loans", "1,345", "$") == 1345


@pytest.mark.parametrize(
    "label",
    [
        "Loans to customers",
        "Loans to employees",
        "Due to banks",
        "Conversion of debt to equity",
        "Transfers to loans",
        "Net assets/liabilities",
        "Turnover",
        "Gross margin",
        "Expected return on plan assets",
        "Stores closed",
        "本期增加数",
        "合计数",
        "员工成本",
        "与上年对比",
        "印度卢比",
        "阿布扎比",
        "应付在职员工",
        "Earnings to fixed charges deficiency",
    ],
)
def test_amount_with_a_label_like_that_of_a_ratio_or_count_is_scaled(label):
    assert interpret_row(label, "345") == 345_000_000


@pytest.mark.parametrize("label", ["Rent calculated as a percentage of sales", "Fees based on a percentage of assets"])
def test_amount_that_a_percentage_determines_is_scaled(label):
    assert interpret_row(label, "345") == interpret_row(label, "345", "$") == 345_000_000


def test_amount_beside_a_ratio_column_is_scaled():
    rows = "Total capital to risk-weighted assets|$910|13.1%\nTier 1 capital to risk-weighted assets|820|11.8"
    quantities = get_quantities(interpret_markup(f"|Amount|Ratio\n{rows}", "(in millions)"))
    assert (quantities["820"], quantities["11.8"][0]) == ((820_000_000, "$"), Decimal("11.8"))


@pytest.mark.parametrize("text", ["$910", "1,910"])
def test_amounts_with_the_labels_of_ratios_are_scaled_without_a_ratio_column(text):
    rows = f"Total capital to risk-weighted assets|{text}|500\nTier 1 capital to average assets|820|400"
    assert get_quantities(interpret_markup(f"|Actual|Required\n{rows}", "($ in millions)"))["820"][0] == 820_000_000


@pytest.mark.parametrize(
    "markup",
    [
        "|2023|2022\nOnline|120|110\nBranches|66|67\nTotal|187|177",
        "|2023|2022\nOnline|120|110\nBranches|—|66\nOther|5|5\nTotal|125|181",
        "|2023|2022\nDeposits|$186|$177\nOnline|120|110\nRetail branches|66|67",
        "|2023|2022\nLand|$120|$110\nAircraft in service|66|67\nTotal|$186|$177",
        "|2023|2022\nOnline|120|110\nBranches|66|67.5",
        "|Head office|Branches|Total\nLoans|120|66|186\nDeposits|110|67|177",
        "项目|在职员工|退休员工|合计\n工资|66|120|186\n福利|67|110|177",
    ],
    ids=["rounded", "dash", "total first", "assets", "fraction", "column", "Chinese column"],
)
def test_counted_noun_is_an_amount_if_its_numbers_show_it(markup):
    assert get_quantities(interpret_markup(markup, "($ in millions)"))["66"][0] == 66_000_000


@pytest.mark.parametrize(
    "markup",
    [
        "|2023|2022\nSales|$900|$800\nStores open at May 31|66|60\nOpened|4|6\nStores open at year end|70|66",
        "Region|Branches|Deposits|Loans\nNorth|66|120|186\nSouth|67|110|150",
        "地区|直营门店数|加盟门店数|合计\n华东|66|120|186\n华北|67|110|177",
    ],
    ids=["total is a count", "one sum by chance", "explicit count"],
)
def test_count_is_not_scaled_as_a_term_of_a_total(markup):
    assert get_quantities(interpret_markup(markup, "($ in millions)"))["66"][0] == 66


def test_amounts_under_the_heading_of_a_ratio_are_scaled():
    table = interpret_markup("|2023|2022\nInterest coverage:||\nEBIT|820|790\nInterest|41|40", "($ in millions)")
    assert get_quantities(table)["41"] == (41_000_000, "$")


def test_column_of_counts_is_not_scaled():
    quantities = get_quantities(interpret_markup("地区|网点数|存款\n华东|345|8,200\n华北|120|6,100", "单位：百万元"))
    assert (quantities["345"], quantities["8,200"]) == ((345, None), (8_200_000_000, "CNY"))


@pytest.mark.parametrize("label", ["Stores", "Branches"])
def test_counted_noun_above_a_total_is_an_amount(label):
    table = interpret_markup(f"(in millions)|2023|2022\nOnline|$120|$110\n{label}|66|67\nTotal|$186|$177")
    assert get_quantities(table)["66"] == (66_000_000, "$")


def test_unsigned_column_before_the_amounts_is_not_scaled():
    table = interpret_markup("Property|Units|Cost|Debt\nAlpha|240|$12,400|700\nBeta|310|18,900|800", "(in thousands)")
    assert get_quantities(table)["240"] == (240, None)
    assert get_quantities(table)["700"] == (700_000, "$")


def test_section_scale_does_not_apply_to_a_table_of_employees():
    items = make_items(
        "Amounts are expressed in thousands of euros unless stated otherwise.",
        "The average number of employees was:",
        "|2023|2022\nProduction|120|110\nSales|30|25",
    )
    assert get_quantities(interpret_tables(items)[0])["120"] == (120, None)


def test_section_scale_does_not_apply_to_a_table_of_statistics():
    items = make_items(
        "Amounts are expressed in thousands of euros unless stated otherwise.",
        "The trial ended in the spring.",
        "Outcome|Drug|Placebo\nDeaths|3 (2.5%)|9 (7.6%)\nStrokes|6 (5.0%)|4 (3.4%)",
    )
    assert get_quantities(interpret_tables(items)[0])["3 (2.5%)"] == (3, None)


def test_unit_line_below_a_group_header_applies_to_that_group():
    items = make_items(
        "Amounts in tables are in millions of dollars unless otherwise noted.",
        "|Revenue|<|Variance due to|<\n|2023|2022|Volume|Price\n|||(Dollars in billions)|<\n"
        "Trucks|$37,220|$28,760|$6.5|$0.9\nCars|3,955|3,807|0.2|0.3",
    )
    quantities = get_quantities(interpret_tables(items)[0])
    assert (quantities["$37,220"], quantities["$6.5"]) == ((37_220_000_000, "$"), (6_500_000_000, "$"))


@pytest.mark.parametrize(("unit_line", "scale"), [("(000's omitted)", 10**3), ("millions", 10**6)])
def test_bare_scale_in_the_corner(unit_line, scale):
    table = interpret_markup(f"{unit_line}|2023|2022\nSales|$1,200|$1,100")
    assert get_quantities(table)["$1,200"] == (1200 * scale, "$")


def test_chinese_currency_after_a_year():
    table = interpret_markup("|二零二二年人民幣千元|二零二一年人民幣千元\n收入|554,552|560,118")
    assert get_quantities(table)["554,552"] == (554_552_000, "CNY")


def test_row_named_after_a_currency_does_not_change_the_unit():
    table = interpret_markup("项目|外币余额|折算汇率|人民币余额\n美元|1,200|6.9646|8,358", "单位：元")
    assert get_quantities(table) == {"1,200": (1200, None), "6.9646": (Decimal("6.9646"), None), "8,358": (8358, "CNY")}


def test_pence_need_decimals():
    quantities = get_quantities(interpret_markup("Item|Value\nBasic|10.05p\nOrbital|3p"))
    assert quantities == {"10.05p": (Decimal("10.05"), "pence"), "3p": ("3p", None)}


def test_ambiguous_date_in_a_header_gives_no_period():
    table = interpret_markup(
        "|13 Weeks Ended|<\n|7/1/2023|7/2/2022\nSales|$1,200|$1,100", "For the quarterly period ended June 30, 2023"
    )
    assert [record["period_end"] for record in table.records()] == [None, None]


@pytest.mark.parametrize(("cells", "expected_value"), [("* 1,511|", 1511), ("(219) +|", -219), ("(146|)", -146)])
def test_number_with_a_stray_character(cells, expected_value):
    table = interpret_markup(f"Item|2023|\nSales|1,200|\nCosts|300|\nOther|{cells}")
    assert get_cell(table, 3, 1).value == expected_value
