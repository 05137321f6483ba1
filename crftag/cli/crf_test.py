"""`crftag crf_test`."""

import click

from crftag.base import limits
from crftag.base.files import check_target
from crftag.base.output_kinds import LABELLED_TEXT
from crftag.cli import common, standins
from crftag.cli.console import announce_compiling


@click.command("crf_test")
@common.path_option("-m", "--model", metavar="MODEL", required=True, help="The model to use.")
@click.option(
    "-n", "--nbest", type=click.IntRange(0, limits.N_BEST), default=0, metavar="N", help="Print the N best paths."
)
@click.option(
    "-v",
    "--verbose",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="1 adds the probabilities of the path and its labels, and 2 those of every label.",
)
@click.option("-c", "--cost-factor", type=standins.COST, default=1.0, metavar="X", help="Multiply the weights by X.")
@common.path_option("-o", "--output", help="Write to this file.")
@common.threads
@common.files
def command(
    model: str,
    nbest: int,
    verbose: int,
    cost_factor: float,
    output: str | None,
    threads: int | None,
    files: tuple[str, ...],
) -> None:
    """Stand in for CRF++'s crf_test.

    \b
    Example:
      crftag crf_test -v1 -m model test.txt
    """
    check_target(output, LABELLED_TEXT, [model, *files])
    from crftag.parallel.workers import Workers
    from crftag.standins.crf_test import crf_test
    from crftag.store.files import load_model

    announce_compiling()
    with Workers(threads) as workers:
        pieces = crf_test(load_model(model), files, nbest, verbose, cost_factor, workers)
        standins.deliver(pieces, output, LABELLED_TEXT)
