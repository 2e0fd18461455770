"""Bring the scores of each set together."""

from numpy import int64, uint64

from .compiler import Ints, OutFloats, OutInts, Vector, kernel


@kernel
def code_range(codes: Ints) -> tuple[int, int]:
    """Return the lowest code and the size of a table over them all; 0 if that would not be small."""
    low = high = codes[0]
    for i in range(len(codes)):
        low, high = min(low, codes[i]), max(high, codes[i])
    return low, high - low + 1 if uint64(high) - uint64(low) < uint64(2 * len(codes)) else 0


@kernel
def count_codes(codes: Ints, lowest: int, counts: OutInts) -> None:
    """Add to the count of each code, with the code `lowest` first."""
    for i in range(len(codes)):
        counts[uint64(codes[i] - lowest)] += 1


@kernel
def order_by_code(codes: Ints, lowest: int, cursors: OutInts, order: OutInts) -> None:
    """Write the stable order of `codes`, given where each code's positions start."""
    for i in range(len(codes)):
        code = uint64(codes[i] - lowest)
        order[uint64(cursors[code])] = i
        cursors[code] += 1


@kernel
def sort_by_code(x: Vector, codes: Ints, lowest: int, cursors: OutInts, out: OutFloats) -> None:
    """Write `x` in the order of `order_by_code`. Reading through that would miss the cache each time."""
    for i in range(len(codes)):
        code = uint64(codes[i] - lowest)
        out[uint64(cursors[code])] = x[i]
        cursors[code] += 1


@kernel
def first_fault(order: Ints, starts: Ints, lengths: Ints, size: int, seen: OutInts) -> int:
    """Return the first position whose index is not below `size`, or is repeated in its set; or −1.

    `seen` is zeros, with a bit for each index.
    """
    for group in range(len(starts)):
        members, doubts = order[starts[group] : starts[group] + lengths[group]], 0
        following = members[min(1, len(members)) :]
        for i in range(len(following)):
            doubts += following[i] <= members[i]
        if len(members) == 0 or (doubts == 0 and members[0] >= 0 and members[len(following)] < size):
            continue  # Rising indices need no visit to `seen`.
        for i in range(len(members)):
            word, bit = uint64(members[i] >> 6), int64(1) << (members[i] & 63)
            if not 0 <= members[i] < size or seen[word] & bit:
                return starts[group] + i
            seen[word] |= bit
        if len(seen) < 4 * len(members):
            for i in range(len(seen)):
                seen[i] = 0
        else:
            for i in range(len(members)):
                seen[uint64(members[i] >> 6)] = 0
    return -1
