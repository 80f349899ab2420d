import io
import random
import struct

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from gridlift.backends.word import is_word
from gridlift.backends.word.backend import read_word
from gridlift.errors import LimitError, PasswordError, SourceError
from tests.backends.word import documents
from tests.backends.word.documents import (
    make_cell,
    make_docx,
    make_paragraph,
    make_property,
    make_row,
    make_table,
    read_items,
)


def make_nested_tables(depth):
    content = make_paragraph("x")
    for _ in range(depth):
        content = make_table(make_row(make_cell(content + make_paragraph())))
    return content


def make_nested_includes(depth):
    data = make_docx(make_paragraph("x"))
    for _ in range(depth):
        data = make_docx('<w:altChunk r:id="aFChunk"/>', included=data)
    return data


@pytest.mark.parametrize(
    ("make_input", "message"),
    [
        (lambda: make_docx("<w:p/>" * 4_000_000), "zip bomb"),
        (lambda: make_docx('<w:altChunk r:id="aFChunk"/>' * 99, included=make_docx(" " * 1_000_000)), "zip bomb"),
        (lambda: make_docx(make_nested_tables(40)), "nested"),
        (lambda: make_docx(make_nested_tables(300)), "nested"),
        (lambda: make_nested_includes(40), "nested"),
        (lambda: make_docx(make_table(make_row(make_cell("x", make_property("gridSpan", 2**31))))), "spans"),
        (lambda: make_docx(make_table(make_row("x", properties=make_property("gridBefore", 2**31)))), "spans"),
        (lambda: rb"{\rtf1" + b"{" * 100_000, "nested"),
        (lambda: rb"{\rtf1\intbl\itap99999 x\par}", "nested"),
        (lambda: rb"{\rtf1\trowd" + rb"\cellx9" * 5000 + rb"\row}", "columns"),
    ],
)
def test_file_exceeding_limit_raises_limit_error(make_input, message):
    with pytest.raises(LimitError, match=message):
        read_word(make_input())


def test_part_larger_than_declared_is_not_decompressed():
    data = bytearray(make_docx("<w:p/>" * 4_000_000))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 1000)
    with pytest.raises(SourceError, match="damaged"):
        read_word(bytes(data))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_rejected(tmp_path, encoding):
    (secret := tmp_path / "secret").write_text("secret")
    parts = documents.make_parts(make_paragraph("&e;"), f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]>')
    with pytest.raises(SourceError, match="entities"):
        read_word(documents.zip_parts({name: text.encode(encoding) for name, text in parts.items()}))


@pytest.mark.parametrize("suffix", ["docx", "doc"])
def test_encrypted_file_requires_correct_password(request, suffix):
    if suffix == "docx":
        OOXMLFile(io.BytesIO(documents.make_report())).encrypt("口令", encrypted := io.BytesIO())
    data = encrypted.getvalue() if suffix == "docx" else request.getfixturevalue("encrypted_doc")
    assert is_word(data)
    with pytest.raises(PasswordError, match="is encrypted"):
        read_word(data)
    with pytest.raises(PasswordError, match="wrong"):
        read_word(data, "guess")
    assert read_items(data, "口令") == documents.EXPECTED_REPORT_ITEMS


def test_other_zip_archives_are_rejected():
    assert not is_word(documents.zip_parts({"xl/workbook.xml": "<workbook/>"}))
    with pytest.raises(SourceError, match="no Word document"):
        read_word(documents.zip_parts({"password/notes.txt": "x"}))


@pytest.mark.parametrize("suffix", ["docx", "doc", "rtf"])
def test_corrupt_file_returns_result_or_raises_source_error(request, suffix):
    original = documents.make_report() if suffix == "docx" else request.getfixturevalue("converted_report")(suffix)
    rng, detected_count = random.Random(1), 0
    for _ in range(200):
        data = bytearray(original[: rng.choice([len(original), rng.randrange(9, len(original))])])
        for _ in range(10):
            data[rng.randrange(8, len(data))] = rng.randrange(256)
        try:
            detected_count += bool(read_word(bytes(data)).failures)
        except SourceError:
            detected_count += 1
    assert detected_count > 50


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<w:tr><w:trPr><w:del/><w:del/></w:trPr><w:tc/></w:tr>" + make_paragraph("a"), [("paragraph", "a")]),
        (f"<w:tr><w:cellDel/>{make_cell('x', '<w:cellDel/>')}</w:tr>" + make_paragraph("a"), [("paragraph", "a")]),
        (f"<w:tr><w:tc/>{make_paragraph('a')}{make_property('gridSpan', 9)}</w:tr>", [[["", "a"]]]),
    ],
)
def test_misplaced_elements_are_tolerated(body, expected):
    assert read_items(make_docx(body)) == expected


def test_corrupt_doc_summary_does_not_affect_content(converted_report):
    data = bytearray(converted_report("doc"))
    section_offset = data.index(bytes.fromhex("e0859ff2f94f6810ab9108002b27b3d930000000")) + 20
    (property_offset,) = struct.unpack_from("<I", data, section_offset + 12)
    struct.pack_into(
        "<II", data, section_offset + property_offset, 0x100C, 2**32 - 1
    )  # A vector of four billion values.
    assert read_items(bytes(data)) == documents.EXPECTED_REPORT_ITEMS


def test_image_only_file_reports_failure():
    scan = make_paragraph('<w:r><w:pict><v:imagedata r:id="image"/></w:pict></w:r>')
    assert "only images" in read_word(make_docx(scan, image="")).failures[0].reason
    assert not read_word(make_docx(scan + make_paragraph("Signed"), image="")).failures
    assert not read_word(make_docx(make_paragraph())).failures


def test_truncated_doc_stream_reports_failure(converted_report):
    data = bytearray(converted_report("doc"))
    size_offset = data.index("WordDocument".encode("utf-16-le")) + 120
    struct.pack_into("<I", data, size_offset, struct.unpack_from("<I", data, size_offset)[0] + 512)
    assert "truncated" in read_word(bytes(data)).failures[0].reason


def test_doc_truncated_before_directory_raises_source_error(converted_report):
    with pytest.raises(SourceError, match="damaged or truncated"):
        read_word(converted_report("doc")[:2048])
