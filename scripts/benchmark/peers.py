"""Run CRFsuite and Mallet on a workload."""

import json
import re
import sys
from pathlib import Path

from measure import remembered, run
from workloads import VARIANCES

CRFSUITE = (sys.executable, Path(__file__).with_name("crfsuite_peer.py"))
COPIES = 10


def crfsuite(folder: Path, name: str, algorithm: str = "lbfgs", **parameters: float) -> dict:
    """Train, then tag the test file. `seconds` ends once the loss is within 0.1% of its last value."""
    key = "-".join(["crfsuite", name, algorithm, *(f"{k}={v}" for k, v in parameters.items())])
    model, labels = folder / f"{key}.model", folder / f"{key}.labels"
    plain = algorithm == "lbfgs" and not parameters
    if algorithm != "ap":
        parameters.setdefault("c2", 1 / (2 * VARIANCES[name]))

    def measure() -> dict:
        trained = run(*CRFSUITE, "train", folder / f"{name}.train", model, algorithm, json.dumps(parameters))
        history = json.loads(trained.stdout)["history"]
        loss = history[-1]["loss"]
        near = next(step for step in history if step["loss"] <= loss * 1.001)
        result = {"seconds": near["seconds"], "loss": loss, "history": history, "mib": trained.mib}
        result |= {"bytes": model.stat().st_size, "labels": labels.name}
        if plain:
            tagged = run(*CRFSUITE, "tag", folder / f"{name}.train", model, COPIES, labels)
            result["tag_large"] = json.loads(tagged.stdout)["tag_seconds"]
        tagged = run(*CRFSUITE, "tag", folder / f"{name}.test", model, 1, labels)
        return result | {"tag_test": json.loads(tagged.stdout)["tag_seconds"]}

    return remembered(folder, key, measure)


def simpletagger(home: Path) -> tuple[object, ...]:
    jars = ":".join(str(jar) for jar in sorted(home.rglob("dist/mallet*.jar")))
    return ("java", "-Xmx8g", "-Dfile.encoding=UTF-8", "-cp", jars, "cc.mallet.fst.SimpleTagger")


def mallet(folder: Path, home: Path, name: str, threads: int) -> dict:
    """Train with Mallet's defaults."""
    key = f"mallet-{name}-{threads}"
    model = folder / f"{key}.model"

    def measure() -> dict:
        flags = ("--train", "true", "--threads", threads, "--model-file", model)
        trained = run(*simpletagger(home), *flags, folder / f"{name}.train")
        values = re.findall(r"getValue\(\).*= *(-[\d.E]+)", trained.stderr)
        weights = re.findall(r"Number of weights = (\d+)", trained.stderr)
        result = {"seconds": trained.seconds, "mib": trained.mib, "model": model.name}
        return result | {"objective": min(-float(value) for value in values), "weights": int(weights[-1])}

    return remembered(folder, key, measure)
