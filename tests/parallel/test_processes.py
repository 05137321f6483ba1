"""Tasks in child processes."""

import select
import subprocess
import sys

import pytest

from crftag.parallel.processes import n_processes, run_on_all_cores
from tests.conftest import ROOT, linux_only

CHILD = """
import os, pathlib, sys, time
from crftag.parallel.processes import take_tasks
out = pathlib.Path(sys.argv[1])
take_tasks([lambda n=n: {task} for n in range(8)])
"""


@pytest.fixture
def child(tmp_path, monkeypatch):
    """Write the module `child`, with an expression as task `n`."""
    monkeypatch.syspath_prepend(tmp_path)
    return lambda task: (tmp_path / "child.py").write_text(CHILD.format(task=task), "utf-8")


def test_each_task_is_done_once(child, tmp_path):
    child("(out / f'{n}.done').touch(exist_ok=False)")
    run_on_all_cores("child", [str(tmp_path)], {})
    assert len(list(tmp_path.glob("*.done"))) == 8


def test_children_have_the_parents_path_even_if_their_site_cuts_it(child, tmp_path):
    """As in pip's build of a folder that also has an editable install."""
    child("(out / f'{n}.done').touch()")
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.path.remove({str(tmp_path)!r})", "utf-8")
    run_on_all_cores("child", [str(tmp_path)], {})
    assert len(list(tmp_path.glob("*.done"))) == 8


def test_a_failure_gives_its_last_line(child, tmp_path):
    child("1 / n")
    with pytest.raises(ChildProcessError, match="ZeroDivisionError"):
        run_on_all_cores("child", [str(tmp_path)], {})


def test_a_frozen_program_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(ChildProcessError, match="embeds"):
        run_on_all_cores("child", [], {})


@linux_only
def test_children_end_with_a_killed_parent(child, tmp_path):
    """A child holds a pipe open for as long as it lives."""
    child("(open(out / 'pipe', 'wb'), time.sleep(600))")
    subprocess.run(["mkfifo", tmp_path / "pipe"], check=True)
    program = f"""
import sys; sys.path += [{str(ROOT)!r}]
from crftag.parallel.processes import run_on_all_cores
run_on_all_cores("child", [{str(tmp_path)!r}], {{}})"""
    with (
        subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as parent,
        open(tmp_path / "pipe", "rb") as pipe,
    ):
        parent.kill()
        assert select.select([pipe], [], [], 120)[0]
        assert pipe.read() == b""


@pytest.mark.parametrize(("gib", "expected"), [(0.3, 1), (1.5, 2), (64, 4)])
def test_processes_are_as_many_as_memory_allows(monkeypatch, gib, expected):
    monkeypatch.setattr("crftag.parallel.processes.usable_cores", lambda: 32)
    monkeypatch.setattr("crftag.base.limits.available_memory", lambda: gib * 2**30)
    assert n_processes() == expected
