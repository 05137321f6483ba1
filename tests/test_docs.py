"""Every `sh` and `python` block in the manual runs, page by page, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crftag.cli.main import COMMANDS
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are for a POSIX shell")
@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    for folder in ("data", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-euc", code], capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_command_and_page_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in COMMANDS if f"crftag {name}" not in manual] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []
