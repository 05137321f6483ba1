"""`crftag features`."""

from typing import Any

import click

from crftag.base.errors import OptionError
from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, emit


@click.command("features")
@common.model_file("Make the features that this model was trained with.", required=False)
@inputs.format_options
@inputs.feature_options
@click.option("--no-labels", is_flag=True, help="Print no labels, and do not require any.")
@click.option("--print-template", is_flag=True, help="Print the template instead, as a start for your own.")
@common.encoding
@common.threads
@common.files
def command(
    model_file: str | None,
    files: tuple[str, ...],
    template: str | None,
    features: str | None,
    lexicon: tuple[str, ...],
    no_labels: bool,
    print_template: bool,
    encoding: str,
    threads: int | None,
    **layout: Any,
) -> None:
    """Print the features of FILES, or of stdin, in Mallet's format.

    \b
    Example:
      crftag features --format conll --features ner train.conll > train.txt
    """
    if model_file and (template or features or lexicon):
        raise OptionError("a model has its own features; give either -m, or --features, --template and --lexicon")
    from crftag.parallel.workers import Workers
    from crftag.reading.export import expand_files
    from crftag.reading.settings import make_recipe, reading_as
    from crftag.store.files import load_model

    announce_compiling()
    if model_file:
        recipe = reading_as(load_model(model_file).recipe, **layout)
    else:
        recipe = make_recipe(template=template, features=features, lexicon=lexicon, encoding=encoding, **layout)
    if print_template:
        if not recipe.template:
            raise OptionError("there is no template to print; give --features, or a model that was trained with one")
        emit([recipe.template.encode()])
        return
    with Workers(threads) as workers:
        emit(expand_files(files, recipe, not no_labels, encoding, workers))
