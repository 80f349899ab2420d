"""Charts, SmartArt and embedded OLE objects in Word files."""

import re
from collections import Counter

from gridlift.backends.word.fields import FORMULA_FIELD_ID
from gridlift.backends.word.package import Element
from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.styles import Style
from gridlift.datamodel.document import Failure
from gridlift.datamodel.pattern_cache import compile_cached

_OBJECT_TYPES = (
    (FORMULA_FIELD_ID, "uncalculated formula field", "select all in Word, press F9 and save again"),
    (r"Excel\.Sheet|ET\.Workbook", "embedded spreadsheet", "open each and save it as a workbook"),
    (r"Equation", "Equation Editor or MathType formula", "convert each to Office Math in Word and save as .docx"),
    (r"Excel\.Chart|ET\.Chart|MSGraph", "chart", "open the data and save it as a workbook"),
)
# Objects with these ProgIDs are plain images and contain no text.
_IMAGE_PROG_ID = compile_cached(
    r"PBrush|Paint\.|Photoshop\.|MSPhotoEd|StaticDib|StaticMetafile|MS_ClipArt", re.IGNORECASE
)
# Excel stores 4.4 as 4.4000000000000004 and displays 15 significant digits.
_STORED_FLOAT = compile_cached(r"-?(?=[\d.]{17})\d+\.\d+(?:E[-+]?\d+)?")
CHART_PROG_ID = "Excel.Chart"


def report_unread_objects(prog_ids: list[str]) -> list[Failure]:
    """Return one failure per type of embedded object. `prog_ids` has the OLE ProgID of each object."""
    if not prog_ids:
        return []
    type_counts = Counter(_classify_object(prog_id) for prog_id in prog_ids if not _IMAGE_PROG_ID.match(prog_id))
    return [
        Failure(None, f"{count} {name}{' was' if count == 1 else 's were'} not read; {remedy}")
        for (name, remedy), count in type_counts.items()
    ]


def _classify_object(prog_id: str) -> tuple[str, str]:
    matches = ((name, remedy) for pattern, name, remedy in _OBJECT_TYPES if re.match(pattern, prog_id, re.IGNORECASE))
    name = " ".join(["embedded", *re.findall(r"^\w{1,30}", prog_id), "object"])
    return next(matches, (name, "open each and save it as a separate file"))


def read_chart_text(chart: Element) -> list[Paragraph]:
    """Return the titles of `chart`, then one line per series, from the chart's cached data."""
    lines = [" ".join(_read_lines(title)) or title.findtext(".//{*}v", "") for title in chart.iter("{*}title")]
    for series in chart.iter("{*}ser"):
        names, labels, values = (_read_points(series, *tags) for tags in (["tx"], ["cat", "xVal"], ["val", "yVal"]))
        points = "; ".join(
            f"{labels[index]} = {value}" if index in labels else value for index, value in values.items()
        )
        lines.append(": ".join(filter(None, [" ".join(names.values()), points])))
    return [Paragraph(["\n".join(filter(None, lines))], Style("figure"))]


def read_smart_art_text(diagram: Element) -> list[Paragraph]:
    """Return a list item for the text of each shape in `diagram`."""
    return [Paragraph([" ".join(_read_lines(point))], Style("list")) for point in diagram.iterfind("{*}ptLst/{*}pt")]


def _read_lines(element: Element) -> list[str]:
    lines = ("".join(run.text or "" for run in line.iter("{*}t")) for line in element.iter("{*}p"))
    return [line for line in lines if line]


def _read_points(series: Element, *tags: str) -> dict[str, str]:
    """Return the values of `series` by point index. Multi-level categories give the innermost level, stored first."""
    points: dict[str, str] = {}
    for source in series.iterchildren(*("{*}" + tag for tag in tags)):
        for value in source.iter("{*}v"):
            points.setdefault(value.getparent().get("idx", "0"), _format_value(value.text or ""))
    return points


def _format_value(value: str) -> str:
    return f"{float(value):.15g}" if _STORED_FLOAT.fullmatch(value) else value
