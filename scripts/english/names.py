"""Lists of names, for gazetteers and for swapping into sentences."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from documents import files, read, read_json_lines

_LATIN_NAME = re.compile(r"[A-Za-zÀ-ž0-9][A-Za-zÀ-ž0-9 &.,'’!+-]+")
_LEGAL_FORM = re.compile(
    r"(?i)(,? (& )?(inc|incorporated|corp|corporation|co|company|ltd|limited|plc|llc|l\.?p|n\.?v|s\.?a|ag|se)\.?)+$"
)


def _columns(headings: list[str], path: Path) -> Iterator[str]:
    for row in csv.DictReader(io.StringIO(read(path))):
        yield from (row[heading] for heading in headings)


def _json_list(path: Path) -> Iterator[str]:
    """The file's one list, at the top or beside a description. An item is a name, or has one."""
    content = json.loads(read(path))
    if isinstance(content, dict):
        (content,) = (value for value in content.values() if isinstance(value, list))
    return (item if isinstance(item, str) else item["name"] for item in content)


def _agencies(path: Path) -> Iterator[str]:
    for name, acronym in re.findall(r"agency: (.+)\n +acronym: (.+)", read(path)):
        yield name
        yield acronym.upper()


def _clubs(path: Path) -> Iterator[str]:
    """A club's line has its name and then, after commas, its year, ground and town. Aliases follow, after bars."""
    for country in read_json_lines(path):
        for line in country["text"].split("\n"):
            entry = line.partition("#")[0]
            if entry.lstrip().startswith("|"):
                yield from entry.split("|")
            elif entry[:1].isalnum():
                yield entry.partition(",")[0]


class NameList(NamedTuple):
    type: str
    pattern: str
    reader: Callable[[Path], Iterable[str]]


NAME_LISTS = {
    "listed-companies": NameList("ORG", "names-sec-companies/*", partial(_columns, ["Name"])),
    "well-known-companies": NameList("ORG", "names-corpora/corporations_*", _json_list),
    "universities": NameList("ORG", "names-universities/*", _json_list),
    "us-agencies": NameList("ORG", "names-us-agencies/*", partial(_columns, ["Agency", "Bureau"])),
    "us-agency-acronyms": NameList("ORG", "names-us-acronyms/agencies*", _agencies),
    "government-bodies": NameList("ORG", "names-corpora/governments_*", _json_list),
    "parties": NameList("ORG", "names-parties/*", partial(_columns, ["name", "name_short", "name_native"])),
    "football-clubs": NameList("ORG", "names-football-clubs/*", _clubs),
    "teams": NameList("ORG", "names-corpora/sports_*", _json_list),
    "us-news-outlets": NameList("ORG", "names-us-news-outlets/*", partial(_columns, ["name"])),
    "given-names": NameList("PER", "names-people-by-country/*forenames*", partial(_columns, ["Romanized Name"])),
    "family-names": NameList("PER", "names-people-by-country/*surnames*", partial(_columns, ["Romanized Name"])),
    "more-given-names": NameList("PER", "names-corpora/humans_*[fF]irstNames*", _json_list),
    "unisex-names": NameList("PER", "names-corpora/humans_neutral*", _json_list),
    "more-family-names": NameList("PER", "names-corpora/humans_*[lL]astNames*", _json_list),
}


def read_names(folder: Path, name: str) -> list[str]:
    """A list's distinct names in the Latin alphabet, without notes in brackets."""
    source = NAME_LISTS[name]
    entries = (entry for path in files(folder / "english", source.pattern) for entry in source.reader(path))
    tidied = (" ".join(re.sub(r"\(.*?\)|\[.*?\]", "", entry).split()) for entry in entries)
    return sorted(set(filter(_LATIN_NAME.fullmatch, tidied)))


def without_legal_form(company: str) -> str:
    """Acme Tools, for The Acme Tools Co., Inc."""
    return _LEGAL_FORM.sub("", company).removeprefix("The ")
