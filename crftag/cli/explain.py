"""`crftag explain`."""

from typing import Any

import click

from crftag.base.files import check_stdout
from crftag.cli import common
from crftag.cli.console import announce_compiling, emit, say
from crftag.cli.inputs import format_options


@click.command("explain")
@common.model_file()
@click.option(
    "--line",
    "lines",
    type=click.IntRange(1, 1 << 62),
    multiple=True,
    metavar="N",
    help="Explain the token on this line; may be repeated. Default: each mistake.",
)
@click.option(
    "--top", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="Terms to list before the rest."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a token, with every term.")
@format_options
@common.encoding
@click.argument("file", default="-", type=click.Path(readable=False))
def command(
    model_file: str, file: str, lines: tuple[int, ...], top: int, as_json: bool, encoding: str, **layout: Any
) -> None:
    """Show the weights behind a token's label, or behind each mistake in FILE.

    They are what made the best path beat the best one with the gold label there, or else with the runner-up. The terms
    add up to the gap between the two scores.

    \b
    Example:
      crftag explain -m model.crf labelled.txt
      crftag explain -m model.crf --line 12 test.txt
    """
    check_stdout([file])
    if as_json:
        common.warn_if_given("top", "--json prints every term")
    from crftag.base.terminal import encoded, encoded_json
    from crftag.explain.select import explain_file
    from crftag.formats.layout import LayoutOptions
    from crftag.store.files import load_model

    announce_compiling()
    explained = False
    for explanation in explain_file(load_model(model_file), file, LayoutOptions(**layout), lines, encoding):
        emit([encoded_json(explanation.to_json()) if as_json else encoded(explanation.lines(top))])
        explained = True
    if not explained:
        say("crftag: no mistakes to explain; choose a token with --line N")
