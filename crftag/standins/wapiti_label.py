"""What `wapiti label` prints."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crftag.base.errors import ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.crf.decoder import Decoder, Paths
from crftag.crf.masks import FREE
from crftag.crf.model import Model
from crftag.features.dialects import WAPITI
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Bytes, Doubles, Floats, Ints, Longs, ranges
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.standins.input import Reading
from crftag.standins.tagging import Labeller, Listing, fixed
from crftag.standins.wapiti_train import check_observations
from crftag.store.checked import checked_topology
from crftag.store.wapiti import LINES_APART


class Style(NamedTuple):
    """The options of `wapiti label`."""

    label: bool  # Print only the labels.
    check: bool
    score: bool
    post: bool
    nbest: int
    force: bool
    me: bool


class _Checked(NamedTuple):
    """Each token's gold label, or -1 if the model lacks it, and its best one."""

    gold: Ints
    best: Ints
    sequence_starts: Longs


class _Errors:
    """The figures of `--check`. As in Wapiti, a token whose gold label the model lacks is never an error."""

    def __init__(self, labels: tuple[str, ...]) -> None:
        self._labels = labels
        self._counts = np.zeros((3, len(labels)), np.int64)  # Right, predicted and gold.
        self._n_sequences = self._n_wrong_sequences = self._n_tokens = 0

    def add(self, checked: _Checked) -> None:
        gold, best, starts = checked
        known = gold >= 0
        for counts, labels in zip(self._counts, (best[best == gold], best[known], gold[known])):
            counts += np.bincount(labels, minlength=len(self._labels))
        self._n_sequences += len(starts) - 1
        self._n_wrong_sequences += int(np.logical_or.reduceat(known & (best != gold), starts[:-1]).sum())
        self._n_tokens += len(gold)

    def lines(self) -> Iterator[str]:
        right, predicted, _ = self._counts
        yield f"    Nb sequences  : {self._n_sequences}"
        yield f"    Token error   : {100 * (predicted - right).sum() / max(self._n_tokens, 1):5.2f}%"
        yield f"    Sequence error: {100 * self._n_wrong_sequences / max(self._n_sequences, 1):5.2f}%"
        yield "* Per label statistics"
        with np.errstate(invalid="ignore"):
            precisions, recalls = right / self._counts[1:]
            scores = np.column_stack([precisions, recalls, 2 * precisions * recalls / (precisions + recalls)])
        for label, row in zip(self._labels, scores.tolist()):
            precision, recall, f1 = (f"{score:.2f}".replace("nan", "-nan") for score in row)
            yield f"    {label}{' ' * (6 - len(label.encode()))}  Pr={precision}  Rc={recall}  F1={f1}"


class _Printer(Labeller):
    def __init__(self, model: Model, style: Style) -> None:
        super().__init__(model, style.nbest)
        self._style = style
        self._lines_apart = style.me or bool(model.origin.get(LINES_APART))

    @cached_property
    def _weight_keys(self) -> Longs:
        """An ascending number for each feature weight, and then one past them all."""
        n_sets = self.model.topology.n_sets
        return np.append(self.model.owners.astype(np.int64) * n_sets + self.model.sets, np.iinfo(np.int64).max)

    def _step_scores(self, tokens: Tokens, listing: Listing) -> Doubles:
        """What each line adds to its path's score: the weights of its label, and of the pair that ends with it."""
        model = self.model
        topology = model.topology
        previous = np.roll(listing.labels, 1)
        previous[listing.path_starts[:-1]] = topology.start
        sizes = np.diff(tokens.token_starts)[listing.tokens]
        ids = tokens.ids[ranges(tokens.token_starts[listing.tokens], sizes)].astype(np.int64)
        lines = np.arange(len(sizes)).repeat(sizes)
        scores = np.zeros(len(sizes))
        for sets in topology.sets[:, previous * topology.n_labels + listing.labels]:
            keys = ids * topology.n_sets + sets[lines]
            places = np.searchsorted(self._weight_keys, keys)
            exists = self._weight_keys[places] == keys
            scores += model.biases[sets] + np.bincount(lines[exists], model.weights[places[exists]], len(sizes))
        return scores

    @cached_property
    def _by_marginals(self) -> Decoder:
        """A model in which feature k adds its value to the score of label k, and nothing else counts."""
        labels = self.labels
        topology = checked_topology(labels, (0,))
        numbers = np.arange(len(labels) + 1)
        weights = np.zeros(len(labels) + topology.n_sets + topology.n_states, np.float32)
        weights[: len(labels)] = 1
        return Decoder(Model(topology, Alphabet(labels), numbers, numbers[:-1].astype(np.int32), weights))

    def _posterior_paths(self, marginals: Floats, sequence_starts: Longs) -> Paths:
        """The paths with the largest products of marginals. Their scores are the logarithms of those."""
        n_tokens, n_labels = marginals.shape
        logs = np.log(np.maximum(marginals, np.finfo(np.float32).tiny)).ravel()
        ids = np.tile(np.arange(n_labels, dtype=np.int32), n_tokens)
        tokens = Tokens(ids, logs, np.arange(n_tokens + 1) * n_labels, sequence_starts)
        return self._by_marginals.lattices(tokens).best(self.n_best)

    def __call__(self, rows: Rows) -> tuple[Bytes, _Checked]:
        style = self._style
        recipe = self.model.recipe
        if recipe.dialect == WAPITI and recipe.fields_are_features:
            check_observations(rows)
        if self._lines_apart:
            rows = rows.break_before(np.ones(len(rows), bool))
        gold = Alphabet(self.labels).find(rows.labels)
        if style.force:
            rows = replace(rows, labels=take(pack([*self.labels, FREE]), gold))
        found = self.predict(rows, probabilities=style.post, pinned=style.force)
        paths = self._posterior_paths(found.marginals, rows.sequence_starts) if style.post else found.paths
        listing = Listing(rows, paths)
        labels = take(self.names, listing.labels)
        pieces: list[Strings | str] = []
        if style.score:
            pieces.append(listing.headings(np.exp(paths.scores) if style.post else paths.scores, ranked=True))
        if not style.label:
            data, starts, ends = rows.lines
            in_crlf = data[ends[:, None] + np.arange(2)] == list(b"\r\n")  # Wapiti echoes that CR.
            pieces += [take(Strings(data, starts, ends + in_crlf.all(axis=1)), listing.tokens), "\t"]
        pieces.append(labels)
        if style.score and style.post:
            pieces += ["\t", labels, "/", fixed(found.marginals[listing.tokens, listing.labels])]
        elif style.score:
            pieces += ["\t", labels, "/", fixed(self._step_scores(found.tokens, listing))]
        return listing.text(pieces), _Checked(gold, paths.labels[0], rows.sequence_starts)


def wapiti_label(
    model: Model, path: str, style: Style, say: Callable[[str], None], workers: Workers
) -> Iterator[Bytes]:
    """The output for each block. Wapiti's messages, and the figures of `style.check`, go to `say`."""
    if style.score and not style.post and model.origin.get("read_from") != "wapiti" and not model.recipe.dialect:
        raise ModelError("--score needs a model of Wapiti's or CRF++'s; add --post, or use 'crftag tag' or 'explain'")
    printer = _Printer(model, style)
    errors = _Errors(printer.labels)
    for text, checked in workers.stream(printer, printer.rows([path], Reading(labelled=style.check or style.force))):
        if style.check:
            errors.add(checked)
        yield text
    say("* Load model\n* Label sequences")  # Only now, so that a refusal stands alone.
    if style.check:
        say("\n".join(errors.lines()))
    say("* Done")
