"""An output takes the place only of an empty file or of its own kind, and a finished one is never thrown away."""

import errno
import gzip
import os
import shutil

import pytest

from crftag import CrftagError, load
from crftag.base import files
from crftag.base.model_files import JAVA_MAGIC
from crftag.base.output_kinds import MODEL
from crftag.store.files import load_model, save_model
from tests.conftest import FIXTURES, INPUTS, ROOT

TRAIN = INPUTS / "clean.train"
SPRINKLER = ROOT / "data" / "sprinkler.uai"

USERS_FILES = {
    "note.txt": b"Remember the milk",
    "documents.txt": b"One long document. " * 1000 + b"\nAnother.\n",
    "book.xlsx": b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00",
    "samples.csv": b"a,b\n0,1\n",
    "settings.json": b'{\n "objective": "ship", "history": []}',
    "records.jsonl": b'{"text": "a"}\n{"text": "b"}\n',
    "page.html": b'<!doctype html>\n<html lang="en"><title>Evaluation of crftag</title>',
    "essay.uai": b"# Notes\nMARKOV chains, part 2 of 3\n",
    "data.gz": gzip.compress(b"a O\n"),
    "instances.mallet": JAVA_MAGIC + b"sr\x00\x1ccc.mallet.types.InstanceList",
    "blank.crf": b"\n",
}


@pytest.fixture
def commands(clean_model):
    """For each way to write a file: the kind of file, and the command line up to its name."""
    return {
        "train": ("model", ["train", TRAIN, "-m"]),
        "tune": ("model", ["tune", "--folds", 2, "--gaussian-variance", 1, TRAIN, "-m"]),
        "convert": ("model", ["convert", clean_model]),
        "simpletagger": ("model", ["simpletagger", "--train", "true", "--iterations", 1, TRAIN, "--model-file"]),
        "report": ("report", ["train", TRAIN, "-m", "beside.crf", "--report"]),
        "html": ("html", ["eval", "-m", clean_model, TRAIN, "--html"]),
        "network": ("network", ["network", "learn", SPRINKLER, SPRINKLER.with_suffix(".csv"), "-o"]),
    }


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", USERS_FILES)
def test_no_command_replaces_a_users_file(crftag, commands, here, name):
    (here / name).write_bytes(USERS_FILES[name])
    for _, command in commands.values():
        assert crftag(*command, name).refused(name, "would be overwritten")
    assert {path.name: path.read_bytes() for path in here.iterdir()} == {name: USERS_FILES[name]}


def test_an_output_replaces_an_empty_file_and_only_its_own_kind(crftag, commands, here):
    for name, (_, command) in commands.items():
        (here / name).touch()
        crftag(*command, name).ok()
    for name, (kind, _) in commands.items():
        for other_kind, command in commands.values():
            shutil.copy(name, "copy")
            assert (crftag(*command, "copy").status == 0) == (kind == other_kind), (name, command)


def test_a_compressed_network_is_read_back_and_replaced(crftag, commands):
    for _ in range(2):
        crftag(*commands["network"][1], "fit.uai.gz").ok()
    assert crftag("network", "marginals", "fit.uai.gz").ok().startswith("MAR\n4 ")


@pytest.mark.parametrize("format", ["crftag", "mallet"])
def test_the_library_keeps_the_rule(clean_model, here, format):
    tagger = load(clean_model)
    data = shutil.copy(TRAIN, here / "data")
    with pytest.raises(CrftagError, match="not a model"):
        tagger.save(data, format)
    assert data.read_bytes() == TRAIN.read_bytes()
    old = shutil.copy(FIXTURES / "mallet" / "defaults" / "model.mallet", here / "old")
    tagger.save(old, format)
    assert load(old).labels == tagger.labels


@pytest.mark.parametrize("path", [None, 3, 2.5, ["a"], "a\0b", "", "."])
def test_what_is_no_path_is_refused(clean_model, here, path):
    with pytest.raises(CrftagError):
        save_model(load_model(clean_model), path)
    with pytest.raises(CrftagError):
        load_model(path)
    assert not list(here.iterdir())


def denied(*_):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_model_is_kept_if_the_old_one_is_open(crftag, clean_model, here, monkeypatch):
    old = shutil.copy(clean_model, here / "m.crf")
    monkeypatch.setattr(os, "replace", denied)
    result = crftag("convert", FIXTURES / "mallet" / "defaults" / "model.mallet", old)
    (kept,) = set(here.iterdir()) - {old}
    assert result.refused("Access is denied", kept.name)
    assert kept.suffix == ".crf" and load_model(kept).origin["read_from"] == "mallet"
    assert old.read_bytes() == clean_model.read_bytes()


def test_a_file_is_kept_even_if_it_cannot_be_renamed_at_all(here, monkeypatch):
    monkeypatch.setattr(os, "replace", denied)
    monkeypatch.setattr(os, "rename", denied)
    with pytest.raises(CrftagError) as caught, files.replacing("m", MODEL) as file:
        file.write(b"new")
    files.discard_unfinished()
    (kept,) = here.iterdir()
    assert kept.name in str(caught.value) and kept.read_bytes() == b"new"
