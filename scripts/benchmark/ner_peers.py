"""The peers of `crftag ner`. Runs as its own process and prints its timings as JSON.

usage: ner_peers.py train COLUMNS MODEL      train CRFsuite on the features of `--features ner`
       ner_peers.py crfsuite TEXT MODEL      tokenize, make features and tag
       ner_peers.py spacy TEXT               en_core_web_sm, with only the part that finds entities

Starting up and loading the model are left out of the time. Paragraphs are set apart by blank lines.
"""

import json
import re
import sys
import time
from functools import cache
from pathlib import Path

TOKEN = re.compile(r"(?:[A-Z]\.)+|\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|d|m|re|ve|ll)\b|\w+(?:[-.&]\w+|[,:/]\d+)*|\S")
SENTENCE_END = re.compile(r"(?<=[^A-Z][.!?])\s+(?![a-z])")
REACH = 6
BEFORE, AFTER = [f"_B{k}" for k in range(-REACH, 0)], [f"_B+{k + 1}" for k in range(REACH)]


def paragraphs(path: str) -> list[str]:
    return [text for text in re.split(r"\n\s*\n", Path(path).read_text("utf-8")) if text.strip()]


@cache
def attributes(word: str) -> tuple[str, str, list[str]]:
    """A word in lower case, its shape, and the features that depend on it alone."""
    lower = word.lower()
    kinds = "".join(
        "X" if c.isupper() else "x" if c.islower() else "a" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    shape, long_shape = re.sub(r"(.)\1+", r"\1", kinds), re.sub(r"((.)\2{3})\2+", r"\1", kinds)
    own = [f"Uword:{word}", f"Ulower:{lower}", f"Ushape:{shape}", f"Ulongshape:{long_shape}"]
    own += [f"Uprefix{n}:{lower[:n]}" for n in (2, 3, 4)] + [f"Usuffix{n}:{lower[-n:]}" for n in (1, 2, 3, 4)]
    return lower, shape, own


def features(words: list[str]) -> list[list[str]]:
    """What crftag/features/sets/ner.template makes."""
    lowers, shapes, owns = zip(*map(attributes, words))
    w, s, prefix, suffix = (
        (*BEFORE, *values, *AFTER) for values in (lowers, shapes, (w[:4] for w in lowers), (w[-3:] for w in lowers))
    )
    left, right = [f"Uleft:{word}" for word in w], [f"Uright:{word}" for word in w]
    return [
        [
            *own,
            f"Ulower-1:{w[t - 1]}",
            f"Ulower+1:{w[t + 1]}",
            f"Ulower-2:{w[t - 2]}",
            f"Ulower+2:{w[t + 2]}",
            f"Ushape-1:{s[t - 1]}",
            f"Ushape+1:{s[t + 1]}",
            f"Ushapes-1..1:{s[t - 1]}/{s[t]}/{s[t + 1]}",
            f"Ushapes-2..0:{s[t - 2]}/{s[t - 1]}/{s[t]}",
            f"Ushapes0..2:{s[t]}/{s[t + 1]}/{s[t + 2]}",
            f"Ulower-1/shape:{w[t - 1]}/{s[t]}",
            f"Ushape/lower+1:{s[t]}/{w[t + 1]}",
            f"Uprefix4-1:{prefix[t - 1]}",
            f"Uprefix4+1:{prefix[t + 1]}",
            f"Usuffix3-1:{suffix[t - 1]}",
            f"Usuffix3+1:{suffix[t + 1]}",
            *{*left[t - REACH : t], *right[t + 1 : t + REACH + 1]},
        ]
        for t, own in enumerate(owns, REACH)
    ]


def train(path: str, model: str) -> dict:
    import pycrfsuite

    trainer, tokens = pycrfsuite.Trainer("ap", {"max_iterations": 5}, verbose=False), 0
    started = time.perf_counter()
    for sentence in paragraphs(path):
        rows = [line.split() for line in sentence.strip().split("\n")]
        trainer.append(features([row[0] for row in rows]), [row[-1] for row in rows])
        tokens += len(rows)
    trainer.train(model)
    return {"tokens": tokens, "seconds": time.perf_counter() - started}


def crfsuite(path: str, model: str) -> dict:
    import pycrfsuite

    tagger, tokens = pycrfsuite.Tagger(), 0
    tagger.open(model)
    started = time.perf_counter()
    for paragraph in paragraphs(path):
        for words in filter(None, map(TOKEN.findall, SENTENCE_END.split(paragraph))):
            tokens += len(tagger.tag(features(words)))
    return {"tokens": tokens, "seconds": time.perf_counter() - started}


def spacy(path: str) -> dict:
    from spacy import load

    pipeline = load("en_core_web_sm", enable=["ner"])
    started = time.perf_counter()
    tokens = sum(map(len, pipeline.pipe(" ".join(paragraph.split()) for paragraph in paragraphs(path))))
    return {"tokens": tokens, "seconds": time.perf_counter() - started}


if __name__ == "__main__":
    print(json.dumps({"train": train, "crfsuite": crfsuite, "spacy": spacy}[sys.argv[1]](*sys.argv[2:])))
