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

_MACRO = re.compile(
    r"""%(?P<command>[xXtTmMsl])\[ \s*(?P<absolute>@?)\s*(?P<row>[-+]?[0-9]{1,6})\s*, \s*(?P<column>[0-9]{1,6})\s*
    (?: ,\s* (?: "(?P<pattern>(?:[^"\\]|\\.)*)" | (?P<run>[0-9]{1,3}) ) \s* )? \]""",
    re.VERBOSE,
)


class Attribute(NamedTuple):
    """Something that every token has one value of."""

    command: str
    column: int
    pattern: str = ""  # Of %t and %m.
    number: int = 0  # The longest run of %s, or the layer of %l.


class Macro(NamedTuple):
    attribute: Attribute
    row: int
    absolute: bool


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
        return self._replace(
            macros=tuple(
                Macro(attribute._replace(column=columns.get(attribute.column, attribute.column)), row, absolute)
                for attribute, row, absolute in self.macros
            )
        )

    def __str__(self) -> str:
        text = self.literals[0]
        for ((command, column, pattern, number), row, absolute), literal in zip(self.macros, self.literals[1:]):
            argument = f',"{pattern}"' if command in "tTmM" else f",{number}" if command == "s" else ""
            text += f"%{command}[{'@' * absolute}{row},{column}{argument}]{literal}"
        return text


def _macro(found: re.Match[str]) -> Macro:
    command, pattern, run = found["command"], found["pattern"], found["run"]
    if (pattern is not None) != (command in "tTmM") or (run and command != "s"):
        raise ValueError(f'{quote(found[0])} has the wrong arguments; write %x[0,0], or %m[0,0,"regex"]')
    compile_pattern(pattern or "")
    number = max(int(run or 1), 1) if command == "s" else 0
    attribute = Attribute(command.replace("T", "t"), int(found["column"]), pattern or "", number)
    return Macro(attribute, int(found["row"]), bool(found["absolute"]))


def _rule(line: str) -> Rule:
    if line[0] not in "UuBb*":
        raise ValueError(f"{quote(line)} is not a template rule; start it with U, B or *, as in U00:%x[0,0]")
    literals, macros, rest = list[str](), list[Macro](), line
    while (stop := re.search("[%#]", rest)) and stop[0] == "%":
        if not (found := _MACRO.match(rest, stop.start())):
            raise ValueError(f"{quote(rest[stop.start() :])} is not a macro; write one like %x[-1,0]")
        if len(macros) == MOST_MACROS:
            raise ValueError(f"a rule has more than {MOST_MACROS} macros; use fewer")
        literals.append(rest[: stop.start()])
        macros.append(_macro(found))
        rest = rest[found.end() :]
    literals.append(rest.partition("#")[0].rstrip())
    return Rule(tuple(re.sub(r"\s", "_", literal) for literal in literals), tuple(macros))


@lru_cache(8)
def parse_template(text: str, name: str | None = None) -> tuple[Rule, ...]:
    """The rules of a template. A B rule with no macro is left out: every model has weights for pairs of labels."""
    rules = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.lstrip("\ufeff").strip()
        if not line or line.startswith("#"):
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
