"""Java's regular expressions. Each expected row is what `java.util.regex` gives."""

import pytest

from crftag.java.regex import compile_java

TEXTS = ["O,O", "B-PER,I-PER", "b-per,O", "É,x", "I-LOC,$", "1,.", "a^,]"]
CHARACTERS = set("".join(TEXTS))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\s", "0000000"),
        (r".*", "1111111"),
        (r"[BI]-(\w+),I-\1", "0100000"),
        (r"[BI]-(?<t>\w+),I-\k<t>", "0100000"),
        (r"\p{Upper}.*", "1100100"),
        (r"\p{Lu}.*", "1101100"),
        (r"\pL,\pL", "1001000"),
        (r"\P{Alpha},\p{Punct}", "0000010"),
        (r"[\w&&[^O\d]].*", "0110101"),
        (r"[^a-z[O]].*", "0101110"),
        (r".*\Q,$\E", "0000100"),
        (r"(?i)B-PER,o", "0010000"),
        (r"x|(?i)o,o|b-.*", "1110000"),
        (r"(?:(?i)b)-PER.*", "0100000"),
        (r"(?iu)é,X", "0001000"),
        (r"\x4f,\u004f\z", "1000000"),
        (r"\0117,\x{4F}", "1000000"),
        (r".*[]]", "0000001"),
        (r".*(?<!O),.++", "0111111"),
        (r"[\p{IsAlphabetic}-]+,O", "1010000"),
        (r"(?i)[^b].*", "1001111"),
        (r"\h*O\b.O", "1000000"),
    ],
)
def test_matches_as_java_does(pattern, expected):
    matches = compile_java(pattern, CHARACTERS).fullmatch
    assert "".join("1" if matches(text) else "0" for text in TEXTS) == expected


@pytest.mark.parametrize("pattern", ["(", ")", "[a", "[z-a]", r"\p{Nothing}", r"\y", "(?U)a", "(" * 5000, "\\"])
def test_refusals(pattern):
    with pytest.raises(ValueError):
        compile_java(pattern, CHARACTERS)
