"""`crftag features`."""

from typing import Any

import click

from crftag.base.errors import OptionError
from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, emit, say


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
    from crftag.formats.layout import LayoutOptions
    from crftag.parallel.workers import Workers
    from crftag.prediction.pipeline import reader_for
    from crftag.reading import export
    from crftag.reading.reader import Labels, Reader
    from crftag.reading.settings import completed, make_recipe
    from crftag.store.files import load_model

    announce_compiling()
    options = LayoutOptions(**layout)
    if model_file:
        model = load_model(model_file)
        recipe = model.recipe
        reader = reader_for(model, options, encoding, prompt=True)
    else:
        recipe = make_recipe(options, template=template, features=features, lexicon=lexicon, encoding=encoding)
        reader = Reader(recipe, options, encoding, prompt=True)
    if print_template:
        if files != ("-",):
            raise OptionError(f"--print-template reads no data; leave out {files[0]}")
        columns = options.applied_to(recipe.layout)
        text = (recipe.for_layout(columns) if model_file else completed(recipe, columns)).template
        if not text:
            raise OptionError("there is no template to print; give --features, or a model that was trained with one")
        emit([text.encode()])
        return
    if recipe.vector_rules:
        say("crftag: warning: the model also uses word vectors, which are not printed; train it with --vectors none")
    if recipe.context_window:
        say("crftag: warning: the model also uses document context, which is not printed; train it with --context none")
    blocks = reader.blocks(files, Labels.UNWANTED if no_labels else Labels.IF_PRESENT, export.BLOCK)
    with Workers(threads) as workers:
        emit(export.expand(blocks, recipe, bool(model_file), workers))
