import re

import pytest

from gridlift.datamodel import pattern_cache
from gridlift.datamodel.pattern_cache import compile_cached

PATTERN = r"(?P<year>\d{4})(年|[-/])(?P<month>jan|[一二三十])"


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(pattern_cache, "CACHE_DIRECTORY", tmp_path / "cache")
    return tmp_path / "cache"


@pytest.mark.parametrize("flags", [0, re.IGNORECASE, re.VERBOSE | re.MULTILINE])
@pytest.mark.parametrize("pattern", [PATTERN, "", "(?i)[\ud800-\U0001ffff]+"])
def test_compiled_and_loaded_patterns_equal_those_of_re(pattern, flags):
    expected = re.compile(pattern, flags)
    for actual in (compile_cached(pattern, flags), compile_cached(pattern, flags)):
        assert (actual, actual.groups, actual.groupindex) == (expected, expected.groups, expected.groupindex)


def test_second_call_loads_the_file(monkeypatch):
    compile_cached(PATTERN)
    monkeypatch.delattr(pattern_cache, "_build_engine_arguments")
    match = compile_cached(PATTERN).match("2024年三")
    assert (match["year"], match[2], match.lastgroup) == ("2024", "年", "month")


def test_flags_are_part_of_the_key():
    assert compile_cached(PATTERN).match("2024-JAN") is None
    assert compile_cached(PATTERN, re.IGNORECASE).match("2024-JAN")


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-60] + bytes(60)])
def test_damaged_file_is_replaced(cache_directory, damage):
    compile_cached(PATTERN)
    (path,) = cache_directory.iterdir()
    size = path.stat().st_size
    path.write_bytes(damage(path.read_bytes()))
    assert compile_cached(PATTERN) == re.compile(PATTERN)
    assert path.stat().st_size == size


def test_file_of_another_pattern_is_ignored(cache_directory):
    compile_cached(PATTERN)
    (path,) = cache_directory.iterdir()
    compile_cached("other")
    (other_path,) = set(cache_directory.iterdir()) - {path}
    other_path.replace(path)
    assert compile_cached(PATTERN) == re.compile(PATTERN)


def test_cache_directory_may_be_unusable(cache_directory):
    cache_directory.touch()
    assert compile_cached(PATTERN) == re.compile(PATTERN)
