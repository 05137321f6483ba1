"""What training reports as it goes."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """The state after one iteration. Iteration 0 is the start."""

    iteration: int
    objective: float
    seconds: float
    dev_score: float | None = None  # From 0 to 1, if there is held-out data.


Listener = Callable[[Progress], None]
