"""Rules that are learnt from tokens split raw text into those tokens."""

from itertools import pairwise

import numpy as np
import pytest

from crftag.containers.strings import pack
from crftag.features.learn_token_rules import TokenSample
from crftag.features.token_rules import TokenRules
from crftag.ner.tokenizer import END_OF_FILE, tokenize


def learnt(data):
    sample = TokenSample()
    for sentence in data.split(" | ") * 4:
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
        ("nothing to learn", "Dr. Lee's Oslo-based co-op", "Dr. Lee 's Oslo - based co-op"),
    ],
)
def test_text_is_split_as_the_data_was(data, text, expected):
    rules = learnt(data)
    assert split(text, rules) == expected
    assert TokenRules.restore(rules.settings()) == rules


def test_characters_of_the_data_are_not_folded():
    assert learnt("l’ \ufb01n AT&T é").unfolded == "’\ufb01"
    assert learnt("AT&amp;T").unfolded == "&"


@pytest.mark.parametrize(
    "settings", [{"x": 1}, {"ordinals": 1}, {"hyphens": "often"}, {"elisions": ["l"]}, {"starters": "x" * 99}]
)
def test_impossible_rules_are_refused(settings):
    with pytest.raises(ValueError, match="rules for raw text"):
        TokenRules.restore(settings)
