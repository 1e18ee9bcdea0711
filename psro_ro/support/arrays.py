"""The array types of the package, with their shapes."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psro_ro.support.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]

PayoffTensor: TypeAlias = Floats
"""`[player, s1, ..., sn]`: a game in normal form."""

Joint: TypeAlias = Floats
"""`[s1, ..., sn]`: a distribution over profiles."""

Payoffs: TypeAlias = Floats
"""`[..., player]`: a batch of payoff vectors."""

Values: TypeAlias = Floats
"""`[...]`: one number for each payoff vector of a batch."""

Reward: TypeAlias = Callable[[Payoffs], Values]
"""An objective with its player and alpha filled in."""

Arrays: TypeAlias = dict[str, NDArray[Any]]
"""Named numeric or string arrays: the only form in which anything is stored."""

MAX_PAYOFF = 1e100
"""The size of a payoff, which leaves room in float64 for sums and squares."""


def as_payoff_tensor(payoffs: ArrayLike) -> PayoffTensor:
    """`payoffs` as floats, checked to be a whole game with finite payoffs."""
    try:
        tensor = np.asarray(payoffs, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"payoffs are not a rectangular array of numbers: {error}") from None
    if tensor.ndim < 2 or len(tensor) != tensor.ndim - 1 or tensor.size == 0:
        raise InputError(
            f"payoffs have shape {tensor.shape}; a game is indexed [player, s1, ..., sn]"
        )
    if not -MAX_PAYOFF <= tensor.min() <= tensor.max() <= MAX_PAYOFF:
        player, *profile = where = np.argwhere(~(np.abs(tensor) <= MAX_PAYOFF))[0].tolist()
        fault = f"past {MAX_PAYOFF:g} in size" if np.isfinite(tensor[*where]) else "not finite"
        raise InputError(f"the payoff of player {player} at profile {tuple(profile)} is {fault}")
    return tensor


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """As `np.unique(rows, axis=0, return_inverse=True)`, and many times faster."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = np.diff(rows[order], axis=0).any(axis=1)
    inverse = np.empty(len(rows), dtype=np.int64)
    inverse[order] = is_new.cumsum() - 1
    return rows[order[is_new]], inverse


def cells_at(cells: Floats, indices: Sequence[Sequence[int]]) -> Floats:
    """A copy of `[..., s1, ..., sn]` cells, with only these strategies of each player."""
    lead = cells.shape[: cells.ndim - len(indices)]
    if len(indices) <= 2 or not cells.flags.c_contiguous:
        return cells[np.ix_(*map(range, lead), *indices)]
    # An index for each axis would cost as much again for every player.
    flat, stride = np.zeros(1, dtype=np.intp), 1
    for own, size in zip(indices[::-1], cells.shape[::-1], strict=False):
        if size > 1 or len(own) != 1:
            flat = np.add.outer(np.array(own, dtype=np.intp) * stride, flat).ravel()
        stride *= size
    return cells.reshape(*lead, -1).take(flat, axis=-1).reshape(*lead, *map(len, indices))


def marginal(joint: Joint, player: int) -> Floats:
    """The probability of each of one player's strategies."""
    return np.asarray(joint.sum(axis=(*range(player), *range(player + 1, joint.ndim))))


def product(mixtures: list[Floats]) -> Joint:
    """The joint distribution of players who mix independently."""
    joint = np.ones(())
    for mixture in mixtures:
        joint = np.multiply.outer(joint, mixture)
    return joint


def expected_payoffs(payoffs: PayoffTensor, joint: Joint) -> Floats:
    """Each player's payoff under a joint distribution."""
    return payoffs.reshape(len(payoffs), -1) @ joint.ravel()


def digest(arrays: Iterable[NDArray[Any]], shapes: bool = True) -> str:
    """A hash of the arrays' contents and, unless told not to, their shapes."""
    total = hashlib.sha256()
    for array in arrays:
        total.update(str(array.shape).encode() if shapes else b"")
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()
