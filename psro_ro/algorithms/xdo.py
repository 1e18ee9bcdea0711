"""Extensive-form double oracle (McAleer et al. 2021), and CFR as its unrestricted case."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from psro_ro.algorithms.base import Algorithm, Stage
from psro_ro.algorithms.cfr_passes import Update, advanced, average_plan, no_progress
from psro_ro.algorithms.zero_sum import Chosen, check_zero_sum, choose
from psro_ro.games.base import Game
from psro_ro.games.sequence_form import Restriction, SequenceForm
from psro_ro.goals import Block, Goal, S
from psro_ro.oracles.base import Oracle
from psro_ro.solvers.base import Solver
from psro_ro.support.arrays import Bools, Floats
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, settings

SOLVED_SHARE = 0.5
"""The restricted game is solved well enough once its regret is this share of the full game's."""


@settings
class XDO(Algorithm):
    """CFR among the actions that the responses play, which may be mixed anew at every state.

    An iteration is a batch of passes. Its average profile joins the populations, and is both the
    target and the solution. Responses join once the restricted game is solved well enough, and if
    they bring a new action, CFR starts again.

    Examples:
        >>> run = Run(games.openspiel_game("kuhn_poker"), algorithm=algorithms.XDO(), iterations=5)
        >>> round(run.finish().figures.payoffs[0], 2)
        -0.06
    """

    passes: PositiveCount = 100
    """In an iteration. A pass updates both players."""
    update: Update = "dcfr"
    """The variant of CFR."""

    name: ClassVar[str] = "xdo"

    def check(self, game: Game[Any], objectives: Sequence[Goal[Any]]) -> None:
        check_zero_sum(self.name, game, objectives)
        if not game.constant_sum or game.sequence_form is None:
            raise InputError(
                f"algorithm: {self.name} needs a compiled game tree or a table of exact payoffs, "
                "which this game is not; use algorithm=anytime or psro"
            )

    def solver(self, game: Game[Any], oracle: Oracle) -> Solver:
        return Chosen()

    def admit(self, stage: Stage[S], responses: Block[S]) -> Block[S]:
        form, memory = stage.game.sequence_form, stage.memory
        assert form is not None
        with stage.solving():
            game, responses = self._restricted(stage, form, responses)
            done = int(memory.get("passes", 0))
            progress = _progress(stage) if done else [*map(no_progress, game.sides)]
            progress = advanced(
                game, progress, range(done + 1, done + self.passes + 1), self.update
            )
            memory["passes"] = np.array(done + self.passes)
            memory.update({f"progress_{player}": own for player, own in enumerate(progress)})
            plans = map(game.expanded, stage.players, map(average_plan, progress))
            average = [[form.strategy(player, plan)] for player, plan in enumerate(plans)]
        joining = [[*own, *more] for own, more in zip(responses, average, strict=True)]
        choose(stage, joining, average, [np.ones(1)] * 2)
        return joining

    def _restricted(
        self, stage: Stage[S], form: SequenceForm[S], responses: Block[S]
    ) -> tuple[Restriction, Block[S]]:
        """The game to make passes over, and the responses that join."""
        memory = stage.memory
        if "passes" in memory:
            allowed = [memory[f"allowed_{player}"] for player in stage.players]
            if not _is_solved(stage, form, form.restricted(allowed), responses):
                return form.restricted(allowed), [[], []]
        else:
            # A mixed first strategy, such as the uniform one, would allow everything.
            allowed = [
                _played(form, player, [s for s in own if _is_pure(form.plan(player, s))])
                for player, own in enumerate(stage.empirical.strategies)
            ]
        wider = [allowed[p] | _played(form, p, own) for p, own in enumerate(responses)]
        if not all(map(np.array_equal, allowed, wider)):
            memory["passes"] = np.array(0)
        memory.update({f"allowed_{player}": own for player, own in enumerate(wider)})
        return form.restricted(wider), responses


@settings
class CFR(XDO):
    """XDO with every action allowed, which needs no responses.

    Examples:
        >>> run = Run(games.openspiel_game("kuhn_poker"), algorithm=algorithms.CFR(), iterations=1)
        >>> round(run.finish().figures.payoffs[0], 3)
        -0.056
    """

    name = "cfr"

    def goals(self, stage: Stage[S]) -> Sequence[Goal[S]]:
        return []

    def _restricted(
        self, stage: Stage[S], form: SequenceForm[S], responses: Block[S]
    ) -> tuple[Restriction, Block[S]]:
        return form.whole, responses


def _progress(stage: Stage[S]) -> list[Floats]:
    return [stage.memory[f"progress_{player}"] for player in stage.players]


def _is_pure(plan: Floats) -> bool:
    return np.array_equal(plan, plan > 0)


def _played(form: SequenceForm[S], player: int, strategies: Sequence[S]) -> Bools:
    played = np.zeros(form.sides[player].sequences, dtype=bool)
    for strategy in strategies:
        played |= form.plan(player, strategy) > 0
    return played


def _is_solved(
    stage: Stage[S], form: SequenceForm[S], game: Restriction, responses: Block[S]
) -> bool:
    """Whether the average's regret in the restricted game is small beside the responses' gains."""
    inside = outside = 0.0
    for player, other in enumerate(map(average_plan, reversed(_progress(stage)))):
        inside += game.sides[player].best_value(game.payoffs[player] @ other)
        values = form.values(player, game.expanded(1 - player, other))
        outside += max(float(form.plan(player, own) @ values) for own in responses[player])
    return inside <= SOLVED_SHARE * outside
