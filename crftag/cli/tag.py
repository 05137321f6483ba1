"""`crftag tag`."""

from dataclasses import fields
from typing import Any

import click

from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, emit
from crftag.prediction.names import DECODINGS, OUTPUTS


@click.command("tag")
@common.model_file()
@click.option(
    "--output",
    type=click.Choice(OUTPUTS),
    default="labels",
    show_default=True,
    help="Labels alone, the input with its labels appended, or one JSON object a sequence.",
)
@click.option("--confidence", is_flag=True, help="Add the probability of each token's label.")
@click.option("--marginals", is_flag=True, help="Add the probability of every label at each token.")
@click.option("--n-best", type=int, metavar="N", help="Give the N best paths, best first.")
@click.option(
    "--decode",
    type=click.Choice(DECODINGS),
    default="viterbi",
    show_default=True,
    help="Choose the likeliest path, or the likeliest label of each token.",
)
@click.option("--pinned", is_flag=True, help="Obey the input's label column, where ? is free and A|B is a choice.")
@click.option("--include-input", is_flag=True, help="Print each input line, as typed, after its label.")
@inputs.format_options
@inputs.glob
@common.encoding
@common.threads
@common.scheduler
@common.files
def command(
    model_file: str,
    files: tuple[str, ...],
    glob: tuple[str, ...],
    encoding: str,
    threads: int | None,
    scheduler: str | None,
    **settings: Any,
) -> int:
    """Label the sequences in FILES, which may be folders, or on stdin.

    Prints one label a line, and a blank line after each sequence.

    \b
    Example:
      crftag tag -m model.crf test.txt > labels.txt
      crftag tag -m model.crf --output jsonl --n-best 3 test.txt
    """
    from crftag.formats.layout import LayoutOptions
    from crftag.parallel.start import start_workers
    from crftag.prediction.files import tag_files
    from crftag.prediction.output import TagStyle
    from crftag.store.files import load_model

    announce_compiling()
    style = TagStyle(**{option.name: settings.pop(option.name) for option in fields(TagStyle)})
    layout = LayoutOptions(**settings)
    model = load_model(model_file)
    found = inputs.Files(files, glob)
    with start_workers(threads, scheduler) as workers:
        emit(tag_files(model, style, found.paths, layout, encoding, workers))
    found.summarise()
    return found.status
