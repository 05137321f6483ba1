"""One convention for PER, ORG and LOC: Universal NER's. Corpora's labels and models' labels are brought to it alike."""

import re
from collections.abc import Iterable

from documents import UNKNOWN, Document, Span

TYPES = ("PER", "ORG", "LOC")

_SYNONYMS = {
    "PER": "PER PERSON person politician writer scientist researcher musicalartist",
    "ORG": "ORG organisation organization politicalparty university band corporation group",
    "LOC": "LOC GPE FAC location country place",
}
_TYPE_OF = {name: type_ for type_, names in _SYNONYMS.items() for name in names.split()}
_ADJECTIVES = """
    Afghan African Albanian American Angolan Arab Argentine Armenian Asian Australian Austrian Bangladeshi Barbadian
    Belgian Brazilian British Bulgarian Cambodian Canadian Catalan Catholic Chilean Chinese Christian Colombian Cornish
    Croatian Cuban Czech Danish Dutch Ecuadorian Egyptian English Estonian European Filipino Finnish Flemish French
    Georgian German Ghanaian Greek Guinean Hindu Hungarian Icelandic Indian Indonesian Iranian Iraqi Irish Islamic
    Israeli Italian Jamaican Japanese Jew Jewish Kenyan Korean Kurdish Lebanese Libyan Malaysian Mexican Muslim Nazi
    Nepalese Nigerian Norwegian Ottoman Pakistani Palestinian Panamanian Paraguayan Parisian Persian Peruvian Philippine
    Polish Portuguese Protestant Prussian Roman Romanian Russian Saudi Scandinavian Scottish Serbian Sicilian
    Singaporean Soviet Spanish Swedish Swiss Syrian Taiwanese Thai Tibetan Tunisian Turkish Ugandan Ukrainian
    Venetian Venezuelan Victorian Vietnamese Welsh Zambian
"""
_QUALIFIERS = "North|South|East|West|Native|Latin|Roman|African|Anglo"
_NOT_NAMES = re.compile(rf"(?i)(?!Philippines)(({_QUALIFIERS})[ -])?({'|'.join(_ADJECTIVES.split())})s?")
"""What some corpora label and Universal NER does not: nationalities and religions."""
_TITLES = "Mrs?|Ms|Dr|Prof|Professor|Sir|President|Senator|Sen|Rep|Gov|Gen|Lt|Col|Rev|PM"
_BEFORE_PERSON = re.compile(rf"#?(({_TITLES})\.? (?=[A-Z]))*")
_BEFORE_OTHER = re.compile(r"#?(the )?")
_POSSESSIVE = re.compile(r"['’]s$")


def _name_in(text: str, span: Span) -> Span | None:
    if span.type not in _TYPE_OF:
        return None
    type_ = _TYPE_OF[span.type]
    lead_in = _BEFORE_PERSON if type_ == "PER" else _BEFORE_OTHER
    start = lead_in.match(text, span.start, span.end).end()
    end = span.end
    # An organisation or a place may have the possessive in its name, as Moody's and St. John's do.
    if type_ == "PER" and (possessive := _POSSESSIVE.search(text, start, end)):
        end = possessive.start()
    if start == end or _NOT_NAMES.fullmatch(text, start, end):
        return None
    return Span(start, end, type_, span.probability)


def _with_hyphenated_people_whole(text: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    """A model that labels the hyphen as a word of its own may give "Hwang Hee-Chan" as two people."""
    whole: list[Span] = []
    for span in spans:
        if whole and whole[-1].type == span.type == "PER" and text[whole[-1].end : span.start] == "-":
            whole[-1] = whole[-1]._replace(end=span.end, probability=min(whole[-1].probability, span.probability))
        else:
            whole.append(span)
    return tuple(whole)


def conventional(document: Document) -> Document:
    """The document with only its names, without titles or "the", and its unknown stretches."""
    spans = (span if span.type == UNKNOWN else _name_in(document.text, span) for span in document.spans)
    return document._replace(spans=_with_hyphenated_people_whole(document.text, filter(None, spans)))
