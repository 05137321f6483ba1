"""`crftag ner`."""

import os
import sys
from contextlib import suppress

import click

from crftag.base.errors import InputError, ModelError
from crftag.cli import common
from crftag.cli.console import announce_compiling, as_flags, emit, progress_bar, say


def _total_bytes(files: list[str]) -> int | None:
    """The size of the input, if it can be known."""
    if all(os.path.isfile(file) and not file.lower().endswith(".gz") for file in files):
        with suppress(OSError):
            return sum(map(os.path.getsize, files))
    return None


@click.command("ner")
@common.model_file("The model to use. Default: the bundled English model, for PER, ORG and LOC.", required=False)
@click.option(
    "--output",
    type=click.Choice(["jsonl", "text", "conll", "html"]),
    default="jsonl",
    show_default=True,
    help="One entity a line, the text with its entities marked, columns to correct and train on, or a page.",
)
@click.option(
    "--split",
    type=click.Choice(["auto", "lines", "tokens", "characters"]),
    default="auto",
    show_default=True,
    help="The input is running text, one sentence a line, lines of spaced tokens, or lines to tag by character.",
)
@click.option("--min-confidence", type=float, default=0.0, metavar="X", help="Drop entities less probable than this.")
@click.option("--glob", default="*.txt", show_default=True, metavar="PATTERN", help="The files to read in a folder.")
@common.encoding
@common.threads
@common.scheduler
@common.quiet
@click.argument("paths", nargs=-1, type=click.Path(readable=False), callback=common.data_paths)
def command(
    model_file: str | None,
    paths: tuple[str, ...],
    output: str,
    split: str,
    min_confidence: float,
    glob: str,
    encoding: str,
    threads: int | None,
    scheduler: str | None,
    quiet: bool,
) -> int:
    """Find entities in plain text: files, folders or stdin.

    A file that cannot be read is named and skipped, and the exit status is then 1.

    \b
    Example:
      crftag ner --output text article.txt
      crftag ner -m model.crf reports/ > entities.jsonl
    """
    from crftag.ner.documents import find_files, read_documents
    from crftag.ner.finder import bundled_model
    from crftag.ner.output import EntityPrinter, EntityStyle
    from crftag.ner.passages import make_passages
    from crftag.parallel.start import start_workers
    from crftag.store.files import load_model

    status = 0

    def skip(error: InputError) -> None:
        nonlocal status
        status = 1
        if error.file and not error.file.isprintable():  # Names found in a folder may hold control sequences.
            error.file = repr(error.file)
        say(f"crftag: error: {as_flags(error)}")

    announce_compiling(quiet)
    model = bundled_model() if model_file is None else load_model(model_file)
    files, terminal = find_files(paths, glob, skip), bool(sys.stdout and sys.stdout.isatty())
    style = EntityStyle(output, split, min_confidence, len(files) > 1, terminal and not os.environ.get("NO_COLOR"))
    try:
        printer = EntityPrinter(model, style)
    except ModelError as error:
        error.file = model_file
        raise
    with (
        start_workers(threads, scheduler) as workers,
        progress_bar(quiet or terminal, unit="B", unit_scale=True) as bar,
    ):
        if bar is not None:
            bar.reset(_total_bytes(files))
        emit([printer.head])
        if workers.remote:
            from crftag.ner.cluster import print_entities

            results = print_entities(model, style, files, encoding, skip, workers)
        else:
            results = workers.stream(printer, make_passages(read_documents(files, encoding), split, skip))
        for printed in results:
            emit([printed.output])
            if bar is not None:
                bar.update(printed.n_bytes)
        emit([printer.tail])
    return status
