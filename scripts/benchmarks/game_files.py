"""Game files of any size, for the benchmarks that read them."""

import itertools


def gambit_tree(depth):
    """An `.efg` with three actions a node. Every other move is hidden from the next player."""
    return 'EFG 2 R "" { "A" "B" }\n' + _subtree(depth, itertools.count(1))


def _subtree(depth, numbers):
    if depth == 0:
        return f't "" {(k := next(numbers))} "" {{ {k % 7}, {k % 11} }}\n'
    number = next(numbers)
    return f'p "" 1 {number} "" {{ "a" "b" "c" }} 0\n' + "".join(
        f'p "" 2 {number} "" {{ "x" "y" "z" }} 0\n'
        + "".join(_subtree(depth - 1, numbers) for _ in range(3))
        for _ in range(3)
    )
