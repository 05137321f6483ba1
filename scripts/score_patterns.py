"""Score the bundled model's dates, money, addresses and the grammar's other types, by exact span and type.

    python scripts/score_patterns.py CORPORA [--develop]

CORPORA is the folder of corpora that docs/english-model.md describes. There are three sets:

- MEANTIME (Minard et al. 2016, CC BY 4.0), business news: the first 300 tokens of every eighth article, with a space
  between tokens. pattern-labels.tsv has its spans, which are model-labelled: a large language model marked them by the
  conventions in docs/ner.md, without seeing what the grammar finds.
- Re-DocRED (Tan et al. 2022), Wikipedia: the hand-corrected TIME mentions of its test split, as DATE. Its conventions
  are not MUC's: most relative dates are unmarked, and some durations are marked.
- The English Web Treebank (Silveira et al. 2014, CC BY-SA 4.0), with email and forums: its training split. EMAIL and
  URL are the words that its annotators tagged as addresses and that have a domain, even one with no "www". The spans of
  PHONE, in phone-labels.tsv, are model-labelled: a large language model read each run of five or more digits, without
  seeing what the grammar finds. Extensions are not marked.

With --develop it prints the mistakes on Re-DocRED's development split instead.
"""

import argparse
import csv
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import crftag

TOKENS_LABELLED = 300
ADDRESS_TAG = "ADD"
ADDRESS_FORMS = {"URL": r"(?i)https?://.+|[\w.-]+\.[a-z]{2,}(/.*)?", "EMAIL": r"(?i).+@.+\.[a-z]{2,}"}


class Span(NamedTuple):
    start: int
    end: int
    type: str


class Labelled(NamedTuple):
    text: str
    spans: set[Span]


def meantime(corpora: Path) -> Iterator[Labelled]:
    spans: dict[int, set[Span]] = {}
    with open(Path(__file__).with_name("pattern-labels.tsv"), encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            spans.setdefault(int(row["article"]), set()).add(Span(int(row["start"]), int(row["end"]), row["type"]))
    with gzip.open(corpora / "english/meantime/conll.jsonl.gz", "rt", encoding="utf-8") as file:
        articles = [json.loads(line)["text"] for line in file]
    for number, marked in spans.items():
        words = [row.split("\t")[0] for row in articles[number].split("\n") if row.strip()]
        yield Labelled(" ".join(words[:TOKENS_LABELLED]), marked)


def docred(corpora: Path, split: str) -> Iterator[Labelled]:
    with gzip.open(corpora / f"re-docred/{split}_revised.json.gz", "rt", encoding="utf-8") as file:
        documents = json.load(file)
    for document in documents:
        mentions = [mention for entity in document["vertexSet"] for mention in entity if mention["type"] == "TIME"]
        for number, words in enumerate(document["sents"]):
            places = [mention["pos"] for mention in mentions if mention["sent_id"] == number]
            spans = {
                Span(len(" ".join([*words[:first], ""])), len(" ".join(words[:stop])), "DATE") for first, stop in places
            }
            yield Labelled(" ".join(words), spans)


def addresses(text: str, rows: list[list[str]]) -> Iterator[Span]:
    """In a sentence of a treebank. A link's "mailto:" is no part of the address."""
    end = 0
    for _, word, _, _, tag, *_ in rows:
        if tag != ADDRESS_TAG:
            continue
        address = word.removeprefix("mailto:")
        start = text.index(address, end)
        end = start + len(address)
        yield from (Span(start, end, name) for name, form in ADDRESS_FORMS.items() if re.fullmatch(form, address))


def web_treebank(corpora: Path) -> Iterator[Labelled]:
    phones: dict[int, set[Span]] = {}
    with open(Path(__file__).with_name("phone-labels.tsv"), encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            phones.setdefault(int(row["sentence"]), set()).add(Span(int(row["start"]), int(row["end"]), "PHONE"))
    with gzip.open(corpora / "ud-en-ewt/en_ewt-ud-train.conllu.gz", "rt", encoding="utf-8") as file:
        sentences = re.findall(r"^# text = (.*)\n((?:.+\n)+)", file.read(), re.MULTILINE)
    for number, (text, lines) in enumerate(sentences):
        rows = [line.split("\t") for line in lines.split("\n") if line[:1].isdigit()]
        yield Labelled(text, {*addresses(text, rows), *phones.get(number, ())})


def score(name: str, texts: Iterator[Labelled], types: list[str], show_mistakes: bool = False) -> None:
    tagger = crftag.load()
    counts: Counter[tuple[str, str]] = Counter()
    for text, gold in texts:
        found = {Span(entity.start, entity.end, entity.label) for entity in tagger.entities(text, types=types)}
        for kind, spans in [("gold", gold), ("found", found), ("right", gold & found)]:
            counts.update((span.type, kind) for span in spans)
        if show_mistakes:
            for span in sorted(gold ^ found):
                context = f"{text[: span.start][-25:]}[{text[span.start : span.end]}]{text[span.end :][:25]}"
                print("missed" if span in gold else "wrong", context, sep="\t")
    for type_name in types:
        n_gold, n_found, n_right = (counts[type_name, kind] for kind in ("gold", "found", "right"))
        print(
            f"{name}\t{type_name}\t{n_gold} spans\tprecision {n_right / max(n_found, 1):.1%}"
            f"\trecall {n_right / n_gold:.1%}\tF1 {200 * n_right / (n_gold + n_found):.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--develop", action="store_true")
    arguments = parser.parse_args()
    if arguments.develop:
        score("Re-DocRED dev", docred(arguments.corpora, "dev"), ["DATE"], show_mistakes=True)
    else:
        score("MEANTIME", meantime(arguments.corpora), ["DATE", "TIME", "MONEY", "PERCENT"])
        score("Re-DocRED test", docred(arguments.corpora, "test"), ["DATE"])
        score("Web Treebank train", web_treebank(arguments.corpora), ["EMAIL", "URL", "PHONE"])


if __name__ == "__main__":
    main()
