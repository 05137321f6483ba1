"""The sample data, as files and as lists."""

from tests import naive
from tests.conftest import ROOT

SAMPLE, GOLD = ROOT / "data" / "sample.train", ROOT / "data" / "sample.gold"


def read(path):
    sequences = [[fields for _, _, fields in sequence] for sequence in naive.split(path.read_text(encoding="utf-8"))]
    return [[t[:-1] for t in s] for s in sequences], [[t[-1] for t in s] for s in sequences]
