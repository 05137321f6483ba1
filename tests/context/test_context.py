"""Context helps within a document, and nothing else that surrounds a sequence changes its output."""

import json
import pickle
import random
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import crftag as api
from crftag.formats.layout import LayoutOptions
from crftag.ner.documents import read_documents
from crftag.ner.output import EntityPrinter, EntityStyle
from crftag.ner.passages import make_passages, with_lead_ins
from crftag.prediction.output import BlockTagger, TagStyle
from crftag.prediction.pipeline import reader_for
from crftag.reading.reader import Labels
from tests.conftest import COMMAND
from tests.stories import SCRIPTS, as_conll, as_lists, stories

SEEN_FIRST = [["see", "doctor", "Kkkaa", "."], ["see", "in", "Pppbb", "."]]
SEEN_AGAIN = [["we", "like", "Kkkaa"], ["we", "like", "Pppbb"]]


def trained(documents, **options):
    sequences, labels, numbers = as_lists(documents)
    return api.train(sequences, labels, documents=numbers, features="ner", format="conll", threads=1, **options)


@pytest.fixture(scope="module")
def tagger():
    return trained(stories(0, 60))


@pytest.fixture(scope="module")
def path(tagger, tmp_path_factory):
    path = tmp_path_factory.mktemp("context") / "model"
    tagger.save(path)
    return path


def narrowed(tagger, window):
    return replace(tagger.model, recipe=replace(tagger.model.recipe, context_window=window))


def tangled(seed):
    """Documents whose few words recur at every distance, in sequences of any length."""
    rng = random.Random(seed)
    words = ["see", "in", "doctor", "we", "like", "Like", "Abcde", "ABCDE", "abcde", "Fghij", "Klmno", "Ωμέγα", "北"]

    def sentence():
        return [(word, "O") for word in rng.choices(words, k=rng.choice([1, 2, 4, 4, 7, 7, 12, 90]))]

    return [[sentence() for _ in range(rng.choice([1, 5, 60]))] for _ in range(6)]


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("mark", ["", "-DOCSTART-\tO\n\n"])
def test_context_helps_in_any_script_with_or_without_marks(tmp_path, script, mark):
    (tmp_path / "train").write_bytes(as_conll(stories(0, 40, SCRIPTS[script]), mark))
    (tmp_path / "test").write_bytes(as_conll(stories(1, 20, SCRIPTS[script]), mark))
    without, default = (
        api.train(tmp_path / "train", format="conll", features="ner", context=context, threads=1)
        for context in ("none", None)
    )
    assert default.evaluate(tmp_path / "test").scores.f1 > without.evaluate(tmp_path / "test").scores.f1 + 0.1


def test_the_api_has_context_only_in_a_text_or_a_given_document(tagger):
    sequences = [*SEEN_FIRST, [], *SEEN_AGAIN]
    assert tagger.tag_document(sequences)[2:] == [[], ["O", "O", "B-PER"], ["O", "O", "B-LOC"]]
    assert tagger.marginals_batch(sequences) == [tagger.marginals(sequence) for sequence in sequences]
    assert tagger.marginals_document(sequences)[0] == tagger.marginals(sequences[0])
    found = tagger.entities("\n".join(map(" ".join, sequences)), split="tokens")
    assert [entity.label for entity in found] == ["PER", "LOC", "PER", "LOC"]
    assert tagger.tag_document([]) == []
    assert tagger.tag_batch([[], ["it"] * 99]) == [[], tagger.tag(["it"] * 99)]


def test_a_model_of_unrelated_lists_still_takes_votes():
    sequences, labels, _ = as_lists(stories(0, 60))
    unrelated = api.train(sequences, labels, features="ner", threads=1)
    assert not [name for name in unrelated.model.features.to_list() if name.startswith("earlier")]
    assert [labels[-1] for labels in unrelated.tag_document(SEEN_FIRST + SEEN_AGAIN)[2:]] == ["B-PER", "B-LOC"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", ["conll", "crlf", "comments", "csv"])
def test_blocks_of_any_size_give_what_each_document_gives_alone(tagger, tmp_path, monkeypatch, seed, form):
    monkeypatch.setattr("crftag.reading.reader.HEAD", 200)
    model = narrowed(tagger, [15, 80][seed % 2])
    documents = tangled(seed)
    data = as_conll(documents)
    options = LayoutOptions()
    if form == "crlf":
        data = data.replace(b"\n", b"\r\n")
    elif form == "comments":
        data = as_conll(documents, "# newdoc\n").replace(b"\n\n", b"\n\n\n" + b"# sent_id = 1\n" * 9)
    elif form == "csv":
        documents = [[sentence for document in documents for sentence in document]]
        data = as_conll(documents, "").replace(b"\t", b",")
        options = LayoutOptions("csv")
    (tmp_path / "data").write_bytes(data)
    tag = BlockTagger(model, TagStyle("jsonl", marginals=True))

    def printed(size):
        blocks = reader_for(model, options).blocks([tmp_path / "data"] * 2, Labels.UNWANTED, size)
        return b"".join(tag(block).tobytes() for block in blocks)

    whole = printed(1 << 20)
    assert printed(300) == printed(2500) == whole
    alone = [m for d in documents * 2 for m in api.Tagger(model).marginals_document(as_lists([d])[0])]
    for line, marginals in zip(whole.splitlines(), alone, strict=True):
        assert json.loads(line)["marginals"] == [pytest.approx(token, rel=1e-4) for token in marginals]


@pytest.mark.parametrize("seed", range(6))
def test_passages_of_any_size_give_what_each_file_gives_alone(tagger, tmp_path, seed):
    model = narrowed(tagger, [15, 80][seed % 2])
    paths = []
    for number, document in enumerate(tangled(seed)):
        paths.append(tmp_path / f"{number}.txt")
        paths[-1].write_bytes("\n".join(map(" ".join, as_lists([document])[0])).encode())
    printer = EntityPrinter(model, EntityStyle(split="tokens"))

    def printed(paths, size):
        passages = make_passages(read_documents(paths, chunk_size=size), "tokens", size=size)
        return b"".join(printer(passage).output for passage in with_lead_ins(passages, model.recipe.lead_in_tokens))

    alone = b"".join(printed([path], 1 << 20) for path in paths)
    assert alone
    assert printed(paths, 100) == printed(paths, 1500) == printed(paths, 1 << 20) == alone


def test_a_pipe_is_answered_at_once_and_as_a_file_is(crftag, path, tmp_path):
    sentences = [sentence for document in stories(2, 2) for sentence in document]
    (tmp_path / "data").write_bytes(as_conll([sentences], ""))
    arguments = ["tag", "-m", str(path), "--output", "jsonl"]
    answers = []
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for sentence in sentences:
            process.stdin.write(as_conll([[sentence]], ""))
            process.stdin.flush()
            answers.append(process.stdout.readline())
    assert b"".join(answers).decode() == crftag(*arguments, tmp_path / "data").ok()


def test_threads_change_nothing(crftag, path, tmp_path):
    (tmp_path / "data").write_bytes(as_conll(stories(3, 30), "") * 30)
    one, three = (crftag("tag", "-m", path, "--confidence", "--threads", n, tmp_path / "data").ok() for n in (1, 3))
    assert one == three


def test_a_model_does_not_depend_on_how_its_data_was_cut(tmp_path, monkeypatch):
    documents = stories(4, 120)
    (tmp_path / "data").write_bytes(as_conll(documents))
    monkeypatch.setattr("crftag.formats.blocks._FIRST_BLOCK", 700)
    monkeypatch.setattr("crftag.formats.blocks._BLOCK_LINES", 50)
    from_file = api.train(tmp_path / "data", format="conll", features="ner", iterations=3, threads=1).model
    from_lists = trained(documents, iterations=3).model
    assert from_file.features.to_list() == from_lists.features.to_list()
    assert np.array_equal(from_file.weights, from_lists.weights)


def test_probabilities_are_those_of_the_model_that_votes(crftag, path, tmp_path):
    (tmp_path / "data").write_bytes(b"see\t?\nin\t?\nKkkaa\t?\n\nKkkaa\t?\nAbcde\t?\nwe\t?\n\n")
    arguments = ["tag", "-m", path, "--output", "jsonl", "--marginals", tmp_path / "data"]
    best = json.loads(crftag(*arguments).ok().splitlines()[1])
    paths = json.loads(crftag(*arguments, "--n-best", 1000).ok().splitlines()[1])["paths"]
    assert paths[0] == {"labels": best["labels"], "probability": pytest.approx(best["probability"], rel=1e-4)}
    assert sum(item["probability"] for item in paths) == pytest.approx(1, abs=1e-4)
    for t, marginals in enumerate(best["marginals"]):
        sums = {label: sum(item["probability"] for item in paths if item["labels"][t] == label) for label in marginals}
        assert marginals == pytest.approx(sums, abs=1e-4)

    entity = api.load(path).entities("see in Kkkaa\nKkkaa Abcde we", split="tokens")[1]
    n_tokens = len(entity.text.split())
    span = [f"B-{entity.label}", *[f"I-{entity.label}"] * (n_tokens - 1)]
    exact = [p for p in paths if p["labels"][:n_tokens] == span and not p["labels"][n_tokens].startswith("I")]
    assert entity.confidence == pytest.approx(sum(item["probability"] for item in exact), abs=1e-4)

    (tmp_path / "data").write_bytes(b"see\t?\nin\t?\nKkkaa\t?\n\nKkkaa\t?\nAbcde\tO\nwe\t?\n\n")
    pinned = json.loads(crftag(*arguments, "--pinned").ok().splitlines()[1])
    obeying = [item for item in paths if item["labels"][1] == "O"]
    assert pinned["labels"] == obeying[0]["labels"]
    share = obeying[0]["probability"] / sum(item["probability"] for item in obeying)
    assert pinned["probability"] == pytest.approx(share, rel=1e-3)


def test_the_second_pass_skips_no_sequence_that_changes(crftag, path, tmp_path):
    (tmp_path / "data").write_bytes(as_conll(tangled(0)))
    arguments = ["tag", "-m", path, "--output", "jsonl", tmp_path / "data"]
    for quick, full in zip(*(map(json.loads, crftag(*arguments, "--n-best", n).ok().splitlines()) for n in (1, 2))):
        assert quick["labels"] == full["labels"]
        assert quick["probability"] == pytest.approx(full["probability"], rel=1e-3)


def test_explanations_add_up_to_the_gap_between_paths_with_votes(crftag, path, tmp_path):
    (tmp_path / "data").write_bytes(b"see\nin\nKkkaa\n\nwe\nlike\nKkkaa\n")
    tagged = crftag("tag", "-m", path, "--output", "jsonl", "--n-best", 1000, tmp_path / "data").ok()
    best, *others = json.loads(tagged.splitlines()[1])["paths"]
    rival = next(item for item in others if item["labels"][2] != best["labels"][2])
    item = json.loads(crftag("explain", "-m", path, "--json", "--line", 7, tmp_path / "data").ok())
    assert (item["chosen"], item["rival"]) == ("B-LOC", rival["labels"][2])
    assert item["gap"] == pytest.approx(np.log(best["probability"] / rival["probability"]), abs=1e-3)
    assert "votes" in {term["kind"] for term in item["terms"]}


def test_dev_and_eval_agree_with_tag():
    sequences, labels, numbers = dev = as_lists(stories(5, 20))
    tagger = trained(stories(0, 5), dev=dev)
    scores = tagger.evaluate(sequences, labels, documents=numbers).scores
    assert tagger.report["dev_score"] == scores.f1 > tagger.evaluate(sequences, labels).scores.f1
    tagged = [path for document in stories(5, 20) for path in tagger.tag_document(as_lists([document])[0])]
    assert scores.accuracy == pytest.approx(np.mean(np.concatenate(tagged) == np.concatenate(labels)))


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"context": "all", "features": "ner"}, "`context` must be"),
        ({"context": "document"}, "give `features` or `template`"),
        ({"documents": [1, 2]}, "for each of the 1 sequences"),
        ({"documents": "a"}, "`documents` must"),
    ],
)
def test_bad_settings_are_refused(options, phrase):
    with pytest.raises(api.CrftagError, match=phrase):
        api.train([["a"]], [["O"]], **options)


def test_a_model_file_cannot_ask_for_an_endless_window(tagger, tmp_path):
    api.Tagger(narrowed(tagger, 1 << 40)).save(tmp_path / "model")
    with pytest.raises(api.CrftagError, match="invalid"):
        api.load(tmp_path / "model")


@pytest.mark.parametrize("method", ["tag_batch", "tag_document", "marginals_batch", "marginals_document"])
def test_empty_sequences_change_nothing(tagger, method):
    answer = getattr(tagger, method)
    first, again = SEEN_FIRST[0], SEEN_AGAIN[0]
    found = [list(sequence) for sequence in answer([[], first, [], [], again, []])]
    assert [len(sequence) for sequence in found] == [0, 4, 0, 0, 3, 0]
    assert np.array_equal(found[4], answer([first, again])[1])
    assert [len(sequence) for sequence in answer([[], []])] == [0, 0]
    assert answer([]) == []


def test_empty_sequences_teach_nothing():
    sequences, labels, numbers = as_lists(stories(0, 5))
    options = {"features": "ner", "format": "conll", "threads": 1, "iterations": 5}
    plain = api.train(sequences, labels, documents=numbers, **options)
    padded = api.train([*sequences, []], [*labels, []], documents=[*numbers, numbers[-1]], **options)
    assert np.array_equal(plain.model.weights, padded.model.weights)


@pytest.mark.parametrize("most_bytes", [1, 8000, 1 << 20])
def test_remembering_the_scores_of_words_changes_nothing(tagger, monkeypatch, most_bytes):
    documents = [as_lists([document])[0] for document in [*stories(5, 3), *tangled(0), *stories(5, 3)]]
    expected = [list(map(list, tagger.marginals_document(document))) for document in documents]
    monkeypatch.setattr("crftag.crf.decoder._MANY_WORDS", 0)
    monkeypatch.setattr("crftag.crf.word_memory._MOST_BYTES", most_bytes)
    remembering = api.Tagger(tagger.model)
    assert [list(map(list, remembering.marginals_document(document))) for document in documents] == expected
    assert pickle.loads(pickle.dumps(remembering)).tag(SEEN_FIRST[0]) == tagger.tag(SEEN_FIRST[0])
