"""Presents Word 2003 XML, a single file with other element names, as the package of a .docx."""

import base64

from lxml import etree

from gridlift.backends.word.docx_markup import parse_integer
from gridlift.backends.word.numbering import get_number_format
from gridlift.backends.word.package import Element, Package, Relationships

# Elements and attributes that ECMA-376 renamed.
_RENAMED = {"listPr": "numPr", "ilfo": "numId", "list": "num", "ilst": "abstractNumId", "hlink": "hyperlink"} | {
    "listDef": "abstractNum",
    "listDefId": "abstractNumId",
    "nfc": "numFmt",
    "listStyleLink": "numStyleLink",
    "first-line": "firstLine",
    "suppressRef": "customMarkFollows",
}
_ANNOTATION_TAG = "{http://schemas.microsoft.com/aml/2001/core}annotation"
_PART_TAGS = {"styles": "styles", "numbering": "lists", "footnotes": "footnotes", "endnotes": "endnotes"}


class Word2003Package(Package):
    def __init__(self, root: Element) -> None:
        self._root, self._w = root, root.tag[: root.tag.index("}") + 1]
        w = self._w
        # An annotation wraps a tracked change or a comment.
        for annotation in list(root.iter(_ANNOTATION_TAG)):
            if annotation.get(w + "type") != "Word.Insertion":
                annotation.clear()
        self._images = {element.get(w + "name", ""): element for element in root.iter(w + "binData")}
        for element in list(root.iter(*(w + name for name in (*_RENAMED, "ind", "footnote", "endnote")))):
            name = element.tag.removeprefix(w)
            element.tag = w + _RENAMED.get(name, name)
            for key, value in element.items():
                if new_key := _RENAMED.get(key.removeprefix(w)):
                    element.set(w + new_key, value)
            if name == "nfc":
                element.set(w + "val", get_number_format(parse_integer(element.get(w + "val"))))
        for kind in ("footnote", "endnote"):
            self._move_notes(kind)
        self._headers_footers: dict[str, tuple[str, str]] = {}
        for index, element in enumerate(list(root.iter(w + "hdr", w + "ftr"))):
            kind = "header" if element.tag == w + "hdr" else "footer"
            self._headers_footers[f"{kind}{index}"] = kind, f"{kind}{index}"
            element.tag = f"{w}{kind}{index}"
            root.append(element)

    def read_xml(self, name: str) -> Element | None:
        return self._root.find(self._w + name)

    def read_bytes(self, name: str) -> bytes | None:
        return base64.b64decode(self._images[name].text or "") if name in self._images else None

    def read_relationships(self, name: str) -> Relationships:
        parts = {kind: (kind, tag) for kind, tag in _PART_TAGS.items()}
        return parts | self._headers_footers | {image_name: ("image", image_name) for image_name in self._images}

    def get_content_type(self, name: str) -> str:
        return ""

    def _move_notes(self, kind: str) -> None:
        """Replace each note, which is stored where it is cited, with a reference into a part."""
        w = self._w
        notes = [note for body in self._root.iterchildren(w + "body") for note in body.iter(w + kind)]
        part = etree.SubElement(self._root, f"{w}{kind}s")
        for index, note in enumerate(notes):
            note.set(w + "id", str(index))
            note.addprevious(etree.Element(f"{w}{kind}Reference", dict(note.attrib)))
            part.append(note)
