"""Count the cells in each row of a text, from masks with a bit for each of its bytes."""

from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from .compiler import Array, OutInts, kernel
from .draws import count_ones

Bits = Annotated[NDArray[np.uint64], Array("uint64", 1, readonly=True)]


@kernel
def measure_rows(breaks: Bits, marks: Bits, quotes: Bits, ends: OutInts, counts: OutInts) -> int:
    """Write where each row ends and how many marks it has, outside quotes. Return the rows' number."""
    one, quoted = uint64(1), uint64(0)
    row, count = 0, 0
    for i in range(len(breaks)):
        if i < len(quotes):  # A running exclusive or, which goes on from the last word's top bit.
            quoted = quotes[i] ^ (quoted >> uint64(63))
            for step in range(6):
                quoted ^= quoted << uint64(1 << step)
        pending, left = breaks[i] & ~quoted, marks[i] & ~quoted
        while pending:
            line = pending ^ (pending - one)
            ends[row], counts[row] = 64 * i + count_ones(line), count + count_ones(left & line)
            pending, left = pending & ~line, left & ~line
            row, count = row + 1, 0
        count += count_ones(left)
    return row
