"""`crftag inspect`."""

import click

from crftag.cli.console import announce_compiling, emit


@click.command("inspect")
@click.option(
    "--top", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="Features to list for each label."
)
@click.option("--dump", is_flag=True, help="Print every weight instead, as tab-separated text.")
@click.argument("model_file", metavar="MODEL", type=click.Path(readable=False))
def command(model_file: str, top: int, dump: bool) -> None:
    """Show how a model was trained, its labels, transitions and strongest features.

    \b
    Example:
      crftag inspect model.crf
      crftag inspect --dump model.crf > weights.tsv
    """
    from crftag import inspection
    from crftag.store.models import load_model
    from crftag.tables import encoded

    announce_compiling()
    model = load_model(model_file)
    emit(inspection.dump(model) if dump else [encoded(inspection.describe(model, top))])
