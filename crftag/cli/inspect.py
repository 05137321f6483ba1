"""`crftag inspect`."""

import click

from crftag.cli import common
from crftag.cli.console import announce_compiling, emit


@click.command("inspect")
@common.model_file("The model to show; the same as the argument.", required=False)
@click.option(
    "--top", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="Features to list for each label."
)
@click.option("--dump", is_flag=True, help="Print every weight instead, as tab-separated text.")
@click.argument("model_path", metavar="[MODEL]", required=False, type=click.Path(readable=False))
def command(model_file: str | None, model_path: str | None, top: int, dump: bool) -> None:
    """Show how a model was trained, its labels, transitions and strongest features.

    \b
    Example:
      crftag inspect model.crf
      crftag inspect --dump model.crf > weights.tsv
    """
    path = model_file or model_path
    if not path or (model_file and model_path):
        raise click.UsageError("Name one model.")
    if dump:
        common.warn_if_given("top", "--dump prints every weight")
    from crftag.base.terminal import encoded
    from crftag.explain import model as inspection
    from crftag.store.files import load_model

    announce_compiling()
    model = load_model(path)
    emit(inspection.dump(model) if dump else [encoded(inspection.describe(model, top))])
