"""`crftag convert`."""

import click

from crftag.base.errors import CrftagError
from crftag.base.files import check_model_output, check_outputs
from crftag.cli.console import announce_compiling


@click.command("convert")
@click.option(
    "--to",
    type=click.Choice(["crftag", "mallet", "mallet-2.1"]),
    help="The format to write; mallet is Mallet 2.0. Default: mallet for a crftag model, and crftag for a Mallet one.",
)
@click.argument("source", metavar="IN", type=click.Path(readable=False))
@click.argument("target", metavar="OUT", type=click.Path(readable=False))
def command(to: str | None, source: str, target: str) -> None:
    """Convert a model between crftag's format and Mallet's.

    \b
    Example:
      crftag convert --to mallet model.crf model.mallet
    """
    check_outputs([target], [source])
    from crftag.store.files import load_with_format, save_model

    announce_compiling()
    model, found = load_with_format(source)
    check_model_output(target)
    try:
        save_model(model, target, to or ("mallet" if found == "crftag" else "crftag"))
    except CrftagError as error:
        error.file = error.file or source
        raise
