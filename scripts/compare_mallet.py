"""Compare `crftag simpletagger` with real Mallet 2.0.8 on seeded random corpora and flags.

    python scripts/compare_mallet.py MALLET_HOME [--runs 40] [--seed 0]

MALLET_HOME holds dist/mallet.jar and dist/mallet-deps.jar, as conda-forge's `mallet` does. Each run checks that
both programs build the same number of weights, that crftag ends at or below Mallet's objective, and that each prints
the same as the other with the other's model. The exit status is 1 if any check fails.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from crftag.formats.layout import LayoutOptions
from crftag.formats.parsing import parse
from crftag.prediction.pipeline import Pipeline, reader_for
from crftag.reading.reader import Labels
from crftag.simpletagger.input import as_mallet
from crftag.store.files import load_model

CRFTAG = [sys.executable, "-m", "crftag"]
LABELS = ["O", "B-A", "I-A", "B-B", "I-B", "é", ","]
WORDS = [*(f"w{k}" for k in range(40)), "naïve", "東京", "😀", "x=2", "a\tb", "#", ""]
BARRED = {("O", "I-A"), ("B-B", "I-A")}
PATTERNS = [
    ["--forbidden", r"(O|B-B),I-A"],
    ["--forbidden", r"(?<from>O|\QB-B\E),(?i)i\p{Punct}[a-z&&[^b-z]]"],
    ["--allowed", r"(?!(?:O|B-B),I-A\z).*+"],
]
TIE = 1e-4


class MismatchError(Exception):
    pass


def write_corpus(path: Path, rng: random.Random, labels: list[str], n_sequences: int, labelled: bool = True) -> None:
    """Sequences whose features hint at their labels, and which obey every one of `PATTERNS`."""
    lines = []
    for _ in range(n_sequences):
        label = "O"
        for _ in range(rng.choice([1, 2, 3, 5, 8, 12, 20])):
            options = [y for y in labels if (label, y) not in BARRED]
            label = rng.choices(options, [3 if y == label else 1 for y in options])[0]
            hint = label if rng.random() < 0.7 else rng.choice(labels)
            fields = [*rng.choices(WORDS, k=rng.randrange(4)), f"u{rng.randrange(400)}", f"hint={hint}"]
            lines.append(" ".join(fields + [label] * labelled))
        lines.append("")
    path.write_bytes(rng.choice(["\n", "\r\n"]).join(lines).encode())


def training_flags(rng: random.Random, labels: list[str]) -> list[str]:
    orders = rng.choice(["1", "1", "0", "0,1", "2", "0,2", "1,2", "0,1,2"] + ["1,3"] * (len(labels) < 4))
    flags = ["--orders", orders, "--weights", rng.choice(["sparse", "some-dense", "some-dense", "dense"])]
    flags += ["--gaussian-variance", rng.choice(["0.1", "1", "10", "10", "100"])]
    if rng.random() < 0.3:
        flags += ["--fully-connected", "false"]
    if rng.random() < 0.3 and orders != "0":  # Mallet ignores the patterns at order 0.
        flags += rng.choice(PATTERNS)
    elif rng.random() < 0.2:
        flags += ["--default-label", "none"]
    return flags


def output_of(command: list[str], folder: Path) -> tuple[str, str]:
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode:
        raise MismatchError(f"{' '.join(command)} failed: {done.stderr.decode()[-500:]}")
    return done.stdout.decode(), done.stderr.decode()


def tied_sequences(model_path: Path, data: Path, n_best: int) -> list[bool]:
    """Whether each sequence has equal scores among its best paths. The order of those is not promised."""
    model, tied = load_model(model_path), []
    model = replace(model, recipe=as_mallet(model.recipe))
    for block in reader_for(model, LayoutOptions(labelled=False)).blocks([data], Labels.UNWANTED):
        scores = np.sort(Pipeline(model).predict(parse(block), n_best + 1, mallet_ranking=True).paths.scores)
        tied += [any(b <= a + TIE for a, b in pairwise(row) if b > -np.inf) for row in scores]
    return tied


@dataclass
class Run:
    """One seed's files, and the checks on them."""

    mallet: list[str]
    folder: Path
    ties: int = 0

    def theirs(self, *arguments: str) -> tuple[str, str]:
        return output_of([*self.mallet, *arguments], self.folder)

    def ours(self, *arguments: str) -> tuple[str, str]:
        return output_of([*CRFTAG, *arguments], self.folder)

    def train(self, *arguments: str) -> float:
        """Train the models "theirs" and "ours". Returns how much lower crftag's objective is, relatively."""
        logs = (
            self.theirs("--train", "true", "--model-file", "theirs", *arguments)[1],
            self.ours("simpletagger", "--train", "true", "--model-file", "ours", *arguments)[1],
        )
        counts = [re.findall(r"Number of weights = (\d+)", log)[-1] for log in logs]
        theirs, ours = (min(-float(value) for value in re.findall(r"getValue\(\).* = (.*)", log)) for log in logs)
        if counts[0] != counts[1]:
            raise MismatchError(f"Mallet has {counts[0]} weights and crftag {counts[1]}")
        if ours > theirs * (1 + 1e-6):  # crftag sums in single precision.
            raise MismatchError(f"Mallet's objective is {theirs} and crftag's {ours}")
        return 1 - ours / theirs

    def same_labels(self, theirs: str, ours: str, model: str, n_best: int) -> None:
        tied = tied_sequences(self.folder / model, self.folder / "test", n_best)
        for number, (a, b, tie) in enumerate(
            zip(theirs.split("\n\n"), ours.split("\n\n"), [*tied, False], strict=True)
        ):
            if a != b and not tie:
                raise MismatchError(f"with the model {model!r}, the output for sequence {number} differs")
            self.ties += a != b

    def tag(self, model: str, n_best: int, include_input: bool) -> None:
        flags = ["--model-file", model, "--n-best", str(n_best), "--include-input", str(include_input), "test"]
        self.same_labels(self.theirs(*flags)[0], self.ours("simpletagger", *flags)[0], model, n_best)

    def evaluate(self, model: str, test: str) -> None:
        flags = ["--model-file", model, "--test", test, "gold"]
        if not self.theirs(*flags)[1].endswith(self.ours("simpletagger", *flags)[1] or "no report"):
            raise MismatchError(f"the reports of --test {test} differ")

    def export_default_model(self) -> None:
        test = self.folder / "test"
        test.write_bytes(test.read_bytes().replace(b"\t", b" "))  # `crftag tag` cuts at tabs, and Mallet does not.
        self.ours("train", "-m", "default", "train")
        self.ours("convert", "--to", "mallet", "default", "exported")
        theirs = self.theirs("--model-file", "exported", "test")[0].replace(" \n", "\n")
        self.same_labels(theirs, self.ours("tag", "-m", "default", "test")[0], "exported", 1)


def compare(run: Run, seed: int) -> str:
    """Make a seed's data and run every check. Returns a summary."""
    rng, folder = random.Random(seed), run.folder
    labels = LABELS[: rng.randint(2, len(LABELS))]
    for name, size in [("train", rng.choice([40, 80, 200])), ("more", 30), ("gold", 30)]:
        write_corpus(folder / name, rng, labels, size)
    write_corpus(folder / "test", rng, labels, 30, labelled=False)
    flags = training_flags(rng, labels)
    if rng.random() < 0.3:
        flags += ["--test", "lab", "--training-proportion", "0.75", "--random-seed", str(rng.randrange(1000))]
    print(f"seed {seed}: {len(labels)} labels, {' '.join(flags)}: ", end="", flush=True)
    lower = run.train(*flags, "train")
    for model in ("theirs", "ours"):
        run.tag(model, rng.randint(1, min(3, len(labels) - 1)), rng.random() < 0.5)
    run.evaluate("theirs", rng.choice(["lab", "seg=B-A.I-A,B-B.I-B", "seg=O.O,I-A.B-A"]))
    if rng.random() < 0.5:
        run.export_default_model()
    elif "--fully-connected" not in flags:  # New data would have pairs that the model lacks.
        source, target = rng.sample(["theirs", "ours"], 2)
        shutil.copy(folder / source, folder / target)
        run.train("--continue-training", "true", "--weights", flags[3], "more")
        run.tag("ours", 1, True)
    return f"same, objective {lower:.3%} lower" + f", {run.ties} ties broken differently" * bool(run.ties)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", metavar="MALLET_HOME", type=Path)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0, help="the first run's seed")
    arguments = parser.parse_args()
    jars = [arguments.home.resolve() / "dist" / name for name in ("mallet.jar", "mallet-deps.jar")]
    if not all(jar.is_file() for jar in jars) or not shutil.which("java"):
        parser.error(f"needs java on the PATH, {jars[0]} and {jars[1]}")
    settings = ["-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-Duser.language=en"]
    mallet = ["java", *settings, "-cp", os.pathsep.join(map(str, jars)), "cc.mallet.fst.SimpleTagger"]
    failures = 0
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(compare(Run(mallet, Path(folder)), seed))
            except MismatchError as error:
                failures += 1
                print(f"DIFFERENT: {error}")
    print(f"{arguments.runs - failures} of {arguments.runs} runs agree")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
