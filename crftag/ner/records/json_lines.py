"""Records as JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from crftag.base.errors import InputError, quote
from crftag.ner.records.lines import BOM, Parsed, Typed, is_blank

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # Takes a raw tab in a string, and NaN.
_ESCAPES = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.")  # A pair of surrogates is one character.
_PUNCTUATION = re.compile(r"[\ufeff\s]*[{:,]?\s*")
_PADDING = f"{BOM} \t\r\n"


class _Member(NamedTuple):
    key: str
    start: int  # Of its value.
    end: int


def _members(text: str, at: int) -> Iterator[_Member]:
    """The members of the valid object that starts here."""

    def after_punctuation(position: int) -> int:
        found = _PUNCTUATION.match(text, position)
        assert found is not None
        return found.end()

    while text[at := after_punctuation(at)] != "}":
        key, at = _DECODER.raw_decode(text, at)
        start = after_punctuation(at)
        _, at = _DECODER.raw_decode(text, start)
        yield _Member(key, start, at)


def _along(record: str, name: str) -> Iterator[list[_Member]]:
    """For each key on the way to a field, as `_nested` goes, the members that have that key."""
    at = 0
    while True:
        members = list(_members(record, at))
        key = name if any(member.key == name for member in members) else name.partition(".")[0]
        found = [member for member in members if member.key == key]
        yield found
        if key == name or not found or record[found[-1].start] != "{":
            return
        name = name[len(key) + 1 :]
        at = found[-1].start


def _nested(record: Any, name: str) -> Any:
    """The value of a key or, if there is no such key, of a path with dots between its keys."""
    if not isinstance(record, dict):
        return None
    if name in record or "." not in name:
        return record.get(name)
    outer, _, inner = name.partition(".")
    return _nested(record.get(outer), inner)


def _is_ambiguous(record: Any, name: str) -> bool:
    """Whether a name with dots is both a key and a path."""
    outer, _, inner = name.partition(".")
    if not inner or not isinstance(record.get(outer), dict):
        return False
    return _nested(record[outer], inner) is not None if name in record else _is_ambiguous(record[outer], inner)


class JsonLines:
    def __init__(self, name: str, wanted: Sequence[str]) -> None:
        self._name = name
        self._wanted = wanted
        self._outer = {field[:at] for field in wanted for at, character in enumerate(field) if character == "."}

    def parse(self, lines: list[str], first_line: int, are_last: bool) -> Parsed:
        firsts = []
        records = []
        decode = _DECODER.raw_decode  # Twice as fast as `json.loads` on a short line.
        for number, line in enumerate(lines):
            text = line.strip(_PADDING)
            try:
                record, end = decode(text)
            except (ValueError, RecursionError) as error:
                if is_blank(line):
                    continue
                raise self._bad_line(
                    text, getattr(error, "msg", "too large or too deep"), first_line + number
                ) from None
            if end < len(text):
                raise self._bad_line(text, "more follows its end", first_line + number)
            if not isinstance(record, dict):
                raise self._bad_line(text, "it is another kind of value", first_line + number)
            firsts.append(number)
            records.append(record)
        values = [
            [_nested(record, field) for record in records]
            if "." in field
            else [record.get(field) for record in records]
            for field in self._wanted
        ]
        self._check_keys(lines, first_line, values)
        self._check_paths(records, firsts, first_line)
        return Parsed(firsts, values, len(lines), list(self._other_fields(records)))

    def _bad_line(self, text: str, cause: str, line: int) -> InputError:
        if text.startswith("["):
            return InputError("holds a JSON list; write one object a line, as \"jq -c '.[]'\" does", self._name, line)
        return InputError(f"is not one JSON object ({cause}); write one whole object a line", self._name, line)

    def _other_fields(self, records: list[dict[str, Any]], prefix: str = "") -> Iterator[str]:
        for key in dict.fromkeys(chain.from_iterable(records)):
            if prefix + key in self._outer:
                inner = [record[key] for record in records if isinstance(record.get(key), dict)]
                yield from self._other_fields(inner, f"{prefix}{key}.")
            elif prefix + key not in self._wanted:
                yield prefix + key

    def locate(self, record: str, field: int) -> Typed:
        member = list(_along(record, self._wanted[field]))[-1][-1]
        return Typed(member.start + 1, member.end - 1, _ESCAPES)

    def _check_paths(self, records: list[Any], firsts: list[int], first_line: int) -> None:
        for field in (field for field in self._wanted if "." in field):
            for record, number in zip(records, firsts):
                if _is_ambiguous(record, field):
                    cause = f"has {quote(field)} both as a key and within an object"
                    raise InputError(f"{cause}; rename one", self._name, first_line + number)

    def _check_keys(self, lines: list[str], first_line: int, values: list[list[Any]]) -> None:
        """Refuse a record that has a wanted key twice, of which only the last value would be read."""
        text = "".join(lines)
        for field, read in zip(self._wanted, values):
            n_read = len(read) - read.count(None)
            keys = {field, *field.split(".")}
            for spelling in {json.dumps(key, ensure_ascii=escaped) for key in keys for escaped in (False, True)}:
                if text.count(spelling) <= n_read:  # As in most files, whose lines then need no look.
                    continue
                for number, line in enumerate(lines, first_line):
                    if line.count(spelling) > 1 and any(len(members) > 1 for members in _along(line, field)):
                        raise InputError(f"has the key {quote(field)} twice; rename one", self._name, number)
