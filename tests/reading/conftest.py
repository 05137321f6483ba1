import pytest


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Save some text, with its line ends as they are, and give the file's name."""

    def save(text, name="data.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return name

    return save
