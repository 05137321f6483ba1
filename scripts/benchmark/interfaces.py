"""The ways in for raw text, records and other tools' files, each on a little input and on much."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import run
from setting import Setting, table

CALLS = (sys.executable, Path(__file__).with_name("calls.py"))
SMALL = 20  # Paragraphs, or sentences.
TEMPLATE = "U0:%x[-1,0]\nU1:%x[0,0]\nU2:%x[1,0]\nU3:%x[0,1]\nU4:%x[-1,1]/%x[0,1]\nB\n"
RULES = "New York\tCITY\nUnited States\tCOUNTRY\n/[A-Z]{2,4}-\\d+/\tCODE\n"

# Each is run in the folder of one size's files, and may use those that an earlier one made.
COMMANDS = [
    "ner text.txt",
    "ner --rules rules.tsv text.txt",
    "ner --output index text.txt",
    "ner --text-field text records.jsonl",
    "ner --text-field text --output csv records.csv",
    "ner --text-field text --output label-studio records.jsonl",
    "ner --text-field text --least-sure 20 records.jsonl",
    "redact text.txt",
    "redact --text-field text records.csv",
    "eval -m english --format spans spans.jsonl",
    "train -m own.crf --format spans --iterations 10 spans.jsonl",
    "train -m own.crf --init english --iterations 10 spans.jsonl",
    "train -m own.crf --format conll --features chunk --iterations 10 columns",
    "explain -m own.crf columns",
    "crf_learn -m 10 template columns crfpp",
    "crf_test -m crfpp columns",
    "wapiti train -i 10 -p template columns wapiti",
    "wapiti label -m wapiti columns",
]


def _paragraphs(setting: Setting) -> Iterator[str]:
    """The Brown corpus, with its tokens joined again."""
    for path in sorted((setting.corpora / "brown").glob("c[a-z][0-9][0-9]")):
        for paragraph in filter(str.strip, path.read_text("utf-8").split("\n\n\n")):
            words = (token.rpartition("/")[0] for token in paragraph.split())
            yield "".join(word if word in ".,;:?!" else " " + word for word in words).strip()


def _write_inputs(setting: Setting, folder: Path, count: int | None) -> None:
    paragraphs = list(_paragraphs(setting))[:count]
    sentences = list(workloads.sentences(setting.corpora / "conll2000" / "test.txt"))[:count]
    records = io.StringIO()
    csv.writer(records).writerows([("id", "text"), *enumerate(paragraphs)])
    texts = {
        "text.txt": "\n\n".join(paragraphs),
        "records.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in paragraphs),
        "records.csv": records.getvalue(),
        "columns": "".join("".join(" ".join(row) + "\n" for row in rows) + "\n" for rows in sentences),
        "template": TEMPLATE,
        "rules.tsv": RULES,
    }
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8", newline="")
    marking = ("--text-field", "text", "--types", "PER,ORG,LOC", "--output", "spans")
    setting.crftag("ner", *marking, folder / "records.jsonl", repeat=1)
    (setting.folder / "out").replace(folder / "spans.jsonl")


def _rows(setting: Setting) -> Iterator[tuple[str, ...]]:
    folders = [setting.folder / "little", setting.folder / "much"]
    for folder, count in zip(folders, (SMALL, None)):
        _write_inputs(setting, folder, count)
    for command in COMMANDS:
        little, much = (setting.crftag(*command.split(), folder=folder, repeat=1) for folder in folders)
        yield f"`{command}`", f"{little.seconds:.2f}", f"{much.seconds:.2f}", f"{much.mib:.0f}"
    calls_on_little, calls_on_much = (json.loads(run(*CALLS, folder / "text.txt").stdout) for folder in folders)
    for call, seconds in calls_on_little.items():
        yield f"`{call}`", f"{seconds:.3f}", f"{calls_on_much[call]:.2f}", ""


def interfaces(setting: Setting, _: dict[str, float]) -> None:
    table("Text, records and other tools", ["Command or call", "Little, s", "Much, s", "Peak MiB"], _rows(setting))
