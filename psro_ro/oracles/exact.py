"""Exact responses, in every game that offers them."""

from typing import Any

from psro_ro.games.base import Game, Rules
from psro_ro.games.table import first_best_index
from psro_ro.goals import Affine, Goal, S
from psro_ro.oracles.base import Oracle, Request
from psro_ro.oracles.hull_search import best_vertex
from psro_ro.oracles.terms import best_of
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, settings


@settings
class Exact(Oracle):
    """The pure strategy that maximises the objective.

    Examples:
        >>> run = Run(games.travelers_dilemma(), oracle=oracles.Exact(ties="first"))
        >>> run.finish().is_equilibrium
        True
    """

    off_path: str = "lenient"
    """In bargaining, what to do after an offer that the target never makes."""
    ties: str = "auto"
    """One of the game's `tie_rules`; `auto` is the first."""
    weightings: PositiveCount = 32
    """The most responses tried for a non-linear objective of a sequential game's expectations."""

    takes_terms = True

    def form_of(self, game: Game[S]) -> Game[S]:
        return game.exact_form()

    def check(self, game: Game[Any]) -> None:
        if reason := game.why_not_exact():
            raise InputError(reason)
        offered = {"ties": ("auto", *game.tie_rules), **game.response_options}
        for key, value in {"ties": self.ties, **self._options}.items():
            if key not in offered:
                raise InputError(f"oracle.{key}: this game's responses have no such choice")
            if value not in offered[key]:
                choices = ", ".join(offered[key])
                raise InputError(f"oracle.{key}: this game takes {choices}, not {value!r}")

    def respond(self, game: Game[S], request: Request[S]) -> S:
        goal = request.goal
        rules = Rules(
            request.rng, self._ties(game), self._options, request.seed, request.populations
        )
        if goal.per_episode and len(goal.terms) == 1:
            reward = Affine(goal.reward) if goal.linear else goal.reward
            return game.best_response(goal.others, reward, rules)
        if game.lists_strategies:
            listed = game.all_strategies(goal.player)
            return listed[first_best_index(game.goal_values(goal, listed, request.seed))]
        if len(goal.terms) > 1:
            if (response := game.best_response_to_terms(goal, rules)) is not None:
                return response
            responses = [game.best_response(t.others, Affine(t.reward), rules) for t in goal.terms]
            return best_of(game, goal, responses, request.seed)

        def vertex(weights: Floats) -> tuple[S, Floats]:
            strategy = game.best_response(goal.others, Affine(lambda u: u @ weights), rules)
            return strategy, game.against(goal.others, [strategy], request.seed)[0]

        return best_vertex(vertex, goal.reward, game.players, goal.player, self.weightings)

    def is_optimal(self, game: Game[Any], goal: Goal[Any]) -> bool:
        return goal.per_episode or game.lists_strategies

    def is_deterministic(self, game: Game[Any]) -> bool:
        return not self._ties(game).startswith("random")

    def _ties(self, game: Game[Any]) -> str:
        return game.tie_rules[0] if self.ties == "auto" else self.ties

    @property
    def _options(self) -> dict[str, str]:
        """The settings that only some games have, where they are not at their defaults."""
        return {"off_path": self.off_path} if self.off_path != "lenient" else {}
