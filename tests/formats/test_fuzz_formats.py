"""Random input, templates and lexicons give a result or a CrftagError."""

import random
from contextlib import suppress

import numpy as np
import pytest

from crftag.base.errors import CrftagError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe
from crftag.formats.layout import LayoutOptions
from crftag.formats.parsing import parse
from crftag.parallel.workers import Workers
from crftag.reading.export import expand
from crftag.reading.label_column import Known
from crftag.reading.reader import Labels, Reader
from tests.readers import read_corpus, whole_recipe, word_rows

pytestmark = pytest.mark.bounds_checked

pytestmark = pytest.mark.filterwarnings("ignore::crftag.CrftagWarning")

FIELDS = [
    "a",
    "Éé",
    "O",
    "B-X",
    "#",
    "#a",
    "1",
    "1-2",
    "x:1e3",
    ":",
    "\\",
    "=",
    "-DOCSTART-",
    "\ufeff",
    "\0",
    "\u3000",
    "\v",
]
NOISE = ["", " ", "\t", "\n", "\r", "\n\n", "#", "x" * 70]


def random_text(rng, width):
    separator = rng.choice(" \t\t")
    rows = [["1"] * (width == 10) + rng.choices(FIELDS, k=width - (width == 10)) for _ in range(rng.randrange(8))]
    text = "".join(separator.join(row) + rng.choice(["\n", "\n", "\n\n", "\r\n"]) for row in rows)
    for _ in range(rng.randrange(3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(NOISE) + text[at + rng.randrange(3) :]
    return text


@pytest.mark.filterwarnings("ignore::crftag.CrftagWarning")
@pytest.mark.parametrize("format", ["mallet", "conll", "conllu", "csv", "crfsuite"])
def test_sequences(tmp_path, format):
    rng, path, n_trained, n_tagged = random.Random(0), tmp_path / "data", 0, 0
    for _ in range(300):
        path.write_bytes(random_text(rng, 10 if format == "conllu" else rng.randint(1, 4)).encode())
        options = {"features": rng.choice([None, "chunk"])} if format != "crfsuite" else {}
        options |= {"label_column": rng.choice([None, 0, 2])} if format.startswith(("conll", "csv")) else {}
        try:
            corpus, recipe = read_corpus([path], format=format, **options)
        except CrftagError:
            continue
        n_trained += 1
        featuriser = Featuriser(recipe, corpus.features)
        reader = Reader(recipe, LayoutOptions(), known=Known(corpus.label_names, featuriser))
        try:
            parts = [parse(block) for block in reader.blocks([path], Labels.UNWANTED, rng.choice([5, 4096]))]
            n_tokens = sum(len(featuriser(rows).token_starts) - 1 for rows in parts)
            expanded = b"".join(expand(reader.blocks([path], Labels.REQUIRED), recipe, True, Workers(1)))
        except CrftagError:
            continue
        n_tagged += 1
        annotated = b"".join(recipe.layout.rules.annotate(rows, {"new": pack(["§"] * len(rows))}) for rows in parts)
        assert n_tokens == annotated.decode().count("§") == sum(map(bool, expanded.split(b"\n"))) == len(corpus.labels)
    assert n_trained > 20 and 2 * n_tagged > n_trained


def test_templates_and_lexicons(tmp_path):
    rng, n_read = random.Random(0), 0
    macros = ["%x[0,0]", "%X[@-1,0]", "%s[999999,0,999]", '%m[0,0,"^\\u*.?$"]', '%t[-3,0,"é?\\""]', "%l[1,0]", "/"]
    for _ in range(400):
        text = "\n".join(rng.choice("UB*") + "".join(rng.choices(macros, k=rng.randrange(4))) for _ in range(3))
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *'%[]",\\*?^$#-9\n\x85']) + text[at + rng.randrange(2) :]
        (tmp_path / "template").write_bytes(text.encode())
        (tmp_path / "lexicon").write_bytes(random_text(rng, rng.randint(1, 3)).encode())
        with suppress(CrftagError):
            recipe = whole_recipe(template=tmp_path / "template", lexicon=tmp_path / "lexicon")
            featuriser = Featuriser(recipe, Alphabet(), grow=True)
            words = rng.choices(["", *FIELDS], k=9)
            assert featuriser(word_rows(words, [0, 1, 9])).token_starts[-1] >= 9
            assert Recipe.restore(recipe.settings(), recipe.tables).rules == recipe.rules
            n_read += 1
    assert n_read > 50


def test_stored_lexicons(tmp_path):
    (tmp_path / "lexicon").write_text("a b c\tX\tY\nb\tY\na c\tZ\n")
    rng, recipe, n_refused = random.Random(0), whole_recipe(features="ner", lexicon=tmp_path / "lexicon"), 0
    for _ in range(400):
        name = rng.choice(sorted(recipe.tables))
        table = recipe.tables[name].astype(rng.choice([np.uint8, np.uint8, np.uint32, np.int8, np.float32]))
        table[rng.randrange(len(table))] = rng.choice([0, 1, 2, 5, 127])
        tables = {**recipe.tables, name: rng.choice([table, table, table[::-1].copy(), table[1:], table[:0]])}
        try:
            featuriser = Featuriser(Recipe.restore(recipe.settings(), tables), Alphabet(), grow=True)
            featuriser(word_rows(list("abcacbab"), [0, 8]))
        except (ValueError, CrftagError):
            n_refused += 1
    assert 100 < n_refused < 400
