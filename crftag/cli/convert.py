"""`crftag convert`."""

import click

from crftag.base.errors import CrftagError
from crftag.base.files import check_target
from crftag.base.model_files import NATIVE, WRITERS
from crftag.base.output_kinds import MODEL
from crftag.cli.console import announce_compiling


@click.command("convert")
@click.option(
    "--to",
    type=click.Choice(list(WRITERS)),
    help="The format to write; mallet is Mallet 2.0. Default: mallet for a crftag model, and crftag for any other.",
)
@click.argument("source", metavar="IN", type=click.Path(readable=False))
@click.argument("target", metavar="OUT", type=click.Path(readable=False))
def command(to: str | None, source: str, target: str) -> None:
    """Convert a model to crftag's format, or to Mallet's, CRFsuite's or Wapiti's.

    IN may be any of those, or CRF++'s.

    \b
    Example:
      crftag convert --to mallet model.crf model.mallet
    """
    check_target(target, MODEL, [source])
    from crftag.store.files import load_with_format, save_model

    announce_compiling()
    model, found = load_with_format(source)
    if to is None:
        to = "mallet" if found == NATIVE.name else NATIVE.name
    try:
        save_model(model, target, to)
    except CrftagError as error:
        error.file = error.file or source
        raise
