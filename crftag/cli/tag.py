"""`crftag tag`."""

import click

from crftag.cli import common
from crftag.cli.console import announce_compiling, emit


@click.command("tag")
@common.model_file()
@click.option("--include-input", is_flag=True, help="Print each input line, as typed, after its label.")
@common.encoding
@common.threads
@common.files
def command(model_file: str, files: tuple[str, ...], include_input: bool, encoding: str, threads: int | None) -> None:
    """Label the sequences in FILES, or on stdin.

    Prints one label a line, and a blank line after each sequence.

    \b
    Example:
      crftag tag -m model.crf test.txt > labels.txt
    """
    from crftag.formats.source import read_blocks
    from crftag.store.models import load_model
    from crftag.tagging import BlockTagger, Style
    from crftag.workers import Workers

    announce_compiling()
    tagger = BlockTagger(load_model(model_file), Style(include_input))
    with Workers(threads) as workers:
        emit(workers.stream(tagger, read_blocks(files, encoding)))
