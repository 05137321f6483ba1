"""The column and CRFsuite readers, and writing their text out again."""

import pytest

from crftag.base.errors import InputError, OptionError
from crftag.containers.strings import pack, unpack
from crftag.reading.reader import Labels
from tests.conftest import CORPORA, needs_corpora
from tests.readers import options_and_recipe, read_corpus, rows_in

CONLLU = (
    "# sent_id = 1\n# text = del\t10 000\n1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n1\tde\tde\tADP\t_\t_\t3\tcase\t_\t_\n"
    "2\t#\t#\tSYM\t_\t_\t3\tdet\t_\t_\n2.1\tes\tser\tAUX\t_\t_\t_\t_\t_\t_\n3\t10 000\t_\tNUM\t_\t_\t0\troot\t_\t_\n\n"
)


@pytest.fixture
def parse(tmp_path):
    def call(text, labelled=True, **options):
        (tmp_path / "data").write_bytes(text.encode())
        return rows_in(
            tmp_path / "data", Labels.REQUIRED if labelled else Labels.UNWANTED, **{"format": "conll"} | options
        )

    return call


def sentences(parts):
    return [
        " ".join(f"{word}/{label}" for word, label in list(zip(unpack(rows.words), unpack(rows.labels)))[first:stop])
        for rows in parts
        for first, stop in zip(rows.sequence_starts, rows.sequence_starts[1:])
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-DOCSTART- -X- O\n\na O\n-DOCSTART-\nb O\n-DOCSTART-x O\n", ["a/O", "b/O -DOCSTART-x/O"]),
        ("# O\n#tag B-X\na O\n\n#only O\n", ["#/O #tag/B-X a/O", "#only/O"]),
        ("# # I-NP\n5 CD I-NP\n\n# SYM\nx NN\n", ["#/I-NP 5/I-NP", "#/SYM x/NN"]),
        ("# A header, then a gap\n\n# note\n#\na O\n# in between them\nb O\n", ["a/O b/O"]),
        ("# id = 1\na b c O\n#end document\n", ["a/O"]),
        ("# newdoc\n# some words\n#\tnil\na\tnil\n", ["#/nil a/nil"]),
        ("# id 7\tdomain=en\nAna _ _ B-PER\n", ["Ana/B-PER"]),
        ("a\tO\n\tO\n \tB-X\n\n\tO\n", ["a/O /O /B-X", "/O"]),
        (
            "in\tO\nNew York\tB-LOC\t\nnow \t O\n\nLos Angeles\tB-LOC\n\nx\tO\n",
            ["in/O New York/B-LOC now/O", "Los Angeles/B-LOC", "x/O"],
        ),
        ("a DT\tO\nb NN\tO\n\nc NN\tO\n", ["a/O b/O", "c/O"]),
        ("\ta\t\tO\n\tlonger\tO\n", ["a/O longer/O"]),
    ],
)
def test_conll_rows(parse, text, expected):
    assert sentences(parse(text)) == expected
    assert sentences(parse("\ufeff" + text.replace("\n", "\r\n"))) == expected


def test_chosen_columns(parse):
    (rows,) = parse("1\tAna\tB-PER\t-\n2\t\tO\t-\n\n", token_column=1, label_column=2)
    assert (sentences([rows]), unpack(rows.fields)) == (["Ana/B-PER /O"], ["1", "Ana", "-", "2", "", "-"])
    assert sentences(parse("X a\nY b\n", label_column=0)) == ["a/X b/Y"]


def test_conllu_words(parse):
    assert sentences(parse(CONLLU, format="conllu")) == ["de/ADP #/SYM 10 000/NUM"]
    assert sentences(parse(CONLLU, format="conllu", label_column=7)) == ["de/case #/det 10 000/root"]


def test_crfsuite_escapes_and_values(parse):
    (rows,) = parse(":\ta\\:b:0.5\tc\\\\:-2e1\t\tw=x y\t\r\nB\\:\tq\\z:+.25E-0\n\n", format="crfsuite")
    assert (unpack(rows.labels), rows.token_starts.tolist()) == ([":", "B:"], [0, 3, 4])
    assert list(zip(unpack(rows.fields), rows.values)) == [("a:b", 0.5), ("c\\", -20), ("w=x y", 1), ("q\\z", 0.25)]


def test_crfsuite_items_may_have_no_attributes(parse):
    assert sentences(parse("A\nB\tx\n", format="crfsuite")) == ["/A x/B"]


def test_crfsuite_values_count(crftag, tmp_path):
    (tmp_path / "train").write_text("A\tx:1\tb\n\nB\tx:-1\tb\n\n" * 3)
    crftag("train", "-m", tmp_path / "m", "--format", "crfsuite", tmp_path / "train").ok()
    for label in ("?\t", "\t", ""):
        (tmp_path / "test").write_text(f"{label}x:-0.5\tb\n\n{label}x:2\tb\n")
        assert crftag("tag", "-m", tmp_path / "m", tmp_path / "test").ok().split() == ["B", "A"]
    assert crftag("features", "--format", "crfsuite", tmp_path / "train").refused("line 3", "value")


@pytest.mark.parametrize(
    ("text", "options", "phrase"),
    [
        ("a NN O\nb O\n", {}, "line 2: the number of columns changes from 3 to 2"),
        ("a\tO\nb\t\n", {}, "line 2: the number of columns changes"),
        ("a O\n", {"label_column": 2}, "line 1: the label column is missing"),
        ("a O\n", {"format": "conllu"}, "line 1: is not CoNLL-U"),
        ("A\tx\nB\thttp://x\n", {"format": "crfsuite"}, "line 2: 'http://x' needs a number"),
        ("A\tx:1e99\n", {"format": "crfsuite"}, "needs a number"),
        ("\tx\n", {"format": "crfsuite"}, "label column is missing"),
    ],
)
def test_bad_rows_are_named(parse, text, options, phrase):
    with pytest.raises(InputError, match=phrase):
        parse(text, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"format": "xml"},
        {"format": "conll", "sequence_column": 0},
        {"format": "conllu", "label_column": "UPOS"},
        {"format": "mallet", "token_column": 1},
        {"format": "conllu", "label_column": 10},
        {"token_column": 1, "label_column": 1},
        {"features": "ner", "template": "file"},
        {"format": "crfsuite", "features": "ner"},
    ],
)
def test_conflicting_options(options):
    with pytest.raises(OptionError):
        options_and_recipe(**options)


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        (
            "\ufeff-DOCSTART-\n\n# a = b\na O  \r\nb\tO\r\n",
            "conll",
            "-DOCSTART-\n\n# a = b\na O L 1  \r\nb\tO\tL\t1\r\n\r\n",
        ),
        ("a b\n\n\nc", "mallet", "a b L 1\n\n\nc L 1\n\n"),
        (CONLLU, "conllu", CONLLU.replace("ADP", "L").replace("SYM", "L").replace("NUM", "L")),
    ],
)
def test_annotate_keeps_the_text(parse, text, format, expected):
    parts = parse(text, labelled=False, format=format)
    columns = "L" if format == "conllu" else "L1"
    annotated = [
        rows.layout.rules.annotate(rows, {name: pack([name] * len(rows)) for name in columns}) for rows in parts
    ]
    assert b"".join(annotated).decode() == expected


@pytest.mark.parametrize("templated", [False, True])
@pytest.mark.parametrize("label_column", [None, 0, 1, 2])
def test_the_label_column_may_be_there_or_not(crftag, tmp_path, templated, label_column):
    """The labels are also words, so reading them as features would show."""
    (tmp_path / "template").write_text(
        "".join(f"U:%x[0,{k}]\n" for k in {0, 1, 2} - {2 if label_column is None else label_column})
    )
    features = ["--template", tmp_path / "template"] * templated

    def write(name, labels):
        rows = [["a", "x"], ["b", "y"], ["b", "x"]]
        for row, label in zip(rows, labels):
            row.insert(2 if label_column is None else label_column, label)
        (tmp_path / name).write_text("".join(" ".join(row) + "\n\n" for row in rows) * 2)
        return tmp_path / name

    options = ["--format", "conll", *features, *(["--label-column", label_column] * (label_column is not None))]
    crftag("train", "-m", tmp_path / "m", *options, write("train", "abc")).ok()
    for labels in ("", "abc", "baa"):
        assert crftag("tag", "-m", tmp_path / "m", write("test", labels)).ok().split() == list("abcabc")


@needs_corpora
@pytest.mark.filterwarnings("ignore::crftag.CrftagWarning")
@pytest.mark.parametrize(
    ("pattern", "options", "n_tokens"),
    [
        ("uner-en-ewt/*.gz", {"token_column": 1, "label_column": 2}, 25_149 + 25_097),
        ("crossner/*/*.txt*", {}, 26_957 + 81_776 + 95_825),
        ("btc/*.conll*", {}, 16_612 + 30_825 + 3_981 + 35_427 + 34_062 + 29_480),
        ("wnut17/[ew]*", {}, 62_730 + 15_733 + 23_394),
        ("wikigold/*.gz", {}, 39_007),
        ("sec-filings/FIN*", {}, 41_010 + 13_246),
        ("ud-en-ewt/*.gz", {"format": "conllu"}, 204_577 + 25_147 + 25_094),
        ("weibo-ner/weibo*", {}, 73_778 + 14_509 + 14_842),
    ],
)
def test_public_corpora_read_as_they_are(pattern, options, n_tokens):
    corpus, _ = read_corpus(sorted(CORPORA.glob(pattern)), **{"format": "conll"} | options)
    assert len(corpus.labels) == n_tokens
    assert all(name.isupper() or name[:2] in ("B-", "I-") for name in corpus.label_names)
