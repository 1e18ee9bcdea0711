"""A best response by branch and bound over the responder's own information states.

The search minimises loss: how far the reward falls short of a ceiling, weighted by how likely
chance and the others are to lead there. Losses only add up, so a move is given up once it has lost
more than the best before it. In tier 0 the others are the target. In tier 1, which settles ties,
they are a wider field, and only the moves that are best in tier 0 are open.
"""

from typing import Any, NamedTuple

import numpy as np

from psro_ro.games.tree.searched.lazy import ROOT, STATE, Known
from psro_ro.games.tree.searched.paths import (
    MAX_PATHS,
    PATH_FIELDS,
    RUNNING,
    SPENT,
    Paths,
    child,
    end,
    measured,
    move_on,
    pop,
    push,
    records,
)
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

TIE = 1e-12
"""Losses tie when they differ by less than this share."""

MAX_DEPTH = 500
"""The responder's moves in one episode. Each takes a frame of the stack."""

MAX_SORTED = 64
"""Among so many branches the likeliest is searched first."""

BRANCH_FIELDS = np.dtype([("weights", np.float64, 2), ("state", np.int64), ("head", np.int64)])


class Search(NamedTuple):
    """The working memory of one player's response."""

    player: int
    is_bounded: bool
    """Whether no loss of tier 0 is negative, without which nothing can be cut there."""
    waiting: Any
    """A stack of paths at which the responder is to move, each linked to the next of its branch."""
    branches: Any
    """A stack of the responder's information states, with the head of each one's paths."""
    losses: Floats
    """A stack of the losses in tier 0 of the moves at the states being searched."""
    plan: Ints
    """`[entry, 2]`: a stack of states, with the position of the best move at each."""


def new_search(player: int, is_bounded: bool) -> Search:
    waiting, branches = records(MAX_PATHS, PATH_FIELDS), records(MAX_PATHS, BRANCH_FIELDS)
    waiting[0] = 1.0, ROOT, 0, -1
    plan = np.empty((MAX_PATHS, 2), np.int32)
    return Search(player, is_bounded, waiting, branches, np.empty(MAX_PATHS), plan)


def best_plan(known: Known, paths: Paths, search: Search, tier: int, effort: float) -> Ints:
    """`[entry, 2]`: states, and the position of the best move at each where it is not 0.

    With a finite `effort`, moves are left untried so as to take about so many steps.
    """
    paths.tally.paths = 1
    _least_loss(known, paths, search, 0, 0, tier, np.inf, float(effort), 0, 0)
    return search.plan[: paths.tally[0].plan]


@borrowing_kernel
def _least_loss(
    known: Known,
    paths: Paths,
    search: Search,
    head: int,
    position: int,
    tier: int,
    limit: float,
    effort: float,
    depth: int,
    used: int,
) -> float:
    """Of the paths from `head` once they make a move; infinity if it is over `limit`.

    The best moves from there on are added to the plan. So many of `search.losses` are `used`.
    It must call itself with the very same types: numba cannot cache any other recursion.
    """
    tally, cuts = paths.tally[0], search.is_bounded or tier == 1
    first_path, first_branch, last_step = tally.paths, tally.branches, tally.steps + effort
    limit = limit if cuts else np.inf
    loss = _advance(known, paths, search, head, position, tier, limit)
    weight = _sort_branches(search, first_branch, tally.branches, tier)
    for index in range(first_branch, tally.branches):
        branch, first_entry = search.branches[index], tally.plan
        moves = int64(known.states[branch.state].count)
        if depth == MAX_DEPTH or used + moves > len(search.losses):
            end(paths, SPENT)
        if loss > limit or tally.status != RUNNING:
            break
        share = branch.weights[tier] / weight if weight > branch.weights[tier] else 1.0
        own_last_step = tally.steps + (last_step - tally.steps) * max(share, TIE)
        weight -= branch.weights[tier]

        # In tier 1, the open moves are those whose loss in tier 0 is at most `tied`.
        tied = np.inf
        for move in range(moves if tier == 1 and branch.weights[0] > 0 and moves > 1 else 0):
            found = _least_loss(
                known, paths, search, branch.head, move, 0, tied, np.inf, depth + 1,
                used + moves,
            )  # fmt: skip
            search.losses[used + move], tally.plan = found, first_entry
            tied = min(tied, found + TIE * abs(found))

        best, chosen, own_limit = np.inf, -1, limit - loss
        for move in range(moves):
            left, entry = own_last_step - tally.steps, tally.plan
            if tally.status != RUNNING or (move and left < 0) or (cuts and best == 0):
                break
            if tied < np.inf and search.losses[used + move] > tied:
                continue
            found = _least_loss(
                known, paths, search, branch.head, move, tier, own_limit, left / (moves - move),
                depth + 1, used + moves,
            )  # fmt: skip
            if found <= own_limit and found < best:
                best, chosen, own_limit = found, move, found - TIE * abs(found)
                entry = _replace_entries(search.plan, first_entry, entry, tally.plan)
            tally.plan = entry
        loss += best
        if chosen > 0:  # a strategy makes its first legal move wherever it lists none
            _add_entry(paths, search, branch.state, chosen)
    tally.paths, tally.branches = first_path, first_branch
    return loss if loss <= limit else np.inf


@borrowing_kernel
def _advance(
    known: Known, paths: Paths, search: Search, head: int, position: int, tier: int, limit: float
) -> float:
    """Make the move, and follow each path until it waits in a branch. Gives the others' loss."""
    tally, loss = paths.tally[0], 0.0
    first_branch = tally.branches
    while head >= 0 and loss <= limit and tally.status == RUNNING:
        path = search.waiting[head]
        head = path.next
        if paths.groups[path.group].weights[tier] > 0:
            push(paths, child(known, paths, path.node, position), path.group, path.chance)
        while tally.pending and tally.status == RUNNING:
            node, group, chance = pop(paths)
            if node < 0:
                reach = chance * paths.groups[group].weights[tier]
                loss += reach * known.values[measured(known, paths, node), tier]
            elif known.states[known.nodes[node + STATE]].mover == search.player:
                _wait(known, paths, search, node, group, chance, first_branch)
            else:
                move_on(known, paths, node, group, chance, tier)
    return loss


@inlined
def _wait(
    known: Known, paths: Paths, search: Search, node: int, group: int, chance: float, first: int
) -> None:
    """Put a path in the branch of its state, among the branches from `first` on."""
    tally, own = paths.tally[0], known.nodes[node + STATE]
    if tally.paths == len(search.waiting):
        end(paths, SPENT)
        return
    index = known.states[own].branch
    if not (first <= index < tally.branches and search.branches[index].state == own):
        index = known.states[own].branch = tally.branches
        tally.branches += 1
        new = search.branches[index]
        new.state, new.head, new.weights[0], new.weights[1] = own, -1, 0.0, 0.0
    branch, path = search.branches[index], search.waiting[tally.paths]
    path.node, path.group, path.chance, path.next = node, group, chance, branch.head
    branch.head = tally.paths
    tally.paths += 1
    for tier in range(2):
        branch.weights[tier] += chance * paths.groups[group].weights[tier]


@inlined
def _sort_branches(search: Search, first: int, last: int, tier: int) -> float:
    """Put the likeliest first, as it can lose most. Gives the weight of all."""
    branches, total = search.branches, 0.0
    for index in range(first, last):
        total += branches[index].weights[tier]
        for k in range(index, first if last - first <= MAX_SORTED else index, -1):
            a, b = branches[k - 1], branches[k]
            if a.weights[tier] >= b.weights[tier]:
                break
            a.state, a.head, b.state, b.head = b.state, b.head, a.state, a.head
            for t in range(2):
                a.weights[t], b.weights[t] = b.weights[t], a.weights[t]
    return total


@inlined
def _replace_entries(plan: Ints, target: int, start: int, stop: int) -> int:
    """Move the entries from `start` to `stop` down to `target`, and give their new end."""
    for k in range(stop - start if target < start else 0):
        plan[target + k, 0], plan[target + k, 1] = plan[start + k, 0], plan[start + k, 1]
    return target + stop - start


@inlined
def _add_entry(paths: Paths, search: Search, state: int, position: int) -> None:
    tally = paths.tally[0]
    if tally.plan == len(search.plan):
        end(paths, SPENT)
    else:
        search.plan[tally.plan, 0], search.plan[tally.plan, 1] = state, position
        tally.plan += 1
