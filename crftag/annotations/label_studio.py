"""Label Studio's tasks, as its JSON and JSON-MIN exports have them: https://labelstud.io/guide/task_format."""

from typing import Any

from crftag.annotations.examples import Event, Events, Mark, MarkedText, Origin
from crftag.annotations.json_marks import as_list, first_present, read_marks, shown

_ANNOTATION_KEYS = ("annotations", "completions")  # The second is the name before version 1.0.
_MINIMAL_KEYS = {"annotation_id", "annotator", "lead_time", "created_at", "updated_at"}
"""What JSON-MIN adds to a task's own data."""


def is_task(record: dict[str, Any]) -> bool:
    """Another tool's record may have metadata under this key, beside its text."""
    return isinstance(record.get("data"), dict) and not isinstance(record.get("text"), str)


def is_minimal_task(record: dict[str, Any]) -> bool:
    return "annotation_id" in record and "annotator" in record


def _objects(value: Any, what: str, origin: Origin) -> list[dict[str, Any]]:
    items = as_list([] if value is None else value, what, origin)
    for item in items:
        if not isinstance(item, dict):
            raise origin.error(f"{what} must be objects, not {shown(item)}; export again as JSON")
    return items


def _is_span(value: Any) -> bool:
    """Whether a result's value labels a stretch of text. Those of HTML and dialogues do, and are refused later."""
    return isinstance(value, dict) and "start" in value and any(value[key] for key in value if key.endswith("labels"))


def _text_of(data: dict[str, Any], marks: list[Mark], origin: Origin) -> str:
    """The annotated member of a task's data. Only the project's settings name it, and an export lacks those."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    quotes = [word for mark in marks for word in (mark.quoted or "").replace("\\n", " ").split()]
    fitting = {key: text for key, text in texts.items() if all(word in text for word in quotes)} or texts
    if not fitting:
        raise origin.error('has no text among its data; put it under "text"')
    return fitting["text"] if "text" in fitting else max(fitting.values(), key=len)


def _chosen(task: dict[str, Any], origin: Origin, events: Events) -> dict[str, Any] | None:
    """The annotation that is marked as ground truth, or else the latest."""
    exported = first_present(task, _ANNOTATION_KEYS)
    if exported is None:  # A file to import, since an export lists a task's annotations even if it has none.
        annotations = _objects(task.get("predictions"), "the predictions", origin)
        events.add(Event.PREDICTED, origin, min(len(annotations), 1))
    else:
        annotations = _objects(exported, "the annotations", origin)
    done = [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]
    if not done:
        events.add(Event.REJECTED if annotations else Event.UNANNOTATED, origin)
        return None
    events.add(Event.SECOND_OPINION, origin, len(done) - 1)
    done.sort(key=lambda item: (bool(item.get("ground_truth")), str(item.get("updated_at") or "")))
    return done[-1]


def read_task(task: dict[str, Any], origin: Origin, events: Events) -> MarkedText | None:
    """None for a task that was skipped or is not done."""
    if (annotation := _chosen(task, origin, events)) is None:
        return None
    values = [result.get("value") for result in _objects(annotation.get("result"), "the results", origin)]
    spans = list(filter(_is_span, values))
    events.add(Event.NOT_A_SPAN, origin, len(values) - len(spans))
    marks = read_marks(spans, origin, events)
    return MarkedText(_text_of(task["data"], marks, origin), marks, origin)


def read_minimal_task(task: dict[str, Any], origin: Origin, events: Events) -> MarkedText | None:
    """JSON-MIN has the spans beside the data, under a name of the project's choosing."""
    if task["annotation_id"] in (None, ""):
        events.add(Event.UNANNOTATED, origin)
        return None
    spans = [item for value in task.values() if isinstance(value, list) for item in value if _is_span(item)]
    marks = read_marks(spans, origin, events)
    data = {key: value for key, value in task.items() if key not in _MINIMAL_KEYS}
    return MarkedText(_text_of(data, marks, origin), marks, origin)
