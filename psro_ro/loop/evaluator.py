"""The figures of an iteration, and its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias

from psro_ro import oracles
from psro_ro.empirical.game import EmpiricalGame
from psro_ro.empirical.solution import Solution
from psro_ro.empirical.tensor import TensorGame
from psro_ro.evaluation.confidence import listed_regret
from psro_ro.evaluation.regret import ONLY_A_FLOOR, Regret, exact_regret, found_regret
from psro_ro.evaluation.welfare import WELFARE_CONCEPTS, WelfareConcept, welfare_figures
from psro_ro.games.base import Game, NotExact
from psro_ro.goals import S
from psro_ro.loop.iteration import Iteration
from psro_ro.loop.shown import facts_of, phases_table
from psro_ro.oracles.base import Oracle
from psro_ro.solvers.base import Solver
from psro_ro.solvers.concepts import Concept, concept_named
from psro_ro.support.arrays import Joint
from psro_ro.support.display import by_sizes, described
from psro_ro.support.plugins import blame
from psro_ro.support.settings import PositiveCount, settings

Record: TypeAlias = dict[str, Any]
"""One iteration's figures, by flat keys such as `welfare/nash`. None is "not computed"."""


@settings
class Evaluate:
    """Which figures are computed, and how often. The last iteration is always evaluated.

    Examples:
        >>> run = Run(games.travelers_dilemma(), evaluate=Evaluate(concepts=["nash"], every=5))
        >>> run.finish().figures.welfare
        {'nash': 4.0}
    """

    concepts: tuple[WelfareConcept, ...] = WELFARE_CONCEPTS
    """The solution concepts under which the empirical game's welfare is computed."""
    regret: bool = True
    """Whether to compute the solution's regret in the full game."""
    every: PositiveCount = 1
    """The iterations from one evaluation to the next."""
    learned: bool = False
    """Whether to show, beside an exact regret, how much of it a learner finds."""


class Standing(NamedTuple):
    """How a solution does on the goal of `best`."""

    goal: str
    value: float
    bound: float | None
    """Proved: no equilibrium's value is better."""
    is_optimal: bool
    is_cut_short: bool = False
    """Whether the search had more to try."""
    frontier: list[list[float]] | None = None
    """The undominated payoffs of the equilibria found, by the first player's."""
    frontier_is_complete: bool | None = None
    """Whether it is proved that no equilibrium pays beyond them."""


class Figures(NamedTuple):
    """The evaluation of one iteration. What was not computed is None, or missing."""

    welfare: dict[str, float]
    solution: Solution[Any] | None = None
    regret: Regret | None = None
    learned_regret: Regret | None = None
    standing: Standing | None = None
    findings: dict[str, Any] | None = None
    """Keys for the summary itself, such as a role-symmetric game's `equilibria`."""

    def __repr__(self) -> str:
        return described(self, *facts_of(self.described()))

    @property
    def joint(self) -> Joint | None:
        return self.solution.weights if self.solution else None

    @property
    def payoffs(self) -> list[float] | None:
        return self.solution.payoffs.tolist() if self.solution else None

    def described(self) -> dict[str, Any]:
        """The solution's figures as plain data, with the same keys whatever was computed."""
        regret, learned = self.regret, self.learned_regret
        return {
            "payoffs": self.payoffs,
            "welfare": self.solution and self.solution.welfare,
            "regret": regret and regret.value,
            "regret_kind": regret and regret.kind,
            "regret_stderr": regret and regret.stderr,
            "regret_upper": regret and regret.upper,
            "regret_is_floor": regret and regret.is_floor,
            "learned_regret": learned and learned.value,
            "is_equilibrium": regret and bool(regret.is_zero),
            **(self.solution.described() if self.solution else {}),
            **(self.standing._asdict() if self.standing else {}),
        }


@dataclass(frozen=True)
class Outcome(Generic[S]):
    """An iteration once it is solved and evaluated."""

    iteration: int
    empirical: EmpiricalGame[S]
    answer: Solution[S]
    """Of the phase's solver."""
    figures: Figures
    deviations: Sequence[S] = ()
    """Those that an oracle found, where the regret is only a floor."""

    def __repr__(self) -> str:
        facts = facts_of(self.figures.described(), self.empirical.game.sampled)
        return described(
            self, f"iteration {self.iteration}", by_sizes(self.empirical.sizes), *facts
        )

    def _repr_html_(self) -> str:
        caption = f"Outcome of iteration {self.iteration}, with {by_sizes(self.empirical.sizes)}"
        solutions = {"solution": self.figures.described()}
        return phases_table(caption, solutions, self.empirical.game.sampled)

    @property
    def target(self) -> Joint:
        return self.answer.weights

    @property
    def is_equilibrium(self) -> bool:
        """Whether the solution is proved to have no regret in the full game."""
        return self.figures.regret is not None and bool(self.figures.regret.is_zero)


def concept_of(solver: Solver) -> Concept:
    """An answer that promises no equilibrium is judged by coarse deviations."""
    return concept_named(solver.concept or "cce")


@dataclass(frozen=True)
class Evaluator:
    """Judges the answers of `solver`, with `oracle` where the game has no exact responses."""

    solver: Solver
    oracle: Oracle

    def check(self, mss: Solver, wanted: Evaluate) -> None:
        """Raise `InputError` for a solver or figure that this kind of game lacks."""

    def empty_game(self, game: Game[S]) -> EmpiricalGame[S]:
        return TensorGame.empty(game)

    def figures(self, now: Iteration[S], wanted: Evaluate) -> Figures:
        solution = now.solve("solution", self.solver)
        welfare = welfare_figures(now.empirical, wanted.concepts, self.solver, now.solve)
        regret, learned = self.regret(now) if wanted.regret else None, None
        if wanted.learned:
            learner = oracles.DQN() if isinstance(self.oracle, oracles.Exact) else self.oracle
            with now.timed("evaluate"):
                is_learned = regret and regret.is_floor and learner is self.oracle
                learned = regret if is_learned else self._found(now, solution, learner)
        return Figures(welfare, solution, regret, learned)

    def regret(self, now: Iteration[Any], solution: Solution[Any] | None = None) -> Regret:
        """Of the run's solution, or of the one given, by the surest means that the game offers."""
        if now.regret is None:
            solution = solution or now.solve("solution", self.solver)
            with now.timed("evaluate"), blame(now.game):
                now.regret = self.measured_regret(now, solution)
            if now.regret.is_zero is None:
                now.flags.append("regret: float64 cannot tell it from zero at payoffs of this size")
        return now.regret

    def measured_regret(self, now: Iteration[Any], solution: Solution[Any]) -> Regret:
        game, concept = now.game, concept_of(self.solver)
        try:
            if game.judge:
                return exact_regret(game.judge, solution.rescored(game.judge), concept)
            if not (game.sampled or game.why_not_exact()):
                return exact_regret(game, solution, concept)
        except NotExact as cause:
            now.flags.append(f"{ONLY_A_FLOOR}: {cause}")
        if game.why_not_exact():
            return self._found(now, solution, self.oracle)
        if not game.lists_strategies:
            return self._found(now, solution, oracles.Exact())
        return listed_regret(game, solution, concept, now.checking_seed)

    def concluded(self, now: Iteration[S], figures: Figures) -> Figures:
        """With what is worked out only at the end of a phase."""
        return figures

    def _found(self, now: Iteration[S], solution: Solution[S], oracle: Oracle) -> Regret:
        respond = partial(now.respond, oracle, purpose="regret")
        return found_regret(now.game, solution, concept_of(self.solver), respond, now.fresh_seed)


def record(now: Iteration[S], figures: Figures, prefix: str, alphas: list[Any]) -> Record:
    """`prefix` is that of the solution's keys."""
    solution = figures.described()
    everyone = solution.pop("payoffs")
    payoffs = [everyone and everyone[seat] for seat in now.game.seats]
    for name in (
        "regret_kind",
        "regret_is_floor",
        "mixtures",
        "approximation",
        "goal",
        "is_cut_short",
        "frontier",
        "frontier_is_complete",
    ):
        solution.pop(name, None)
    return {
        "iteration": now.place.number,
        "phase": now.place.phase,
        **{f"alpha/{player}": alpha for player, alpha in enumerate(alphas)},
        **{f"population/{player}": size for player, size in enumerate(now.empirical.sizes)},
        **{f"welfare/{name}": figures.welfare.get(name) for name in WELFARE_CONCEPTS},
        **{f"{prefix}/payoff_{player}": payoff for player, payoff in enumerate(payoffs)},
        **{f"{prefix}/{name}": figure for name, figure in solution.items()},
        **{f"seconds/{activity}": seconds for activity, seconds in now.seconds.items()},
        "seconds/cpu_total": now.cost and now.cost.cpu_seconds,
        "environment_steps": now.cost and now.cost.steps,
        "flags": "; ".join(now.flags),
        "methods": "; ".join(now.methods),
    }
