"""Time an estimator with sklearn-crfsuite's interface on CoNLL-2002 Spanish, and print the seconds as JSON.

usage: estimators.py MODULE CORPORA
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from workloads import Sentence, sentences

from crftag.evaluation import score


def features(rows: Sentence, t: int) -> dict:
    word = rows[t][0]
    found = {"bias": 1.0, "suffix3": word[-3:], "suffix2": word[-2:], "digits": word.isdigit()}
    for offset in (-1, 0, 1):
        if not 0 <= t + offset < len(rows):
            found[f"{offset}:edge"] = True
            continue
        word, tag = rows[t + offset][:2]
        named = {"lower": word.lower(), "title": word.istitle(), "upper": word.isupper(), "tag": tag, "tag2": tag[:2]}
        found |= {f"{offset}:{name}": value for name, value in named.items()}
    return found


def read(path: Path) -> tuple[list, list]:
    data = list(sentences(path))
    return [[features(rows, t) for t in range(len(rows))] for rows in data], [[r[2] for r in rows] for rows in data]


def measure(module: str, corpora: str) -> dict:
    (x, y), (test, gold) = (read(Path(corpora, "conll2002", name)) for name in ("esp.train", "esp.testb"))
    crf = import_module(module).CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    crf.fit(x[:100], y[:100]).predict_marginals(test[:9])  # Warm up.
    results = {}
    for name, call in {
        "fit": lambda: crf.fit(x, y),
        "predict": lambda: crf.predict(x),
        "predict_single": lambda: [crf.predict_single(sequence) for sequence in x],
        "predict_marginals": lambda: crf.predict_marginals(x),
    }.items():
        started = time.perf_counter()
        call()
        results[name] = time.perf_counter() - started
    labels, numbers = np.unique(np.concatenate([*gold, *crf.predict(test)]), return_inverse=True)
    starts = np.cumsum([0, *map(len, gold)])
    return results | {"f1": 100 * score(*np.split(numbers.astype(np.int32), 2), starts, labels.tolist()).f1}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
