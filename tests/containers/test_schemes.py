"""Notations and codings: which one some labels use, and the way from entities to labels and between schemes."""

import numpy as np
import pytest

from crftag.base.errors import InputError
from crftag.containers.spans import Scheme, Spans, is_span_label, prefix_scheme
from crftag.kernels.arrays import offsets_of

# An entity of three tokens, one of a single token that touches it, a token outside, and an entity of two tokens.
FORMS = {
    "B-X I-X I-X B-X O B-Y I-Y": "IOB2",
    "I-X I-X I-X B-X O I-Y I-Y": "IOB1",
    "I-X I-X E-X E-X O I-Y E-Y": "IOE2",
    "I-X I-X E-X I-X O I-Y I-Y": "IOE1",
    "B-X I-X E-X S-X O B-Y E-Y": "IOBES",
    "B-X I-X E-X B-X O B-Y E-Y": "IOBE",
    "B_X I_X L_X U_X O B_Y L_Y": "IOBES",
    "B-X M-X E-X S-X O B-Y E-Y": "IOBES",
    "b-x i-x i-x b-x o b-y i-y": "IOB2",
    "b-x i-x e-x s-x O b-y e-y": "IOBES",
    "X-B X-I X-I X-B O Y-B Y-I": "IOB2",
    "x_b x_m x_e x_s o y_b y_e": "IOBES",
    "I-<x> <x> <x> I-<x> O I-<y> <y>": "IOB2",
}


def read(text):
    """A scheme, label numbers and sequence starts. `|` ends a sequence, `?` is unknown and `~` is a space."""
    sequences = [[label.replace("~", " ") for label in part.split()] for part in text.split("|")]
    flat = [label for sequence in sequences for label in sequence]
    names = [name for name in dict.fromkeys(flat) if name != "?"]
    labels = np.array([-1 if label == "?" else names.index(label) for label in flat], np.int32)
    return Scheme(names), labels, offsets_of(np.array([len(sequence) for sequence in sequences]))


def spelt(labelling):
    return " ".join("?" if k < 0 else labelling.names[k] for k in labelling.labels)


def entities(text):
    scheme, labels, starts = read(text)
    return [(a, b, scheme.types[k]) for a, b, k in zip(*scheme.spans(labels, starts))]


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_entities_and_has_no_breach(text):
    scheme, labels, starts = read(text)
    assert [(a, b, kind.strip("<>").upper()) for a, b, kind in entities(text)] == [
        (0, 3, "X"),
        (3, 4, "X"),
        (5, 7, "Y"),
    ]
    assert scheme.coding_of(labels, starts) == FORMS[text]
    assert not len(scheme.breaches(labels, starts))


@pytest.mark.parametrize("source", FORMS)
def test_every_form_converts_to_every_other(source):
    scheme, labels, starts = read(source)
    for text, coding in FORMS.items():
        target = read(text)[0]
        converted = scheme.convert(labels, starts, target, coding)
        assert (spelt(converted), converted.names) == (text, target.labels)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B M E S B E", [(0, 3, "_"), (3, 4, "_"), (4, 6, "_")]),
        ("b e s", [(0, 2, "_"), (2, 3, "_")]),
        ("B I B O", [(0, 2, "_"), (2, 3, "_")]),
        ("B-Person~Name I-Person~Name", [(0, 2, "Person Name")]),
        ("S-B S-I", [(0, 2, "S")]),
        ("B-<x> I-<x>", [(0, 2, "<x>")]),
        ("B-X I-X MISC MISC", [(0, 2, "X"), (2, 4, "MISC")]),
        ("e-mail e-mail O", [(0, 2, "e-mail")]),
        ("town town o | town", [(0, 2, "town"), (3, 4, "town")]),
        ("B-X ? I-X", [(0, 1, "X"), (2, 3, "X")]),
    ],
)
def test_entities(text, expected):
    assert entities(text) == expected


@pytest.mark.parametrize(
    "tags",
    [
        "NN NNS IN DT -LRB- PRP$ LS SYM , .",
        "nn nn-tl np-hl be bez fw-in in-tl md*",
        "ADJ ADP NOUN X",
        "s-bar np",
        "S-BAR NP",
        "E-MAIL PHONE O",
        "s-bar e-mail u-turn",
        "AddressNumber StreetName DIR_S DIR_E",
        "SIZE_S SIZE_M SIZE_L",
        "S M L",
        "B E H",
        "<title> <author>",
        "building-hotel location-GPE O",
    ],
)
def test_tag_sets_are_not_spans(tags):
    assert not Scheme(tags.split()).has_roles


def test_a_label_seen_alone():
    assert all(map(is_span_label, ["O", "o", "B-PER", "M_X", "U-X", "B-Person Name", "b-loc", "PER_I", "I-<title>"]))
    assert not any(map(is_span_label, ["", "B-", "-B", "I", "NN", "e-mail", "s-bar", "<p>", "name=B-PER"]))


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("B-NEW I-NEW I-NEW B-NEW O", "O B_X L_X U_X", "B_NEW I_NEW L_NEW U_NEW O"),
        ("B-NEW I-NEW O", "x-b x-i", "NEW-b NEW-i o"),
        ("B-date I-date", "I-<x> <x>", "I-<date> <date>"),
        ("PER PER O LOC", "O S-PER", "B-PER E-PER O S-LOC"),
        ("B-PER I-PER B-LOC", "O PER", "PER PER LOC"),
        ("B I I B", "B E S", "B M E S"),
        ("s-loc o", "o b-loc e-loc s-loc", "s-loc o"),
        ("B-X I-X PAD", "O S-X", "B-X E-X PAD"),
        ("NN NN nn", "NN VB", "NN NN nn"),
        ("B-X | B-X B-X", "O I-X", "I-X I-X B-X"),
        ("B-X I-X ? O B-X O ? B-X I-X", "O S-X", "B-X ? ? O S-X O ? B-X E-X"),
        ("B-X ? I-X", "o b-x i-x", "b-x ? i-x"),
        ("O O", "o b-x", "o o"),
    ],
)
def test_conversion_spells_new_labels_like_the_old(source, target, expected):
    scheme, labels, starts = read(source)
    converted = scheme.convert(labels, starts, Scheme(target.split()))
    assert spelt(converted) == expected
    assert list(converted.names[: len(target.split())]) == target.split()


def test_types_are_not_lost_in_bare_labels():
    scheme, labels, starts = read("B-X B-Y")
    with pytest.raises(InputError, match="no types"):
        scheme.convert(labels, starts, Scheme(["B", "I"]))


@pytest.mark.parametrize("text", FORMS)
def test_random_spans_survive_encoding(text):
    rng = np.random.default_rng(0)
    sequence_starts = offsets_of(rng.integers(1, 9, 100))
    cuts = np.union1d(sequence_starts, rng.integers(sequence_starts[-1], size=200))
    kept = rng.random(len(cuts) - 1) < 0.7
    spans = Spans(cuts[:-1][kept], cuts[1:][kept], rng.integers(3, size=kept.sum(), dtype=np.int32))
    scheme = read(text)[0]
    types = [*scheme.types, "<new>"]
    names, labels = scheme.encode(spans, types, sequence_starts, FORMS[text])
    wider = Scheme(names)
    found = wider.spans(labels, sequence_starts)
    assert [(a, b, wider.types[k]) for a, b, k in zip(*found)] == [(a, b, types[k]) for a, b, k in zip(*spans)]
    assert not len(wider.breaches(labels, sequence_starts))


@pytest.mark.parametrize("text", [*FORMS, "x x x O y"])
def test_the_map_back_from_bioes(text):
    scheme, labels, starts = read(text)
    coding = scheme.coding_of(labels, starts)
    inner = scheme.convert(labels, starts, prefix_scheme(), "IOBES")
    back = Scheme(inner.names).label_map(scheme, coding)
    if coding in ("IOB1", "IOE1"):
        assert back is None
    else:
        assert back.labels[inner.labels].tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("B-X E-X I-X O S-Y E-Y | B-Y O | B-Y E-Y S-X S-X", [2, 5, 6]),
        ("B-X I-X O I-X B-Y I-X B-Y", [3, 5]),
        ("B-X I-X B-X I-X B-X O S-X", [6]),
        ("I-X I-X B-X O I-Y | I-Y O B-X", [7]),
        ("B-X ? E-X S-X", []),
        ("B-X I-X MISC", []),
        ("NN VB", []),
        ("", []),
    ],
)
def test_breaches(text, tokens):
    scheme, labels, starts = read(text)
    assert scheme.breaches(labels, starts).tolist() == tokens


@pytest.mark.parametrize("text", ["B-X I-X B-X O B-Y I-Y", "I-X B-X O I-Y B-Y"])
def test_transitions_tell_iob1_from_bio(text):
    scheme, labels, starts = read(text)
    seen = np.zeros((len(scheme.labels) + 1, len(scheme.labels)), bool)
    seen[np.append(-1, labels[:-1]), labels] = True
    assert scheme.coding(~scheme.ill_formed(seen)) == scheme.coding_of(labels, starts)
