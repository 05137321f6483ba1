"""What training reports as it goes, and when it has converged."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """The state after one iteration."""

    iteration: int
    objective: float
    seconds: float
    dev_score: float | None = None


Listener = Callable[[Progress], None]


def default_tolerance(n_tokens: int, variance: float, mallet: bool) -> float:
    """0.1%, and less on little data, where the estimate is less sure and iterations cost next to nothing.

    Mallet's model must end below Mallet's own objective. Mallet stops when one iteration gains little, which is further
    from the optimum with more data and a weaker prior: from 0.02% on hundreds of tokens to 1% on hundreds of thousands.
    On tiny data it goes all the way, since Mallet's ranking turns on final weights, which are the last to settle.
    """
    if mallet and n_tokens < 2000:
        return 1e-7
    return min(max(1e-9 * n_tokens * (min(variance, 10) if mallet else 10), 1e-5), 3e-3 if mallet else 1e-3)
