"""Time whole processes, and remember the slow peers' results between runs."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    mib: float
    stdout: str
    stderr: str


def run(*command: object, output: Path | None = None, stdin: Path | None = None, repeat: int = 1) -> Run:
    """The median of `repeat` runs: wall time, peak resident memory and what the process printed."""
    runs = []
    for _ in range(repeat):
        with (
            open(output, "wb") if output else tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
            open(stdin or os.devnull, "rb") as source,
        ):
            started = time.perf_counter()
            process = subprocess.Popen([str(word) for word in command], stdin=source, stdout=out, stderr=err)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = status
            out.seek(0)
            err.seek(0)
            runs.append(
                Run(seconds, usage.ru_maxrss / 1024, "" if output else out.read().decode(), err.read().decode())
            )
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
