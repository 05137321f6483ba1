import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from crftag.cli.main import run
from crftag.kernels.jit.standalone import numba_is_checked

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
INPUTS = FIXTURES / "inputs"
CORPORA = ROOT.parent / "shared" / "corpora"
COMMAND = [sys.executable, "-m", "crftag"]

needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the public corpora are not beside the checkout")
needs_fast_path = pytest.mark.skipif(
    not numba_is_checked() or os.environ.get("CRFTAG_PLAIN_NUMBA") == "1", reason="kernels take the plain path"
)
needs_cluster = pytest.mark.skipif("WINEPREFIX" in os.environ, reason="under Wine, no client reaches a Dask scheduler")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices, signals and limits")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def ok(self):
        """The output of a run that must have succeeded."""
        assert self.status == 0, self.err
        return self.out

    def refused(self, *phrases):
        """Check for a failure with one line that holds each phrase."""
        assert self.status != 0
        assert len(self.err.splitlines()) == 1, self.err
        for phrase in phrases:
            assert phrase in self.err
        return True


def _result(status, out, err):
    return Result(status, out, "".join(line for line in err.splitlines(True) if "compiling kernels" not in line))


@pytest.fixture
def crftag(capfd):
    """Run a command line in this process."""

    def call(*arguments):
        capfd.readouterr()
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(newline="\n")  # As `main` does.
        status = run([str(argument) for argument in arguments])
        return _result(status, *capfd.readouterr())

    return call


def spawn(*arguments, stdin=b"", **settings):
    """Run a command line in a process of its own."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=300, **settings)
    return _result(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture(scope="session")
def clean_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "clean.crf"
    assert run(["train", "-q", "-m", str(path), str(INPUTS / "clean.train")]) == 0
    return path


@pytest.fixture(scope="session")
def clean_labels():
    return (INPUTS / "clean.expected").read_text("utf-8").replace(" \n", "\n")
