import pytest

from gridlift.backends.html import is_html
from gridlift.backends.html.backend import read_html
from gridlift.backends.html.encoding import embed_charset

CHINESE = "地质队在北部山区发现了一处铜矿，并采集了二十个样品送往实验室分析，结果将在下个月公布。"


def read_page(data, charset=None):
    content = read_html(data, charset, keep_boilerplate=True)
    return [block.text for block in content.items], [failure.reason for failure in content.failures]


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("Zażółć gęślą jaźń", "iso-8859-2", "iso-8859-2"),
        ("Άρτα", "iso-8859-7", "ISO-8859-7"),
        ("5 € le bœuf", "iso-8859-15", "iso-8859-15"),
        ("Геологи", "koi8-r", "koi8-r"),
        ("نحاس", "cp1256", "windows-1256"),
        ("“voilà” – 5 €", "cp1252", "iso-8859-1"),
        ("朱镕基", "gbk", "gb2312"),
        ("①地質調査", "cp932", "shift_jis"),
        ("지질 조사", "cp949", "ks_c_5601-1987"),
        ("地質調查報告", "big5", "big5"),
    ],
)
def test_declared_encoding_is_applied(text, encoding, declared):
    assert read_page(f'<meta charset="{declared}"><p>{text}</p>'.encode(encoding)) == ([text], [])
    assert read_page(f'<meta charset="utf-8"><p>{text}</p>'.encode(encoding), declared) == ([text], [])


def test_declaration_late_in_the_head_is_applied():
    """Long scripts are removed before decoding, so the share of the page that precedes the declaration grows."""
    head = f"<!--{'license ' * 700}--><meta charset=gbk><script>{'var a;' * 20_000}</script>"
    assert read_page(f"{head}<p>Sales 12 万</p>".encode("gbk")) == (["Sales 12 万"], [])


@pytest.mark.parametrize("declared", ["", "gb2312", "iso-8859-1"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_bytes_override_stale_declaration(encoding, declared):
    data = f'<meta charset="{declared}"><p>{CHINESE}</p>'.encode(encoding)
    assert is_html(data)
    assert read_page(data, declared) == ([CHINESE], [])


@pytest.mark.parametrize("charset", [None, "unknown", "zlib", "a\0b"])
def test_undeclared_encoding_is_detected(charset):
    assert read_page(f"<p>{CHINESE}</p>".encode("gbk"), charset) == ([CHINESE], [])


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_invalid_sequence_replaces_one_character_and_reports_failure(encoding):
    data = f'<meta charset="{encoding}"><p>地质'.encode(encoding)[:-1] + f"</p><p>{CHINESE}</p>".encode(encoding)
    texts, (reason,) = read_page(data)
    assert texts == ["地\ufffd", CHINESE]
    assert f"encoding {encoding} " in reason


def test_iso_2022_jp_reports_failure():
    _, (reason,) = read_page('<meta charset="iso-2022-jp"><p>地質調査</p>'.encode("iso-2022-jp"))
    assert "ISO-2022-JP" in reason


def test_embedded_charset_survives_saving():
    page = '<meta charset="windows-1252"><p>Геологи</p>'
    assert read_page(embed_charset(page.encode("koi8-r"), "koi8-r")) == (["Геологи"], [])
    assert embed_charset(page.encode(), "utf-8") == page.encode()
