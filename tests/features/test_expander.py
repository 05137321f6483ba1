"""Templates and lexicons, against a twin that builds every string."""

import itertools
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from crftag.base.errors import InputError, ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import flattened
from crftag.containers.strings import pack, unpack
from crftag.features.featuriser import Featuriser
from crftag.features.templates import parse_template
from crftag.features.vocabulary import Vocabulary
from crftag.features.wapiti_regex import compile_pattern
from crftag.formats.layout import Layout, LayoutOptions
from crftag.ner.finder import Finder
from crftag.prediction.pipeline import Pipeline
from crftag.reading.collect import CorpusBuilder
from crftag.store.files import load_model, save_model
from tests.conftest import INPUTS
from tests.readers import rows_in, whole_recipe, word_rows

LETTERS = "aabAÉé地1.-😀"
CLASSES = {"a": "abAÉé地", "d": "1", "l": "abé", "u": "AÉ", "p": ".\\-😀", "w": "abAÉé地1", "s": " "}
ITEMS = {"\\" + name: f"[{members}]" for name, members in CLASSES.items()}
ITEMS |= {"\\" + name.upper(): f"[^{members}]" for name, members in CLASSES.items()}
ITEMS |= {".": ".", "\\.": "\\.", "a": "a", "é": "é", "-": "-"}


def random_word(rng):
    return "".join(rng.choices(LETTERS, k=rng.randint(1, 6)))


def random_pattern(rng):
    """A Wapiti expression, and the same for `re`."""
    items = [(rng.choice([".", *ITEMS]), rng.choice(["", "?", "*"])) for _ in range(rng.randrange(5))]
    start, end = rng.choice(["", "^"]), rng.choice(["", "$"])
    python = "".join(ITEMS[item] + repeat.replace("*", "*?") for item, repeat in items)
    return start + "".join(map("".join, items)) + end, start + python + end


def test_patterns_equal_re():
    rng = random.Random(0)
    words = list(dict.fromkeys(["", *(random_word(rng) for _ in range(100))]))
    vocabulary = Vocabulary(pack(words))
    for _ in range(600):
        ours, theirs = random_pattern(rng)
        found = [re.search(theirs, word) for word in words]
        assert (vocabulary.search(compile_pattern(ours)).starts >= 0).tolist() == [bool(m) for m in found], ours
        assert unpack(vocabulary.matches(compile_pattern(ours))) == [m[0] if m else "" for m in found], ours


def test_patterns_take_linear_time():
    assert Vocabulary(pack(["a" * 100_000])).search(compile_pattern("a*" * 50 + "b")).starts.tolist() == [-1]


def shape(word, run):
    kinds = (
        "X" if c.isupper() else "x" if c.islower() else "a" if c.isalpha() else "d" if c == "1" else c for c in word
    )
    return re.sub(r"(.)\1*", lambda found: found[0][:run], "".join(kinds))


def random_macro(rng):
    """A macro, and a function of a sentence and a position that gives its value."""
    row, column, absolute = rng.choice([-9, -2, -1, 0, 0, 1, 3]), rng.randrange(2), rng.random() < 0.1
    (ours, theirs), run = random_pattern(rng), rng.randint(1, 3)
    command, argument, function = rng.choice(
        [
            ("x", "", str),
            ("X", "", str.lower),
            ("s", f",{run}", lambda word: shape(word, run)),
            ("t", f',"{ours}"', lambda word: "true" if re.search(theirs, word) else "false"),
            ("m", f',"{ours}"', lambda word: (re.search(theirs, word) or [""])[0]),
            ("M", f',"{ours}"', lambda word: (re.search(theirs, word) or [""])[0].lower()),
        ]
    )

    def value(sentence, t):
        at = t + row if not absolute else len(sentence) + row if row < 0 else row - 1
        if 0 <= at < len(sentence):
            return function(sentence[at][column])
        return f"_B{max(at, -8)}" if at < 0 else f"_B+{min(at - len(sentence) + 1, 8)}"

    return f"%{command}[{'@' * absolute}{row},{column}{argument}]", value


@pytest.mark.parametrize("seed", range(25))
def test_expansion_equals_the_twin_for_any_block_size(tmp_path, seed):
    rng = random.Random(seed)
    sentences = [[(random_word(rng), rng.choice("Ab"), "O") for _ in range(rng.randint(1, 9))] for _ in range(12)]
    rules = [
        (f"U{rng.randrange(8)}:", [random_macro(rng) for _ in range(rng.choice([0, 1, 1, 2, 3, 20]))]) for _ in range(5)
    ]
    (tmp_path / "template").write_text(
        "\n".join(name + "/".join(m for m, _ in macros) for name, macros in rules), "utf-8"
    )
    (tmp_path / "data").write_text("\n\n".join("\n".join(map(" ".join, rows)) for rows in sentences), "utf-8")
    expected = [
        list(dict.fromkeys(name + "/".join(value(sentence, t) for _, value in macros) for name, macros in rules))
        for sentence in sentences
        for t in range(len(sentence))
    ]
    for block_size, by_word in itertools.product((40, 1 << 20), (False, True)):
        builder = CorpusBuilder(Featuriser(whole_recipe(template=tmp_path / "template"), Alphabet(), True, by_word))
        for rows in rows_in(tmp_path / "data", block_size=block_size, format="conll", token_column=0):
            builder.add(rows)
        corpus = builder.corpus("the data")
        tokens, names = flattened(corpus.tokens), corpus.features.to_list()
        found = [[names[f] for f in ids] for ids in np.split(tokens.ids, tokens.token_starts[1:-1])]
        assert list(map(sorted, found)) == list(map(sorted, expected))
        assert by_word or found == expected
        assert names == list(dict.fromkeys(name for token in expected for name in token))


def test_template_syntax():
    rules = parse_template(
        '\ufeff# Note\r\nU00:%x[ -1 , 0 ]/%T[+1,2,"#\\""] # why\r\n\r\n*:Pre X=%m[@1,0,"^.?"]\nB\nb\nu\n'
    )
    assert list(map(str, rules)) == ['U00:%x[-1,0]/%t[1,2,"#\\""]', '*:Pre_X=%m[@1,0,"^.?"]', "u"]
    assert [rule.on_pairs for rule in rules] == [False, True, False]


@pytest.mark.parametrize("line", ["word O", "U:%y[0,0]", "U:%x[0]", "U:%t[0,0]", 'U:%x[0,0,"a"]', 'U:%m[0,0,"a**"]'])
def test_bad_rules_are_named(line):
    with pytest.raises(InputError, match="file, line 2: "):
        parse_template("B\n" + line, "file")


def test_templates_cannot_read_the_label(crftag, tmp_path):
    (tmp_path / "template").write_text("U:%x[0,4]\n")
    for options in (["--format", "conll"], ["--label-column", 4], []):
        result = crftag(
            "train", "-m", tmp_path / "m", "--template", tmp_path / "template", *options, INPUTS / "clean.train"
        )
        assert result.refused("label")


def longest_matches(entries, words):
    values, t = [], 0
    while t < len(words):
        phrases = [tuple(map(case, words[t:stop])) for stop in range(len(words), t, -1) for case in (str, str.lower)]
        phrase = next((phrase for phrase in phrases if phrase in entries), ("",))
        name = "|".join(sorted(entries.get(phrase, "_")))
        values += [name] if len(phrase) == 1 else [f"B-{name}", *[f"I-{name}"] * (len(phrase) - 2), f"E-{name}"]
        t += len(phrase)
    return values


@pytest.mark.parametrize("seed", range(10))
def test_lexicon_equals_the_twin(tmp_path, seed):
    rng, entries = random.Random(seed), {}
    lines = [(tuple(rng.choices("abéAÉ", k=rng.randint(1, 4))), rng.choice("PQ")) for _ in range(30)]
    for phrase, name in lines:
        entries.setdefault(phrase, set()).add(name)
    (tmp_path / "list.tsv").write_text(
        "".join(f"{' '.join(phrase)}\t{name}\r\n" for phrase, name in lines), "utf-8-sig"
    )
    (tmp_path / "template").write_text("U:%l[0,0]")
    featuriser = Featuriser(
        whole_recipe(template=tmp_path / "template", lexicon=tmp_path / "list.tsv"), Alphabet(), True
    )
    words = rng.choices("abéABÉ", k=200)
    tokens = featuriser(word_rows(words, [0, 70, 200]))
    expected = longest_matches(entries, words[:70]) + longest_matches(entries, words[70:])
    assert [featuriser.features[f] for f in tokens.ids] == [f"U:list={value}" for value in expected]


@pytest.fixture
def lexicon_model(crftag, tmp_path):
    (tmp_path / "places.txt").write_text("# Some places\nLima\nOslo\nRiga\nNew York\nSan Juan\n")
    (tmp_path / "classes.tsv").write_text("in\t0\t01\nto\t0\t00\n")
    sentences = [
        "in O\nLima B-LOC",
        "in O\nOslo B-LOC",
        "in O\nNew B-LOC\nYork I-LOC",
        "in O\nMay O",
        "in O\nJuly O",
        "in O\nFull O\nView O",
    ]
    (tmp_path / "train").write_text("\n\n".join(sentences * 2))
    lexicons = ["--lexicon", tmp_path / "places.txt", "--lexicon", tmp_path / "classes.tsv"]
    crftag("train", "-m", tmp_path / "m", "--format", "conll", "--features", "ner", *lexicons, tmp_path / "train").ok()
    (tmp_path / "places.txt").unlink()
    return tmp_path / "m"


def test_the_model_keeps_its_lexicons(crftag, tmp_path, lexicon_model):
    (tmp_path / "test").write_text("in\nRiga\n\nin\nJune\n\nin\nSan\nJuan\n")
    assert crftag("tag", "-m", lexicon_model, tmp_path / "test").ok() == "O\nB-LOC\n\nO\nO\n\nO\nB-LOC\nI-LOC\n\n"
    lines = crftag("features", "-m", lexicon_model, tmp_path / "test").ok().splitlines()
    assert {"Uword:Riga", "Ulex:places=places", "Ulex-1:classes.2=01"} <= set(lines[1].split())


def test_lexicons_add_to_plain_fields(crftag, tmp_path):
    (tmp_path / "list").write_text("b\n")
    (tmp_path / "data").write_text("a x O\nb O\n")
    assert crftag("features", "--lexicon", tmp_path / "list", tmp_path / "data").ok() == (
        "a x Ulex:list=_ Ulex-1:list=_B-1 Ulex+1:list=list O\nb Ulex:list=list Ulex-1:list=_ Ulex+1:list=_B+1 O\n\n"
    )


@pytest.mark.parametrize(
    "change",
    [
        {"layout": Layout("xml")},
        {"layout": Layout(token_column=-1)},
        {"layout": Layout("conllu", label_column=10)},
        {"layout": Layout(header=(1, 2))},
        {"template": "U:%x[0"},
        {"template": "U:\ud800"},
        {"template": ""},
        {"lexicon_names": ["a", "b", "c"]},
        {"lexicon_names": [1, 2]},
    ],
)
def test_impossible_recipes_are_refused(lexicon_model, change):
    model = load_model(lexicon_model)
    save_model(replace(model, recipe=replace(model.recipe, **change)), lexicon_model)
    with pytest.raises(ModelError, match="invalid"):
        load_model(lexicon_model)


@pytest.mark.parametrize("features", ["ner", "pos", "chunk"])
def test_columns_and_their_expanded_file_give_one_model(crftag, tmp_path, features):
    options = ["--format", "conll", "--features", features, INPUTS / "clean.train"]
    (tmp_path / "expanded").write_text(crftag("features", *options).ok(), "utf-8")
    plain = ["--vectors=none", "--context=none", "--bioes=false"]
    crftag("train", "-m", tmp_path / "a", "--gaussian-variance", 5, *plain, *options).ok()
    crftag("train", "-m", tmp_path / "b", "--gaussian-variance", 5, tmp_path / "expanded").ok()
    first, second = load_model(tmp_path / "a"), load_model(tmp_path / "b")
    assert first.features.to_list() == second.features.to_list()
    assert np.allclose(first.weights, second.weights, atol=1e-3)  # Scores are summed in another order.
    unlabelled = crftag("features", "-m", tmp_path / "a", INPUTS / "clean.test").ok()
    assert unlabelled == crftag("features", "--no-labels", *options[:-1], INPUTS / "clean.test").ok()
    labelled = crftag("features", "-m", tmp_path / "a", INPUTS / "labelled.test").ok()
    assert re.sub(r" \S+\n", "\n", labelled) == unlabelled


def test_a_printed_set_is_a_template(crftag, tmp_path):
    (tmp_path / "template").write_text(crftag("features", "--features", "pos", "--print-template").ok())
    expanded = crftag("features", "--template", tmp_path / "template", INPUTS / "clean.train").ok()
    assert expanded == crftag("features", "--features", "pos", INPUTS / "clean.train").ok()


@pytest.mark.parametrize(
    ("options", "text", "usable"),
    [
        (["--features", "ner"], "a DT O", True),
        (["--features", "chunk"], "a O", True),
        (["--features", "chunk", "--label-column", 1], "a DT O", True),
        (["--features", "chunk"], "a DT O", False),
        ([], "a O", True),
        ([], "a O\n\nb DT O", False),
    ],
)
def test_which_models_work_on_raw_words(crftag, tmp_path, options, text, usable):
    (tmp_path / "data").write_text(text)
    crftag("train", "-m", tmp_path / "m", *options, tmp_path / "data").ok()
    model = load_model(tmp_path / "m")
    if usable:
        assert 0 in flattened(Pipeline(model).predict(word_rows(["a"], [0, 1])).tokens).ids
    else:
        with pytest.raises(ModelError, match='features="ner"'):
            Finder(Pipeline(model))


def test_a_template_follows_the_token_column():
    recipe = whole_recipe(format="conll", features="chunk")

    def moved(**options):
        return recipe.for_layout(LayoutOptions(**options).applied_to(recipe.layout))

    assert moved(format="conllu", label_column=9).columns == {1, 3}
    assert moved(token_column=2).columns == {2, 3}
    assert moved(format="conll") is recipe


def test_lexicons_in_other_layouts(crftag, tmp_path):
    (tmp_path / "data").write_text("Cat O\n")
    (tmp_path / "paths").write_text("0110101\tcat\t12\n10\tthe\t90\n")
    features = crftag("features", "--lexicon", tmp_path / "paths", tmp_path / "data").ok().split()
    assert {"Ulex:paths.1=0110", "Ulex:paths.4=0110101"} <= set(features)
    (tmp_path / "quoted").write_text('"cat"\t"pet"\n')
    assert "Ulex:quoted=pet" in crftag("features", "--lexicon", tmp_path / "quoted", tmp_path / "data").ok().split()
    for text in ("Lima LOC\nNew York LOC\n", "cat 12\nthe 7\n", "Lima,city\nPeru,country\n", "\n"):
        (tmp_path / "list").write_text(text)
        assert crftag("features", "--lexicon", tmp_path / "list", tmp_path / "data").refused("list: ", "write")


def test_composed_and_decomposed_accents_are_alike(crftag, tmp_path):
    outputs = set()
    for listed, typed in itertools.product(["Jos\u00e9", "Jose\u0301"], repeat=2):
        (tmp_path / "list").write_text(listed, "utf-8")
        (tmp_path / "data").write_text(f"{typed} B-PER\nx O\n", "utf-8")
        outputs.add(crftag("features", "--features", "ner", "--lexicon", tmp_path / "list", tmp_path / "data").ok())
    assert len(outputs) == 1 and "Ulex:list=list" in outputs.pop()
