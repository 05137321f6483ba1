"""A model with BIOES inside gives and takes exactly the paths of BIO."""

import itertools
import json

import pytest

import crftag as api
from tests.stories import as_conll, as_lists, stories

SEQUENCES, LABELS, _ = as_lists(stories(0, 15))
BIO = {"O", "B-PER", "I-PER", "B-LOC", "I-LOC"}


def trained(labels=LABELS, sequences=SEQUENCES, **options):
    return api.train(sequences, labels, **{"features": "ner", "format": "conll", "threads": 1} | options)


def respelt(change):
    return [[change(label) for label in path] for path in LABELS]


@pytest.fixture(scope="module")
def tagger():
    return trained()


def test_the_paths_are_those_of_bio_each_once(tagger):
    assert set(tagger.labels) == BIO
    assert {"S-PER", "E-LOC"} < set(tagger.model.labels)
    words = ["in", "Abcde", "Fghij", "Klmno"]
    paths = tagger.n_best(words, 1000)
    well_formed = [
        list(path)
        for path in itertools.product(BIO, repeat=len(words))
        if all(b[0] != "I" or a[1:] == b[1:] for a, b in itertools.pairwise(("O", *path)))
    ]
    assert sorted(path.labels for path in paths) == sorted(well_formed)
    assert sum(path.probability for path in paths) == pytest.approx(1, abs=1e-5)
    for t, marginals in enumerate(tagger.marginals(words)):
        sums = {label: sum(path.probability for path in paths if path.labels[t] == label) for label in BIO}
        assert marginals == pytest.approx(sums, abs=1e-5)


def test_commands_print_and_take_only_bio(crftag, tagger, tmp_path):
    model, data, text = (tmp_path / name for name in ("model", "data", "text"))
    tagger.save(model)
    data.write_bytes(as_conll(stories(0, 3), ""))
    text.write_bytes(b"see in Abcde Fghij .")
    gold = [label for path in LABELS[:24] for label in path]
    for options in ([], ["--pinned"], ["--decode", "posterior"]):
        assert set(crftag("tag", "-m", model, *options, data).ok().split()) == BIO
    assert crftag("tag", "-m", model, "--pinned", data).ok().split() == gold
    assert crftag("ner", "-m", model, "--output", "conll", text).ok().split()[1::2] == ["O", "O", "B-LOC", "I-LOC", "O"]
    assert "S-" not in crftag("eval", "-m", model, "--json", data).ok()
    posterior = crftag("tag", "-m", model, "--decode", "posterior", "--output", "jsonl", data).ok().splitlines()[0]
    assert json.loads(posterior)["probability"] == pytest.approx(tagger.n_best(SEQUENCES[0], 1)[0].probability, 1e-4)
    assert "best" in crftag("tune", "--format=conll", "--features=ner", "--folds=2", "--gaussian-variance=1", data).ok()
    data.write_bytes(b"we\tO\nAbcde\tI-PER\n")
    assert crftag("tag", "-m", model, "--pinned", data).refused("line 2", "impossible")


@pytest.mark.parametrize("change", [str.lower, lambda label: label[2:] + "_" + label[0] if label[1:] else label])
def test_other_notations_come_back_as_given(change):
    labels = respelt(change)
    tagger = trained(labels)
    assert tagger.model.recipe.bioes
    assert set(tagger.labels) == set(map(change, BIO))
    assert tagger.tag_batch(SEQUENCES) == labels


@pytest.mark.parametrize(
    "labels",
    [
        respelt(lambda label: label.replace("B-", "I-")),
        respelt(lambda label: label[2:] or label),
        respelt(lambda label: label.replace("B-", "I-"))[:20] + LABELS[20:],
    ],
    ids=["IOB1", "plain", "many breaches"],
)
@pytest.mark.filterwarnings("ignore::crftag.CrftagWarning")
def test_other_schemes_are_learnt_as_they_are(labels):
    assert set(trained(labels).model.labels) == {label for path in labels for label in path}
    with pytest.raises(api.CrftagError, match="well-formed BIO"):
        trained(labels, bioes=True)


def test_a_rare_slip_is_read_as_the_entity_that_it_marks():
    slipped = trained([*LABELS * 2, ["O", "I-PER"]], [*SEQUENCES * 2, ["doctor", "Abcde"]], iterations=3)
    mended = trained([*LABELS * 2, ["O", "B-PER"]], [*SEQUENCES * 2, ["doctor", "Abcde"]], iterations=3)
    assert slipped.model.recipe.bioes
    assert slipped.marginals(SEQUENCES[0]) == mended.marginals(SEQUENCES[0])


def test_a_type_that_lacks_a_role_stays_bio():
    tagger = trained([*LABELS, ["B-ORG", "I-ORG"]], [*SEQUENCES, ["Acme", "Ltd"]])
    assert {label for label in tagger.model.labels if "ORG" in label} == {"B-ORG", "I-ORG"}
    assert tagger.tag(["Acme", "Ltd"]) == ["B-ORG", "I-ORG"]


@pytest.mark.parametrize(
    "options", [{"forbidden": "B-PER,B-LOC"}, {"allowed": ".*"}, {"orders": 1}, {"fully_connected": False}]
)
def test_options_on_pairs_keep_the_labels_that_they_name(options):
    assert set(trained(**options, iterations=1).model.labels) == BIO
    with pytest.raises(api.CrftagError, match="conflicts"):
        trained(**options, bioes=True)


def test_partial_labels_leave_the_end_of_an_entity_open():
    labels = [*LABELS, ["O", "B-PER", "?"], ["?", "I-LOC|I-PER", "O"]]
    tagger = trained(labels, [*SEQUENCES, ["doctor", "Abcde", "."], ["Fghij", "Klmno", "."]], partial=True)
    assert tagger.model.recipe.bioes
    assert set(tagger.labels) == BIO
    assert tagger.tag(["doctor", "Abcde", "."]) == ["O", "B-PER", "O"]


@pytest.mark.parametrize("lesson", [["B-PER", "I-PER", "B-ORG"], ["B-PER", "E-PER", "S-ORG"]])
def test_a_model_is_taught_in_any_scheme_and_keeps_its_own(tagger, lesson):
    words = ["Xx", "Yy", "acme"]
    taught = api.train([words] * 30, [lesson] * 30, init=tagger, dev=([words], [lesson]), threads=1)
    assert set(taught.labels) == BIO | {"B-ORG"}
    assert taught.tag(words) == ["B-PER", "I-PER", "B-ORG"]
    assert taught.report["dev_score"] == 1
    with pytest.raises(api.CrftagError, match="leave out `forbidden`"):
        api.train([words], [lesson], init=tagger, forbidden="O,B-PER")


def test_one_sentence_of_ready_made_features_gets_outer_labels():
    fields = [[[word, word[0]] for word in sequence] for sequence in SEQUENCES]
    tagger = api.train(fields, LABELS, bioes=True)
    assert [tagger.tag(sequence) for sequence in fields] == tagger.tag_batch(fields)


def test_retraining_has_the_defaults_of_the_first_training(tagger):
    again = api.train(SEQUENCES, LABELS, init=tagger)
    assert again.report["options"] == tagger.report["options"]
    assert again.report["objective"] == pytest.approx(tagger.report["objective"], rel=0.02)


def test_sgd_makes_all_its_passes_with_a_built_in_set():
    assert trained(algorithm="sgd", iterations=60).report["iterations"] == 60
