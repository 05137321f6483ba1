"""A Dask cluster that is wrongly installed or loses its scheduler. Its processes listen on the loopback address."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client

from crftag.base.errors import ClusterError
from crftag.parallel.dask_workers import Cluster
from tests.conftest import COMMAND, INPUTS, ROOT, needs_cluster, spawn

TRAIN = INPUTS / "clean.train"
WITHOUT_CRFTAG = "sys.modules['crftag'] = None"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

pytestmark = needs_cluster


class Machines:
    def __init__(self, folder, clean_up):
        self._file = folder / "scheduler.json"
        self._clean_up = clean_up

    def start(self, command, **settings):
        process = self._clean_up.enter_context(subprocess.Popen(list(map(str, command)), **settings))
        self._clean_up.callback(process.kill)
        return process

    def _start_dask(self, role, prelude, *arguments):
        program = f"import sys\n{prelude}\nfrom distributed.cli.dask_{role} import main\nmain()"
        command = [sys.executable, "-c", program, *LOOPBACK, "--scheduler-file", self._file, *arguments]
        return self.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def start_worker(self, prelude=""):
        return self._start_dask("worker", prelude, "--no-nanny", "--nthreads", 1)

    def start_cluster(self, scheduler="", worker=""):
        """Each argument is code that the process runs first."""
        self.scheduler = self._start_dask("scheduler", scheduler, "--port", 0)
        self.worker = self.start_worker(worker)
        with Client(scheduler_file=self._file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
        self.address = json.loads(self._file.read_bytes())["address"]


@pytest.fixture
def machines(tmp_path):
    with ExitStack() as clean_up:
        yield Machines(tmp_path, clean_up)


@pytest.mark.parametrize("role", ["worker", "scheduler"])
def test_a_machine_without_crftag_is_named(machines, clean_model, role):
    machines.start_cluster(**{role: WITHOUT_CRFTAG})
    assert spawn("tag", "-m", clean_model, "--scheduler", machines.address, TRAIN).refused(role, "has no crftag")


def test_other_source_under_the_same_version_number_is_named(machines, tmp_path):
    shutil.copytree(ROOT / "crftag", tmp_path / "crftag", ignore=shutil.ignore_patterns("*.crf", "*.pyc"))
    (tmp_path / "crftag" / "added.py").write_bytes(b"pass")
    machines.start_cluster(worker=f"sys.path.insert(0, {str(tmp_path)!r})")
    result = spawn("train", "-m", tmp_path / "m", "--scheduler", machines.address, TRAIN)
    assert result.refused("the worker at tcp://127.0.0.1", "install the same")


def test_a_worker_that_joins_late_is_checked_too(machines):
    machines.start_cluster()
    with Cluster(machines.address) as cluster:
        machines.worker.kill()
        machines.start_worker("import crftag; crftag.__version__ = '0.0.1'")
        with pytest.raises(ClusterError, match=r"has crftag 0\.0\.1"):
            cluster.call(time.sleep, [60])


@pytest.mark.parametrize("name", ["tag", "train"])
def test_a_killed_scheduler_is_one_line(machines, clean_model, tmp_path, name):
    machines.start_cluster()
    (tmp_path / "large").write_bytes(TRAIN.read_bytes() * 100)
    arguments = {
        "tag": ["-m", clean_model, *[tmp_path / "large"] * 100],
        "train": ["-q", "-m", tmp_path / "m", "--algorithm", "cg", "--tolerance", 0, tmp_path / "large"],
    }
    command = [*COMMAND, name, "--scheduler", machines.address, *arguments[name]]
    process = machines.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with Client(machines.address, set_as_default=False) as client:
        while process.poll() is None and client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) < 10:
            time.sleep(0.02)
    machines.scheduler.kill()
    lines = [line for line in process.communicate(timeout=120)[1].splitlines() if b"compiling" not in line]
    assert process.returncode == 1
    assert len(lines) == 1 and b"lost the connection to the scheduler" in lines[0], lines
