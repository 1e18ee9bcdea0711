"""Which methods a tree gets, by its size, its players and whether it has chance.

Two players without chance, or with a constant sum, need one linear program. A small tree's Nash
equilibria get a mixed-integer program, and its (C)CEs the whole normal form. Other trees of
moderate size get a program whose profiles are added by annealing at its prices, and a bound by
branch and bound at those prices. That bound is not trusted where a player's payoffs range over
3,000 times their usual size. At any size the goal itself is annealed, under the planner's bound.
Nash equilibria and CEs are also sought by best-response dynamics and, with two players, among
paths of play that punishments uphold.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from psro_ro.games.search import Candidate, Findings, Question
from psro_ro.games.tree.best import nash
from psro_ro.games.tree.best.bounds import planner_bound, termwise_bound
from psro_ro.games.tree.best.correlated import Progress, generate_columns, solve_whole
from psro_ro.games.tree.best.form import NEGLIGIBLE, Plan, SequenceForm
from psro_ro.games.tree.best.lagrangian import Lagrangian
from psro_ro.games.tree.best.master import Columns, profile_columns, terminal_columns
from psro_ro.games.tree.best.normal_form import NormalForm
from psro_ro.games.tree.best.program import BOUND_MARGIN
from psro_ro.games.tree.layout import Tree
from psro_ro.games.tree.strategy import TreeStrategy
from psro_ro.support.arrays import Arrays, Floats

MAX_PROGRAM_SEQUENCES, MAX_PROGRAM_ENDS = 20_000, 100_000
"""Of a game that gets linear programs. Here and below, sequences are those of all players."""

MAX_GENERATED_SEQUENCES = 5000
"""Of a game whose program grows a column at a time."""

MAX_BRANCHED_SEQUENCES = 200
"""Of a two-player game whose best Nash equilibrium is sought by branch and bound."""

MAX_BATCHES = 30

PATIENCE = 3
"""Annealing ends after this many batches in which it finds nothing better."""

ANNEALING_WORK, MAX_ANNEALING_SWEEPS = 600_000_000, 20_000
"""Of one batch at no prices. Work is sweeps times their `sweep_cost`."""

LEADERS = 20
"""The best profiles at no prices, which are kept and from which Nash equilibria are sought."""

RESPONSE_WORK = 1_000_000
"""The profiles from which best responses are followed, times the tree's ends and sequences."""

MAX_MEMORY_BITS = 8_000_000

LOOSE_BOUND = "this tree is too large, or its payoffs too far apart, so the bound may be loose"


class TreeSearch:
    """`Game.search_best` for one tree. It keeps nothing that depends on a question."""

    def __init__(self, tree: Tree) -> None:
        self.form = SequenceForm(tree)

    @cached_property
    def unpriced(self) -> Lagrangian:
        return Lagrangian(self.form, priced=False)

    @cached_property
    def priced(self) -> Lagrangian:
        return Lagrangian(self.form, priced=True)

    @cached_property
    def normal_form(self) -> NormalForm | None:
        return NormalForm.if_small(self.form.tree)

    def __call__(self, question: Question[TreeStrategy]) -> Findings[TreeStrategy]:
        if self.form.is_lopsided and self.normal_form:
            return self.normal_form.findings(question)
        batch = _Batch(self, question)
        own = batch.findings()
        if not own.exhausted or batch.is_met or own.takes_floor or not self.normal_form:
            return own
        table = self.normal_form.findings(question)
        return replace(
            table,
            candidates=[*own.candidates, *table.candidates],
            bound=min(bound for bound in (own.bound, table.bound) if bound is not None),
            memory=own.memory,
        )


class _Batch:
    """Weights and values are those of the scaled payoffs."""

    def __init__(self, search: TreeSearch, question: Question[TreeStrategy]) -> None:
        self.search, self.form, self.question = search, search.form, question
        form, concept, stakes = search.form, question.concept, question.weights * search.form.scale
        self.unit, self.offset = np.abs(stakes).max(), question.weights @ form.centre
        self.weights: Floats = stakes / self.unit
        floor = -np.inf if question.floor is None else question.floor
        self.floor: Floats = (floor - form.centre) / form.scale
        self.reached = float((question.value - self.offset) / self.unit)
        """The value of the best equilibrium of the concept so far."""
        self.candidates: list[Candidate[TreeStrategy]] = []

        self.is_cce = not (concept.independent or concept.per_recommendation)
        self.has_programs = (
            form.size <= MAX_PROGRAM_SEQUENCES and len(form.ends) <= MAX_PROGRAM_ENDS
        )
        self.is_pair = form.players == 2 and self.has_programs
        self.branches = (
            self.is_pair and form.size <= MAX_BRANCHED_SEQUENCES and not form.is_constant_sum
        )

        kept = question.memory.get("plans", np.empty((0, 0), dtype=np.uint8))
        plans = [np.unpackbits(bits, count=form.size).astype(float) for bits in kept]
        self.progress = Progress(planner_bound(form, self.weights), plans)
        self.stalls, self.is_priced = 0, False
        if question.batch and "counts" in question.memory:
            self.stalls, self.is_priced, self.progress.penalty = question.memory["counts"].tolist()
            self.progress.bound = float(question.memory["bound"])

    def _memory(self) -> Arrays:
        size, progress = self.form.size, self.progress
        kept = np.array(progress.plans[: max(MAX_MEMORY_BITS // size, 1)], dtype=bool)
        return {
            "plans": np.packbits(kept.reshape(-1, size), axis=1),
            "counts": np.array([self.stalls, self.is_priced, progress.penalty]),
            "bound": np.asarray(progress.bound),
        }

    @property
    def is_met(self) -> bool:
        return bool(self.reached >= self.progress.bound - 2 * BOUND_MARGIN)

    def findings(self) -> Findings[TreeStrategy]:
        progress, question = self.progress, self.question
        is_whole = self.is_pair and not self.form.has_chance
        if self.is_pair and not question.batch and not self.is_met:
            self._solve_nash()
        if question.floor is not None:
            progress.done = True
        elif is_whole:
            self._solve_whole()
        else:
            self._anneal()
            self._generate_columns()

        exhausted = self.is_met or progress.done or question.batch + 1 >= MAX_BATCHES
        if self.is_cce and exhausted and progress.candidate and progress.value == -np.inf:
            self.candidates.append(progress.candidate)  # no equilibrium, but a start for others
        leader_is_nash = not (is_whole or self.is_priced)
        suffices = self.is_met or leader_is_nash or (self.is_cce and not exhausted)
        is_loose = (
            exhausted and not self.is_met and not progress.is_tight and question.floor is None
        )
        return Findings(
            self.candidates,
            bound=float(self.offset + self.unit * progress.bound),
            memory=self._memory(),
            exhausted=exhausted,
            suffices=suffices and not self.form.is_lopsided,
            note=LOOSE_BOUND * is_loose,
            takes_floor=self.branches
            and question.concept.independent
            and not self.form.is_lopsided,
        )

    def _value(self, plan: Plan) -> float:
        return float(self.form.expected(plan) @ self.weights)

    def _improves(self, plan: Plan) -> bool:
        return self._value(plan) > self.reached + NEGLIGIBLE

    def _offer(self, plan: Plan | None) -> None:
        """Hand over a Nash equilibrium, which is one of every concept, if it is the best so far."""
        if plan is not None and self._improves(plan):
            self.candidates.append(Candidate.listed([self.form.profile(plan)], np.ones(1)))
            if self.form.is_nash(plan):
                self.reached, self.candidates = self._value(plan), self.candidates[-1:]

    def _offer_cce(self) -> None:
        progress = self.progress
        if self.is_cce and progress.candidate and progress.value > self.reached + NEGLIGIBLE:
            self.reached, self.candidates = progress.value, [progress.candidate]

    def _solve_nash(self) -> None:
        """For two players: where one linear or one small mixed-integer program is enough."""
        form, progress = self.form, self.progress
        if form.is_constant_sum and (plan := nash.minimax_plan(form)) is not None:
            self._offer(plan)
            # These prices make the planner's rewards constant.
            prices = form.scale * (self.weights / form.scale).max() - self.weights
            deviations = plan * prices.clip(0)[form.owner]
            progress.bound = min(progress.bound, termwise_bound(form, self.weights, deviations))
        elif self.branches and not self.is_cce:
            plan, bound = nash.branched_plan(form, self.weights, self.floor)
            self._offer(plan)
            if self.question.concept.independent:
                progress.bound = min(progress.bound, bound)

    def _solve_whole(self) -> None:
        if self.is_met:
            return
        ends = terminal_columns(self.form)
        solve_whole(self.form, self.weights, ends, self.progress)
        self._offer_cce()
        if not self.is_cce:
            self._sustain(ends)

    def _anneal(self) -> None:
        """Seek the best profile of all. While that is an equilibrium, no prices are needed."""
        if self.is_met or self.is_priced:
            return
        form, progress, lagrangian = self.form, self.progress, self.search.unpriced
        coefficients = lagrangian.coefficients(self.weights, np.zeros(form.size))
        known = sorted(progress.plans, key=self._value, reverse=True)
        sweeps = min(ANNEALING_WORK // lagrangian.sweep_cost, MAX_ANNEALING_SWEEPS, 20 * form.size)
        found = lagrangian.search(coefficients, known[:3], sweeps + 1, self.question.rng)
        leaders = [plan for _, plan in found[:LEADERS]] + known[:LEADERS]
        leaders, before = sorted(leaders, key=self._value, reverse=True)[:LEADERS], self.reached
        self._respond_from(leaders)
        self.is_priced = self._improves(leaders[0])
        progress.plans = leaders + known * self.is_priced
        self.stalls = 0 if self.reached > before else self.stalls + 1
        if not (self.is_priced or self.is_met) and self.stalls >= PATIENCE:
            best = progress.branch(lagrangian, coefficients)
            if best is not None and self._improves(best):
                progress.plans.insert(0, best)
            else:
                progress.done = True

    def _generate_columns(self) -> None:
        if self.is_met or not self.is_priced:
            return
        form, progress = self.form, self.progress
        if self.has_programs and form.size <= MAX_GENERATED_SEQUENCES:
            generate_columns(self.search.priced, self.weights, progress, self.question.rng)
            self._offer_cce()
        else:
            progress.done = True
        if not self.is_cce:
            self._respond_from(progress.plans)
            if self.is_pair:
                self._sustain(profile_columns(form, progress.plans[:LEADERS]))

    def _respond_from(self, plans: list[Plan]) -> None:
        count = min(LEADERS, 1 + RESPONSE_WORK // (len(self.form.paying) + self.form.size))
        for plan in filter(self._improves, plans[:count]):
            self._offer(nash.responded_plan(self.form, plan, self.question.rng))

    def _sustain(self, paths: Columns) -> None:
        """For two players: seek a Nash equilibrium on these paths, and climb from the best."""
        if self.is_met:
            return
        form, best = self.form, self.question.best
        plan = nash.sustained_plan(form, self.weights, paths, self.reached, self.progress.bound)
        if plan is None and best and self.question.concept.independent and self.progress.done:
            plan = form.mean_plan(best)
        if plan is not None:
            self._offer(nash.climbed_plan(form, self.weights, plan, self.floor))
