"""Model-labelled sentences: the English Web Treebank's training split, with entities from a pretrained model."""

import re
from pathlib import Path

import torch
from corpora import Sentence, from_words, read, spans_of
from transformers import AutoModelForTokenClassification, AutoTokenizer

TEACHER = "dslim/bert-base-NER"

_LONGEST = 80  # Words.
_BATCH = 16


def _predict(sentences: list[list[str]]) -> list[list[str]]:
    """The teacher's label for the first piece of each word."""
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModelForTokenClassification.from_pretrained(TEACHER)
    pieces = [[tokenizer.tokenize(word)[:6] or [tokenizer.unk_token] for word in words] for words in sentences]
    order = sorted(range(len(sentences)), key=lambda s: sum(map(len, pieces[s])))
    labels: list[list[str]] = [[] for _ in sentences]
    for first in range(0, len(order), _BATCH):
        batch = order[first : first + _BATCH]
        rows = [[tokenizer.cls_token, *(p for word in pieces[s] for p in word), tokenizer.sep_token] for s in batch]
        inputs = tokenizer.pad({"input_ids": list(map(tokenizer.convert_tokens_to_ids, rows))}, return_tensors="pt")
        with torch.inference_mode():
            best = model(**inputs).logits.argmax(-1).tolist()
        for s, row in zip(batch, best):
            at = 1
            for word in pieces[s]:
                labels[s].append(model.config.id2label[row[at]])
                at += len(word)
    return labels


def _is_plausible(rows: list[list[str]], labels: list[str]) -> bool:
    """The teacher misses names in lower case, and a miss would teach that they are not names."""
    return not any(row[3] == "PROPN" and row[1].islower() and label == "O" for row, label in zip(rows, labels))


def label_treebank(folder: Path) -> list[Sentence]:
    """Only sentences with a proper noun are shown to the teacher. The others are taken to have no entity."""
    plain, named = [], []
    treebank = read(folder / "ud-en-ewt/en_ewt-ud-train.conllu.gz")
    for text, lines in dict(re.findall(r"^# text = (.*)\n((?:.+\n)+)", treebank, re.MULTILINE)).items():
        rows = [line.split("\t") for line in lines.split("\n") if re.match(r"\d+\t", line)]
        if any(row[3] == "PROPN" for row in rows):
            named += [(text, rows)] * (len(rows) <= _LONGEST)
        elif all(not row[1].istitle() or row[1] == "I" for row in rows[1:]):
            plain.append(Sentence(text, []))
    predicted = _predict([[row[1] for row in rows] for _, rows in named])
    return plain + [
        from_words(text, [row[1] for row in rows], spans_of(labels))
        for (text, rows), labels in zip(named, predicted)
        if _is_plausible(rows, labels)
    ]
