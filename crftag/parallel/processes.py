"""Share tasks among new Python processes, for work that holds the GIL.

Unlike multiprocessing's, the children are not forked and do not import the caller's `__main__`, so any program may
start them. They end with their parent, even if it is killed.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from crftag.base import limits
from crftag.parallel.workers import usable_cores

_MOST_PROCESSES = 4  # With more, the longest task of compiling kernels is no shorter.
_BYTES_PER_PROCESS = 600 << 20  # That compiles them.
# The path is set again, since a sitecustomize may cut it. That of pip's builds drops the folders of editable installs.
_START = """
import os, runpy, sys
sys.path[:] = os.environ["PYTHONPATH"].split(os.pathsep)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def n_processes() -> int:
    """One for each core, as far as memory allows."""
    count = min(usable_cores(), _MOST_PROCESSES)
    while count > 1 and not limits.has_memory(count * _BYTES_PER_PROCESS):
        count -= 1
    return count


def run_on_all_cores(module: str, arguments: Sequence[str], variables: Mapping[str, str]) -> None:
    """Run a module as a program in `n_processes`, and wait. The module calls `take_tasks`.

    Raises:
        OSError: If a process cannot start, or fails.
    """
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith("python"):
        raise ChildProcessError("this program embeds Python, so it cannot start another")
    command = [sys.executable, "-P", "-c", _START, module, *arguments]
    env = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    env["OPENBLAS_NUM_THREADS"] = "1"
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="crftag-", ignore_cleanup_errors=True))
        children = []
        for _ in range(n_processes()):
            log = stack.enter_context(tempfile.TemporaryFile())
            child = subprocess.Popen(
                command, cwd=scratch, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log
            )
            stack.enter_context(child)
            stack.callback(child.kill)
            children.append((child, log))
        for child, log in children:
            if child.wait() != 0:
                log.seek(0)
                lines = log.read().decode(errors="replace").splitlines()
                raise ChildProcessError(lines[-1] if lines else f"a process ended with status {child.returncode}")


def _end_with_parent(scratch: Path) -> None:
    """Exit when stdin is closed, which the system does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent. Dying of it would leave the folder behind.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, waiting on stdin itself would block loading libraries.

    def watch() -> None:
        os.read(pipe, 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def take_tasks(tasks: Iterable[Callable[[], None]]) -> None:
    """In a child, do each task that no other child has taken, in an empty working folder."""
    scratch = Path.cwd()
    _end_with_parent(scratch)
    for number, task in enumerate(tasks):
        folder = scratch / str(number)
        try:
            folder.mkdir()  # Only one process can, and so it takes the task.
        except FileExistsError:
            continue
        os.chdir(folder)
        task()
