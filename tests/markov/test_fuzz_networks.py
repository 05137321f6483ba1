"""Damaged networks, evidence and samples give an answer or one line, and never NaN."""

import random
import re

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.bounds_checked

JUNK = [*'0123,;"#{}\n\r\t \0²٣', "", "-1", "1e400", "nan", "9" * 5000, "4000000000", "MARKOV", "rain", "x1", "\ufeff"]
NAMES = ["sprinkler.uai", "sprinkler.uai.evid", "sprinkler.csv"]


def damage(rng, text):
    pieces = re.split(r"([\s,])", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(pieces))
        pieces[at : at + rng.choice([0, 1, 1, 1, 2, 999])] = [rng.choice(JUNK)]
    return "".join(pieces)


@pytest.mark.parametrize("kind", ["BAYES", "MARKOV"])
@pytest.mark.parametrize("damaged", NAMES)
def test_damaged_files(crftag, tmp_path, damaged, kind):
    rng = random.Random(damaged + kind)
    texts = {name: (ROOT / "data" / name).read_text("utf-8").replace("BAYES", kind) for name in NAMES}
    texts["sprinkler.csv"] = "\n".join(texts["sprinkler.csv"].splitlines()[:6])
    model, evidence, samples = (tmp_path / name for name in NAMES)
    for _ in range(60):
        for name, text in texts.items():
            (tmp_path / name).write_bytes((damage(rng, text) if name == damaged else text).encode())
        query = [rng.choice(["marginals", "map", "partition"]), model, "--evidence", evidence]
        commands = [[*query, "--method", rng.choice(["exact", "bp"])], ["learn", model, samples, "--iterations", 1]]
        result = crftag("network", *commands[rng.random() < 0.3 if damaged == NAMES[0] else damaged == NAMES[2]])
        if result.status:
            assert result.err.splitlines()[-1].startswith("crftag: error: ")
        else:
            assert not re.search(r"\b(nan|inf)\b", re.sub("#.*", "", result.out))
        assert "encountered" not in result.err
