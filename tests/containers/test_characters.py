"""The lazy table over code points."""

import numpy as np

from crftag.containers.characters import CharacterTable


def test_each_character_is_worked_out_once():
    asked = []

    def lower(character):
        asked.append(character)
        return ord(character.lower())

    table = CharacterTable(lower, np.uint32)
    for text in ["", "AbA", "bÉ\0\U0010ffffA"]:
        code_points = np.array([ord(character) for character in text], np.uint32)
        assert "".join(map(chr, table.take(code_points))) == text.lower()
    assert sorted(asked) == sorted("AbÉ\0\U0010ffff")
