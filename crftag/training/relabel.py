"""Rewrite a corpus's labels in the span scheme of a model that is to learn from it."""

from dataclasses import replace

import numpy as np

from crftag.containers.corpus import Corpus, with_only
from crftag.containers.spans import Coding, Scheme
from crftag.crf.masks import EITHER, choices_in
from crftag.crf.model import Model
from crftag.features.conjunctions import conjoin
from crftag.kernels.arrays import Ints
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import outer_labels
from crftag.training.heldout import best_labels


def guesses_of(model: Model, corpus: Corpus, workers: Workers) -> Ints:
    """The model's inner label for each token of a corpus whose features extend its own."""
    is_known = np.arange(len(corpus.features)) < len(model.features)
    tokens = conjoin(with_only(corpus.tokens, is_known), model.conjunctions)
    return best_labels(model, replace(corpus, tokens=tokens), workers)


def _coding(model: Model, scheme: Scheme, corpus: Corpus, workers: Workers) -> Coding:
    """The model's coding. Where its transitions allow both IOB1 and IOB2, its own labels for the corpus decide."""
    if model.recipe.bioes:
        return "IOB2"
    connected = model.topology.connected
    coding = scheme.coding(connected)
    may_start_inside = connected[-1, scheme.roles == "I"].any()
    if coding != "IOB2" or not may_start_inside:
        return coding
    guesses = guesses_of(model, corpus, workers)
    return "IOB1" if scheme.coding_of(guesses, corpus.tokens.sequence_starts) == "IOB1" else coding


def _counterparts(source: Scheme, target: Scheme, coding: Coding) -> dict[str, list[str]]:
    """The labels of `target` that each label of `source` can become, when its neighbours are not known."""
    if (renamed := source.label_map(target, coding)) is not None:
        return {label: [renamed.names[number]] for label, number in zip(source.labels, renamed.labels)}
    roles = [role for role in "BIES" if role in coding]
    return {
        label: [target.outside] if kind < 0 else [target.label(role, source.types[kind]) for role in roles]
        for label, kind in zip(source.labels, source.type_of)
    }


def in_scheme_of(model: Model, corpus: Corpus, partial: bool, workers: Workers) -> Corpus:
    """The corpus with the same entities, labelled as the model labels them. With `partial`, fields may be choices."""
    model_labels = outer_labels(model).names
    choices = [choices_in(field, model_labels) if partial else [field] for field in corpus.label_names]
    labels = list(dict.fromkeys(label for choice in choices for label in choice))
    source = Scheme(labels, model.recipe.default_label)
    target = Scheme(model_labels, model.recipe.default_label)
    if not (target.has_roles or (source.has_roles and set(source.types) & set(target.types))):
        return corpus  # The model's labels are not entities. They may be parts of speech.
    coding = _coding(model, target, corpus, workers)
    numbers = {label: number for number, label in enumerate(labels)}
    known = np.array([numbers[choice[0]] if len(choice) == 1 else -1 for choice in choices], np.int32)
    converted = source.convert(known[corpus.labels], corpus.tokens.sequence_starts, target, coding)
    if (converted.labels >= 0).all():
        return replace(corpus, labels=converted.labels, label_names=converted.names)

    # A token that is left open may take whatever its choices can become.
    counterparts = _counterparts(source, target, coding)
    open_fields = [
        EITHER.join(new for label in choice for new in counterparts[label]) or field
        for field, choice in zip(corpus.label_names, choices)
    ]
    fields = np.where(converted.labels >= 0, converted.labels, corpus.labels + np.int32(len(converted.names)))
    return replace(corpus, labels=fields, label_names=(*converted.names, *open_fields))
