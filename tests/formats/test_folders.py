"""A folder stands for its matching files, and what is passed over is counted."""

import gzip
import json

import pytest


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "a.txt").write_bytes(b"Paris\n")
    (tmp_path / "in" / "deep" / "b.txt.gz").write_bytes(gzip.compress(b"London\n"))
    (tmp_path / "in" / "c.md").write_bytes(b"Madrid\n")
    (tmp_path / "in" / "d.rst").write_bytes(b"Berlin\n")
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("globs", "words", "summary"),
    [
        ([], ["Paris", "London"], "read 2 and passed over 2"),
        (["*.md", "*.rst", "a.*"], ["Paris", "Madrid", "Berlin"], "read 3 and passed over 1"),
        (["*"], ["Paris", "Madrid", "Berlin", "London"], ""),
    ],
)
def test_ner_and_tag_read_the_same_files(crftag, clean_model, folder, globs, words, summary):
    options = [word for glob in globs for word in ("--glob", glob)]
    _, out, err = crftag("ner", "--output", "conll", *options, folder)
    assert [line.split()[0] for line in out.splitlines() if line and "DOCSTART" not in line] == words
    assert summary in err and bool(summary) == bool(err)
    _, out, err = crftag("tag", "-m", clean_model, "--output", "jsonl", *options, folder)
    assert [json.loads(line)["tokens"][0] for line in out.splitlines()] == words
    assert summary in err


def test_a_glob_needs_a_folder_and_train_needs_files(crftag, folder, tmp_path):
    assert crftag("ner", "--glob", "*.md", folder / "a.txt").refused("--glob", "no folder")
    assert crftag("train", "-m", tmp_path / "m", folder).refused("is a folder")
