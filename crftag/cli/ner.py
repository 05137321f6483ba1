"""`crftag ner`."""

import os
import sys
from contextlib import suppress

import click

from crftag.base.errors import ModelError
from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, emit, progress_bar
from crftag.ner.names import OUTPUTS, SPLITS


def _total_bytes(files: list[str]) -> int | None:
    """The size of the input, if it can be known."""
    if all(os.path.isfile(file) and not file.lower().endswith(".gz") for file in files):
        with suppress(OSError):
            return sum(map(os.path.getsize, files))
    return None


@click.command("ner")
@common.model_file(
    "The model to use. Default: the bundled English model, for names, dates, money and more.", required=False
)
@click.option(
    "--output",
    type=click.Choice(OUTPUTS),
    default="jsonl",
    show_default=True,
    help="One entity a line, the text with its entities marked, columns to correct and train on, or a page.",
)
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    default="auto",
    show_default=True,
    help="The input is running text, one sentence a line, lines of spaced tokens, or lines to tag by character.",
)
@click.option("--min-confidence", type=float, default=0.0, metavar="X", help="Drop entities less probable than this.")
@click.option("--types", metavar="A,B", multiple=True, help="Keep only these types, such as PER,ORG,LOC.")
@inputs.glob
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
    types: tuple[str, ...],
    glob: tuple[str, ...],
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
    from crftag.ner.files import print_entities
    from crftag.ner.finder import bundled_model
    from crftag.ner.output import EntityStyle
    from crftag.parallel.start import start_workers
    from crftag.store.files import load_model

    announce_compiling(quiet)
    model = bundled_model() if model_file is None else load_model(model_file)
    files = inputs.Files(paths, glob)
    terminal = bool(sys.stdout and sys.stdout.isatty())
    colour = terminal and not os.environ.get("NO_COLOR")
    chosen = ",".join(types) if types else None
    style = EntityStyle(output, split, min_confidence, headings=len(files.paths) > 1, colour=colour, types=chosen)
    with (
        start_workers(threads, scheduler) as workers,
        progress_bar(quiet or terminal, unit="B", unit_scale=True) as bar,
    ):
        if bar is not None:
            bar.reset(_total_bytes(files.paths))
        try:
            for printed in print_entities(model, style, files.paths, encoding, files.skip, workers):
                emit([printed.output])
                if bar is not None:
                    bar.update(printed.n_bytes)
        except ModelError as error:
            error.file = error.file or model_file
            raise
    if not quiet:
        files.summarise()
    return files.status
