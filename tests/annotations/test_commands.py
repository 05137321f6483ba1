"""`train`, `tune`, `eval`, `explain` and `dev` on annotations."""

import json

import pytest

import crftag as api
from crftag.features.token_rules import USUAL_RULES
from tests.conftest import CORPORA, FIXTURES, needs_corpora, spawn

TEXTS = [
    {"text": "😀 Anna Berg visited Oslo.\r\nShe liked it.", "label": [[2, 11, "PER"], [20, 24, "LOC"]]},
    {"text": "Norvex hired Tom Hale today.", "label": [[0, 6, "ORG"], [13, 21, "PER"]]},
    {"text": "Nothing happened.", "label": []},
]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write(tmp_path_factory.mktemp("spans") / "export.jsonl", TEXTS * 2)


@pytest.fixture(scope="module")
def model(export):
    api.train(export, format="spans").save(export.with_name("m.crf"))
    return export.with_name("m.crf")


def test_a_model_finds_the_spans_that_it_was_trained_on(model):
    tagger = api.load(model)
    assert tagger.model.recipe.feature_set == "ner"
    assert tagger.model.recipe.token_rules == USUAL_RULES
    for record in TEXTS:
        assert [[found.start, found.end, found.label] for found in tagger.entities(record["text"])] == record["label"]


def test_eval_needs_the_format_only_for_a_pipe(crftag, model, export):
    out = crftag("eval", "--json", "-m", model, export).ok()
    scores = json.loads(out)
    assert (scores["mode"], scores["f1"], scores["micro"]["support"]) == ("characters", 1, 8)
    assert spawn("eval", "--json", "-m", model, "--format", "spans", stdin=export.read_bytes()).ok() == out
    assert spawn("eval", "-m", model, stdin=export.read_bytes()).refused("is JSON", "--format spans")


def test_a_span_that_tokens_cannot_express_is_a_miss(crftag, model, tmp_path):
    cut_and_nested = TEXTS[1] | {"label": [[0, 4, "ORG"], [13, 21, "PER"], [13, 16, "PER"]]}
    result = crftag("eval", "--json", "-m", model, write(tmp_path / "odd.jsonl", [cut_and_nested]))
    scores = json.loads(result.ok())
    assert scores["accuracy"] == 1
    assert [scores["micro"][count] for count in ("correct", "predicted", "support")] == [1, 2, 3]
    assert "may count as misses: 2" in result.err


def test_texts_tokens_and_columns_are_scored_together(model, export, tmp_path):
    tokens = write(tmp_path / "tokens.jsonl", [{"tokens": ["Norvex", "hired", "us"], "ner_tags": ["S-ORG", "O", "O"]}])
    (tmp_path / "more.conll").write_bytes(b"Norvex B-ORG\nhired O\nus O\n")
    tagger = api.load(model)
    assert tagger.evaluate(tokens).scores.mode == "conlleval"
    assert tagger.evaluate([export, tokens, tmp_path / "more.conll"]).scores.micro == (10, 10, 10)


def test_the_bundled_model_is_scored_in_its_own_scheme(crftag, tmp_path):
    record = {"text": "Angela Merkel flew to Paris.", "label": [[0, 13, "per"], [22, 27, "LOC"]]}
    scores = json.loads(crftag("eval", "--json", "-m", "english", write(tmp_path / "a.jsonl", [record])).ok())
    assert (scores["f1"], scores["accuracy"]) == (1, 1)


def test_brat_trains_the_same_model(crftag, model, tmp_path):
    for number, record in enumerate(TEXTS * 2):
        text = record["text"]
        lines = [f"T{k}\t{label} {a} {b}\t{text[a:b]}\n" for k, (a, b, label) in enumerate(record["label"])]
        (tmp_path / f"{number}.txt").write_bytes(text.encode())
        (tmp_path / f"{number}.ann").write_bytes("".join(lines).encode())
    from_brat = api.train(tmp_path, format="spans")
    assert from_brat.report["objective"] == pytest.approx(api.load(model).report["objective"], rel=1e-3)
    assert "100.00" in crftag("eval", "-m", model, tmp_path).ok()


def test_dev_tune_and_explain(crftag, model, export, tmp_path):
    assert (
        "held-out score 100.00%"
        in crftag("train", "-m", tmp_path / "m", "--format", "spans", "--dev", export, export).err
    )
    columns = FIXTURES / "training" / "two-sentences.conll"
    assert "dev_score" in api.train(columns, format="conll", features="ner", dev=export).report
    assert "best" in crftag("tune", "--format", "spans", "--folds", 2, "--gaussian-variance", "1,10", export).ok()
    wrong = write(tmp_path / "wrong.jsonl", [TEXTS[2], TEXTS[1] | {"label": [[13, 21, "PER"]]}])
    assert "wrong.jsonl:2" in crftag("explain", "-m", model, wrong).ok()
    assert "wrong.jsonl:2: gold O, predicted B-ORG" in crftag("eval", "--errors", "-m", model, wrong).ok()


def test_misuse_is_refused_with_a_remedy(crftag, model, export, clean_model, tmp_path):
    new = tmp_path / "new.crf"
    assert crftag("train", "-m", new, export).refused("is JSON", "--format spans")
    assert crftag("train", "-m", new, "--format", "spans", "--token-column", 1, export).refused("--token-column")
    assert crftag("tag", "-m", model, "--format", "spans", export).refused("crftag ner")
    assert crftag("eval", "--format", "spans", export).refused("--model-file")
    assert crftag("eval", "-m", clean_model, "--format", "spans", export).refused("--features ner")
    assert crftag("eval", "--strict", "-m", model, export).refused("--strict")
    unmarked = write(tmp_path / "unmarked.jsonl", TEXTS[2:])
    assert crftag("train", "-m", new, "--format", "spans", unmarked).refused("marks no entity")


@needs_corpora
def test_a_real_prodigy_export_is_read_whole(crftag):
    result = crftag("eval", "--json", "-m", "english", CORPORA / "prodigy-fashion" / "training.jsonl.gz")
    assert json.loads(result.ok())["types"]["FASHION_BRAND"]["support"] == 527
