"""Writing down the best response that the search has valued, with its conduct off the path."""

from typing import NamedTuple

import numpy as np

from psro_ro.games.bargaining.automaton import ACCEPT, REJECT, Int32s, pack, pack_all
from psro_ro.games.bargaining.opponent import Indices, Opponent
from psro_ro.games.bargaining.search import (
    ACCEPTED,
    ANY_OFFER,
    EFFORT,
    LOWER,
    PARTS,
    UPPER,
    Belief,
    Workspace,
    belief_after,
    bound_offers,
    depth_of,
    magnitude,
    mass_of,
    no_deal,
    reward,
    row_after,
    search,
    split,
)
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

TIE = 1e-11
"""Values tie when they are this close, as a share of their `magnitude`."""

UNDECIDED = -3


class Draft(NamedTuple):
    """An automaton being written, and the rules for what the objective leaves open."""

    moves: Int32s
    rounds: Int32s
    size: Ints
    """`[1]`: the nodes used. Once they run out it goes on counting, and the draft is void."""
    preference: Ints
    """The offers, in the order in which they win ties."""
    lenient: bool
    threat: int
    """The offer that a firm response repeats once the opponent has strayed."""
    horizon: int
    kinds: Indices
    """Those that have weight."""
    kind_weights: Floats
    """`[kind]`: all zero between uses."""
    offer_rewards: Floats
    """`[offer]`."""


class Plan(NamedTuple):
    """What a response does on the path, from which its conduct off the path follows."""

    offer: int
    node: int
    """The one that listens for the reply."""
    mass: float
    expected: float
    likeliest: int
    """The move after the likeliest counter-offer that is refused, or `UNDECIDED`."""


@borrowing_kernel
def best_move(
    opponent: Opponent, work: Workspace, draft: Draft, belief: Belief, value: float
) -> int:
    """An offer that gets `value` from `belief`, packed with all that follows it."""
    depth, round_, mass = depth_of(belief), belief.round, mass_of(work, belief)
    offer = _preferred_offer(opponent, work, draft, belief, value - TIE * magnitude(mass, value))
    node = _new_node(draft, round_ + 1)
    if round_ + 1 == draft.horizon:
        return pack(offer, node)

    if round_ < 0 or belief.stop - belief.start == 1:  # else the offer's search has just done so
        split(opponent, work, belief, offer)
    count = work.splits[row_after(round_, offer, len(work.places)), belief.start, PARTS]
    likeliest, likeliest_mass = UNDECIDED, 0.0
    for part in range(count if work.state[EFFORT] >= 0 else 0):
        after = belief_after(work, belief, offer, part)
        part_mass, accepted = mass_of(work, after), work.part_values[depth, part, ACCEPTED]
        enough = accepted + TIE * magnitude(part_mass, accepted)
        going_on = work.part_values[depth, part, UPPER]
        if going_on > max(enough, work.part_values[depth, part, LOWER]):
            going_on = search(opponent, work, after, enough, int64(ANY_OFFER))
        move = ACCEPT
        if going_on > enough:
            move = REJECT
            if round_ + 2 < draft.horizon:
                move = best_move(opponent, work, draft, after, going_on)
            if part_mass > likeliest_mass * (1 + TIE):
                likeliest, likeliest_mass = move, part_mass
        draft.moves[node, after.standing] = move

    if draft.lenient:
        _be_lenient(opponent, work, draft, belief, Plan(offer, node, mass, value / mass, likeliest))
    else:
        _be_firm(draft, node)
    return pack(offer, node)


@inlined
def _preferred_offer(
    opponent: Opponent, work: Workspace, draft: Draft, belief: Belief, floor: float
) -> int:
    """The first offer by preference whose value is above `floor`."""
    depth, start, stop = depth_of(belief), belief.start, belief.stop
    whole_pool = len(draft.preference) - 1
    if belief.round < 0:
        return whole_pool
    bound_offers(opponent, work, belief)
    for offer in draft.preference:
        if work.bounds[depth, offer] > floor and (
            stop - start == 1 or search(opponent, work, belief, floor, offer) > floor
        ):
            return int64(offer)
    work.state[EFFORT] = -1  # only a search that was cut short finds none
    return whole_pool


@borrowing_kernel
def _be_lenient(
    opponent: Opponent, work: Workspace, draft: Draft, belief: Belief, plan: Plan
) -> None:
    """Accept what is as good as `expected`; else go on as in the likeliest branch.

    With no such branch, repeat `offer`, and lower the threshold in equal steps, which would reach
    the value of no deal just after the last round.
    """
    (own, _, _, row, start, stop), (offer, node, mass, expected, likeliest) = belief, plan
    horizon, offers, first_round = draft.horizon, len(draft.preference), draft.rounds[node]
    apart, count = 0.0, 0
    for element in range(start, stop):
        kind = opponent.kinds[work.nodes[row, element]]
        weight = work.weights[row, element] / mass
        if draft.kind_weights[kind] == 0 and weight > 0:
            draft.kinds[count] = kind
            count += 1
        draft.kind_weights[kind] += weight
        apart += weight * no_deal(opponent, own, kind)

    for round_ in range(first_round, horizon, 2):
        lowered = max(expected - apart, 0.0) * (round_ - first_round) / (horizon - first_round)
        threshold, otherwise, following = expected - lowered - TIE, likeliest, -1
        if round_ == horizon - 1:
            threshold, otherwise = min(threshold, apart + TIE), REJECT
        elif likeliest == UNDECIDED:
            following = _new_node(draft, round_ + 2)
            otherwise = pack(offer, following)
        _reward_offers(opponent, draft, own, round_, count)
        for counter in range(offers):
            off_path = ACCEPT if draft.offer_rewards[counter] > threshold else otherwise
            draft.moves[node, counter] = _decided(draft.moves[node, counter], off_path)
        if following < 0:
            break
        node = following
    for k in range(count):
        draft.kind_weights[draft.kinds[k]] = 0.0


@inlined
def _reward_offers(opponent: Opponent, draft: Draft, own: int, round_: int, count: int) -> None:
    """The mean reward of accepting each offer, over the first `count` of `draft.kinds`."""
    offers = len(draft.preference)
    for counter in range(offers):
        draft.offer_rewards[counter] = 0.0
    for k in range(count):
        kind = draft.kinds[k]
        for counter in range(offers):
            gain = reward(opponent, own, kind, round_, offers - 1 - counter)
            draft.offer_rewards[counter] += draft.kind_weights[kind] * gain


@inlined
def _be_firm(draft: Draft, node: int) -> None:
    """Refuse, and repeat the threat from then on. Node `r` does that from round `r`."""
    offers, round_ = len(draft.preference), draft.rounds[node]
    otherwise = pack(draft.threat, round_ + 2) if round_ + 1 < draft.horizon else REJECT
    for counter in range(offers):
        draft.moves[node, counter] = _decided(draft.moves[node, counter], otherwise)


@inlined
def _decided(move: int, off_path: int) -> int:
    """`move`, or `off_path` if that is undecided; by arithmetic, as a branch is slower."""
    return move ^ ((move ^ off_path) & -int64(move == UNDECIDED))


def start_draft(draft: Draft) -> None:
    """Write the nodes that never agree: one for each round, numbered by it."""
    rounds = draft.rounds[: draft.horizon + 1] = np.arange(draft.horizon + 1)
    draft.moves[: len(rounds)] = pack_all(draft.threat, rounds[:, None] + 2)
    draft.moves[draft.horizon - 1 : len(rounds)] = REJECT
    draft.size[0] = draft.horizon + 1


@inlined
def _new_node(draft: Draft, round_: int) -> int:
    if round_ == draft.horizon:
        return round_
    node = draft.size[0] if draft.size[0] < len(draft.rounds) else len(draft.rounds) - 1
    draft.size[0] += 1
    draft.rounds[node] = round_
    for counter in range(len(draft.preference)):
        draft.moves[node, counter] = UNDECIDED
    return int64(node)
