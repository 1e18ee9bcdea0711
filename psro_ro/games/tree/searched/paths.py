"""Following chance and many pure profiles through the tree at once.

A path is a history, with the group of profiles that agree with it. A group splits where its
profiles make different moves, so what they have in common is walked once.
"""

from typing import Any, NamedTuple

import numpy as np

from psro_ro.games.tree.layout import CHANCE
from psro_ro.games.tree.searched.lazy import CHILDREN, FAILED, PARENT, POSITION, ROOT, STATE, Known
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

MAX_PATHS = 2**22
MAX_GROUPS = 2**22
MAX_MEMBERS = 2**25
"""In all groups together."""
SPLIT_SLOTS = 2**18

RUNNING, SPENT, STOPPED, FORGETFUL = range(4)
"""The status of a search. `STOPPED` is by a callback's error."""

PATH_FIELDS = np.dtype(
    [("chance", np.float64), ("node", np.int32), ("group", np.int32), ("next", np.int64)]
)
GROUP_FIELDS = np.dtype(
    [
        ("weights", np.float64, 2),
        ("first", np.int32),  # in `members`
        ("count", np.int32),
        ("position", np.int32),  # of the move that set it apart
        ("siblings", np.int32),  # the groups from this one on that the same split made
    ]
)
TALLY_FIELDS = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("status", "culprit", "steps", "budget"),
            *("pending", "paths", "groups", "members", "branches", "plan"),  # entries in use
        )
    ]
)


class Paths(NamedTuple):
    """The working memory of one search."""

    tally: Any
    """One row of `TALLY_FIELDS`."""
    pending: Any
    """A stack of paths that are still to be followed."""
    groups: Any
    members: Ints
    splits: Ints
    """`[slot, 2]`: a group and a state as one key, and the first of the groups that it made."""
    profiles: Ints
    """`[profile, player]`: the numbers of the strategies."""
    weights: Floats
    """`[profile, 2]`: in the target, and among those who settle ties."""


def records(count: int, fields: np.dtype[Any]) -> Any:
    """Unset rows, which take memory and time only as they are written."""
    return np.empty(count, fields).view(np.recarray)


def new_paths(profiles: Ints, weights: Floats, budget: int) -> Paths:
    """Group 0 holds all `profiles`."""
    tally, groups = records(1, TALLY_FIELDS), records(MAX_GROUPS, GROUP_FIELDS)
    members = np.empty(MAX_MEMBERS + len(profiles), np.int32)
    tally.fill(0)
    tally.budget, tally.groups, tally.members = budget, 1, len(profiles)
    groups[0] = weights.sum(axis=0), 0, len(profiles), 0, 1
    members[: len(profiles)] = np.arange(len(profiles))
    splits, pending = np.zeros((SPLIT_SLOTS, 2), np.int64), records(MAX_PATHS, PATH_FIELDS)
    return Paths(tally, pending, groups, members, splits, profiles, weights)


@borrowing_kernel
def add_cells(known: Known, paths: Paths, cells: Floats) -> None:
    """Add each profile's expected `known.values` to `cells` `[profile, k]`."""
    tally = paths.tally[0]
    push(paths, child(known, paths, ROOT, 0), 0, 1.0)
    while tally.pending and tally.status == RUNNING:
        node, group, chance = pop(paths)
        if node > 0:
            move_on(known, paths, node, group, chance, 0)
            continue
        outcome, own = measured(known, paths, node), paths.groups[group]
        for member in range(own.first, own.first + own.count):
            for k in range(cells.shape[1]):
                cells[paths.members[member], k] += chance * known.values[outcome, k]


@inlined
def push(paths: Paths, node: int, group: int, chance: float) -> None:
    """Each is one step of work."""
    tally = paths.tally[0]
    tally.steps += 1
    if tally.steps > tally.budget or tally.pending == len(paths.pending):
        end(paths, SPENT)
    else:
        path = paths.pending[tally.pending]
        path.node, path.group, path.chance = node, group, chance
        tally.pending += 1


@inlined
def pop(paths: Paths) -> tuple[int, int, float]:
    tally = paths.tally[0]
    tally.pending -= 1
    path = paths.pending[tally.pending]
    return int64(path.node), int64(path.group), path.chance


@inlined
def end(paths: Paths, status: int) -> None:
    tally = paths.tally[0]
    tally.status = max(tally.status, status)


@inlined
def measured(known: Known, paths: Paths, node: int) -> int:
    """The outcome of a last node, once its values are known."""
    outcome = -1 - node
    if np.isnan(known.values[outcome, 0]) and known.measure(outcome) == FAILED:
        end(paths, STOPPED)
    return outcome


@borrowing_kernel
def move_on(known: Known, paths: Paths, node: int, group: int, chance: float, tier: int) -> None:
    """Push the children to which chance leads, or the profiles that have weight in `tier`."""
    state = known.states[known.nodes[node + STATE]]
    if state.mover == CHANCE:
        for position in range(state.count):
            probability = known.probabilities[state.first + position]
            if probability > 0:
                push(paths, child(known, paths, node, position), group, chance * probability)
        return
    key = group << 32 | known.nodes[node + STATE]
    slot = _slot(group, state.code, len(paths.splits))
    if paths.splits[slot, 0] != key:
        paths.splits[slot, 0], paths.splits[slot, 1] = key, _split(known, paths, node, group)
    if paths.tally[0].status != RUNNING:
        return
    first = paths.splits[slot, 1]
    if first < 0:
        push(paths, child(known, paths, node, -1 - first), group, chance)
        return
    for part in range(first, first + paths.groups[first].siblings):
        own = paths.groups[part]
        if own.weights[tier] > 0:
            push(paths, child(known, paths, node, own.position), part, chance)


@inlined
def child(known: Known, paths: Paths, node: int, position: int) -> int:
    found = int64(known.nodes[node + CHILDREN + position])
    return found if found else _grown(known, paths, int64(node), int64(position))


@borrowing_kernel
def _grown(known: Known, paths: Paths, parent: int, position: int) -> int:
    """A new child, checked for recall: its mover must have come as to its other histories."""
    nodes = known.nodes
    if paths.tally[0].status != RUNNING:
        return 0
    if known.grow(parent << 32 | position) == FAILED:
        end(paths, STOPPED)
        return 0
    node: int = nodes[parent + CHILDREN + position]
    state = known.states[nodes[max(node, ROOT) + STATE]]
    if state.mover == CHANCE:  # or the game is over
        return node
    while parent != ROOT and known.states[nodes[parent + STATE]].mover != state.mover:
        parent, position = nodes[parent + PARENT], nodes[parent + POSITION]
    before = nodes[parent + STATE]
    if state.before < 0:
        state.before, state.before_position = before, position
    elif state.before != before or state.before_position != position:
        paths.tally[0].culprit = nodes[node + STATE]
        end(paths, FORGETFUL)
    return node


@borrowing_kernel
def _split(known: Known, paths: Paths, node: int, group: int) -> int:
    """The first of the groups that the moves at `node` make, or `-1 - position` if all agree."""
    tally, members = paths.tally[0], paths.members
    first, count = paths.groups[group].first, paths.groups[group].count
    state = known.states[known.nodes[node + STATE]]
    if tally.members + 2 * count > len(members) or tally.groups + count > len(paths.groups):
        end(paths, SPENT)
        return 0
    moves, least, most = tally.members + count, int64(state.count), int64(0)
    for k in range(count):
        move = _choice(known, paths, node, paths.profiles[members[first + k], state.mover])
        members[moves + k], least, most = move, min(least, move), max(most, move)
    if least == most or tally.status != RUNNING:
        return -1 - least
    made: int = tally.groups
    while least <= most:
        part, following = paths.groups[tally.groups], most + 1
        part.first, part.count, part.position = tally.members, 0, least
        part.weights[0] = part.weights[1] = 0.0
        for k in range(count):
            if members[moves + k] == least:
                member = members[part.first + part.count] = members[first + k]
                part.count += 1
                part.weights[0] += paths.weights[member, 0]
                part.weights[1] += paths.weights[member, 1]
            elif members[moves + k] > least:
                following = min(following, members[moves + k])
        tally.members += part.count
        tally.groups += 1
        least = following
    paths.groups[made].siblings = tally.groups - made
    return made


@inlined
def _choice(known: Known, paths: Paths, node: int, number: int) -> int:
    """The position of a strategy's move at a node."""
    state = known.nodes[node + STATE]
    key, slot = number << 32 | state, _slot(number, state, len(known.choices))
    if known.choices[slot, 0] != key:
        position = known.choose(node << 32 | number)
        if position == FAILED:
            end(paths, STOPPED)
            return 0
        known.choices[slot, 0], known.choices[slot, 1] = key, position
    return known.choices[slot, 1]  # type: ignore[no-any-return]


@inlined
def _slot(first: int, second: int, slots: int) -> int:
    """Multiplicative hashing, with products that fit 63 bits. `slots` is a power of two."""
    return ((int64(first) * 1_640_531_527 + int64(second) * 625_341_585) >> 9) & (slots - 1)
