"""The arrays that a kernel reads from the serialized tree describe the tree itself, whatever the markup."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridlift.backends.html import columns, dom
from gridlift.backends.html.backend import parse_page
from gridlift.backends.html.flat_tree import flatten_tree
from gridlift.backends.html.raw_text import parse_page_markup
from gridlift.backends.html.segment_kernels import decode_code_points

FRAGMENTS = (
    *("<p>", "</p>", "<div class='a>\"b' =x y\"=1>", "</div>", "<b>", "</b>", "<a href=#1>", "<a<b>", "<中文>", "<li>"),
    *("<br>", "<img>", "<wbr>", "<keygen>", "<bgsound>", "<hr>", "<input type=checkbox>", "<select><option>"),
    *("<table>", "<col>", "<tr>", "<td>", "</table>", "<xmp>", "</xmp>", "<plaintext>", "<textarea>", "<noscript>"),
    *(
        "<!--",
        "-->",
        "<!-- > - -> -->",
        "<!->",
        "<?pi x?>",
        "<![CDATA[",
        "<svg>",
        "<math><mi>x</mi></math>",
        "<script>",
    ),
    *("x", " ", "1 < 2 > 0", "&amp;lt;", "&nbsp;", "&#13;", '"', "\0", "😀", "\u200b"),
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_elements_have_the_parent_and_text_of_their_nodes(markup):
    data = f"<body>{markup}".encode()
    tree = flatten_tree(dom.extract_visible_body(*parse_page_markup(data)))
    for node, element in zip(tree.nodes[1:], tree.elements[1:], strict=True):
        assert tree.nodes[element["parent"]] == node.parent
        assert decode_code_points(tree.text[element["text_start"] : element["text_end"]]) == node.text
    page = parse_page(data)[1]
    assert all(segment.text for segment in page.segments)
    assert page.fields[:, columns.LENGTH].tolist() == [len(segment.text) for segment in page.segments]
    assert all(0 <= start <= end <= len(page.segments) for start, end in zip(*page.containers[:2], strict=True))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<xmp><b>1 &lt; 2</b></xmp>after", ["<b>1 &lt; 2</b>", "after"]),
        ("<p title='a>b'>1<!-- <p>2 > -->3</p>", ["13"]),
        ("<math><input>a</input></math><p>b</p>", ["b"]),
        ("<li>" + "<input type=checkbox checked>x" * 50, [" ".join(["☒ x"] * 50)]),
    ],
)
def test_unusual_markup_is_segmented(markup, expected):
    texts = [segment.text for segment in parse_page(markup.encode())[1].segments]
    assert texts[-len(expected) :] == expected
