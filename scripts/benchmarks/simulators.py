"""Simulators and their samples: `python -m scripts.benchmarks.simulators [SECTION ...]`."""

import itertools
import math
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from psro_ro import Evaluate, Run, games, solvers
from psro_ro.support.threads import limit_threads
from psro_ro.support.workers.pool import Workers
from scripts.benchmarks.common import print_table, run_job, run_sections

NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "lognormal": lambda rng, size: (rng.lognormal(size=size) - math.exp(0.5)) / 2.161,
}
"""Each has mean 0 and variance 1."""
AT_THE_END = Evaluate((), every=1000)


class Table:
    """A table with noise of 0.3 of its payoffs' range."""

    def __init__(self, payoffs):
        self.payoffs = (payoffs - payoffs.min()) / np.ptp(payoffs)

    def game(self, noise, episodes, **settings):
        def simulate(profile, rng, count):
            return self.payoffs[:, *profile] + 0.3 * NOISES[noise](rng, (count, len(profile)))

        strategies = list(map(range, self.payoffs.shape[1:]))
        return games.SimulatedGame(simulate, strategies, episodes, batched=True, **settings)

    def regret(self, run):
        joint = np.zeros(self.payoffs.shape[1:])
        joint[np.ix_(*run.steered.empirical.strategies)] = run.steered.figures.joint
        return solvers.gap(self.payoffs, joint, run.solution.concept)


class Market:
    """Four interchangeable players, each paid for their strategy and for each other's."""

    def __init__(self, rng, size):
        self.payoffs = (rng.uniform(size=(size, 1)) + rng.uniform(size=(size, size))) / 2

    def game(self, noise, episodes, **settings):
        def simulate(profile, rng, count):
            pairs = self.payoffs[np.ix_(profile, profile)]
            return (pairs.sum(axis=1) - pairs.diagonal()) / 3 + 0.3 * NOISES[noise](rng, (count, 4))

        roles = {"traders": (4, range(len(self.payoffs)))}
        return games.RoleGame(simulate, roles, episodes, batched=True, **settings)

    def regret(self, run):
        mixture = np.zeros(len(self.payoffs))
        mixture[run.steered.empirical.strategies[0]] = run.steered.figures.joint
        paid = self.payoffs @ mixture
        return 4 * (paid.max() - mixture @ paid)


def zero_sum(rng, size):
    return Table(np.array([1, -1])[:, None, None] * rng.uniform(-1, 1, (size, size)))


def cournot(rng, size):
    quantities = np.array(np.meshgrid(*[np.linspace(0, 1, size)] * 2, indexing="ij"))
    return Table(quantities * (1 - rng.uniform(0, 0.2, (2, 1, 1)) - quantities.sum(axis=0)))


FAMILIES = {
    "general-sum 15 x 15 (tuned on)": lambda rng: Table(rng.uniform(size=(2, 15, 15))),
    "zero-sum 15 x 15": lambda rng: zero_sum(rng, 15),
    "common-interest 20 x 20": lambda rng: Table(np.array([rng.uniform(size=(20, 20))] * 2)),
    "Cournot 25 x 25": lambda rng: cournot(rng, 25),
    "three players 8 x 8 x 8": lambda rng: Table(rng.uniform(size=(3, 8, 8, 8))),
    "one role of 4, 12 strategies": lambda rng: Market(rng, 12),
}


def finished(game, **settings):
    if game.players > 2 and not game.roles:  # responses to Nash do not mend a CCE's regret
        settings = {"mss": solvers.MWCCE()} | settings
    run = Run(game, evaluate=AT_THE_END, iterations=40, **settings)
    return run, run.finish().figures.regret.upper


def coverage(seeds=200):
    """Small games with little room, so that the true regret is seldom zero."""
    kinds = {"table": lambda rng: zero_sum(rng, 3), "roles": lambda rng: Market(rng, 3)}
    ways = {
        "20 episodes": ({}, {}),
        "until_regret": ({}, {"until_regret": 0.35}),
        "adaptive": ({"samples_budget": 10**5}, {"until_regret": 0.12}),
    }

    def covered(kind, way, noise, seed):
        truth, (own, settings) = kinds[kind](np.random.default_rng(seed)), ways[way]
        run, upper = finished(truth.game(noise, 20, **own), seed=seed, **settings)
        return upper >= truth.regret(run) - 1e-12

    def share(*case):
        return f"{np.mean([covered(*case, seed) for seed in range(seeds)]):.1%}"

    print_table(
        f"How often regret_upper covers the true regret, over {seeds} seeds",
        ["Game", "Sampling", *NOISES],
        (
            [kind, way, *(share(kind, way, noise) for noise in NOISES)]
            for kind, way in itertools.product(kinds, ways)
        ),
    )


def even_samples(truth, seed, target):
    """With the fewest episodes that reach the target, found in hindsight, and one check."""
    step, upper = 0, math.inf
    while upper >= target:
        game = truth.game("normal", episodes := round(100 * 2 ** (step / 2)))
        run, upper = finished(game.with_sampling(batched=episodes), seed=seed)
        step += 1
        assert episodes < 10**5 or upper < target, "even sampling does not reach the target"
    return run.game.sampler.ledger.total


def adaptive(seeds=7, target=0.02, families=FAMILIES):
    def row(name):
        counts, reached = [], 0
        for seed in range(seeds):
            truth = FAMILIES[name](np.random.default_rng(seed))
            game = truth.game("normal", 10, samples_budget=10**7)
            run, _ = finished(game, seed=seed, until_regret=target)
            reached += run.status == "reached"
            counts.append((run.game.sampler.ledger.total, even_samples(truth, seed, target)))
        own, even = np.array(counts).T
        means = (f"{each.mean():,.0f}" for each in (own, even))
        ratios = f"{even.sum() / own.sum():.1f}", f"{np.median(even / own):.1f}"
        return name, f"{reached} of {seeds}", *means, *ratios

    print_table(
        f"Samples until regret_upper is under {target}",
        ["Games", "Reached", "Adaptive", "Even", "Ratio of totals", "Median ratio"],
        map(row, families),
    )


def sealed_bid():
    def row(players):
        summary, process = run_job(
            "game=sealed_bid", f"game.players={players}", "wandb.mode=disabled"
        )
        share = sum(float(s) * p for s, p in summary["solution"]["mixtures"]["bidders"].items())
        error = f"{abs(share - (players - 1) / players) * players:.3f} / n"
        return players, f"{share:.5f}", error, f"{process.seconds:.1f}", f"{process.gigabytes:.2f}"

    print_table(
        "The whole command game=sealed_bid",
        ["Players", "Share", "Error", "Seconds", "Peak GB"],
        map(row, [12, 100]),
    )


PROGRAM = """#!/bin/sh
read -r request
echo "$request" >> "$1"
sleep 0.05
echo '{"players": [{"role": "a", "strategy": "b", "payoff": 1}]}'
"""


def program(folder):
    path = Path(folder, "simulator.sh")
    path.write_text(PROGRAM)
    return ["sh", str(path), str(Path(folder, "calls.log"))]


def overhead(episodes=200):
    def seconds(threads):
        limit_threads(threads)
        with tempfile.TemporaryDirectory() as folder, (workers := Workers()), workers.in_use():
            game = games.command_game(program(folder), {"a": (1, ["b"])}).for_run(0)
            game.sampler.keep_in(Path(folder, "samples"))
            start = time.perf_counter()
            game.samples([(0,)], 0, [4])
            started = time.perf_counter()
            game.samples([(0,)], 1, [episodes])
            return started - start - 0.2 / threads, time.perf_counter() - started

    with tempfile.TemporaryDirectory() as folder:
        command, start = program(folder), time.perf_counter()
        for _ in range(episodes):
            subprocess.run(command, input="{}\n", capture_output=True, text=True, check=True)
        bare = time.perf_counter() - start
    (first, one), (second, two) = seconds(1), seconds(2)
    limit_threads(1)
    print_table(
        f"{episodes} calls of a 50 ms program, each stored",
        ["Workers", "Start-up seconds", "Seconds", "Speed-up", "Overhead, ms a sample"],
        [
            ("a bare loop", "", f"{bare:.2f}", "", ""),
            (1, f"{first:.2f}", f"{one:.2f}", "", f"{(one - bare) / episodes * 1000:.2f}"),
            (
                2,
                f"{second:.2f}",
                f"{two:.2f}",
                f"{one / two:.2f}",
                f"{(2 * two - bare) / episodes * 1000:.2f}",
            ),
        ],
    )


def kills(count=8):
    with tempfile.TemporaryDirectory() as folder:
        log, rng = Path(folder, "calls.log"), np.random.default_rng(0)
        settings = f"game.command=[{','.join(program(folder))}]", "game.roles={a:[1,[b]]}"
        command = [sys.executable, "-m", "psro_ro", "game=command", *settings, "threads=2"]
        command += ["wandb.mode=disabled", f"hydra.run.dir={folder}/run"]
        log.touch()
        for _ in range(count):
            wanted = len(log.read_text().splitlines()) + rng.integers(5, 20)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
                while len(log.read_text().splitlines()) < wanted and run.poll() is None:
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, 0.05))
                run.send_signal(signal.SIGKILL)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        calls = Counter(log.read_text().splitlines())
    print_table(
        "A run on two workers, killed again and again",
        ["Kills", "Samples", "Drawn again"],
        [(count, len(calls), calls.total() - len(calls))],
    )


if __name__ == "__main__":
    limit_threads(1)
    run_sections(__doc__, [sealed_bid, overhead, kills], [adaptive, coverage])
