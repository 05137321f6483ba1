"""`crftag tune`."""

import time
from typing import Any

import click

from crftag.base.files import check_target
from crftag.base.output_kinds import MODEL
from crftag.cli import common, inputs
from crftag.cli.console import announce_compiling, emit, progress_bar, say
from crftag.cli.train import figures_of, showing_progress, summary, training_options
from crftag.training.options import Options


def _variances(_: object, __: object, text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 1,10,100.") from None
    return sorted({Options.of(gaussian_variance=number).gaussian_variance for number in numbers})


@click.command("tune")
@common.model_file("Train on all the data with the best variance, and write that model here.", required=False)
@click.option(
    "--gaussian-variance",
    "variances",
    default="0.3,1,3,10,30",
    show_default=True,
    metavar="LIST",
    callback=_variances,
    help="The variances to try.",
)
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True, metavar="N", help="How many folds.")
@inputs.format_options
@inputs.feature_options
@inputs.model_options
@training_options("gaussian_variance", "partial", "centred_prior", "feature_induction", "smoothing")
@common.encoding
@common.threads
@common.quiet
@common.files
def command(
    model_file: str | None,
    files: tuple[str, ...],
    variances: list[float],
    folds: int,
    threads: int | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Choose the prior's variance by cross-validation on FILES, or on stdin.

    Prints each variance's held-out score in percent: entity F1, or accuracy if the labels are not spans.

    \b
    Example:
      crftag tune -m model.crf --gaussian-variance 1,10,100 train.txt
    """
    check_target(model_file, MODEL, [*files, *inputs.feature_files(settings)])
    from crftag.parallel.workers import Workers
    from crftag.store.files import save_model
    from crftag.training.run import Training
    from crftag.training.tuning import cross_validate

    announce_compiling(quiet)
    with Workers(threads) as workers:
        training = Training(workers, **settings)
        corpus = training.read(files)
        recipe = training.reader.recipe
        with progress_bar(quiet, total=folds * len(variances), unit="fit") as bar:
            advance = None if bar is None else bar.update
            trials = cross_validate(corpus, recipe, training.options, variances, folds, workers, advance)
        best = max(trials, key=lambda trial: trial.mean)
        lines = [f"{'variance':>8}  {'mean':>6}  {'std dev':>7}\n"]
        for trial in trials:
            mark = "  best" if trial is best else ""
            lines.append(f"{trial.variance:8g}  {100 * trial.mean:6.2f}  {100 * trial.spread:7.2f}{mark}\n")
        emit(["".join(lines).encode()])
        if model_file is not None:
            started = time.perf_counter()
            with showing_progress(quiet) as show:
                model, _ = training.fit(corpus, progress=show, gaussian_variance=best.variance)
            save_model(model, model_file)
            if not quiet:
                say(summary(figures_of(model, started)))
