import io
import shutil
import subprocess
import sys
import zipfile

import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import gridlift
from benchmarks.scans import degrade_image
from gridlift.ocr.table_prefilter import is_likely_table
from gridlift.pipeline import ocr_routing
from tests.ocr.images import (
    PAGE_SIZE,
    ROWS,
    SENTENCE,
    TABLE_BBOX,
    encode_image,
    get_cell_texts,
    make_chart,
    make_pdf_with_image,
    make_photo,
    make_table_pdf,
    render_pdf,
)

TABLE_IMAGE = render_pdf(make_table_pdf(prose=False))
SCANNED_PDF = make_pdf_with_image(render_pdf(make_table_pdf()), (0, 0, 595, 595 * 260 / 440), text=False)


def make_docx(image):
    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as package:
        package.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{namespace}" '
            'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><w:body>'
            "<w:p><w:r><w:t>Table 1 Harvest</w:t></w:r></w:p>"
            '<w:p><w:r><w:drawing><a:blip r:embed="p"/></w:drawing></w:r></w:p>'
            "<w:p><w:r><w:t>The end.</w:t></w:r></w:p></w:body></w:document>",
        )
        package.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships><Relationship Id="p" Type="{namespace}/image" Target="media/1.png"/></Relationships>',
        )
        package.writestr("word/media/1.png", encode_image(image))
    return buffer.getvalue()


def make_rtf(image):
    data = encode_image(image).hex("\n", -64).encode()
    return (
        rb"{\rtf1 Table 1 Harvest\par{\*\shppict{\pict\pngblip\picwgoal8000\pichgoal4700 %b}}\par The end.\par}" % data
    )


def garble_pdf(pdf, codes, font="Helvetica"):
    """Return `pdf` with the characters in `codes` mapped to private-use code points.

    The glyphs of Verdana, which is neither embedded nor standard, are not named by their outlines.
    """
    pairs = "".join(f"<{ord(code):02x}><e0{ord(code):02x}>" for code in codes)
    stream = f"1 begincodespacerange<00><ff>endcodespacerange {len(codes)} beginbfchar{pairs}endbfchar".encode()
    pdf = pdf.replace(b"/BaseFont /Helvetica", b"/ToUnicode 99 0 R /BaseFont /" + font.encode())
    # PDFium rebuilds the cross-reference table that this invalidates.
    return pdf.replace(
        b"xref\n", b"99 0 obj<</Length %d>>stream\n%b\nendstream endobj\nxref\n" % (len(stream), stream), 1
    )


def test_scanned_page_has_bboxes_in_points():
    (table,) = gridlift.extract(SCANNED_PDF).tables
    assert get_cell_texts(table) == ROWS
    assert table.parts[0].bbox == pytest.approx([edge * 595 / 440 for edge in TABLE_BBOX], abs=2)


def make_layered_scan(layer_rows, degrees=0, image=TABLE_IMAGE, is_under_image=False):
    buffer = io.BytesIO()
    canvas = Canvas(buffer, PAGE_SIZE, invariant=True)
    canvas.translate(PAGE_SIZE[0] / 2, PAGE_SIZE[1] / 2)
    canvas.rotate(degrees)
    canvas.translate(-PAGE_SIZE[0] / 2, -PAGE_SIZE[1] / 2)
    if not is_under_image:
        canvas.drawImage(ImageReader(image), 0, 0, *PAGE_SIZE)
    for row, texts in enumerate(layer_rows):
        for col, text in enumerate(texts):
            canvas.setFont("Helvetica", 10)
            x, y = TABLE_BBOX[0] + 6 + 90 * col, PAGE_SIZE[1] - TABLE_BBOX[1] - 20 * row - 14
            canvas.drawString(x, y, text, mode=0 if is_under_image else 3)
    if is_under_image:
        canvas.drawImage(ImageReader(image), 0, 0, *PAGE_SIZE)
    canvas.save()
    return buffer.getvalue()


def replace_in_rows(replacements):
    return [[replacements.get(text, text) for text in row] for row in ROWS]


@pytest.mark.parametrize("degrees", [0, 2.5])
def test_text_layer_is_combined_with_detected_ruling_lines(degrees):
    rows = replace_in_rows({"Gala": "Fuji"})
    pdf = make_layered_scan(rows, degrees)
    (table,) = gridlift.extract(pdf).tables
    assert (get_cell_texts(table), table.parts[0].method) == (rows, "rules")
    assert table.parts[0].bbox == pytest.approx(TABLE_BBOX, abs=2 + 4 * degrees)
    assert gridlift.extract(pdf, ocr="never").tables[0].parts[0].method == "learned"


@pytest.mark.parametrize("wrong_number", ["7,305", "1,35", "l,305"])
def test_single_wrong_number_in_a_text_layer_is_corrected(wrong_number):
    pdf = make_layered_scan(replace_in_rows({"Gala": "Fuji", "1,305": wrong_number}))
    assert get_cell_texts(gridlift.extract(pdf).tables[0]) == replace_in_rows({"Gala": "Fuji"})


@pytest.mark.parametrize("is_under_image", [False, True])
def test_text_layer_with_many_wrong_numbers_is_replaced(is_under_image):
    rows = replace_in_rows({"Gala": "Fuji", "412": "472", "96": "98", "1,820": "1,620"})
    assert get_cell_texts(gridlift.extract(make_layered_scan(rows, is_under_image=is_under_image)).tables[0]) == ROWS


def test_garbled_page_is_routed_to_ocr():
    pdf = garble_pdf(make_table_pdf(), "abcdefghijklmnopqrstuvwxyz0123456789", "Verdana")
    assert "no usable Unicode mapping" in gridlift.extract(pdf, ocr="never").failures[0].reason
    document = gridlift.extract(pdf)
    assert (document.blocks[0].text, get_cell_texts(document.tables[0])) == (SENTENCE, ROWS)


def test_garbled_words_on_native_page_are_recognized():
    rows = [[*row[:2], code, "yes"] for row, code in zip(ROWS, ["Code", "412", "305", "771", "96", "820"], strict=True)]
    pdf = garble_pdf(make_table_pdf(rows), "0123456789", "Verdana")
    assert "\ufffd" in gridlift.extract(pdf, ocr="never").text
    assert get_cell_texts(gridlift.extract(pdf).tables[0]) == rows


def test_slash_mapped_to_question_mark_on_chinese_page_is_corrected():
    pdf = garble_pdf(make_table_pdf([*ROWS[:5], ["L1/L2", "why?not", "~", "1"]]), "/~")
    pdf = pdf.replace(b"<e02f>", b"<003f>").replace(b"<e07e>", b"<4e2d>")
    assert get_cell_texts(gridlift.extract(pdf).tables[0])[5][:2] == ["L1/L2", "why?not"]


def test_ocr_always_routes_native_page_to_ocr():
    (table,) = gridlift.extract(make_table_pdf(), ocr="always").tables
    assert get_cell_texts(table) == ROWS and table.cells[0].confidence is not None


def test_embedded_table_image_is_inserted_in_pdf_reading_order():
    document = gridlift.extract(make_pdf_with_image(TABLE_IMAGE))
    assert [block.text[:8] for block in document.blocks] == ["This sen", "Orchard\t", "This one"]
    assert get_cell_texts(document.tables[0]) == ROWS
    assert document.tables[0].parts[0].bbox == pytest.approx((110, 280, 470, 400), abs=2)
    assert not gridlift.extract(make_pdf_with_image(TABLE_IMAGE), ocr="never").tables


@pytest.mark.parametrize("make_file", [make_docx, make_rtf])
def test_embedded_table_image_is_inserted_in_word_reading_order(make_file):
    document = gridlift.extract(make_file(TABLE_IMAGE))
    (table,) = document.tables
    assert (get_cell_texts(table), table.caption, table.parts[0].page) == (ROWS, "Table 1 Harvest", None)
    assert document.blocks[-1].text == "The end."


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_embedded_table_image_is_extracted_from_binary_doc(tmp_path):
    (tmp_path / "a.rtf").write_bytes(make_rtf(TABLE_IMAGE))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "doc", "a.rtf"], cwd=tmp_path, check=True)
    assert [get_cell_texts(table) for table in gridlift.extract(tmp_path / "a.doc").tables] == [ROWS]


@pytest.mark.parametrize(
    "image",
    [
        render_pdf(make_table_pdf(ROWS[:2], prose=False, grid=False)).crop((90, 210, 1130, 345)),
        TABLE_IMAGE.rotate(90, expand=True),
        degrade_image(TABLE_IMAGE, seed=3),
        render_pdf(make_table_pdf(dark_header=True), 1.2),
    ],
    ids=["two rows", "sideways", "skewed", "small"],
)
def test_prefilter_accepts_tables(image):
    assert is_likely_table(image)


def test_word_file_with_photo_or_chart_does_not_import_numpy(tmp_path):
    for name, image in (("a", make_photo()), ("b", make_chart())):
        (tmp_path / name).write_bytes(make_docx(image))
    script = (
        "import gridlift, sys; [gridlift.extract(name, workers=1) for name in 'ab']; assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_ocr_dependencies_are_imported_only_when_needed(tmp_path):
    files = [
        *(make_file(image) for image in (make_photo(), make_chart()) for make_file in (make_pdf_with_image, make_docx)),
        make_pdf_with_image(TABLE_IMAGE, (70, 60, 150, 100)),
        make_pdf_with_image(TABLE_IMAGE, caption="Figure 2. A screenshot"),
        make_pdf_with_image(TABLE_IMAGE, title="4.2 Organization chart"),
    ]
    for i, data in enumerate(files):
        (tmp_path / str(i)).write_bytes(data)
    script = f"""if True:
        import gridlift, sys
        documents = [gridlift.extract(str(i), workers=1) for i in range({len(files)})]
        assert all(document.text and not document.failures and not document.tables for document in documents)
        assert not {{"cv2", "openvino"}} & set(sys.modules)
        assert gridlift.extract(sys.stdin.buffer.read(), workers=1).tables
        assert "openvino" in sys.modules and "openvino_telemetry" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, input=encode_image(TABLE_IMAGE), check=True)


@pytest.mark.parametrize(
    "data",
    [SCANNED_PDF, encode_image(TABLE_IMAGE), make_pdf_with_image(TABLE_IMAGE), make_docx(TABLE_IMAGE)],
    ids=range(4),
)
def test_missing_ocr_extra_failure_has_install_command(data, monkeypatch):
    monkeypatch.setattr(ocr_routing, "is_installed", lambda: False)
    (failure,) = gridlift.extract(data, workers=1).failures  # A reused worker does not see the patch.
    assert "pip install '.[ocr]'" in failure.reason


@pytest.mark.parametrize("title", ["Table 3 Key to the flow chart", "Figure 1 Flow chart", "Flow chart data"])
def test_table_image_is_read_under_a_title_that_only_mentions_a_diagram(title):
    document = gridlift.extract(make_pdf_with_image(TABLE_IMAGE, title=title), workers=1)
    assert [get_cell_texts(table) for table in document.tables] == [ROWS]
