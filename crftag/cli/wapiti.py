"""`crftag wapiti train` and `crftag wapiti label`."""

import time
from typing import Any

import click

from crftag.base import limits
from crftag.base.errors import OptionError, quote
from crftag.base.files import check_stdout, check_target
from crftag.base.output_kinds import LABELLED_TEXT, MODEL
from crftag.cli import common, standins
from crftag.cli.console import announce_compiling, say
from crftag.cli.standins import PATH, PENALTY, without_effect
from crftag.cli.train import figures_of, showing_progress, summary


@click.group("wapiti")
def command() -> None:
    """Stand in for Wapiti's train and label.

    \b
    Example:
      crftag wapiti train -p patterns train.txt model
      crftag wapiti label -m model test.txt
    """


@command.command()
@common.path_option("-p", "--pattern", help="The patterns. Without any, each field is an observation.")
@click.option("-1", "--rho1", type=PENALTY, default=0.5, metavar="X", help="The L1 penalty.  [default: 0.5]")
@click.option("-2", "--rho2", type=PENALTY, default=0.0001, metavar="X", help="The L2 penalty.  [default: 0.0001]")
@click.option("-i", "--maxiter", type=click.IntRange(0), default=0, metavar="N", help="The most iterations.")
@common.path_option("-d", "--devel", help="Keep the weights that score best on this labelled file.")
@common.path_option("-m", "--model", metavar="MODEL", help="Start from this model's weights and patterns.")
@click.option("-T", "--type", "kind", default="crf", metavar="NAME", help="crf, which is the default, or maxent.")
@click.option("-a", "--algo", default="l-bfgs", metavar="NAME", help="Only l-bfgs.")
@click.option(
    "-t", "--nthread", type=click.IntRange(1, limits.THREADS), metavar="N", help="Threads. Default: every usable core."
)
@click.option("-c", "--compact", is_flag=True, expose_value=False, help="Has no effect: every model is compact.")
@without_effect("-s", "--sparse", kind=bool)
@without_effect("-j", "--jobsize", kind=int)
@without_effect("-e", "--stopeps")
@without_effect("-w", "--stopwin", kind=int)
@without_effect("-o", "--objwin", kind=int)
@without_effect("--histsz", kind=int)
@without_effect("--maxls", kind=int)
@without_effect("--clip", kind=bool)
@click.argument("source", metavar="[TRAIN", default="-", type=PATH)
@click.argument("target", metavar="[MODEL]]", required=False, type=PATH)
def train(
    pattern: str | None,
    rho1: float,
    rho2: float,
    maxiter: int,
    devel: str | None,
    model: str | None,
    kind: str,
    algo: str,
    nthread: int | None,
    source: str,
    target: str | None,
) -> None:
    """Train on TRAIN or stdin, and write Wapiti's file to MODEL or stdout."""
    started = time.perf_counter()
    if algo != "l-bfgs":
        raise OptionError(f"crftag lacks the algorithm {quote(algo)}; leave out --algo")
    if kind not in ("crf", "maxent"):
        raise OptionError(f"crftag lacks the type {quote(kind)}; give --type crf or maxent")
    check_stdout([source])
    check_target(target, MODEL, [source, pattern, devel])
    from crftag.parallel.workers import Workers
    from crftag.standins.training import options_of
    from crftag.standins.wapiti_train import recipe_for, wapiti_train
    from crftag.store.files import load_model
    from crftag.store.wapiti import encode

    announce_compiling()
    init = None if model is None else load_model(model)
    recipe = recipe_for(pattern, init, maxent=kind == "maxent")
    with Workers(nthread) as workers, showing_progress(quiet=False) as show:
        trained = wapiti_train(source, recipe, options_of(rho1, rho2, maxiter or None), init, devel, show, workers)
    standins.deliver(encode(trained), target, MODEL)
    say(summary(figures_of(trained, started)))


@command.command()
@common.path_option("-m", "--model", metavar="MODEL", required=True, help="The model to use.")
@click.option("-l", "--label", is_flag=True, help="Print only the labels.")
@click.option("-c", "--check", is_flag=True, help="The last field is the gold label; print the errors on stderr.")
@click.option("-s", "--score", is_flag=True, help="Add the scores of each path and label.")
@click.option("-p", "--post", is_flag=True, help="Rank paths by the product of their labels' probabilities.")
@click.option(
    "-n", "--nbest", type=click.IntRange(1, limits.N_BEST), default=1, metavar="N", help="Print the N best paths."
)
@click.option("--force", is_flag=True, help="Keep each last field that is one of the model's labels.")
@click.option("--me", is_flag=True, help="Take each line as a sequence of its own.")
@common.threads
@click.argument("source", metavar="[IN", default="-", type=PATH)
@click.argument("target", metavar="[OUT]]", required=False, type=PATH)
def label(model: str, threads: int | None, source: str, target: str | None, **style: Any) -> None:
    """Label IN or stdin, and write to OUT or stdout."""
    check_stdout([source])
    check_target(target, LABELLED_TEXT, [model, source])
    from crftag.parallel.workers import Workers
    from crftag.standins.wapiti_label import Style, wapiti_label
    from crftag.store.files import load_model

    announce_compiling()
    with Workers(threads) as workers:
        pieces = wapiti_label(load_model(model), source, Style(**style), say, workers)
        standins.deliver(pieces, target, LABELLED_TEXT)
