"""Reads the parts of an office file, zipped or in one XML file, with limits that protect against malicious input."""

import base64
import posixpath
import zipfile
from collections.abc import Mapping
from functools import cached_property, lru_cache
from io import BytesIO
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from gridlift.errors import LimitError, SourceError

Element: TypeAlias = etree._Element
Relationships = Mapping[str, tuple[str, str]]
"""The type and target of each relationship, by ID."""

# A thousand pages of dense tables are about 100 MB of XML.
MAX_DECOMPRESSED_BYTES = 512 << 20
# Real XML compresses 10 to 100 times, zip bombs several hundred. The ratio is not checked below the minimum budget.
MAX_COMPRESSION_RATIO = 200
MIN_BUDGET_BYTES = 16 << 20

_SAFE_PARSER_OPTIONS = {"resolve_entities": False, "collect_ids": False, "remove_comments": True, "remove_pis": True}
_PARSERS = {huge: etree.XMLParser(huge_tree=huge, **_SAFE_PARSER_OPTIONS) for huge in (False, True)}
_FLAT_NAMESPACE = "{http://schemas.microsoft.com/office/2006/xmlPackage}"
_METADATA_KEYS = {"title": "title", "creator": "author", "author": "author", "created": "date"}


class DecompressionBudget:
    """Limits the decompressed bytes of one file and the files included in it."""

    def __init__(self, compressed_size: int) -> None:
        self._limit_bytes = min(MAX_DECOMPRESSED_BYTES, max(MIN_BUDGET_BYTES, compressed_size * MAX_COMPRESSION_RATIO))
        self._used_bytes = 0

    def consume_bytes(self, size: int) -> None:
        self._used_bytes += size
        if self._used_bytes > self._limit_bytes:
            raise LimitError(
                f"the file decompresses to more than {self._limit_bytes >> 20} MiB, the limit for its size, and may be "
                "a zip bomb; if it is legitimate, split it"
            )


def parse_xml(xml: bytes, huge_tree: bool = False) -> Element:
    # Checking before parsing gives a specific error; the parser would only report a failed entity expansion.
    if b"<!DOCTYPE" not in xml[:1024].partition(b"<![CDATA[")[0]:
        root = etree.fromstring(xml, _PARSERS[huge_tree])
        if root.getroottree().docinfo.internalDTD is None:
            return root
    raise SourceError("the XML declares a DTD or entities, which no office suite writes; get a new copy of the file")


def read_metadata(root: Element | None) -> dict[str, str]:
    metadata = {}
    for element in () if root is None else root:
        if (key := _METADATA_KEYS.get(element.tag.rpartition("}")[2].lower())) and element.text:
            metadata[key] = element.text[:10] if key == "date" else element.text
    return metadata


@lru_cache(maxsize=8)  # Most files of one application have the same relationships.
def _parse_relationships(xml: bytes, directory: str) -> Relationships:
    relationships = {}
    for relationship in parse_xml(xml):
        kind, target = relationship.get("Type", "").rpartition("/")[2], relationship.get("Target", "")
        if kind != "hyperlink":
            if relationship.get("TargetMode") == "External":
                continue
            target = target.replace("\\", "/")
            target = posixpath.normpath(target if target.startswith("/") else f"{directory}/{target}").lstrip("/")
        relationships[relationship.get("Id", "")] = kind, target
    return relationships


class Package:
    def read_xml(self, name: str) -> Element | None:
        raise NotImplementedError

    def read_bytes(self, name: str) -> bytes | None:
        raise NotImplementedError

    def read_xml_bytes(self, name: str) -> bytes | None:
        """Return the XML part `name` unparsed."""
        root = self.read_xml(name)
        return None if root is None else etree.tostring(root, encoding="utf-8", with_tail=False)

    def read_relationships(self, name: str) -> Relationships:
        """Return the relationships of the part `name` to other parts and to hyperlinks. "" names the package."""
        directory, slash, file_name = name.rpartition("/")
        xml = self.read_xml_bytes(f"{directory}{slash}_rels/{file_name}.rels")
        return _parse_relationships(xml, directory) if xml else {}

    def get_content_type(self, name: str) -> str:
        """Return the media type that the package declares for the part `name`, or an empty string."""
        return self._content_types.get("/" + name.lower()) or self._content_types.get(
            name.rpartition(".")[2].lower(), ""
        )

    @cached_property
    def _content_types(self) -> dict[str, str]:
        root = self.read_xml("[Content_Types].xml")
        return {
            (entry.get("PartName") or entry.get("Extension", "")).lower(): entry.get("ContentType", "")
            for entry in ([] if root is None else root)
        }


class ZipPackage(Package):
    def __init__(self, data: bytes, budget: DecompressionBudget) -> None:
        self._zip = zipfile.ZipFile(BytesIO(data))
        self._members = {info.filename.replace("\\", "/").lower(): info for info in self._zip.infolist()}
        self._budget = budget

    def read_xml(self, name: str) -> Element | None:
        data = self.read_bytes(name)
        return parse_xml(data) if data else None

    def read_xml_bytes(self, name: str) -> bytes | None:
        return self.read_bytes(name)

    def read_bytes(self, name: str) -> bytes | None:
        if (info := self._members.get(name.lower()) or self._members.get(unquote(name).lower())) is None:
            return None
        if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise SourceError("unsupported zip compression or encryption; save the file again")
        self._budget.consume_bytes(info.file_size)
        with self._zip.open(info) as member:
            # Without a size argument, zipfile inflates up to a gigabyte before it checks the declared size.
            return member.read(info.file_size + 1)


class FlatPackage(Package):
    """Word's "XML Document" format, which template engines often save with a .doc suffix."""

    def __init__(self, root: Element) -> None:
        self._parts = {part.get(_FLAT_NAMESPACE + "name", "").lstrip("/").lower(): part for part in root}

    def read_xml(self, name: str) -> Element | None:
        part = self._parts.get(name.lower())
        return None if part is None else part.find(_FLAT_NAMESPACE + "xmlData/*")

    def read_bytes(self, name: str) -> bytes | None:
        part = self._parts.pop(name.lower(), None)
        return None if part is None else base64.b64decode(part.findtext(_FLAT_NAMESPACE + "binaryData", ""))
