"""`crftag eval`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from crftag.base.files import check_target, replacing
from crftag.base.output_kinds import HTML_REPORT
from crftag.cli import common
from crftag.cli.console import announce_compiling, emit
from crftag.cli.inputs import format_options

if TYPE_CHECKING:
    from crftag.evaluation.mistakes import Mistake


@click.command("eval")
@common.model_file("The model to evaluate. Without one, the last two columns are gold and predicted.", required=False)
@click.option("--strict", is_flag=True, help="Count only well-formed entities. Default: conlleval's rules.")
@click.option(
    "--scheme",
    metavar="NAME",
    help="Be strict by IOB1, IOB2 (BIO), IOE1, IOE2 or IOBES (BIOES, BILOU, BMES). Default: the gold labels' own.",
)
@click.option("--default-label", metavar="TEXT", help="The label outside entities. Default: the model's, or O.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option("--errors", is_flag=True, help="List each mistake in context, with its file and line.")
@common.path_option("--html", help="Write a report with a confusion heat map, a calibration plot and the errors.")
@format_options
@common.encoding
@common.threads
@common.files
def command(
    model_file: str | None,
    files: tuple[str, ...],
    strict: bool,
    scheme: str | None,
    default_label: str | None,
    as_json: bool,
    errors: bool,
    html: str | None,
    encoding: str,
    threads: int | None,
    **layout: Any,
) -> None:
    """Score a model on the labelled sequences in FILES, or on stdin.

    \b
    Example:
      crftag eval -m model.crf test.txt
      crftag tag -m model.crf --output conll test.txt | crftag eval --strict
    """
    check_target(html, HTML_REPORT, [model_file, *files])
    from crftag.base.terminal import encoded, encoded_json
    from crftag.evaluation import report
    from crftag.evaluation.evaluator import evaluate_model, evaluate_predictions
    from crftag.evaluation.summary import summary
    from crftag.formats.layout import LayoutOptions
    from crftag.formats.source import display_name
    from crftag.parallel.workers import Workers
    from crftag.prediction.pipeline import Pipeline
    from crftag.reading.data import Labelled
    from crftag.store.files import load_model

    def print_mistakes(mistakes: "list[Mistake]") -> None:
        emit([encoded([str(mistake) for mistake in mistakes])])

    if errors and as_json:
        n_kept = sys.maxsize
    elif html is not None:
        n_kept = report.MISTAKES
    else:
        n_kept = 0
    announce_compiling()
    options = LayoutOptions(**layout)
    settings: dict[str, Any] = {
        "strict": scheme.upper() if scheme else strict,
        "outside": default_label,
        "keep": n_kept,
        "listener": print_mistakes if errors and not as_json else None,
    }
    with Workers(threads) as workers:
        if model_file is None:
            evaluation = evaluate_predictions(files, options, encoding, workers, **settings)
        else:
            pipeline = Pipeline(load_model(model_file))
            confidences = errors or html is not None
            evaluation = evaluate_model(pipeline, Labelled(files), options, encoding, workers, confidences, **settings)
    if html is not None:
        subject = " on ".join(filter(None, [model_file, ", ".join(map(display_name, files))]))
        with replacing(html, HTML_REPORT) as file:
            file.write(report.report(evaluation, subject).encode())
    if as_json:
        result = evaluation.to_json()
        if errors:
            result["errors"] = [mistake.to_json() for mistake in evaluation.mistakes]
        emit([encoded_json(result, indent=1)])
    else:
        if errors and evaluation.scores.accuracy < 1:
            emit([b"\n"])
        emit([encoded(summary(evaluation))])
