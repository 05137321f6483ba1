"""Results to stdout, and messages and progress to stderr."""

import errno
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

_bars: list[Any] = []  # The progress bar on the screen, if there is one.

_ARGUMENT = re.compile(r'`(?P<name>[a-z][a-z0-9_]*)(?:="?(?P<value>[^`"]*)"?)?`')
"""An argument in a library message: `threads`, `format="conll"`, `partial=True`."""


def as_flags(message: object) -> str:
    """A library message, with each argument that it names spelt as the command line has it."""

    def flag(argument: re.Match[str]) -> str:
        name = "--" + argument["name"].replace("_", "-")
        value = argument["value"]
        if value in (None, "True"):
            return name
        return f"{name} {'false' if value == 'False' else value}"

    return _ARGUMENT.sub(flag, str(message))


def say(message: str) -> None:
    """Print on stderr, above any progress bar. A closed or full stderr does not stop the work."""
    if not sys.stderr:
        return
    bar_lifted = _bars[-1].external_write_mode(sys.stderr) if _bars else nullcontext()
    with suppress(OSError), bar_lifted:
        print(message, file=sys.stderr, flush=True)


def emit(pieces: Iterable[Any]) -> None:
    """Write buffers to stdout, each as soon as it is ready."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "stdout is closed")
    for piece in pieces:
        view = memoryview(piece)
        while view:  # An unbuffered stdout may take only part.
            view = view[sys.stdout.buffer.write(view) :]
        sys.stdout.buffer.flush()


def announce_compiling(quiet: bool = False) -> None:
    """Arrange to say so, once, if this run has to compile kernels."""
    from crftag.kernels.jit import cache

    def announce(folder: Path, kept: bool) -> None:
        cache.listeners.clear()
        if kept:
            say("crftag: compiling kernels for this machine; this happens once")
        else:
            say(f"crftag: compiling kernels; {folder} is not writable, so set CRFTAG_CACHE_DIR to do this only once")

    cache.listeners[:] = [] if quiet else [announce]


@contextmanager
def progress_bar(quiet: bool, **settings: Any) -> Iterator[Any]:
    """A tqdm bar if stderr is a terminal, otherwise None."""
    if quiet or not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # The default is a multiprocessing lock, which a quick exit would leak.
    with tqdm(leave=False, dynamic_ncols=True, **settings) as bar:
        _bars.append(bar)
        try:
            yield bar
        finally:
            _bars.pop()
