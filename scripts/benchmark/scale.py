"""Many labels, large corpora, many cores and the first run."""

import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import peers
from headline import model_of, raw_text, trained
from measure import run
from setting import CRFTAG, Setting, table
from workloads import VARIANCES

Rows = Iterator[tuple[object, ...]]

ROOT = Path(__file__).parents[2]
SERIAL = (sys.executable, Path(__file__).with_name("serial.py"))
NER = ("--format", "conll", "--features", "ner")
CAPPED = ("sh", "-c", 'ulimit -v 4194304; exec "$@"', "sh", *CRFTAG)
MANY_CORES = 16
FEW_ITERATIONS = 5
BROWN_ITERATIONS = 25


def _brown(setting: Setting) -> Iterator[str]:
    for path in sorted((setting.corpora / "brown").glob("c[a-z][0-9][0-9]")):
        for line in filter(str.strip, path.read_text("utf-8").splitlines()):
            yield "".join("\t".join(token.rsplit("/", 1)) + "\n" for token in line.split()) + "\n"


def _pass_seconds(report: dict) -> float:
    """The median, since the first iterations each take several passes."""
    seconds = [step["seconds"] for step in report["history"]]
    return statistics.median(later - earlier for earlier, later in pairwise(seconds))


def _label_rows(setting: Setting) -> Rows:
    data = setting.written("brown", _brown(setting))
    model = setting.folder / "brown.crf"
    options = ("--format", "conll", "--features", "pos")
    ours = trained(setting, data, model, *options, "--iterations", BROWN_ITERATIONS, repeat=1)
    early = ours["seconds"] - ours["history"][-1]["seconds"] + ours["history"][FEW_ITERATIONS]["seconds"]
    yield f"Brown, until iteration {FEW_ITERATIONS}", f"{early:.0f} s"
    yield "Brown, a pass", f"{_pass_seconds(ours):.2f} s"
    yield f"Brown, {BROWN_ITERATIONS} iterations", "{seconds:.0f} s, {mib:.0f} MiB".format(**ours)
    tagged = setting.crftag("tag", "-m", model, data)
    yield "Tagging Brown", f"{tagged.seconds:.2f} s, {tagged.mib:.0f} MiB"


def labels(setting: Setting, _: dict[str, float]) -> None:
    table("Many labels", ["Work", "Result"], _label_rows(setting))


def _spanish(setting: Setting, copies: int) -> Path:
    text = (setting.corpora / "conll2002" / "esp.train").read_text("utf-8") + "\n"
    return setting.written(f"spanish.x{copies}", [text] * copies)


def _corpus_rows(setting: Setting) -> Rows:
    model = setting.folder / "scratch.crf"
    report = setting.folder / "report.json"
    one = trained(setting, _spanish(setting, 1), model, *NER)
    yield (
        f"{one['tokens']:,}",
        f"{one['seconds']:.2f}",
        one["iterations"],
        f"{_pass_seconds(one):.3f}",
        round(one["mib"]),
    )
    for copies, command, remark in [(10, CRFTAG, ""), (95, CRFTAG, ""), (95, CAPPED, ", under a cap of 4 GiB")]:
        options = ("-m", model, "--report", report, "--iterations", FEW_ITERATIONS, *NER)
        timed = run(*command, "train", *options, _spanish(setting, copies))
        ours = json.loads(report.read_text())
        figures = f"{timed.seconds:.1f}", ours["iterations"], f"{_pass_seconds(ours):.2f}", round(timed.mib)
        yield f"{ours['tokens']:,}{remark}", *figures


def corpora(setting: Setting, _: dict[str, float]) -> None:
    table("Large corpora", ["Tokens", "Seconds", "Iterations", "Seconds a pass", "Peak MiB"], _corpus_rows(setting))


def _core_rows(setting: Setting) -> Rows:
    scratch = ("-q", "-m", setting.folder / "scratch.crf")
    jobs = {
        "Train `ner-es`": ("train", *scratch, "--gaussian-variance", VARIANCES["ner-es"], setting.data("ner-es")),
        "Train Spanish from columns": ("train", *scratch, *NER, _spanish(setting, 1)),
        "Tag 10 copies of `ner-es`": ("tag", "-m", model_of(setting, "ner-es"), setting.copies("ner-es", peers.COPIES)),
        "`ner` on 50 MB": ("ner", raw_text(setting, "news.txt", 50e6)),
    }
    for name, arguments in jobs.items():
        timed = run(*SERIAL, *arguments, "--threads", 1, output=setting.folder / "out", repeat=setting.repeat)
        spent = json.loads(timed.stderr.splitlines()[-1])
        in_kernels = spent.pop("kernels")
        in_python = spent.pop("python")
        spent["start"] += timed.seconds - sum(spent.values()) - in_kernels - in_python
        serial = sum(spent.values())
        fewest = serial + (in_kernels + in_python) / MANY_CORES
        most = serial + max(in_python, (in_kernels + in_python) / MANY_CORES)
        shares = (f"{seconds / timed.seconds:.0%}" for seconds in (*spent.values(), in_python))
        yield name, f"{timed.seconds:.2f}", *shares, f"{timed.seconds / most:.1f}x to {timed.seconds / fewest:.1f}x"


def cores(setting: Setting, _: dict[str, float]) -> None:
    phases = ["Start", "Reading", "Setting up", "Optimiser", "Output"]
    heads = ["Job", "Seconds", *phases, "Shared, outside kernels", f"{MANY_CORES} cores"]
    table("What one thread must do", heads, _core_rows(setting))


def _first_run_rows(setting: Setting) -> Rows:
    data = ROOT / "data"
    model = setting.folder / "scratch.crf"
    commands = [
        ("train", "-m", model, data / "sample.train"),
        ("tag", "-m", model, data / "sample.test"),
        ("ner", data / "article.txt"),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clean = ("env", "-u", "PYTHONPATH", "-u", "CRFTAG_COMPILE_ON_DEMAND", f"CRFTAG_CACHE_DIR={folder / 'cache'}")
        build = (sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, "--wheel-dir")
        bare = run(*clean, "CRFTAG_COMPILE_ON_DEMAND=1", *build, folder / "bare").seconds
        full = run(*clean, *build, folder).seconds
        yield "Building the wheel, with and without its kernels", f"{full:.0f} s, {bare:.0f} s"
        run(sys.executable, "-m", "venv", folder / "venv")
        run(*clean, folder / "venv" / "bin" / "pip", "install", *folder.glob("*.whl"))
        installed = (*clean, folder / "venv" / "bin" / "crftag")
        first, warm = (sum(run(*installed, *command).seconds for command in commands) for _ in range(2))
        yield (
            "First `train`, `tag` and `ner` from it / again",
            f"{first:.2f} s / {warm:.2f} s = **{first / warm:.1f}x**",
        )
        first = sum(run(*clean, *CRFTAG, *command).seconds for command in commands)
        yield f"The same without its kernels, compiling on {os.cpu_count()} cores", f"{first:.0f} s"


def first_run(setting: Setting, _: dict[str, float]) -> None:
    table("The first run", ["Work", "Result"], _first_run_rows(setting))
