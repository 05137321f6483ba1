"""`crftag redact`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from crftag.base.errors import OptionError, quote
from crftag.base.terminal import printable
from crftag.cli import common, inputs, raw_text
from crftag.cli.console import announce_compiling, emit, progress_bar, say
from crftag.ner.names import THRESHOLD

if TYPE_CHECKING:
    from crftag.ner.redaction.files import Redacted


def _summarise(done: "Redacted", quiet: bool) -> None:
    """The fields that were left alone may leak names, so they are named however quiet the run is."""
    if not quiet:
        counts = ", ".join(f"{count:,} {printable(name)}" for name, count in done.replaced.items())
        say(f"crftag: replaced {counts or 'nothing'}; some names may remain, so read the result")
    if done.left_alone:
        noun = "field" if len(done.left_alone) == 1 else "fields"
        say(f"crftag: left alone, and not searched: the {noun} {', '.join(map(quote, done.left_alone))}")


@click.command("redact")
@raw_text.model_file
@click.option("--types", metavar="A,B", multiple=True, help="Hide only these types, such as PER,EMAIL. Default: all.")
@click.option("--mask", metavar="CHARACTER", help="Put this in place of each hidden character.")
@click.option("--numbered", is_flag=True, help="Give each name a number that it keeps throughout, as [PER-1].")
@click.option(
    "--threshold",
    type=float,
    default=THRESHOLD,
    show_default=True,
    metavar="X",
    help="Hide each token that is at least this likely to be in an entity. Lower hides more.",
)
@raw_text.text_field
@raw_text.rules
@common.path_option("--output-folder", metavar="FOLDER", help="Write a copy of each file here, and not to stdout.")
@raw_text.split
@inputs.glob
@common.encoding
@common.threads
@common.quiet
@raw_text.paths
def command(
    model_file: str | None,
    paths: tuple[str, ...],
    types: tuple[str, ...],
    mask: str | None,
    numbered: bool,
    threshold: float,
    text_field: tuple[str, ...],
    rules: str | None,
    output_folder: str | None,
    split: str,
    glob: tuple[str, ...],
    encoding: str,
    threads: int | None,
    quiet: bool,
) -> int:
    """Replace the entities in text or records, as with [PER].

    No other byte changes, and no file is written over. This is an aid, not a guarantee: with the bundled model and
    --types PER, 4.1% of people's names were left partly exposed in unseen news, and 3.6% in web text.

    \b
    Example:
      crftag redact --types PER letter.txt > redacted.txt
      crftag redact --text-field note --numbered notes.csv > redacted.csv
    """
    from crftag.ner.documents import field_names
    from crftag.ner.finder import Finder
    from crftag.ner.redaction.files import Redactor, copies_in, write_copies
    from crftag.parallel.workers import Workers
    from crftag.prediction.pipeline import Pipeline

    announce_compiling(quiet)
    fields = field_names(text_field)
    files = raw_text.find_files(paths, glob, text_field)
    if len(files.paths) > 1 and output_folder is None:
        raise OptionError("several files would run together on stdout; give `output_folder`")
    terminal = output_folder is None and bool(sys.stdout and sys.stdout.isatty())
    with (
        raw_text.model_named(model_file) as model,
        Workers(threads) as workers,
        progress_bar(quiet or terminal, unit="B", unit_scale=True) as bar,
    ):
        finder = Finder(Pipeline(model)).with_rules(raw_text.read_rules(rules), split)
        redactor = Redactor(finder, split, ",".join(types) if types else None, threshold, mask, numbered)

        def redacted(path: str) -> Iterator[bytes]:
            for piece in redactor.file(path, fields, encoding, workers):
                yield piece
                if bar is not None:
                    bar.update(len(piece))

        if output_folder is None:
            emit(piece for path in files.paths for piece in redacted(path))
        else:
            write_copies(copies_in(output_folder, paths, files.paths), redacted, files.skip)
    if not quiet:
        files.summarise()
    _summarise(redactor.summary, quiet)
    return files.status
