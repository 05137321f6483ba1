"""The rules for splitting raw text that differ from one model to another. The defaults are those of English."""

from collections.abc import Mapping
from typing import Any, NamedTuple

HYPHEN_RULES = ("between names", "never", "always")
"""Where a hyphen splits a word."""
LONGEST_LISTED = 24  # In characters. The tokenizer, which looks up no longer word, has its own copy.

_ABBREVIATIONS = """
    Mr Mrs Ms Messrs Dr Prof Rev Fr Hon Jr Sr Sra Srta Dra Mme Mlle Esq Pres Gov Sen Sens Rep Reps Amb Supt Insp Det
    Gen Col Lt Maj Capt Cmdr Adm Brig Sgt Cpl Pvt Inc Corp Co Cos Ltd Bros Pty Assn Dept Univ Inst Mfg Intl
    St Ste Mt Ft Ave Blvd Rd Hwy Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec No Nos Vol Fig Sec Ch Rs
    Ala Ariz Calif Colo Conn Fla Ga Ill Ind Kan Ky Md Mich Minn Neb Nev Okla Tenn Va Vt Wis Wyo
"""
_SMALL_ABBREVIATIONS = "etc vs v c ca cf al approx pp vol inc corp ltd mr mrs dr jr st"
USUAL_ABBREVIATIONS = frozenset(f"{_ABBREVIATIONS} {_ABBREVIATIONS.upper()} {_SMALL_ABBREVIATIONS}".split())


class TokenRules(NamedTuple):
    """How a model's training data was split. A list of words is one string, with spaces between them."""

    abbreviations: str = ""  # These keep their period, as initials and USUAL_ABBREVIATIONS do.
    bare_abbreviations: str = ""  # Their period is a token of its own, but ends no sentence.
    mostly_words: str = ""  # These abbreviations are more often words, so a period that ends a sentence is apart.
    plain_words: str = ""  # These are not abbreviations, though they are among the usual ones.
    starters: str = ""  # Like The, these begin a sentence even after an abbreviation.
    elisions: str = ""  # With their apostrophe, these are split from the next word: l, qu.
    ordinals: bool = False  # A number of one or two digits keeps its period.
    clitics: bool = True  # 's, n't and their like are split off.
    hyphens: str = HYPHEN_RULES[0]
    joining_marks: str = ""  # Between letters or digits, these are part of the word: km/h.
    signs: str = ""  # Before a number, these are part of it: -3, '92.
    hashtags: bool = True  # Before a letter, # is part of the word.
    runs_on: bool = False  # Before a word in lower case, any word keeps its period.
    unfolded: str = "‘’“”"  # The model knows these characters as they are, so folding leaves them.

    def settings(self) -> dict[str, Any]:
        """The rules that are not the defaults, as a JSON object."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}

    @classmethod
    def restore(cls, settings: Mapping[str, Any]) -> "TokenRules":
        """The rules that a model file describes. Raises ValueError if they are not valid."""
        for name, value in settings.items():
            if name not in cls._fields or type(value) is not type(cls._field_defaults[name]):
                raise ValueError("its rules for raw text have an unknown setting")
        self = cls(**settings)
        words = " ".join(value for value in self._replace(unfolded="") if isinstance(value, str)).split()
        if self.hyphens not in HYPHEN_RULES or max(map(len, words)) > LONGEST_LISTED:
            raise ValueError("impossible rules for raw text")
        return self


USUAL_RULES = TokenRules()
