"""Rebuild the bundled table of piece vectors from the input embeddings of multilingual BERT.

    pip install huggingface_hub safetensors
    python scripts/pieces.py

It downloads 714 MB. Unicode's tables come from Python, so use 3.11 (Unicode 14) to get the same bytes.
"""

import hashlib
import sys
import unicodedata
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from crftag.kernels.text.wordpiece import ALONE, BLANK, COMPOSES, FOLDS, LOWER, MIDDLE_CODE, UPPER
from crftag.vectors.piece_file import PieceFile, encode
from crftag.vectors.pieces import MOST_DIMENSIONS, PATH, folded
from crftag.vectors.projection import Projection

MODEL = "google-bert/bert-base-multilingual-cased"
REVISION = "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"
TAIL_MARK = "##"

STEP = 0.3352
"""The best even spacing of 16 levels for a standard normal variable (Max 1960)."""

N_CODE_POINTS = 0x30000
"""Unicode's first three planes. The last code point has no traits, and stands for all later ones."""

CHINESE = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x2CEAF), (0x2F800, 0x2FA1F)]
"""The first and last code points of the blocks whose characters BERT takes one at a time."""


def composing_characters() -> set[str]:
    """Those that NFC may join to the character before: each that follows another in a canonical decomposition."""
    characters = (unicodedata.normalize("NFC", chr(code_point)) for code_point in range(N_CODE_POINTS))
    return {later for text in characters if len(text) == 1 for later in unicodedata.normalize("NFD", text)[1:]}


def stands_alone(character: str) -> bool:
    if character.isascii():
        return character.isprintable() and not character.isalnum()
    is_chinese = any(first <= ord(character) <= last for first, last in CHINESE)
    return is_chinese or unicodedata.category(character).startswith("P")


def traits_of(character: str, known: set[str], composing: set[str]) -> int:
    if character.isspace():
        return BLANK
    holds = {
        ALONE: stands_alone(character),
        UPPER: character.isupper(),
        LOWER: character.islower(),
        COMPOSES: character in composing or not unicodedata.is_normalized("NFC", character),
        FOLDS: character not in known and folded(character) != character,
    }
    return sum(trait for trait in holds if holds[trait])


def codes_of(embeddings: np.ndarray) -> np.ndarray:
    """[piece, pair of components] Principal components, each at unit variance and in four bits."""
    components = Projection(embeddings, MOST_DIMENSIONS)(embeddings)
    levels = np.rint(components / components.std(axis=0) / STEP + MIDDLE_CODE).clip(0, 15).astype(np.uint8)
    return levels[:, 0::2] | levels[:, 1::2] << 4


def text_and_lengths(pieces: list[str]) -> tuple[np.ndarray, np.ndarray]:
    encoded = [piece.removeprefix(TAIL_MARK).encode() for piece in pieces]
    return np.frombuffer(b"".join(encoded), np.uint8), np.array([len(piece) for piece in encoded], np.uint8)


def main(path: Path) -> None:
    vocabulary = Path(hf_hub_download(MODEL, "vocab.txt", revision=REVISION)).read_text("utf-8").split("\n")[:-1]
    with safe_open(hf_hub_download(MODEL, "model.safetensors", revision=REVISION), "numpy") as tensors:
        embeddings = tensors.get_tensor("bert.embeddings.word_embeddings.weight")

    numbers = {piece: number for number, piece in enumerate(vocabulary)}
    real = vocabulary[vocabulary.index("!") :]  # Those before are markers, such as [CLS].
    heads = [piece for piece in real if not piece.startswith(TAIL_MARK)]
    tails = [piece for piece in real if piece.startswith(TAIL_MARK)]
    kept = [numbers[piece] for piece in [*heads, *tails, "[UNK]"]]
    codes = codes_of(embeddings[kept].astype(np.float64))  # So that another BLAS rounds to the same codes.

    known = set("".join(real))
    composing = composing_characters()
    traits = np.array([traits_of(chr(code_point), known, composing) for code_point in range(N_CODE_POINTS)], np.uint8)

    data = encode(PieceFile(*text_and_lengths(heads), *text_and_lengths(tails), traits, codes.ravel()))
    path.write_bytes(data)
    print(f"{path}: {len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else PATH)
