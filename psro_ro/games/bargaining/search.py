"""The value of a best response for one private type, by branch and bound over beliefs.

A belief is a weighted set of the opponent's nodes. An offer splits it by the reply, and each part
is either accepted or searched in turn. What one could get by knowing the node bounds every part
from above, and beliefs that recur are remembered.

The beliefs at the first decision are by far the largest. Own types that believe alike share their
splits, and their offers are bounded for all own types at once.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    Int32s,
    is_another_refusal,
    node_of,
    offer_of,
    scramble,
)
from psro_ro.games.bargaining.opponent import Opponent
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

ROUNDING = 1e-14
"""Values are equal when they are this close, as a share of their `magnitude`."""

ANY_OFFER = -1

Kind: TypeAlias = np.uint32


class Belief(NamedTuple):
    """What one own type believes: the elements `start:stop` in one row of the `Workspace`."""

    own: int
    round: int
    """Of the offer that it is about to make. The second player's silence is in round -1."""
    standing: int
    """The offer that it has just refused."""
    row: int
    start: int
    stop: int


class Workspace(NamedTuple):
    """The beliefs under search with their parts, and what is remembered.

    A split lies in the row that `row_after` names, in the places that its belief has in its own.
    """

    nodes: Int32s
    weights: Floats
    """Both `[row, element]`. First come the parts of a split, and last the plays that end: for
    those a node is the opponent's kind, or -1 less that if there is no deal."""
    splits: Int32s
    """`[row, start, (made for, parts, first ending)]`."""
    parts: Ints
    """`[row, start + part, (counter-offer, start, stop, key)]`."""
    bounds: Floats
    """`[depth, offer]`."""
    part_values: Floats
    """`[depth, part, (lower, upper, accepted)]`: bounds on going on, and the value of accepting."""
    places: Int32s
    """`[counter-offer]`: where its part is among `parts`, and -1 between uses."""
    position_of: Int32s
    """`[node]`: a guess at its place in the current belief."""
    offer_values: Floats
    """`[node, offer]`: `informed` after each offer, for own type `offer_values_for[node]`."""
    offer_values_for: Int32s
    memo_keys: Ints
    memo_values: Floats
    """`[slot, (lower, upper)]`: bounds on a belief's value."""
    state: Ints
    """How many more elements may be visited; and the own type that laid out the first belief."""


MADE_FOR, PARTS, FIRST_ENDING = range(3)
COUNTER, START, STOP, KEY = range(4)
LOWER, UPPER, ACCEPTED = range(3)
EFFORT, LEADER = range(2)


def make_workspace(opponent: Opponent, elements: int, effort: int) -> Workspace:
    nodes, offers = opponent.moves.shape
    depths = len(opponent.rewards) // 2 + 3
    rows, slots = offers + depths, 2 ** min(16, (16 * elements).bit_length())
    return Workspace(
        np.empty((rows, elements), dtype=np.int32),
        np.empty((rows, elements)),
        np.full((rows, elements, 3), -1, dtype=np.int32),
        np.empty((rows, elements, 4), dtype=np.int64),
        np.empty((depths, offers)),
        np.empty((depths, offers, 3)),
        np.full(offers, -1, dtype=np.int32),
        np.zeros(nodes, dtype=np.int32),
        np.empty((nodes, offers)),
        np.full(nodes, -1, dtype=np.int32),
        np.zeros(slots, dtype=np.int64),
        np.empty((slots, 2)),
        np.array([effort, 0], dtype=np.int64),
    )


@inlined
def magnitude(mass: float, value: float) -> float:
    """About the weighted size of the rewards that add up to `value`, as none is far above 1."""
    return mass + max(-value, 0.0) if value > -np.inf else 0.0


@inlined
def mass_of(work: Workspace, belief: Belief) -> float:
    mass = 0.0
    for element in range(belief.start, belief.stop):
        mass += work.weights[belief.row, element]
    return mass


@inlined
def depth_of(belief: Belief) -> int:
    return belief.round // 2 + 1


@inlined
def row_after(round_: int, offer: int, offers: int) -> int:
    """A split at the first decision has a row for its offer alone, where it stays."""
    return 1 if round_ < 0 else 2 + offer if round_ < 2 else 1 + offers + round_ // 2


@inlined
def belief_after(work: Workspace, belief: Belief, offer: int, part: int) -> Belief:
    """The belief after one of the counter-offers that `split` has found."""
    row = row_after(belief.round, offer, len(work.places))
    found = work.parts[row, belief.start + part]
    return Belief(belief.own, belief.round + 2, found[COUNTER], row, found[START], found[STOP])


@inlined
def reward(opponent: Opponent, own: int, kind: Kind, round_: int, share: int) -> float:
    own_level, other_level = opponent.own_levels[own, share], opponent.other_levels[kind, share]
    value: float = opponent.rewards[round_, own_level, other_level]
    return value


@inlined
def no_deal(opponent: Opponent, own: int, kind: Kind) -> float:
    return reward(opponent, own, kind, len(opponent.rewards) - 1, opponent.moves.shape[1])


@borrowing_kernel
def search(opponent: Opponent, work: Workspace, belief: Belief, floor: float, only: int) -> float:
    """The value of `belief` if it is above `floor`; else a bound that is not.

    With `only` other than `ANY_OFFER`, the value of making that offer, whose split stays in place.
    """
    work.state[EFFORT] -= belief.stop - belief.start
    if work.state[EFFORT] < 0:
        return floor
    depth, mass = depth_of(belief), mass_of(work, belief)
    if only == ANY_OFFER:
        bound_offers(opponent, work, belief)
    best, bounds = -np.inf, work.bounds[depth]
    while True:
        offer, slack = only, ROUNDING * magnitude(mass, best)
        if only == ANY_OFFER:
            offer, highest = 0, -np.inf
            for other in range(len(bounds)):
                offer = other if bounds[other] > highest else offer
                highest = max(highest, bounds[other])
            if highest <= best + slack:
                return best
            if highest <= floor:
                return highest
            bounds[offer] = -np.inf

        count, value = split(opponent, work, belief, offer)
        needed = max(best + slack, floor)
        for part in range(count):
            if value <= needed:
                break
            upper = work.part_values[depth, part, UPPER]
            accepted = work.part_values[depth, part, ACCEPTED]
            if upper > max(accepted, work.part_values[depth, part, LOWER]):
                after = belief_after(work, belief, offer, part)
                least = max(accepted, needed - (value - upper))
                found = search(opponent, work, after, least, int64(ANY_OFFER))
                key = work.parts[after.row, belief.start + part, KEY]
                _remember(work, _own_key(key, belief.own), found, found > least)
                work.part_values[depth, part, LOWER] = found if found > least else -np.inf
                work.part_values[depth, part, UPPER] = found
                value += max(accepted, found) - upper
                if found <= least and least > accepted:
                    value = min(value, needed)  # whatever rounding says
        if value > needed or best <= floor:
            best = max(best, value)
        if only != ANY_OFFER:
            return best


@borrowing_kernel
def bound_offers(opponent: Opponent, work: Workspace, belief: Belief) -> None:
    """Fill `work.bounds[depth]` with each offer's value if the node were known afterwards."""
    own, round_, standing, row, start, stop = belief
    bounds = work.bounds[depth_of(belief)]
    if round_ < 2:
        for offer in range(len(bounds)):
            bounds[offer] = opponent.first_bounds[opponent.first_offers[standing], offer, own]
        return
    for offer in range(len(bounds)):
        bounds[offer] = 0.0
    for element in range(start, stop):
        node, weight = work.nodes[row, element], work.weights[row, element]
        values = work.offer_values[node]
        if work.offer_values_for[node] != own:
            work.offer_values_for[node] = own
            _value_offers(opponent, own, node, round_, values)
        for offer in range(len(bounds)):
            bounds[offer] += weight * values[offer]


@inlined
def _value_offers(opponent: Opponent, own: int, node: int, round_: int, values: Floats) -> None:
    kind, known, refused = opponent.kinds[node], ACCEPT, 0.0
    moves, rewards = opponent.moves[node], opponent.rewards[round_]
    own_levels, other_levels = opponent.own_levels[own], opponent.other_levels[kind]
    for offer in range(len(values)):
        move = moves[offer]
        if is_another_refusal(move, known):
            known, refused = move, no_deal(opponent, own, kind)
            if move >= 0:
                accepted = reward(opponent, own, kind, round_ + 1, len(values) - 1 - offer_of(move))
                refused = max(accepted, opponent.informed[node_of(move), own])
        agreed = rewards[own_levels[offer], other_levels[offer]]
        taken = moves[offer] == ACCEPT
        values[offer] = agreed * taken + refused * (not taken)


@borrowing_kernel
def split(opponent: Opponent, work: Workspace, belief: Belief, offer: int) -> tuple[int, float]:
    """Part a belief by its counter-offers to `offer`. Gives their number, and a bound on it all."""
    own, round_, start, stop = belief.own, belief.round, belief.start, belief.stop
    row = row_after(round_, offer, len(work.places))
    made, nodes, weights = work.splits[row, start], work.nodes[row], work.weights[row]
    if round_ >= 2 or made[MADE_FOR] != work.state[LEADER]:
        made[MADE_FOR] = work.state[LEADER]
        made[PARTS], made[FIRST_ENDING] = _partition(opponent, work, belief, offer, row)
    total = 0.0
    for element in range(made[FIRST_ENDING], stop):
        kind = nodes[element]
        if kind >= 0:
            total += weights[element] * reward(opponent, own, np.uint32(kind), round_, offer)
        else:
            total += weights[element] * no_deal(opponent, own, np.uint32(-1 - kind))
    for part in range(made[PARTS]):
        found, values = work.parts[row, start + part], work.part_values[depth_of(belief), part]
        share = np.uint32(len(work.places) - 1 - found[COUNTER])
        accepted, lower, upper = 0.0, -np.inf, 0.0
        rewards = opponent.rewards[round_ + 1, opponent.own_levels[own, share]]
        for element in range(found[START], found[STOP]):
            node, weight = np.uint32(nodes[np.uint32(element)]), weights[np.uint32(element)]
            accepted += weight * rewards[opponent.other_levels[opponent.kinds[node], share]]
            upper += weight * opponent.informed[node, own]
        if found[STOP] - found[START] == 1 or round_ + 3 == len(opponent.rewards):
            lower = upper  # there is nothing left to learn, or no use for it
        elif upper > accepted:
            key = _own_key(found[KEY], own)
            slot = key & (len(work.memo_keys) - 1)
            if work.memo_keys[slot] == key:
                lower, upper = work.memo_values[slot, LOWER], work.memo_values[slot, UPPER]
        values[LOWER], values[UPPER], values[ACCEPTED] = lower, upper, accepted
        total += max(accepted, upper)
    return int64(made[PARTS]), total


@inlined
def _partition(
    opponent: Opponent, work: Workspace, belief: Belief, offer: int, row: int
) -> tuple[int, int]:
    """Sort the elements into `row` by their reply. Gives the parts' number and the first ending."""
    nodes, weights, parts = work.nodes[row], work.weights[row], work.parts[row]
    start, stop = belief.start, belief.stop
    last, ending = start, stop
    for element in range(start, stop):
        node = work.nodes[belief.row, element]
        move = opponent.moves[node, offer]
        if move < 0:
            kind = opponent.kinds[node] if move == ACCEPT else -1 - opponent.kinds[node]
            if ending == stop or nodes[ending] != kind:
                ending -= 1
                nodes[ending], weights[ending] = kind, 0.0
            weights[ending] += work.weights[belief.row, element]
            continue
        counter = offer_of(move)
        if work.places[counter] < 0:
            work.places[counter], parts[last, COUNTER], parts[last, STOP] = last, counter, 0
            last += 1
        parts[work.places[counter], STOP] += 1

    position = start
    for part in range(start, last):
        size = parts[part, STOP]
        parts[part, START] = parts[part, STOP] = position
        position += size
    for element in range(start, stop):
        move = opponent.moves[work.nodes[belief.row, element], offer]
        if move >= 0:
            part, node = work.places[offer_of(move)], node_of(move)
            position, end = work.position_of[node], parts[part, STOP]
            if not (parts[part, START] <= position < end and nodes[position] == node):
                position = work.position_of[node] = end
                nodes[end], weights[end], parts[part, STOP] = node, 0.0, end + 1
            weights[position] += work.weights[belief.row, element]
    for part in range(start, last):
        work.places[parts[part, COUNTER]], key = -1, 0
        for element in range(parts[part, START], parts[part, STOP]):
            key += scramble(scramble(nodes[element] + 1) + int64(weights[element] * 2.0**62))
        parts[part, KEY] = key
    return last - start, ending


@inlined
def _own_key(key: int, own: int) -> int:
    return key + scramble(own + 1)


@inlined
def _remember(work: Workspace, key: int, value: float, exact: bool) -> None:
    """Beliefs are told apart by a 64-bit hash; a newer one takes over its slot."""
    slot = key & (len(work.memo_keys) - 1)
    work.memo_keys[slot] = key
    work.memo_values[slot, LOWER] = value if exact else -np.inf
    work.memo_values[slot, UPPER] = value
