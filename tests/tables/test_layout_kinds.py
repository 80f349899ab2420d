"""One generated page for each kind of layout that the networks or the rules around them must get right."""

import pytest

from tests.backends.pdf.drawing import SALES, Drawing, extract_text_grids


def draw_rows(drawing, rows, xs, top=200, pitch=16, size=10):
    """Draw `rows` cell by cell. A negative x is the right edge of a right-aligned column."""
    for row, texts in enumerate(rows):
        for x, text in zip(xs, texts, strict=True):
            if text:
                drawing.draw_text(abs(x), top + pitch * row, text, size, align_right=x < 0)


def make_drawing():
    drawing = Drawing()
    drawing.draw_paragraph(110)
    return drawing


def test_sparse_columns_without_rulings_between_them_are_separate():
    rows = [
        ["Property", "Low", "Nominal", "High", "Unit"],
        ["Bore", "", "", "42", "mm"],
        ["Stroke", "8", "", "9.5", "mm"],
        ["Flow", "", "14", "20", "L/h"],
        ["Delay", "", "250", "", "ms"],
        ["Pressure", "-5", "", "60", "kPa"],
    ]
    drawing = make_drawing()
    drawing.draw_table(rows, width=70, col_rulings=(0, 1, 4, 5))
    assert extract_text_grids(drawing) == [rows]


def test_right_aligned_column_is_separate_from_abutting_left_aligned_column():
    names = ["Pine board", "Hinge", "Door handle", "Varnish", "Dowel pack"]
    rows = [["POS", "ARTICLE", "NET", "GROSS"]]
    rows += [[str(index), name, f"{7 * index}.50", f"{9 * index}.20"] for index, name in enumerate(names, 1)]
    drawing = make_drawing()
    draw_rows(drawing, rows, (-110, 112.5, -350, -450), pitch=18)
    drawing.draw_line(72, 205, 452, 205)
    assert extract_text_grids(drawing) == [rows]


def test_numbers_are_separate_where_wide_figure_closes_gutter():
    rows = [
        ["Route", "Plan", "Actual", "Var", "Stops"],
        ["Coast", "12", "15", "25.0", "31"],
        ["Ridge", "4", "2", "-50.0", "8"],
        ["Valley", "310", "295", "-4.8", "112"],
        ["Total", "1,326", "1,312", "-101.25", "151"],
        ["Relief", "60", "66", "10.0", "19"],
    ]
    drawing = make_drawing()
    draw_rows(drawing, rows, (72, -170, -220, -254.5, -310), pitch=13)
    assert extract_text_grids(drawing) == [rows]


@pytest.mark.parametrize("width", [28.5, 30, 32])
def test_headers_that_touch_stay_in_their_columns(width):
    rows = [["Lane", "2022", "2023", "% Var"], ["East", "310", "295", "-4.8"], ["West", "800", "10", "-100.0"]]
    rows += [["North", "66", "71", "7.6"], ["South", "540", "418", "-22.6"], ["Centre", "12", "15", "25.0"]]
    drawing = make_drawing()
    draw_rows(drawing, rows, (72, -150, -195, -195 - width), pitch=14)
    assert extract_text_grids(drawing) == [rows]


def test_entry_with_amounts_on_its_last_line_is_one_row():
    entries = [
        ("03 May", ["Brought forward"], "", "", "980.00"),
        ("05 May", ["Card purchase", "Mill Street Books", "Ref 70113"], "24.00", "", "956.00"),
        ("08 May", ["Salary", "Harbour Trust"], "", "1,400.00", "2,356.00"),
        ("11 May", ["Cash machine"], "50.00", "", "2,306.00"),
        ("14 May", ["Direct debit", "Valley Power"], "61.30", "", "2,244.70"),
    ]
    header, xs, y = ["Date", "Details", "Debit", "Credit", "Balance"], (72, 130, -350, -420, -500), 220
    drawing = make_drawing()
    draw_rows(drawing, [header], xs, size=9)
    drawing.draw_line(72, 205, 500, 205)
    for date, lines, *amounts in entries:
        drawing.draw_text(72, y, date, 9)
        draw_rows(drawing, [[line] for line in lines], xs[1:2], y, 11, 9)
        y += 11 * len(lines) + 4
        draw_rows(drawing, [amounts], xs[2:], y - 15, size=9)
    assert extract_text_grids(drawing) == [
        [header, *([date, " ".join(lines), *rest] for date, lines, *rest in entries)]
    ]


def test_unruled_tables_side_by_side_are_separate():
    tables = [SALES, SALES[:4]]
    drawing = make_drawing()
    for left, title, rows in zip((50, 315), ("Retail", "Wholesale"), tables, strict=True):
        drawing.draw_text(left, 194, title, 12, "Helvetica-Bold")
        drawing.draw_table(rows, left=left, width=60, height=16, row_rulings=(1,), col_rulings=())
    assert extract_text_grids(drawing) == tables


def test_ruled_table_continues_after_blank_row():
    drawing = make_drawing()
    drawing.draw_table(SALES[:3])
    drawing.draw_table(SALES[3:], top=280)
    assert extract_text_grids(drawing, stitch=False) == [SALES]


def test_ruled_table_with_own_header_is_separate_after_blank_row():
    years = [["Item", "2022", "2023", "2024"], ["Rent", "410", "425", "440"]]
    drawing = make_drawing()
    drawing.draw_table(SALES[:3])
    drawing.draw_table(years, top=280)
    assert extract_text_grids(drawing) == [SALES[:3], years]


def test_tall_row_between_ruling_lines_is_one_row():
    rows = [["Plan", "Family"], ["Term", "12 months"], ["Renewal", "Automatic"], ["Deposit", "None"]]
    label = ["Annual charge", "for two adults and two children", "who visit twice a week"]
    charges = ["Pool - 180", "Gym - 240", "Courts - 95", "Locker - 20", "All facilities - 535"]
    drawing = make_drawing()
    draw_rows(drawing, rows[:2], (72, 300), pitch=18)
    for y, line in zip((240, 261, 272), label, strict=True):
        drawing.draw_text(72, y, line)
    draw_rows(drawing, [[line] for line in charges], (300,), 236, 14)
    draw_rows(drawing, rows[2:], (72, 300), 310, 18)
    for y in (187, 205, 223, 297, 315, 333):
        drawing.draw_line(70, y, 480, y)
    drawing.draw_text(72, 346, "Notice")
    drawing.draw_text(300, 346, "30 days")
    expected = [*rows[:2], [" ".join(label), " ".join(charges)], *rows[2:], ["Notice", "30 days"]]
    assert extract_text_grids(drawing) == [expected]


def test_overflowing_text_stays_in_its_cell():
    rows = [["Part", "Count", "Cost"], ["Stainless hose clamp 12 to 20 mm wide", "7300", "0.45"], ["Nut", "15", "0.10"]]
    drawing = make_drawing()
    drawing.draw_table([[""] * 3] * 3, width=130)
    draw_rows(drawing, rows, (77, 207, -457), 213, 20)
    assert extract_text_grids(drawing) == [rows]


def test_nested_table_close_to_cell_borders_is_separate():
    inner, outer = (
        [["Age", "Rate"], ["18", "1.5"], ["65", "0.5"]],
        [["Clause", "Terms"], ["Bonus", ""], ["Notice", "None"]],
    )
    drawing = make_drawing()
    drawing.draw_table(outer, width=200, height=90)
    drawing.draw_table(inner, top=305, left=274, width=98)
    assert sorted(extract_text_grids(drawing)) == [inner, outer]


def test_ruled_row_of_wrapped_numbers_is_not_split():
    rows = [
        ["单位", "期初", "增加", "期末"],
        ["东港渡轮\n码头经营\n有限公司", "3,150,000\n.00", "-608,214.\n52", "2,541,785\n.48"],
        ["合计", "3,150,000\n.00", "-608,214.\n52", "2,541,785\n.48"],
    ]
    drawing = make_drawing()
    drawing.draw_table(rows, width=56, height=44)
    assert extract_text_grids(drawing) == [[[text.replace("\n", "") for text in row] for row in rows]]


@pytest.mark.parametrize(
    "body",
    [
        [["North", "0.91", "0.49"], ["South", "0.81", "0.89"]],
        [["Granite", "Igneous", "Coarse"], ["Shale", "Sedimentary", "Fine"], ["Slate", "Metamorphic", "Fine"]],
        [["北京", "10万元", "48万元"], ["武汉", "80万元", "65万元"]],
    ],
    ids=["numbers", "words", "numbers with units"],
)
def test_unruled_rows_that_are_written_column_by_column_are_separate(body):
    header = ["Name", "First", "Second"]
    drawing = make_drawing()
    drawing.draw_table([header] + [[""] * 3] * len(body), row_rulings=(0, 1, len(body) + 1))
    for column, x in zip(zip(*body, strict=True), (77, -267, -367), strict=True):
        draw_rows(drawing, [[text] for text in column], (x,), 233, 20)
    assert extract_text_grids(drawing) == [[header, *body]]


def test_ruled_table_with_wrapped_text_does_not_need_table_network(monkeypatch):
    rows = [["Name of the\nsubsidiary", "Place of\nregistration", "Share"], ["Harbor\nFerries", "Port\nEllen", "51%"]]
    drawing = make_drawing()
    drawing.draw_table(rows, height=32)
    monkeypatch.delattr("gridlift.tables.ruled_structure.predict_structure")
    assert extract_text_grids(drawing) == [[[text.replace("\n", " ") for text in row] for row in rows]]


@pytest.mark.parametrize("rulings", [{}, {"row_rulings": (0, 1, 4), "col_rulings": ()}], ids=["grid", "three lines"])
def test_standard_errors_have_rows_of_their_own(rulings):
    rows = [
        ["Variable", "(1)", "(2)"],
        ["Income", "0.412***\n(0.051)", "0.388**\n(0.160)"],
        ["Age", "-0.020\n(0.018)", "-0.031*\n(0.017)"],
        ["N", "1,204", "1,204"],
    ]
    drawing = make_drawing()
    drawing.draw_table(rows, height=30, **rulings)
    assert extract_text_grids(drawing)[0][1:5] == [
        ["Income", "0.412***", "0.388**"],
        ["", "(0.051)", "(0.160)"],
        ["Age", "-0.020", "-0.031*"],
        ["", "(0.018)", "(0.017)"],
    ]


def test_contents_page_without_leaders_is_not_table():
    titles = [
        "Business",
        "Risk factors",
        "Properties",
        "Legal proceedings",
        "Market for equity",
        "Financial statements",
    ]
    drawing = Drawing()
    drawing.draw_text(240, 120, "TABLE OF CONTENTS", 12, "Helvetica-Bold")
    drawing.draw_text(500, 180, "Page", align_right=True)
    draw_rows(drawing, [[f"Item {i}.", title, str(1 + i * i)] for i, title in enumerate(titles, 1)], (72, 130, -500))
    document = drawing.extract_document()
    assert document.tables == []
    assert "Item 2. Risk factors 5" in " ".join(document.text.split())
