"""`crftag simpletagger`."""

import warnings
from collections.abc import Callable
from typing import Any

import click

from crftag.base import limits
from crftag.base.errors import CrftagWarning, OptionError
from crftag.base.files import check_model_output, check_outputs
from crftag.cli import common
from crftag.cli.console import announce_compiling, emit, say
from crftag.training.options import Options, flag

_STRUCTURE = ("orders", "default_label", "forbidden", "allowed", "fully_connected")


class _MalletCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Put each `--config` file's settings in its place, so that later ones win. Mallet's status for misuse is 1."""
        expanded, words = list[str](), iter(args)
        for word in words:
            name, equals, path = word.partition("=")
            if name == "--config" and (equals or (path := next(words, ""))):
                expanded += self._configured(ctx, path)
            else:
                expanded.append(word)
        try:
            return super().parse_args(ctx, expanded)
        except click.UsageError as error:
            raise OptionError(" ".join(error.format_message().split()) + f" See '{ctx.command_path} --help'.") from None

    def _configured(self, ctx: click.Context, path: str) -> list[str]:
        from crftag.java.properties import read_properties

        try:
            settings = read_properties(path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            warnings.warn(f"{path}: cannot read ({cause}), so its settings are left out", CrftagWarning, stacklevel=1)
            return []
        known = {name for option in self.params for name in option.opts} - {"--config"}
        return [f"--{key}={value}" for key, value in settings.items() if f"--{key}" in known]


def _option(name: str, kind: Any, default: Any, help: str, **settings: Any) -> Callable[[Any], Any]:
    metavar = {bool: "BOOL", float: "X", str: "TEXT"}.get(kind, None if isinstance(kind, click.Choice) else "N")
    if default is not None:
        help += f"  [default: {str(default).lower() if kind is bool else default}]"
    return click.option(name, type=kind, default=default, help=help, **{"metavar": metavar, **settings})


@click.command("simpletagger", cls=_MalletCommand)
@_option("--train", bool, False, "Train on FILE.")
@common.path_option("--model-file", metavar="MODEL", help="The model to use, or where to write it.")
@_option("--test", str, None, "Evaluate: lab, perclass or seg=START.CONTINUE,...")
@_option("--training-proportion", float, 0.5, "With --train and --test but no FILE2, the share to train on.")
@_option("--random-seed", int, 0, "Seed for that split.")
@_option("--iterations", click.IntRange(0), 500, "The most iterations.")
@_option("--gaussian-variance", float, 10.0, "Variance of the prior on each weight.")
@_option("--orders", str, "1", "The label n-grams that have features.", metavar="LIST")
@_option("--forbidden", str, None, "Rule out label pairs 'A,B' that match this Java regular expression.")
@_option("--allowed", str, None, "Rule out label pairs 'A,B' that do not match this one.")
@_option("--default-label", str, "O", "The label before the first token.")
@_option("--fully-connected", bool, True, "If false, rule out label pairs that the data lacks.")
@_option("--weights", click.Choice(["sparse", "some-dense", "dense"]), "some-dense", "Which feature weights exist.")
@_option("--continue-training", bool, False, "Start from MODEL, and replace it.", is_flag=False, flag_value=True)
@_option("--feature-induction", bool, False, "Add the most useful conjunctions of nearby features.")
@_option("--viterbi-output", bool, False, "Write the data's labels to *.viterbi at every 10th iteration.")
@_option("--n-best", click.IntRange(0, limits.N_BEST), 1, "How many answers to print.")
@_option("--include-input", bool, False, "Print each token's features after its labels.")
@_option("--cache-size", int, None, "Has no effect.", expose_value=False)
@_option("--prefix-code", str, None, "Refused.", hidden=True)
@common.path_option("--config", help="Read options from a Java properties file.", expose_value=False)
@common.encoding
@common.threads
@click.argument("files", nargs=-1, required=True, metavar="FILE [FILE2]", type=click.Path(readable=False))
def command(files: tuple[str, ...], train: bool, prefix_code: str | None, threads: int | None, **given: Any) -> None:
    """Stand in for Mallet's cc.mallet.fst.SimpleTagger.

    Takes its options, prints its output, and reads and writes its models. Without --train or --test it tags FILE.

    \b
    Example:
      crftag simpletagger --train true --model-file model.mallet train.txt
      crftag simpletagger --model-file model.mallet test.txt > labels.txt
    """
    if prefix_code is not None:
        raise OptionError("--prefix-code runs Java code, which crftag never does; leave it out")
    if len(files) > 1 + (train and given["test"] is not None):
        raise OptionError(f"{files[-1]} would not be read; give one file, or two with --train true and --test")
    if given["model_file"] is None and (given["continue_training"] or not train):
        raise OptionError("there is no model to load; give --model-file, or --train true to make one")
    if not 0 <= given["training_proportion"] <= 1:
        raise OptionError("--training-proportion must be from 0 to 1")
    from crftag.parallel.workers import Workers

    announce_compiling()
    with Workers(threads) as workers:
        (_train if train else _apply)(files, given, workers)


def _apply(files: tuple[str, ...], given: dict[str, Any], workers: Any) -> None:
    from dataclasses import replace

    from crftag.simpletagger import input, output
    from crftag.store.files import load_model

    model = load_model(given["model_file"])
    model = replace(model, recipe=input.as_mallet(model.recipe))
    if given["test"] is None:
        blocks = input.blocks_of(files[0], given["encoding"], model.recipe)
        emit(output.tag(model, blocks, given["n_best"], given["include_input"], workers))
        return
    from crftag.simpletagger.evaluators import evaluator
    from crftag.simpletagger.training import Session

    report = evaluator(given["test"])
    corpus = input.read_labelled(files[0], given["encoding"], model.recipe, model.features.copy(), workers)
    Session({"Testing": corpus}, len(model.features), report, False, say, workers).evaluate(model)


def _options(given: dict[str, Any]) -> Options:
    """The library's options, less those that Mallet leaves unused."""
    names = ("iterations", "gaussian_variance", "weights", "feature_induction", *_STRUCTURE)
    options = Options.of(**{name: given[name] for name in names})
    unused, reason = ["fully_connected"] * (options.orders == (0,)), "with --orders 0"
    if given["continue_training"]:
        unused, reason = list(_STRUCTURE), "with --continue-training, which keeps the model's states"
    defaults = {name: getattr(Options.of(orders=1), name) for name in unused}
    if ignored := [flag(name) for name in unused if getattr(options, name) != defaults[name]]:
        warnings.warn(f"as in Mallet, {', '.join(ignored)} is ignored {reason}", CrftagWarning, stacklevel=1)
    return Options.of(**{name: given[name] for name in names} | defaults)


def _train(files: tuple[str, ...], given: dict[str, Any], workers: Any) -> None:
    from crftag.containers.alphabet import Alphabet
    from crftag.features.recipe import Recipe
    from crftag.simpletagger import input
    from crftag.simpletagger.evaluators import evaluator
    from crftag.simpletagger.training import Session, save
    from crftag.store.files import load_with_format
    from crftag.store.mallet.reader import needs_mallet_splitting

    options, model_file = _options(given), given["model_file"]
    report = None if given["test"] is None else evaluator(given["test"])
    check_outputs([model_file], files)
    check_model_output(model_file)
    old, format = load_with_format(model_file) if given["continue_training"] else (None, "mallet")
    plain = old.recipe if old else Recipe(default_label=options.default_label)
    recipe = input.as_mallet(plain)
    features = old.features.copy() if old else Alphabet()
    shares = {"Training": input.read_labelled(files[0], given["encoding"], recipe, features, workers)}
    if len(files) > 1:
        shares["Testing"] = input.read_labelled(files[1], given["encoding"], recipe, features.copy(), workers)
    elif report:
        parts = input.split(shares["Training"], given["training_proportion"], given["random_seed"])
        shares["Training"], shares["Testing"] = parts
    say(f"Number of features in training data: {len(features)}")
    session = Session(shares, len(features), report, given["viterbi_output"], say, workers)
    model = session.train(recipe if needs_mallet_splitting(features) else plain, options, old)
    if model_file is not None:
        save(model, model_file, format)
