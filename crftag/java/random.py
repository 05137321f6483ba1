"""`java.util.Random`, as far as shuffling needs it."""


def java_shuffle(count: int, seed: int) -> list[int]:
    """`range(count)` as `Collections.shuffle` orders it with `new Random(seed)`."""
    multiplier, mask = 0x5DEECE66D, (1 << 48) - 1
    state, order = (seed ^ multiplier) & mask, list(range(count))
    for bound in range(count, 1, -1):
        while True:
            state = (state * multiplier + 11) & mask
            draw = state >> 17
            if draw - draw % bound + bound <= 1 << 31:
                break
        other = draw % bound if bound & (bound - 1) else bound * draw >> 31
        order[bound - 1], order[other] = order[other], order[bound - 1]
    return order
