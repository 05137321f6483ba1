"""The headline figures: crftag beside CRFsuite, Mallet and spaCy."""

import json
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import peers
import workloads
from measure import remembered, run
from setting import CRFTAG, Setting, table, versus
from workloads import VARIANCES

NER_PEERS = Path(__file__).with_name("ner_peers.py")


def score(setting: Setting, name: str, labels: Path) -> float:
    """Entity F1, or accuracy, of a file of labels for the workload's test file."""
    gold = setting.data(name, "gold").read_text("utf-8").split("\n")
    pairs = zip(gold, labels.read_text("utf-8").split("\n"))
    both = setting.folder / "both"
    both.write_text(
        "".join(f"w {line.rpartition(' ')[2]} {label}\n" if line else "\n" for line, label in pairs), "utf-8"
    )
    figures = json.loads(run(*CRFTAG, "eval", "--json", both).stdout)
    return 100 * figures["accuracy" if figures["mode"] == "labels" else "f1"]


def model_score(setting: Setting, name: str, model: Path) -> float:
    setting.crftag("tag", "-m", model, setting.data(name, "test"), repeat=1)
    return score(setting, name, setting.folder / "out")


def trained(setting: Setting, data: Path, model: Path, *options: object, repeat: int | None = None) -> dict:
    """The report of a training run, with the whole process's time and memory."""
    report = setting.folder / "report.json"
    timed = setting.crftag("train", "-m", model, "--report", report, *options, data, repeat=repeat)
    return json.loads(report.read_text()) | {"seconds": timed.seconds, "mib": timed.mib, "bytes": model.stat().st_size}


def model_of(setting: Setting, name: str) -> Path:
    model = setting.folder / f"{name}.crf"
    if not model.exists():
        trained(setting, setting.data(name), model, "--gaussian-variance", VARIANCES[name], repeat=1)
    return model


def _workload(setting: Setting, name: str, ratios: dict[str, float]) -> dict[str, str]:
    data, model, prior = setting.data(name), setting.folder / f"{name}.crf", ("--gaussian-variance", VARIANCES[name])
    peer = peers.crfsuite(setting.folder, name)
    tight = trained(setting, data, model, *prior, "--tolerance", 1e-6, repeat=1)["objective"]
    single = trained(setting, data, model, *prior, "--threads", 1, repeat=1)
    ours = trained(setting, data, model, *prior)
    if ours["objective"] > min(peer["loss"], tight) * 1.001:  # The peer's clock, too, stops within 0.1%.
        raise SystemExit(f"{name}: ended at {ours['objective']}; CRFsuite has {peer['loss']}, the optimum is {tight}")
    copies = setting.copies(name, peers.COPIES)
    large, lone = setting.crftag("tag", "-m", model, copies), setting.crftag("tag", "-m", model, "--threads", 1, copies)
    small = setting.crftag("tag", "-m", model, setting.data(name, "test"), repeat=9)
    sentence = setting.written(f"{name}.one", setting.sequences(name, "test")[:1])
    ratios[f"Train {name} (CRFsuite)"] = peer["seconds"] / ours["seconds"]
    ratios[f"Tag {name} (CRFsuite)"] = peer["tag_large"] / large.seconds
    theirs = score(setting, name, setting.folder / peer["labels"])
    return {
        "Train": versus(ours["seconds"], peer["seconds"]),
        "Train, one thread": versus(single["seconds"], peer["seconds"]),
        "Tag 10 copies": versus(large.seconds, peer["tag_large"]),
        "Tag the test file": versus(small.seconds, peer["tag_test"]),
        "Tag one sentence": against_imports(setting, "tag", "-m", model, sentence),
        "All threads to one: train, tag": f"{single['seconds'] / ours['seconds']:.2f}x, "
        f"{lone.seconds / large.seconds:.2f}x",
        "Objective": f"{ours['objective']:,.0f} / {peer['loss']:,.0f}",
        "Above crftag's optimum": f"{ours['objective'] / tight - 1:.3%}",
        "Test score": f"{model_score(setting, name, model):.2f} / {theirs:.2f}",
        "Peak MiB, training": f"{ours['mib']:.0f} / {peer['mib']:.0f}",
        "Peak MiB, tagging": f"{large.mib:.0f}",
        "Model MB": f"{ours['bytes'] / 1e6:.1f} / {peer['bytes'] / 1e6:.1f}",
    }


def against_imports(setting: Setting, *arguments: object) -> str:
    """The two take turns, so that a slow spell of the machine falls on both."""
    pairs = [
        (run(sys.executable, "-c", "import numpy, click"), setting.crftag(*arguments, repeat=1)) for _ in range(15)
    ]
    floor, ours = (statistics.median(timed.seconds for timed in runs) for runs in zip(*pairs))
    return f"{ours:.3f} s, {ours / floor:.2f}x the imports"


def crfsuite(setting: Setting, ratios: dict[str, float]) -> None:
    columns = [_workload(setting, name, ratios) for name in VARIANCES]
    rows = [[work, *(column[work] for column in columns)] for work in columns[0]]
    table("crftag / CRFsuite", ["Work", *(f"`{name}`" for name in VARIANCES)], rows)


def _mallet_rows(setting: Setting, ratios: dict[str, float]) -> Iterator[tuple[str, str]]:
    folder, home = setting.folder, setting.mallet
    setting.written("ner-es-part.train", setting.sequences("ner-es")[:400])
    part = {threads: peers.mallet(folder, home, "ner-es-part", threads) for threads in (1, os.cpu_count())}
    threads = min(part, key=lambda count: part[count]["seconds"])
    yield "Mallet on 400 sentences", ", ".join(f"{run['seconds']:.0f} s on {n} thread(s)" for n, run in part.items())
    for name in ["ner-es-part", "ner-es"][: 1 + setting.full_mallet]:
        peer, data = peers.mallet(folder, home, name, threads), folder / f"{name}.train"
        timed = setting.crftag("simpletagger", "--train", "true", "--model-file", folder / "ours.mallet", data)
        ours = trained(setting, data, folder / "orders.crf", "--orders", 1, repeat=1)
        yield f"Train `{name}`", versus(timed.seconds, peer["seconds"])
        yield (
            "Objective; weights",
            "; ".join(f"{round(ours[key], 2):,} / {round(peer[key], 2):,}" for key in ("objective", "weights")),
        )
        yield "Peak MiB", f"{timed.mib:.0f} / {peer['mib']:.0f}"
    ratios[f"Train {name} (Mallet)"] = peer["seconds"] / timed.seconds
    tagging = ("--model-file", folder / peer["model"], setting.copies("ner-es", peers.COPIES))
    theirs = remembered(
        folder, f"mallet-tag-{name}", lambda: {"seconds": run(*peers.simpletagger(home), *tagging).seconds}
    )["seconds"]
    ours = setting.crftag("simpletagger", *tagging).seconds
    ratios["Tag ner-es (Mallet)"] = theirs / ours
    yield "Tag 10 copies of `ner-es` with Mallet's file", versus(ours, theirs)


def mallet(setting: Setting, ratios: dict[str, float]) -> None:
    table("`crftag simpletagger` / Mallet", ["Work", "Result"], _mallet_rows(setting, ratios))


def raw_text(setting: Setting, name: str, size: float) -> Path:
    """About `size` bytes of the news in CoNLL-2000, with its tokens joined again."""
    text = ""
    for number, rows in enumerate(workloads.sentences(setting.corpora / "conll2000" / "train.txt")):
        words = "".join(row[0] if row[0][0] in ".,;:'%" or row[0] == "n't" else " " + row[0] for row in rows)
        text += words + "\n\n" * (number % 5 == 4)
    return setting.written(name, [text[: int(size)]] * max(1, round(size / len(text))))


def _ner_rows(setting: Setting, ratios: dict[str, float]) -> Iterator[tuple[str, str]]:
    folder, text, some = setting.folder, raw_text(setting, "news.txt", 50e6), raw_text(setting, "some.txt", 5e5)
    columns = folder / "some.conll"
    run(*CRFTAG, "ner", "--output", "conll", some, output=columns)
    count = sum(map(bool, columns.read_text("utf-8").splitlines()))
    run(*CRFTAG, "train", "-m", folder / "same.crf", "--format", "conll", "--features", "ner", columns)
    n_tokens = count * text.stat().st_size / some.stat().st_size
    bundled, same = setting.crftag("ner", text), setting.crftag("ner", "-m", folder / "same.crf", text)
    yield "50 MB, bundled model", f"**{n_tokens / bundled.seconds / 1e6:.2f}M tokens/s**"
    yield "Peak MiB", f"{bundled.mib:.0f}"

    def crfsuite_peer() -> dict:
        run(sys.executable, NER_PEERS, "train", columns, folder / "same.model")
        return json.loads(run(sys.executable, NER_PEERS, "crfsuite", some, folder / "same.model").stdout)

    for peer, measure, ours, remark in [
        ("python-crfsuite", crfsuite_peer, same, " with the same features"),
        ("spaCy", lambda: json.loads(run(setting.spacy, NER_PEERS, "spacy", some).stdout), bundled, ""),
    ]:
        theirs = count / remembered(folder, f"ner-{peer}", measure)["seconds"]
        ratios[f"Raw text ({peer})"] = ratio = n_tokens / ours.seconds / theirs
        yield f"Against {peer}{remark}", f"{n_tokens / ours.seconds:,.0f} / {theirs:,.0f} tokens/s = **{ratio:.0f}x**"
    sentence = setting.written("one.txt", ["Jim bought 300 shares of Acme Corp. in 2006.\n"])
    yield "One sentence", against_imports(setting, "ner", sentence)


def ner(setting: Setting, ratios: dict[str, float]) -> None:
    table("`crftag ner`", ["Work", "Result"], _ner_rows(setting, ratios))


def _machine_rows(setting: Setting) -> Iterator[tuple[str, str]]:
    model = setting.folder / "scratch.crf"
    peer = peers.crfsuite(setting.folder, "chunk")
    with patch.dict(os.environ, NUMBA_CPU_NAME="x86-64-v2", NUMBA_CPU_FEATURES=""):  # 128-bit vectors, as on Arm.
        ours = trained(setting, setting.data("chunk"), model, "--gaussian-variance", VARIANCES["chunk"])
        tagged = setting.crftag("tag", "-m", model, setting.copies("chunk", peers.COPIES))
    yield "Train `chunk` on x86-64-v2 / CRFsuite", versus(ours["seconds"], peer["seconds"])
    yield "Tag `chunk` on x86-64-v2 / CRFsuite", versus(tagged.seconds, peer["tag_large"])


def machines(setting: Setting, _: dict[str, float]) -> None:
    table("Narrower vectors", ["Work", "Result"], _machine_rows(setting))
