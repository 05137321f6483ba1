"""Samples of a network's variables, from CSV as spreadsheets and data frames save it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError, quote
from crftag.base.files import StrPath
from crftag.formats.source import display_name
from crftag.kernels.arrays import Doubles, Longs
from crftag.markov.network import UNOBSERVED, Network
from crftag.markov.uai import read_whole

Row = tuple[str, ...]

_MISSING = {"", "?", "*", "-", "na", "n/a", "#n/a", "<na>", "nan", "null"}
_NUMBER = re.compile(r"'?(\+?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_INVALID = -2


class Samples(NamedTuple):
    rows: Longs  # [row, variable]: a state, or UNOBSERVED.
    counts: Doubles  # [row]: how often it occurs.
    headings: tuple[tuple[int, str], ...] = ()  # Variables, with their columns' headings.
    blame: Callable[[str, int], InputError] = lambda message, row: InputError(f"row {row}: {message}")


class _Sheet:
    def __init__(self, text: str, name: str) -> None:
        self._text, self.name = text, name
        lines = [line[0].strip(" ") for line in islice(re.finditer(r".*\S.*", text[: 1 << 20]), 50)]
        usual = (mark for mark in "\t;|, " if 2 * sum(mark in line for line in lines) > len(lines))
        self._delimiter = next(usual, ",")

    def rows(self) -> Iterator[Row]:
        """The rows from the top. `line` follows them."""
        self._reader = csv.reader(io.StringIO(self._text), delimiter=self._delimiter, skipinitialspace=True)
        try:
            yield from map(tuple, self._reader)
        except csv.Error as error:
            raise self.error(f"not CSV ({error}); check the quotes") from None

    def error(self, message: str, row: Row | None = None) -> InputError:
        """An error at the first line that holds `row`, or else at the line last read."""
        if row is not None:
            next(other for other in self.rows() if other == row)
        return InputError(message, self.name, self._reader.line_num)

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.name}: {message}", CrftagWarning, stacklevel=4)


def _whole_number(cell: str) -> int | None:
    """As in 2, 2.0, 2,0 or 2.000e+00."""
    match = _NUMBER.fullmatch(cell)
    return int(value) if match and (value := float(match[1].replace(",", "."))).is_integer() else None


def _state(network: Network, variable: int, cell: str) -> int:
    """The state that a cell names or numbers."""
    cell, names = cell.strip(), network.state_names.get(variable, ())
    number = _whole_number(cell)
    for key in str, str.casefold, _whole_number:
        if key(cell) is not None and key(cell) in (keys := [key(name) for name in names]):
            return keys.index(key(cell))
    if number is not None and not any(name.isdecimal() for name in names):
        return number if number < int(network.sizes[variable]) else _INVALID
    if cell.casefold() in ("false", "true") and network.sizes[variable] == 2 and not names:
        return int(cell.casefold() == "true")
    return UNOBSERVED if cell.casefold() in _MISSING else _INVALID


def _is_title(network: Network, row: Row) -> bool:
    """Whether a row above the table is empty, a comment, or a lone cell of text."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if not cells or cells[0].startswith(("# ", "sep=")):
        return True
    lone = len(cells) == 1 < len(network.sizes) and bool(row[0].strip()) and not _NUMBER.fullmatch(cells[0])
    return lone and network.find(cells[0]) is None and _state(network, 0, cells[0]) == _INVALID


def _is_header(network: Network, row: Row, sheet: _Sheet) -> bool:
    cells, n_variables = [cell.strip() for cell in row], len(network.sizes)
    states = [_state(network, variable, cell) for variable, cell in zip(range(n_variables), cells)]
    filled = [cell for cell in cells if cell]
    if _INVALID not in states and not any(cells[n_variables:]):
        if n_variables > 1 and filled == [str(variable) for variable in range(n_variables)]:
            sheet.warn("the first row is read as a sample; if it is a header, write it as x0,x1,...")
        return False
    if all(_NUMBER.fullmatch(cell) for cell in filled):
        return len(set(filled)) == len(filled) == n_variables and None not in map(network.find, filled)
    return all(state < 0 for state in states) or any(network.find(c) is not None for c in filled if not c.isdecimal())


def _columns(network: Network, header: Row, sheet: _Sheet) -> dict[int, int]:
    """Each variable's column: by name or number, by headings like x0 and x1, or else in order."""
    n_variables = len(network.sizes)
    headings = {column: cell.strip() for column, cell in enumerate(header) if cell.strip()}
    found = {column: network.find(heading) for column, heading in headings.items()}
    if all(variable is None for variable in found.values()):
        parts = {column: match for column, heading in headings.items() if (match := _NUMBERED.fullmatch(heading))}
        numbers = {column: int(match[2]) for column, match in parts.items()}
        base = int(sorted(numbers.values()) == list(range(1, n_variables + 1)))
        one_series = len({match[1].casefold() for match in parts.values()}) == 1
        if one_series and len(parts) in (len(headings), n_variables) and max(numbers.values()) - base < n_variables:
            found |= {column: number - base for column, number in numbers.items()}
        elif len(headings) == n_variables and not network.names:
            found = {column: variable for variable, column in enumerate(headings)}
            sheet.warn(f"the network names no variables, so the columns are taken as variables 0 to {n_variables - 1}")
    columns = {variable: column for column, variable in found.items() if variable is not None}
    unknown = [headings[column] for column, variable in found.items() if variable is None]
    if len(columns) + len(unknown) < len(found):
        raise sheet.error("two columns are headed by the same variable; remove or rename one")
    if unknown and len(columns) < n_variables:
        remedy = f"head the columns with its variables' names, or x0 to x{n_variables - 1}"
        raise sheet.error(f"the heading {quote(unknown[0])} is no variable of the network; {remedy}")
    if unknown:
        sheet.warn(f"ignoring {len(unknown)} column(s) that name no variable, such as {quote(unknown[0])}")
    return columns


def read_samples(path: StrPath, network: Network, encoding: str = "utf-8") -> Samples:
    """The distinct rows of a table with a column for each variable, and perhaps a header."""
    sheet, n_variables = _Sheet(read_whole(path, encoding), display_name(path)), len(network.sizes)
    lines, columns, headings = sheet.rows(), {variable: variable for variable in range(n_variables)}, {}
    first = next((row for row in lines if not _is_title(network, row)), ())
    tally, width = Counter([first]), n_variables
    if first and _is_header(network, first, sheet):
        columns, tally, width = _columns(network, first, sheet), Counter(), len(first)
        headings = {variable: first[column].strip() for variable, column in columns.items()}
    tally.update(lines)
    rows = [row for row in tally if "".join(row).strip()]
    if not rows or not columns:
        raise InputError("there are no samples; give a row of states for each", sheet.name)
    needed = max(columns.values()) + 1
    for row in rows:
        if len(row) < needed or "".join(row[width:]).strip():
            raise sheet.error(f"expected {width} cells, not {len(row)}; leave a cell empty if it is missing", row)
    limits.require_memory(40 * len(rows) * n_variables, f"reading {sheet.name}", "use fewer samples")
    states, cells = np.full((len(rows), n_variables), UNOBSERVED, np.int64), list(zip(*rows))
    for variable, column in columns.items():
        known = {cell: _state(network, variable, cell) for cell in set(cells[column])}
        states[:, variable] = np.fromiter(map(known.__getitem__, cells[column]), np.int64, len(rows))
    for index, variable in np.argwhere(states == _INVALID)[:1].tolist():
        row, column = rows[index], columns[variable]
        choices = ", ".join(network.state_names.get(variable, ())[:9]) or f"0 to {network.sizes[variable] - 1}"
        found = f"{quote(row[column])} in column {column + 1} is no state of variable {variable}"
        raise sheet.error(f"{found}; use {choices}, or an empty cell if it is missing", row)
    if not len(kept := np.flatnonzero((states != UNOBSERVED).any(axis=1))):
        raise InputError("every cell is missing; give a row of states for each sample", sheet.name)
    if len(hidden := np.flatnonzero((states == UNOBSERVED).all(axis=0))):
        sheet.warn(f"{len(hidden)} variable(s), such as {hidden[0]}, are never observed, and are learnt as hidden")
    counts = np.array([tally[row] for row in rows], np.float64)
    return Samples(
        states[kept], counts[kept], tuple(headings.items()), lambda message, k: sheet.error(message, rows[kept[k]])
    )
