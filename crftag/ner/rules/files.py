"""Read a file of rules. docs/rules.md gives its form."""

import re
from typing import NamedTuple

from crftag.base.errors import InputError, quote
from crftag.base.files import StrPath
from crftag.containers.spans import is_span_label
from crftag.formats.source import display_name, read_text
from crftag.ner.rules.patterns import Pattern

NO_ENTITY = "O"

_FORM = "write a phrase or a /pattern/, a tab, and a type"
_PATTERN = re.compile(r"/(.+)/(i?)")
_LIKE_PATTERN = re.compile(r"\\[dDwWsSb]|\[\^?\w-\w|\.[*+]|\{[0-9]+(,[0-9]*)?\}|\(\?[:i]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_COMMENT = re.compile(r"# |#[^\t]*$")  # A rule may start with #tag.
_HEADINGS = ("type", "label")


class Rule(NamedTuple):
    line: int
    phrase: str  # As typed. Empty in a pattern's rule.
    pattern: Pattern | None
    type: str


class Rules:
    """A file of rules, read once for use in many calls. Each line has a phrase or a /pattern/, a tab, and a type.

    Args:
        path: The file.
        encoding: Its encoding.
    """

    def __init__(self, path: StrPath, encoding: str = "utf-8") -> None:
        self.name = display_name(path)
        self.rules: list[Rule] = []
        self.types: dict[str, int] = {}
        """Each type that the rules give, with its first line."""
        is_first = True
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, encoding)), 1):
            line = line.lstrip("\ufeff").rstrip()
            if not line or _COMMENT.match(line):
                continue
            fields = [_unquoted(field.strip()) for field in line.split("\t") if field.strip()]
            if len(fields) != 2 or not all(fields):
                raise InputError(f"is not a rule; {_FORM}", self.name, number)
            if not (is_first and _is_header(*fields)):
                self._add(number, *fields)
            is_first = False
        if not self.rules:
            raise InputError(f"has no rules; on each line, {_FORM}", self.name)

    def __repr__(self) -> str:
        return f"<Rules: {len(self.rules):,} from {self.name}>"

    def _add(self, line: int, phrase: str, type_name: str) -> None:
        if type_name != NO_ENTITY and type_name not in self.types:
            if is_span_label(type_name):
                remedy = f"give a type such as PER, or {NO_ENTITY} for no entity"
                raise InputError(f"{quote(type_name)} is a token's label; {remedy}", self.name, line)
            self.types[type_name] = line
        if found := _PATTERN.fullmatch(phrase):
            try:
                self.rules.append(Rule(line, "", Pattern(found[1], any_case=bool(found[2])), type_name))
            except ValueError as error:
                raise InputError(f"the pattern {error}", self.name, line) from None
        elif _LIKE_PATTERN.search(phrase):
            remedy = "put it between slashes, with a backslash before any sign that stands for itself"
            raise InputError(f"{quote(phrase)} looks like a pattern; {remedy}", self.name, line)
        else:
            self.rules.append(Rule(line, phrase, None, type_name))


def _is_header(first: str, second: str) -> bool:
    """LABEL in capitals may be a type, as that of a record company is, unless the first field has that form too."""
    return second.lower() in _HEADINGS and (first.isupper() or not second.isupper())


def _unquoted(field: str) -> str:
    """Without the quotes that a spreadsheet puts around a field."""
    if field.startswith('"') and (found := _QUOTED.fullmatch(field)):
        return found[1].replace('""', '"')
    return field
