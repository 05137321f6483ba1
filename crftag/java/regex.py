"""Java's regular expressions, which the options `forbidden` and `allowed` take, rewritten as Python's.

The texts to match are known beforehand, so a character class becomes the list of their characters that it holds.
That covers Java's nested classes, intersections and Unicode properties, which Python lacks. For example,
`[a-z&&[^b]]` becomes `[\\nac]` for texts made of "a", "b" and "c". The syntax is that of `java.util.regex.Pattern`.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)  # Other escapes match too, so that `\\Q` starts nothing.
_TOKEN = re.compile(
    r"\\(?:[pPxN]\{[^}]*\}|[pPc].|k<\w+>|x..|u....|0(?:[0-3][0-7]{2}|[0-7]{1,2})|.)"  # An escape.
    r"|\(\?(?:<[a-zA-Z]\w*>|[a-zA-Z]*(?:-[a-zA-Z]*)?[:)])"  # The start of a named group, or flags.
    r"|.",
    re.DOTALL,
)
_CLASS_TOKEN = re.compile(r"&&|(?=\\)(?:" + _TOKEN.pattern + ")|.", re.DOTALL)
_RANGE_END = re.compile(r"-[^\[\]]")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_ASCII_CLASSES = {
    "Lower": string.ascii_lowercase,
    "Upper": string.ascii_uppercase,
    "ASCII": "".join(map(chr, range(128))),
    "Alpha": string.ascii_letters,
    "Digit": string.digits,
    "Alnum": string.ascii_letters + string.digits,
    "Punct": string.punctuation,
    "Graph": "".join(map(chr, range(33, 127))),
    "Print": "".join(map(chr, range(32, 127))),
    "Blank": " \t",
    "Cntrl": "".join(map(chr, [*range(32), 127])),
    "XDigit": string.hexdigits,
    "Space": string.whitespace,
}
_SHORTHANDS = {
    "d": string.digits,
    "s": string.whitespace,
    "w": string.ascii_letters + string.digits + "_",
    "h": " \t\xa0\u1680\u180e\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
    "v": "\n\v\f\r\x85\u2028\u2029",
}
_CATEGORIES = {
    "Alphabetic": "L",
    "Letter": "L",
    "Lowercase": "Ll",
    "Uppercase": "Lu",
    "Digit": "Nd",
    "Punctuation": "P",
    "javaLetter": "L",
    "javaLowerCase": "Ll",
    "javaUpperCase": "Lu",
    "javaDigit": "Nd",
}
_CATEGORY = re.compile("L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfson]?")


def _property(name: str) -> Callable[[str], bool]:
    if name in _ASCII_CLASSES:
        return _ASCII_CLASSES[name].__contains__
    short = re.sub("^(Is|gc=|general_category=)", "", name)
    if not _CATEGORY.fullmatch(category := _CATEGORIES.get(short, short)):
        raise ValueError(f"the property {name} is not supported")
    return lambda character: unicodedata.category(character).startswith(category)


def _character(token: str) -> str | None:
    """The one character that a token stands for, if it stands for one."""
    if len(token) == 1:
        return token
    kind = token[1]
    rest = token[2:].strip("{}")
    if rest and kind in "xu":
        return chr(int(rest, 16))
    if rest and kind == "0":
        return chr(int(rest, 8))
    if rest and kind == "c":
        return chr(ord(rest) ^ ord("@"))  # Control-A is 1.
    if rest and kind == "N":
        return unicodedata.lookup(rest)
    if kind.isascii() and kind.isalnum():
        return _CONTROLS.get(kind)
    return kind


def _listing(characters: Iterable[str], negated: bool = False) -> str:
    # No text holds a line feed, so it keeps an empty list valid.
    members = r"\n" + "".join(map(re.escape, sorted(characters)))
    return f"[^{members}]" if negated else f"[{members}]"


def _spelt_out(quoted: re.Match[str]) -> str:
    """The text between `\\Q` and `\\E` as escapes, one for each character."""
    if quoted[1] is None:
        return quoted[0]
    return "".join(rf"\x{{{ord(character):x}}}" for character in quoted[1])


class _Translator:
    def __init__(self, pattern: str, characters: set[str]) -> None:
        self._pattern = _QUOTED.sub(_spelt_out, pattern)
        self._at = 0
        self._all = characters | set("".join(characters).swapcase())  # Under `(?i)`, either case may be listed.

    def _next(self, tokens: re.Pattern[str]) -> str:
        """Take the next token, which is empty at the end."""
        found = tokens.match(self._pattern, self._at)
        if found is None:
            return ""
        self._at = found.end()
        return found[0]

    def _members(self, token: str) -> set[str] | None:
        """The characters of an escape such as `\\d`, or None if the token is not one."""
        if token[1:2].lower() == "p":
            members = set(filter(_property(token[2:].strip("{}")), self._all))
        elif token[1:].lower() in _SHORTHANDS:
            members = self._all & set(_SHORTHANDS[token[1].lower()])
        else:
            return None
        return self._all - members if token[1].isupper() else members

    def _class(self) -> tuple[set[str], bool]:
        """The members of the class whose `[` has been read, and whether it is negated."""
        negated = self._pattern.startswith("^", self._at)
        if negated:
            self._at += 1
        start = self._at
        members = set(self._all)  # What the parts before the last `&&` have in common.
        union: set[str] = set()  # The part since then.
        while (token := self._next(_CLASS_TOKEN)) != "]" or self._at == start + 1:  # A first `]` stands for itself.
            if not token:
                raise ValueError("a character class is not closed")
            if token == "[":
                inner, inverse = self._class()
                union |= self._all - inner if inverse else inner
            elif token == "&&":
                members &= union
                union = set()
            elif (escaped := self._members(token)) is not None:
                union |= escaped
            else:
                low = high = _character(token)
                if _RANGE_END.match(self._pattern, self._at):
                    self._at += 1
                    high = _character(self._next(_CLASS_TOKEN))
                if low is None or high is None or high < low:
                    raise ValueError(f"a character class is malformed at {token}")
                union |= {character for character in self._all if low <= character <= high}
        return members & union, negated

    def _escape(self, token: str) -> str:
        if (members := self._members(token)) is not None:
            return _listing(members)
        if (character := _character(token)) is not None:
            return re.escape(character)
        if token.startswith(r"\k<"):
            return f"(?P={token[3:-1]})"
        return {r"\z": r"\Z", r"\G": r"\A", r"\R": _listing(_SHORTHANDS["v"])}.get(token, token)

    def translate(self) -> str:
        """A flag such as `(?i)` lasts to the end of its group, so it becomes a group within each alternative."""
        pieces = []
        switches: list[list[str]] = [[]]  # For each open group, the starts of the groups that stand for its flags.
        while token := self._next(_TOKEN):
            if token == "[":
                pieces.append(_listing(*self._class()))
            elif token[0] == "\\" and len(token) > 1:
                pieces.append(self._escape(token))
            elif token == "|":
                pieces += [")" * len(switches[-1]), "|", *switches[-1]]
            elif token == ")":
                if len(switches) == 1:
                    raise ValueError("a ')' has no '('")
                pieces.append(")" * (len(switches.pop()) + 1))
            elif token[0] != "(":
                pieces.append(token)
            elif token.startswith("(?<") or token == "(":
                pieces.append(token.replace("?<", "?P<"))
                switches.append([])
            else:
                if "U" in token:
                    raise ValueError("the flag U is not supported")
                flags = token[2:-1].replace("d", "").rstrip("-")  # Python always behaves as Java does with d.
                pieces.append(f"(?{flags}:")
                if token.endswith(")"):
                    switches[-1].append(pieces[-1])
                else:
                    switches.append([])
        return "".join(pieces) + ")" * len(switches[-1])


def compile_java(pattern: str, characters: set[str]) -> re.Pattern[str]:
    """A Java pattern, for texts made of `characters`. Raises ValueError, with the cause, if it is not valid."""
    try:
        return re.compile(_Translator(pattern, characters).translate(), re.ASCII)
    except re.error as error:
        raise ValueError(error.msg) from None
    except (OverflowError, RecursionError, KeyError, TypeError):
        raise ValueError("a count, a character or the nesting is out of range") from None
