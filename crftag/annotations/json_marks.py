"""The ways in which JSON spells a span."""

import json
from typing import Any

from crftag.annotations.examples import Event, Events, Mark, Origin
from crftag.base.errors import quote

# Prodigy's, spaCy's and Label Studio's key comes first, and then doccano's and other usual ones.
_START_KEYS = ("start", "start_offset", "start_char")
_END_KEYS = ("end", "end_offset", "end_char")
_TYPE_KEYS = ("label", "labels", "type")
_MOST_DIGITS = 15  # Of an offset, which a float then holds exactly.


def shown(value: Any) -> str:
    """A JSON value for a message."""
    return quote(json.dumps(value, ensure_ascii=False))


def first_present(record: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """The value of the first of these keys that is there and is not null."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def as_list(value: Any, what: str, origin: Origin) -> list[Any]:
    if not isinstance(value, list):
        raise origin.error(f"{what} must be a list, not {shown(value)}; mend it or export again")
    return value


def _offset(value: Any) -> int | None:
    """A whole number, also as tables export it: 5.0 or "5"."""
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= _MOST_DIGITS else None


def _marks_of(span: Any, origin: Origin) -> list[Mark]:
    """One for each of the span's types, of which Label Studio allows several."""
    start = end = types = quoted = None
    if isinstance(span, dict):
        start = first_present(span, _START_KEYS)
        end = first_present(span, _END_KEYS)
        types = first_present(span, _TYPE_KEYS)
        quoted = span.get("text")
    elif isinstance(span, list) and len(span) in (3, 4):
        start, end, types = span[:3]
        quoted = span[3] if len(span) == 4 else None
    start = _offset(start)
    end = _offset(end)
    if start is None or end is None:
        raise origin.error(f"{shown(span)} is not a span; give its start and end in characters, from 0, and its label")
    names: list[Any] = types if isinstance(types, list) and types else [types]
    if not all(isinstance(name, str) for name in names):
        raise origin.error(f"the span from {start} to {end} has the label {shown(types)}; give the label's name")
    return [Mark([(start, end)], name, quoted if isinstance(quoted, str) else None, origin) for name in names]


def read_marks(spans: list[Any], origin: Origin, events: Events) -> list[Mark]:
    """Each span is `[start, end, label]`, or an object with those members."""
    marks = []
    for span in spans:
        if isinstance(span, dict) and span.get("answer") in ("reject", "ignore"):  # Prodigy's verdict on one span.
            events.add(Event.NOT_A_SPAN, origin)
        else:
            marks += _marks_of(span, origin)
    return marks
