"""Find the strings in a Java serialisation stream."""

from crftag.kernels.arrays import Bytes, Longs
from crftag.kernels.jit.decorators import kernel
from crftag.kernels.simd import signed

STRING = 0x74
STRING_HEAD = 3  # Bytes before a string's text: its tag, and a length of two bytes.


@kernel
def string_run(data: Bytes, at: int, ends: Longs) -> int:
    """Count the whole strings that follow one another from `data[at]`, and write where the first `len(ends)` end.

    Each is the tag `STRING`, a big-endian two-byte length and that many bytes.
    """
    count = 0
    while at + STRING_HEAD <= len(data) and data[at] == STRING:
        length = 256 * signed(data[at + 1]) + signed(data[at + 2])
        at += STRING_HEAD + length
        if at > len(data):
            break
        if count < len(ends):
            ends[count] = at
        count += 1
    return count
