"""Sampled and learned figures say what they are, and their bounds cover the truth."""

import numpy as np
import pytest

from psro_ro import Evaluate, Run, games, solvers
from psro_ro.formats.table import Samples, Table
from psro_ro.games.sampled_table import table_game
from psro_ro.oracles import Oracle
from psro_ro.runs.figure_text import regret_text

QUIET = Evaluate(())
SLOPE = 0.2 * np.array(np.meshgrid(range(3), range(3), indexing="ij"))
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) - np.exp(0.5),
}


def true_regret(table, outcome, concept="nash"):
    full = np.zeros(table.shape[1:])
    full[np.ix_(*outcome.empirical.strategies)] = outcome.figures.joint
    return solvers.gap(table, full, concept)


def test_the_upper_bound_covers_a_simulators_true_regret_even_with_skewed_noise():
    def simulate(profile, rng):
        return 0.2 * np.array(profile) + NOISES["skewed"](rng, 2)

    game, covered, wrong = games.SimulatedGame(simulate, [range(3)] * 2, episodes=20), 0, 0
    for seed in range(200):
        outcome = Run(game, iterations=4, evaluate=Evaluate((), every=4), seed=seed).finish()
        regret, truth = outcome.figures.regret, true_regret(SLOPE, outcome)
        assert regret.stderr > 0 and regret.upper > 0 and not outcome.is_equilibrium
        covered += regret.upper >= truth
        wrong += truth > 0.1
    assert wrong > 50 and covered >= 190


def test_the_upper_bound_is_tight_with_many_episodes():
    def simulate(profile, rng):
        return 0.2 * np.array(profile) + 0.1 * rng.normal(size=2)

    game = games.SimulatedGame(simulate, [range(3)] * 2, episodes=2000)
    regret = Run(game, iterations=0, evaluate=QUIET).finish().figures.regret
    assert regret.stderr == pytest.approx(0.1 * np.sqrt(4 / 2000), rel=0.1)
    assert regret.value == pytest.approx(0.8, abs=0.02) and 0 < regret.upper - regret.value < 0.015


def sampled_table(table, rng, noise):
    profiles = np.repeat(np.arange(table[0].size), rng.integers(1, 8, table[0].size))
    rows = table.reshape(2, -1).T[profiles] + noise(rng, (len(profiles), 2))
    means = [np.bincount(profiles, own) / np.bincount(profiles) for own in rows.T]
    names = [list("abc")] * 2
    return table_game(
        Table(np.reshape(means, table.shape), names, ["1", "2"], Samples(profiles, rows))
    )


@pytest.mark.parametrize("solver", [solvers.Nash(), solvers.MGCE()], ids=["nash", "ce"])
def test_the_upper_bound_covers_the_true_regret_of_a_file_of_samples(solver):
    covered = 0
    for seed in range(100):
        game = sampled_table(SLOPE, np.random.default_rng(seed), NOISES["normal"])
        outcome = Run(game, solver, init="all", iterations=0, evaluate=QUIET).finish()
        regret = outcome.figures.regret
        assert regret.kind == "estimate" and regret.stderr > 0 and not outcome.is_equilibrium
        covered += regret.upper >= true_regret(SLOPE, outcome, solver.concept)
    assert covered >= 95


def test_an_objective_of_each_episode_sees_a_files_samples():
    rows = np.array([[0.0, 0], [4, 0], [3, 0]])
    table = Table(np.array([[[2.0], [3]], [[0], [0]]]), [["a", "b"], ["c"]], ["1", "2"])
    game = table_game(table._replace(samples=Samples(np.array([0, 0, 1]), rows)))
    assert game.payoffs([[1, 0], [0]], measure=np.square).mean[0, :, 0].tolist() == [9, 8]


class Stubborn(Oracle):
    def respond(self, game, request):
        return self.answer


class NoExactResponses(games.TableGame):
    def why_not_exact(self):
        return "no"


@pytest.mark.parametrize(
    ("answer", "text"),
    [(0, "unknown: no gain was found"), (1, "at least 2.0000 (a lower bound)")],
)
def test_a_learners_regret_reads_as_a_floor(answer, text):
    oracle = Stubborn()
    oracle.answer = answer
    run = Run(NoExactResponses(games.travelers_dilemma().table), oracle=oracle, iterations=0)
    assert regret_text(run.finish().figures.described()) == text and run.status == "budget"
