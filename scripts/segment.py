"""Separate shapes from their background in a noisy image, with a grid network.

Usage: python scripts/segment.py [PICTURE.png]

The picture shows the true shapes, the noisy image, the result of thresholding it, and the network's result.
"""

import argparse
import struct
import zlib
from pathlib import Path

import numpy as np

from crftag.markov import propagate
from crftag.markov.network import Network

SIZE = 256
NOISE = 0.6  # Its standard deviation. The background is 0 and the shapes are 1.
AGREEMENT = 1.5  # The weight of two neighbouring pixels having the same label.
SWEEPS = 30


def shapes() -> np.ndarray:
    y, x = np.mgrid[:SIZE, :SIZE] / SIZE
    ring = abs(np.hypot(x - 0.3, y - 0.3) - 0.16) < 0.05
    diamond = abs(x - 0.74) + abs(y - 0.3) < 0.19
    wave = abs(y - 0.75 - 0.08 * np.sin(14 * x)) < 0.07
    return ring | diamond | wave


def grid_network(image: np.ndarray) -> Network:
    """A variable for each pixel, a factor for the likelihood of its grey level, and one for each pair of neighbours."""
    pixels = np.arange(image.size).reshape(image.shape)
    likelihoods = -((image.reshape(-1, 1) - [0, 1]) ** 2) / (2 * NOISE**2)
    across = np.column_stack([pixels[:, :-1].ravel(), pixels[:, 1:].ravel()])
    down = np.column_stack([pixels[:-1].ravel(), pixels[1:].ravel()])
    agree = AGREEMENT * np.eye(2)
    factors = [(pixels.reshape(-1, 1), likelihoods), (across, agree), (down, agree)]
    return Network.from_tables(np.full(image.size, 2), factors, log=True)


def png(grey: np.ndarray) -> bytes:
    """An image with levels from 0 to 1, as a PNG file."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = np.pad((255 * grey.clip(0, 1)).astype(np.uint8), [(0, 0), (1, 0)])  # Each starts with its filter, 0.
    header = struct.pack(">IIBBBBB", grey.shape[1], grey.shape[0], 8, 0, 0, 0, 0)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows.tobytes())), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", nargs="?", type=Path, default="segmentation.png", help="where to save the picture")
    picture = parser.parse_args().picture
    truth = shapes()
    image = truth + np.random.default_rng(0).normal(0, NOISE, truth.shape)
    thresholded = image > 0.5
    segmented = propagate.most_probable(grid_network(image), iterations=SWEEPS).value.reshape(image.shape)
    gap = np.full((SIZE, 8), 0.5)
    try:
        picture.write_bytes(png(np.hstack([truth, gap, (image + 1) / 3, gap, thresholded, gap, segmented])))
    except OSError as error:
        raise SystemExit(f"{picture}: cannot write ({error.strerror}); choose another path") from None
    print(f"pixel error of thresholding: {np.mean(thresholded != truth):.2%}")
    print(f"pixel error of the network:  {np.mean(segmented != truth):.2%}")


if __name__ == "__main__":
    main()
