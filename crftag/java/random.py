"""`java.util.Random`, as far as shuffling needs it. The Java API's documentation specifies each step."""

_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_STATE_BITS = 48
_DRAW_BITS = 31


class _Random:
    """A linear congruential generator."""

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) % (1 << _STATE_BITS)

    def _draw(self) -> int:
        self._state = (self._state * _MULTIPLIER + _INCREMENT) % (1 << _STATE_BITS)
        return self._state >> (_STATE_BITS - _DRAW_BITS)

    def below(self, bound: int) -> int:
        """`nextInt(bound)`."""
        if bound.bit_count() == 1:
            return (bound * self._draw()) >> _DRAW_BITS  # The high bits, which are the more random.
        while True:
            draw = self._draw()
            value = draw % bound
            if draw - value + bound <= 1 << _DRAW_BITS:  # The last, incomplete round of values would bias the result.
                return value


def java_shuffle(count: int, seed: int) -> list[int]:
    """`range(count)` as `Collections.shuffle` orders it with `new Random(seed)`."""
    random = _Random(seed)
    order = list(range(count))
    for last in range(count - 1, 0, -1):
        other = random.below(last + 1)
        order[last], order[other] = order[other], order[last]
    return order
