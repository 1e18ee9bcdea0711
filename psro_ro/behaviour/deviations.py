"""What each player gains by deviating, by the surest means at hand."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, cast

import numpy as np

from psro_ro.behaviour.answer import Answer
from psro_ro.empirical.listed import ListedSolution
from psro_ro.empirical.solution import Recommendation, Solution
from psro_ro.evaluation.confidence import sampled_gains
from psro_ro.evaluation.regret import compared, deviation_goals
from psro_ro.games.base import Game, NotExact, Rules
from psro_ro.games.simulation.ledger import OutOfSamplesError
from psro_ro.goals import Affine, Goal
from psro_ro.solvers.gaps import own_first
from psro_ro.support.arrays import Floats
from psro_ro.support.precision import allowed_gain, stake


class Deviations(NamedTuple):
    """Those of one player, who is told nothing, or under a CE one recommendation."""

    case: Recommendation[Any]
    tried: Sequence[Any]
    gains: Floats
    """`[tried]`, weighted by the probability of the case. NaN where the data lacks a profile."""
    errors: Floats | None = None
    is_floor: bool = False
    """Whether a strategy that was not tried may gain more."""

    @property
    def player(self) -> int:
        return self.case.others.player

    @property
    def best(self) -> int:
        return int(np.nan_to_num(self.gains, nan=-np.inf).argmax())

    @property
    def gain(self) -> float:
        return float(np.nanmax(self.gains, initial=0))

    @property
    def error(self) -> float | None:
        """Of the greatest gain that is uncertain. Keeping to a pure answer is not."""
        if self.errors is None:
            return None
        return float(self.errors[np.where(self.errors > 0, self.gains, -np.inf).argmax()])


def deviations_of(
    answer: Answer,
    in_full_game: Callable[[Answer, int], list[Deviations] | None],
    in_populations: Callable[[Answer], list[Deviations]],
) -> list[Deviations]:
    """In the full game, or failing that among the populations. No new sample is drawn."""
    sampler, found = answer.game.sampler, None
    # Adaptive sampling checks only some deviations afresh, and has them all among the cells.
    seeds = [answer.regret_seed] + [answer.cell_seed] * bool(sampler)
    is_free = answer.may_search or sampler or not answer.game.sampled
    for seed in seeds if answer.is_whole and is_free else ():
        with suppress(NotExact, OutOfSamplesError), sampler.reading() if sampler else nullcontext():
            found = in_full_game(answer, seed)
            break
    found = [_rounded(own) for own in (in_populations(answer) if found is None else found)]
    seats = np.diff([*answer.game.seats, answer.game.players])
    total = sum(own.gain * seats[own.player] for own in found)
    # Gains that add up to the exact regret leave no room for better ones.
    if answer.kind == "exact" and total >= answer.figures["regret"] * (1 - 1e-9):
        return [own._replace(is_floor=False) for own in found]
    return found


def in_full_game(answer: Answer, seed: int) -> list[Deviations] | None:
    """None if there is no way to find them."""
    game, solution = answer.game, answer.solution
    if game.lists_strategies:
        joint = cast(ListedSolution[Any], solution).as_joint() if answer.is_listed else solution
        return [_listed(game, *each, seed) for each in deviation_goals(joint, answer.concept)]
    if answer.found:
        cases = zip(deviation_goals(solution, answer.concept), answer.found, strict=True)
        return [_scored(game, *each, found, seed) for each, found in cases]
    if answer.figures.get("is_equilibrium"):
        return []
    if not answer.may_search:
        return None
    if game.judge and answer.kind == "exact":
        return list(_exact(answer, game.judge, solution.rescored(game.judge)))
    return None if game.sampled or game.why_not_exact() else list(_exact(answer, game, solution))


def _listed(game: Game[Any], case: Recommendation[Any], goal: Goal[Any], seed: int) -> Deviations:
    tried = game.all_strategies(goal.player)
    if game.sampled:
        return Deviations(case, tried, *sampled_gains(game, case, goal, seed)[:2])
    deviated = case.probability * goal.reward(game.against(case.others, tried))
    return Deviations(case, tried, deviated - goal.reward(case.answer.payoffs))


def _exact(answer: Answer, game: Game[Any], solution: Solution[Any]) -> Iterator[Deviations]:
    for case, goal in deviation_goals(solution, answer.concept):
        rules = Rules(np.random.default_rng(0), game.tie_rules[0])
        response = game.best_response(case.others, Affine(goal.reward), rules)
        gain = case.probability * game.mean_reward(case.others, response, goal.reward)
        gains = np.array([gain - goal.reward(case.answer.payoffs)])
        yield Deviations(case, [response], gains, is_floor=bool(game.shortfall(response)))


def _scored(
    game: Game[Any], case: Recommendation[Any], goal: Goal[Any], found: Any, seed: int
) -> Deviations:
    """On the episodes that gave the run its regret."""
    deviated, followed, _ = compared(game, case, found, goal.reward, seed)
    gains, errors = deviated - followed, None
    if len(gains) > 1:
        errors = gains.std(ddof=1, keepdims=True) / np.sqrt(len(gains))
    return Deviations(case, [found], gains.mean(keepdims=True), errors, is_floor=True)


def in_populations(answer: Answer) -> list[Deviations]:
    """By the cells of the empirical game."""
    if answer.is_listed:
        return []
    solution, found = answer.solution, []
    for case, goal in deviation_goals(solution, answer.concept):
        player, tried = goal.player, solution.strategies[goal.player]
        cells = own_first(goal.reward(np.moveaxis(solution.cells, 0, -1)), player)
        facing = own_first(case.answer.weights, player).sum(axis=0)
        gains, errors = cells @ facing - goal.reward(case.answer.payoffs), None
        if (stderr := answer.arrays.get("stderr")) is not None:
            # Cells may share their random numbers, so errors are added, which is never too little.
            own = own_first(goal.reward(np.moveaxis(stderr, 0, -1)), player) @ facing
            told = np.array([any(s is other for other in case.own) for s in tried])
            mixture = own_first(solution.weights, player).sum(axis=1) * told
            errors = np.abs(np.eye(len(own)) - mixture / mixture.sum()) @ own
        found.append(Deviations(case, tried, gains, errors, is_floor=True))
    return found


def _rounded(found: Deviations) -> Deviations:
    """With 0 for each gain that cannot be told from it."""
    part = found.case.answer
    seat = part.seats[found.player]
    mean = float(part.payoffs[seat]) / found.case.probability
    at_stake = stake(part.cells[seat], part.weights, mean) if part.cells.ndim > 1 else 0.0
    is_zero = np.abs(found.gains) <= allowed_gain(at_stake, mean)
    return found._replace(gains=np.where(is_zero, 0.0, found.gains))
