"""`init="english"`: other names for types, types that the data never marks, and further lexicons."""

import random

import pytest

import crftag as api

PEOPLE = ["Angela Merkel", "John Smith", "Barack Obama", "Mary Jones"]
PLACES = ["Paris", "London", "Chicago"]
DRUGS = ["Zyrtec", "Advil", "Lipitor", "Prozac", "Xanax"]


@pytest.fixture(scope="module")
def english():
    return api.load()


def found(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.entities(text)]


def lessons(person="O O", place="O"):
    rows = [(who, drug, where) for who in PEOPLE for drug in DRUGS for where in PLACES]
    sequences = [f"{who} bought {drug} in {where} .".split() for who, drug, where in rows]
    return sequences, [f"{person} O B-DRUG O {place} O".split()] * len(rows)


def test_types_that_the_data_never_marks_are_kept():
    taught = api.train(lessons(), init="english", dev=lessons())
    assert found(taught, "John Smith bought Advil in Paris.") == [
        ("John Smith", "PER"),
        ("Advil", "DRUG"),
        ("Paris", "LOC"),
    ]
    assert taught.report["unmarked_types"] == ["LOC", "ORG", "PER"]
    assert taught.report["dev_score"] == 1


def test_a_type_that_is_marked_anywhere_is_corrected(english):
    sequences, labels = lessons()
    taught = api.train([*sequences, ["in", "Oslo"]], [*labels, ["O", "B-LOC"]], init=english)
    assert found(taught, "John Smith bought Advil in Paris.") == [("John Smith", "PER"), ("Advil", "DRUG")]


def test_data_with_no_entity_corrects_every_type(english):
    words = ["We", "saw", "Paris", "."]
    assert set(english.tag(words)) != {"O"}
    assert set(api.train([words] * 5, [["O"] * 4] * 5, init=english).tag(words)) == {"O"}


def test_a_type_takes_the_name_that_the_data_gives_it(english):
    taught = api.train(lessons("B-PERSON I-PERSON", "B-GPE"), init=english)
    assert found(taught, "Bill Clinton flew to Canada.") == [("Bill Clinton", "PERSON"), ("Canada", "GPE")]
    assert taught.report["unmarked_types"] == ["ORG"]
    assert found(english, "Bill Clinton flew to Canada.") == [("Bill Clinton", "PER"), ("Canada", "LOC")]


def test_a_lexicon_is_added_and_generalises(english, tmp_path):
    known = ["vorlax", "quetip", "zanbor", "ulmex", "trivan", "oxbel", "hurnol", "ibrant"]
    others = ["water", "notes", "photos", "lunch", "brimmet", "caldip", "ruskav", "welnor"]  # Some are as strange.
    lexicon = tmp_path / "drugs.txt"
    lexicon.write_text("\n".join([*known, "pemdak"]), "utf-8")
    frames = ["she takes {} daily", "we had {} there", "they need {} now"]
    sequences = [frame.format(word).split() for frame in frames for word in known + others]
    labels = [["B-DRUG" if word in known else "O" for word in sequence] for sequence in sequences]
    api.train(sequences, labels, init=english, lexicon=lexicon).save(tmp_path / "m")
    taught = api.load(tmp_path / "m")
    assert found(taught, "she takes pemdak daily") == [("pemdak", "DRUG")]
    assert found(taught, "she takes gorfel daily") == []
    assert found(taught, "Bill Clinton flew to Canada.") == found(english, "Bill Clinton flew to Canada.")
    again = api.train(sequences, labels, init=taught, lexicon=lexicon).model.recipe
    assert again.lexicon_names[:-1] == taught.model.recipe.lexicon_names
    assert len(again.lexicons) == len(english.model.recipe.lexicons) + 2


def test_columns_need_no_option_and_a_file_may_have_the_name(crftag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.conll").write_bytes(b"-DOCSTART- -X- O O\n\nShe PRP - O\ntakes VBZ - O\nZyrtec NNP - I-DRUG\n")
    assert "kept as they were: LOC, ORG, PER" in crftag("train", "-m", "english", "--init", "english", "a.conll").err
    assert found(api.load("english"), "She takes Zyrtec") == [("Zyrtec", "DRUG")]


def test_an_added_lexicon_decides_between_words_that_look_alike(english, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choice("bdgklmprstvz") + rng.choice("aeiou") for _ in range(3)) for _ in range(70)]
    listed = words[::2]
    lexicon = tmp_path / "drugs.txt"
    lexicon.write_text("\n".join(listed), "utf-8")
    frames = ["she takes {} daily", "we had {} there", "they need {} now"]
    sequences = [frame.format(word).split() for frame in frames for word in words[:60]]
    labels = [["B-DRUG" if word in listed else "O" for word in sequence] for sequence in sequences]
    taught = api.train(sequences, labels, init=english, lexicon=lexicon)
    for word in words[60:]:
        assert found(taught, f"she takes {word} daily") == ([(word, "DRUG")] if word in listed else [])
