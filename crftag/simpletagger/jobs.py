"""The three things that a run of SimpleTagger does: tag, evaluate or train.

Evaluating and training import what they need themselves, so that tagging starts without it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from crftag.base.errors import ModelError
from crftag.base.files import check_outputs, check_replaceable
from crftag.base.model_files import WRITERS
from crftag.base.output_kinds import MODEL, VITERBI_OUTPUT
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Bytes
from crftag.parallel.workers import Workers
from crftag.simpletagger import input, output
from crftag.simpletagger.settings import Settings
from crftag.store.files import load_with_format

Log = Callable[[str], None]

_VITERBI_NAME = re.compile(r"(?P<share>training|testing)(?P<iteration>[1-9][0-9]*0)\.viterbi")


def run(settings: Settings, emit: Callable[[Iterator[Bytes]], None], log: Log, workers: Workers) -> None:
    """Do what the settings ask. `emit` gets what Mallet prints on stdout, and `log` what it prints on stderr."""
    if settings.train:
        _train(settings, log, workers)
        return
    model, _ = _load(settings)
    model = replace(model, recipe=input.as_mallet(model.recipe))
    if settings.test is None:
        emit(output.tag(model, settings.files[0], settings.encoding, settings.n_best, settings.include_input, workers))
    else:
        _evaluate(model, settings.test, settings, log, workers)


def _load(settings: Settings) -> tuple[Model, str]:
    assert settings.model_file is not None, "Settings refuses a run that has no model to load"
    return load_with_format(settings.model_file)


def _evaluate(model: Model, test: str, settings: Settings, log: Log, workers: Workers) -> None:
    from crftag.simpletagger.evaluators import compare_file, evaluator

    report = evaluator(test)
    log("\n".join(report(compare_file(model, settings.files[0], settings.encoding, workers), "Testing")))


def _viterbi_files(settings: Settings, iterations: int) -> list[Path]:
    """The files in the working folder whose names `--viterbi-output` may come to use."""
    if not settings.viterbi_output:
        return []
    shares = ["training"] if settings.test is None else ["training", "testing"]
    matches = (_VITERBI_NAME.fullmatch(path.name.lower()) for path in Path().iterdir())
    return [
        Path(name[0]) for name in matches if name and name["share"] in shares and int(name["iteration"]) <= iterations
    ]


def _shares(settings: Settings, recipe: Recipe, features: Alphabet, workers: Workers) -> dict[str, Corpus]:
    """The data to train and to test on. The first file's features are added to `features`."""
    first = input.read_labelled(settings.files[0], settings.encoding, recipe, features, workers, for_training=True)
    if settings.test is None:
        return {"Training": first}
    if len(settings.files) == 1:
        training, testing = input.split(first, settings.training_proportion, settings.random_seed)
        return {"Training": training, "Testing": testing}
    second = input.read_labelled(settings.files[1], settings.encoding, recipe, features.copy(), workers)
    return {"Training": first, "Testing": second}


def _train(settings: Settings, log: Log, workers: Workers) -> None:
    from crftag.simpletagger.evaluators import evaluator
    from crftag.simpletagger.training import Session, save
    from crftag.store.mallet.reader import needs_mallet_splitting

    options = settings.training_options()
    report = None if settings.test is None else evaluator(settings.test)
    viterbi_files = _viterbi_files(settings, options.iterations or 0)
    check_outputs([settings.model_file, *viterbi_files], settings.files)
    check_replaceable(settings.model_file, MODEL)
    for path in viterbi_files:
        check_replaceable(path, VITERBI_OUTPUT)

    if settings.continue_training:
        old, format = _load(settings)
        recipe = old.recipe
        if recipe.vector_rules or recipe.context_window or recipe.bioes or format not in WRITERS:
            raise ModelError("SimpleTagger cannot continue this model; give it to 'crftag train' as --init")
        features = old.features.copy()
    else:
        old = None
        format = "mallet"
        recipe = Recipe(default_label=options.default_label)
        features = Alphabet()
    shares = _shares(settings, input.as_mallet(recipe), features, workers)
    log(f"Number of features in training data: {len(features)}")
    if needs_mallet_splitting(features):  # Otherwise crftag's other commands can cut lines in their own way.
        recipe = input.as_mallet(recipe)
    session = Session(shares, len(features), report, settings.viterbi_output, log, workers)
    model = session.train(recipe, options, old)
    if settings.model_file is not None:
        save(model, settings.model_file, format)
