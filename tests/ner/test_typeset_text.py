"""Text as it comes from PDFs, pages, tables and newswires: the words and sentences that a model is shown."""

from itertools import pairwise

import pytest

from crftag.containers.strings import Text, unpack
from crftag.features.folding import fold, folded
from crftag.ner.tokenizer import END_OF_FILE, tokenize


def shown(text):
    starts, ends, sentence_starts, *_ = tokenize(text + END_OF_FILE)
    words = unpack(folded(Text(text).cut(starts, ends)))
    assert words == [fold(text[start:end]) for start, end in zip(starts, ends)]
    return " ¶ ".join(" ".join(words[first:stop]) for first, stop in pairwise(sentence_starts))


WORDS = {
    "Edin\u00adburgh, Lis\u200bbon\u200d, \u200eOs\u2060lo\u200f and Ro\ufeffme": "Edinburgh , Lisbon , Oslo and Rome",
    "\x1b[1;31mAnna\x1b[0m left": "Anna left",
    "Anna\u200bBerg می\u200cروم": "Anna Berg می\u200cروم",
    "She\ufb03eld, ＩＢＭ and 𝐏𝐚𝐫𝐢𝐬": "Sheffield , IBM and Paris",
    "Obamaʼs, Bo´s, Al`s, Jo′s, O’Neil, donʼt, Jean\u2011Luc":
        "Obama 's , Bo 's , Al 's , Jo 's , O'Neil , do n't , Jean-Luc",
    "Wil-\nson, WIL-\r\n  SON and Wil\u00ad\nson": "Wilson , WILSON and Wilson",
    "Jean-\nLuc, London-\nbased, anti-\nCastro": "Jean-Luc , London - based , anti - Castro",
    "Tom&nbsp;Reed&#39;s AT&amp;T, Nestl&eacute; &lt;N&gt; R&D; &nope;":
        "Tom Reed 's AT&T , Nestlé < N > R&D ; & nope ;",
    "<p>See <b>Tom</b> Reed<br />Ann</p><td>Oslo</td><td>Rome</td>": "See Tom Reed ¶ Ann ¶ Oslo ¶ Rome",
    "to Oslo.It was NATO.We saw Rome.I left in 1990.Then":
        "to Oslo . ¶ It was NATO . ¶ We saw Rome . ¶ I left in 1990 . ¶ Then",
    "in Kenya.3 It, Peru,4 Mali.[12] So Chad.² No": "in Kenya . 3 ¶ It , Peru , 4 Mali . [ 12 ] ¶ So Chad . ² ¶ No",
    "v1.2 B.Sc amazon.com john.Smith+x@mail.example.org.": "v1.2 B.Sc amazon.com john.Smith+x@mail.example.org .",
    "US-China, Israel-Hamas, ex-Google, Pro-EU, OSLO-BASED":
        "US - China , Israel - Hamas , ex - Google , Pro - EU , OSLO - BASED",
    "Coca-Cola, Guinea-Bissau, AFL-CIO, JEAN-LUC, F-16": "Coca-Cola , Guinea-Bissau , AFL-CIO , JEAN-LUC , F-16",
}  # fmt: skip
LINES = {
    "Anna Berg\tOslo\nPeter Holm\tBergen\nTom left.": "Anna Berg ¶ Oslo ¶ Peter Holm ¶ Bergen ¶ Tom left .",
    "| Anna Berg | Oslo |\n": "| ¶ Anna Berg ¶ | ¶ Oslo ¶ |",
    "Present: Anna Berg   Tom Hale": "Present : Anna Berg ¶ Tom Hale",
    "Anna Berg\nMaria van der Meer\nPeter Holm\nThey met.": "Anna Berg ¶ Maria van der Meer ¶ Peter Holm ¶ They met .",
    "signed for by Anna Berg\nTom Hale asked for it\n": "signed for by Anna Berg ¶ Tom Hale asked for it",
    "1. Call Anna Berg\n2. Pay Tom\n– Ann Lee\n– Bo": "1 . ¶ Call Anna Berg ¶ 2 . ¶ Pay Tom ¶ – Ann Lee ¶ – Bo",
    "NORVEX TO SELL ITS SOUTH AFRICAN UNIT\n  Norvex Corp said so.":
        "NORVEX TO SELL ITS SOUTH AFRICAN UNIT ¶ Norvex Corp said so .",
    "BANK SELLS\nUNIT IN PERU\nNorvex Corp said so.": "BANK SELLS UNIT IN PERU ¶ Norvex Corp said so .",
    "Miner to Sell Its Last Remaining Unit in South Africa\nNorvex Corp said so.":
        "Miner to Sell Its Last Remaining Unit in South Africa ¶ Norvex Corp said so .",
    "Norvex sells unit in Peru\nNorvex Corp said so.": "Norvex sells unit in Peru ¶ Norvex Corp said so .",
    "Miner quits Peru\nNorvex Corp said that it would sell the unit.":
        "Miner quits Peru ¶ Norvex Corp said that it would sell the unit .",
    "Background\nNorvex said so.": "Background ¶ Norvex said so .",
    # Prose that is only wrapped, justified or indented.
    "It was close.\nMargaret\nWilson said so.": "It was close . ¶ Margaret Wilson said so .",
    "The shares fell on the New York\nStock Exchange after the Bank of\nEngland spoke.":
        "The shares fell on the New York Stock Exchange after the Bank of England spoke .",
    "SHARES FELL ON THE NEW YORK\nSTOCK EXCHANGE TODAY.": "SHARES FELL ON THE NEW YORK STOCK EXCHANGE TODAY .",
    "\tWe  met   Tom  Reed in New\n\tYork today.": "We met Tom Reed in New York today .",
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), [*WORDS.items(), *LINES.items()])
def test_what_a_model_is_shown(text, expected):
    assert shown(text) == expected
    assert shown(text.replace("\r\n", "\n").replace("\n", "\r\n")) == expected


def test_offsets_leave_out_what_was_dropped_around_a_token():
    text = "\u2060Os\u00adlo\u200d&nbsp;&Eacute;vian&#46;"
    starts, ends, *_ = tokenize(text + END_OF_FILE)
    assert [text[start:end] for start, end in zip(starts, ends)] == ["Os\u00adlo", "&Eacute;vian", "&#46;"]


def test_characters_that_a_model_knows_stay():
    assert fold("l’\ufb01n", unfolded="’") == "l’fin"


def test_a_headline_and_its_first_sentence_are_whole_at_once():
    assert len(tokenize("BANK SELLS UNIT\nNorvex Corp said so.\n").sentence_starts) == 3
