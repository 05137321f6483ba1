"""Labelled files as people have them. Each refusal's remedy is followed, and must work."""

import bz2
import json
import random
import unicodedata

import pytest

import crftag as api
from crftag.sklearn import CRF
from tests.conftest import FIXTURES

FAULTS = FIXTURES / "faults"
NER = ["--format", "conll", "--features", "ner"]
SENTENCES = [[("Anna", "NNP", "B-per"), ("left", "VBD", "O"), ("Oslo", "NNP", "B-geo"), (",", "PUNCT", "O")],
             [("Tom", "NNP", "B-per"), ('"', "PUNCT", "O"), ("New York", "NNP", "B-geo")]] * 2  # fmt: skip


def tagged(crftag, path, *options):
    """Each sequence as 'token/label ...'."""
    lines = crftag("tag", "-m", "m", "--output", "jsonl", *options, path).ok().splitlines()
    return [" ".join(map("{}/{}".format, found["tokens"], found["labels"])) for found in map(json.loads, lines)]


def test_a_label_keeps_its_space(crftag):
    assert crftag("train", "-q", "-m", "m", *NER, FAULTS / "spaced-labels.conll") == (0, "", "")
    assert set(api.load("m").labels) == {"B-Person Name", "I-Person Name", "O"}


def test_tabbed_comments(crftag):
    path = FAULTS / "tabbed-comments.tsv"
    crftag("train", "-m", "m", "--features", "ner", "--token-column", 1, "--label-column", 2, path).ok()
    assert tagged(crftag, path) == ["Anna/B-PER wohnt/O in/O Kiel/B-LOC", "Tom/B-PER mag/O Ulm/B-LOC"]


@pytest.mark.parametrize(("name", "n_tokens"), [("hashtags.conll", 4), ("hash-token.conll", 8)])
def test_tokens_that_start_with_a_hash(crftag, name, n_tokens):
    crftag("train", "-m", "m", "--format", "conll", FAULTS / name).ok()
    assert api.load("m").report["tokens"] == n_tokens
    assert len(crftag("tag", "-m", "m", FAULTS / name).ok().split()) == n_tokens


def test_a_doubtful_comment_is_named_and_its_remedy_works(crftag, write):
    status, _, err = crftag("train", "-q", "-m", "m", "--format", "conll", write("# a = V\nb c d V\n"))
    assert (status, err.count("\n"), "line 1" in err, api.load("m").report["tokens"]) == (0, 1, True, 1)
    assert crftag("train", "-q", "-m", "m", "--format", "conll", write(" # a = V\nb c d V\n")) == (0, "", "")
    assert api.load("m").report["tokens"] == 2


def test_labels_under_a_key(crftag, write):
    path = FAULTS / "misc-labels.conllu"
    options = ["-m", "m", "--format", "conllu", "--features", "ner"]
    assert crftag("train", *options, "--label-column", 9, path).refused("--label-key name")
    assert crftag("train", *options, "--label-key", "other", path).refused("'other'")
    crftag("train", *options, "--label-key", "name", path).ok()
    assert set(api.load("m").labels) == {"B-PER", "I-PER", "B-LOC", "O"}
    text = path.read_text("utf-8")
    blanked = text.replace("\tname=O", "\t_").replace("B-LOC", "O")
    assert crftag("tag", "-m", "m", "--output", "conll", write(blanked)).ok() == text


def table(header, separator=",", number=None, columns=(0, 1, 2)):
    """SENTENCES as a spreadsheet saves them, with blank records between them or with a column of their numbers."""
    lines = [header] if header else []
    for s, sentence in enumerate(SENTENCES):
        for t, token in enumerate(sentence):
            fields = [token[k].replace('"', '""') for k in columns]
            fields = [f'"{field}"' if separator in field or '"' in field else field for field in fields]
            lines.append(separator.join([*([number(s, t)] if number else []), *fields]))
        if not number:
            lines.append(separator * (len(columns) - 1))
    return "\r\n".join(lines) + "\r\n"


EXPECTED = [" ".join(f"{word}/{label}" for word, _, label in sentence) for sentence in SENTENCES]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(""), []),
        ("\ufeff" + table("token;pos;label", ";"), []),
        (table("Tag,Word", columns=(2, 0)), []),
        (table("Sentence #,Word,POS,Tag", number=lambda s, t: "" if t else f"Sentence: {s}"), []),
        (table("sentence_id\twords\tlabels", "\t", lambda s, _: str(s), (0, 2)), []),
        (table("", number=lambda s, _: str(s)), ["--sequence-column", 0]),
        (
            table("Satz,Klasse,Wort", number=lambda s, _: str(s), columns=(2, 0)),
            ["--sequence-column", "Satz", "--token-column", "Wort", "--label-column", "Klasse"],
        ),
    ],
)
def test_tables(crftag, write, text, options):
    assert crftag("train", "-q", "-m", "m", "--format", "csv", "--features", "ner", *options, write(text)) == (
        0,
        "",
        "",
    )
    assert tagged(crftag, "data.txt") == EXPECTED
    piped = write(crftag("tag", "-m", "m", "--output", "conll", "data.txt").ok(), "piped")
    scores = json.loads(crftag("eval", "--json", "--format", "csv", *options, piped).ok())
    assert (scores["f1"], scores["tokens"], scores["sequences"]) == (1, 14, 4)


def test_a_model_finds_its_columns_by_name(crftag, write):
    crftag(
        "train",
        "-m",
        "m",
        "--format",
        "csv",
        "--features",
        "chunk",
        write(table("Wort,Art,Klasse")),
        "--token-column",
        "Wort",
    ).ok()
    assert tagged(crftag, write(table("Art,Wort", columns=(1, 0)))) == EXPECTED
    assert crftag("tag", "-m", "m", write(table("Wort,Klasse", columns=(0, 2)))).refused("'Art'")
    assert crftag("eval", "-m", "m", write(table("Wort,Art", columns=(0, 1)))).refused("'Klasse'")
    assert crftag("tag", "-m", "m", "--token-column", "Form", "data.txt").refused("'Form'", "'Wort', 'Art'")


def test_a_long_table_is_cut_between_sequences(crftag, write):
    text = "sentence,word,label\n" + "".join(f"{n // 7},w{n % 7},L{n % 7}\n" for n in range(28_000))
    crftag("train", "-m", "m", "--format", "csv", write(text)).ok()
    assert crftag("tag", "-m", "m", "data.txt").ok() == "L0\nL1\nL2\nL3\nL4\nL5\nL6\n\n" * 4000


@pytest.mark.parametrize("text", [(FAULTS / "sentence-numbers.csv").read_text("utf-8"), "Anna,B-PER\nleft,O\n"])
@pytest.mark.parametrize("options", [[], NER])
def test_a_table_in_another_format_is_sent_to_csv(crftag, clean_model, write, text, options):
    assert crftag("train", "-m", "m", *options, write(text)).refused("--format csv")
    assert crftag("tag", "-m", clean_model, "data.txt").refused("--format csv")
    crftag("train", "-m", "m", *options, "--format", "csv", "data.txt").ok()
    assert tagged(crftag, "data.txt")[0].startswith("Anna/B-")


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ('a,O\n",O\nb,O\n', ["line 2", "quote"]),
        ('a,O\n",O\nb,O\n",O\n', ["line 2", "quote"]),
        ("a,O\n,,O\nb,O\n", ["line 2", "3 columns"]),
        ("a,O\nb,\n", ["line 2", "label"]),
    ],
)
def test_bad_records_are_named(crftag, write, text, phrases):
    assert crftag("train", "-m", "m", "--format", "csv", write(text)).refused(*phrases)


def test_a_header_over_tabbed_columns(crftag, write):
    text = "word\ttag\nAnna\tB-PER\nleft\tO\n\n"
    crftag("train", "-m", "m", *NER, write(text * 2)).ok()
    assert tagged(crftag, "data.txt") == ["Anna/B-PER left/O"] * 2
    piped = write(crftag("tag", "-m", "m", "--output", "conll", "data.txt").ok(), "piped")
    assert json.loads(crftag("eval", "--json", piped).ok())["tokens"] == 4


@pytest.mark.parametrize("index", [lambda s, t: t, lambda s, t: t + 1, lambda s, t: 100 + 3 * s + t])
def test_an_index_is_not_learnt_as_the_token(crftag, write, index):
    rows = [("Anna", "B-PER"), ("left", "O"), ("Oslo", "B-LOC")]
    data = write("".join("".join(f"{index(s, t)} {w} {y}\n" for t, (w, y) in enumerate(rows)) + "\n" for s in range(4)))
    assert crftag("train", "-m", "m", *NER, data).refused("line 1", "--token-column")
    for column, first in [(0, str(index(0, 0))), (1, "Anna")]:
        crftag("train", "-m", "m", *NER, "--token-column", column, data).ok()
        assert tagged(crftag, data, "--token-column", column)[0].startswith(f"{first}/B-PER")


def test_valid_files_that_resemble_a_slip_train(crftag, write):
    template = FAULTS / "unused-index.template"
    crftag("train", "-m", "m", "--format", "conll", "--template", template, FAULTS / "unused-index.conll").ok()
    assert crftag("tag", "-m", "m", FAULTS / "unused-index.conll")[::2] == (0, "")
    stacked = write("B-PER Anna person\nO left nil\nB-LOC Oslo place\n\n" * 4)
    for options in ([], ["--format", "conll"]):
        crftag("train", "-m", "m", *options, stacked).ok()
        assert crftag("tag", "-m", "m", stacked).ok().split()[:3] == ["person", "nil", "place"]
    rng = random.Random(0)
    labels = {"".join(rng.choices("abcdefghij", k=6)) for _ in range(431)}
    crftag("train", "-m", "m", "--iterations", 1, write("".join(f"w{n} {y}\n\n" for n, y in enumerate(labels)))).ok()
    assert set(api.load("m").labels) == labels


def test_labels_that_look_like_text_may_be_vouched_for(crftag, write):
    data = write(
        "".join(f"f{n} {'x ' * (n % 2)}{a}{b}\nf ,\n" for n, (a, b) in enumerate(zip("abcdefg" * 6, "uvwxyz" * 7)))
    )
    assert crftag("train", "-m", "m", data).refused("label column seems to be missing", "--labelled")
    assert crftag("train", "-q", "-m", "m", "--iterations", 1, "--labelled", "true", data) == (0, "", "")


def test_labels_that_break_their_scheme_are_named(crftag):
    status, _, err = crftag("train", "-q", "-m", "m", *NER, FAULTS / "bad-edits.conll")
    assert (status, err.count("\n")) == (0, 1)
    assert all(f"line {line}" in err for line in (3, 6, 9))


def test_a_weight_counts_as_copies(crftag, write):
    weighted = api.train(FAULTS / "weight-lines.crfsuite", format="crfsuite")
    copies = api.train(write("A\tw=red\nB\tw=kite:\n\n" * 4), format="crfsuite")
    assert weighted.labels == ("A", "B")
    assert weighted.report["objective"] == pytest.approx(copies.report["objective"], rel=1e-4)
    for text in ("@weight:-1\nA\tx\n", "@weight:2\n\nA\tx\n", "@weight:many\nA\tx\n"):
        assert crftag("train", "-m", "m", "--format", "crfsuite", write(text)).refused("line 1", "weight")


def test_other_kinds_of_file_are_called_by_name(crftag, clean_model, tmp_path):
    (tmp_path / "letter.docx").write_bytes(b"PK\x03\x04\x14\x00\x06\x00\x08\xff")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7\n")
    (tmp_path / "export.json").write_bytes(b'[\n  {\n    "text": "Anna"\n  }\n]\n')
    files = {"letter.docx": ".docx", "paper.pdf": "PDF", "export.json": "JSON", FAULTS / "records.jsonl": "JSON"}
    for path, kind in files.items():
        for command in (["train", "-m", "m"], ["train", "-m", "m", *NER], ["tag", "-m", clean_model], ["ner"]):
            assert crftag(*command, "--encoding", "latin-1", path).refused(kind)


@pytest.mark.parametrize("trained", ["NFC", "NFD"])
@pytest.mark.parametrize("format", ["mallet", "conll"])
def test_accents_may_be_composed_or_not(crftag, write, trained, format):
    text = "José B-PER\n\ncafé O\n\n한국 B-LOC\n\nOs O\n\n" * 2
    crftag("train", "-m", "m", "--format", format, write(unicodedata.normalize(trained, text))).ok()
    for form in ("NFC", "NFD"):
        typed = unicodedata.normalize(form, text)
        assert crftag("tag", "-m", "m", write(typed)).ok().split() == typed.split()[1::2]
        assert [api.load("m").tag([word])[0] for word in typed.split()[::2]] == typed.split()[1::2]


def test_the_stand_ins_take_accents_as_they_are_typed(crftag, write):
    composed, decomposed = (unicodedata.normalize(form, "é") for form in ("NFC", "NFD"))
    estimator = CRF(c2=0.01).fit([[[composed]], [[decomposed]]], [["A"], ["B"]])
    assert list(estimator.predict([[[composed]], [[decomposed]]])) == [["A"], ["B"]]
    data = write(f"{composed} A\n\n{decomposed} B\n\n")
    crftag("simpletagger", "--train", "true", "--model-file", "m", data).ok()
    assert crftag("simpletagger", "--model-file", "m", data).ok().split() == ["A", "B"]


def test_simpletagger_warns_as_tag_does(crftag, write):
    err = crftag("simpletagger", "--train", "true", "--model-file", "m", write("a X\nb Y\n" * 9 + "c lost\n")).err
    assert "line 19: the label 'lost' occurs only once" in err
    status, _, err = crftag("simpletagger", "--model-file", "m", write("We met her there, and it was late.\n"))
    assert (status, "prose" in err) == (0, True)


NUMBERED = table("sentence_id,word,pos,tag", number=lambda s, _: str(s))


def test_a_narrower_table_is_not_read_by_the_training_datas_numbers(crftag, write):
    crftag("train", "-m", "m", "--format", "csv", "--features", "ner", write(NUMBERED)).ok()
    assert tagged(crftag, write(table("", columns=(0,)))) == EXPECTED
    assert crftag("tag", "-m", "m", write(table("", columns=(0, 1)))).refused("2 columns", "--token-column")
    assert tagged(crftag, "data.txt", "--token-column", 0) == EXPECTED
    assert crftag("tag", "-m", "m", "--sequence-column", 5, write(NUMBERED)).refused("no column 5")
    assert crftag("tag", "-m", "m", write("My export,,,\n" + NUMBERED)).refused("line 2", "remove the lines above")


def test_a_column_of_sequence_numbers_is_not_passed_over(crftag, write):
    tabbed = write(table("sentence_id\tword\ttag", "\t", lambda s, _: str(s), (0, 2)))
    assert crftag("train", "-m", "m", *NER, tabbed).refused("'sentence_id'", "--format csv")
    bare = write(table("", number=lambda s, _: str(s)))
    assert crftag("train", "-m", "m", "--format", "csv", "--features", "ner", bare).refused("--sequence-column 0")


@pytest.mark.parametrize(
    "text", [table("word,kind,pos", columns=(0, 2, 1)), table("text,token,label", columns=(1, 0, 2))]
)
def test_the_likelier_column_is_chosen(crftag, write, text):
    crftag("train", "-m", "m", "--format", "csv", "--features", "ner", write(text)).ok()
    assert tagged(crftag, "data.txt") == EXPECTED


def test_bare_words_may_be_numbers_or_be_followed_by_tabbed_lines(crftag, write):
    crftag("train", "-m", "m", *NER, write("Anna\tB-PER\nleft\tO\n\n" * 2)).ok()
    assert len(tagged(crftag, write("1,000\n2,500\n"))[0].split()) == 2
    assert tagged(crftag, write("Anna\n\n" * 9000 + "New York\tO\nleft\tO\n"))[-1].startswith("New York/")


def test_training_names_a_sequence_of_another_width(crftag, write):
    status, _, err = crftag("train", "-q", "-m", "m", "--format", "conll", write("a DT O\nb NN O\nc NN O\n\nd NN\n"))
    assert status == 0
    assert "line 5: this sequence has 2 columns, and the file's first lines have 3" in err


def test_the_summary_names_the_columns_that_a_header_chose(crftag, write):
    table = write("Sentence #,Word,Tag,POS\n1,Anna,B-PER,NNP\n,left,O,VBD\n")
    summary = crftag("train", "-m", "m", "--format", "csv", table).err
    assert "columns: token 'Word', label 'Tag', sequence 'Sentence #'\n" in summary


def test_lists_may_not_hold_an_empty_label():
    with pytest.raises(api.CrftagError, match="a label is empty"):
        api.train([["Anna", "left"]], [["B-PER", ""]])


@pytest.mark.parametrize("header", ["", "word;score;label\n"])
def test_decimal_commas_do_not_separate_columns(crftag, write, header):
    table = write(header + "Anna;0,5;B-PER\nleft;1,25;O\nOslo;2,0;B-LOC\n")
    assert crftag("features", "--format", "csv", table).ok() == "Anna 0,5 B-PER\nleft 1,25 O\nOslo 2,0 B-LOC\n\n"


def test_bzip2_is_called_by_name(crftag, tmp_path):
    (tmp_path / "data").write_bytes(bz2.compress(b"Anna B-PER\n"))
    assert crftag("train", "-m", "m", "data").refused("bzip2")


def test_semicolons_within_a_field_do_not_separate_columns(crftag, write):
    table = write("word,morphology,label\ncats,N;PL;NOM;F,X\ndog,N;SG;ACC;M,Y\n")
    assert crftag("features", "--format", "csv", table).ok() == "cats N;PL;NOM;F X\ndog N;SG;ACC;M Y\n\n"


def test_a_padded_header_names_the_added_column(crftag, write):
    data = write("word \t label\t\nAnna\tB-PER\nleft\tO\n")
    crftag("train", "-m", "m", "--format", "conll", data).ok()
    assert crftag("tag", "-m", "m", "--output", "conll", data).ok().split()[:3] == ["word", "label", "predicted"]


@pytest.mark.parametrize(
    "options", [["--format", "conll", "--features", "chunk"], ["--features", "chunk"], ["--labelled", "true"]]
)
def test_features_without_labels_hold_no_trace_of_them(crftag, write, options):
    printed = crftag("features", "--no-labels", *options, write("Anna B-PER\nleft O\n")).ok()
    assert "anna" in printed.lower()
    assert "PER" not in printed
