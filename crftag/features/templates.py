"""Parse CRF++ and Wapiti templates. docs/features.md gives the language."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crftag.base.errors import InputError, LimitError, quote
from crftag.features.wapiti_regex import compile_pattern

MOST_RULES = 2_000
MOST_MACROS = 32  # In one rule.

_COMMENT_LINES = ("#", "//")
_MACRO_OR_COMMENT = re.compile(r"%|(?<=\s)#")
_MACRO = re.compile(
    r"""%(?P<command>[xXtTmMsl])\[ \s*(?P<absolute>@?)\s*(?P<row>[-+]?[0-9]{1,6})\s*, \s*(?P<column>[0-9]{1,6})\s*
    (?: ,\s* (?: "(?P<pattern>(?:[^"\\]|\\.)*)" | (?P<run>[0-9]{1,3}) ) \s* )? \]""",
    re.VERBOSE,
)
_PATTERN_COMMANDS = "tTmM"


class Attribute(NamedTuple):
    """Something that every token has one value of, such as its last two letters."""

    command: str  # The macro's letter.
    column: int
    pattern: str = ""  # Of %t and %m.
    longest_run: int = 0  # Of %s.
    layer: int = 0  # Of %l, counted through all the lexicons.


class Macro(NamedTuple):
    """An attribute of the token `row` places from this one or, if `absolute`, from an end of the sequence."""

    attribute: Attribute
    row: int
    absolute: bool

    def __str__(self) -> str:
        attribute = self.attribute
        arguments = [f"@{self.row}" if self.absolute else str(self.row), str(attribute.column)]
        if attribute.command in _PATTERN_COMMANDS:
            arguments.append(f'"{attribute.pattern}"')
        elif attribute.command == "s":
            arguments.append(str(attribute.longest_run))
        return f"%{attribute.command}[{','.join(arguments)}]"


class Rule(NamedTuple):
    """One line of a template. Its macros stand between its literals."""

    literals: tuple[str, ...]
    macros: tuple[Macro, ...]

    @property
    def columns(self) -> set[int]:
        return {macro.attribute.column for macro in self.macros}

    @property
    def uses_lexicon(self) -> bool:
        return any(macro.attribute.command == "l" for macro in self.macros)

    @property
    def on_pairs(self) -> bool:
        """Whether its features have weights on pairs of labels."""
        return self.literals[0][0] in "Bb*"

    def renumbered(self, columns: Mapping[int, int]) -> "Rule":
        """The rule with other columns in the place of some."""
        macros = []
        for macro in self.macros:
            column = columns.get(macro.attribute.column, macro.attribute.column)
            macros.append(macro._replace(attribute=macro.attribute._replace(column=column)))
        return Rule(self.literals, tuple(macros))

    def __str__(self) -> str:
        """The form that a model stores. Its literals hold no white space, so no part of it reads as a comment."""
        return self.literals[0] + "".join(f"{macro}{after}" for macro, after in zip(self.macros, self.literals[1:]))


def _macro(found: re.Match[str]) -> Macro:
    command = found["command"].replace("T", "t")  # `true` and `false` are in lower case already.
    pattern = found["pattern"]
    if (pattern is not None) != (command in _PATTERN_COMMANDS) or (found["run"] and command != "s"):
        raise ValueError(f'{quote(found[0])} has the wrong arguments; write %x[0,0], or %m[0,0,"regex"]')
    if pattern:
        compile_pattern(pattern)  # Raises here, where the line is known.
    longest_run = max(int(found["run"] or 1), 1) if command == "s" else 0
    attribute = Attribute(command, int(found["column"]), pattern or "", longest_run)
    return Macro(attribute, int(found["row"]), bool(found["absolute"]))


def _rule(line: str) -> Rule:
    """Raises ValueError if the line is not a rule. A `#` after white space, outside any macro, starts a comment."""
    if line[0] not in "UuBb*":
        raise ValueError(
            f"{quote(line)} is not a template rule; start it with U, B or *, as in U00:%x[0,0], or with # for a comment"
        )
    literals: list[str] = []
    macros: list[Macro] = []
    done = 0
    while (stop := _MACRO_OR_COMMENT.search(line, done)) and stop[0] == "%":
        found = _MACRO.match(line, stop.start())
        if not found:
            raise ValueError(f"{quote(line[stop.start() :])} is not a macro; write one like %x[-1,0]")
        if len(macros) == MOST_MACROS:
            raise ValueError(f"a rule has more than {MOST_MACROS} macros; use fewer")
        literals.append(line[done : found.start()])
        macros.append(_macro(found))
        done = found.end()
    end = stop.start() if stop else len(line)
    literals.append(line[done:end].rstrip())
    return Rule(tuple(re.sub(r"\s", "_", literal) for literal in literals), tuple(macros))


@lru_cache(8)
def parse_template(text: str, name: str | None = None) -> tuple[Rule, ...]:
    """The rules of a template. A B rule with no macro is left out: every model has weights for pairs of labels."""
    rules = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.lstrip("\ufeff").strip()
        if not line or line.startswith(_COMMENT_LINES):
            continue
        try:
            rule = _rule(line)
        except ValueError as error:
            raise InputError(str(error), name, number) from None
        if rule.macros or line[0] not in "Bb":
            rules.append(rule)
        if len(rules) > MOST_RULES:
            raise LimitError(f"a template has more than {MOST_RULES:,} rules; use fewer", name, number)
    return tuple(rules)


def built_in(name: str) -> tuple[Rule, ...]:
    """The rules of a template that comes with the package."""
    return parse_template((Path(__file__).parent / "sets" / f"{name}.template").read_text("utf-8"))
