"""How much the players could gain in the full game: NashConv, the CCE gap or the CE gap."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from psro_ro.empirical.solution import Recommendation, Solution
from psro_ro.games.base import Game, Rules
from psro_ro.goals import Affine, Goal, S
from psro_ro.solvers.concepts import Concept
from psro_ro.support.arrays import Floats, Payoffs
from psro_ro.support.precision import GAIN_TOLERANCE, allowed_gain, stake

CLEAR_GAIN = 1e-6
"""A gain above this share of the payoff is far above the rounding of any sum behind it."""

CLEAR_DIFFERENCE = 1e4
"""A gain is put down to rounding only if the player's payoffs differ by this many times more."""

ONLY_A_FLOOR = "regret: only a floor"
"""Starts the flag of an iteration without exact regret, in a run where others may have it."""


class Regret(NamedTuple):
    """Summed over players."""

    value: float
    kind: Literal["exact", "lower_bound", "estimate"]
    stderr: float | None = None
    upper: float | None = None
    """An approximate 95% upper confidence bound, where every deviation was sampled."""
    is_floor: bool = False
    """Whether there may be better deviations, as they were a learner's or a cut-off search's."""
    is_zero: bool | None = False
    """Whether it is proved to be zero; None if float64 cannot decide."""


def exact_regret(game: Game[S], solution: Solution[S], concept: Concept) -> Regret:
    """By the game's own exact responses."""
    rough = [_rough_gain(game, solution, concept, player) for player in range(game.players)]
    clear = sum(gain for gain, is_zero, _ in rough if is_zero is False)
    # Beside another player's clear gain, a doubtful one changes neither the verdict nor the figure.
    judged = [
        _precise_gain(game, solution, concept, player, mean)
        if is_zero is None and clear <= CLEAR_GAIN * abs(mean)
        else (gain, is_zero)
        for player, (gain, is_zero, mean) in enumerate(rough)
    ]
    gains, verdicts = zip(*judged, strict=True)
    is_zero = False if False in verdicts else None if None in verdicts else True
    return Regret(sum(gains), "exact", is_zero=is_zero)


def _rough_gain(
    game: Game[S], solution: Solution[S], concept: Concept, player: int
) -> tuple[float, bool | None, float]:
    """One player's regret, whether it is zero if that is plain, and their mean payoff."""
    cases = solution.recommendations(player, concept.per_recommendation)
    weights = concept.weights(game.players, player)
    mean, lowest, gain = float(solution.payoffs @ weights), game.lowest_payoffs @ weights, 0.0
    for case in cases:
        best = case.probability * game.best_value(case.others, Affine(lambda u: u @ weights))
        gain += max(0.0, best - float(case.answer.payoffs @ weights))

    # The stake is at most what the lowest payoff allows, and at least that of the cells.
    if gain > GAIN_TOLERANCE * 4 * (mean - lowest) + CLEAR_GAIN * abs(mean):
        return gain, False, mean
    cells = np.tensordot(weights, solution.cells, 1)
    allowed = GAIN_TOLERANCE * stake(cells, solution.weights, mean)
    return gain, gain + CLEAR_GAIN**2 * abs(mean) < allowed or None, mean


def _precise_gain(
    game: Game[S], solution: Solution[S], concept: Concept, player: int, mean: float
) -> tuple[float, bool | None]:
    """With each outcome measured from the mean, so that no offset rounds the gain away."""
    cases = solution.recommendations(player, concept.per_recommendation)
    weights = concept.weights(game.players, player)

    @Affine
    def centred(payoffs: Payoffs) -> Floats:
        return np.asarray(payoffs @ weights - mean)

    gain = at_stake = 0.0
    for case in cases:
        rules = Rules(np.random.default_rng(0), game.tie_rules[0])
        deviation = game.best_response(case.others, centred, rules)
        _, followed, own_stake = compared(game, case, deviation, centred, 0)
        best = case.probability * game.best_value(case.others, centred)
        gain, at_stake = gain + max(0.0, best - followed.item()), at_stake + own_stake
    if not GAIN_TOLERANCE * at_stake < gain <= allowed_gain(at_stake, mean):
        return gain, gain <= GAIN_TOLERANCE * at_stake
    cells = np.tensordot(weights, solution.cells, 1)
    distances = np.abs(np.append(cells, game.lowest_payoffs @ weights) - mean)
    apart = distances[distances > allowed_gain(0.0, mean)]
    clear = max(at_stake, apart.min() if apart.size else 0.0) > CLEAR_DIFFERENCE * gain
    return gain, True if clear else None


def found_regret(
    game: Game[S],
    solution: Solution[S],
    concept: Concept,
    respond: Callable[[Sequence[Goal[S]]], list[S]],
    seed: int,
) -> Regret:
    """By the deviations that an oracle finds, scored on the episodes of `seed`."""
    cases, goals = zip(*deviation_goals(solution, concept), strict=True)
    total, episodes = 0.0, np.zeros(1)
    for case, goal, deviation in zip(cases, goals, respond(goals), strict=True):
        mean = float(goal.reward(solution.payoffs))
        deviated, followed, at_stake = compared(
            game, case, deviation, lambda u, goal=goal, mean=mean: goal.reward(u) - mean, seed
        )
        if (gain := float((deviated - followed).mean())) > allowed_gain(at_stake, mean):
            total += gain
        episodes = episodes + deviated - followed  # a gain that is left out is uncertain too
    if not game.sampled:
        return Regret(total, "lower_bound", is_floor=True)
    stderr = float(episodes.std(ddof=1) / np.sqrt(len(episodes))) if len(episodes) > 1 else None
    return Regret(total, "estimate", stderr, is_floor=True)


def deviation_goals(
    solution: Solution[S], concept: Concept
) -> list[tuple[Recommendation[S], Goal[S]]]:
    """Each case in which `concept` lets a player deviate, and what they would then maximise."""
    players = len(solution.cells)
    return [
        (case, Goal.weighted(case.others, concept.weights(players, seat)))
        for player, seat in enumerate(solution.seats)
        for case in solution.recommendations(player, concept.per_recommendation)
    ]


def compared(
    game: Game[S], case: Recommendation[S], deviation: S, reward: Callable[..., Floats], seed: int
) -> tuple[Floats, Floats, float]:
    """The weighted rewards `[episode]` of a deviation and of the answer, and their mean sizes."""

    def measure(payoffs: Payoffs) -> Floats:
        rewards = reward(payoffs)
        return np.stack([rewards, np.abs(rewards)], axis=-1)

    episodes = game.payoffs(case.others.block([deviation]), seed, measure).episodes
    deviated = case.probability * case.others.average(episodes)[..., 0]
    followed = case.answer.replayed(game, seed, measure)
    return deviated[:, 0], followed[:, 0], float((deviated + followed)[:, 1].mean())
