"""A run: its parts, checked, and its phases one after another."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Literal

from psro_ro import solvers
from psro_ro.algorithms.base import PSRO, Algorithm
from psro_ro.empirical.solution import Solution
from psro_ro.empirical.tensor import MAX_PAYOFFS, fits
from psro_ro.games.base import Game, Init
from psro_ro.goals import S
from psro_ro.loop.best.settings import Best, BestGoal
from psro_ro.loop.evaluator import Evaluate, Evaluator, Figures, Outcome, Record, concept_of, record
from psro_ro.loop.iteration import Iteration, Step
from psro_ro.loop.phases import ResponseRule, Settling, Steering
from psro_ro.loop.psro import Phase, psro
from psro_ro.loop.shown import phases_table
from psro_ro.loop.staging import own_solver
from psro_ro.loop.until import Until
from psro_ro.objectives import Objective, original
from psro_ro.oracles.base import Oracle, Training
from psro_ro.oracles.exact import Exact
from psro_ro.solvers.base import Solver
from psro_ro.support.arrays import Values
from psro_ro.support.display import described
from psro_ro.support.errors import InputError, LimitError
from psro_ro.support.plugins import blame
from psro_ro.support.randomness import generator
from psro_ro.support.settings import (
    Count,
    Positive,
    PositiveCount,
    Probability,
    checked,
    per_player,
)
from psro_ro.support.threads import serial_blas
from psro_ro.support.workers.pool import Workers

if TYPE_CHECKING:
    from psro_ro.loop.best.phase import Searching
    from psro_ro.loop.best.roles import RoleSearch

Objectives = Objective | Callable[..., Values] | Sequence[Objective | Callable[..., Values]]

PHASES = {"steer": "solution", "settle": "settled", "best": "best"}
"""The phases in their order, with the key of each one's solution in records and summaries."""

FORESIGHT = 25
"""For so many iterations every response is taken to be new. Later, many are repeats."""


class Run(Generic[S]):
    """One PSRO run. Iterating it yields a record for the first population and each iteration.

    Afterwards `steered`, `settled` and `best` hold the results of its three phases.

    Args:
        game: The full game.
        mss: The meta-solver, whose answer the responses face. By default `solvers.Nash()`.
        objectives: What responses maximise: a function or an `Objective`, or one for each player.
        alpha: The weight of own payoff in the objective, or one for each player.
        oracle: What finds the responses. By default `oracles.Exact()`.
        algorithm: A variant of PSRO, such as `algorithms.XDO()`.
        solution: The solver whose answer is evaluated. By default `mss` if that is a Berge or
            (C)CE solver, else Nash for two players or roles, and MWCCE for more.
        responses: `cce`, `ce` or `ce_all`. `auto` is `ce` for a CE meta-solver, else `cce`.
        init: The first population: `default`, `random` or another rule of the game, or
            indices or names for each player.
        iterations: The most steered iterations.
        anneal: The iteration at which alpha has risen to 1.
        settle: The most further own-payoff iterations, to turn the answer into an equilibrium.
        best: A goal such as `welfare`, or a `Best`. The full game is then searched for that
            equilibrium.
        evaluate: Which figures are computed, and how often.
        seed: All random draws follow from it.
        until_regret: End once exact regret, or else its upper confidence bound, is under this.
        cluster: The address of a Dask scheduler, to simulate and train on.

    Examples:
        >>> run = Run(games.travelers_dilemma(), solvers.Nash())
        >>> run.finish().figures.payoffs, run.status
        ([2.0, 2.0], 'converged')
    """

    @checked
    def __init__(
        self,
        game: Game,  # type: ignore[type-arg]
        mss: Solver | None = None,
        objectives: Objectives = original,
        alpha: Probability | list[Probability] = 0.8,
        oracle: Oracle | None = None,
        *,
        algorithm: Algorithm | None = None,
        solution: Solver | None = None,
        responses: Literal["auto"] | ResponseRule = "auto",
        init: Init = "default",
        iterations: Count = 20,
        anneal: PositiveCount | None = None,
        settle: Count = 0,
        best: BestGoal | Best = "none",
        evaluate: Evaluate | None = None,
        seed: Count = 0,
        until_regret: Positive | None = None,
        cluster: str | None = None,
    ) -> None:
        self.algorithm, self.oracle = algorithm or PSRO(), oracle or Exact()
        game = self.oracle.form_of(game).for_run(seed)
        self.game: Game[S] = game
        own = own_solver(self.algorithm, game, self.oracle, mss, responses)
        best = Best(best) if isinstance(best, str) else best
        if own and not (solution or own.concept) and (settle or best.goal != "none"):
            raise InputError("solution: settle and best need an equilibrium; add solution=nash")
        self.mss = own or mss or solvers.Nash()
        self.solution = solution or own or _default_solution(self.mss, game)
        self.iterations, self.settle, self.seed = iterations, settle, seed
        self.init, self.evaluate = init, evaluate or Evaluate()
        self._evaluator = _evaluator(game, self.solution, self.oracle)
        self.until = _until(until_regret, game, self._evaluator)
        self._workers = Workers(cluster)

        noun = "roles" if game.roles else "players"
        listed: list[Any] = per_player(objectives, len(game.seats), "ro", noun)
        listed = [own if isinstance(own, Objective) else Objective(own) for own in listed]
        alphas = per_player(alpha, len(game.seats), "alpha", noun)
        alphas = [alphas[p] if own.alpha is None else own.alpha for p, own in enumerate(listed)]
        rule = concept_of(self.mss).responses if responses == "auto" else responses
        rule = rule if self.algorithm == PSRO() else "cce"
        self.steering: Steering[S] = Steering(
            self.mss, self.oracle, rule, iterations, listed, alphas, anneal, self.algorithm
        )
        self._check()
        self.phases: list[Phase[S]] = [self.steering]
        if settle:
            rule = concept_of(self.solution).responses
            oracle = _settling_oracle(game, self.oracle)
            self.phases.append(Settling(self.solution, oracle, rule, settle, self._evaluator))
        self.search = self._searching(best)
        self.phases += [self.search] if self.search else []
        self._steered_steps: dict[int, Step[S]] = {}

        self.outcomes: dict[str, Outcome[S]] = {}
        """The latest iteration of each phase; that of the phase before, if it needed none."""
        self._records = self.resumed([], lambda training: None)

    def __repr__(self) -> str:
        latest = [*self.outcomes.items()][-1:]
        progress = [f"{PHASES[phase]} {outcome!r}" for phase, outcome in latest] or ["not started"]
        return described(self, self._parts, *progress)

    def _repr_html_(self) -> str:
        solutions = {
            f"{PHASES[phase]}, iteration {outcome.iteration}": outcome.figures.described()
            for phase, outcome in self.outcomes.items()
        }
        return phases_table(f"Run: {self._parts}", solutions, self.game.sampled)

    @property
    def _parts(self) -> str:
        steering = self.mss if self.algorithm == PSRO() else self.algorithm
        objectives = " / ".join(dict.fromkeys(map(repr, self.steering.objectives)))
        return (
            f"{self.game!r}, {type(steering).__name__}, {objectives}, {type(self.oracle).__name__}"
        )

    @property
    def steered(self) -> Outcome[S] | None:
        """The latest steered iteration; None before the run has started."""
        return self.outcomes.get("steer")

    @property
    def settled(self) -> Outcome[S] | None:
        """The latest iteration of settling; None until then, and with `settle=0`."""
        return self.outcomes.get("settle")

    @property
    def best(self) -> Outcome[S] | None:
        """The best equilibrium that the search has found; None until it has started."""
        return self.outcomes.get("best")

    @property
    def status(self) -> Literal["converged", "reached", "stalled", "budget"]:
        """How the steered iterations ended."""
        if self.steered is not None and self.steered.is_equilibrium:
            return "converged"
        if self.until and (ending := self.until.endings.get("steer")):
            return ending
        return "stalled" if self.steered and self.steered.iteration < self.iterations else "budget"

    def __iter__(self) -> Iterator[Record]:
        return self

    def __next__(self) -> Record:
        return next(self._records)[1]

    def finish(self) -> Outcome[S]:
        """Run to the end, and give `steered`.

        Examples:
            >>> Run(games.travelers_dilemma(), iterations=1).finish().iteration
            1
        """
        for _ in self:
            pass
        return self.outcomes["steer"]

    def resumed(
        self, history: Sequence[Step[S]], on_training: Callable[[Training], None]
    ) -> Iterator[tuple[Step[S], Record]]:
        """Each iteration's step and record, going on from the steps of an earlier run.

        Args:
            history: The stored steps. The last of each phase is solved again.
            on_training: Called as a learner trains.
        """
        iterations = self._iterations(history, on_training)
        with self._workers, self.game.sampler or nullcontext():
            while True:
                with serial_blas(), self._workers.in_use():
                    following = next(iterations, None)
                if following is None:
                    return
                yield following

    def _iterations(
        self, history: Sequence[Step[S]], on_training: Callable[[Training], None]
    ) -> Iterator[tuple[Step[S], Record]]:
        now = Iteration(self._evaluator.empty_game(self.game), self.seed, on_training)
        if not history:
            with blame(self.game):
                first = self.game.first_strategies(self.init, generator(self.seed, "init"))
            now.simulate(first)
        self._steered_steps = {s.place.number: s for s in history if s.place.phase == "steer"}
        for phase in self.phases:
            now = phase.begin(now)
            # A stored phase belongs to the one before it only if that went no further.
            began = phase.name, now.place.number
            for step in history:
                if (step.place.phase, step.place.start) == began:
                    now = now.replayed(step)
            until = None if phase is self.search else self.until
            for now, target, last in psro(phase, now, until):  # noqa: B020
                if now.place.phase == phase.name:
                    yield now.step, self._record(now, target, last)
                elif last:
                    self.outcomes[phase.name] = self.outcomes[now.place.phase]

    def _record(self, now: Iteration[S], target: Solution[S], last: bool) -> Record:
        """Evaluate `now` if it is due. Later phases only follow the solution and its regret."""
        (number, phase, _), wanted = now.place, Evaluate(())
        alphas: list[Any] = [None] * len(self.game.seats)
        if phase == "steer":
            self._steered_steps[number] = now.step
            alphas, wanted = self.steering.alphas_at(number), self.evaluate
            if self.until or (last and len(self.phases) > 1):
                wanted = replace(wanted, regret=True)
        due = last or number % wanted.every == 0
        if self.search and phase == self.search.name:
            figures = self.search.figures(now, target, last)
        else:
            figures = self._evaluator.figures(now, wanted) if due else Figures({})
            figures = self._evaluator.concluded(now, figures) if last else figures
        self.outcomes[phase] = Outcome(number, now.empirical, target, figures, now.deviations)
        return record(now, figures, PHASES[phase], alphas)

    def _searching(self, best: Best) -> "Searching[S] | RoleSearch | None":
        if best.goal == "none":
            return None

        baseline = self.steering.objectives[0].baseline_in(self.game.lowest_payoffs)
        deviator = _settling_oracle(self.game, self.oracle)
        if self.game.roles:
            from psro_ro.loop.best.roles import RoleSearch

            return RoleSearch.of(self.game, best, baseline, self._evaluator, deviator)
        from psro_ro.loop.best.phase import Searching

        return Searching.of(self.game, best, baseline, self._evaluator, deviator, self._found)

    def _found(self) -> Iterator[Solution[S]]:
        """All that may have been an equilibrium before the search, the last solution first."""
        from psro_ro.loop.best.earlier import earlier_solutions

        last = (self.settled or self.outcomes["steer"]).figures.solution
        assert last is not None
        yield last
        if self.evaluate.regret or self.settle:
            steps = [step for _, step in sorted(self._steered_steps.items())]
            role = "mss" if self.mss == self.solution else "solution"
            yield from earlier_solutions(self.game, steps, self.seed, role, self.solution, last)

    def _check(self) -> None:
        """Refuse a combination that cannot work, before any work is done."""
        game = self.game
        self._evaluator.check(self.mss, self.evaluate)
        with blame(self.oracle):
            self.oracle.check(game)
        for key, solver in (("mss", self.mss), ("solution", self.solution)):
            try:
                solver.check(game.players)
            except InputError as error:
                named = str(error).startswith(key)
                raise error if named else InputError(f"{key}: {error}") from None
            if solver.needs_deviation_payoffs and not game.lists_strategies:
                raise InputError(
                    f"{key}: this solver needs a game with a finite list of strategies"
                )
        if self.evaluate.learned:
            game.simulator()
        aims = self.steering.aims(game, 1)
        with blame(self.algorithm):
            self.algorithm.check(game, aims)
        if not (game.lists_strategies or game.roles or self.oracle.is_deterministic(game)):
            _check_growth(game.players, self.iterations)  # such a run cannot end early
        with blame(game):
            game.check_init(self.init)  # last, since it may have to compile a kernel


def _evaluator(game: Game[Any], solution: Solver, oracle: Oracle) -> Evaluator:
    if not game.roles:
        return Evaluator(solution, oracle)
    from psro_ro.loop.roles import RoleEvaluator

    return RoleEvaluator(solution, oracle)


def _default_solution(mss: Solver, game: Game[Any]) -> Solver:
    """Nash for two players or roles, else MWCCE; unless `mss` is that or has its own concept."""
    usual = solvers.Nash() if game.players <= 2 or game.roles else solvers.MWCCE()
    return mss if mss.concept not in (None, "nash") or type(mss) is type(usual) else usual


def _until(regret: float | None, game: Any, evaluator: Evaluator) -> Until | None:
    if not (game.sampler and game.sampler.how.budget):
        return Until(regret, game, evaluator) if regret else None
    if not regret:
        raise InputError("game.samples_budget: needs until_regret, the bound to sample towards")
    from psro_ro.loop.adaptive import Adaptive

    return Adaptive(regret, game, evaluator)


def _settling_oracle(game: Game[Any], oracle: Oracle) -> Oracle:
    """The exact oracle wherever the game has one, set to drive regret to zero."""
    if game.why_not_exact():
        return oracle
    options: dict[str, Any] = dict(game.settling_options)
    return replace(oracle if isinstance(oracle, Exact) else Exact(), **options)


def _check_growth(players: int, iterations: int) -> None:
    for iteration in range(1, min(iterations, FORESIGHT) + 1):
        if not fits([1 + iteration] * players):
            raise LimitError(
                f"iterations: with {players} players the empirical game passes its limit of "
                f"{MAX_PAYOFFS:,} payoffs at iteration {iteration}; "
                f"use iterations={iteration - 1} or fewer"
            )
