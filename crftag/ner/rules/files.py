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
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, encoding)), 1):
            line = line.lstrip("\ufeff").rstrip()
            if line and not (line.startswith("#") and "\t" not in line):
                self._add(number, [_unquoted(field.strip()) for field in line.split("\t") if field.strip()])
        if not self.rules:
            raise InputError(f"has no rules; on each line, {_FORM}", self.name)

    def __repr__(self) -> str:
        return f"<Rules: {len(self.rules):,} from {self.name}>"

    def _add(self, line: int, fields: list[str]) -> None:
        if len(fields) != 2 or not all(fields):
            raise InputError(f"is not a rule; {_FORM}", self.name, line)
        phrase, type_name = fields
        if not self.rules and type_name.lower() in _HEADINGS:
            return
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


def _unquoted(field: str) -> str:
    """Without the quotes that a spreadsheet puts around a field."""
    if field.startswith('"') and (found := _QUOTED.fullmatch(field)):
        return found[1].replace('""', '"')
    return field
