"""Made-up documents in which only a name's first mention shows its type."""

import random
from itertools import chain

LATIN = "abcdefghijklmnop"
SCRIPTS = {"latin": LATIN, "cyrillic": "абвгдежзиклмнопр", "greek": "αβγδεζηθικλμνξοπ", "arabic": "ابتثجحخدذرزسشصضط"}
_CUES = {"PER": "doctor", "LOC": "in"}


def story(rng, letters=LATIN):
    """Sentences of (word, label) pairs."""
    names = {}
    for _ in range(3):
        words = ["".join(rng.choices(letters, k=5)).capitalize() for _ in range(rng.choice([1, 1, 2, 3]))]
        names[tuple(words)] = rng.choice(list(_CUES))

    def mention(name):
        return [(word, f"{'I' if k else 'B'}-{names[name]}") for k, word in enumerate(name)]

    def outside(*words):
        return [(word, "O") for word in words]

    sentences = [outside("see", _CUES[kind]) + mention(name) + outside(".") for name, kind in names.items()]
    for name in rng.choices(list(names), k=5):
        sentences.append(outside("we", "like") + mention(name) + outside(*["it"] * rng.randint(0, 2)))
    return sentences


def stories(seed, count, letters=LATIN):
    rng = random.Random(seed)
    return [story(rng, letters) for _ in range(count)]


def as_lists(documents):
    """The sequences, their labels and their documents, as the API takes them."""
    sentences = list(chain.from_iterable(documents))
    numbers = [number for number, document in enumerate(documents) for _ in document]
    return [[word for word, _ in s] for s in sentences], [[label for _, label in s] for s in sentences], numbers


def as_conll(documents, mark="-DOCSTART-\tO\n\n"):
    def lines(sentence):
        return "".join(f"{word}\t{label}\n" for word, label in sentence) + "\n"

    return "".join(mark + "".join(map(lines, document)) for document in documents).encode()
