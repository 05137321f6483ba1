"""Sequences as python-crfsuite takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from crftag.base.errors import CrftagError
from crftag.formats.lists import named_values


class UsageError(CrftagError, ValueError, RuntimeError):
    """A call that python-crfsuite refuses too, with one of these two of Python's errors."""


def unwrapped(xseq: Any) -> Any:
    """The items of python-crfsuite's own `ItemSequence`, which cannot be iterated over; or any other sequence."""
    return xseq.items() if hasattr(xseq, "items") and not isinstance(xseq, Iterable) else xseq


def tokens_of(xseq: Any) -> list[Any]:
    """A new list of a sequence's items. As in python-crfsuite, each character of a bare string is an attribute."""
    items = xseq if type(xseq) is list else unwrapped(xseq)
    return [list(item) if type(item) is str else item for item in items]


class ItemSequence:
    """The items of one sequence, each a dict from attributes to values. A repeated attribute's values are added up."""

    def __init__(self, pyseq: Iterable[Any]) -> None:
        self._items: list[dict[str, float]] = []
        for token in tokens_of(pyseq):
            item: dict[str, float] = {}
            for name, value in named_values(token):
                item[name] = item.get(name, 0.0) + value
            self._items.append(item)

    def items(self) -> list[dict[str, float]]:
        return list(map(dict, self._items))

    def __iter__(self) -> Iterator[Mapping[str, float]]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"
