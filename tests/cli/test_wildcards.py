"""Wildcards on Windows, where the program expands them."""

import os
import shutil

import click
import pytest

from crftag.cli.wildcards import expand_paths_of
from tests.conftest import INPUTS, spawn


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """The values that a subcommand gets for some arguments."""
    monkeypatch.chdir(tmp_path)
    for name in ("b.txt", "a.txt", "[a].txt", "only.crf"):
        (tmp_path / name).touch()
    group = click.Group()

    @group.command()
    @click.argument("files", nargs=-1, type=click.Path(), callback=lambda _, __, paths: list(paths))
    @click.option("--model", type=click.Path())
    @click.option("--glob")
    def command(**values):
        return values

    expand_paths_of(group)
    return lambda *arguments: group.main(["command", *arguments], standalone_mode=False)


def test_only_paths_are_expanded(parse):
    values = parse("?.txt", "-", "*.absent", "[a].txt", "--model", "*.crf", "--glob", "*.txt")
    assert values == {"files": ["a.txt", "b.txt", "-", "*.absent", "[a].txt"], "model": "only.crf", "glob": "*.txt"}
    assert parse("~/m") == {"files": [os.path.expanduser("~/m")], "model": None, "glob": None}


def test_one_path_cannot_be_several(parse):
    with pytest.raises(click.BadParameter, match="matches 2 files"):
        parse("--model", "?.txt")


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the shell expands wildcards")
def test_the_command_expands_its_files_but_not_its_patterns(tmp_path):
    shutil.copy(INPUTS / "clean.train", tmp_path / "a.train")
    shutil.copy(INPUTS / "clean.train", tmp_path / ".hidden")
    spawn("train", "-m", "m", "--orders", 1, "--allowed", ".*", "*.train", cwd=tmp_path).ok()
