"""A strategy as compact arrays: only the nodes that no earlier strategy has.

A node mostly accepts, or repeats the move before; and a move mostly leads to the next node in
order. What is left after that is compressed.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    MAX_NODES,
    OFFER_BITS,
    OFFER_MASK,
    REJECT,
    Automaton,
    Int32s,
    pack_all,
    reachable,
)
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.nodes import Library, Rooted
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.support.arrays import Arrays, Ints
from psro_ro.support.errors import InputError

_ATTACHED = "attached_"
_STREAMS = "u1", "u1", "<i2", "<i8", "<i2", "<i4"
"""The types of: accepts, changes, the offers and node steps of new moves, rounds and openings."""
_MISFIT = "a stored bargaining strategy does not fit this game"


def encode(
    strategy: BargainingStrategy,
    earlier: Sequence[BargainingStrategy] = (),
    library: Library | None = None,
) -> Arrays:
    """Nodes are numbered as `reachable` meets them: in `earlier`, latest first, then its own."""
    placements = [each.placement for each in (*reversed(earlier), strategy)]
    library = library or Library(strategy.deals, strategy.player)
    together = library.gather(placements) if earlier else None
    if together is None:
        table, openings = strategy.placement.now
        together = Rooted(table, openings[None])
    deals, parts, known = strategy.deals, [], []
    for pool in range(len(deals.pools)):
        openings = together.openings[:, deals.types[strategy.player].of(pool)]
        whole, finders = together.table.under(pool, openings.ravel())
        old = int(np.searchsorted(finders, openings[:-1].size))
        own = whole.openings[openings[:-1].size :]
        parts.append(Automaton(whole.moves[old:].flatten(), whole.rounds[old:], own))
        known.append(old)
    moves, rounds, openings = map(np.concatenate, zip(*parts, strict=True))
    accepts = moves == ACCEPT
    others = np.compress(~accepts, moves)
    changes = np.diff(others, prepend=ACCEPT) != 0
    new_moves = np.compress(changes, others)
    offers, steps = new_moves & OFFER_MASK, _steps(new_moves >> OFFER_BITS)
    streams = np.packbits(accepts), np.packbits(changes), offers, steps, rounds, openings
    return {
        "earlier": np.asarray(len(together.openings) - 1),
        "counts": np.array([*(len(part.rounds) for part in parts), *map(len, streams)]),
        "compressed": _compressed(streams),
        "key": np.frombuffer(bytes.fromhex(strategy.key), dtype=np.uint8),
        **{_ATTACHED + name: array for name, array in strategy.attachments.items()},
    }


def decode(
    deals: Deals,
    player: int,
    arrays: Arrays,
    earlier: Sequence[BargainingStrategy] = (),
    library: Library | None = None,
) -> BargainingStrategy:
    """It joins `library`, where it shares nodes with others."""
    library = library or Library(deals, player)
    if "compressed" not in arrays:
        parts, based_on = _parts_of_format_1(deals, player, arrays), 0
    else:
        parts, based_on = _parts(deals, player, arrays), int(arrays["earlier"])
    base = library.gather([each.placement for each in reversed(earlier[:based_on])])
    if base is None:
        raise InputError(_MISFIT)
    automata = []
    for pool, part in enumerate(parts):
        old = base.automaton(pool)
        moves, rounds = np.concatenate([old.moves, part.moves]), np.append(old.rounds, part.rounds)
        if not _fits(part, rounds, player, deals.horizon):
            raise InputError(_MISFIT)
        automata.append(reachable(Automaton(moves, rounds, part.openings), moves.shape[1])[0])
    attachments = {
        name.removeprefix(_ATTACHED): array
        for name, array in arrays.items()
        if name.startswith(_ATTACHED)
    }
    strategy = BargainingStrategy(deals, player, library.add(automata), attachments)
    if "key" in arrays and arrays["key"].tobytes().hex() != strategy.key:
        raise InputError("a stored bargaining strategy does not fit those stored before it")
    return strategy


def _steps(nodes: Int32s) -> Ints:
    """Numbers that rise, and those that fall back, as two runs of small differences.

    A step is twice the difference from the last number of its run, plus 1 in the rising run.
    """
    steps = np.empty(len(nodes), dtype=np.int64)
    rising = np.diff(nodes, prepend=0) > 0
    for sort in 0, 1:
        steps[rising == sort] = 2 * np.diff(nodes[rising == sort], prepend=0) + sort
    return steps


def _nodes(steps: Ints) -> Ints:
    nodes = np.empty_like(steps)
    for sort in 0, 1:
        nodes[steps & 1 == sort] = np.cumsum(steps[steps & 1 == sort] >> 1)
    return nodes


def _compressed(streams: Sequence[NDArray[Any]]) -> NDArray[np.uint8]:
    """The first bytes of a stream's numbers go first, then all their second bytes, and so on."""
    typed = [stream.astype(kind) for stream, kind in zip(streams, _STREAMS, strict=True)]
    planes = (stream.view(np.uint8).reshape(-1, stream.itemsize).T.tobytes() for stream in typed)
    return np.frombuffer(zlib.compress(b"".join(planes), 3), dtype=np.uint8)


def _decompressed(content: NDArray[np.uint8], lengths: Ints) -> list[NDArray[Any]]:
    widths = [np.dtype(kind).itemsize for kind in _STREAMS]
    ends = np.cumsum(lengths * widths)
    try:
        planes = zlib.decompressobj().decompress(content.tobytes(), ends[-1] + 1)
    except zlib.error:
        raise InputError(_MISFIT) from None
    if len(planes) != ends[-1]:
        raise InputError(_MISFIT)
    parts = np.split(np.frombuffer(planes, dtype=np.uint8), ends[:-1])
    return [
        part.reshape(width, -1).T.flatten().view(kind)
        for part, width, kind in zip(parts, widths, _STREAMS, strict=True)
    ]


def _parts(deals: Deals, player: int, arrays: Arrays) -> list[Automaton]:
    """The new nodes of each pool."""
    counts, lengths = np.split(arrays["counts"].astype(np.int64), [-len(_STREAMS)])
    if len(counts) != len(deals.pools) or not 0 <= counts.min() <= counts.max() <= MAX_NODES:
        raise InputError(_MISFIT)
    ends, types = np.cumsum(counts * deals.offer_counts), deals.types[player]
    if not 0 <= lengths.min() <= lengths.max() <= ends[-1] + len(types.pool):
        raise InputError(_MISFIT)
    accepts, changes, offers, steps, rounds, openings = _decompressed(arrays["compressed"], lengths)
    refused = np.flatnonzero(np.unpackbits(accepts, count=ends[-1]) == 0)
    new_moves = pack_all(offers, _nodes(steps))
    moves = np.full(ends[-1], ACCEPT, dtype=np.int32)
    moves[refused] = _repeated(new_moves, np.unpackbits(changes, count=len(refused)))
    rows = map(
        np.reshape, np.split(moves, ends[:-1]), np.column_stack([counts, deals.offer_counts])
    )
    return _by_pool(deals, player, list(rows), rounds, openings)


def _parts_of_format_1(deals: Deals, player: int, arrays: Arrays) -> list[Automaton]:
    """That stores all of a strategy's nodes, each as wide as those of the largest pool."""
    shape, starts = (len(arrays["rounds"]), deals.shares.shape[1]), arrays["starts"]
    if len(starts) != len(deals.pools) + 1:
        raise InputError(_MISFIT)
    accepts, changes = (
        np.unpackbits(arrays[name], count=shape[0] * shape[1]) for name in ("accepts", "changes")
    )
    moves = np.where(accepts, ACCEPT, _repeated(arrays["new_moves"], changes)).reshape(shape)
    pools = zip(np.split(moves, starts[1:-1]), deals.offer_counts, strict=True)
    rows = [own[:, :offers] for own, offers in pools]
    return _by_pool(deals, player, rows, arrays["rounds"], arrays["openings"])


def _repeated(new_moves: Ints, changes: NDArray[np.uint8]) -> Int32s:
    """Each move from its change up to the next."""
    places = np.flatnonzero(changes.view(bool))
    if len(places) != len(new_moves):
        raise InputError(_MISFIT)
    lengths = np.diff(places, prepend=0, append=len(changes))
    return np.repeat(np.append(REJECT, new_moves).astype(np.int32), lengths)


def _by_pool(
    deals: Deals, player: int, moves: list[Int32s], rounds: Ints, openings: Ints
) -> list[Automaton]:
    ends, types = np.cumsum(list(map(len, moves))), deals.types[player]
    if len(rounds) != ends[-1] or len(openings) != len(types.pool):
        raise InputError(_MISFIT)
    own_rounds = np.split(rounds.astype(np.int32), ends[:-1])
    own_openings = np.split(openings.astype(np.int32), types.starts[1:-1])
    return list(map(Automaton, moves, own_rounds, own_openings))


def _fits(part: Automaton, all_rounds: Int32s, player: int, horizon: int) -> bool:
    """Kernels trust that each move names an offer, and a node of the round after next."""
    moves, rounds, openings = part
    rows, columns = np.nonzero(moves >= 0)
    packed = np.append(openings, moves[rows, columns])
    due = np.append(np.full(len(openings), 1 - player), rounds[rows] + 2)
    nodes = packed >> OFFER_BITS
    return bool(
        0 <= nodes.min() <= nodes.max() < len(all_rounds)
        and (packed & OFFER_MASK).max() < moves.shape[1]
        and (all_rounds[nodes] == due).all()
        and due.max() <= horizon
        and (moves >= REJECT).all()
        and (moves[rounds == horizon] == REJECT).all()
    )
