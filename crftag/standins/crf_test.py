"""What CRF++'s `crf_test` prints."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from crftag.base import limits
from crftag.base.errors import OptionError
from crftag.containers.printing import listed
from crftag.containers.strings import take
from crftag.crf.model import Model
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.standins.input import Reading
from crftag.standins.tagging import Labeller, Listing, fixed


def _scaled(model: Model, factor: float) -> Model:
    if factor == 1:
        return model
    weights = model.weights.astype(np.float64) * factor
    if not np.abs(weights).max() <= limits.WEIGHT:
        raise OptionError(f"--cost-factor {factor:g} makes the weights too large; give a smaller one")
    return replace(model, weights=weights.astype(np.float32))


def crf_test(
    model: Model, paths: Iterable[str], n_best: int, verbose: int, cost_factor: float, workers: Workers
) -> Iterator[Bytes]:
    """The output for each block. With an `n_best` of 0, the best path has no heading unless `verbose`."""
    labeller = Labeller(_scaled(model, cost_factor), max(n_best, 1))
    n_labels = len(labeller.labels)

    def printed(rows: Rows) -> Bytes:
        found = labeller.predict(rows, probabilities=bool(n_best or verbose))
        listing = Listing(rows, found.paths)
        pieces: list[Strings | str] = []
        if n_best or verbose:
            pieces.append(listing.headings(found.probabilities, ranked=n_best > 0))
        fields = listed(rows.token_starts, "\t", rows.fields)
        pieces += [take(fields, listing.tokens), "\t", take(labeller.names, listing.labels)]
        if verbose >= 1:
            pieces += ["/", fixed(found.marginals[listing.tokens, listing.labels])]
        if verbose >= 2:
            names = take(labeller.names, np.tile(np.arange(n_labels), len(rows)))
            marginals = listed(np.arange(len(rows) + 1) * n_labels, "\t", names, "/", fixed(found.marginals))
            pieces += ["\t", take(marginals, listing.tokens)]
        return listing.text(pieces)

    return workers.stream(printed, labeller.rows(paths, Reading(indent_breaks=True)))
