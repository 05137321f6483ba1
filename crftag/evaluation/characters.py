"""Score annotated text by characters, so that a span which the tokens cannot express is a miss."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from crftag.annotations.examples import Span
from crftag.annotations.tokens import Characters, ExampleRows
from crftag.base.errors import OptionError
from crftag.containers.alphabet import Alphabet
from crftag.containers.spans import Scheme
from crftag.evaluation.scores import BY_CHARACTERS, STRICT, Counts, Scores
from crftag.evaluation.sources import Compared
from crftag.kernels.text.interning import Strings


def _spans(labels: Strings, part: Compared, characters: Characters | None, known: Scheme) -> set[Span]:
    """The entities that these labels spell. Without `characters`, tokens stand in for them."""
    names = Alphabet(known.labels)
    numbers = names.add(labels)
    scheme = Scheme(names.to_list(), known.outside)
    starts, stops, types = scheme.spans(numbers, part.rows.sequence_starts)
    if characters is not None:
        starts = characters.starts[starts]
        stops = characters.ends[stops - 1]
    return set(map(Span, starts.tolist(), stops.tolist(), (scheme.types[number] for number in types)))


class CharacterTally:
    """Running counts of entities. One is right if its type and its first and last characters are a gold span's."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme  # The model's.
        self._has_characters = False
        self._correct: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._gold: Counter[str] = Counter()

    def counting(self, parts: Iterable[Compared]) -> Iterator[Compared]:
        """The same parts, each counted as it passes."""
        for part in parts:
            characters = part.rows.characters if isinstance(part.rows, ExampleRows) else None
            predicted = _spans(part.predicted, part, characters, self._scheme)
            if characters is None:
                gold = _spans(part.rows.labels, part, None, self._scheme)
            else:
                gold = set(characters.gold)
                self._has_characters = True
            self._correct.update(span.type for span in gold & predicted)
            self._predicted.update(span.type for span in predicted)
            self._gold.update(span.type for span in gold)
            yield part

    def applied_to(self, scores: Scores) -> Scores:
        """The scores by tokens, with these counts of entities. If all the data came as tokens, they stand."""
        if not self._has_characters:
            return scores
        if scores.mode == STRICT:
            raise OptionError("text with spans is scored by characters; leave out `strict` and name no scheme")
        names = sorted(self._gold | self._predicted)
        classes = {name: Counts(self._correct[name], self._predicted[name], self._gold[name]) for name in names}
        return replace(scores, mode=BY_CHARACTERS, scheme=None, classes=classes, runs=None)
