"""The files that some paths stand for, where a folder stands for the matching files under it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath
from crftag.formats.source import STDIN

DEFAULT_GLOB = "*.txt"

Report = Callable[[InputError], None]
"""Hears of each file or folder that cannot be read."""


class Listing(NamedTuple):
    files: list[str]
    passed_over: list[str]  # What the folders hold besides: other files, and links to folders.


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a path ends as a pattern does. `a.txt.gz` matches whatever `a.txt` does."""
    if len(parts) < len(pattern):
        return False
    *folders, name = parts[-len(pattern) :]
    names = {name, name.removesuffix(".gz")}
    return all(map(fnmatchcase, folders, pattern)) and any(fnmatchcase(name, pattern[-1]) for name in names)


def _walk(folder: str, above: tuple[str, ...], report: Report) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Everything under a folder but other folders, in order of name: its path, and that path's parts in lower case."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        report(InputError(f"cannot read ({error.strerror}); check the folder's permissions", folder))
        return
    for entry in entries:
        parts = (*above, entry.name.lower())
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, parts, report)
        else:
            yield entry.path, parts


def _may_be_read(path: str) -> bool:
    """A pipe or a device could block for ever. A dangling link is listed, so that it is reported."""
    return os.path.isfile(path) or not os.path.exists(path)


def find_files(paths: Iterable[StrPath], globs: Sequence[str], report: Report) -> Listing:
    """The paths, with each folder replaced by the files under it that match one of `globs` in any case."""
    names = [os.fspath(path) for path in paths]
    folders = {name for name in names if name != STDIN and os.path.isdir(name)}
    if globs and not folders:
        raise OptionError("`glob` chooses among the files in a folder, and no folder is given; leave it out")
    globs = globs or [DEFAULT_GLOB]
    patterns = [[part for part in glob.lower().split("/") if part != "**"] or ["*"] for glob in globs]
    listing = Listing([], [])
    for name in names:
        if name not in folders:
            listing.files.append(name)
            continue
        n_before = len(listing.files)
        for path, parts in _walk(name, (), report):
            wanted = any(_matches(parts, pattern) for pattern in patterns) and _may_be_read(path)
            (listing.files if wanted else listing.passed_over).append(path)
        if len(listing.files) == n_before:
            shown = " or ".join(map(repr, globs))
            report(InputError(f"has no file that matches {shown}; give another pattern with `glob`", name))
    return listing
