"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from crftag.base import limits
from crftag.base.files import check_stdout, start_of
from crftag.base.model_files import check_not_model
from crftag.cli.console import say

Command = TypeVar("Command", bound=Callable[..., Any])


def data_paths(_: object, __: object, paths: tuple[str, ...]) -> tuple[str, ...]:
    """The input that the arguments name, which is stdin if there are none."""
    paths = paths or ("-",)
    check_stdout(paths)
    for path in paths:
        check_not_model(start_of(path), path)
    return paths


files = click.argument("files", nargs=-1, type=click.Path(readable=False), callback=data_paths)
encoding = click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="The input's encoding.")
threads = click.option(
    "--threads", type=click.IntRange(1, limits.THREADS), metavar="N", help="Threads to use. Default: every usable core."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Print no progress and no summary.")


def path_option(*names: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that names a file. The library reports a file that cannot be used."""
    return click.option(*names, type=click.Path(readable=False), help=help, **{"metavar": "FILE", **settings})


def model_file(help: str = "The model to use.", required: bool = True) -> Callable[[Command], Command]:
    return path_option("-m", "--model-file", help=help, required=required, metavar="MODEL")


def warn_if_given(option: str, reason: str) -> None:
    """Say that an option of the running command has no effect, if it was typed."""
    if click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE:
        say(f"crftag: warning: {reason}, so --{option} has no effect")
