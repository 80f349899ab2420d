import struct
from email.message import EmailMessage

import pytest

from gridlift.backends.word import doc_properties
from gridlift.backends.word.backend import read_word
from tests.backends.word import documents
from tests.backends.word.documents import read_items


@pytest.mark.parametrize("suffix", ["doc", "rtf"])
def test_converted_report_gives_same_items(converted_report, suffix):
    # LibreOffice omits the text box when it writes RTF.
    expected = [item for item in documents.EXPECTED_REPORT_ITEMS if suffix == "doc" or item != ("paragraph", "Boxed")]
    assert read_items(converted_report(suffix)) == expected


@pytest.mark.parametrize("is_word6", [False, True])
@pytest.mark.parametrize("flags", [(1, 2, 0), (2, 1, 0)])
def test_doc_row_with_horizontal_merge(is_word6, flags):
    definition = struct.pack("<B4h", 3, -50, 100, 200, 400) + b"".join(
        bytes([f]).ljust(10 if is_word6 else 20, b"\0") for f in flags
    )
    property_data = (b"\xbe" if is_word6 else b"\x08\xd6") + struct.pack("<H", len(definition) + 1) + definition
    row = doc_properties.build_row_definition(doc_properties.parse_properties(property_data, is_word6), is_word6)
    assert row.first_edge == -50
    assert [(shape.width, shape.merges_left) for shape in row.shapes] == [(150, False), (100, True), (200, False)]


def make_rtf(body):
    fonts = rb"{\fonttbl{\f0\fcharset0 Times;}{\f1\fcharset134 \'cb\'ce\'cc\'e5;}{\f2\fcharset2 Symbol;}}"
    return rb"{\rtf1\ansi\ansicpg1251\deff0" + fonts + body + b"}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"\\f1 \\'cd\\'ad\\'bf\r\n\\'f3", "铜矿"),
        (rb"\f9 \'ec\'e5\'e4\'fc", "медь"),
        (rb"\uc2\u-27428\'cd\'ad\uc1\u30719?\u-10176?\u-9216?", "铜矿𠀀"),
        (b"\\u38108\\'3f\\u30719 5\\u-10176?\r\n\\u-9216\r\n?7\\uc0\\u38108\\u30719 ?", "铜矿𠀀7铜矿?"),
        (rb"\uc3\u38108 abcd\u-9216 abc", "铜d\ufffd"),
        (rb"{\v a}{\v0 b}{\v a}{\v{\v0 b}a}{\plain\v a\plain\v0 b}", "bbb"),
        (rb"5{\f2 m}m \{a\}\\", "5μm {a}\\"),
        (rb"a{\*\unknown {x}\bin2 }}}{\pict\bin1 {}b{\deleted c}{\v d}", "ab"),
        (rb"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}}", "☒"),
        (rb"a{\field{\*\fldinst FORMCHECKBOX}{\fldrslt}}", "a"),
        (rb"a {\mmath{\*\moMath{\mf{\mfPr{\mctrlPr}}{\mnum{\mr\msty2 1}}{\mden{\mr 2}}}}{\mmathPict x}}", "a 1/2"),
        (rb"a}\b  b", "a b"),
        (rb"\f0 25\'b0C caf\'e9", "25°C café"),
        (rb"\f0 \'ec\'e5\'e4\'fc", "медь"),
        (rb"{\fonttbl{\f3\fcharset134\cpg65001 Song;}}\f3 \'e9\'93\'9c", "铜"),
        (rb"\mac\f9 caf\'8e", "café"),
        (rb"a{\upr{?}{\*\ud{\u30719?}}}b", "a矿b"),
        (rb"a\page b", "a\nb"),
    ],
)
def test_rtf_text_is_decoded(body, expected):
    assert read_items(make_rtf(body)) == [("paragraph", expected)]


def test_rtf_rows_share_grid_and_reuse_definitions():
    first_row = rb"\trowd\clvmgf\cellx1000\clmgf\cellx2000\clmrg\cellx3000\pard\intbl a\cell b\cell\cell\row "
    second_row = rb"\trowd\clvmrg\cellx1002\cellx2000\cellx2999\pard\intbl\cell c\cell d\cell\row "
    body = first_row + second_row + rb"\cell e\cell f\cell\row\pard after\par"
    assert read_items(make_rtf(body)) == [[["a|3x1", "b|1x2"], ["c", "d"], ["e", "f"]], ("paragraph", "after")]


def test_cell_without_width_is_kept_only_in_rows_where_it_has_text():
    definition = rb"\trowd\cellx1000\cellx1000\cellx3000\pard\intbl "
    rows = [definition + rb"a\cell %b\cell b\cell\row " % text for text in (b"", b"7", b"")]
    [table] = read_items(make_rtf(b"".join(rows)))
    assert [[text.partition("|")[0] for text in row if text] for row in table] == [
        ["a", "b"],
        ["a", "7", "b"],
        ["a", "b"],
    ]


def test_right_aligned_rows_share_right_edge():
    short_row = rb"\trowd\trqr\cellx1000\pard\intbl B\cell\row "
    full_row = rb"\trowd\trqr\cellx1500\cellx2500\pard\intbl mean\cell 7\cell\row "
    assert read_items(make_rtf(short_row + full_row)) == [[["", "B"], ["mean", "7"]]]
    assert doc_properties.build_row_definition([(doc_properties.ALIGN_ROW, b"\2\0")], is_word6=False).is_right_aligned


def test_dingbat_bullet_gives_empty_label():
    font = rb"{\fonttbl{\f3\fcharset2 Wingdings;}}"
    assert read_items(make_rtf(font + rb"{\listtext\f3 \'d8\tab}Point\par")) == [("list", "Point")]


def test_rtf_text_box_is_read_and_embedded_spreadsheet_is_reported():
    text_box = rb"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt Boxed\par}}{\shprslt Boxed}}"
    data = make_rtf(b"be" + text_box + rb"fore{\object{\*\objclass Excel.Sheet.8}{\*\objdata 00}}\par")
    assert read_items(data) == [("paragraph", "before"), ("paragraph", "Boxed")]
    assert "embedded spreadsheet" in read_word(data).failures[0].reason


def test_doc_row_before_deleted_row_is_kept(conversion_directory):
    revision = 'w:id="1" w:author="A" w:date="2020-01-01T00:00:00Z"'
    deleted_cell = documents.make_cell(
        documents.make_paragraph(f"<w:del {revision}><w:r><w:delText>777</w:delText></w:r></w:del>")
    )
    kept_row = documents.make_row(documents.make_cell("ZK03"), documents.make_cell("2.50"))
    body = documents.make_table(
        kept_row, documents.make_row(deleted_cell, deleted_cell, properties=f"<w:del {revision}/>"), columns=2
    ) + documents.make_paragraph("End")
    rows = read_items(documents.convert_docx(documents.make_docx(body), "doc", conversion_directory))[0]
    assert [row for row in rows if any(row)] == [["ZK03", "2.50"]]


def test_doc_metadata_is_read(conversion_directory):
    parts = documents.make_parts(documents.make_paragraph("x"))
    kind = "http://schemas.openxmlformats.org/package/2006/relationships/metadata/core-properties"
    parts["_rels/.rels"] = parts["_rels/.rels"].replace("/>", f'/><Relationship Id="c" Type="{kind}" Target="c.xml"/>')
    parts["c.xml"] = (
        '<coreProperties xmlns="http://schemas.openxmlformats.org/package/2006/metadata/core-properties" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:t="http://purl.org/dc/terms/"><dc:title>铜矿</dc:title>'
        "<dc:creator>Ann</dc:creator><t:created>2020-03-09T12:00:00Z</t:created></coreProperties>"
    )
    content = read_word(documents.convert_docx(documents.zip_parts(parts), "doc", conversion_directory))
    assert (content.title, content.metadata) == ("铜矿", {"author": "Ann", "date": "2020-03-09"})


def test_rtf_metadata_is_read():
    content = read_word(make_rtf(rb"{\info{\title Ore}{\author Ann}{\creatim\yr2020\mo3\dy9}{\operator Bo}}x"))
    assert (content.title, content.metadata) == ("Ore", {"author": "Ann", "date": "2020-03-09"})
    assert [block.text for block in content.items] == ["x"]


def test_truncated_rtf_returns_partial_content_and_failure():
    content = read_word(make_rtf(rb"kept\par lost")[:-3])
    assert content.items[0].text == "kept"
    assert "truncated" in content.failures[0].reason
    assert "truncated" in read_word(make_rtf(rb"{\b kept}")[:-1]).failures[0].reason


@pytest.mark.parametrize("transfer_encoding", ["quoted-printable", "base64"])
def test_mht_is_decoded_with_any_line_ending(transfer_encoding):
    message = EmailMessage()
    page = "<html><p>铜矿</p><table border=1><tr><td>矿区<td>品位<tr><td>甲<td>1.5<tr><td>乙<td>2</table></html>"
    message.set_content(page, subtype="html", charset="gbk", cte=transfer_encoding)
    message.make_related()
    for line_end in (b"\r\n", b"\r", b" \n"):
        head, separator, body = message.as_bytes().partition(transfer_encoding.encode() + b"\n")
        data = (head + separator).replace(b"\n\n", b"\0").replace(b"\n", line_end).replace(b"\0", b"\n\n") + body
        assert read_items(data) == [("paragraph", "铜矿"), [["矿区", "品位"], ["甲", "1.5"], ["乙", "2"]]]
    assert not read_word(data).failures and "truncated" in read_word(data[:-70]).failures[0].reason
