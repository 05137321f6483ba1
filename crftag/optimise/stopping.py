"""When a minimisation is over, and why."""

from collections.abc import Generator, Iterator, Sequence
from enum import StrEnum
from typing import Generic, TypeVar

Point = TypeVar("Point")

_FEWEST_IN_WINDOW = 5  # Single gains vary too much to extend.
_WINDOWS_IN_RUN = 6
_SAFETY = 2.5  # Gains fall off more slowly than a geometric series does.
_LEAST_RATIO = 0.4  # Of what is left to the last window's gain: a sudden drop in the gains is not trusted.


class Stop(StrEnum):
    """Why a run ended, in the words of its report."""

    CONVERGED = "converged"
    STALLED = "stalled"  # No step helps, and yet the gradient says that this is not the optimum.
    LIMIT = "iteration limit"
    HELD_OUT = "held-out score stopped improving"


class Run(Generic[Point]):
    """The start and at most `iterations` more of a minimiser's steps. Once they have run out, `stop` says why."""

    def __init__(self, steps: Generator[tuple[float, Point], None, Stop], iterations: int) -> None:
        self._steps = steps
        self._iterations = iterations
        self.stop = Stop.LIMIT

    def __iter__(self) -> Iterator[tuple[float, Point]]:
        for _ in range(self._iterations + 1):
            try:
                yield next(self._steps)
            except StopIteration as end:
                self.stop = end.value
                return


def allowance(value: float, tolerance: float) -> float:
    """How far from the optimum `value` may be. Below 1 this is absolute, since an optimum of 0 is never reached."""
    return tolerance * max(abs(value), 1.0)


def levelled_off(values: Sequence[float], tolerance: float) -> bool:
    """Whether, going by the values so far, what is left to gain is within `tolerance`.

    The gains over the last two windows of iterations are extended as a geometric series.
    """
    window = max(_FEWEST_IN_WINDOW, len(values) // _WINDOWS_IN_RUN)
    if len(values) <= 2 * window:
        return False
    first, middle, last = values[-1 - 2 * window :: window]
    earlier_gain = first - middle
    later_gain = middle - last
    if later_gain <= 0:
        return True
    if later_gain >= earlier_gain:
        return False
    left = later_gain * max(later_gain / (earlier_gain - later_gain), _LEAST_RATIO)
    return _SAFETY * left <= allowance(last, tolerance)
