"""Images of tables, rendered from generated PDFs so that the expected result is known."""

import io

import numpy as np
import pypdfium2
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

ROWS = [
    ["Orchard", "Variety", "Trees", "Revenue"],
    ["North field", "Bramley", "412", "12,480.50"],
    ["River bend", "Gala", "1,305", "48,017.25"],
    ["Old quarry", "Russet", "7", "-310.00"],
    ["Hill top", "Braeburn", "96", "2,903.75"],
    ["Total", "All kinds", "1,820", "63,091.50"],
]
PAGE_SIZE = (440, 260)
TABLE_BBOX = (40, 80, 400, 200)
"""The bbox of the table, in points."""
SCALE = 200 / 72
SENTENCE = "The harvest of each orchard was sold at the market in the autumn."


def make_table_pdf(
    rows=ROWS, *, grid=True, prose=True, dark_header=False, ruling_gray=0.0, dashed=False, footnote_marker=False
):
    buffer = io.BytesIO()
    canvas = Canvas(buffer, PAGE_SIZE, invariant=True)
    left, top, right, bottom = TABLE_BBOX
    ys = [PAGE_SIZE[1] - y for y in range(top, bottom + 1, 20)]
    canvas.setFont("Helvetica", 10)
    if prose:
        canvas.drawString(left, PAGE_SIZE[1] - 45, SENTENCE)
    if dark_header:
        canvas.setFillColorRGB(0.1, 0.25, 0.5)
        canvas.rect(left, ys[1], right - left, 20, stroke=0, fill=1)
    canvas.setStrokeGray(ruling_gray)
    canvas.setLineWidth(0.6)
    canvas.setDash([23, 3] if dashed else [])
    if grid:
        canvas.grid(range(left, right + 1, 90), ys)
    else:
        canvas.lines([(left, y, right, y) for y in (ys[0], ys[1], ys[-1])])
    for row, texts in enumerate(rows):
        canvas.setFillGray(float(dark_header and row == 0))
        for col, text in enumerate(texts):
            canvas.drawString(left + 6 + 90 * col, ys[row] - 14, text)
    if footnote_marker:
        canvas.setFont("Helvetica", 7)
        canvas.drawString(left + 186.6 + canvas.stringWidth(rows[1][2], "Helvetica", 10), ys[1] - 10, "2")
    canvas.save()
    return buffer.getvalue()


def render_pdf(pdf, scale=SCALE):
    return pypdfium2.PdfDocument(pdf)[0].render(scale=scale).to_pil().convert("RGB")


def encode_image(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def get_cell_texts(table):
    return [[cell.text for cell in table.cells if cell.row == row] for row in range(table.n_rows)]


def make_pdf_with_image(image, bbox=(70, 200, 510, 460), *, text=True, caption=None, title=None):
    """Return a PDF with one A4 page that has `image` at `bbox`."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, (595, 842), invariant=True)
    left, top, right, bottom = bbox
    canvas.drawImage(ImageReader(image), left, 842 - bottom, right - left, bottom - top)
    canvas.setFont("Helvetica", 10)
    if text:
        canvas.drawString(70, 842 - 150, "This sentence stands above the picture, and is real text.")
        canvas.drawString(70, 842 - 560, "This one comes after it, further down the page.")
    if caption:
        canvas.drawString(left, 842 - bottom - 16, caption)
    if title:
        canvas.drawString(left, 842 - top + 8, title)
    canvas.save()
    return buffer.getvalue()


def make_photo():
    noise = np.random.default_rng(1).integers(0, 255, (40, 60, 3), np.uint8)
    return Image.fromarray(noise).resize((900, 600), Image.Resampling.BICUBIC)


def make_chart():
    image = Image.new("RGB", (900, 600), "white")
    draw = ImageDraw.Draw(image)
    draw.line([(90, 30), (90, 540), (870, 540)], "black", 2)
    for i, height in enumerate((120, 310, 250, 440, 380)):
        draw.rectangle((130 + 145 * i, 540 - height, 220 + 145 * i, 540), "steelblue")
        draw.text((150 + 145 * i, 552), str(2019 + i), "black", font_size=20)
        draw.text((40, 530 - 115 * i), str(100 * i), "black", font_size=20)
    return image
