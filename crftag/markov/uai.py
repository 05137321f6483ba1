"""The UAI formats for networks, evidence and results."""

import gzip
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError, ModelError, quote
from crftag.base.files import StrPath, file_name, replacing
from crftag.base.output_kinds import NETWORK
from crftag.formats.source import display_name, read_text
from crftag.kernels.arrays import Doubles, Longs, offsets_of
from crftag.markov.graph import find_children
from crftag.markov.network import MOST_DIGITS, Network

MOST_STATES = 1 << 24
MOST_IN_SCOPE = 60  # NumPy's arrays have at most 64 axes.

_MOST_ENTRIES = 1 << 40  # Of one table. The products of sizes then fit in 64 bits.
_MOST_COUNT = (1 << 31) - 1
_MOST_EXPONENT = 100_000
_MOST_WEIGHT = 700  # Its exponential, and that of its negative, are still ordinary doubles.

_COMMENT = re.compile(r"#.*")
_NAMES = re.compile(r"^[ \t]*#[ \t]*(\d{1,9})[ \t]+([^{}\n]{1,200})\{([^{}\n]*)\}", re.MULTILINE)
_STATE_BYTES = 64
_ENTRY_BYTES = 16
_ROUNDING = 0.02  # How far from 1 a row of rounded probabilities may sum.


def parsable_text(path: StrPath, encoding: str) -> str:
    """A file's text with plain line ends."""
    return read_text(path, encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


class _Words:
    """The words of a file outside its comments, taken in turn."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.text = _COMMENT.sub("", text)
        self.all = self.text.split()
        self.at = 0

    def error(self, message: str, at: int | None = None) -> InputError:
        """An error on the line of word `at`, by default the last one taken."""
        if at is None:
            at = self.at - 1
        word = next(islice(re.finditer(r"\S+", self.text), max(at, 0), None), None)
        position = word.start() if word else 0
        return InputError(message, self.name, self.text.count("\n", 0, position) + 1)

    def take(self, count: int, what: str) -> list[str]:
        if self.at + count > len(self.all):
            raise self.error(f"the file ends before {what}; it is cut short, or a count is wrong", len(self.all) - 1)
        self.at += count
        return self.all[self.at - count : self.at]

    def integer(self, what: str, low: int = 0, high: int = _MOST_COUNT) -> int:
        (word,) = self.take(1, what)
        if not (word.isdecimal() and len(word) <= MOST_DIGITS and low <= int(word) <= high):
            expected = low if low == high else f"a whole number from {low:,} to {high:,}"
            raise self.error(f"{what} must be {expected}, not {quote(word)}")
        return int(word)

    def finish(self, what: str) -> None:
        if self.at < len(self.all):
            raise self.error(f"{quote(self.all[self.at])} follows {what}; remove it, or correct the counts", self.at)


def _log_potential(word: str) -> float:
    """NaN for what is no potential. The exponent is read apart, so it may lie outside a float's range."""
    digits, marked, exponent = word.lower().partition("e")
    try:
        value = float(digits)
        power = int(exponent) if marked else 0
    except ValueError:
        return math.nan
    if value == 0:
        return -math.inf
    if value < 0 or abs(power) >= _MOST_EXPONENT:
        return math.nan
    return math.log(value) + power * math.log(10)


def _read_tables(words: _Words, lengths: list[int]) -> Doubles:
    first_word = words.at
    entries = []
    for factor, length in enumerate(lengths):
        words.integer(f"the number of entries of factor {factor}, by its variables' sizes,", length, length)
        entries += words.take(length, f"the end of factor {factor}'s table")
    known = {word: _log_potential(word) for word in set(entries)}
    weights = np.fromiter(map(known.__getitem__, entries), np.float64, len(entries))
    valid = weights < np.inf  # NaN is not.
    if not valid.all():
        bad = int(valid.argmin())
        factor = int(np.searchsorted(np.cumsum(lengths), bad, "right"))
        found = f"factor {factor} has the entry {quote(entries[bad])}"
        place = first_word + bad + factor + 1  # Each table so far starts with its length.
        raise words.error(f"{found}; a potential is a number such as 0.25, 0 or more", place)
    words.finish("the last table")
    return weights


def _read_scope(words: _Words, factor: int, sizes: list[int]) -> list[int]:
    arity = words.integer(f"the number of variables of factor {factor}", 0, min(len(sizes), MOST_IN_SCOPE))
    scope = [words.integer(f"a variable of factor {factor}", 0, len(sizes) - 1) for _ in range(arity)]
    if len(set(scope)) < arity:
        raise words.error(f"factor {factor} lists a variable twice; correct its scope")
    if math.prod(sizes[variable] for variable in scope) >= _MOST_ENTRIES:
        raise words.error(f"factor {factor} has over 2^40 entries; split it into smaller factors")
    return scope


def _read_names(text: str, sizes: list[int], file: str) -> tuple[dict[int, str], dict[int, list[str]]]:
    """The names of variables, and of their states. A comment that would name them unclearly names nothing."""
    variables: dict[str, int] = {}
    state_names: dict[int, list[str]] = {}
    unfit = []
    for comment in _NAMES.finditer(text):
        variable = int(comment[1])
        name = comment[2].strip()
        states = [state.strip() for state in comment[3].split(",")]
        fits = variable < len(sizes) and len(states) == len(set(states)) == sizes[variable]
        if fits and name not in variables and variable not in state_names:
            variables[name] = variable
            state_names[variable] = states
        else:
            unfit.append(comment[0].strip())
    if unfit:
        remedy = "give each variable one name of its own, and one for each of its states"
        notice = f"{file}: ignoring the names in {len(unfit)} comment(s), such as {quote(unfit[0])}; {remedy}"
        warnings.warn(notice, CrftagWarning, stacklevel=3)
    return {variable: name for name, variable in variables.items()}, state_names


def _as_bayesian(network: Network, words: _Words, places: list[int]) -> Network:
    """With each child last in its scope, as the format says and not every file does. Scope f is at word `places[f]`."""
    children = find_children(network.scopes)
    for factor in range(len(places)):
        if factor not in children:
            cause = "is on a cycle, repeats a child, or has a parent without a table"
            raise words.error(f"factor {factor} {cause}; correct its scope, or write MARKOV for BAYES", places[factor])
    if orphans := set(range(len(network.sizes))).difference(children.values()):
        raise words.error(f"variable {min(orphans)} has no table; add one, or write MARKOV for BAYES", 0)
    variables = []
    weights = network.weights.copy()
    for factor, scope in enumerate(network.scopes):
        child = children[factor]
        variables += [*(variable for variable in scope if variable != child), child]
        table = np.moveaxis(network.log_table(factor), scope.index(child), -1)
        network.log_table(factor, weights).ravel()[:] = table.ravel()
    return replace(network, variables=np.array(variables, np.int64), weights=weights, bayesian=True)


def _warn_if_unnormalised(network: Network, name: str) -> None:
    for factor, scope in enumerate(network.scopes):
        if (abs(np.logaddexp.reduce(network.log_table(factor), axis=-1)) > _ROUNDING).any():
            message = f"{name}: factor {factor} does not sum to 1 over variable {scope[-1]}; it is used as it stands"
            warnings.warn(message, CrftagWarning, stacklevel=3)
            return


def read_network(path: StrPath, encoding: str = "utf-8", structure: bool = False) -> Network:
    """A MARKOV or BAYES file. A `structure` may lack its tables. Comments like `# 0 rain {no, yes}` give names."""
    text = parsable_text(path, encoding)
    words = _Words(text, display_name(path))
    (kind,) = words.take(1, "the word MARKOV or BAYES")
    if kind.upper() not in ("MARKOV", "BAYES"):
        raise words.error(f"a UAI network starts with MARKOV or BAYES, not {quote(kind)}; check the file's name")
    n_variables = words.integer("the number of variables")
    sizes = [words.integer(f"the size of variable {variable}", 1, MOST_STATES) for variable in range(n_variables)]
    scopes = []
    places = []
    for factor in range(words.integer("the number of factors")):
        places.append(words.at)
        scopes.append(_read_scope(words, factor, sizes))
    lengths = [math.prod(sizes[variable] for variable in scope) for scope in scopes]
    weights = None if structure and words.at == len(words.all) else _read_tables(words, lengths)
    size = _STATE_BYTES * sum(sizes) + _ENTRY_BYTES * sum(lengths)
    limits.require_memory(size, f"{words.name}: the network", "use fewer states")
    names, state_names = _read_names(text, sizes, words.name)
    network = Network(
        sizes=np.array(sizes, np.int64),
        variables=np.fromiter(chain.from_iterable(scopes), np.int64),
        scope_starts=offsets_of(np.fromiter(map(len, scopes), np.int64)),
        weights=np.zeros(sum(lengths)) if weights is None else weights,
        table_starts=offsets_of(np.array(lengths, np.int64)),
        names=names,
        state_names=state_names,
    )
    if kind.upper() == "BAYES":
        network = _as_bayesian(network, words, places)
        if not structure:
            _warn_if_unnormalised(network, words.name)
    return network


def _lists_samples(words: _Words) -> bool:
    """Whether a file is a count above one, then that many lines which are each a whole sample."""
    first, *samples = (line.split() for line in words.text.split("\n") if line.strip())
    if len(samples) < 2 or first != [str(len(samples))]:
        return False
    return all(len(pairs) % 2 == 0 and count == str(len(pairs) // 2) for count, *pairs in samples)


def read_evidence(path: StrPath, network: Network, encoding: str = "utf-8") -> dict[int, int]:
    """A count and that many pairs of variable and state, with or without a sample count of 1 before them."""
    words = _Words(parsable_text(path, encoding), display_name(path))
    if not words.all:
        raise InputError("the file is empty; write 0 in it if nothing is observed", words.name)
    remedy = "give one sample: a count, then that many pairs of variable and state"
    count = words.integer("the number of observed variables")
    if _lists_samples(words):
        raise words.error(f"the file holds {count:,} samples; {remedy}")
    if count == 1 and len(words.all) % 2 == 0:  # A sample has an odd number of words, so the 1 counts samples.
        count = words.integer("the number of observed variables")
    elif len(words.all) != 1 + 2 * count:
        raise words.error(f"the count is {count:,} but {len(words.all) - 1:,} numbers follow; {remedy}")
    evidence: dict[int, int] = {}
    for _ in range(count):
        variable = words.integer("an observed variable", 0, len(network.sizes) - 1)
        state = words.integer(f"the state of variable {variable}", 0, int(network.sizes[variable]) - 1)
        if evidence.setdefault(variable, state) != state:
            raise words.error(f"variable {variable} is observed in two states; keep one")
    words.finish("the last observation")
    return evidence


def _counted(values: Sequence[float] | Doubles | Longs, digits: int = 15) -> str:
    """The number of values, then the values."""
    return " ".join([str(len(values)), *(f"{value:.{digits}g}" for value in np.asarray(values).tolist())])


def _network_lines(network: Network) -> Iterator[str]:
    for variable, states in sorted(network.state_names.items()):
        yield f"# {variable} {network.names[variable]} {{{', '.join(states)}}}"
    yield "BAYES" if network.bayesian else "MARKOV"
    yield _counted(network.sizes).replace(" ", "\n", 1)
    yield str(len(network.scopes))
    yield from map(_counted, network.scopes)
    for factor in range(len(network.scopes)):
        yield "\n" + _counted(network.table(factor).ravel()).replace(" ", "\n", 1)


def format_network(network: Network) -> str:
    if (abs(network.weights[network.weights > -np.inf]) > _MOST_WEIGHT).any():
        raise ModelError(
            f"a weight beyond {_MOST_WEIGHT} either way cannot be written as a potential; rescale its table"
        )
    return "\n".join(_network_lines(network)) + "\n"


def save_network(network: Network, path: StrPath) -> None:
    """Write a UAI file, compressed if its name ends in `.gz`. Only an empty file or another network is replaced."""
    name = file_name(path)
    data = format_network(network).encode()
    if name.lower().endswith(".gz"):
        data = gzip.compress(data, mtime=0)
    with replacing(name, NETWORK) as file:
        file.write(data)


def format_marginals(marginals: Sequence[Doubles]) -> str:
    return "MAR\n" + " ".join([str(len(marginals)), *(_counted(marginal, 8) for marginal in marginals)]) + "\n"


def format_assignment(states: Longs) -> str:
    return f"MPE\n{_counted(states)}\n"


def format_partition(log_z: float) -> str:
    log10_z = round(log_z / math.log(10), 10) + 0.0  # Adding zero turns -0.0 into 0.0.
    return f"PR\n{log10_z:.15g}\n"
