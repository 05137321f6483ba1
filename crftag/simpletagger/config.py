"""SimpleTagger's `--config`: options from a Java properties file."""

import warnings
from collections.abc import Collection, Iterable

from crftag.base.errors import CrftagWarning, quote

_CONFIG = "--config"


def expand_config(arguments: Iterable[str], flags: Collection[str]) -> list[str]:
    """The arguments with each `--config FILE` replaced by the file's settings, so that later ones win."""
    expanded = []
    words = iter(arguments)
    for word in words:
        if word.startswith(_CONFIG + "="):
            expanded += _arguments_in(word.removeprefix(_CONFIG + "="), flags)
        elif word == _CONFIG and (path := next(words, "")):
            expanded += _arguments_in(path, flags)
        else:
            expanded.append(word)
    return expanded


def _arguments_in(path: str, flags: Collection[str]) -> list[str]:
    """As in Mallet, neither an unreadable file nor an unknown key stops the run."""
    from crftag.java.properties import read_properties

    try:
        settings = read_properties(path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        warnings.warn(f"{path}: cannot read ({cause}), so its settings are left out", CrftagWarning, stacklevel=1)
        return []
    unknown = [key for key in settings if f"--{key}" not in flags or f"--{key}" == _CONFIG]
    if unknown:
        notice = f"{path}: ignoring {len(unknown)} key(s) that name no option, such as {quote(unknown[0])}"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
    return [f"--{key}={value}" for key, value in settings.items() if key not in unknown]
