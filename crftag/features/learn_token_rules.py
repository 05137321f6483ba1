"""Learn from training data how its text was split.

Each rule is a vote. Where the text had "Avda.", the data shows either one token or two, and the commoner form wins.
Where it shows neither, the usual rule stands.
"""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.features.folding import APOSTROPHES, INVISIBLE, fold
from crftag.features.token_rules import HYPHEN_RULES, LONGEST_LISTED, USUAL_ABBREVIATIONS, TokenRules
from crftag.kernels.arrays import Flags, Ints, Longs
from crftag.kernels.text.interning import Strings

_MOST_TOKENS = 500_000  # So many settle the rules, and later ones are not looked at.
_MOST_WORDS = 2000  # In a list. The commonest are kept.
_LONGEST_BARE = 4  # Letters of an abbreviation that is known only by the period token after it.
_NEARLY_ALWAYS = 0.8
_RARE = 1 / 5000  # A character in a smaller share of the tokens is a stray, which the model has not learnt.
_SPACED = 3  # A mark that had spaces around it looks split, so splits must outnumber whole words by this factor.
_SLIPS = 2  # So many tokens of a kind may be mistakes, and make no rule.
_JOINING_MARKS = "/+·"
_SIGNS = f"+-−{APOSTROPHES}"
_FEW_COMPOUNDS = 0.02  # Up to this share of hyphenated words may be like London-based or NATO-Russia by a slip.
_SHORT_ELISIONS = "c d j l m n s t qu"  # Data with one of these may be too small to show the others.
_CLITIC = r"(?i)(n't|'(s|d|m|re|ve|ll))$"
_APOSTROPHE_IN_WORD = f"[{APOSTROPHES}]"


class TokenSample:
    """The first tokens of some training data, as numbers."""

    def __init__(self) -> None:
        self._words = Alphabet()
        self._numbers: list[Ints] = []
        self._are_last: list[Flags] = []
        self._size = 0

    def add(self, words: Strings, sequence_starts: Longs) -> None:
        n_taken = min(len(words.starts), _MOST_TOKENS - self._size)
        if not n_taken:
            return
        are_last = np.zeros(len(words.starts), bool)
        are_last[sequence_starts[1:] - 1] = True
        self._numbers.append(self._words.add(Strings(words.data, words.starts[:n_taken], words.ends[:n_taken])))
        self._are_last.append(are_last[:n_taken])
        self._size += n_taken

    def rules(self) -> TokenRules:
        """How the sample was split."""
        if not self._size:
            return TokenRules()
        counts = _Counts(self._words, np.concatenate(self._numbers), np.concatenate(self._are_last))
        return TokenRules(
            abbreviations=_listed(counts, _abbreviations(counts)),
            bare_abbreviations=_listed(counts, _bare_abbreviations(counts)),
            mostly_words=_listed(counts, _mostly_words(counts)),
            plain_words=_listed(counts, _plain_words(counts)),
            starters=_listed(counts, _starters(counts)),
            elisions=_listed(counts, _elisions(counts)),
            ordinals=_has_ordinals(counts),
            clitics=_splits_clitics(counts),
            hyphens=_hyphens(counts),
            joining_marks=_joining_marks(counts),
            signs=_signs(counts),
            hashtags=_keeps_hashtags(counts),
            runs_on=_runs_on(counts),
            unfolded=_unfolded(counts),
        )


class _Counts:
    """How often each word stands in the places that tell how text was split."""

    def __init__(self, alphabet: Alphabet, numbers: Ints, are_last: Flags) -> None:
        self._words = np.array(alphabet.to_list(), object)
        self._alphabet = alphabet
        self._numbers = numbers
        self._are_last = are_last
        (period,) = alphabet.find(pack(["."]))
        goes_on = ~are_last[:-1]
        self.anywhere = self._counted(numbers)
        self.first = self._counted(numbers[np.append(True, are_last[:-1])])
        inner = self._counted(numbers[:-1][goes_on & (numbers[1:] != period)])
        self.with_period = Counter({word[:-1]: n for word, n in inner.items() if word.endswith(".")})
        """Without the period. One that ends a sequence shows nothing."""
        before_period = goes_on & (numbers[1:] == period)
        self.before_period = self._counted(numbers[:-1][before_period])
        self.before_inner_period = self._counted(numbers[:-1][before_period & ~are_last[1:]])
        starts_lower = np.array([word[:1].islower() for word in self._words])
        self.before_lower_case = self._counted(numbers[:-1][starts_lower[numbers[1:]]])
        """Also across the end of a sequence."""
        self.with_apostrophe: Counter[str] = Counter()
        """In lower case, with a plain apostrophe."""
        for word in filter(re.compile(_APOSTROPHE_IN_WORD).search, self.anywhere):
            self.with_apostrophe[re.sub(_APOSTROPHE_IN_WORD, "'", word).lower()] += self.anywhere[word]

    def around(self, mark: str) -> list[tuple[str, str]]:
        """The words on each side of each token that is this mark, within a sequence."""
        (number,) = self._alphabet.find(pack([mark]))
        before = np.flatnonzero((self._numbers[1:-1] == number) & ~self._are_last[:-2] & ~self._are_last[1:-1])
        return list(zip(self._words[self._numbers[before]], self._words[self._numbers[before + 2]]))

    def _counted(self, numbers: Ints) -> Counter[str]:
        counts = np.bincount(numbers)
        present = np.flatnonzero(counts)
        return Counter(dict(zip(self._words[present].tolist(), counts[present].tolist())))


def _listed(counts: _Counts, words: Iterable[str]) -> str:
    usable = sorted(word for word in set(words) if word.split() == [word] and len(word) <= LONGEST_LISTED)
    usable.sort(key=lambda word: counts.anywhere[word] + counts.with_period[word], reverse=True)
    return " ".join(sorted(usable[:_MOST_WORDS]))


def _abbreviations(counts: _Counts) -> list[str]:
    words = [word for word, n in counts.with_period.items() if word[:1].isalpha() and n > counts.before_period[word]]
    capitalised = [word.capitalize() for word in words if word.islower()]  # As at the start of a sentence.
    return words + [word for word in capitalised if not counts.anywhere[word]]


def _is_usual(word: str) -> bool:
    return word in USUAL_ABBREVIATIONS or (len(word) == 1 and word.isupper())


def _bare_abbreviations(counts: _Counts) -> list[str]:
    def is_bare(word: str, n: int) -> bool:
        if n <= counts.with_period[word]:
            return False
        if _is_usual(word):
            return 2 * n > counts.before_period[word]
        return word.isalpha() and len(word) <= _LONGEST_BARE and n > max(1, _NEARLY_ALWAYS * counts.anywhere[word])

    return [word for word, n in counts.before_inner_period.items() if is_bare(word, n)]


def _plain_words(counts: _Counts) -> list[str]:
    """Only those that are words in their own right: "Inc ." at the end of a sentence says nothing of "Inc." within."""
    return [
        word
        for word in USUAL_ABBREVIATIONS
        if not counts.with_period[word]
        and 0 < counts.before_period[word] < (1 - _NEARLY_ALWAYS) * counts.anywhere[word]
    ]


def _starters(counts: _Counts) -> list[str]:
    """Common words that have a capital only at the start of a sequence."""
    return [
        word
        for word, n in counts.first.items()
        if word.istitle() and n > max(1, _NEARLY_ALWAYS * counts.anywhere[word]) and counts.anywhere[word.lower()]
    ]


def _mostly_words(counts: _Counts) -> list[str]:
    """Such as the German Art, which is a noun and also stands for Artikel."""
    rarer_with_period = (word for word in _abbreviations(counts) if counts.with_period[word] < counts.anywhere[word])
    return [word for word in rarer_with_period if not _is_usual(word)]


def _runs_on(counts: _Counts) -> bool:
    """Whether a period before lower case is mostly part of a word. Only rare words tell of those that no list has."""
    rare = (word for word, n in counts.with_period.items() if n == 1 and word.isalpha())
    n_kept = sum(counts.before_lower_case[f"{word}."] for word in rare)
    return n_kept > max(counts.before_lower_case["."], _SLIPS)


def _is_kept_whole(n_whole: int, n_apart: int) -> bool:
    return n_whole > _SLIPS and n_apart <= _SPACED * n_whole


def _joining_marks(counts: _Counts) -> str:
    def joins(mark: str) -> bool:
        sides = ((word.split(mark), n) for word, n in counts.anywhere.items() if mark in word)
        n_whole = sum(n for (left, right, *_), n in sides if left.isalpha() and right.isalpha())
        return _is_kept_whole(n_whole, sum(left.isalpha() and right.isalpha() for left, right in counts.around(mark)))

    return " ".join(filter(joins, _JOINING_MARKS))


def _signs(counts: _Counts) -> str:
    before_digit: Counter[str] = Counter()
    for word, n in counts.anywhere.items():
        if word[1:2].isdecimal():
            before_digit[word[0]] += n

    def is_sign(mark: str) -> bool:
        return _is_kept_whole(before_digit[mark], sum(right[:1].isdecimal() for _, right in counts.around(mark)))

    return " ".join(filter(is_sign, _SIGNS))


def _keeps_hashtags(counts: _Counts) -> bool:
    n_whole = sum(n for word, n in counts.anywhere.items() if word.startswith("#") and word[1:2].isalpha())
    n_apart = sum(right[:1].isalpha() for _, right in counts.around("#"))
    return n_apart <= max(n_whole, _SLIPS)


def _elisions(counts: _Counts) -> list[str]:
    apart: Counter[str] = Counter()
    whole: Counter[str] = Counter()
    for word, n in counts.with_apostrophe.items():
        head, _, tail = word.partition("'")
        if head.isalpha():
            (whole if tail else apart)[head] += n
    elisions = [head for head, n in apart.items() if n > whole[head]]
    short = _SHORT_ELISIONS.split()
    if set(short) & set(elisions):
        elisions += [head for head in short if not whole[head]]
    return elisions


def _has_ordinals(counts: _Counts) -> bool:
    def of_short_numbers(counter: Counter[str]) -> int:
        return sum(n for word, n in counter.items() if len(word) <= 2 and word.isdecimal())

    return of_short_numbers(counts.with_period) > of_short_numbers(counts.before_period)


def _splits_clitics(counts: _Counts) -> bool:
    votes = 0
    for word, n in counts.with_apostrophe.items():
        if found := re.search(_CLITIC, word):
            votes += n if found.start() == 0 else -n
    return votes >= 0


def _case(word: str) -> str:
    if word.islower():
        return "lower"
    return "capitals" if word.isupper() else "mixed"


def _hyphens(counts: _Counts) -> str:
    between_names, never, always = HYPHEN_RULES
    whole: Counter[bool] = Counter()  # By whether the two sides differ in case, as where the usual rule splits.
    for word in counts.anywhere:
        if "-" in word:
            left, right, *_ = word.split("-")
            if left.isalpha() and right.isalpha():
                differ = min(len(left), len(right)) > 2 and _case(left) != _case(right)
                whole[differ] += counts.anywhere[word]
    apart = sum((left + right).isalpha() and left.islower() == right.islower() for left, right in counts.around("-"))
    if apart > _SPACED * (whole[False] + 1):
        return always
    return never if whole[True] > _FEW_COMPOUNDS * whole.total() else between_names


def _unfolded(counts: _Counts) -> str:
    """The characters that folding would change, and that the data often has."""
    holders: Counter[str] = Counter()
    for word, n in counts.anywhere.items():
        if (not word.isascii() or "&" in word or "`" in word) and (plain := fold(word)) != word:
            holders.update(dict.fromkeys(_changed(word, plain), n))
    least = _RARE * counts.anywhere.total()
    return "".join(sorted(character for character, n in holders.items() if n > least))


def _changed(word: str, plain: str) -> set[str]:
    """An ampersand stands for the character references."""
    return {c for c in word if c in INVISIBLE or fold(c) != c or (c == "&" and word.count(";") > plain.count(";"))}
