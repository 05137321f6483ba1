"""Odd but ordinary files give the clean file's result, and mix-ups are named."""

import os
import random

import pytest

from tests.conftest import CORPORA, FIXTURES, INPUTS, needs_corpora, spawn

CLEAN_ROWS = [line.split() for line in (INPUTS / "clean.train").read_text("utf-8").splitlines()]
CONLLU = "# text = Ana ran\n1\tAna\tAna\tPROPN\t_\t_\t2\tnsubj\t_\t_\n2\tran\trun\tVERB\t_\t_\t0\troot\t_\t_\n\n"
PROSE = "Ana went to Lima on Monday. She met Ben there,\nand they talked about the new bridge.\n\nIt was late.\n"


def rewritten(change, separator=" "):
    return "".join(separator.join(change(row) if row else []) + "\n" for row in CLEAN_ROWS)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.crf"


SAME = ["bom", "crlf", "tabs", "spaces", "trailing-space", "no-final-newline", "blank-lines", "whitespace-separator"]


@pytest.mark.parametrize(
    ("name", "options"),
    [(name + ".{}", []) for name in SAME]
    + [("gzip.{}.gz", []), ("latin1.{}", ["--encoding", "latin-1"]), ("utf16.{}", ["--encoding", "utf-16"])],
)
@pytest.mark.parametrize("format", ["mallet", "conll"])
def test_each_half_against_the_clean_other_half(crftag, model, clean_model, clean_labels, name, options, format):
    options = [*options, "--format", format]
    assert crftag("train", "-q", "-m", model, *options, INPUTS / name.format("train")) == (0, "", "")
    assert crftag("tag", "-m", model, INPUTS / "clean.test") == (0, clean_labels, "")
    assert crftag("tag", "-m", clean_model, *options, INPUTS / name.format("test")) == (0, clean_labels, "")


@pytest.mark.parametrize("name", ["punctuation", "unicode-space"])
@pytest.mark.parametrize("format", ["mallet", "conll"])
def test_pairs_with_odd_tokens(crftag, model, clean_labels, name, format):
    crftag("train", "-m", model, "--format", format, INPUTS / f"{name}.train").ok()
    assert crftag("tag", "-m", model, INPUTS / f"{name}.test") == (0, clean_labels, "")


def test_docstart_is_a_token_to_mallet_and_a_break_in_columns(crftag, model, clean_labels):
    crftag("train", "-m", model, INPUTS / "docstart.train").ok()
    tagged = crftag("tag", "-m", model, INPUTS / "docstart.test").ok().split("\n\n")
    starts = [text.startswith("-DOCSTART-") for text in (INPUTS / "docstart.test").read_text("utf-8").split("\n\n")]
    assert [labels for labels, start in zip(tagged, starts) if start] == ["O", "O"]
    assert [x for labels, start in zip(tagged, starts) if not start for x in labels.split()] == clean_labels.split()
    crftag("train", "-m", model, "--format", "conll", INPUTS / "docstart.train").ok()
    assert crftag("tag", "-m", model, INPUTS / "docstart.test").ok() == clean_labels


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("latin1.train", ["line 1:", "--encoding"]),
        ("stray-byte.train", ["line 220:", "--encoding"]),
        ("utf16.train", ["line 1:", "--encoding"]),
        ("empty.train", ["no sequences"]),
        ("no-labels.train", ["label column", "missing"]),
        ("clean.test", ["label column", "missing"]),
    ],
)
@pytest.mark.parametrize("options", [[], ["--format", "conll", "--features", "ner"]])
def test_refused_training_files(crftag, model, name, phrases, options):
    assert crftag("train", "-m", model, *options, INPUTS / name).refused(name, *phrases)
    assert not model.exists()


@pytest.mark.parametrize("name", ["latin1.test", "utf16.test"])
def test_undecodable_input_is_not_tagged(crftag, clean_model, name):
    assert crftag("tag", "-m", clean_model, INPUTS / name).refused(name, "line 1:", "--encoding")


def test_labels_are_utf8_in_any_locale(model, clean_labels):
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    spawn("train", "-m", model, INPUTS / "non-ascii-labels.train", env=plain).ok()
    expected = clean_labels.replace("PER", "PERSÖN").replace("LOC", "地名").replace("ORG", "SOCIÉTÉ")
    assert spawn("tag", "-m", model, INPUTS / "clean.test", env=plain).ok() == expected


def test_one_label(crftag, model):
    crftag("train", "-m", model, INPUTS / "one-label.train").ok()
    assert crftag("tag", "-m", model, INPUTS / "clean.test").ok().split() == ["O"] * 74


@pytest.mark.parametrize("name", ["labelled.test", "unseen-label.test"])
def test_labels_in_the_input_change_nothing(crftag, clean_model, clean_labels, name):
    assert crftag("tag", "-m", clean_model, INPUTS / name) == (0, clean_labels, "")


def test_unknown_features_get_one_warning(crftag, clean_model):
    status, out, err = crftag(
        "tag", "-m", clean_model, INPUTS / "unseen-features.test", INPUTS / "unseen-features.test"
    )
    assert (status, len(out.split()), out.count("\n\n")) == (0, 2 * 74, 2 * 11)
    assert err.count("\n") == 1 and "unseen-features.test: the model knows 0 of" in err


def test_one_long_sequence(crftag, clean_model, write):
    lines = [line for line in (INPUTS / "clean.test").read_text("utf-8").splitlines(True) if line.strip()]
    assert len(crftag("tag", "-m", clean_model, write("".join((lines * 1400)[:100_000]))).ok().split()) == 100_000


@pytest.mark.parametrize("label", [str, lambda name: name[2:].lower() or "nil"])
def test_label_first_is_refused_in_training(crftag, model, write, label):
    data = write(rewritten(lambda row: [label(row[-1]), *row[:-1]], "\t"))
    assert crftag("train", "-m", model, data).refused("first", "--format crfsuite")
    assert crftag("train", "-q", "-m", model, "--format", "crfsuite", data) == (0, "", "")


def test_label_last_is_refused_as_crfsuite(crftag, model):
    assert crftag("train", "-m", model, "--format", "crfsuite", INPUTS / "tabs.train").refused("label", "--format")
    assert crftag("train", "-m", model, "--format", "crfsuite", INPUTS / "clean.train").refused("line 1", "--format")


FILES = {
    "mallet": rewritten(list),
    "conll": rewritten(lambda row: [row[0], row[-1]]),
    "conllu": CONLLU,
    "crfsuite": rewritten(lambda row: [row[-1], *row[:-1]], "\t"),
}


@pytest.mark.parametrize("trained", FILES)
def test_a_file_in_another_format_than_the_models(crftag, model, write, trained):
    features = ["--features", "ner"] * trained.startswith("conll")
    crftag("train", "-m", model, "--format", trained, *features, write(FILES[trained])).ok()
    for format, text in FILES.items():
        result = crftag("tag", "-m", model, write(text))
        assert result[::2] == (0, "") if format == trained else result.refused("data.txt", "--format")


def test_other_things_than_data(crftag, model, clean_model, write, tmp_path):
    for path in [clean_model, *sorted(FIXTURES.glob("mallet/defaults/*.crf"))]:
        assert crftag("train", "-m", model, path).refused("is a model")
        assert crftag("tag", "-m", clean_model, "--encoding", "latin-1", path).refused("is a model")
    (tmp_path / "packed").write_bytes((INPUTS / "gzip.train.gz").read_bytes())
    assert crftag("train", "-m", model, tmp_path / "packed").refused(".gz")
    assert crftag("train", "-m", model, write(rewritten(lambda row: map('"{}"'.format, row)))).refused("quot")
    assert crftag("train", "-m", model, write(PROSE)).refused("prose")
    assert crftag("train", "-m", model, write(CONLLU)).refused("--format conllu")
    assert crftag("train", "-m", model, write(rewritten(list, ","))).refused("--format csv")


def test_a_column_of_token_numbers_is_not_taken_for_the_tokens(crftag, model, write):
    data = write("".join(f"{n}\t{word}\tO\t-\n" for n, word in enumerate("abcdefg", 1)))
    assert crftag("train", "-m", model, "--format", "conll", data).refused("--token-column")
    crftag("train", "-m", model, "--token-column", 1, "--label-column", 2, data).ok()
    assert crftag("tag", "-m", model, write(FILES["conll"])).refused("holds labels", "--token-column")
    crftag("tag", "-m", model, "--token-column", 0, "--label-column", 1, write(FILES["conll"])).ok()


@pytest.mark.parametrize("options", [[], ["--format", "conll", "--features", "ner"]])
def test_prose_gets_one_warning(crftag, model, write, options):
    crftag("train", "-m", model, *options, write(FILES["conll" if options else "mallet"])).ok()
    status, out, err = crftag("tag", "-m", model, write(PROSE))
    assert (status, len(out.split()), err.count("\n")) == (0, 3, 1)
    assert "prose" in err and "crftag ner" in err


def test_a_label_seen_once_is_named_with_its_line(crftag, model, write):
    lines = FILES["mallet"].splitlines(True)
    lines[2] = lines[2].rsplit(" ", 1)[0] + "\n"
    status, _, err = crftag("train", "-q", "-m", model, write("".join(lines)))
    assert (status, err.count("\n")) == (0, 1)
    assert "line 3:" in err and lines[2].split()[-1] in err


def valid_files():
    rng = random.Random(0)
    words = [first + second for first in "abcdefghijklmnopqrstuvwxyz" for second in "aeiouyhlrstn"]
    yield "a X\n"
    yield "Bill CAPITALIZED noun\nslept non-noun\nhere LOWERCASE STOPWORD non-noun"
    yield "a A\nB\nb A\nB\n"
    yield "".join(f"w{n} label{n}\n" for n in range(300))
    yield "".join(f"{word} B-{word}\n\n" for word in words)
    yield "".join(f"{rng.choice('ab')} f{n} {words[n % 300]}\n" for n in range(900))
    yield "".join(f"{rng.choice(['O', 'B-X'])} w{n} {rng.choice(['O', 'B-X', 'I-X'])}\n" for n in range(50))
    yield "".join(f"It was a {word} match, and we won it all. {rng.choice(['sport', 'news'])}\n\n" for word in words)


@pytest.mark.parametrize("text", list(valid_files()), ids=range(8))
def test_unusual_but_valid_files_pass(crftag, model, write, text):
    crftag("train", "-m", model, "--iterations", 1, write(text)).ok()
    for unlabelled in (text, "\n".join(line.rpartition(" ")[0] for line in text.splitlines())):
        assert crftag("tag", "-m", model, write(unlabelled))[::2] == (0, "")


def test_bare_words_can_be_tagged(crftag, clean_model, write):
    assert crftag("tag", "-m", clean_model, write(rewritten(lambda row: row[:1])))[::2] == (0, "")


@needs_corpora
@pytest.mark.parametrize(("train", "test"), [("sample", "stest"), ("sample2", "stest2")])
def test_real_mallet_files_pass(crftag, model, train, test):
    crftag("train", "-m", model, CORPORA / "mallet-ies" / train).ok()
    assert "prose" not in crftag("tag", "-m", model, CORPORA / "mallet-ies" / test).err
