"""What an install gets besides the modules."""

from zipfile import ZipFile

import pytest

from tests.conftest import ROOT


def test_the_wheel_has_the_data_files_and_the_models_credits(tmp_path, monkeypatch):
    build_wheel = pytest.importorskip("hatchling.build").build_wheel
    monkeypatch.chdir(ROOT)
    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = set(wheel.namelist())
        assert b"CC BY-SA 4.0" in wheel.read("crftag/models/english.credits.md")
    assert {"crftag/models/english.crf", "crftag/features/sets/ner.template", "crftag/py.typed"} <= names
