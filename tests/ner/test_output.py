"""What `ner` prints for labels in each spelling, and for labels and text that hold control characters."""

import json

import pytest

from crftag.ner.names import OUTPUTS

WORDS = ["in", "New", "York", "City", "Paris", "now"]


@pytest.fixture
def ner(crftag, tmp_path):
    """Train on WORDS with these labels, and run `ner` on a text."""

    def run(labels, *options, text=None):
        data, model, path = tmp_path / "data", tmp_path / "model", tmp_path / "text"
        data.write_bytes(
            ("".join(f"{word}\t{label}\n" for word, label in zip(WORDS, labels.split())) + "\n").encode() * 5
        )
        crftag("train", "-q", "--threads=1", "-m", model, "--format=conll", "--features=ner", data).ok()
        path.write_bytes((text or " ".join(WORDS)).encode())
        return crftag("ner", "-m", model, *options, path).ok()

    return run


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ("o b-loc i-loc i-loc b-loc o", "loc"),
        ("O LOC_B LOC_I LOC_I LOC_B O", "LOC"),
        ("O B M E S O", "_"),
        ("O I-<place> <place> <place> I-<place> O", "<place>"),
    ],
)
def test_names_stay_whole(ner, labels, kind):
    found = [(entity["text"], entity["label"]) for entity in map(json.loads, ner(labels).splitlines())]
    assert found == [("New York City", kind), ("Paris", kind)]


def test_a_dropped_entity_gets_the_models_own_outside_label(ner):
    assert ner("o b-loc i-loc i-loc b-loc o", "--output=conll", "--min-confidence=1").split()[1::2] == ["o"] * 6


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_control_character_is_printed(ner, output):
    out = ner("O O O O B-\x1b[2J\x9b O", "--output", output, text="in New York City Paris now\x1b]0;\x07\x9b")
    assert not set("\x1b\x9b\x07") & set(out)
    assert ("\\u001b[2J\\u009b" if output in ("jsonl", "spans", "label-studio") else "\ufffd[2J\ufffd") in out
