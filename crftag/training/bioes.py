"""Rewrite BIO data as BIOES, for a model that has that inside. `containers.bioes` is the way back."""

from dataclasses import replace

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.bioes import ENDING_ROLES, OuterLabels
from crftag.containers.corpus import Corpus
from crftag.containers.spans import Scheme
from crftag.containers.words import renumbered
from crftag.crf.masks import EITHER, FREE, allowed_by, choices_in, only_labels
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Ints
from crftag.training.options import Options

_SETS_WITH_BIOES = ("ner",)  # Chosen on development data.
_MOST_LABELS = 64  # By default. The lattice's time goes by their square, and beyond this it is most of the time.
_SLIPS = 0.005  # Up to this share of entities may start with I. More than that is a convention, which must be learnt.

# What the next token's label says of a token's entity.
_N_SEQUELS = 3
_GOES_ON, _ENDS, _MAY_END = range(_N_SEQUELS)

_PAIR_OPTIONS = ("orders", "forbidden", "allowed", "fully_connected", "well_formed", "all_transitions")
"""These speak of pairs of the data's own labels."""


def _obstacle(options: Options, names: tuple[str, ...] = _PAIR_OPTIONS) -> str | None:
    """An option under which BIOES would not be the same paths."""
    if not options.uses("orders"):
        return "algorithm"
    usual = replace(options, all_transitions=None) if options.all_transitions else options
    return next((name for name in names if getattr(usual, name) != getattr(Options, name)), None)


def check_bioes(bioes: object, options: Options, old: Model | None) -> None:
    """Refuse a value of `bioes` that the other settings rule out."""
    if bioes not in (None, True, False):
        raise OptionError(f"`bioes` must be true or false, not {bioes!r}")
    if bioes and (name := _obstacle(options)):
        raise OptionError(f"`bioes` conflicts with `{name}`; give one of them")
    if old is not None and old.recipe.bioes and (name := _obstacle(options, ("forbidden", "allowed", "well_formed"))):
        raise OptionError(f"the old model has BIOES inside; leave out `{name}`, or train a new model with it")


class _Fields:
    """What a corpus's label fields allow."""

    def __init__(self, corpus: Corpus, options: Options, known: tuple[str, ...] = ()) -> None:
        self.corpus = corpus
        self.choices = [choices_in(field, known) if options.partial else [field] for field in corpus.label_names]
        labels = list(dict.fromkeys([*known, *(label for choice in self.choices for label in choice)]))
        self.scheme = Scheme(labels, options.default_label)
        self.allowed = allowed_by(corpus.label_names, labels)  # [field, label]
        if not options.partial:
            self.allowed = np.array(corpus.label_names, object)[:, None] == np.array(labels, object)
        self.gold = only_labels(self.allowed)[corpus.labels]

    def is_bio(self) -> bool:
        starts = self.corpus.tokens.sequence_starts
        if not set("BI") <= set(self.scheme.roles.tolist()) <= set("BIO"):
            return False
        if self.scheme.coding_of(self.gold, starts) != "IOB2":
            return False
        return len(self.scheme.breaches(self.gold, starts)) <= _SLIPS * len(self.scheme.spans(self.gold, starts).starts)

    def without_slips(self) -> Corpus:
        """The corpus with B in place of each I that starts an entity. Its entities are the same."""
        corpus = self.corpus
        numbers = {field: number for number, field in enumerate(corpus.label_names)}
        names = list(corpus.label_names)
        labels = corpus.labels.copy()
        for token in self.scheme.breaches(self.gold, corpus.tokens.sequence_starts).tolist():
            begin = self.scheme.label("B", self.scheme.types[self.scheme.type_of[self.gold[token]]])
            if begin not in numbers:
                numbers[begin] = len(names)
                names.append(begin)
            labels[token] = numbers[begin]
        return replace(corpus, labels=labels, label_names=tuple(names))

    def sequels(self) -> Ints:
        """For each token, whether the next one's label goes on with its entity."""
        goes_on = self.allowed @ self.scheme.continues @ self.allowed.T  # [field, next field]
        ends = self.allowed @ ~self.scheme.continues @ self.allowed.T
        by_pair = np.where(goes_on & ends, _MAY_END, np.where(goes_on, _GOES_ON, _ENDS)).astype(np.int32)
        sequels: Ints = by_pair[self.corpus.labels, np.roll(self.corpus.labels, -1)]
        sequels[self.corpus.tokens.sequence_starts[1:] - 1] = _ENDS
        return sequels

    def types_with_every_role(self) -> list[str]:
        """Only these can be split, since a model has only the labels that its data shows."""
        sequels = self.sequels()
        shown = np.ones(len(self.scheme.types), bool)
        for sequel in (_GOES_ON, _ENDS):
            labels = np.flatnonzero(np.bincount(self.gold[(sequels == sequel) & (self.gold >= 0)]))
            for role in ENDING_ROLES:
                shown &= np.isin(np.arange(len(shown)), self.scheme.type_of[labels[self.scheme.roles[labels] == role]])
        return [self.scheme.types[kind] for kind in np.flatnonzero(shown)]

    def endings(self, types: list[str]) -> dict[str, str]:
        """For each B and I label of these types, the label that it becomes on an entity's last token."""
        label = self.scheme.label
        return {label(role, name): label(ending, name) for name in types for role, ending in ENDING_ROLES.items()}

    def split(self, endings: dict[str, str]) -> Corpus:
        """The corpus with those labels where an entity ends, and with a choice where it may."""
        cases, case_of_token = renumbered(self.corpus.labels * np.int32(_N_SEQUELS) + self.sequels())
        fields = []
        for case in cases.tolist():
            field, sequel = divmod(case, _N_SEQUELS)
            going_on = self.choices[field]
            ending = [endings.get(label, label) for label in going_on]
            labels = {_GOES_ON: going_on, _ENDS: ending, _MAY_END: going_on + ending}[sequel]
            fields.append(EITHER.join(dict.fromkeys(labels)) if labels else FREE)
        names = tuple(dict.fromkeys(fields))
        numbers = np.array([names.index(field) for field in fields], np.int32)
        return replace(self.corpus, labels=numbers[case_of_token], label_names=names)


def as_bioes(corpus: Corpus, recipe: Recipe, options: Options, bioes: bool | None) -> Corpus | None:
    """The corpus for a new model with BIOES inside, or None if it is not to have that. `bioes` None is the default."""
    if bioes is None and (recipe.feature_set not in _SETS_WITH_BIOES or _obstacle(options)):
        return None
    if bioes is False:
        return None
    fields = _Fields(corpus, options)
    if fields.is_bio():
        fields = _Fields(fields.without_slips(), options)
        endings = fields.endings(fields.types_with_every_role())
        labels = fields.scheme.labels
        inner = [*labels, *endings.values()]
        is_exact = len(set(inner)) == len(inner) and OuterLabels(inner, options.default_label, True).names == labels
        if endings and is_exact and (bioes or len(inner) <= _MOST_LABELS):
            return fields.split(endings)
    if bioes:
        raise OptionError("`bioes` needs well-formed BIO labels, with entities of one to three tokens; leave it out")
    return None


def as_bioes_of(model: Model, corpus: Corpus, options: Options) -> Corpus:
    """A corpus in the outer labels of a model with BIOES inside, in its inner ones. New types stay as they are."""
    scheme = Scheme(model.labels, model.recipe.default_label)
    outer = OuterLabels(model.labels, model.recipe.default_label, True)
    fields = _Fields(corpus, options, outer.names)
    return fields.split(fields.endings([scheme.types[kind] for kind in scheme.type_of[scheme.roles == "E"]]))
