"""What the model knows of words before training: a short vector for each.

A network turns all that `lexis` has of a word into its vector. It is trained beneath a small tagger, which is then
thrown away. That gives a linear model the use of a thousand dimensions, at the price of 32 bytes a word.
"""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from documents import UNKNOWN
from lexis import Lexis
from tokens import Story
from torch import Tensor, nn

N_DIMENSIONS = 32
"""The last says whether the word is known."""

# These fill the room that the model's file has.
_COMMON_WORDS = 90_000
_RARE_NAMES = 190_000

_REACH = 3  # Words that the tagger sees on either side.
_ENCODER_UNITS = 256
_TAGGER_UNITS = 64
_CLUE_DIMENSIONS = 32
_VECTOR_SCALE = 4.0
_DROPOUT = 0.3
_PASSES = 2
_RATE = 2e-3
_WEIGHT_DECAY = 0.1
_RUN = 86  # Tokens in a row that a step learns from,
_RUNS = 48  # and the number of such runs.
_NO_LABEL = -1
_NO_WORD = -1
_SENTENCE_END = "<sentence>"
_STORY_END = "<story>"


def _shape(word: str) -> str:
    kinds = "".join("X" if c.isupper() else "x" if c.islower() else "0" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1+", r"\1\1", kinds) + (str(min(len(word), 6)) if word.isupper() else "")


# What the CRF will see besides vectors, and how many values each has. With these, the vectors need not repeat it.
_CLUES: list[tuple[Callable[[str], str], int]] = [
    (str.lower, 3000),
    (_shape, 300),
    (lambda word: word.lower()[-3:], 1500),
]


class _Stream(NamedTuple):
    """All the text, with marks between sentences and stories. Each tensor starts with [token]."""

    words: Tensor  # Rows of the lexis, or _NO_WORD.
    is_capitalised: Tensor
    clues: Tensor  # [token, clue]: its value, numbered among those of all. 0 is any rare one.
    labels: Tensor


def _stream(stories: list[Story], lexis: Lexis) -> _Stream:
    tokens: list[tuple[str, str]] = []
    for story in stories:
        for sentence in story:
            tokens += [*sentence, (_SENTENCE_END, UNKNOWN)]
        tokens += [(_STORY_END, UNKNOWN)] * (_REACH - 1)
    counts = Counter(word for word, _ in tokens)
    clues = []
    first = 1
    for clue, n_values in _CLUES:
        of_value: Counter[str] = Counter()
        for word, count in counts.items():
            of_value[clue(word)] += count
        numbers = {value: number for number, (value, _) in enumerate(of_value.most_common(n_values), first)}
        clues.append([numbers.get(clue(word), 0) for word in counts])
        first += n_values

    rows = {word: row for row, word in enumerate(lexis.words)}
    distinct = {word: number for number, word in enumerate(counts)}
    of_tokens = torch.tensor([distinct[word] for word, _ in tokens])
    labels = {label: number for number, label in enumerate(sorted({label for _, label in tokens} - {UNKNOWN}))}
    return _Stream(
        words=torch.tensor([rows.get(word.lower(), _NO_WORD) for word in counts])[of_tokens],
        is_capitalised=torch.tensor([word[0].isupper() for word in counts])[of_tokens],
        clues=torch.tensor(clues).T[of_tokens],
        labels=torch.tensor([labels.get(label, _NO_LABEL) for _, label in tokens]),
    )


def _dropped(values: Tensor) -> Tensor:
    """Dropout, which PyTorch's own does several times more slowly on a CPU."""
    return values * (torch.rand(values.shape) > _DROPOUT) / (1 - _DROPOUT)


def _windows(values: Tensor) -> Tensor:
    """From [run, token, dimension], each token's values beside its neighbours', for those that have all of them."""
    return values.unfold(1, 2 * _REACH + 1, 1).flatten(2)


class _Tagger(nn.Module):
    """A linear part like the CRF's, and one hidden layer beside it."""

    def __init__(self, lexis: Lexis, n_labels: int) -> None:
        super().__init__()
        size = N_DIMENSIONS - 1
        span = 2 * _REACH + 1
        self._inputs = torch.from_numpy(lexis.inputs)
        self._first = nn.Linear(lexis.inputs.shape[1], _ENCODER_UNITS)
        self._second = nn.Linear(_ENCODER_UNITS, size)
        self._clues = nn.Embedding(1 + sum(n_values for _, n_values in _CLUES), _CLUE_DIMENSIONS)
        nn.init.normal_(self._clues.weight, std=0.05)
        self._linear = nn.Linear((span + 1) * size, n_labels)
        self._hidden = nn.Linear(span * (size + _CLUE_DIMENSIONS), _TAGGER_UNITS)
        self._output = nn.Linear(_TAGGER_UNITS, n_labels)

    def vectors(self, words: Tensor, noise: Callable[[Tensor], Tensor] = lambda values: values) -> Tensor:
        units = self._first(noise(self._inputs[words].float())).relu()
        return nn.functional.normalize(self._second(noise(units))) * (words != _NO_WORD)[:, None]

    def forward(self, runs: _Stream) -> Tensor:
        """The loss on some runs of tokens, which have _REACH more on either side."""
        distinct, numbers = runs.words.unique(return_inverse=True)
        vectors = _VECTOR_SCALE * self.vectors(distinct, _dropped)[numbers]
        runs.clues[..., 0] *= torch.rand(runs.words.shape) > _DROPOUT  # The word itself.
        clues = self._clues(runs.clues).sum(dim=2)
        inner = slice(_REACH, -_REACH)
        if_capitalised = (vectors * runs.is_capitalised[..., None])[:, inner]
        scores = self._linear(torch.cat([_windows(vectors), if_capitalised], dim=2))
        scores = scores + self._output(self._hidden(_windows(torch.cat([vectors, clues], dim=2))).relu())
        return nn.functional.cross_entropy(
            scores.flatten(0, 1), runs.labels[:, inner].flatten(), ignore_index=_NO_LABEL
        )


def _trained(stream: _Stream, lexis: Lexis) -> _Tagger:
    torch.manual_seed(0)
    tagger = _Tagger(lexis, int(stream.labels.max()) + 1)
    n_runs = (len(stream.labels) - 2 * _REACH) // _RUN
    batches = [batch for _ in range(_PASSES) for batch in torch.randperm(n_runs).split(_RUNS)]
    optimiser = torch.optim.AdamW(tagger.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, len(batches), pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for batch in batches:
        tokens = batch[:, None] * _RUN + torch.arange(_RUN + 2 * _REACH)
        optimiser.zero_grad()
        tagger(_Stream(*(column[tokens] for column in stream))).backward()
        optimiser.step()
        schedule.step()
    return tagger


def write_vectors(stories: list[Story], lexis: Lexis, path: Path) -> None:
    """In word2vec's binary form. The stories' own words come last, since crftag keeps those wherever they are."""
    torch.set_flush_denormal(True)
    stream = _stream(stories, lexis)
    tagger = _trained(stream, lexis)
    rare_names = _COMMON_WORDS + torch.from_numpy(lexis.is_name[_COMMON_WORDS:]).nonzero()[:_RARE_NAMES, 0]
    kept = torch.cat([torch.arange(_COMMON_WORDS), rare_names])
    kept = kept[torch.isin(kept, stream.words).argsort(stable=True)]
    with torch.no_grad():
        table = tagger.vectors(kept).numpy().astype("<f4")
    entries = (lexis.words[word].encode() + b" " + row.tobytes() + b"\n" for word, row in zip(kept.tolist(), table))
    path.write_bytes(b"%d %d\n" % table.shape + b"".join(entries))
