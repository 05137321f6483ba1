"""Text for a terminal."""

import json

from crftag.base.terminal import encoded_json, table, width, wrapped


def test_tables_fit_and_line_up():
    lines = table([["地名" * 60, "x" * 200, "1"], ["\x1b[2J", "é", "22"]], "<<>", 2)
    assert width(lines[0]) == width(lines[1]) <= 80
    assert "\x1b" not in lines[1]


def test_lists_break_between_items():
    assert wrapped(["a" * 40, "b" * 35, "c"]) == [f"  {'a' * 40}, {'b' * 35},", "  c"]


def test_json_keeps_its_meaning_and_loses_its_controls():
    value = "é\x1b\x7f\x9b\u2028\udcff"
    text = encoded_json(value).decode()
    assert text[:-1].isprintable()
    assert json.loads(text) == value
