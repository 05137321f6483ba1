"""The teacher, a BERT model fine-tuned for entities, run on raw text with ONNX Runtime on one thread."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from documents import Span, spans_of
from huggingface_hub import hf_hub_download
from tokenizers import BertWordPieceTokenizer

TEACHER = "dslim/bert-base-NER"
DOUBT = "O"
"""The type of a span over a word that the teacher puts in no entity, but with a probability below `_SURE`."""

_SURE = 0.9
_MOST_PIECES = 510  # The model has 512 positions, and two go to the marks at the ends.
_MOST_PIECES_OF_A_WORD = 12  # Only the first is read, and the rest of a long one, such as an address, tells little.
_PLAIN_PUNCTUATION = str.maketrans("“”‘’–—", "\"\"''--")  # The teacher was fine-tuned on ASCII.
_WORD = re.compile(r"https?://\S+|(?:[A-Za-z]\.){2,}|'[sS]\b|\w+(?:(?:&|'(?![sS]\b)|(?<=\d)[.,](?=\d))\w+)*|\S")


def _export(path: Path) -> None:
    """Write the teacher as an ONNX graph with fused layers."""
    import torch
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForTokenClassification

    model = AutoModelForTokenClassification.from_pretrained(TEACHER, attn_implementation="eager")
    example = torch.ones((1, 8), dtype=torch.int64)
    axes = {name: {0: "batch", 1: "piece"} for name in ("pieces", "mask", "scores")}
    names = {"input_names": ["pieces", "mask"], "output_names": ["scores"]}
    torch.onnx.export(model, (example, example), path, dynamic_axes=axes, opset_version=17, dynamo=False, **names)
    optimize_model(str(path), opt_level=0).save_model_to_file(str(path))


def _quantise(source: Path, path: Path) -> None:
    """Weights get 7 bits of their 8, since AVX2's byte products overflow with more."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    options = {"DefaultTensorType": TensorProto.FLOAT}
    layers = ["MatMul", "Attention"]
    quantize_dynamic(source, path, layers, per_channel=True, reduce_range=True, extra_options=options)


def _graph(work: Path, quantised: bool) -> Path:
    exact = work / "bert-float.onnx"
    unfinished = work / "bert-unfinished.onnx"  # So that a run that is stopped leaves no half of a graph in use.
    if not exact.exists():
        _export(unfinished)
        unfinished.replace(exact)
    if not quantised:
        return exact
    small = work / "bert-8-bit.onnx"
    if not small.exists():
        _quantise(exact, unfinished)
        unfinished.replace(small)
    return small


class Bert:
    """Gives each word the label of its first piece, which is how the model was trained."""

    def __init__(self, work: Path, *, quantised: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_graph(work, quantised), options)
        self._tokenizer = BertWordPieceTokenizer(hf_hub_download(TEACHER, "vocab.txt"), lowercase=False)
        config = json.loads(Path(hf_hub_download(TEACHER, "config.json")).read_text("utf-8"))
        self._labels = [config["id2label"][str(number)] for number in range(len(config["id2label"]))]

    def find(self, text: str) -> Iterator[Span]:
        """PER, ORG, LOC, MISC and `DOUBT` spans in a sentence or a few. Each has its least sure word's probability."""
        words = list(_WORD.finditer(text.translate(_PLAIN_PUNCTUATION)))
        probabilities = self._probabilities([word[0] for word in words])
        labels = [self._labels[number] for number in probabilities.argmax(axis=1)]
        best = probabilities.max(axis=1)
        doubts = [Span(at, at + 1, DOUBT) for at, label in enumerate(labels) if label == "O" and best[at] < _SURE]
        for span in sorted(spans_of(labels) + doubts):
            probability = float(best[span.start : span.end].min())
            yield Span(words[span.start].start(), words[span.end - 1].end(), span.type, probability)

    def _probabilities(self, words: list[str]) -> np.ndarray:
        """[word, label]. Words that do not fit in the model at once are read in halves."""
        pieces = [self._tokenizer.token_to_id("[CLS]")]
        firsts = []
        for word in words:
            firsts.append(len(pieces))
            pieces += self._tokenizer.encode(word, add_special_tokens=False).ids[:_MOST_PIECES_OF_A_WORD]
        if len(pieces) > _MOST_PIECES:
            half = len(words) // 2
            return np.vstack([self._probabilities(words[:half]), self._probabilities(words[half:])])
        batch = np.array([[*pieces, self._tokenizer.token_to_id("[SEP]")]], np.int64)
        (scores,) = self._session.run(None, {"pieces": batch, "mask": np.ones_like(batch)})
        odds = np.exp(scores[0, firsts])
        return odds / odds.sum(axis=1, keepdims=True)
