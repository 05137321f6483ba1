"""Whether input to a model has its label column: the labels must never be read as features."""

import json
import random

import pytest

from tests.conftest import FIXTURES

FAULTS = FIXTURES / "faults"
GOLD = (FAULTS / "leak.gold").read_text("utf-8")


def rewritten(text, change, separator=" "):
    return "".join(separator.join(change(line.split()) if line else []) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    ("options", "arrange", "place", "separator"),
    [
        ([], list, -1, " "),
        (["--orders", 1], list, -1, " "),
        (["--format", "conll"], list, -1, "\t"),
        (["--format", "csv"], list, -1, ","),
        (["--label-column", 1], lambda row: [row[0], row[2], row[1]], 1, " "),
        (["--format", "crfsuite"], lambda row: [row[2], row[1], row[0]], 0, "\t"),
    ],
)
def test_gold_labels_change_nothing(crftag, write, options, arrange, place, separator):
    def without_label(row):
        row = arrange(row)
        del row[place]
        return row

    train = write(rewritten((FAULTS / "leak.train").read_text("utf-8"), arrange, separator), "train")
    crftag("train", "-m", "m", *options, train).ok()
    gold = write(rewritten(GOLD, arrange, separator), "gold")
    tagged = crftag("tag", "-m", "m", gold)
    assert tagged == crftag("tag", "-m", "m", write(rewritten(GOLD, without_label, separator)))
    piped = write(crftag("tag", "-m", "m", "--output", "conll", gold).ok(), "piped")
    accuracies = [
        json.loads(crftag("eval", "--json", *rest).ok())["accuracy"]
        for rest in (["-m", "m", gold], [*options * ("--orders" not in options), piped])
    ]
    assert accuracies[0] == accuracies[1] < 0.85


def test_a_file_may_go_on_in_the_other_way(crftag, write):
    crftag("train", "-m", "m", FAULTS / "leak.train").ok()
    bare = rewritten(GOLD, lambda row: row[:-1])
    expected = crftag("tag", "-m", "m", write(bare)).ok()
    assert crftag("tag", "-m", "m", write(bare * 12 + GOLD)).ok() == expected * 13


def test_a_truly_ambiguous_file_is_refused_and_both_remedies_work(crftag, write):
    rng = random.Random(0)
    rows = [[f"w{rng.randrange(9)}", *["x"] * rng.randrange(4), rng.choice("AB"), rng.choice("AB")] for _ in range(99)]
    crftag("train", "-m", "m", write("".join(" ".join(row) + "\n\n" for row in rows))).ok()
    unclear = write("w1 A B\n\nw2 B A\n\n", "unclear")
    assert crftag("tag", "-m", "m", unclear).refused("--labelled", "--labelled false")

    def tag(*arguments):
        return crftag("tag", "-m", "m", "--confidence", *arguments).ok()

    assert tag("--labelled", "true", unclear) == tag(write("w1 A\n\nw2 B\n\n"))
    assert tag("--labelled", "false", unclear) == tag(write("w1 A B new\n\nw2 B A new\n\n"))
    assert tag("--labelled", "true", unclear) != tag("--labelled", "false", unclear)


def test_simpletagger_uses_every_field_as_mallet_does(crftag, write):
    crftag("simpletagger", "--train", "true", "--model-file", "m", FAULTS / "leak.train").ok()
    bare = write(rewritten(GOLD, lambda row: row[:-1]))
    outputs = [crftag("simpletagger", "--model-file", "m", path).ok() for path in (FAULTS / "leak.gold", bare)]
    assert outputs[0] != outputs[1]
    assert crftag("tag", "-m", "m", FAULTS / "leak.gold").refused("--labelled")
    assert (
        crftag("tag", "-m", "m", "--labelled", "true", FAULTS / "leak.gold").ok() == crftag("tag", "-m", "m", bare).ok()
    )


@pytest.mark.parametrize("options", [[], ["--format", "conll", "--features", "ner"]])
def test_held_out_data_needs_its_labels(crftag, write, options):
    data = write("".join(f"w{n} {'XY'[n % 2]} {'AB'[n % 3 % 2]}\n\n" for n in range(40)), "train")
    for text in ("w1 X\nw2 Y\n", "w1\nw2\n"):
        assert crftag("train", "-m", "m", *options, "--dev", write(text), data).refused("data.txt", "label")
