"""Time whole processes, and remember the slow peers' results between runs."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a process that holds next to nothing starts each command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), f"{status} {time.perf_counter() - started} {usage.ru_maxrss}".encode())
"""


class Run(NamedTuple):
    seconds: float
    mib: float
    stdout: str
    stderr: str


def run(*command: object, output: Path | None = None, folder: Path | None = None, repeat: int = 1) -> Run:
    """The median of `repeat` runs: wall time, peak resident memory and what the process printed."""
    runs = []
    for _ in range(repeat):
        with (
            open(output, "wb") if output else tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            reader, writer = os.pipe()
            launcher = [sys.executable, "-S", "-c", _LAUNCHER, str(writer), *map(str, command)]
            subprocess.run(
                launcher, stdin=subprocess.DEVNULL, cwd=folder, stdout=out, stderr=err, pass_fds=[writer], check=True
            )
            os.close(writer)
            with open(reader) as pipe:
                status, seconds, kib = map(float, pipe.read().split())
            out.seek(0)
            err.seek(0)
            runs.append(Run(seconds, kib / 1024, "" if output else out.read().decode(), err.read().decode()))
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{runs[-1].stderr[-2000:]}")
    return sorted(runs)[len(runs) // 2]


def remembered(folder: Path, name: str, measure: Callable[[], dict]) -> dict:
    """The result of `measure`, kept as folder/peers/NAME.json. Delete the file to measure again."""
    path = folder / "peers" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())
