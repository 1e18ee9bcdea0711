"""The best equilibrium of tables: `python -m scripts.benchmarks.best [SECTION ...]`."""

import numpy as np

from psro_ro import Evaluate, Run, games, objectives, solvers
from psro_ro.solvers.nash.branching import best_by_branching
from psro_ro.solvers.nash.max_welfare import branch_and_bound
from psro_ro.solvers.scaling import normalised
from scripts.benchmarks.common import print_table, run_sections, timed

SEEDS = range(10)


def _random(players, strategies):
    return lambda seed: games.random_table_game(players=players, strategies=strategies, seed=seed)


def _opposed(strategies):
    """Normal payoffs with a correlation of -0.8, which leave no equilibrium near the top."""

    def game(seed):
        first, second = np.random.default_rng(seed).normal(size=(2, strategies, strategies))
        return games.TableGame([first, -0.8 * first + 0.6 * second])

    return game


def _finished(game, solver, **options):
    run = Run(game, solver, best="welfare", evaluate=Evaluate(()), **options)
    run.finish()
    return run


def tables():
    """Whole runs with default settings, on a table for each seed."""

    def row(name, game, solver):
        _finished(game(0), solver)  # which loads the kernels
        runs, seconds = zip(*(timed(_finished, game(seed), solver) for seed in SEEDS), strict=True)
        proved = sum(run.best.figures.standing.is_optimal for run in runs)
        return name, solver.concept, proved, f"{np.median(seconds):.2f}", f"{max(seconds):.2f}"

    cases = [
        ("Uniform, 200 x 200", _random(2, 200), solvers.MWCCE()),
        ("Uniform, 200 x 200", _random(2, 200), solvers.MWCE()),
        ("Uniform, 30 x 30 x 30", _random(3, 30), solvers.MWCCE()),
        ("Uniform, 30 x 30 x 30", _random(3, 30), solvers.MWCE()),
        ("Uniform, 30 x 30", _random(2, 30), solvers.Nash()),
        ("Opposed, 200 x 200", _opposed(200), solvers.MWCCE()),
        ("Opposed, 30 x 30", _opposed(30), solvers.Nash()),
    ]
    header = ["Table", "Concept", "Proved optimal, of 10", "Median CPU seconds", "Most"]
    print_table("best=welfare in tables", header, (row(*case) for case in cases))


def welfare():
    """The row of random tables in docs/results.md."""
    options = {"objectives": objectives.social_welfare, "settle": 100}
    runs = [_finished(_random(2, 30)(seed), solvers.MWCCE(), **options) for seed in SEEDS]
    rows = [
        (
            phase,
            f"{np.mean([getattr(run, phase).figures.solution.welfare for run in runs]):.3f}",
            f"{np.mean([getattr(run, phase).figures.regret.value for run in runs]):.3f}",
        )
        for phase in ("steered", "settled", "best")
    ]
    print_table("Uniform 30 x 30 tables, MWCCE and SWRO", ["Phase", "Welfare", "CCE gap"], rows)


def against_highs():
    """The same program, as a mixed-integer one. HiGHS may run out of nodes."""

    def row(seed):
        game, problem = normalised(_random(2, 30)(seed).table), (np.ones(2), -np.inf)
        (_, ours), own = timed(best_by_branching, game, *problem, np.zeros(2))
        (_, theirs), other = timed(branch_and_bound, game, *problem)
        return seed, f"{ours:.6f}", f"{theirs:.6f}", f"{own:.3f}", f"{other:.1f}"

    best_by_branching(np.ones((2, 1, 1)), np.ones(2), 0.0, np.zeros(2))
    header = ["Seed", "Our bound", "HiGHS's", "Our CPU seconds", "HiGHS's"]
    print_table("The best Nash equilibrium of a uniform 30 x 30 table", header, map(row, range(5)))


if __name__ == "__main__":
    run_sections(__doc__, [tables], [welfare, against_highs])
