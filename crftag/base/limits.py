"""The sizes past which crftag refuses a job, and the check on available memory."""

import os
import re
from contextlib import suppress
from numbers import Integral
from pathlib import Path

from crftag.base.errors import LimitError, OptionError

LINE_BYTES = 1 << 26
SEQUENCE_BYTES = 1 << 30  # Offsets into a block are 32-bit.
SEQUENCE_SCORES = 1 << 32  # Tokens times scores a token: positions in a lattice are 32-bit.
LABELS = 2_000
ORDER = 20
TRANSITIONS = 1 << 22  # States times labels.
FEATURES = 200_000_000
FEATURE_BYTES = (1 << 32) - 64  # Offsets into their text, and its padding, are 32-bit.
WEIGHTS = 1 << 30  # Their positions, with room for dense rows, are 32-bit.
WEIGHT = 1e30  # The size of one weight: sums of many must stay finite in float32.
VALUE = 1e12  # The size of a feature's value.
N_BEST = 10_000
THREADS = 1024

_NEGLIGIBLE = 1 << 26  # Bytes. A job this small is not worth the file reads that a check takes.


def require_n_best(n: object) -> None:
    """Refuse a number of paths that is not a whole number within the limit."""
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= int(n) <= N_BEST:
        raise OptionError(f"`n_best` must be a whole number from 1 to {N_BEST:,}, not {n!r}")


def _number(path: str, pattern: str, unit: int = 1) -> int | None:
    """The number that `pattern` finds in one of Linux's status files, times `unit`; None if there is none."""
    with suppress(OSError):
        if found := re.search(pattern, Path(path).read_text("ascii", "replace")):
            return int(found[1]) * unit
    return None


def available_memory() -> int | None:
    """Bytes that this process may still take, by the machine, its container and `ulimit -v`; None if unknown."""
    room = [_number("/proc/meminfo", r"MemAvailable:\s+(\d+)", 1024)]
    with suppress(AttributeError, ValueError, OSError):
        room.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path, pattern, taken in [
        ("/sys/fs/cgroup/memory.max", r"(\d+)", "VmRSS"),
        ("/proc/self/limits", r"Max address space\s+(\d+)", "VmSize"),
    ]:
        if cap := _number(path, pattern):
            room.append(cap - (_number("/proc/self/status", taken + r":\s+(\d+)", 1024) or 0))
    return min((size for size in room if size is not None), default=None)


def has_memory(size: float) -> bool:
    """Whether `size` bytes are available, as far as can be told."""
    return size <= _NEGLIGIBLE or (room := available_memory()) is None or size <= room


def require_memory(size: float, job: str, remedy: str) -> None:
    """Refuse `job` if its estimated `size` in bytes is not available."""
    if not has_memory(size):
        room = available_memory() or 0
        raise LimitError(
            f"{job} needs about {size / 2**20:,.0f} MiB of memory and {room / 2**20:,.0f} MiB is available; {remedy}"
        )
