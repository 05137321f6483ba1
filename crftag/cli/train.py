"""`crftag train`."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from crftag.base.errors import quote
from crftag.base.files import check_outputs, check_replaceable, replacing
from crftag.base.output_kinds import MODEL, TRAINING_REPORT
from crftag.base.terminal import printable
from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, progress_bar, say
from crftag.training.options import Options, flag
from crftag.training.progress import Listener, Progress

if TYPE_CHECKING:
    from crftag.crf.model import Model


def training_options(*without: str) -> Callable[[common.Command], common.Command]:
    """One option for each field of `Options`. Those that are not given arrive as None."""

    def decorate(command: common.Command) -> common.Command:
        for item in reversed([item for item in fields(Options) if item.name not in without]):
            kind, text = item.metadata["kind"], item.metadata["help"]
            settings: dict[str, Any] = {"is_flag": True}
            if item.default is not False:
                types = {tuple: (str, "LIST"), bool: (bool, "BOOL"), float: (float, "X"), int: (int, "N")}
                kind, metavar = (
                    (click.Choice(kind), None) if isinstance(kind, tuple) else types.get(kind, (str, "TEXT"))
                )
                settings = {"type": kind, "metavar": metavar}
                shown = str(item.default).lower() if kind is bool else item.default
                text += "" if shown is None else f"  [default: {shown}]"
            command = click.option(flag(item.name), default=None, help=text, **settings)(command)
        return command

    return decorate


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Listener | None]:
    """A listener that draws the iterations on a terminal."""
    with progress_bar(quiet, bar_format="{desc} [{elapsed}]", desc="reading") as bar:

        def show(step: Progress) -> None:
            held_out = "" if step.dev_score is None else f", held-out {step.dev_score:.2%}"
            bar.set_description_str(f"iteration {step.iteration}, objective {step.objective:,.2f}{held_out}", False)
            bar.update()

        yield None if bar is None else show


def figures_of(model: "Model", started: float) -> dict[str, Any]:
    from crftag.prediction.deciding import outer_labels

    figures = dict(model.origin)
    figures |= {"labels": len(outer_labels(model).names), "features": len(model.features), "weights": model.n_weights}
    layout = model.recipe.layout
    if layout.header:  # Its names may have chosen the columns, and the user should see which.
        columns = {"token": layout.token_column, "label": layout.label_column, "sequence": layout.sequence_column}
        figures["columns"] = {role: name for role, column in columns.items() if (name := layout.name_of(column))}
    return figures | {"seconds": time.perf_counter() - started}


def summary(figures: dict[str, Any]) -> str:
    text = "{sequences:,} sequences, {tokens:,} tokens, {labels:,} labels\n{features:,} features, {weights:,} weights\n"
    if "columns" in figures:
        figures = figures | {"named": ", ".join(f"{role} {quote(name)}" for role, name in figures["columns"].items())}
        text += "columns: {named}\n"
    if "vectors_kept" in figures:
        text += "{vectors_kept:,} word vectors kept; left out: {vectors_rare:,} rare, {vectors_repeated:,} repeated, "
        text += "{vectors_broken:,} with broken words\n"
    if "unmarked_types" in figures:
        figures = figures | {"unmarked": printable(", ".join(figures["unmarked_types"]))}
        text += "types that the data never marks, kept as they were: {unmarked}\n"
    if figures["iterations"]:
        text += "{iterations:,} iterations in {seconds:.1f} s, objective {objective:,.2f}; stop: {stop}"
    else:
        text += "fitted in {seconds:.1f} s with no iterations, objective {objective:,.2f}"
    if "dev_score" in figures:
        text += "\nkept iteration {best_iteration:,}, held-out score {dev_score:.2%}"
    if "boost" in figures:
        text += "\nadded {boost:g} to the entities' scores, which gave the best held-out F1"
    return text.format(**figures)


@click.command("train")
@common.model_file("Where to write the model.")
@inputs.format_options
@inputs.feature_options
@inputs.model_options
@training_options()
@common.path_option(
    "--init",
    metavar="MODEL",
    help="Teach this model, keeping what it knows; 'english' is the bundled one. It may be the one to write.",
)
@common.path_option("--dev", multiple=True, help="Keep the weights that score best on this labelled file.")
@common.path_option("--unlabelled", multiple=True, help="With --algorithm hmm, also learn from this file by EM.")
@common.path_option("--report", help="Write the figures and the history of training as JSON.")
@common.encoding
@common.threads
@common.scheduler
@common.quiet
@common.files
def command(
    model_file: str,
    files: tuple[str, ...],
    init: str | None,
    dev: tuple[str, ...],
    unlabelled: tuple[str, ...],
    report: str | None,
    threads: int | None,
    scheduler: str | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Train a model on the labelled sequences in FILES, or on stdin.

    Each line is one token, 'feature ... label', and a blank line ends a sequence.

    \b
    Example:
      crftag train -m model.crf train.txt
      crftag train -m model.crf --format conll --features ner train.conll
      crftag train -m model.crf --format spans --init english export.jsonl
    """
    started = time.perf_counter()
    check_outputs([model_file, report], [*files, *dev, *unlabelled, *inputs.feature_files(settings)])
    check_outputs([report], [init])
    check_replaceable(model_file, MODEL)
    check_replaceable(report, TRAINING_REPORT)
    from crftag.parallel.start import start_workers
    from crftag.store.files import load_model, save_model
    from crftag.training.run import Training

    announce_compiling(quiet)
    with start_workers(threads, scheduler) as workers:
        training = Training(workers, None if init is None else load_model(init), **settings)
        with showing_progress(quiet) as show:
            model, history = training.fit(training.read(files, unlabelled or None), dev or None, show)
    save_model(model, model_file)
    figures = figures_of(model, started)
    if report:
        with replacing(report, TRAINING_REPORT) as file:
            file.write(json.dumps(figures | {"history": [step._asdict() for step in history]}, indent=1).encode())
    if not quiet:
        say(summary(figures))
