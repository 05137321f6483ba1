"""CRFsuite's side of the benchmark. Runs as its own process and prints its timings as JSON.

usage: crfsuite_peer.py train FILE MODEL ALGORITHM PARAMETERS_JSON
       crfsuite_peer.py tag FILE MODEL COPIES OUTPUT
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pycrfsuite


def sequences(path: str) -> Iterator[list[list[str]]]:
    rows: list[list[str]] = []
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            if line != "\n":
                rows.append(line[:-1].split(" "))
            else:
                yield rows
                rows = []


class TimedTrainer(pycrfsuite.Trainer):
    """Keeps the time and loss of every iteration."""

    def __init__(self, algorithm: str, parameters: dict) -> None:
        super().__init__(algorithm, parameters, verbose=False)
        self.started = time.perf_counter()
        self.history: list[dict] = []

    def message(self, message: str) -> None:
        if message.startswith("Loss:"):
            self.history.append({"seconds": time.perf_counter() - self.started, "loss": float(message[5:])})


def train(path: str, model: str, algorithm: str, parameters: str) -> dict:
    trainer = TimedTrainer(algorithm, json.loads(parameters))
    for rows in sequences(path):
        trainer.append([row[:-1] for row in rows], [row[-1] for row in rows])
    trainer.train(model)
    return {"history": trainer.history}


def tag(path: str, model: str, copies: str, output: str) -> dict:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    parsed = list(sequences(path))
    started = time.perf_counter()
    for _ in range(int(copies)):
        labels = [tagger.tag(rows) for rows in parsed]
    seconds = time.perf_counter() - started
    Path(output).write_text("".join("\n".join(path) + "\n\n" for path in labels), encoding="utf-8")
    return {"tag_seconds": seconds}


if __name__ == "__main__":
    print(json.dumps({"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])))
