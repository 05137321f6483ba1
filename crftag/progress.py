"""What training reports as it goes, and when it has converged."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Progress(NamedTuple):
    """The state after one iteration."""

    iteration: int
    objective: float
    seconds: float
    dev_score: float | None = None


Listener = Callable[[Progress], None]


def converged(objectives: Sequence[float], tolerance: float) -> bool:
    """Whether what is left to gain is, by a cautious estimate, within `tolerance` of the objective."""
    window = max(3, len(objectives) // 8)
    if len(objectives) <= 2 * window:
        return False
    earlier, before, now = objectives[-1 - 2 * window], objectives[-1 - window], objectives[-1]
    return before - now <= tolerance * abs(now) and earlier - before <= 8 * tolerance * abs(now)
