"""The lattices of the model that decides: with the document's votes, and with no entity left unfinished."""

from functools import cached_property

import numpy as np

from crftag.containers.bioes import OuterLabels
from crftag.containers.spans import Scheme
from crftag.context.featurising import Featured
from crftag.context.votes import Votes, count_votes
from crftag.crf.decoder import Decoder, Lattices
from crftag.crf.masks import make_masks
from crftag.crf.model import Model
from crftag.kernels.arrays import Floats, padded
from crftag.kernels.crf.chain import Masks
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.mentions import Links


def outer_labels(model: Model) -> OuterLabels:
    return OuterLabels(model.labels, model.recipe.default_label, model.recipe.bioes)


class AdjustedLattices(Lattices):
    """Lattices in which every question is asked with `added` in the labels' scores, besides any masks of its own."""

    def __init__(self, decoder: Decoder, tokens: Tokens, added: Masks | None) -> None:
        super().__init__(decoder, tokens)
        self._width = padded(len(decoder.model.labels))
        self.added = added
        self.votes: Votes | None = None

    def add_votes(self, votes: Votes, n_tokens: int) -> None:
        rows, choices = self.added or Masks(self._decoder.free.rows, np.zeros(n_tokens, np.int32))
        table = rows.reshape(-1, self._width)
        voted = table[choices[votes.tokens]]
        voted[:, : votes.scores.shape[1]] += votes.scores
        choices[votes.tokens] = len(table) + np.arange(len(voted))
        self.added = Masks(np.append(rows, voted), choices)
        self.votes = votes

    def _batch(self, masks: Masks | None, sums: bool = True) -> Batch:
        if masks is None or self.added is None:
            return super()._batch(masks or self.added, sums)
        asked, added = (rows.reshape(-1, self._width)[choices] for rows, choices in (masks, self.added))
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
        lattices = self._without_votes(featured.tokens)
        weight = self.decoder.model.recipe.vote_weight
        if featured.links is not None and weight:
            cast = self._cast(featured.links, featured.voters, lattices)
            votes = count_votes(featured.links, cast, self._scheme, weight)
            lattices.add_votes(votes, int(featured.tokens.sequence_starts[-1]))
        return lattices

    def _without_votes(self, tokens: Tokens) -> AdjustedLattices:
        if not self.outer.differ:
            return AdjustedLattices(self.decoder, tokens, None)
        at_edge = np.zeros(tokens.sequence_starts[-1] + 1, np.int32)
        at_edge[tokens.sequence_starts] = 1
        return AdjustedLattices(self.decoder, tokens, Masks(self._last_token_rows, at_edge[1:]))

    def _cast(self, links: Links, voters: Tokens | None, lattices: Lattices) -> Floats:
        """[link, label]: the marginals of the earlier mention, without votes."""
        marginals = lattices.posteriors().marginals
        if voters is not None:
            marginals = np.concatenate([self._without_votes(voters).posteriors().marginals, marginals])
        return marginals[links.earlier]
