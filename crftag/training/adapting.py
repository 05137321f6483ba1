"""Reconcile the types of entity in new data with those of the model that is to learn from it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.containers.spans import Scheme
from crftag.crf.masks import choices_in
from crftag.crf.model import Model
from crftag.kernels.arrays import offsets_of, ranges
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import outer_labels
from crftag.training.relabel import guesses_of

_OTHER_NAMES = {
    "PER": ("person", "pers"),
    "ORG": ("organization", "organisation"),
    "LOC": ("location", "gpe"),
}
"""What MUC, OntoNotes and most annotators call the types of CoNLL and of the bundled model."""


def _marked_types(corpus: Corpus, outside: str, partial: bool) -> tuple[str, ...]:
    fields = [corpus.label_names[number] for number in np.flatnonzero(np.bincount(corpus.labels))]
    labels = [label for field in fields for label in choices_in(field)] if partial else fields
    return Scheme(list(dict.fromkeys([outside, *labels])), outside).types


def with_names_of(corpus: Corpus, model: Model, partial: bool) -> Model:
    """The model with its types renamed as the data names them. PERSON beside PER would have to be learnt anew."""
    outside = model.recipe.default_label
    scheme = Scheme(model.labels, outside)
    marked = {name.casefold(): name for name in _marked_types(corpus, outside, partial)}
    new_names = {}
    for old, others in _OTHER_NAMES.items():
        found = [marked[name] for name in others if name in marked and marked[name] not in scheme.types]
        if found and old.casefold() not in marked:
            new_names[old] = found[0]
    if not (scheme.has_roles and new_names.keys() & set(scheme.types)):
        return model

    def renamed(label: str) -> str:
        parts = scheme.notation.parse(label)
        if parts is None or parts.type not in new_names:
            return label
        return scheme.notation.spell(parts._replace(type=new_names[parts.type]))

    return replace(model, topology=replace(model.topology, labels=tuple(map(renamed, model.labels))))


def unmarked_types(corpus: Corpus, model: Model, partial: bool) -> list[str]:
    """The model's types that the data, in the model's scheme, says nothing about.

    Data that marks nothing at all can only be meant to say that it has no entities, and so speaks of every type.
    """
    scheme = Scheme(model.labels, model.recipe.default_label)
    marked = _marked_types(corpus, scheme.outside, partial)
    if not marked or scheme.outside not in model.labels:
        return []
    return sorted(set(scheme.types) - set(marked))


def with_own_entities(corpus: Corpus, model: Model, types: Collection[str], workers: Workers) -> Corpus:
    """The corpus with the entities of these types that the model finds among its unmarked tokens.

    Left as they are, those tokens would teach the model that there are no such entities.
    """
    outer = outer_labels(model)
    scheme = Scheme(outer.names, model.recipe.default_label)
    if not types or scheme.outside not in corpus.label_names:
        return corpus
    guesses = outer.labels(guesses_of(model, corpus, workers))
    starts, stops, kinds = scheme.spans(guesses, corpus.tokens.sequence_starts)
    marked_before = offsets_of((corpus.labels != corpus.label_names.index(scheme.outside)).view(np.uint8))
    is_free = marked_before[starts] == marked_before[stops]
    added = is_free & np.array([name in types for name in scheme.types])[kinds]
    tokens = ranges(starts[added], (stops - starts)[added])

    names = (*corpus.label_names, *(name for name in outer.names if name not in corpus.label_names))
    labels = corpus.labels.copy()
    labels[tokens] = np.array([names.index(name) for name in outer.names], np.int32)[guesses[tokens]]
    return replace(corpus, labels=labels, label_names=names)
