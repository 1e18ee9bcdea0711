"""A payoff table with its names, and the checks that every format shares."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from psro_ro.formats.npz import MAX_ENTRIES
from psro_ro.formats.source import shown
from psro_ro.support.arrays import Floats, Ints, PayoffTensor
from psro_ro.support.display import by_sizes, described, listed
from psro_ro.support.errors import InputError, LimitError

MAX_PLAYERS = 30
MAX_STRATEGIES = 10**6

MatrixKind: TypeAlias = Literal["zero_sum", "symmetric", "win_rates", "pairs"]
Labels: TypeAlias = Literal["both", "rows", "columns", "none"]
DecimalMark: TypeAlias = Literal["point", "comma"]
Names: TypeAlias = Sequence[Sequence[str] | None]
"""Each player's strategy names, or None for a player whose strategies have none."""

SAY_MATRIX = "set game.matrix=zero_sum, symmetric or win_rates"


class Samples(NamedTuple):
    """Every observation of a sampled game. Each profile has at least one."""

    profiles: Ints
    """`[row]`: the profile's index in the flattened table (C order), ascending."""
    payoffs: Floats
    """`[row, player]`"""


class Table(NamedTuple):
    """A game in normal form: `payoffs` is indexed `[player, s1, ..., sn]`.

    With `samples` or `stderr`, the payoffs are estimated means. With neither, they are exact.
    `strategy_names` and `player_names` have an entry for each player.

    Examples:
        >>> from psro_ro.formats import Table
        >>> Table(np.zeros((2, 1, 2)), [["stay"], ["left", "right"]], ["row", "column"])
        <Table: row, column, 1 x 2 strategies>
    """

    payoffs: PayoffTensor
    strategy_names: list[list[str]]
    player_names: list[str]
    samples: Samples | None = None
    stderr: PayoffTensor | None = None
    """Each payoff's standard error, where a file gives that in place of the samples."""

    def __repr__(self) -> str:
        is_sampled = self.samples is not None or self.stderr is not None
        return described(
            self,
            listed(self.player_names),
            by_sizes(self.payoffs.shape[1:]),
            "sampled" * is_sampled,
        )


class Content(NamedTuple):
    """What a file gives of a table, before it is checked. `payoffs` may be a single matrix."""

    payoffs: Floats
    strategy_names: Names | None = None
    player_names: Sequence[str] | None = None
    samples: Samples | None = None
    stderr: Floats | None = None


class Reading(NamedTuple):
    """What the user says of a file that does not say it itself. See `read_table`."""

    matrix: MatrixKind | None
    players: int | None
    labels: Labels | None
    decimal: DecimalMark | None


def check_players(players: int, where: str) -> None:
    """Refuse more players than a table can have axes for."""
    if players > MAX_PLAYERS:
        raise LimitError(f"{where}: has {players:,} players; the limit is {MAX_PLAYERS}")


def check_sizes(sizes: Sequence[int], where: str) -> None:
    """Refuse a game with these numbers of strategies before anything is allocated for it."""
    check_players(len(sizes), where)
    if not sizes or min(sizes) == 0:
        raise InputError(f"{where}: a game needs a player, and each player a strategy")
    if max(sizes) > MAX_STRATEGIES:
        raise LimitError(
            f"{where}: a player has {max(sizes):,} strategies; the limit is {MAX_STRATEGIES:,}"
        )
    if (count := len(sizes) * math.prod(sizes)) > MAX_ENTRIES:
        raise LimitError(f"{where}: declares {count:,} payoffs; the limit is {MAX_ENTRIES:,}")


def check_shape(shape: tuple[int, ...], source: str) -> None:
    """Refuse an array that is not indexed `[player, s1, ..., sn]`, or is too large."""
    if len(shape) < 2 or shape[0] != len(shape) - 1:
        players_last = len(shape) > 2 and shape[-1] == len(shape) - 1
        raise InputError(
            f"{source}: payoffs have shape {shape}; a game is indexed [player, s1, ..., sn]"
            + ("; np.moveaxis(payoffs, -1, 0) puts the players first" if players_last else "")
        )
    check_sizes(shape[1:], source)


def shown_profile(names: Sequence[Sequence[str]], profile: Sequence[int]) -> str:
    """A profile by its strategies' names, for a message."""
    return "(" + ", ".join(shown(own[s]) for own, s in zip(names, profile, strict=True)) + ")"


def named_table(
    payoffs: PayoffTensor,
    source: str,
    strategy_names: Names | None = None,
    player_names: Sequence[str] | None = None,
    samples: Samples | None = None,
    stderr: Floats | None = None,
) -> Table:
    """A checked table. Strategies and players without names are numbered."""
    check_shape(payoffs.shape, source)
    sizes = payoffs.shape[1:]
    numbered = [f"Player {p + 1}" for p in range(len(sizes))]
    players = list(numbered if player_names is None else player_names)
    given = [None] * len(sizes) if strategy_names is None else strategy_names
    for what, count in ("player names", len(players)), ("lists of strategy names", len(given)):
        if count != len(sizes):
            raise InputError(f"{source}: has {count} {what} for {len(sizes)} players")
    names = []
    for player, own, size in zip(players, given, sizes, strict=True):
        if own is not None and len(own) != size:
            raise InputError(
                f"{source}: has {len(own)} names for the {size} strategies of {shown(player)}"
            )
        names.append(list(own or map(str, range(size))))
    for player, values in zip(players, payoffs, strict=True):
        if not np.isfinite(values).all():
            profile = first_profile(~np.isfinite(values))
            raise InputError(
                f"{source}: the payoff of {shown(player)} at profile "
                f"{shown_profile(names, profile)} is {values[profile]}, not a finite number"
            )
    if stderr is not None and (stderr.shape != payoffs.shape or not (stderr >= 0).all()):
        raise InputError(f"{source}: stderr must hold a number of 0 or more for each payoff")
    if samples and not _covers(samples, payoffs):
        raise InputError(f"{source}: the samples must give every profile's payoffs, in order")
    return Table(payoffs, names, players, samples, stderr)


def _covers(samples: Samples, payoffs: PayoffTensor) -> bool:
    profiles, values = samples
    return (
        profiles.dtype.kind == "i"
        and values.shape == (*profiles.shape, len(payoffs)) == (profiles.size, len(payoffs))
        and np.array_equal(np.unique(profiles), np.arange(payoffs[0].size))
        and bool((np.diff(profiles) >= 0).all() and np.isfinite(values).all())
    )


def first_profile(mask: np.ndarray) -> tuple[int, ...]:
    """The first place where `mask` is true."""
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))
