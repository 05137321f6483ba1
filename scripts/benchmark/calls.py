"""Time the API's calls for raw text on the paragraphs of a file, and print their seconds as JSON.

usage: calls.py TEXT
"""

import json
import sys
import time
from pathlib import Path

import crftag


def main(path: str) -> None:
    text = Path(path).read_text("utf-8")
    paragraphs = text.split("\n\n")
    sentences = [paragraph.split() for paragraph in paragraphs]
    tagger = crftag.load()
    tagger.redact(" ".join(paragraphs[:20]))  # Loads the kernels.
    calls = {
        "entities(text)": lambda: tagger.entities(text),
        "map(entities, paragraphs)": lambda: list(map(tagger.entities, paragraphs)),
        "entities_batch(paragraphs)": lambda: list(tagger.entities_batch(paragraphs)),
        "redact(text)": lambda: tagger.redact(text),
        "tag_document(sentences)": lambda: tagger.tag_document(sentences),
        "tag_batch(sentences)": lambda: tagger.tag_batch(sentences),
    }
    seconds = {}
    for name, call in calls.items():
        started = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1])
