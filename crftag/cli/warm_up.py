"""Use crftag on a little data, so that its kernels are compiled with the types that real work gives them.

`kernels.jit.ahead.fill` runs this program on every core. No task needs another. The longest come first, and
compile different kernels, so that two cores do not repeat each other's work.
"""

import gc
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import crftag
from crftag.cli.main import ALLOCATIONS_PER_COLLECTION, run
from crftag.kernels.jit import standalone
from crftag.parallel.processes import take_tasks

_TEXT = 'Anna Berg paid Acme Corp. $300 in Zürich on 3 May 2006.\n\n"Berg left," said Tom Hale of\nAcme.\n'
_SENTENCES = [
    [("Anna", "B-PER"), ("Berg", "I-PER"), ("left", "O"), ("Zürich", "B-LOC"), (".", "O")],
    [("Tom", "B-PER"), ("met", "O"), ("Berg", "B-PER"), ("in", "O"), ("New", "B-LOC"), ("York", "I-LOC")],
]
_COPIES = 6  # Enough sequences for held-out folds.
_WORDS = [[word for word, _ in sentence] for sentence in _SENTENCES]
_LABELS = [[label for _, label in sentence] for sentence in _SENTENCES]
_MANY = 300  # More than a byte can number.


def _rows(row: str) -> str:
    sequences = ("".join(row.format(word=word, label=label) + "\n" for word, label in rows) for rows in _SENTENCES)
    return "".join(sequence + "\n" for sequence in sequences) * _COPIES


_FILES = {
    "text.txt": _TEXT,
    "notes.csv": "id,note\n1,Anna Berg left Zürich.\n",
    "mallet": _rows("{word} any {label}"),
    "unlabelled": _rows("{word} any"),
    "columns": _rows("{word} {label}"),
    "tagged-columns": _rows("{word} NN {label}"),
    "many-labels": "".join(f"word{n} L{n}\n" + ("\n" if n % 10 == 9 else "") for n in range(_MANY)),
    "many-features": " ".join(f"feature{n}" for n in range(_MANY)) + " O\n\nword B-PER\n",
    "exclusive-or": "a c O\n\na d X\n\nb c X\n\nb d O\n\n" * _COPIES,  # Only conjunctions tell its labels.
    "crfsuite": _rows("{label}\tw={word}\tlength:0.5"),
    "csv": "word,label\n" + _rows("{word},{label}"),
    "spans.jsonl": (json.dumps({"text": "Anna Berg takes Zyrtec.", "label": [[16, 22, "DRUG"]]}) + "\n") * _COPIES,
    "names.tsv": "New York\tLOC\nAnna\tPER\n",
    "rules.tsv": "Acme\tORG\n/\\d{4}/\tYEAR\n",
    "template": "U0:%x[0,0]\nU1:%x[-1,0]/%x[0,0]\nB\n",
    "vectors.txt": "2 2\nAnna 0.5 -1\nleft 1 0.25\n",
    "vectors.bin": "1 2\nAnna \0\0\0?\0\0\0?\n",  # Two halves, as word2vec writes them.
    "network.uai": "MARKOV\n2\n2 2\n1\n2 0 1\n4\n1 2 3 4\n",
}


def _commands(*lines: str) -> None:
    for name, text in _FILES.items():
        Path(name).write_bytes(text.encode())
    for line in lines:
        if run(line.split()) != 0:
            sys.exit(f"'crftag {line}' failed")


def _train_and_use(data: str, options: str) -> None:
    _commands(
        f"train -m m --iterations 2 {options} {data}",
        f"tag -m m --output conll --confidence {data}",
        f"tag -m m --output jsonl --marginals --n-best 2 {data}",
        f"eval -m m {data}",
    )


def _train() -> None:
    _commands("train -m m --iterations 2 mallet")


def _ner() -> None:
    _commands("ner text.txt", "ner --output conll text.txt", "ner --output html text.txt", "redact text.txt")
    _commands("ner --text-field note --output csv --rules rules.tsv notes.csv")


def _tag() -> None:
    _commands("tag -m english --confidence columns")


def _mallet() -> None:
    _train_and_use("mallet", "--orders 1")
    _train_and_use("mallet", "--l1 0.1 --dev mallet")
    _commands(
        "simpletagger --train true --iterations 2 --model-file m.mallet many-features",
        "simpletagger --model-file m.mallet unlabelled",
    )


def _api() -> None:
    features = [[{"word": word, "length": len(word)} for word in words] for words in _WORDS]
    examples: list[tuple[list[Any], dict[str, Any]]] = [(_WORDS, {}), (features, {}), (_WORDS, {"features": "ner"})]
    for sequences, options in examples:
        tagger = crftag.train(sequences, _LABELS, iterations=2, **options)
        tagger.tag(sequences[0])
        tagger.tag_batch(sequences)
        tagger.marginals(sequences[0])
        tagger.n_best(sequences[0], 2)
    crftag.load().entities(_TEXT)


def _columns() -> None:
    _commands("features --format conll --features ner columns")
    _train_and_use("tagged-columns", "--format conll --features chunk")
    _train_and_use("many-labels", "--format conll --features pos")
    _train_and_use("columns", "--format conll --template template")
    _train_and_use("crfsuite", "--format crfsuite")
    _train_and_use("csv", "--format csv --features ner")
    _train_and_use("columns", "--format conll --features ner --lexicon names.tsv")
    _commands(
        "ner -m m text.txt",
        "explain -m m columns",
        "inspect m",
        "train -m m --iterations 2 --format spans spans.jsonl",
        "train -m m --iterations 2 --init english spans.jsonl",
    )


def _other_trainers() -> None:
    for algorithm in ("cg", "sgd", "perceptron"):
        _commands(f"train -m m --algorithm {algorithm} --iterations 2 mallet")
    _commands(
        "train -m m --algorithm hmm --unlabelled unlabelled --iterations 2 mallet",
        "train -m m --algorithm naive-bayes mallet",
        "train -m m --feature-induction exclusive-or",
        "eval -m m exclusive-or",
        "train -m m --partial --fully-connected false --iterations 2 mallet",
        "tag -m m --pinned --decode posterior mallet",
        "train -m m --orders 0,1,2 --iterations 2 mallet",
        "train -m m --format conll --features ner --vectors vectors.txt --iterations 2 columns",
        "train -m m --format conll --features ner --vectors vectors.bin --iterations 2 columns",
        "tune -m m --folds 2 --gaussian-variance 1,10 --iterations 2 mallet",
    )


def _other_tools() -> None:
    _commands(
        "crf_learn -m 2 template columns m",
        "crf_test -v2 -m m columns",
        "wapiti train -i 2 -p template columns m.wapiti",
        "wapiti label -m m.wapiti columns",
        "train -m m --iterations 2 --end-weights false --well-formed false --format crfsuite crfsuite",
        "convert --to crfsuite m m.crfsuite",
        "tag -m m.crfsuite crfsuite",
    )


def _networks() -> None:
    _commands(*(f"network {query} --method bp network.uai" for query in ("marginals", "map", "partition")))


EVERYDAY: list[Callable[[], None]] = [_train, _ner, _tag, _mallet, _api, _columns]
"""What a wheel has kernels for. Building one must stay within a minute on two cores."""

OTHERS: list[Callable[[], None]] = [_networks, _other_trainers, _other_tools]


if __name__ == "__main__":
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    scope, *cpus = sys.argv[1:]
    standalone.other_cpus[:] = cpus
    take_tasks(EVERYDAY if scope == "everyday" else EVERYDAY + OTHERS)
