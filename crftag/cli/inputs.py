"""Options that say which files are read, how they are laid out, and how their features are made."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from crftag.base.errors import InputError
from crftag.base.files import check_stdout
from crftag.cli.common import Command, path_option
from crftag.cli.console import as_flags, say
from crftag.context.names import CONTEXTS
from crftag.features.sets import FEATURE_SETS
from crftag.formats.table import FORMAT_NAMES
from crftag.vectors.names import BUNDLED, NONE


def _column(text: str) -> int | str:
    """A column's number or, if it is not one, its name."""
    return int(text) if text.isascii() and text.removeprefix("-").isdigit() else text


def _with_options(command: Command, options: Sequence[object]) -> Command:
    for option in reversed(options):
        command = option(command)  # type: ignore[operator]
    return command


def format_options(command: Command) -> Command:
    """Adds an option for each field of `LayoutOptions`. Each is None unless given."""
    column = {"type": _column, "metavar": "COLUMN"}
    helps = {
        "--token-column": "The token's column: a number from 0, or a name in the header. Default: 0; 1 in conllu.",
        "--label-column": "The label's column. Default: the last; 3 in conllu.",
        "--sequence-column": "In csv, a column whose new value starts a sequence.",
    }
    options = [
        click.option(
            "--format", type=click.Choice(FORMAT_NAMES), help="The input's format. Default: the model's, or mallet."
        ),
        *(click.option(name, help=text, **column) for name, text in helps.items()),  # type: ignore[arg-type]
        click.option("--label-key", metavar="KEY", help="Take the label from a field such as 'a=1|KEY=B-PER'."),
        click.option(
            "--labelled",
            type=bool,
            metavar="BOOL",
            help="Say that the input has its label column, or lacks it. Default: judged by its first lines.",
        ),
    ]
    return _with_options(command, options)


def feature_options(command: Command) -> Command:
    """Adds `template` and `features`, which are None unless given, and `lexicon`, a tuple of paths."""
    options = [
        click.option("--features", type=click.Choice(FEATURE_SETS), help="Make features with a built-in set."),
        path_option("--template", help="Make features with a CRF++ or Wapiti template."),
        path_option("--lexicon", multiple=True, help="Add a gazetteer or word classes; may be repeated."),
    ]
    return _with_options(command, options)


def model_options(command: Command) -> Command:
    """Adds `vectors`, a tuple, and `context`, `bioes` and `balance`, which are None unless given."""
    options = [
        path_option(
            "--vectors",
            multiple=True,
            metavar="FILE|bundled|none",
            help="Add word2vec, GloVe or fastText vectors, or use none. Default: bundled with --features.",
        ),
        click.option(
            "--context",
            type=click.Choice(CONTEXTS),
            help="Use a word's earlier mentions in its document. Default: document with --features ner.",
        ),
        click.option(
            "--bioes",
            type=bool,
            metavar="BOOL",
            help="Model BIO labels as BIOES; input and output stay BIO. Default: with --features ner, where exact.",
        ),
        click.option(
            "--balance",
            type=bool,
            metavar="BOOL",
            help="Trade precision for recall until held-out F1 is best. Default: on small data in the spans format.",
        ),
    ]
    return _with_options(command, options)


def feature_files(settings: Mapping[str, Any]) -> list[str | None]:
    """The files that `feature_options` and `model_options` name."""
    vectors = [path for path in settings["vectors"] if path not in (BUNDLED, NONE)]
    return [settings["template"], *settings["lexicon"], *vectors]


glob = click.option(
    "--glob", multiple=True, metavar="PATTERN", help="The files to read in a folder; may be repeated.  [default: *.txt]"
)


class Files:
    """The files that a command's arguments stand for, and the exit status that follows from any it had to skip."""

    def __init__(self, paths: Iterable[str], globs: Sequence[str]) -> None:
        from crftag.formats.folders import find_files

        self.status = 0
        self.paths, self._passed_over = find_files(paths, globs, self.skip)
        check_stdout(self.paths)

    def skip(self, error: InputError) -> None:
        self.status = 1
        if error.file and not error.file.isprintable():  # Names found in a folder may hold control sequences.
            error.file = repr(error.file)
        say(f"crftag: error: {as_flags(error)}")

    def summarise(self) -> None:
        """Say how many files in the folders were not read."""
        if self._passed_over and self.paths:
            counts = f"read {len(self.paths):,} and passed over {len(self._passed_over):,}"
            say(f"crftag: of the files, {counts}, such as {self._passed_over[0]!r}; --glob chooses which to read")
