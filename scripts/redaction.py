"""Measure what `redact --types PER` leaves exposed, and how much it hides, on documents that a model has not seen.

python scripts/redaction.py CORPORA                                       # The figures of docs/redaction.md.
python scripts/redaction.py CORPORA --model M --corpus NAME --threshold 0.05 --threshold 0.1   # To choose one.

CORPORA and the names of its corpora are those of scripts/english.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np

import crftag
from crftag.kernels.arrays import Flags
from crftag.ner.names import THRESHOLD

sys.path.append(str(Path(__file__).parent / "english"))

from documents import UNKNOWN, Document
from labelled import LABELLED, TEST, read_labelled

_MASK = "█"


def _covered(text: str, spans: list[tuple[int, int]]) -> Flags:
    covered = np.zeros(len(text), bool)
    for start, end in spans:
        covered[start:end] = True
    return covered


def _by_ner(tagger: crftag.Tagger, text: str) -> Flags:
    return _covered(text, [(entity.start, entity.end) for entity in tagger.entities(text, types=["PER"])])


def _by_redact(tagger: crftag.Tagger, threshold: float, text: str) -> Flags:
    masked = tagger.redact(text, types=["PER"], mask=_MASK, threshold=threshold)
    return np.array([character == _MASK for character in masked], bool)


def _figures(documents: list[Document], hide: Callable[[str], Flags]) -> str:
    """A mention is exposed if any letter of it is left. Stretches whose labels are unknown are not counted."""
    n_mentions = n_exposed = n_letters = n_hidden = 0
    for text, spans in documents:
        letters = np.array([character.isalpha() for character in text], bool)
        letters &= ~_covered(text, [(span.start, span.end) for span in spans if span.type == UNKNOWN])
        hidden = hide(text) & letters
        n_hidden += hidden.sum()
        for mention in (slice(span.start, span.end) for span in spans if span.type == "PER"):
            n_mentions += 1
            n_letters += letters[mention].sum()
            n_exposed += hidden[mention].sum() < letters[mention].sum()
    return f"{n_mentions:,} | {n_exposed / n_mentions:.1%} | {n_hidden / n_letters:.2f}"


@click.command(help=__doc__)
@click.argument("folder", metavar="CORPORA", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", type=click.Path(exists=True), help="Default: the bundled one.")
@click.option("--corpus", "corpora", type=click.Choice(list(LABELLED)), multiple=True, default=["gum-news", TEST])
@click.option("--threshold", "thresholds", type=float, multiple=True, default=[THRESHOLD])
def main(folder: Path, model: str | None, corpora: tuple[str, ...], thresholds: tuple[float, ...]) -> None:
    tagger = crftag.load(model)
    print("| Corpus | Method | Person mentions | Partly exposed | Letters hidden, for each of theirs |")
    print("|---|---|---|---|---|")
    for corpus in corpora:
        documents = read_labelled(folder, corpus)
        print(f"| {corpus} | ner | {_figures(documents, partial(_by_ner, tagger))} |")
        for threshold in thresholds:
            print(
                f"| {corpus} | redact at {threshold} | {_figures(documents, partial(_by_redact, tagger, threshold))} |"
            )


if __name__ == "__main__":
    main()
