"""Samples of a network's variables, from CSV. The first row settles the separator, and whether there is a header."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError, quote
from crftag.base.files import StrPath
from crftag.formats.source import display_name
from crftag.kernels.arrays import Doubles, Longs
from crftag.markov.network import UNOBSERVED, Network
from crftag.markov.uai import parsable_text

Row = tuple[str, ...]

_SEPARATORS = "\t;|, "  # The first of these that the first row holds. The later ones are likelier within a cell.
_MISSING = {"", "?", "*", "-", "na", "n/a", "#n/a", "<na>", "nan", "null"}
_TRUTH_VALUES = {"false": 0, "true": 1}
_NUMBER = re.compile(r"\+?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_X_HEADING = re.compile(r"[xX](\d{1,9})")
_INVALID = -2  # In place of a state, beside UNOBSERVED.
_BYTES_PER_CELL = 40
_STATES_LISTED = 9
_TABLE_ONLY = "the file must hold only the table, with no title or comment"


class Samples(NamedTuple):
    rows: Longs  # [row, variable]: a state, or UNOBSERVED.
    counts: Doubles  # [row]: how often it occurs.
    headings: tuple[tuple[int, str], ...] = ()  # Variables, with their columns' headings.
    blame: Callable[[str, int], InputError] = lambda message, row: InputError(f"row {row}: {message}")


class _CsvFile:
    """A file's rows, and messages that name their lines."""

    def __init__(self, text: str, name: str, n_variables: int) -> None:
        self.name = name
        self.header_line = 0
        self._text = text
        first_line = re.search(r"^.*\S.*", text, re.MULTILINE)
        separators = _SEPARATORS if n_variables > 1 else _SEPARATORS.strip(" ")  # A lone cell may hold spaces.
        held = [mark for mark in separators if first_line and mark in first_line[0].strip(" ")]
        self._separator = held[0] if held else ","

    def rows(self) -> Iterator[Row]:
        """The rows, from the top."""
        self._reader = csv.reader(io.StringIO(self._text), delimiter=self._separator, skipinitialspace=True)
        try:
            yield from map(tuple, self._reader)
        except csv.Error as error:
            raise self.error(f"not CSV ({error}); check the quotes") from None

    @property
    def line(self) -> int:
        """The line last read."""
        return self._reader.line_num

    def error(self, message: str, row: Row | None = None) -> InputError:
        """An error at the first line below the header that holds `row`, or else at the line last read."""
        if row is not None:
            for other in self.rows():
                if other == row and self.line > self.header_line:
                    break
        return InputError(message, self.name, self.line)

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.name}: {message}", CrftagWarning, stacklevel=4)


def _is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def _whole_number(cell: str) -> int | None:
    """As in 2, or in 2.0 and 2.000e+00, which data frames write for a column that has missing cells."""
    if _NUMBER.fullmatch(cell) and float(cell).is_integer():
        return int(float(cell))
    return None


def _state(network: Network, variable: int, cell: str) -> int:
    """The state that a cell names or numbers, or UNOBSERVED, or _INVALID."""
    cell = cell.strip()
    names = network.state_names.get(variable, ())
    for spelling in str, str.casefold, _whole_number:
        known = [spelling(name) for name in names]
        if spelling(cell) is not None and spelling(cell) in known:
            return known.index(spelling(cell))
    if cell.casefold() in _MISSING:
        return UNOBSERVED
    size = int(network.sizes[variable])
    if size == 2 and not names and cell.casefold() in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell.casefold()]
    number = _whole_number(cell)
    if number is None or number >= size or any(name.isdecimal() for name in names):  # Such names hide the numbers.
        return _INVALID
    return number


def _is_header(network: Network, row: Row, file: _CsvFile) -> bool:
    """Whether the first row is a header: it is no sample, and it names variables or holds only other text."""
    n_variables = len(network.sizes)
    states = [_state(network, variable, cell) for variable, cell in enumerate(row[:n_variables])]
    filled = [cell.strip() for cell in row if cell.strip()]
    counts_up = n_variables > 1 and filled == [str(variable) for variable in range(n_variables)]
    names_variables = all(not cell.isdecimal() and network.find(cell) is not None for cell in filled)
    if _INVALID in states or not _is_blank(row[n_variables:]):
        only_text = all(state < 0 for state in states) and not any(map(_NUMBER.fullmatch, filled))
        return counts_up or names_variables or only_text
    if names_variables:
        raise file.error("this row may be a header or a sample; head the columns x0, x1 and so on, by their variables")
    if counts_up:
        file.warn("the first row is read as a sample; if it is a header, write it as x0,x1,...")
    return False


def _variables_of(network: Network, headings: dict[int, str]) -> dict[int, int]:
    """The variable of each column that is headed by a variable's name or number, or else by x and its number."""
    found = {column: network.find(heading) for column, heading in headings.items()}
    if any(variable is not None for variable in found.values()):
        return {column: variable for column, variable in found.items() if variable is not None}
    n_variables = len(network.sizes)
    numbers = {column: int(x[1]) for column, heading in headings.items() if (x := _X_HEADING.fullmatch(heading))}
    if sorted(numbers.values()) == list(range(1, n_variables + 1)):  # The last of these exists only if x1 is the first.
        return {column: number - 1 for column, number in numbers.items()}
    return {column: number for column, number in numbers.items() if number < n_variables}


def _columns(network: Network, header: Row, file: _CsvFile) -> dict[int, int]:
    """Each variable's column. A column with no heading, such as a data frame's index, is no variable's."""
    n_variables = len(network.sizes)
    headings = {column: cell.strip() for column, cell in enumerate(header) if cell.strip()}
    variables = _variables_of(network, headings)
    columns = {variable: column for column, variable in variables.items()}
    if len(columns) < len(variables):
        raise file.error("two columns are headed by the same variable; remove or rename one")
    unknown = [heading for column, heading in headings.items() if column not in variables]
    if not unknown:
        return columns
    if len(columns) == n_variables:
        file.warn(f"ignoring {len(unknown)} column(s) that name no variable, such as {quote(unknown[0])}")
        return columns
    if len(headings) == n_variables and not network.names:
        file.warn(f"the network names no variables, so the columns are taken as variables 0 to {n_variables - 1}")
        return dict(enumerate(headings))
    remedy = f"head the columns with its variables' names, or x0 to x{n_variables - 1}; {_TABLE_ONLY}"
    raise file.error(f"the heading {quote(unknown[0])} is no variable of the network; {remedy}")


def _check_widths(rows: list[Row], columns: dict[int, int], width: int, file: _CsvFile) -> None:
    """Refuse a row that ends before some variable's column, or has a cell that belongs to no column."""
    needed = max(columns.values()) + 1
    for row in rows:
        if len(row) < needed or not _is_blank(row[width:]):
            remedy = f"leave a cell empty if it is missing; {_TABLE_ONLY}"
            raise file.error(f"expected {width} cells, not {len(row)}; {remedy}", row)


def _states(network: Network, rows: list[Row], columns: dict[int, int], file: _CsvFile) -> Longs:
    """[row, variable]: the state that the row gives the variable, or UNOBSERVED."""
    n_variables = len(network.sizes)
    limits.require_memory(_BYTES_PER_CELL * len(rows) * n_variables, f"reading {file.name}", "use fewer samples")
    states = np.full((len(rows), n_variables), UNOBSERVED, np.int64)
    cells = list(zip(*rows))  # [column][row]
    for variable, column in columns.items():
        known = {cell: _state(network, variable, cell) for cell in set(cells[column])}
        states[:, variable] = np.fromiter(map(known.__getitem__, cells[column]), np.int64, len(rows))
    invalid = np.argwhere(states == _INVALID)
    if len(invalid):
        index, variable = invalid[0].tolist()
        row = rows[index]
        column = columns[variable]
        choices = ", ".join(network.state_names.get(variable, ())[:_STATES_LISTED])
        choices = choices or f"0 to {network.sizes[variable] - 1}"
        found = f"{quote(row[column])} in column {column + 1} is no state of variable {variable}"
        raise file.error(f"{found}; use {choices}, or an empty cell if it is missing", row)
    return states


def read_samples(path: StrPath, network: Network, encoding: str = "utf-8") -> Samples:
    """The distinct rows of a table with a column for each variable, and perhaps a header."""
    n_variables = len(network.sizes)
    file = _CsvFile(parsable_text(path, encoding), display_name(path), n_variables)
    later_rows = file.rows()
    first = next((row for row in later_rows if not _is_blank(row)), ())
    tally = Counter[Row]()
    if first and _is_header(network, first, file):
        file.header_line = file.line
        columns = _columns(network, first, file)
        headings = tuple((variable, first[column].strip()) for variable, column in columns.items())
        width = len(first)
    else:
        columns = {variable: variable for variable in range(n_variables)}
        headings = ()
        width = n_variables
        tally[first] = 1
    tally.update(later_rows)
    rows = [row for row in tally if not _is_blank(row)]
    if not rows or not columns:
        raise InputError("there are no samples; give a row of states for each", file.name)
    _check_widths(rows, columns, width, file)
    for column in sorted(set(range(1, width)).difference(columns.values())):  # The first may be a data frame's index.
        if not first[column].strip() and not all(_is_blank(row[column : column + 1]) for row in rows):
            message = f"column {column + 1} has no heading; head it, or remove it; {_TABLE_ONLY}"
            raise InputError(message, file.name, file.header_line)

    states = _states(network, rows, columns, file)
    observed = states != UNOBSERVED
    kept = np.flatnonzero(observed.any(axis=1))
    if not len(kept):
        raise InputError("every cell is missing; give a row of states for each sample", file.name)
    hidden = np.flatnonzero(~observed.any(axis=0))
    if len(hidden):
        file.warn(f"{len(hidden)} variable(s), such as {hidden[0]}, are never observed, and are learnt as hidden")
    counts = np.array([tally[row] for row in rows], np.float64)
    return Samples(states[kept], counts[kept], headings, lambda message, k: file.error(message, rows[kept[k]]))
