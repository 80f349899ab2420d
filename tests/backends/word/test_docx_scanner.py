"""The scanner reads every serialization of a document alike, and rejects malformed markup."""

import io
import re
import zipfile
from xml.etree import ElementTree

import pytest
from lxml import etree

from gridlift.backends.word.backend import read_word
from gridlift.errors import LimitError, SourceError
from tests.backends.word import documents
from tests.backends.word.documents import (
    make_cell,
    make_content_control,
    make_docx,
    make_paragraph,
    make_property,
    make_row,
    make_run,
    make_table,
    make_text_box,
    read_items,
)

INDENT = '<w:ind w:left="420"/>'
LINK = f'<w:fldSimple w:instr="HYPERLINK &quot;https://example.org&quot;">{make_run("site")}</w:fldSimple>'
BODIES = {
    "runs": make_paragraph(
        make_run("R&amp;D ", "<w:b/>")
        + make_run("&lt;5 &#x4E2D;文 &amp;lt;")
        + make_run("2", make_property("vertAlign", "superscript"))
        + make_run("hidden", "<w:vanish/>")
        + '<w:proofErr w:type="spellStart"/><w:r><w:tab/><w:t>a</w:t><w:tab/></w:r><w:r><w:br w:type="page"/></w:r>'
        + make_run("m", '<w:rFonts w:ascii="Symbol"/><o:extension/>')
    )
    + '<w:p/><w:p w:rsidR="00A1"/><w:p><w:r w:rsidR="00A1"/></w:p><w:sectPr><w:pgSz w:w="1"/></w:sectPr>',
    "table": make_table(
        make_row(make_cell("a", make_property("gridSpan", 2)), "b", properties="<w:tblHeader/>"),
        make_content_control(make_row(make_cell("c", make_property("vMerge", "restart")), "d", "e")),
        make_row(make_cell("", "<w:vMerge/>"), make_cell(make_table(make_row("f", "g")) + "<w:p/>"), "h"),
        make_row(make_cell(make_paragraph("i", INDENT)), properties=make_property("gridBefore", 1)),
        make_row(make_cell(make_paragraph(make_run("j ") + LINK, INDENT))),
    ),
    "text box": make_paragraph(make_run("a") + make_text_box(make_paragraph("b") + "<w:p/>")) + make_paragraph("c"),
}


EXPECTED_ITEMS = {
    "runs": [("paragraph", "R&D <5 中文 &lt;²\ta\t\nμ")],
    "table": [
        [["a|1x2", "b"], ["c|2x1", "d", "e"], ["", "h"], ["", "i", ""], ["j site", "", ""]],
        [["f", "g"]],
    ],
    "text box": [("paragraph", "a"), ("paragraph", "b"), ("paragraph", "c")],
}
SERIALIZERS = {
    "other prefixes": lambda xml: ElementTree.tostring(ElementTree.fromstring(xml)),
    "default namespace": lambda xml: re.sub("(</?)w:", r"\1", xml).replace(
        " xmlns:w=", f' xmlns="{documents.W_NAMESPACE}" xmlns:w='
    ),
    "local prefix": lambda xml: re.sub(
        "<w:t( [^>]*>[^<]*)</w:t>", f'<x:t xmlns:x="{documents.W_NAMESPACE}"\\1</x:t>', xml
    ),
    "indented": lambda xml: etree.tostring(etree.fromstring(xml), pretty_print=True),
    "end tags of empty elements": lambda xml: etree.tostring(etree.fromstring(xml), method="c14n"),
    "single quotes": lambda xml: re.sub('="([^"]*)"', r" = '\1'\n", xml),
    "comments": lambda xml: "<!-- <w:p> -->" + xml.replace("<w:rPr>", "<w:rPr><!-- <w:vanish/> --><?pi <w:b/>?>"),
    "UTF-16": lambda xml: xml.encode("utf-16"),
}


@pytest.mark.parametrize("name", BODIES)
def test_body_gives_expected_items(name):
    assert read_items(make_docx(BODIES[name])) == EXPECTED_ITEMS[name]


@pytest.mark.parametrize("name", SERIALIZERS)
def test_serialization_does_not_affect_result(name):
    for data in (documents.make_report(), *map(make_docx, BODIES.values())):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {part: archive.read(part).decode() for part in archive.namelist()}
        parts |= {part: SERIALIZERS[name](xml) for part, xml in parts.items() if "xmlns:w=" in xml}
        assert read_word(documents.zip_parts(parts)).items == read_word(data).items


def test_fallback_is_skipped_after_choice_with_nested_alternatives():
    def make_alternatives(choice, fallback):
        content = f"<mc:Choice>{choice}</mc:Choice><mc:Fallback>{fallback}</mc:Fallback>"
        return f"<mc:AlternateContent>{content}</mc:AlternateContent>"

    text_box = make_text_box(make_paragraph("boxed"))
    content = make_alternatives(make_alternatives("<o:a/>", "<o:b/>") + text_box, text_box)
    content += make_alternatives("<o:emoji/>", make_run("fallback"))
    assert read_items(make_docx(make_paragraph(content))) == [("paragraph", "fallback"), ("paragraph", "boxed")]


def test_moved_paragraph_takes_no_list_number():
    numbered = documents.make_numbering_property(1)
    moved = make_paragraph(f"<w:moveFrom>{make_run('old')}</w:moveFrom>", numbered + "<w:rPr><w:moveFrom/></w:rPr>")
    data = make_docx(moved + make_paragraph("a", numbered), numbering=documents.NUMBERING)
    assert read_items(data) == [("list", "1. a")]


def test_equation_outside_paragraph_stays_in_its_cell():
    equation = "<w:tc><m:oMathPara><m:oMath><m:r><m:t>34</m:t></m:r></m:oMath></m:oMathPara></w:tc>"
    assert read_items(make_docx(make_table(make_row("12", equation)))) == [[["12", "34"]]]


def test_fallback_without_choice_is_read():
    content = f"<mc:Choice>{make_run('a')}</mc:Choice><mc:Fallback>{make_run('a')}</mc:Fallback>"
    body = "".join(
        f"<mc:AlternateContent>{xml}</mc:AlternateContent>"
        for xml in (content, f"<mc:Fallback>{make_run('b')}</mc:Fallback>")
    )
    assert read_items(make_docx(make_paragraph(body))) == [("paragraph", "ab")]


def test_equations_of_a_group_are_separate_lines_across_a_bookmark():
    first, second = (f"<m:oMath><m:r><m:t>{text}</m:t></m:r></m:oMath>" for text in "12")
    group = f'<m:oMathPara>{first}<w:bookmarkStart w:id="1"/>{second}</m:oMathPara>'
    assert read_items(make_docx(make_paragraph(group))) == [("formula", "1\n2")]


def test_properties_after_a_tracked_change_apply():
    """python-docx appends a new property after the `rPrChange`."""
    properties = "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>" + make_property("vertAlign", "superscript")
    assert read_items(make_docx(make_paragraph(make_run("10") + make_run("3", properties)))) == [("paragraph", "10³")]


def test_consecutive_groups_of_properties_are_combined():
    cell = make_cell("a", make_property("gridSpan", 2) + "</w:tcPr><w:tcPr><w:noWrap/>")
    row = make_row(cell, properties=make_property("gridBefore", 1) + "</w:trPr><w:trPr><w:cantSplit/>")
    levels = "</w:pPr><w:pPr>".join(documents.make_numbering_property(1, depth) for depth in (0, 1))
    data = make_docx(make_table(row, make_row(*"bcd")) + make_paragraph("e", levels), numbering=documents.NUMBERING)
    assert read_items(data) == [[["", "a|1x2"], ["b", "c", "d"]], ("list", "1.a) e")]


def test_line_break_and_tab_within_text_element_are_read():
    body = make_paragraph(make_run("1<w:br/>2&amp;<w:tab />3") + make_run("4<w:br/>5", "<w:vanish/>") + make_run("!"))
    assert read_items(make_docx(body)) == [("paragraph", "1\n2&\t3!")]


@pytest.mark.parametrize(
    "content", ["<w:pPr><w:rPr><w:vanish/></w:rPr></w:pPr>", "</w:style><w:style><w:rPr><w:vanish/></w:rPr>"]
)
def test_style_ignores_properties_of_paragraph_mark_and_of_next_style_without_id(content):
    styles = f'<w:style w:styleId="a">{content}</w:style>'
    data = make_docx(make_paragraph("text", make_property("pStyle", "a")), styles=styles)
    assert read_items(data) == [("paragraph", "text")]


def test_markup_in_comment_is_not_read():
    body = make_paragraph("a") + f"<!-- {make_paragraph('b')} -->" + make_paragraph(make_run("c<!-- </w:p> -->d"))
    assert [block.text for block in read_word(make_docx(body)).items] == ["a", "cd"]


@pytest.mark.parametrize(
    "body",
    [
        *("<w:tbl><w:tr></w:tbl>", "<w:p>", "<w:p><w:pPr></w:p>", "</w:txbxContent><w:p/>"),
        f"<w:p><w:pPr>{make_run('lost')}</w:p>{make_paragraph('b')}",
        *map(make_paragraph, ["&undefined;", "1 < 2", "<w:r <w:t>12</w:t></w:r>", "<w:r>w:t>12</w:t></w:r>"]),
    ],
)
def test_malformed_body_is_rejected(body):
    with pytest.raises(SourceError):
        read_word(make_docx(body))


@pytest.mark.parametrize("tags", [["w:tbl", "w:tr", "w:tc"], ["w:p", "w:txbxContent"], ["mc:Choice"]])
def test_deep_nesting_is_rejected(tags):
    start_tags, end_tags = "".join(f"<{tag}>" for tag in tags), "".join(f"</{tag}>" for tag in reversed(tags))
    with pytest.raises(LimitError, match="nested"):
        read_word(make_docx(start_tags * 5000 + end_tags * 5000))


def test_list_style_without_numbering_is_paragraph():
    style = f'<w:style w:type="paragraph" w:styleId="Bullet">{make_property("name", "List Bullet")}</w:style>'
    in_style, no_number = make_property("pStyle", "Bullet"), f"<w:numPr>{make_property('numId', 0)}</w:numPr>"
    body = make_paragraph("item", in_style) + make_paragraph("text", in_style + no_number)
    blocks = read_word(make_docx(body, styles=style)).items
    assert [(block.kind, block.list_level) for block in blocks] == [("list", 1), ("paragraph", None)]
