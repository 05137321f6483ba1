"""JSON exports of annotation tools. Each record shows by its keys which tool wrote it."""

from collections.abc import Iterator
from typing import Any

from crftag.annotations import label_studio
from crftag.annotations.examples import Event, Events, Example, Mark, MarkedText, Origin, TaggedWords
from crftag.annotations.json_marks import as_list, first_present, read_marks, shown
from crftag.annotations.json_values import read_values
from crftag.base.errors import quote
from crftag.base.files import StrPath

_TEXT_KEYS = ("text", "data")  # Some versions of doccano write the second.
_SPAN_KEYS = ("entities", "ents", "label", "labels", "spans", "annotations")
_TAG_KEYS = ("ner_tags", "labels", "tags")
_DOCCANO_KEYS = ("id", "Comments")


def _tagged_words(record: dict[str, Any], origin: Origin, events: Events) -> TaggedWords | None:
    words = record["tokens"]
    labels = first_present(record, _TAG_KEYS)
    if labels is None:
        events.add(Event.UNANNOTATED, origin)
        return None
    if len(as_list(labels, "the labels", origin)) != len(words):
        raise origin.error(f"has {len(words)} tokens and {len(labels)} labels; give one label for each token")
    for label in labels:
        if not isinstance(label, str):
            raise origin.error(f"has the label {shown(label)}, and the file does not say what it means; export the"
                               " labels' names, such as B-PER")  # fmt: skip
    return TaggedWords(words, labels, origin)


def _is_tagged_words(record: dict[str, Any]) -> bool:
    """Prodigy's and spaCy's tokens are objects, and a text with spans may list its words too."""
    words = record.get("tokens")
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        return False
    labels = first_present(record, _TAG_KEYS)
    has_tags = isinstance(labels, list) and bool(labels) and not isinstance(labels[0], (list, dict))
    return has_tags or first_present(record, _TEXT_KEYS) is None


def _prodigy_marks(record: dict[str, Any], origin: Origin, events: Events) -> list[Mark] | None:
    """See https://prodi.gy/docs/api-interfaces. An accepted text with no entities may lack the key for them."""
    answer = record["answer"]
    if answer != "accept":
        events.add(Event.REJECTED, origin)
        return None
    if record.get("_view_id") == "ner":  # This view asks about one span, and says nothing of the rest of the text.
        events.add(Event.YES_OR_NO, origin)
        return None
    return read_marks(as_list(record.get("spans") or [], "the spans", origin), origin, events)


def _holds_spans(value: Any) -> bool:
    """A key such as "label" may hold the whole text's classes instead."""
    return isinstance(value, list) and not any(isinstance(item, str) for item in value)


def _plain_marks(record: dict[str, Any], origin: Origin, events: Events) -> list[Mark] | None:
    """Those of doccano's and spaCy's records."""
    values = {key: record[key] for key in _SPAN_KEYS if record.get(key) is not None}
    if isinstance(groups := values.pop("spans", None), dict):  # spaCy's named groups, which stand in for entities.
        if not values.get("ents"):
            values = {"spans": [span for group in groups.values() for span in as_list(group, "the spans", origin)]}
    elif groups is not None:
        values["spans"] = groups
    lists = {key: value for key, value in values.items() if _holds_spans(value)}
    if not values:
        events.add(Event.UNANNOTATED, origin)
        return None
    if not lists:
        key, value = next(iter(values.items()))
        raise origin.error(f'has {shown(value)} under "{key}", and no spans; give a list of [start, end, label]')
    if isinstance(relations := record.get("relations"), list):
        events.add(Event.NOT_A_SPAN, origin, len(relations))
    return _current({key: read_marks(spans, origin, events) for key, spans in lists.items()}, record, origin, events)


def _current(versions: dict[str, list[Mark]], record: dict[str, Any], origin: Origin, events: Events) -> list[Mark]:
    """The marks to believe, of a record that has them under several keys.

    Pre-annotated text has both doccano's key and Prodigy's. A tool changes its own, and exports the other as it came.
    """
    first, *others = versions
    stated = {key: sorted((mark.fragments, mark.type) for mark in marks) for key, marks in versions.items()}
    for other in others:
        if stated[other] == stated[first]:
            return max(versions[first], versions[other], key=lambda marks: sum(bool(m.quoted) for m in marks))
        is_doccano = "answer" not in record and any(key in record for key in _DOCCANO_KEYS)
        if other != "spans" or not is_doccano:
            raise origin.error(f'has different spans under "{first}" and "{other}"; delete the outdated key')
        events.add(Event.SECOND_OPINION, origin)
    return versions[first]


def _prodigy_decides(record: dict[str, Any]) -> bool:
    """Whether a record's `answer` and `spans` are to be believed over its other keys."""
    if record.get("answer") != "accept":
        return record.get("answer") in ("reject", "ignore")
    if "Comments" in record and "label" in record:  # It has been in doccano too.
        return False
    if "spans" in record or "_input_hash" in record:  # Prodigy writes that hash, and may leave out an empty list.
        return True
    return not any(_holds_spans(record.get(key)) for key in _SPAN_KEYS)


def _example(record: Any, origin: Origin, events: Events) -> Example | None:
    """None for a record that is left out, which `events` then counts."""
    if isinstance(record, list) and len(record) == 2 and isinstance(record[1], dict):  # spaCy's training pairs.
        record = record[1] | {"text": record[0]}
    if not isinstance(record, dict):
        raise origin.error(f'{shown(record)} is not a record; give an object with "text" and its spans')
    if label_studio.is_task(record):
        return label_studio.read_task(record, origin, events)
    if label_studio.is_minimal_task(record):
        return label_studio.read_minimal_task(record, origin, events)
    if _is_tagged_words(record):
        return _tagged_words(record, origin, events)
    text = first_present(record, _TEXT_KEYS)
    if not isinstance(text, str):
        keys = quote(", ".join(record))
        raise origin.error(f'has no string under "text" and no "tokens" (its keys are {keys}); add one')
    marks = (_prodigy_marks if _prodigy_decides(record) else _plain_marks)(record, origin, events)
    return None if marks is None else MarkedText(text, marks, origin)


def read_export(path: StrPath, encoding: str, events: Events) -> Iterator[Example]:
    for record, origin in read_values(path, encoding):
        if (example := _example(record, origin, events)) is not None:
            yield example
