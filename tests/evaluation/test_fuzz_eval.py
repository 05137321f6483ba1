"""Random lines of labels and pins give a result or a one-line refusal."""

import json
import random

import pytest

pytestmark = pytest.mark.bounds_checked

PIECES = ["O", "O", "B-PER", "I-PER", "E-X", "?", "|", "O|B-LOC", "#", "-DOCSTART-", "é", '"', "\\", "\x01", "\ufeff"]
GAPS = [" ", " ", " ", "\t", "\n", "\n", "\n\n", "\r\n", ""]


@pytest.mark.parametrize("seed", range(4))
def test_random_columns(crftag, clean_model, tmp_path, seed):
    rng, data, statuses = random.Random(seed), tmp_path / "data", set()
    for _ in range(25):
        data.write_bytes("".join(rng.choice(PIECES) + rng.choice(GAPS) for _ in range(rng.randrange(9))).encode())
        for command in (
            ["eval", "--json", "--errors", "--strict", "--html", tmp_path / "report"],
            ["eval", "--json", "--errors", "-m", clean_model],
            ["explain", "--json", "-m", clean_model],
            ["tag", "--output=jsonl", "--pinned", "--n-best=3", "--marginals", "-m", clean_model],
        ):
            status, out, err = crftag(*command, data)
            statuses.add(status)
            if status:
                assert err.splitlines()[-1].startswith("crftag: error:")
            else:
                assert all(map(json.loads, [out] if command[0] == "eval" else out.splitlines()))
    assert statuses == {0, 1}
