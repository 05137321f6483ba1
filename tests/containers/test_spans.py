"""Label schemes, and the confidence of a span against path enumeration."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seqeval.metrics.sequence_labeling import get_entities

from crftag.containers.spans import Scheme, Spans
from crftag.crf.decoder import Decoder
from crftag.crf.span_confidence import Confidence
from crftag.store.files import load_model
from tests import naive

SCHEMES = {
    "iob": ("O", "B-X", "I-X", "B-Y", "I-Y"),
    "io": ("O", "I-X", "I-Y"),
    "bioes": ("O", "B-X", "I-X", "E-X", "S-X", "S-Y"),
    "bilou": ("O", "B-X", "I-X", "L-X", "U-X", "B-Y"),
    "plain": ("nil", "person", "org"),
}


def entities_of(labels):
    """By seqeval, which knows only BIOES."""
    roles = {"L": "E", "U": "S"}
    tags = [roles.get(x[0], x[0]) + x[1:] if "-" in x else "O" if x in ("O", "nil") else "I-" + x for x in labels]
    return [(start, last + 1, kind) for kind, start, last in get_entities(tags)]


@pytest.mark.parametrize("labels", SCHEMES.values(), ids=SCHEMES)
def test_spans_equal_seqeval(labels):
    path, scheme = np.random.default_rng(0).integers(len(labels), size=600), Scheme(labels, labels[0])
    starts = np.arange(0, 601, 6)
    expected = [(s + a, s + b, kind) for s in starts for a, b, kind in entities_of(np.take(labels, path[s : s + 6]))]
    assert [(a, b, scheme.types[k]) for a, b, k in zip(*scheme.spans(path, starts))] == expected


@pytest.mark.parametrize("transitions", ["all", "some", "well-formed"])
@pytest.mark.parametrize("orders", [None, (1,), (0, 1, 2)])
@pytest.mark.parametrize("labels", SCHEMES.values(), ids=SCHEMES)
def test_confidence_of_every_span_equals_enumeration(labels, orders, transitions):
    rng, scheme = np.random.default_rng(len(labels)), Scheme(labels, labels[0])
    model = naive.random_model(rng, orders, len(labels), restricted=transitions == "some")
    connected = model.topology.connected.copy()
    if transitions == "well-formed":
        connected &= ~scheme.ill_formed(np.zeros_like(connected))
    model = replace(model, topology=replace(model.topology, connected=connected))
    sequences, twin, expected = naive.random_sequences(rng, [1, 4, 2]), naive.Twin(model), {}
    tokens = naive.tokens_of(sequences)
    for sequence, first in zip(sequences, tokens.sequence_starts):
        stop, types = first + len(sequence), range(len(scheme.types))
        expected |= {(a, b, k): 0 for a in range(first, stop) for b in range(a + 1, stop + 1) for k in types}
        for path, probability in naive.probabilities(twin.paths(sequence)).items():
            for a, b, kind in entities_of(np.take(labels, path)):
                expected[first + a, first + b, scheme.types.index(kind)] += probability
    spans = Spans(*np.array(list(expected)).T)
    found = Confidence(scheme, connected)(Decoder(model).lattices(tokens), spans, tokens.sequence_starts)
    assert_allclose(found, list(expected.values()), atol=1e-5)


@pytest.mark.parametrize(
    ("sequences", "ruled_out", "kept"),
    [
        (["B-X I-X O B-Y I-Y"], ["O I-X", "B-X I-Y", "I-Y I-X", "^ I-Y"], ["B-X B-Y", "I-X I-X", "O O"]),
        (["B-X I-X O B-Y I-Y O I-Y", "B-Y"], ["O I-X", "B-X I-Y"], ["O I-Y"]),
        (["I-X I-X B-X O I-Y", "I-Y"], ["O B-X", "I-Y B-X", "^ B-X"], ["I-X I-Y", "B-X I-X"]),
        (["B-X I-X E-X O S-Y B-Y E-Y"], ["B-X O", "B-X E-Y", "I-X S-Y", "O E-X"], ["B-X E-X", "E-X B-Y"]),
        (["person O org"], [], ["person org", "org person", "^ org"]),
    ],
)
def test_training_rules_out_unseen_ill_formed_transitions(crftag, tmp_path, sequences, ruled_out, kept):
    data, path = tmp_path / "train", tmp_path / "model"
    data.write_text("\n".join("".join(f"w {label}\n" for label in labels.split()) for labels in sequences))

    def connected(pairs, *options):
        crftag("train", "-q", "-m", path, *options, data).ok()
        topology = load_model(path).topology
        number = [*topology.labels, "^"].index
        return [topology.connected[number(a), number(b)] for a, b in map(str.split, pairs)]

    assert connected(ruled_out + kept) == [False] * len(ruled_out) + [True] * len(kept)
    assert all(connected(ruled_out, "--well-formed", "false"))
