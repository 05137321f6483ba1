"""Find where rules match, among the tokens that one model makes of a text."""

from weakref import WeakKeyDictionary

import numpy as np

from crftag.base.errors import InputError, LimitError, quote, warn
from crftag.containers.alphabet import Alphabet
from crftag.containers.spans import Spans
from crftag.containers.strings import Text
from crftag.features.token_rules import TokenRules
from crftag.kernels.arrays import Flags, Ints, Longs, offsets_of
from crftag.kernels.text.matching import PHRASE_WORDS
from crftag.kernels.text.patterns import Longest
from crftag.ner.passages import Passage
from crftag.ner.phrases import Phrases, no_matches, plain_words
from crftag.ner.rules.files import NO_ENTITY, Rule, Rules
from crftag.ner.rules.patterns import Patterns
from crftag.ner.tokenizer import END_OF_TEXT, tokenize


def types_with(known: tuple[str, ...], rules: Rules) -> tuple[str, ...]:
    """The known types, and then those that the rules bring."""
    if rules.types.keys().isdisjoint(known):
        for rule in rules.rules:
            if rule.phrase in known and rule.type != NO_ENTITY:
                raise InputError(f"starts with the type {rule.phrase}; put the phrase first", rules.name, rule.line)
    by_spelling = {name.casefold(): name for name in (*known, NO_ENTITY)}
    for name, line in rules.types.items():
        if name not in known and (other := by_spelling.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the type {quote(name)} is {other} in another case; spell it so", rules.name, line)
    return tuple(dict.fromkeys([*known, *rules.types]))


class _PhraseRules:
    """The rules that are phrases, split into tokens as the text will be."""

    def __init__(self, rules: Rules, types: Ints, split: str, token_rules: TokenRules) -> None:
        self._name = rules.name
        self._rules = rules.rules  # Not `rules` itself, or its entry in _matchers would keep it alive.
        numbers = np.flatnonzero([rule.pattern is None for rule in rules.rules]).astype(np.int32)
        phrases = [rules.rules[number].phrase for number in numbers.tolist()]
        text = END_OF_TEXT.join([*phrases, ""])
        starts, ends, sentence_starts, *_ = tokenize(text, split, rules=token_rules)
        sizes = np.fromiter(map(len, phrases), np.int64, len(phrases)) + len(END_OF_TEXT)
        bounds = np.searchsorted(starts, offsets_of(sizes))
        self._check(numbers, bounds, sentence_starts)

        vocabulary = plain_words(Text(text).cut(starts, ends))
        self._words = Alphabet()
        as_typed, in_lower_case = (self._words.add(vocabulary.words(lower)) for lower in (False, True))
        words = as_typed.take(vocabulary.numbers)
        capitals_before = offsets_of((as_typed != in_lower_case).take(vocabulary.numbers))
        any_case = (np.diff(capitals_before[bounds]) == 0) & (types[numbers] >= 0)

        def tree(chosen: Flags) -> Phrases:
            return Phrases(words, bounds[:-1][chosen], bounds[1:][chosen], numbers[chosen])

        self._as_typed = tree(np.diff(bounds) > 0)
        self._any_case = tree(any_case & (np.diff(bounds) > 0))
        winners = no_matches(len(words))
        self._as_typed.match(words, bounds, winners)
        is_overruled = types[np.append(winners.rules, 0)[bounds[:-1]]] != types[numbers]
        self._warn(numbers[is_overruled & (np.diff(bounds) > 0)], "has another type on a later line, which wins")

    def _check(self, numbers: Ints, bounds: Longs, sentence_starts: Longs) -> None:
        too_long = numbers[np.diff(bounds) > PHRASE_WORDS]
        if len(too_long):
            line = self._rules[too_long[0]].line
            raise LimitError(f"the phrase has more than {PHRASE_WORDS} tokens; shorten it", self._name, line)
        n_sentences = np.diff(np.searchsorted(sentence_starts, bounds))
        self._warn(numbers[n_sentences != 1], "is not read as part of one sentence, so it cannot match; shorten it")

    def _warn(self, numbers: Ints, problem: str) -> None:
        if len(numbers):
            rule: Rule = self._rules[numbers[0]]
            others = f" (and {len(numbers) - 1:,} more like it)" if len(numbers) > 1 else ""
            message = InputError(f"{quote(rule.phrase)} {problem}{others}", self._name, rule.line)
            warn(message)

    def match(self, passage: Passage, text: Text, found: Longest) -> None:
        starts, ends, sentence_starts, *_ = passage.sentences
        vocabulary = plain_words(text.cut(starts, ends))
        for lower, phrases in ((False, self._as_typed), (True, self._any_case)):
            phrases.match(self._words.find(vocabulary.words(lower)).take(vocabulary.numbers), sentence_starts, found)


class Matcher:
    """Some rules, ready for one way of splitting text. Threads may share it."""

    def __init__(self, rules: Rules, types: tuple[str, ...], split: str, token_rules: TokenRules) -> None:
        type_numbers = {name: number for number, name in enumerate(types)} | {NO_ENTITY: -1}
        self._types = np.array([type_numbers[rule.type] for rule in rules.rules], np.int32)
        patterns = {number: rule.pattern for number, rule in enumerate(rules.rules) if rule.pattern}
        self._patterns = Patterns(patterns) if patterns else None
        has_phrases = len(patterns) < len(rules.rules)
        self._phrases = _PhraseRules(rules, self._types, split, token_rules) if has_phrases else None

    def match(self, passage: Passage, text: Text) -> Spans:
        """The longest matches from left to right. One that is no entity has the type -1."""
        found = no_matches(len(passage.sentences.starts))
        if self._patterns:
            self._patterns.match(passage.text, passage.sentences, found)
        if self._phrases:
            self._phrases.match(passage, text, found)
        candidates = np.flatnonzero(found.stops)
        kept = []
        first_free = 0
        for start, stop in zip(candidates.tolist(), found.stops[candidates].tolist()):
            if start >= first_free:
                kept.append(start)
                first_free = stop
        starts = np.array(kept, np.int64)
        return Spans(starts, found.stops[starts], self._types[found.rules[starts]])


_matchers: WeakKeyDictionary[Rules, dict[object, Matcher]] = WeakKeyDictionary()


def matcher_for(rules: Rules, types: tuple[str, ...], split: str, token_rules: TokenRules) -> Matcher:
    """A matcher that is made once, and kept as long as the rules are."""
    made = _matchers.setdefault(rules, {})
    key = types, split, token_rules
    if key not in made:
        made[key] = Matcher(rules, *key)
    return made[key]
