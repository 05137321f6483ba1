"""Expand wildcards and `~` in paths on Windows, whose shells leave that to the program.

Click would expand every argument, and so turn `--glob "*.md"` and `--allowed ".*"` into file names.
"""

import glob
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import click

_Callback = Callable[[click.Context, click.Parameter, Any], Any]


def _matches(pattern: str) -> list[str]:
    """As in a POSIX shell, a pattern that matches nothing stands for itself. So does a file's very name."""
    if os.path.lexists(pattern):
        return [pattern]
    pattern = os.path.expanduser(pattern)
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]


def _expanded(value: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
    if isinstance(value, tuple):
        return tuple(path for pattern in value for path in _matches(pattern))
    if not isinstance(value, str):
        return value
    paths = _matches(value)
    if len(paths) > 1:
        raise click.BadParameter(f"{value!r} matches {len(paths):,} files; name one.")
    return paths[0]


def _expanding_before(callback: _Callback | None) -> _Callback:
    def expand(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        paths = _expanded(value)
        return callback(context, parameter, paths) if callback else paths

    return expand


@cache  # A command must be changed only once.
def expand_paths_of(command: click.Command) -> None:
    """Make each parameter of type `click.Path` expand its values, in a command and its subcommands."""
    for parameter in command.params:
        if isinstance(parameter.type, click.Path):
            parameter.callback = _expanding_before(parameter.callback)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            expand_paths_of(subcommand)
