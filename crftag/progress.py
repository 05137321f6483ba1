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


TOLERANCE = 1e-3


def mallet_tolerance(n_tokens: int, variance: float) -> float:
    """A tolerance that ends below Mallet's objective.

    Mallet stops when one iteration gains little. That is further from the optimum the worse the problem is conditioned,
    and conditioning worsens with the amount of data and the prior's variance: from 0.02% on hundreds of tokens to 1% on
    hundreds of thousands.
    """
    return min(max(1e-9 * n_tokens * min(variance, 10), 1e-5), 3e-3)


def converged(objectives: Sequence[float], tolerance: float) -> bool:
    """Whether what is left to gain is, by a cautious estimate, within `tolerance` of the objective."""
    window = max(3, len(objectives) // 8)
    if len(objectives) <= 2 * window:
        return False
    earlier, before, now = objectives[-1 - 2 * window], objectives[-1 - window], objectives[-1]
    return before - now <= tolerance * abs(now) and earlier - before <= 8 * tolerance * abs(now)
