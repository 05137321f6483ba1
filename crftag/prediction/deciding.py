"""The lattices of the model that decides: with the document's votes, and with no entity left unfinished."""

from functools import cached_property

import numpy as np

from crftag.containers.bioes import OuterLabels
from crftag.containers.spans import Scheme
from crftag.context.featurising import Featured
from crftag.context.votes import Votes, count_votes
from crftag.crf.decoder import Decoder, Lattices, Paths, shortlist
from crftag.crf.masks import make_masks
from crftag.crf.model import Model
from crftag.kernels.arrays import Longs, padded
from crftag.kernels.crf.chain import Masks
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.redecode import redecode
from crftag.kernels.crf.scores import Tokens


def outer_labels(model: Model) -> OuterLabels:
    return OuterLabels(model.labels, model.recipe.default_label, model.recipe.bioes)


class AdjustedLattices(Lattices):
    """Lattices in which every question is asked with `added` in the labels' scores, besides any masks of its own."""

    def __init__(self, decoder: Decoder, tokens: Tokens, added: Masks | None) -> None:
        super().__init__(decoder, tokens)
        self._width = padded(len(decoder.model.labels))
        self._added = added
        self._best: Paths | None = None  # Known once there are votes.

    def add_votes(self, votes: Votes, before: Paths) -> None:
        """Add votes to the scores. The best paths `before` are found again only where a vote goes against them."""
        rows, choices = self._added or Masks(self._decoder.free.rows, np.zeros(self._n_tokens, np.int32))
        table = rows.reshape(-1, self._width)
        voted = table[choices[votes.tokens]]
        voted[:, : votes.scores.shape[1]] += votes.scores
        choices[votes.tokens] = len(table) + np.arange(len(voted))
        self._added = Masks(np.append(rows, voted), choices)

        sequences = np.searchsorted(self._starts, votes.tokens, "right") - 1
        gains = votes.scores[np.arange(len(voted)), before.labels[0, votes.tokens]]
        scores = before.scores + np.bincount(sequences, gains, self._n_sequences)[:, None]
        self._best = Paths(before.labels.copy(), scores)
        in_doubt = np.flatnonzero(np.bincount(sequences[gains < votes.scores.max(axis=1)]))
        redecode(self._batch(None, sums=False), in_doubt, shortlist(1), *self._best)

    def drop_first(self, n_sequences: int) -> None:
        n_tokens = int(self._starts[n_sequences])
        self._added = self.added_to(slice(n_tokens, None))
        if self._best is not None:
            self._best = Paths(self._best.labels[:, n_tokens:], self._best.scores[n_sequences:])
        super().drop_first(n_sequences)

    def added_to(self, tokens: slice | Longs) -> Masks | None:
        """What is added to the scores of only these tokens."""
        return None if self._added is None else self._added._replace(choices=self._added.choices[tokens])

    def best(self, n: int = 1, masks: Masks | None = None, mallet_ranking: bool = False) -> Paths:
        if self._best is not None and n == 1 and masks is None and not mallet_ranking:
            return self._best
        return super().best(n, masks, mallet_ranking)

    def _batch(self, masks: Masks | None, sums: bool = True) -> Batch:
        if masks is None or self._added is None:
            return super()._batch(masks or self._added, sums)
        asked, added = (rows.reshape(-1, self._width)[choices] for rows, choices in (masks, self._added))
        rows = np.append(self._decoder.free.rows, asked + added)
        return super()._batch(Masks(rows, np.arange(1, len(added) + 1, dtype=np.int32)), sums)


class Decider:
    """Makes the lattices that decide a model's labels. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.decoder = Decoder(model)
        self.outer = outer_labels(model)
        self._last_token_rows = make_masks(self.outer.may_end[None], np.zeros(0, np.int32)).rows

    @cached_property
    def _scheme(self) -> Scheme:
        model = self.decoder.model
        return Scheme(model.labels, model.recipe.default_label)

    def lattices(self, featured: Featured) -> AdjustedLattices:
        lattices = self._without_votes(featured.with_voters)
        weight = self.decoder.model.recipe.vote_weight
        if featured.links is not None and weight:
            lattices.keep_scores()
            first_pass = lattices.best()
            lattices.add_votes(count_votes(featured.links, first_pass.labels[0], self._scheme, weight), first_pass)
        if featured.n_voters:
            lattices.drop_first(featured.n_voters)
        return lattices

    def _without_votes(self, tokens: Tokens) -> AdjustedLattices:
        if not self.outer.differ:
            return AdjustedLattices(self.decoder, tokens, None)
        at_edge = np.zeros(tokens.sequence_starts[-1] + 1, np.int32)
        at_edge[tokens.sequence_starts] = 1
        return AdjustedLattices(self.decoder, tokens, Masks(self._last_token_rows, at_edge[1:]))
