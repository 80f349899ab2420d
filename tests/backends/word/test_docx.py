import subprocess
import sys

import pytest

import gridlift
from gridlift.backends.word.backend import read_word
from tests.backends.word import documents
from tests.backends.word.documents import (
    make_cell,
    make_content_control,
    make_docx,
    make_numbering_property,
    make_paragraph,
    make_property,
    make_row,
    make_run,
    make_table,
    make_text_box,
    read_items,
)


def test_report_items_match_expected():
    assert read_items(documents.make_report()) == documents.EXPECTED_REPORT_ITEMS


def test_extract_parses_values_without_importing_numpy_or_pandas(tmp_path):
    (path := tmp_path / "misnamed.doc").write_bytes(documents.make_report())
    table = gridlift.extract(path).tables[0]
    assert table.caption == "Table 1"
    assert next(cell.value for cell in table.cells if cell.text == "12") == 12
    script = "import sys, gridlift; gridlift.extract(sys.argv[1]); print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "set()"


def test_merged_and_skipped_cells():
    table = make_table(
        make_row(
            make_cell("a", make_property("hMerge", "restart")),
            make_cell("", "<w:hMerge/>"),
            make_cell("b", make_property("vMerge", "restart")),
        ),
        make_row(
            "c", make_cell("covered", make_property("vMerge", "continue")), properties=make_property("gridBefore", 1)
        ),
        make_row(make_cell("nothing above", "<w:vMerge/>"), "d"),
    )
    assert read_items(make_docx(table)) == [[["a|1x2", "b|2x1"], ["", "c"], ["nothing above", "d", ""]]]


def test_content_controls_are_unwrapped():
    table = make_table(
        make_content_control(make_row("a", make_content_control(make_cell("b")))),
        make_row(
            make_cell(make_content_control(make_run("c"))), f"<w:tc>{make_content_control(make_paragraph('d'))}</w:tc>"
        ),
    )
    assert read_items(make_docx(make_content_control(table))) == [[["a", "b"], ["c", "d"]]]


def test_tracked_changes_are_accepted():
    old_span = f"<w:tcPrChange><w:tcPr>{make_property('gridSpan', 2)}</w:tcPr></w:tcPrChange>"
    table = make_table(
        make_row("gone", "too", properties="<w:del/>"),
        make_row(make_cell("a", old_span), make_cell("x", "<w:cellDel/>"), "b"),
    )
    moved = (
        f"<w:moveFrom>{make_run('old')}</w:moveFrom><w:moveTo>{make_run('new')}</w:moveTo>"
        f"<w:del>{make_text_box(make_paragraph('x'))}</w:del>"
    )
    assert read_items(make_docx(make_paragraph("one ", "<w:rPr><w:del/></w:rPr>") + make_paragraph(moved) + table)) == [
        ("paragraph", "one new"),
        [["a", "b"]],
    ]


def test_text_boxes_follow_anchor_paragraph_without_duplicates():
    text_box_xml = make_text_box(make_table(make_row("a", "b")))
    alternate_content = (
        f"<mc:AlternateContent><mc:Choice>{text_box_xml}</mc:Choice>"
        f"<mc:Fallback>{text_box_xml}</mc:Fallback></mc:AlternateContent>"
    )
    assert read_items(
        make_docx(
            make_paragraph(
                make_run("be") + alternate_content + make_run("fore") + make_text_box(make_paragraph("second"))
            )
        )
    ) == [
        ("paragraph", "before"),
        [["a", "b"]],
        ("paragraph", "second"),
    ]


def test_header_rows_bold_and_indent_are_read():
    header_row = make_row(
        make_cell(make_run("Item", "<w:b/>")),
        make_cell(make_run("A", "<w:b/>") + make_run("B")),
        properties="<w:tblHeader/>",
    )
    body_row = make_row(
        make_cell(make_paragraph("of which", '<w:ind w:left="420"/>')),
        make_cell(make_run("\u3000其中", make_property("b", 0))),
    )
    (table,) = read_word(make_docx(make_table(header_row, body_row))).items
    assert table.header_rows == 1
    assert [(cell.bold, cell.indent) for cell in table.cells] == [(True, 0), (False, 0), (False, 2), (False, 1)]


def test_headings_and_title_do_not_depend_on_style_ids():
    derived = f'<w:style w:styleId="a3">{make_property("name", "章")}{make_property("basedOn", "heading1")}</w:style>'
    body = (
        make_paragraph("Name", make_property("pStyle", "Title"))
        + make_paragraph("A", make_property("pStyle", "a3"))
        + make_paragraph("B", make_property("outlineLvl", 2))
    )
    content = read_word(make_docx(body, styles=documents.STYLES + derived))
    assert (content.title, [block.level for block in content.items]) == ("Name", [1, 1, 3])


def test_list_labels_are_computed():
    body = "".join(
        make_paragraph("x", make_numbering_property(*list_and_level))
        for list_and_level in [(1, 0), (1, 1), (1, 0), (1, 1), (4, 0), (4, 0), *[(3, 0)] * 11]
    )
    *blocks, table = read_items(
        make_docx(
            body + make_table(make_row(make_cell(make_paragraph("", make_numbering_property(1))), "y")),
            numbering=documents.NUMBERING,
        )
    )
    labels = [text.split()[0] for _, text in blocks]
    assert labels[:7] + labels[-2:] == ["1.", "1.a)", "2.", "2.a)", "7.", "8.", "第一章", "第十章", "第十一章"]
    assert table == [["9.", "y"]]


def test_list_level_without_restart_continues_across_chapters():
    def make_level(depth, pattern, properties=""):
        level_format = (
            make_property("start", 1)
            + make_property("numFmt", "chineseCountingThousand")
            + make_property("lvlText", pattern)
        )
        return f'<w:lvl w:ilvl="{depth}">{level_format}{properties}</w:lvl>'

    levels = make_level(0, "第%1章") + make_level(1, "第%2条", make_property("lvlRestart", 0))
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum><w:num w:numId="1"/>'
    body = (
        make_paragraph("x", make_numbering_property(1)) + make_paragraph("x", make_numbering_property(1, 1)) * 60
    ) * 2
    articles = [text[1:-3] for _, text in read_items(make_docx(body, numbering=numbering)) if "条" in text]
    assert [articles[n - 1] for n in (10, 61, 100, 101, 110, 120)] == [
        "十",
        "六十一",
        "一百",
        "一百零一",
        "一百一十",
        "一百二十",
    ]


def test_styles_combine_as_in_word():
    def make_style(kind, name, properties, base=""):
        attributes = f'w:type="{kind}" w:styleId="{name}"'
        return f"<w:style {attributes}>{make_property('basedOn', base)}<w:rPr>{properties}</w:rPr></w:style>"

    styles = (
        make_style("character", "Mark", make_property("vertAlign", "superscript"))
        + make_style("paragraph", "Misbased", "", base="Mark")
        + make_style("character", "Greek", '<w:rFonts w:ascii="Symbol"/>')
        + make_style("paragraph", "Head", "<w:b/>")
        + make_style("character", "Strong", "<w:b/>")
    )
    body = make_paragraph("In 2019, all", make_property("pStyle", "Misbased")) + make_paragraph(
        make_run("a", make_property("rStyle", "Greek")) + make_run("-iron")
    )
    assert read_items(make_docx(body, styles=styles)) == [("paragraph", "In 2019, all"), ("paragraph", "α-iron")]
    cells = [
        make_cell(make_paragraph(make_run("x", properties), make_property("pStyle", "Head")))
        for properties in ("", make_property("rStyle", "Strong"))
    ]
    [table] = read_word(make_docx(make_table(make_row(*cells)), styles=styles)).items
    assert [cell.bold for cell in table.cells] == [True, False]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (make_run("1") + make_run("st", make_property("vertAlign", "superscript")), "1st"),
        (make_run("5") + make_run("2", make_property("vertAlign", "superscript")), "5²"),
        (
            make_run("\uf0b1", '<w:rFonts w:ascii="Symbol"/>') + make_run("\uf0fc", '<w:rFonts w:ascii="Wingdings"/>'),
            "±✓",
        ),
        ("<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>", "☒"),
        (
            f"<w:r><w:ddList>{make_property('result', 1)}{make_property('listEntry', 'No')}"
            f"{make_property('listEntry', 'Yes')}</w:ddList></w:r>",
            "Yes",
        ),
        (
            f"<w:r><w:ruby><w:rt>{make_run('kuàng')}</w:rt><w:rubyBase>{make_run('矿')}</w:rubyBase></w:ruby></w:r>",
            "矿",
        ),
        ("<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:noBreakHyphen/><w:t>1</w:t></w:r>", "a\tb\n-1"),
        (make_run("5 ") + make_run("m", '<w:rFonts w:cs="Symbol" w:ascii="Symbol"/>') + make_run("g"), "5 μg"),
        (make_run("R", '<w:rFonts w:hAnsi="Wingdings 2"/>') + make_run("R", '<w:rFonts w:ascii="Arial"/>'), "☑R"),
        (make_run('<![CDATA[<w:sz w:val="1"/>]]>'), '<w:sz w:val="1"/>'),
        ('<w:r w:rsidR="00000001" xmlns:x="abcdefgh"><x:note/><w:t>a</w:t></w:r>', "a"),
    ],
)
def test_run_text_matches_rendered_text(content, expected):
    assert read_items(make_docx(make_paragraph(content))) == [("paragraph", expected)]


def test_included_file_is_inlined_and_embedded_spreadsheet_is_reported():
    spreadsheet = '<w:r><w:object><o:OLEObject ProgID="Excel.Sheet.12"/></w:object></w:r>'
    data = make_docx(
        make_paragraph("a") + '<w:altChunk r:id="aFChunk"/>' + make_paragraph(spreadsheet),
        included=make_docx(make_table(make_row("b", "c"))),
    )
    assert read_items(data) == [("paragraph", "a"), [["b", "c"]]]
    assert "embedded spreadsheet" in read_word(data).failures[0].reason


def test_strict_flat_and_2003_xml_give_same_items():
    body = make_paragraph("a") + make_table(make_row(make_cell("b", make_property("gridSpan", 2))), make_row("c", "d"))
    parts = documents.make_parts(body)
    strict = {
        k: v.replace(documents.W_NAMESPACE, "http://purl.oclc.org/ooxml/wordprocessingml/main")
        for k, v in parts.items()
    }
    flat = "".join(f'<pkg:part pkg:name="/{k}"><pkg:xmlData>{v}</pkg:xmlData></pkg:part>' for k, v in parts.items())
    flat = f'<pkg:package xmlns:pkg="http://schemas.microsoft.com/office/2006/xmlPackage">{flat}</pkg:package>'
    word_2003 = 'xmlns:w="http://schemas.microsoft.com/office/word/2003/wordml"'
    word_2003 = f'\ufeff<?xml version="1.0"?><w:wordDocument {word_2003}><w:body>{body}</w:body></w:wordDocument>'
    for data in (documents.zip_parts(strict), flat.encode(), word_2003.encode()):
        assert read_items(data) == [("paragraph", "a"), [["b|1x2"], ["c", "d"]]]


DRAWING_NAMESPACE = "http://schemas.openxmlformats.org/drawingml/2006"


def test_chart_and_smart_art_text_is_extracted():
    def make_points(*values):
        return "".join(f'<pt idx="{index}"><v>{value}</v></pt>' for index, value in enumerate(values) if value)

    series = f"<tx>{make_points('Cu')}</tx><cat>{make_points('A1', 'B2', 'C3')}</cat>"
    series += f"<val>{make_points('4.4000000000000004', '', '7')}</val>"
    chart = f"<title><p><r><t>Gra</t></r><r><t>des</t></r></p></title><ser>{series}</ser>"
    shapes = "".join(f"<pt><t><p><r><t>{text}</t></r></p></t></pt>" for text in ("", "Drill", "Assay"))
    body = make_table(
        make_row("a", make_cell(make_paragraph(f'<w:r><chart xmlns="{DRAWING_NAMESPACE}/chart" r:id="chart"/></w:r>')))
    )
    body += make_paragraph(
        f'<w:r><relIds xmlns="{DRAWING_NAMESPACE}/diagram" r:dm="diagramData"/></w:r>'
    ) + make_paragraph("End")
    data = make_docx(body, chart=chart, diagramData=f"<ptLst>{shapes}</ptLst>")
    assert read_items(data) == [
        [["a", ""]],
        ("figure", "Grades\nCu: A1 = 4.4; C3 = 7"),
        *(("list", "Drill"), ("list", "Assay"), ("paragraph", "End")),
    ]
    assert read_word(data).failures == []


def test_unsupported_objects_are_counted_by_type():
    prog_ids = ["Equation.3", "PBrush", "Equation.DSMT4", "Visio.Drawing.11"]
    body = "".join(
        make_paragraph(f'<w:r><w:object><o:OLEObject ProgID="{name}"/></w:object></w:r>') for name in prog_ids
    )
    body += make_paragraph(f'<w:r><chart xmlns="{DRAWING_NAMESPACE}/chart" r:id="missing"/></w:r>')
    assert [failure.reason.partition(";")[0] for failure in read_word(make_docx(body)).failures] == [
        "2 Equation Editor or MathType formulas were not read",
        "1 embedded Visio object was not read",
        "1 chart was not read",
    ]
