"""The benchmark workloads as Mallet files, so that every tool is timed on the same features.

Each becomes NAME.train and NAME.gold (labelled) and NAME.test (unlabelled).
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

Sentence = list[list[str]]
Featurizer = Callable[[Sentence, int], list[str]]

WORD_GRAMS = [(-2,), (-1,), (0,), (1,), (2,), (-1, 0), (0, 1)]
POS_GRAMS = [(-2,), (-1,), (0,), (1,), (2,), (-2, -1), (-1, 0), (0, 1), (1, 2), (-2, -1, 0), (-1, 0, 1), (0, 1, 2)]


def sentences(path: Path) -> Iterator[Sentence]:
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8")):
        rows = [line.split() for line in block.split("\n") if line.strip() and "-DOCSTART-" not in line]
        if rows:
            yield rows


def grams(rows: Sentence, t: int, column: int, name: str, windows: list[tuple[int, ...]]) -> list[str]:
    return [
        f"{name}[{','.join(map(str, window))}]=" + "|".join(rows[t + d][column] for d in window)
        for window in windows
        if t + window[0] >= 0 and t + window[-1] < len(rows)
    ]


def shape(word: str) -> str:
    classes = ("X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(classes))


def ends(rows: Sentence, t: int) -> list[str]:
    return ["BOS"] * (t == 0) + ["EOS"] * (t == len(rows) - 1)


def chunking(rows: Sentence, t: int) -> list[str]:
    return [
        rows[t][0],
        *grams(rows, t, 0, "w", WORD_GRAMS[:2] + WORD_GRAMS[3:]),
        *grams(rows, t, 1, "pos", POS_GRAMS),
        *ends(rows, t),
    ]


def lexical(rows: Sentence, t: int) -> list[str]:
    word = rows[t][0]
    features = [word, f"lower={word.lower()}"]
    for n in range(1, min(4, len(word)) + 1):
        features += [f"prefix={word[:n]}", f"suffix={word[-n:]}"]
    for d in range(max(-2, -t), min(3, len(rows) - t)):
        features.append(f"shape[{d}]={shape(rows[t + d][0])}")
        if d:
            features.append(f"lower[{d}]={rows[t + d][0].lower()}")
    return features + ends(rows, t)


# name: (training file, test file, features, label column)
WORKLOADS: dict[str, tuple[str, str, Featurizer, int]] = {
    "chunk": ("conll2000/train.txt", "conll2000/test.txt", chunking, 2),
    "pos": ("conll2000/train.txt", "conll2000/test.txt", lexical, 1),
    "ner-es": ("conll2002/esp.train", "conll2002/esp.testb", lexical, 2),
    "ner-nl": ("conll2002/ned.train", "conll2002/ned.testb", lexical, 2),
    "pos-nl": ("conll2002/ned.train", "conll2002/ned.testb", lexical, 1),  # Never tuned to.
}
VARIANCES = {"chunk": 0.5, "pos": 1.0, "ner-es": 10.0, "ner-nl": 5.0, "pos-nl": 3.0}


def write(source: Path, target: Path, featurize: Featurizer, label_column: int | None) -> None:
    with target.open("w", encoding="utf-8") as out:
        for rows in sentences(source):
            for t, row in enumerate(rows):
                label = [] if label_column is None else [row[label_column]]
                out.write(" ".join(featurize(rows, t) + label) + "\n")
            out.write("\n")


def build(corpora: Path, out: Path, name: str) -> None:
    train, test, featurize, label_column = WORKLOADS[name]
    out.mkdir(parents=True, exist_ok=True)
    write(corpora / train, out / f"{name}.train", featurize, label_column)
    write(corpora / test, out / f"{name}.gold", featurize, label_column)
    write(corpora / test, out / f"{name}.test", featurize, None)
