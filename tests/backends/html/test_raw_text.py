"""Omitting long scripts and style sheets changes nothing else in the parsed page."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gridlift.backends.html.backend import read_html
from gridlift.backends.html.dom import parse_html
from gridlift.backends.html.raw_text import parse_page_markup

LONG_TEXT = "a{b:c} " * 600
FRAGMENTS = (
    *("<script>", "</script>", "</SCRIPT\n>", "</scripts>", "<style>", "</style>", "<STYLE media=print>", "<styles>"),
    *("<script a='>", "<script a=>", "<script/>", "<p title='", "'>", "<!--", "-->", "<b>", "x", "é"),
    *("<svg>", "</svg>", "<textarea>", "<title>", "<xmp>", "<template>", "<select>", "<table>", "<noscript>"),
    *(f"{LONG_TEXT}</script>", f"{LONG_TEXT}</style>", f"<script>{LONG_TEXT}", f"<style>{LONG_TEXT}") * 3,
)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
@example(f"<script><!--<script>{LONG_TEXT}</script>hidden</script>")
@example(f"<script>{LONG_TEXT}</SCRIPT>visible<script></script>")
@example(f"<p title='<script>'>{LONG_TEXT}</script>")
@example(f"<svg><style>{LONG_TEXT}<p>visible</style>")
def test_tree_and_css_equal_those_of_the_whole_page(markup):
    data = f"{markup}<p>end".encode()
    (document, css), expected = parse_page_markup(data), parse_html(data)
    assert css == "".join(style.text for style in expected.select("style:not([media=print])"))
    for tree in (document, expected):
        for element in tree.select("script,style"):
            if element.namespace.value == "html":
                element.clear()
                element.attrs.clear()
    assert document.html == expected.html


def test_long_script_and_style_sheet_are_not_parsed():
    document, css = parse_page_markup(f"<script>{LONG_TEXT}</script><style>{LONG_TEXT}</style><p>end".encode())
    assert css == LONG_TEXT
    assert len(document.html) < 300


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_long_style_sheet_and_json_ld_are_read(encoding):
    article = json.dumps({"headline": "Prices", "author": "Ada Stone", "articleBody": LONG_TEXT})
    page = f"""<meta charset={encoding}><script type="application/ld&#x2B;json">{article}</script>
        <style>{LONG_TEXT}.原价{{text-decoration:line-through}}</style><p>价格 <span class="原价">90</span>75"""
    content = read_html(page.encode(encoding), keep_boilerplate=True)
    assert ([block.text for block in content.items], content.metadata) == (["价格 75"], {"author": "Ada Stone"})
