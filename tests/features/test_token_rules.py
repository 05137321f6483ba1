"""Rules that are learnt from tokens split raw text into those tokens."""

import random
from itertools import pairwise

import numpy as np
import pytest

from crftag.containers.strings import pack
from crftag.features.learn_token_rules import TokenSample
from crftag.features.token_rules import TokenRules
from crftag.formats.source import Chunk
from crftag.ner.documents import Document
from crftag.ner.passages import make_passages
from crftag.ner.tokenizer import END_OF_FILE, tokenize


def learnt(data, copies=4):
    sample = TokenSample()
    for sentence in data.split(" | ") * copies:
        sample.add(pack(sentence.split()), np.array([0, len(sentence.split())]))
    return sample.rules()


def split(text, rules):
    starts, ends, sentence_starts, *_ = tokenize(text + END_OF_FILE, rules=rules)
    words = [text[start:end] for start, end in zip(starts, ends)]
    return " | ".join(" ".join(words[first:stop]) for first, stop in pairwise(sentence_starts))


@pytest.mark.parametrize(
    ("data", "text", "expected"),
    [
        ("der 1. FC bzw. wir .", "Am 23. Mai bzw. 1990. Bzw. Juni", "Am 23. Mai bzw. 1990 . | Bzw. Juni"),
        ("Es waren 3 . | Gut", "Es waren 5. Gut", "Es waren 5 . | Gut"),
        ("Er sah usw. hier | da ist er", "Obst usw. Er kam usw. Ida", "Obst usw. | Er kam usw. Ida"),
        ("a EE. UU. con Ana .", "En EE. UU. vive Ana. Sí", "En EE. UU. vive Ana . | Sí"),
        ("el Mar Rojo " * 5 + "Mar .", "Vio el Mar. Luego", "Vio el Mar . | Luego"),
        ("l' Italie aujourd'hui", "L’Inde qu'il a aujourd'hui", "L’ Inde qu' il a aujourd'hui"),
        ("в г. Москва , ул. Мира", "Из г. Тверь, ул. Ленина.", "Из г. Тверь , ул. Ленина ."),
        ("в г . Москва А . Блок", "Из г. Тверь А. Фет.", "Из г . Тверь А . Фет ."),
        ("de auto's van Oslo-based firma's", "Ada's Rome-based", "Ada's Rome-based"),
        ("a well - known man 's", "Jean-Luc's low-cost 3-4", "Jean - Luc 's low - cost 3-4"),
        ("die Art und die Art nach Art. 3 | da ist er | Er kam", "Art. 5 hat Art. Er", "Art. 5 hat Art . | Er"),
        ("die Art und die Art nach Art. 3", "Seine Art.", "Seine Art ."),
        ("90 km/h", "CDU/CSU und/oder a+b", "CDU/CSU und/oder a + b"),
        ("km/h " + "und / oder " * 4, "CDU/CSU 1/2", "CDU / CSU 1/2"),
        ("Expo '92 -3 a-b", "Roma '60 (-1,5) +2 a-1", "Roma '60 ( -1,5 ) + 2 a-1"),
        ("-3 a - b c - d e - f g - h", "Covid-19 -2", "Covid - 19 -2"),
        ("nothing to learn", "Dr. Lee's Oslo-based co-op", "Dr. Lee 's Oslo - based co-op"),
    ],
)
def test_text_is_split_as_the_data_was(data, text, expected):
    rules = learnt(data)
    assert split(text, rules) == expected
    assert TokenRules.restore(rules.settings()) == rules


RUNS_ON = TokenRules(runs_on=True, mostly_words="Art", abbreviations="Art", joining_marks="/", signs="-")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Das Ges. gilt. Es bleibt.", "Das Ges. gilt . | Es bleibt ."),
        ("Он жил на наб. реки.", "Он жил на наб. реки ."),
        ("er kam. sie ging", "er kam . | sie ging"),
        ("Er kam.\nsie ging", "Er kam . | sie ging"),
        ("Er kam.\tsie ging", "Er kam . | sie ging"),
        ("Er (kam). sie", "Er ( kam ) . | sie"),
    ],
)
def test_an_unknown_abbreviation_shows_by_the_lower_case_after_it(text, expected):
    assert split(text, RUNS_ON) == expected


@pytest.mark.parametrize(("lower_case_starts", "expected"), [(0, True), (3, False)])
def test_lower_case_goes_on_unless_sentences_start_with_it(lower_case_starts, expected):
    assert learnt("Das Ges. und Abk. und ggf. mehr ." + " | gut ." * lower_case_starts, 1).runs_on == expected


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("mode", ["auto", "lines"])
def test_where_text_is_cut_makes_no_difference(seed, mode):
    pieces = ["Art", "Art.", "The", "ab", "Ab", "3", "/", "-", ".", ". ", ". ", " ", " ", "\t", ".\n", "3\n", ")"]
    text = "".join(random.Random(seed).choices(pieces, k=300))

    def tokens(size):
        chunks = [Chunk(text[at : at + size]) for at in range(0, len(text), size)]
        return [
            (passage.text[start:end], token in passage.sentences.sentence_starts)
            for passage in make_passages([Document("", chunks)], mode, size=size, rules=RUNS_ON)
            for token, (start, end) in enumerate(zip(passage.sentences.starts, passage.sentences.ends))
        ]

    whole = tokens(len(text))
    assert "".join(word for word, _ in whole) == "".join(text.split())
    assert tokens(1) == tokens(7) == whole


def test_characters_of_the_data_are_not_folded():
    assert learnt("l’ \ufb01n AT&T é").unfolded == "’\ufb01"
    assert learnt("AT&amp;T").unfolded == "&"


@pytest.mark.parametrize(
    "settings", [{"x": 1}, {"ordinals": 1}, {"hyphens": "often"}, {"elisions": ["l"]}, {"starters": "x" * 99}]
)
def test_impossible_rules_are_refused(settings):
    with pytest.raises(ValueError, match="rules for raw text"):
        TokenRules.restore(settings)


@pytest.mark.parametrize("tokens", ["in #Oslo .", "in # Oslo ."])
def test_hashtags_are_split_as_in_the_data(tokens):
    assert split("in #Oslo.", learnt(tokens, 5)) == tokens
