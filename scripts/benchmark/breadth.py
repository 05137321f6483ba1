"""Every command, format, output and trainer, and odd shapes of data."""

import gzip
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import peers
from headline import model_of, model_score, raw_text, score, trained
from measure import remembered, run
from setting import Setting, table, versus

Rows = Iterator[tuple[object, ...]]
SKLEARN = (sys.executable, Path(__file__).with_name("estimators.py"))

TRAINERS = [
    "",
    "--algorithm cg",
    "--l1 1",
    "--min-count 2",
    "--all-weights",
    "--feature-induction",
    "--algorithm sgd",
    "--algorithm perceptron",
    "--orders 1",
    "--orders 0",
    "--algorithm naive-bayes",
    "--algorithm hmm",
]
# Labels, features a token, distinct features, tokens a sequence and tokens.
SHAPES = [
    (2, 20, 100_000, 25, 200_000),
    (300, 20, 300_000, 25, 200_000),
    (10, 2, 20_000, 25, 200_000),
    (10, 200, 300_000, 25, 200_000),
    (10, 20, 100_000, 25, 200_000),
    (10, 20, 100_000, 200_000, 200_000),
    (10, 20, 100_000, 1, 1_000_000),
    (10, 20, 1_000_000, 25, 2_000_000),
]


def trainers(setting: Setting, _: dict[str, float]) -> None:
    model, data = setting.folder / "scratch.crf", setting.data("chunk")

    def rows() -> Rows:
        for options in TRAINERS:
            ours = trained(setting, data, model, *options.split(), repeat=1)
            figures = f"{ours['seconds']:.1f}", ours["iterations"], f"{ours['mib']:.0f}", f"{ours['bytes'] / 1e6:.2f}"
            yield f"`{options or '--algorithm lbfgs'}`", *figures, f"{model_score(setting, 'chunk', model):.2f}"

    table("Trainers on `chunk`", ["Options", "Seconds", "Iterations", "Peak MiB", "Model MB", "Test F1"], rows())


def _passes_to(setting: Setting, algorithm: str, target: float) -> dict:
    """The peer's run with the fewest passes that reaches the target F1, or else its longest."""
    for passes in (1, 2, 3, 5, 8, 12, 20, 30):
        peer = peers.crfsuite(setting.folder, "chunk", algorithm, max_iterations=passes)
        f1 = score(setting, "chunk", setting.folder / peer["labels"])
        if f1 >= target:
            break
    return {"seconds": peer["history"][-1]["seconds"], "f1": f1, "passes": passes}


def _other_trainers(setting: Setting) -> Rows:
    model, data = setting.folder / "scratch.crf", setting.data("chunk")
    peer = peers.crfsuite(setting.folder, "chunk", c1=1.0, c2=0.0)
    ours = trained(setting, data, model, "--l1", 1, "--gaussian-variance", "inf")
    objectives = f"objective {ours['objective']:,.0f} / {peer['loss']:,.0f}"
    yield "`--l1 1` alone / CRFsuite", f"{versus(ours['seconds'], peer['seconds'])}, {objectives}"
    for algorithm, theirs in [("sgd", "l2sgd"), ("perceptron", "ap")]:
        ours = trained(setting, data, model, "--algorithm", algorithm)
        peer = _passes_to(setting, theirs, f1 := model_score(setting, "chunk", model))
        scores = f"F1 {f1:.2f} / {peer['f1']:.2f} after {peer['passes']} passes"
        yield f"`{algorithm}` / CRFsuite's `{theirs}`", f"{versus(ours['seconds'], peer['seconds'])}, {scores}"
    sequences = setting.sequences("chunk")
    trained(setting, setting.written("chunk.95", sequences[: len(sequences) * 20 // 21]), model, repeat=1)
    warm, cold = (trained(setting, data, model, *init, repeat=1) for init in [("--init", model), ()])
    yield (
        "`--init` with 5% more data / from scratch",
        "; ".join(f"{key} {warm[key]:,.0f} / {cold[key]:,.0f}" for key in ("iterations", "objective")),
    )
    tuned = setting.crftag("tune", setting.data("ner-es"), repeat=1).seconds
    once = peers.crfsuite(setting.folder, "ner-es")["seconds"]
    yield "`tune`, 5 folds of 5 priors on `ner-es` / CRFsuite once", versus(tuned, once)
    for name, orders in [("ner-es", "0,1,2"), ("pos", "1")]:
        ours = trained(setting, setting.data(name), model, "--orders", orders, repeat=1)
        yield f"`--orders {orders}` on `{name}`", "{seconds:.0f} s, {mib:.0f} MiB, {weights:,} weights".format(**ours)


def training(setting: Setting, _: dict[str, float]) -> None:
    table("More training", ["Work", "Result"], _other_trainers(setting))


def _command_rows(setting: Setting) -> Rows:
    folder, model, large = setting.folder, model_of(setting, "chunk"), setting.copies("chunk", peers.COPIES)
    zipped = folder / "chunk.x10.gz"
    if not zipped.exists():
        zipped.write_bytes(gzip.compress(setting.data("chunk").read_bytes(), 6) * peers.COPIES)
    plain = setting.crftag("tag", "-m", model, large).seconds
    outputs = ["--confidence", "--output conll", "--output jsonl", "--n-best 10", "--marginals", "--decode posterior"]
    for command in ["tag", *(f"tag {options}" for options in [*outputs, "--pinned"]), "eval"]:
        timed = setting.crftag(*command.split(), "-m", model, large, repeat=1)
        yield f"`{command}`", f"{timed.seconds:.2f}", f"{timed.seconds / plain:.1f}x", f"{timed.mib:.0f}"
    for name, timed in [
        ("`tag` on gzip", setting.crftag("tag", "-m", model, zipped, repeat=1)),
        (
            "`tag` on a pipe",
            run("sh", "-c", 'cat "$1" | "$2" -m crftag tag -m "$3"', "sh", large, sys.executable, model),
        ),
    ]:
        yield name, f"{timed.seconds:.2f}", f"{timed.seconds / plain:.1f}x", f"{timed.mib:.0f}"
    timed = setting.crftag("explain", "-m", model, setting.data("chunk", "gold"), repeat=1)
    yield "`explain`, on the test file alone", f"{timed.seconds:.2f}", "", f"{timed.mib:.0f}"
    for words in [("inspect",), ("inspect", "--dump"), ("convert", "--to", "mallet")]:
        timed = setting.crftag(*words, model, *[folder / "scratch.mallet"] * (words[0] == "convert"), repeat=1)
        yield f"`{' '.join(words)}`", f"{timed.seconds:.2f}", "", f"{timed.mib:.0f}"


def _text_rows(setting: Setting) -> Rows:
    folder, text, model = setting.folder, raw_text(setting, "news.txt", 50e6), setting.folder / "scratch.crf"
    if not (small := folder / "small").exists():
        small.mkdir()
        content = text.read_text("utf-8")
        for k in range(20_000):
            (small / f"{k}.txt").write_text(content[k * 2500 : (k + 1) * 2500], "utf-8")
    for name, *arguments in [("one file", text), ("20,000 files", small)] + [
        (f"`--output {output}`", "--output", output, text) for output in ("text", "conll", "html")
    ]:
        timed = setting.crftag("ner", *arguments, repeat=1)
        yield f"`ner` on 50 MB, {name}", f"{timed.seconds:.2f}", f"{timed.mib:.0f}"
    columns, recipe = setting.corpora / "conll2000" / "train.txt", ("--format", "conll", "--features", "chunk")
    timed = setting.crftag("features", *recipe, columns, repeat=1)
    expanded = (folder / "out").replace(folder / "expanded")
    yield "`features` on CoNLL-2000", f"{timed.seconds:.2f}", f"{timed.mib:.0f}"
    for name, data, options in [("its output", expanded, ()), ("the columns", columns, recipe)]:
        ours = trained(setting, data, model, *options, "--gaussian-variance", 10, repeat=1)
        yield f"`train` on {name}", f"{ours['seconds']:.2f}", f"{ours['mib']:.0f}"
    timed = setting.crftag("tag", "-m", model, *[columns] * 10, repeat=1)
    yield "`tag` on 10 copies of the columns", f"{timed.seconds:.2f}", f"{timed.mib:.0f}"
    items = setting.written("chunk.crfsuite", map(_as_crfsuite, setting.sequences("chunk")))
    ours = trained(setting, items, model, "--format", "crfsuite", repeat=1)
    yield "`train` on `chunk` as `crfsuite`", f"{ours['seconds']:.2f}", f"{ours['mib']:.0f}"
    timed = setting.crftag("tag", "-m", model, *[items] * 10, repeat=1)
    yield "`tag` on 10 copies of that", f"{timed.seconds:.2f}", f"{timed.mib:.0f}"


def _as_crfsuite(sequence: str) -> str:
    rows = [line.split(" ") for line in sequence.replace("\\", "\\\\").replace(":", "\\:").strip().split("\n")]
    return "".join("\t".join([row[-1], *row[:-1]]) + "\n" for row in rows) + "\n"


def commands(setting: Setting, _: dict[str, float]) -> None:
    heads = ["Command", "Seconds", "To plain `tag`", "Peak MiB"]
    table("Commands on 10 copies of `chunk`", heads, _command_rows(setting))
    table("Text and columns", ["Work", "Seconds", "Peak MiB"], _text_rows(setting))


def _synthetic(labels: int, width: int, distinct: int, length: int, tokens: int) -> Iterator[str]:
    """Skewed features, one of which hints at the label."""
    rng = random.Random(0)
    for t in range(1, tokens + 1):
        label = rng.randrange(labels)
        numbers = [int(distinct * rng.random() ** 4) for _ in range(width - 1)]
        hint = label if rng.random() < 0.9 else rng.randrange(labels)
        yield f"h={hint} f={' f='.join(map(str, numbers))} L{label}\n" + "\n" * (t % length == 0)


def _shape_rows(setting: Setting) -> Rows:
    model = setting.folder / "scratch.crf"
    for shape in SHAPES:
        data = setting.written("shape-" + "-".join(map(str, shape)), _synthetic(*shape))
        ours = trained(setting, data, model, "--iterations", 10, "--tolerance", 0, repeat=1)
        each = (ours["history"][-1]["seconds"] - ours["history"][0]["seconds"]) / ours["iterations"]
        tagged = setting.crftag("tag", "-m", model, data, repeat=1)
        sizes = [f"{size:,}" for size in (*shape[:2], ours["features"], *shape[3:])]
        yield (
            *sizes,
            f"{1e9 * each / shape[-1]:,.0f}",
            f"{ours['mib']:.0f}",
            f"{tagged.seconds:.2f}",
            f"{tagged.mib:.0f}",
        )


def shapes(setting: Setting, _: dict[str, float]) -> None:
    heads = ["Labels", "Features a token", "Features", "Sequence length", "Tokens", "Training, ns a token a pass"]
    table("Odd shapes", [*heads, "MiB", "Tagging, s", "MiB"], _shape_rows(setting))


def api(setting: Setting, _: dict[str, float]) -> None:
    def measure(module: str) -> dict:
        return json.loads(run(*SKLEARN, module, setting.corpora).stdout)

    theirs = remembered(setting.folder, "sklearn-crfsuite", lambda: measure("sklearn_crfsuite"))
    ours = measure("crftag.sklearn")
    rows = [(f"`{name}`", versus(ours[name], theirs[name])) for name in ours if name != "f1"]
    table(
        "crftag.sklearn / sklearn-crfsuite",
        ["Call", "Result"],
        [*rows, ("F1", f"{ours['f1']:.2f} / {theirs['f1']:.2f}")],
    )
