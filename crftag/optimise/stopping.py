"""When a minimiser is near enough to the optimum."""

from collections.abc import Sequence


def converged(objectives: Sequence[float], tolerance: float) -> bool:
    """Whether what is left to gain seems to be within `tolerance` of the objective.

    The gains of the last two sixths of the run are extended as a geometric series, with a safety factor of 2.5.
    """
    window = max(5, len(objectives) // 6)
    if len(objectives) <= 2 * window:
        return False
    first, middle, last = objectives[-1 - 2 * window :: window]
    earlier, later = first - middle, middle - last
    return later <= 0 or (
        later < earlier and 2.5 * later * max(later / (earlier - later), 0.4) <= tolerance * abs(last)
    )
