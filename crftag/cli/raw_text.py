"""What `ner` and `redact` share: their options, and the model and files that those name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from crftag.base.errors import ModelError
from crftag.cli import common, inputs
from crftag.ner.names import SPLITS

if TYPE_CHECKING:
    from crftag.crf.model import Model
    from crftag.ner.rules.files import Rules


def _only_once(_: object, __: object, given: tuple[str, ...]) -> str | None:
    """Click would take the last of several, and ignore the others."""
    if len(given) > 1:
        raise click.BadParameter("it takes one file; join the files into one.")
    return given[0] if given else None


model_file = common.model_file(
    "The model to use. Default: the bundled English model, for names, dates, money and more.", required=False
)
split = click.option(
    "--split",
    type=click.Choice(SPLITS),
    default="auto",
    show_default=True,
    help="The input is running text, one sentence a line, lines of spaced tokens, or lines to tag by character.",
)
text_field = click.option(
    "--text-field",
    multiple=True,
    metavar="NAME",
    help="Read JSON Lines, CSV or TSV records, whose text is in this field; may be repeated.",
)
rules = common.path_option(
    "--rules",
    callback=_only_once,
    multiple=True,
    help="Fix entities by lines of a phrase or a /pattern/, a tab and a type.",
)
paths = click.argument("paths", nargs=-1, type=click.Path(readable=False), callback=common.data_paths)


@contextmanager
def model_named(path: str | None) -> Iterator["Model"]:
    """The model in a file, or the bundled one. An error that it causes is given its name."""
    from crftag.ner.finder import bundled_model
    from crftag.store.files import load_model

    try:
        yield bundled_model() if path is None else load_model(path)
    except ModelError as error:
        error.file = error.file or path
        raise


def read_rules(path: str | None) -> "Rules | None":
    if path is None:
        return None
    from crftag.ner.rules.files import Rules

    return Rules(path)


def find_files(paths: tuple[str, ...], globs: tuple[str, ...], text_field: tuple[str, ...]) -> inputs.Files:
    from crftag.ner.documents import globs_for

    return inputs.Files(paths, globs_for(paths, globs, are_records=bool(text_field)))
