"""CRF++'s `crf_learn`: its template, its training and its log."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from crftag.base.errors import InputError, quote, warn
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.containers.raw_bytes import as_bytes
from crftag.crf.model import Model
from crftag.features.dialects import CRFPP, DIALECTS, bias_rule, feature_rules, parse_rules
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe
from crftag.formats.rows import Rows, first_of
from crftag.formats.source import display_name
from crftag.parallel.workers import Workers
from crftag.standins.input import Reading, read_lines
from crftag.standins.training import collect
from crftag.store.chains import recipe_of, weight_runs
from crftag.training.fit import Hooks, fit
from crftag.training.heldout import best_labels, gold_in
from crftag.training.options import Options
from crftag.training.problem import uses_of
from crftag.training.progress import Progress

_LOGGED_EVERY = 10  # Iterations. Counting the errors costs about as much as one does.


def _recipe(path: str) -> Recipe:
    name = display_name(path)
    lines = read_lines(path)
    kinds = tuple(DIALECTS[CRFPP].kinds)
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith(("#", *kinds)):
            warn(InputError(f"as in CRF++, {quote(line)} is left out; start a rule with U or B", name, number))
    rules = parse_rules("\n".join(line if line.startswith(kinds) else "" for line in lines), CRFPP, name)
    if not feature_rules(rules):
        raise InputError("makes no features; write rules such as U00:%x[0,0]", name)
    return recipe_of(CRFPP, "".join(f"{rule}\n" for rule in rules))


def _even_rows(path: str) -> Iterator[Rows]:
    width = None
    for rows in Reading(labelled=True, indent_breaks=True).rows([path]):
        if width is None:
            width = rows.widths[0]
        if (token := first_of(rows.widths != width)) is not None:
            cause = f"has {rows.widths[token] + 1} columns, and the first line has {width + 1}"
            raise rows.error(f"{cause}; give every line the same columns", token)
        yield rows


def _with_sorted_labels(corpus: Corpus) -> Corpus:
    names = tuple(sorted(corpus.label_names, key=as_bytes))
    return replace(corpus, labels=gold_in(corpus, names)[0], label_names=names)


def _n_weights(corpus: Corpus, recipe: Recipe, min_count: int) -> int:
    n_labels = len(corpus.label_names)
    common = uses_of(corpus.tokens.ids, len(corpus.features)) >= min_count
    n_biases = 0 if bias_rule(recipe.rules) is None else n_labels**2
    return int(weight_runs(corpus.features.strings, n_labels).sizes[common].sum()) + n_biases


def crf_learn(
    template: str,
    data: str,
    options: Options,
    settings: Mapping[str, object],
    log: Callable[[str], None],
    workers: Workers,
) -> Model:
    """Train a model, with CRF++'s log. That lists `settings` after the data's sizes."""
    started = time.perf_counter()
    recipe = _recipe(template)
    corpus = collect(_even_rows(data), Featuriser(recipe, Alphabet(), grow=True), display_name(data))
    corpus = _with_sorted_labels(corpus)
    sizes = {"Number of sentences": len(corpus), "Number of features": _n_weights(corpus, recipe, options.min_count)}
    log(f"reading training data: \nDone!{time.perf_counter() - started:.2f} s\n")
    for name, value in {**sizes, "Number of thread(s)": workers.threads, **settings}.items():
        log(f"{name + ':':20} {value}")
    objectives: list[float] = []

    def log_iteration(model: Model, numbered: Corpus) -> None:
        wrong = best_labels(model, numbered, workers) != corpus.labels
        wrong_sequences = np.logical_or.reduceat(wrong, corpus.tokens.sequence_starts[:-1])
        change = abs(objectives[-1] - objectives[-2]) / (objectives[-2] or 1) if len(objectives) > 1 else 1
        log(
            f"iter={len(objectives) - 1} terr={wrong.mean():.5f} serr={wrong_sequences.mean():.5f} "
            f"act={np.count_nonzero(model.weights)} obj={objectives[-1]:.5f} diff={change:.5f}"
        )

    def watch(step: Progress, model: Model) -> None:
        objectives.append(step.objective)
        if step.iteration % _LOGGED_EVERY == 0:
            log_iteration(model, corpus)

    model, history = fit(corpus, recipe, options, workers, hooks=Hooks(watch=watch))
    if history[-1].iteration % _LOGGED_EVERY:
        numbers = np.append(model.features.find(corpus.features.strings), np.int32(-1))  # Some may have been pruned.
        log_iteration(model, replace(corpus, tokens=corpus.tokens._replace(ids=numbers[corpus.tokens.ids])))
    log(f"\nDone!{time.perf_counter() - started:.2f} s\n")
    return model
