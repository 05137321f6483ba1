"""`crftag ner`."""

import os
import sys
from contextlib import suppress

import click

from crftag.cli import common, inputs, raw_text
from crftag.cli.console import announce_compiling, emit, progress_bar
from crftag.ner.names import OUTPUTS


def _total_bytes(files: list[str]) -> int | None:
    """The size of the input, if it can be known."""
    if all(os.path.isfile(file) and not file.lower().endswith(".gz") for file in files):
        with suppress(OSError):
            return sum(map(os.path.getsize, files))
    return None


@click.command("ner")
@raw_text.model_file
@click.option(
    "--output",
    type=click.Choice(OUTPUTS),
    help="One entity a line or row, an index of names, the text with its entities marked, columns to correct and train"
    " on, a page, or tasks for doccano and Prodigy (spans) or Label Studio.  [default: jsonl]",
)
@raw_text.split
@raw_text.text_field
@click.option("--id-field", metavar="NAME", help="The field that identifies a record.")
@raw_text.rules
@click.option(
    "--least-sure",
    type=click.IntRange(1),
    metavar="N",
    help="Print only the N texts that are most worth correcting, by default as spans.",
)
@click.option("--min-confidence", type=float, default=0.0, metavar="X", help="Drop entities less probable than this.")
@click.option("--types", metavar="A,B", multiple=True, help="Keep only these types, such as PER,ORG,LOC.")
@inputs.glob
@common.encoding
@common.threads
@common.scheduler
@common.quiet
@raw_text.paths
def command(
    model_file: str | None,
    paths: tuple[str, ...],
    output: str | None,
    split: str,
    text_field: tuple[str, ...],
    id_field: str | None,
    rules: str | None,
    least_sure: int | None,
    min_confidence: float,
    types: tuple[str, ...],
    glob: tuple[str, ...],
    encoding: str,
    threads: int | None,
    scheduler: str | None,
    quiet: bool,
) -> int:
    """Find entities in plain text or records: files, folders or stdin.

    A file that cannot be read is named and skipped, and the exit status is then 1.

    \b
    Example:
      crftag ner --output text article.txt
      crftag ner -m model.crf reports/ > entities.jsonl
      crftag ner --text-field note --id-field id --output csv notes.csv > entities.csv
    """
    from crftag.ner.documents import field_names
    from crftag.ner.files import print_entities
    from crftag.ner.style import EntityStyle, default_output
    from crftag.parallel.start import start_workers

    announce_compiling(quiet)
    files = raw_text.find_files(paths, glob, text_field)
    terminal = bool(sys.stdout and sys.stdout.isatty())
    style = EntityStyle(
        output or default_output(least_sure),
        split,
        min_confidence,
        headings=len(files.paths) > 1,
        colour=terminal and not os.environ.get("NO_COLOR"),
        types=",".join(types) if types else None,
        rules=raw_text.read_rules(rules),
        text_fields=field_names(text_field),
        id_field=id_field,
        least_sure=least_sure,
    )
    with (
        raw_text.model_named(model_file) as model,
        start_workers(threads, scheduler) as workers,
        progress_bar(quiet or terminal, unit="B", unit_scale=True) as bar,
    ):
        if bar is not None:
            bar.reset(_total_bytes(files.paths))
        for printed in print_entities(model, style, files.paths, encoding, files.skip, workers):
            emit([printed.output])
            if bar is not None:
                bar.update(printed.n_bytes)
    if not quiet:
        files.summarise()
    return files.status
