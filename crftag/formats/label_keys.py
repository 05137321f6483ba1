"""Labels that are one entry of a field such as `SpaceAfter=No|name=B-LOC`, as in the MISC column of CoNLL-U."""

_EMPTY = "_"


def entries_of(field: str) -> dict[str, str]:
    """The keys of a field, and their values."""
    pairs = (entry.partition("=") for entry in field.split("|"))
    return {key: value for key, equals, value in pairs if equals}


def value_of(field: str, key: str) -> str | None:
    return entries_of(field).get(key)


def with_value(field: str, key: str, value: str) -> str:
    """The field with a new value for a key, which is added if it is not there."""
    entries = [] if field == _EMPTY else field.split("|")
    if key not in entries_of(field):
        entries.append(f"{key}=")
    return "|".join(f"{key}={value}" if entry.startswith(f"{key}=") else entry for entry in entries)
