"""A fast, Mallet-compatible CRF sequence tagger. Names are loaded on first use, so importing it costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crftag.base.errors import CrftagError as CrftagError
    from crftag.base.errors import CrftagWarning as CrftagWarning
    from crftag.ner.finder import Entity as Entity
    from crftag.ner.rules.files import Rules as Rules
    from crftag.tagger import Path as Path
    from crftag.tagger import Tagger as Tagger
    from crftag.tagger import load as load
    from crftag.tagger import train as train
    from crftag.training.progress import Progress as Progress

__version__ = "0.2.0.dev0"

_HOMES = {
    "CrftagError": "base.errors",
    "CrftagWarning": "base.errors",
    "Entity": "ner.finder",
    "Path": "tagger",
    "Progress": "training.progress",
    "Rules": "ner.rules.files",
    "Tagger": "tagger",
    "load": "tagger",
    "train": "tagger",
}
__all__ = ["CrftagError", "CrftagWarning", "Entity", "Path", "Progress", "Rules", "Tagger", "load", "train"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crftag' has no attribute {name!r}")
    return getattr(import_module(f"crftag.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
