"""`crftag train`."""

import json
import time
from typing import Any

import click

from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, progress_bar, say
from crftag.files import check_outputs, replacing
from crftag.options import Options
from crftag.progress import Progress


@click.command("train")
@common.model_file("Where to write the model.")
@inputs.format_options
@inputs.feature_options
@common.training_options()
@common.path_option("--report", help="Write the figures and the history of training as JSON.")
@common.encoding
@common.threads
@common.quiet
@common.files
def command(
    model_file: str,
    files: tuple[str, ...],
    report: str | None,
    encoding: str,
    threads: int | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Train a model on the labelled sequences in FILES, or on stdin.

    Each line is one token, 'feature ... label', and a blank line ends a sequence.

    \b
    Example:
      crftag train -m model.crf train.txt
      crftag train -m model.crf --format conll --features ner train.conll
    """
    reading = {name: settings.pop(name) for name in inputs.RECIPE_OPTIONS}
    started, options = time.perf_counter(), Options.of(**settings)
    check_outputs([model_file, report], [*files, reading["template"], *reading["lexicon"]])
    from crftag.alphabet import Alphabet
    from crftag.reading import Reader, make_recipe, read_corpus
    from crftag.store.models import save_model
    from crftag.train.fit import fit
    from crftag.workers import Workers

    announce_compiling(quiet)
    with Workers(threads) as workers, progress_bar(quiet, bar_format="{desc} [{elapsed}]", desc="reading") as bar:

        def show(step: Progress) -> None:
            bar.set_description_str(f"iteration {step.iteration}, objective {step.objective:,.2f}", refresh=False)
            bar.update()

        recipe = make_recipe(default_label=options.default_label, encoding=encoding, **reading)
        reader = Reader(recipe, Alphabet(), grow=True)
        corpus = read_corpus(files, reader, encoding, workers)
        model, history = fit(corpus, reader.recipe, options, workers, progress=None if bar is None else show)
    save_model(model, model_file)
    figures = dict(model.origin) | {"labels": len(model.labels), "features": len(model.features)}
    figures |= {"weights": model.n_weights, "seconds": time.perf_counter() - started}
    if report:
        with replacing(report) as file:
            file.write(json.dumps(figures | {"history": [step._asdict() for step in history]}, indent=1).encode())
    if not quiet:
        say(
            "{sequences:,} sequences, {tokens:,} tokens, {labels:,} labels\n"
            "{features:,} features, {weights:,} weights\n"
            "{iterations:,} iterations in {seconds:.1f} s, objective {objective:,.2f}: {stop}".format(**figures)
        )
