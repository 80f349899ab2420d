import base64
from email.message import EmailMessage

import pytest

from gridlift.backends.html.backend import HtmlBackend, read_html
from gridlift.backends.word.backend import WordBackend
from gridlift.datamodel.table import Table

PROSE = "<p>The survey team finished mapping the northern ridge on Friday, two weeks ahead of its schedule.</p>"
MATHML = "<math><msup><mn>10</mn><mn>5</mn></msup></math>"


def make_page(content, head=""):
    other_prose = PROSE.replace("northern ridge", "valley floor")
    return f"<html><head>{head}</head><body><article>{PROSE}{content}{other_prose}</article></body></html>".encode()


def read_items(content, head=""):
    return read_html(make_page(content, head)).items[1:-1]


def list_inlines(block):
    return [(inline.kind, block.text[inline.start : inline.end], inline.target) for inline in block.inlines]


def get_rows(table: Table):
    return [[cell.text for cell in table.cells if cell.row == row] for row in range(table.n_rows)]


@pytest.mark.parametrize(
    ("content", "css", "expected"),
    [
        ("<del>49</del><ins>39</ins>", "", "39"),
        ('<span style="text-decoration: line-through">300</span>250', "", "250"),
        ('<span class="was">300</span>250', "p{color:red}td .was{text-decoration:line-through}", "250"),
        ('<span class="was">3</span>50', "@media print{.was{text-decoration:line-through}}", "350"),
        ('10<span class="c4">-3</span>', "/* x */.c4{vertical-align:super}", "10⁻³"),
        ('<span class="key">0005</span>$5', ".key{display:none}", "$5"),
        ('<span class="wide">1,2</span>50', ".wide{display:none}@media screen{.wide{display:inline}}", "1,250"),
        ('<span class="late">7</span>', ".late{display:none}", "7"),
        ('<span style="display:block">31</span>2', "", "31\n2"),
        ('31<small class="rank">2</small>', ".rank{display:block}", "31\n2"),
        ('<div class="flex flex-col"><span>31</span><span>2</span></div>', "", "31\n2"),
        ('<div style="display:flex;flex-direction:column"><span>31</span><span>2</span></div>', "", "31\n2"),
        ("45<sub>2</sub>", "", "45₂"),
        ("1<sup>3</sup>/<sub>4</sub>", "", "1 3/4"),
        ("<sup>11</sup>⁄<sub>16</sub>", "", "11/16"),
        (
            '2<span><span class="num">1</span><span class="sr-only">/</span><span class="den">2</span></span>',
            "",
            "2 1/2",
        ),
        (MATHML, "", "10⁵"),
        ('<img src="a.png" alt="Yes">', "", "Yes"),
        ('<img src="/i/tick.png" alt="tick.png">', "", "✓"),
        ('<img src="spacer.gif" alt="spacer">', "", ""),
        ("<svg><title>Included</title><path/></svg>", "", "Included"),
        ('<i class="icon"></i><span class="sr-only">No</span>', "", "No"),
        ('<i class="fa fa-times"></i>', "", "✗"),
        ('<span class="no-wrap"></span>', "", ""),
        ('<input type="checkbox" checked>', "", "☒"),
        ('<input type="radio">Yes <input type="radio" checked>No', "", "☐ Yes ☒ No"),
        ("log<sub>10</sub>100", "", "log₁₀100"),
        ('<input value="12">', "", "12"),
    ],
)
def test_cell_text_matches_displayed_text(content, css, expected):
    markup = f"<table><tr><th>Hole<th>Depth<tr><td>A1<td>{content}<tr><td>B2<td>95<tr><td>C3<td>80</table>"
    (table,) = read_items(markup, f"<style>{css}</style>")
    assert get_rows(table)[1] == ["A1", expected]


@pytest.mark.parametrize("attribute", ['style="text-decoration:line-through"', 'class="line-through"', 'class="was"'])
def test_struck_cell_keeps_its_column(attribute):
    markup = f"<table><tr><th>Plan<th>Was<th>Now<tr><td>A<td {attribute}>49<td>39<tr><td>B<td>20<td>18</table>"
    (table,) = read_items(markup, "<style>.was{text-decoration:line-through}</style>")
    assert get_rows(table)[1] == ["A", "", "39"]


def test_cited_footnote_is_main_text():
    citation = PROSE.replace("Friday,", 'Monday,<sup><a href="#n">1</a></sup>')
    page = make_page(citation).replace(b"</body>", b'<footer><p id="n">Ibid.</p><p>Contact</p></footer>')
    assert [block.text for block in read_html(page).items if block.kind != "paragraph"] == ["Ibid."]


def test_aria_table_keeps_spans_and_column_indices():
    rows = [
        '<b role="columnheader">Depot</b><b role="columnheader" aria-colspan="2">Fleet</b>',
        '<i role="rowheader">North</i><i role="gridcell">14</i><i role="gridcell">3</i>',
        '<i role="rowheader">South</i><i role="gridcell" aria-colindex="3">6</i>',
    ]
    row_markup = "".join(f'<div role="row">{row}</div>' for row in rows)
    (table,) = read_items(f'<div role="grid"><div role="rowgroup">{row_markup}</div></div>')
    assert get_rows(table) == [["Depot", "Fleet"], ["North", "14", "3"], ["South", "", "6"]]
    assert table.header_rows == 1


def test_inline_offsets_survive_white_space_and_list_markers():
    item = 'a  a <b> a\n<i>b</i></b> <a href="../x">c <code>d</code></a><br>'
    item += 'H<sub>2</sub>O 2<sup>nd</sup> <a href="#">e</a>'
    page = make_page(f"<ol><li>{item}</li></ol>", '<link rel="canonical" href="https://a.test/b/c">')
    block = read_html(page, keep_boilerplate=True).items[1]
    assert block.text == "1. a a a b c d\nH2O 2nd e"
    assert block.inlines[0].start == 7
    assert list_inlines(block) == [
        ("bold", "a b", None),
        ("italic", "b", None),
        ("link", "c d", "https://a.test/x"),
        ("code", "d", None),
        ("subscript", "2", None),
        ("superscript", "nd", None),
    ]


def test_lists_keep_their_depth():
    markup = "<ul><li><p>a</p><p>b</p><ol><li>c</ol><li>d</ul><blockquote>e</blockquote>"
    blocks = read_html(make_page(markup), keep_boilerplate=True).items[1:-1]
    assert [(block.kind, block.text, block.list_level, block.role) for block in blocks] == [
        ("list", "a", 1, None),
        ("paragraph", "b", 1, None),
        ("list", "1. c", 2, None),
        ("list", "d", 1, None),
        ("paragraph", "e", None, "quote"),
    ]


def test_short_definition_list_is_main_text():
    blocks = read_items("<dl><dt>retry<dd><dl><dt>count<dd>Attempts.</dl><dt>quiet<dd>No log.</dl>")
    assert [(block.text, block.role, block.list_level) for block in blocks][:3] == [
        ("retry", "term", 1),
        ("count", "term", 2),
        ("Attempts.", "definition", 2),
    ]


@pytest.mark.parametrize(
    "markup",
    [
        '<pre><span class="linenos">1</span>5 + n\n<span class="linenos">2</span>  go()</pre>',
        "<table><tr><td><pre>1\n2</pre><td><pre>5 + n\n  go()</pre></table>",
        '<table><tr><td class="gutter"><div>1</div><div>2</div>'
        '<td class="code"><div>5 + n</div><div>&nbsp; go()</div></table>',
        '<table><tr><td class="blob-num">7<td class="blob-code">5 + n<tr><td class="blob-num">8<td>  go()</table>',
        '<pre class="line-numbers"><div>5 + n</div><div>  go()</div><ul class="pre-numbering"><li>1<li>2</ul></pre>',
    ],
)
def test_code_block_has_no_line_numbers(markup):
    assert [(block.text, block.font) for block in read_items(markup)] == [("5 + n\n  go()", "monospace")]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f'<span class="mwe-math-element"><span style="display:none">{MATHML}</span><img src="a.svg"></span>', "10⁵"),
        (f'<span class="katex"><span>{MATHML}</span><span class="katex-html">105</span></span>', "10⁵"),
        ('<span class="MathJax_Preview">105</span><script type="math/tex">10^{5}</script>', "10^{5}"),
        ('<img class="latex" src="a.png" alt="10^{5}">', "10^{5}"),
    ],
)
def test_rendered_equation_is_read_once(markup, text):
    sentence, equation = read_items(f"<p>A sample that holds more than {markup} cells is diluted.</p><p>{markup}</p>")
    assert sentence.text == f"A sample that holds more than {text} cells is diluted."
    assert list_inlines(sentence) == [("math", text, "10^{5}")]
    assert equation.kind == "formula"


@pytest.mark.parametrize(
    "notes", ['<ol><li id="n1">In grams.</li></ol>', '<p><a name="n1" href="#r1">[1]</a> In grams.</p>']
)
def test_footnote_is_paired_with_its_reference(notes):
    page = f'<p>Gold<sup><a id="r1" href="#n1">1</a></sup> and tin<sup><a href="#none">2</a></sup></p>{notes}'
    paragraph, note = read_html(page.encode(), keep_boilerplate=True).items
    assert list_inlines(paragraph) == [("footnote_reference", "¹", "1"), ("superscript", "²", None)]
    assert (note.kind, note.role, note.label) == ("note", "footnote", "1")
    assert note.text[note.inlines[0].end :] == " In grams."


def test_figures_exclude_icons_and_embedded_image_is_readable():
    image = bytes(range(256)) * 2
    markup = f'<p><img src="data:image/png;base64,{base64.b64encode(image).decode()}" alt="Map"></p>'
    markup += '<img src="dot.png" width="16"><img src="blank.gif" data-src="https://a.test/core.jpg">'
    page = make_page(markup)
    embedded, remote = HtmlBackend(page).read_content().items[1:-1]
    assert (embedded.kind, embedded.text, embedded.label) == ("figure", "", "Map")
    assert HtmlBackend(page).read_image(embedded.image) == image
    assert remote.image == "https://a.test/core.jpg"
    assert HtmlBackend(page).read_image(remote.image) is None


def test_image_after_invisible_text_is_figure():
    assert read_html('<p>\u200b<img src="a.png">'.encode()).items[0].image == "a.png"


def test_mht_image_is_readable():
    message = EmailMessage()
    message.set_content(make_page('<img src="files/a.png">').decode(), subtype="html")
    message["Content-Location"] = "file:///C:/report.htm"
    message.add_related(b"pixels", "image", "png", headers=["Content-Location: file:///C:/files/a.png"])
    figure = WordBackend(message.as_bytes()).read_content().items[1]
    assert WordBackend(message.as_bytes()).read_image(figure.image) == b"pixels"


def test_empty_element_does_not_split_word():
    assert read_html(b'<p><a>nor</a><a><img src="a"></a><a>th</a></p>').items[0].text == "north"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (" a \n<b> </b>\t<i> b&nbsp;</i> ", "a b"),
        ("co\xadop \u200b <b>\ufeff</b>x", "coop x"),
        ("钻孔\n\t 深度", "钻孔深度"),
        ("<b>钻孔</b>\n <i>深度</i>", "钻孔深度"),
        ("钻孔 \n深度\n\n单位\nm", "钻孔 深度 单位 m"),
        ("<pre>\n\n a\u200b  b\n\tc \n</pre>", " a  b\n\tc"),
    ],
)
def test_white_space_is_collapsed_as_in_a_browser(markup, expected):
    assert [block.text for block in read_html(f"<p>{markup}".encode(), keep_boilerplate=True).items] == [expected]


def test_block_that_starts_with_a_line_break_has_its_own_style():
    heading, code = read_html(b"<p>a</p><h2><br>Depth</h2><pre><br>x  = 1</pre>", keep_boilerplate=True).items[1:]
    assert (heading.kind, heading.level, heading.text) == ("heading", 2, "Depth")
    assert (code.kind, code.font, code.text) == ("paragraph", "monospace", "x  = 1")
