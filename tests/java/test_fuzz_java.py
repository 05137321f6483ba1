"""Random label patterns, properties files and runs of strings."""

import random
import warnings
from contextlib import suppress

import pytest

from crftag.java import stream as java
from crftag.java.properties import read_properties
from crftag.java.reader import StringRun, read_stream
from crftag.java.regex import compile_java
from crftag.java.stream import JavaClass
from crftag.java.writer import Writer

pytestmark = pytest.mark.bounds_checked


def test_any_pattern_compiles_or_is_refused():
    rng, compiled = random.Random(0), 0
    pieces = [*"[]^-&()|?*+{}1,aO.\\", "&&", "(?i)", "(?<n>", r"\p{L}", r"\Q", r"\E", r"\x", r"\0", r"\k<n>", r"\N{"]
    for _ in range(5000):
        with suppress(ValueError), warnings.catch_warnings(action="error"):
            compile_java("".join(rng.choices(pieces, k=rng.randrange(8))), set("O,a")).fullmatch("O,a")
            compiled += 1
    assert 500 < compiled < 5000


def test_any_properties_file_is_read_or_refused(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "c", 0
    for _ in range(500):
        path.write_text("".join(rng.choices([*"\\\n\r =:#!ak", "\\u", "d83d", "0041"], k=20)), "utf-8")
        with suppress(ValueError):
            read += len(read_properties(str(path)))
    assert read > 100


def test_a_long_run_of_strings_is_cut_where_each_was_written():
    rng = random.Random(0)
    texts = [f"{k}" + "é" * rng.randrange(200) for k in range(300)]
    writer = Writer()
    writer.begin(JavaClass("Names", flags=java.SERIALIZABLE | java.WRITE_METHOD))
    for text in texts:
        writer.string(text)
    writer.end()
    data = bytes(writer.data)
    *first, run = read_stream(data, lambda kind: False).parts["Names"]
    assert type(run) is StringRun
    rest = [data[start + java.STRING_HEAD : end].decode() for start, end in zip(run.bounds, run.bounds[1:])]
    assert first + rest == texts
