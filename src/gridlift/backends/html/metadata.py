"""Extracts the headline, author and date of a page."""

import datetime
import html
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from msgspec import Struct
from turbohtml import Document

from gridlift.backends.html.segments import ASIDE, LEVEL_MASK, LINK, TextSegment
from gridlift.datamodel.lazy_pattern import compile_lazily

_TITLE_KEYS = ("og:title", "twitter:title", "citation_title", "dc.title", "articletitle")
_AUTHOR_KEYS = ("citation_author", "author", "article:author", "dc.creator", "parsely-author", "sailthru.author", "byl")
_DATE_KEYS = (
    *(
        "article:published_time",
        "datepublished",
        "citation_publication_date",
        "citation_date",
        "pubdate",
        "publishdate",
    ),
    *("publish_date", "og:release_date", "og:published_time", "parsely-pub-date", "dc.date.issued", "dc.date", "date"),
)
_META_KEYS = frozenset((*_TITLE_KEYS, *_AUTHOR_KEYS, *_DATE_KEYS, "description", "generator")) | {
    f"og:{name}" for name in ("description", "site_name", "type", "url")
}
_SITE_SEPARATOR = compile_lazily(r"\s+[-–—·»:]+\s+|\s*[|｜_]\s*|(?<=[^\x00-\x7f])[-—]+(?=[^\x00-\x7f])")
_NON_ALPHANUMERIC = compile_lazily(r"[\W_]+")
# Sites also put URLs, email addresses and user IDs in the author field.
_INVALID_AUTHOR = compile_lazily(r"^https?:|\w@\w|^\d+$")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# 01/02/2024 is not parsed: the order of day and month depends on the locale.
_DATE_PATTERNS = [
    compile_lazily(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_YEAR}\s?[-/.年]\s?(?P<month>\d\d?)\s?[-/.月]\s?(?P<day>\d\d?)",
        rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? {_MONTH},? {_YEAR}",
        rf"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    )
]
# A capitalized word that does not start a date, which may follow the name on the same line.
_NAME_WORD = r"(?!\w+\.? \d)[A-Z][\w.'’-]*"
_BYLINE = compile_lazily(
    rf"(?:^|\s)(?:[Bb]y|BY|Author):? ({_NAME_WORD}(?: (?:and )?{_NAME_WORD}){{0,5}})"
    r"|(?:作者|记者|撰文)\s?[:：/]\s?([^\s|/:：)）]{2,20})(?![^\s|/)）])"
)
# A byline is short, and within a few segments of the headline.
_MAX_BYLINE_DISTANCE = 8
_MAX_BYLINE_LENGTH = 150
_MAX_HEADLINE_LENGTH = 300
# The score of a segment that is no `h1` and equals the title.
_MAX_SUBHEADING_SCORE = 1.2
# Content management systems put the page type among the first classes of the body.
_MAX_CLASS_LENGTH = 200
# JSON-LD repeats the page's text for search engines, under these keys of an item or its children. The limit fits a
# long article.
_MAX_JSON_LD_LENGTH = 20_000
_JSON_LD_TEXT_KEYS = ("articleBody", "text", "description", "name")
_JSON_LD_CHILD_KEYS = ("mainEntity", "acceptedAnswer", "suggestedAnswer", "comment", "itemListElement", "item", "step")
_MAX_JSON_LD_DEPTH = 4
_SITE_LEVEL_TYPES = ("BreadcrumbList", "Organization", "Person", "WebSite")


class DeclaredMetadata(Struct):
    """The metadata declared in a page's markup."""

    titles: list[str]
    description: str
    site_name: str
    page_type_text: str
    """Text that indicates the page type: the declared types, the generator and the body's classes."""
    url: str
    json_ld_text: str
    """The page text that the JSON-LD repeats for search engines."""
    author: str | None
    date: str | None
    base_url: str
    """Against which relative links are resolved; empty if the page does not declare its address."""


def read_declared_metadata(document: Document) -> DeclaredMetadata:
    """Return the declared metadata. Call this before scripts are removed: JSON-LD is in a `script` element."""
    meta: dict[str, str] = {}
    for element in document.select("meta[content]"):
        key = (element.attr("property") or element.attr("name") or element.attr("itemprop") or "").lower()
        content = " ".join((element.attr("content") or "").split()) if key in _META_KEYS else ""
        if key == "citation_author" and key in meta:
            meta[key] += f"; {content}"
        elif content:
            meta.setdefault(key, content)
    items = list(_iter_json_ld_items(document.json_ld()))
    page_types = {meta.get("og:type", ""), meta.get("generator", ""), *(str(item.get("@type", "")) for item in items)}
    roots = map(document.select_one, ("html", "body"))
    page_types |= {(root.attr("class") or "")[:_MAX_CLASS_LENGTH] for root in roots if root is not None}
    page_types |= {(element.attr("itemtype") or "").rpartition("/")[2] for element in document.select("[itemtype]")}
    canonical = document.select_one("link[rel=canonical]")
    url = meta.get("og:url") or (canonical is not None and canonical.attr("href")) or ""
    works = [item for item in items if "headline" in item or "datePublished" in item]
    title = document.select_one("title:not(svg title)")
    titles = [*(meta.get(key) for key in _TITLE_KEYS), None if title is None else " ".join(title.text.split())]
    authors = [*(_format_author_names(work.get("author")) for work in works), *(meta.get(key) for key in _AUTHOR_KEYS)]
    dates = [*(work.get("datePublished") for work in works), *(meta.get(key) for key in _DATE_KEYS)]
    author = next((name for name in authors if name and not _INVALID_AUTHOR.search(name)), None)
    date = next(filter(None, (_parse_date(text) for text in dates if isinstance(text, str))), None)
    if author is None and (tagged_element := document.select_one("[itemprop=author],a[rel=author]")) is not None:
        name = " ".join(tagged_element.text.split())
        author = name if 0 < len(name) < _MAX_BYLINE_LENGTH // 3 else None
    if (
        date is None
        and (tagged_element := document.select_one("[itemprop=datePublished],article time[datetime]")) is not None
    ):
        date = _parse_date(tagged_element.attr("datetime") or tagged_element.text[:_MAX_BYLINE_LENGTH])
    return DeclaredMetadata(
        [title[:_MAX_HEADLINE_LENGTH] for title in titles if title],
        meta.get("description") or meta.get("og:description") or "",
        meta.get("og:site_name", ""),
        " ".join(sorted(page_types)),
        url,
        " ".join(_iter_json_ld_texts(items, 0))[:_MAX_JSON_LD_LENGTH],
        # JSON can contain a lone surrogate, which cannot be encoded in an output file.
        author and author.removeprefix("By ").encode(errors="replace").decode(),
        date,
        document.base_url(url),
    )


def find_headline(segments: list[TextSegment], declared: DeclaredMetadata) -> int | None:
    """Return the index of the segment that matches the declared title, or else of the page's `h1`."""
    titles, site_name = set(map(_normalize_text, set(declared.titles))), _normalize_text(declared.site_name)

    def find_best(indices: list[int]) -> tuple[float, int | None]:
        scores = [(_score_headline(segments[index], titles, site_name), index) for index in indices]
        return max([(0.0, None), *scores], key=itemgetter(0))

    score, index = find_best([index for index, segment in enumerate(segments) if segment.style & LEVEL_MASK == 1])
    if score > _MAX_SUBHEADING_SCORE:
        return index
    prefixes = {title[:4].lower() for title in declared.titles}
    return find_best([i for i, s in enumerate(segments) if s.style & LEVEL_MASK or s.text[:4].lower() in prefixes])[1]


def _score_headline(segment: TextSegment, titles: set[str], site_name: str) -> float:
    """`titles` and `site_name` are normalized. A score of 0 or less rules `segment` out."""
    if len(segment.text) > _MAX_HEADLINE_LENGTH or segment.table:
        return 0.0
    level, text = segment.style & LEVEL_MASK, _normalize_text(segment.text)
    match_ratio = max([len(text) / len(title) for title in titles if text and text in title], default=0.0)
    if level != 1 and match_ratio < 0.3:
        return 0.0
    # An unmatched h1 outranks a weak match but not a strong one. A logo is a link or equals the site name.
    penalty = 0.25 * bool(segment.style & LINK) + 0.2 * bool(segment.style & ASIDE) + 0.55 * (text == site_name)
    return match_ratio + (0.6 if level == 1 else 0.2 if level else 0.0) - penalty


def get_title_without_site(declared: DeclaredMetadata) -> str | None:
    """Return the declared title without the site name, as a fallback for a page with no headline."""
    return max(_SITE_SEPARATOR.split(declared.titles[0]), key=len) or None if declared.titles else None


def find_author_and_date(
    declared: DeclaredMetadata, segments: list[TextSegment], headline_index: int | None
) -> dict[str, str]:
    """Return the declared author and date, falling back to the segments after the headline."""
    author, date = declared.author, declared.date
    if headline_index is not None and not (author and date):
        candidates = segments[headline_index + 1 : headline_index + _MAX_BYLINE_DISTANCE]
        lines = [
            segment.text
            for segment in candidates
            if len(segment.text) < _MAX_BYLINE_LENGTH and not _is_body_text(segment)
        ]
        date = date or next(filter(None, map(_parse_date, lines)), None)
        author = author or next((match[1] or match[2] for match in map(_BYLINE.search, lines) if match), None)
    return {key: value for key, value in (("author", author), ("date", date)) if value}


def find_bylines(segments: list[TextSegment], headline_index: int) -> list[int]:
    """Return the indices of the short segments after the headline that contain both an author and a date."""
    candidates = enumerate(
        segments[headline_index + 1 : headline_index + _MAX_BYLINE_DISTANCE // 2], headline_index + 1
    )
    return [
        index
        for index, segment in candidates
        if len(segment.text) < _MAX_BYLINE_LENGTH // 2
        and not _is_body_text(segment)
        and _BYLINE.search(segment.text)
        and _parse_date(segment.text)
    ]


def _is_body_text(segment: TextSegment) -> bool:
    return segment.table is not None or (segment.text[-1] in ".。" and not segment.text.endswith("m."))


def _normalize_text(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text).lower()


def _iter_json_ld_items(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _iter_json_ld_items(item)
    elif isinstance(value, dict):
        yield value
        yield from _iter_json_ld_items(value.get("@graph"))


def _iter_json_ld_texts(value: Any, depth: int) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and depth < _MAX_JSON_LD_DEPTH and item.get("@type") not in _SITE_LEVEL_TYPES:
            yield from (text for key in _JSON_LD_TEXT_KEYS if isinstance(text := item.get(key), str))
            for key in _JSON_LD_CHILD_KEYS:
                if key in item:
                    yield from _iter_json_ld_texts(item[key], depth + 1)


def _format_author_names(author: Any) -> str:
    people = author if isinstance(author, list) else [author]
    names = (person.get("name") if isinstance(person, dict) else person for person in people)
    return "; ".join(html.unescape(name).strip() for name in names if isinstance(name, str) and name.strip())


def _parse_date(text: str) -> str | None:
    for pattern in _DATE_PATTERNS:
        if match := pattern.search(text):
            month = match["month"].lower()
            try:
                month_number = _MONTHS.index(month) + 1 if month.isalpha() else int(month)
                return datetime.date(int(match["year"]), month_number, int(match["day"])).isoformat()
            except ValueError:
                continue
    return None
