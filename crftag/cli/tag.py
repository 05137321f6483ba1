"""`crftag tag`."""

from typing import Any

import click

from crftag.cli import common
from crftag.cli.console import announce_compiling, emit
from crftag.cli.inputs import format_options
from crftag.cli.loading import model_for_input


@click.command("tag")
@common.model_file()
@click.option(
    "--output",
    type=click.Choice(["labels", "conll", "jsonl"]),
    default="labels",
    show_default=True,
    help="Labels alone, the input with its labels appended, or one JSON object a sequence.",
)
@click.option("--confidence", is_flag=True, help="Add the probability of each token's label.")
@click.option("--marginals", is_flag=True, help="Add the probability of every label at each token.")
@click.option("--n-best", type=int, metavar="N", help="Give the N best paths, best first.")
@click.option(
    "--decode",
    type=click.Choice(["viterbi", "posterior"]),
    default="viterbi",
    show_default=True,
    help="Choose the likeliest path, or the likeliest label of each token.",
)
@click.option("--pinned", is_flag=True, help="Obey the input's label column, where ? is free and A|B is a choice.")
@click.option("--include-input", is_flag=True, help="Print each input line, as typed, after its label.")
@format_options
@common.encoding
@common.threads
@common.scheduler
@common.files
def command(
    model_file: str,
    files: tuple[str, ...],
    format: str | None,
    token_column: int | None,
    label_column: int | None,
    encoding: str,
    threads: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Label the sequences in FILES, or on stdin.

    Prints one label a line, and a blank line after each sequence.

    \b
    Example:
      crftag tag -m model.crf test.txt > labels.txt
      crftag tag -m model.crf --output jsonl --n-best 3 test.txt
    """
    from crftag.formats.source import read_blocks
    from crftag.parallel.start import start_workers
    from crftag.prediction.output import BlockTagger, TagStyle

    announce_compiling()
    style, model = TagStyle(**settings), model_for_input(model_file, format, token_column, label_column)
    with start_workers(threads, scheduler) as workers:
        if workers.remote:
            from crftag.prediction.cluster import tag_files

            emit(tag_files(model, style, files, encoding, workers))
        else:
            emit(workers.stream(BlockTagger(model, style), read_blocks(files, encoding, style.block_size(model))))
