from random import Random

import pytest

import gridlift
from gridlift.backends.html.backend import read_html
from gridlift.datamodel.document import Block
from gridlift.datamodel.table import Table
from gridlift.errors import LimitError

PROSE = "<p>The survey team finished mapping the northern ridge on Friday, two weeks ahead of its schedule.</p>"
DATA_TABLE = "<table><tr><th>Hole<th>Depth<tr><td>A1<td>120<tr><td>B2<td>95</table>"
LINKS = "".join(f'<a href="/{name}">{name}</a><br>' for name in ("Home", "News", "About us", "Contact"))


def extract_tables(markup, keep_boilerplate=False):
    return [
        item for item in read_html(markup.encode(), keep_boilerplate=keep_boilerplate).items if isinstance(item, Table)
    ]


def get_cell_positions(table):
    return {cell.text: (cell.row, cell.col, cell.row_span, cell.col_span) for cell in table.cells if cell.text}


def build_table(*rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows) + "</table>"


def build_link(text):
    return f'<a href="/x">{text}</a>'


@pytest.mark.parametrize(
    "markup",
    [
        DATA_TABLE,
        build_table("ab", "cd"),
        build_table(("项目", "金额"), ("收入", "1,200"), ("成本", "800")),
        build_table(("Weight:", "2 kg"), ("Colour:", "Red"), ("Made in:", "Peru")),
        build_table(("", "2024", "", "2023"), ("Sales", "$", "12", "9"), ("Costs", "", "(7)", "(5)")),
        "<table><tr><th>Year<th>Team<th>Car"
        + f"<tr><td>{build_link(1999)}<td>{build_link('Red Team')}<td>{build_link('Mk II')}" * 3,
        "<table><tr><th>Term<th>Meaning" + f"<tr><td>Ridge<td>{PROSE * 2}" * 3,
        "<table><tr><th>Name<tr><td>Granite<tr><td>Basalt<tr><td>Shale</table>",
    ],
)
def test_data_tables_are_detected(markup):
    assert len(extract_tables(markup)) == 1


@pytest.mark.parametrize(
    "markup",
    [
        build_table([PROSE]),
        build_table([LINKS, PROSE * 4]),
        build_table(map(build_link, ("Home", "News", "About us", "Contact"))),
        build_table(("User name", "<input>"), ("Password", "<input type=password>"), ("", "<button>Log in</button>")),
        build_table(
            ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"), *(range(day, min(day + 7, 32)) for day in range(1, 32, 7))
        ),
        build_table(("•", PROSE)),
    ],
)
def test_layout_menus_forms_and_calendars_are_not_tables(markup):
    assert extract_tables(markup) == []


def test_data_table_inside_layout_tables_is_reported_once():
    (table,) = extract_tables(build_table([build_table([LINKS, PROSE + DATA_TABLE + PROSE])]))
    assert list(get_cell_positions(table)) == ["Hole", "Depth", "A1", "120", "B2", "95"]


@pytest.mark.parametrize(
    "main", [DATA_TABLE + PROSE * 3, PROSE + DATA_TABLE + PROSE, PROSE * 3 + DATA_TABLE, DATA_TABLE]
)
@pytest.mark.parametrize("wrapper", ["<div>{}</div>", '<div class="widget share related">{}</div>'])
def test_data_table_in_main_content_is_always_kept(main, wrapper):
    main = main.replace(DATA_TABLE, wrapper.format(DATA_TABLE))
    assert (
        len(extract_tables(f"<nav>{LINKS}</nav><article><h1>Survey</h1>{main}</article><footer>© 2024</footer>")) == 1
    )


def test_data_table_in_a_sidebar_is_boilerplate():
    page = f"<nav>{LINKS}</nav><article><h1>Survey</h1>{PROSE * 5}</article><aside>{LINKS}{DATA_TABLE}</aside>"
    assert extract_tables(page) == []


def test_spans_header_and_caption_are_parsed():
    (table,) = extract_tables(
        """<table><caption>Grades</caption><tfoot><tr><td>Total<td>3<td>7</tfoot>
        <thead><tr><td rowspan=2>Hole<td colspan=2>Metal<tr><td>Cu<td>Zn</thead><tr><td>A1<td>1<td>2</table>"""
    )
    assert (table.caption, table.header_rows) == ("Grades", 2)
    assert (
        get_cell_positions(table).items() >= {"Hole": (0, 0, 2, 1), "Metal": (0, 1, 1, 2), "Zn": (1, 2, 1, 1)}.items()
    )
    assert [cell.text for cell in table.cells if cell.col == 0] == ["Hole", "A1", "Total"]


@pytest.mark.parametrize(
    ("span", "expected_span"),
    [("0", 3), ("2", 2), (" 2px", 2), ("+02", 2), ("9" * 5000, 3), ("-2", 1), ("two", 1), ("", 1)],
)
def test_row_span_is_clamped_to_row_group(span, expected_span):
    markup = f'<table><tbody><tr><td rowspan="{span}">a<td>b<tr><td>c<tr><td>d<tbody><tr><td>e<td>f</table>'
    (table,) = extract_tables(markup, keep_boilerplate=True)
    assert (get_cell_positions(table)["a"], get_cell_positions(table)["e"]) == ((0, 0, expected_span, 1), (3, 0, 1, 1))


@pytest.mark.parametrize(("span", "expected_span"), [("0", 1), ("2", 2), ("2000000000", 2)])
def test_column_span_is_clamped(span, expected_span):
    (table,) = extract_tables(f'<table><tr><td colspan="{span}">a<tr><td>b<td>c</table>', keep_boilerplate=True)
    assert (get_cell_positions(table)["a"], table.n_cols) == ((0, 0, 1, expected_span), 2)


def test_cells_contain_only_visible_text():
    (table,) = extract_tables(
        """<table><tr><th>Item<th>Value<th hidden>Key
        <tr><td style="padding-left:2em">Net<br>sales<td><span style="display:none">0007</span>7<sup>1</sup>
        <tr><td><b>Total</b><td><small class="sortkey">!</small><span class="a">1,2</span><span class="b">00</span>"""
    )
    assert [cell.text for cell in table.cells] == ["Item", "Value", "Net\nsales", "7¹", "Total", "1,200"]
    assert (table.cells[2].indent, table.cells[4].bold, table.cells[5].bold) == (2, True, False)


def test_nested_data_table_follows_its_parent():
    outer, inner = extract_tables(
        f"<table><tr><th>Site<th>Holes<th>Year<tr><td>North<td>{DATA_TABLE}<td>2023<tr><td>South<td>none<td>2024"
    )
    assert list(get_cell_positions(outer)) == ["Site", "Holes", "Year", "North", "2023", "South", "none", "2024"]
    assert "120" in get_cell_positions(inner)


def test_malformed_markup_preserves_words_and_yields_complete_grids():
    tags = ["table", "tr", "td", "td", "th", "thead", "tbody", "tfoot", "caption", "div", "p", "b", "a", "br", "math"]
    tags += ["/table", "/tr", "/td", "/caption", "/div", "/b", "/math"]
    rng = Random(0)
    for _ in range(400):
        words = [f"w{index}" for index in range(rng.randint(1, 40))]
        markup = "".join(
            f"<{rng.choice(tags)} rowspan={rng.randint(0, 3)} colspan={rng.randint(0, 3)}> {word} " for word in words
        )
        actual_words = []
        read_html(markup.encode())
        for item in read_html(markup.encode(), keep_boilerplate=True).items:
            if isinstance(item, Block):
                actual_words += item.text.split()
                continue
            actual_words += " ".join([item.caption or "", *(cell.text for cell in item.cells)]).split()
            assert sum(cell.row_span * cell.col_span for cell in item.cells) == item.n_rows * item.n_cols
        assert sorted(actual_words) == sorted(words), markup


def extract_rows(markup):
    (table,) = extract_tables(markup, keep_boilerplate=True)
    return [[cell.text for cell in table.cells if cell.row == row] for row in range(table.n_rows)]


def test_spacer_and_affix_cells_are_merged_into_one_column_per_number():
    markup = """<table><tr><td><td><td><td><td><td><td><td><td>
    <tr><td><td><td colspan=2>2024<td><td><td colspan=3>Change
    <tr><td>Sales<td>&nbsp;<td>$<td>1,200<td><td><td colspan=2>5<td>%
    <tr><td colspan=9>
    <tr><td>Costs<td><td><td>(700<td>)<td><td colspan=2>(2<td>)%
    <tr><td>Other<td><td>$<td>—<td><td><td colspan=2>1<td>(1)
    <tr><td>Net<td><td>$(<td>500<td>)<td><td colspan=2><td></table>"""
    assert extract_rows(markup) == [
        ["", "2024", "Change"],
        ["Sales", "$1,200", "5%"],
        ["Costs", "(700)", "(2)%"],
        ["Other", "$—", "1⁽¹⁾"],
        ["Net", "$(500)", ""],
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["Item", "Value", "Unit"], ["Cu", "1.2", "%"], ["Zn", "3", "%"]],
        [["Item", "Currency", "Price"], ["Tea", "$", "3"], ["Jam", "£", "2"]],
        [["Cu", "1.2", "%"], ["Au", "3", "g/t"]],
        [["Gain", "1", "(2)"], ["Loss", "3", "(4)"]],
        [["Hole", "Depth", "Remarks"], ["A1", "3", ""]],
    ],
)
def test_data_columns_are_not_merged(rows):
    assert extract_rows(build_table(*rows)) == rows


def test_gap_limit_is_shared_by_all_tables_of_page(monkeypatch):
    monkeypatch.setattr("gridlift.backends.table_builder.MAX_GRID_CELLS", 100)
    ragged = "<table><tr>" + "<th>a" * 10 + "<tr><td>b<td>1" * 8 + "</table>"
    assert len(read_html(ragged.encode(), keep_boilerplate=True).items) == 1
    with pytest.raises(LimitError, match="more than 100 gaps"):
        read_html(ragged.encode() * 2, keep_boilerplate=True)


def test_unit_line_near_table_is_kept():
    rows = "".join(f"<tr><td>Item {n}<td>{n},250<td>{n},100" for n in range(1, 9))
    preceding_lines = (
        "<p>Balance sheet<p><a href='#u'>(Amounts in Thousands Except Per Share Amounts)</a><p>(Unaudited)"
    )
    page = f"<article>{preceding_lines}<table><tr><th>Item<th>2024<th>2023{rows}</table></article>"
    [table] = gridlift.extract(page.encode()).tables
    assert table.columns[1].unit.scale == 1000


def test_table_tags_in_mathml_do_not_add_rows_or_cells():
    markup = "<table><tr><td>a<td><math><tr><td>b</td></tr></math><tr><td>c<td>d</table>"
    (table,) = extract_tables(markup, keep_boilerplate=True)
    assert [(cell.row, cell.text) for cell in table.cells] == [(0, "a"), (0, "b"), (1, "c"), (1, "d")]
