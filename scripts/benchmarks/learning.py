"""Learned responses: `python -m scripts.benchmarks.learning [SECTION ...]`.

With no section it runs `simulator` and `peer`. The others take minutes each.
"""

import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from psro_ro import Evaluate, Run, games, load_run
from psro_ro.games.attack_graph.episodes import Batch
from psro_ro.games.attack_graph.policy import PolicyEnsemble
from psro_ro.goals import Others
from psro_ro.oracles import DQN, PPO, Exact
from psro_ro.support.threads import limit_threads
from scripts.benchmarks.common import print_table, run_python, run_sections, timed
from tests.games.attack_graph.plain import PlainGame, PlainNetwork
from tests.learning.examples import conceder, facing, respond, selfish, share_of_optimum, value

SEEDS = range(5)
LEARNERS = {"DQN": DQN(), "PPO": PPO()}
LONG = PPO(steps=7_000_000, hidden=[128, 128], learning_rate=0.005, rollout=2048, batch_size=512)
PEER_SECONDS = 20


def conceders(game, seed):
    """A random mixture of three rules. Seeds take turns at being the first player."""
    rng, player = np.random.default_rng([1, seed]), seed % 2
    rules = [conceder(game, 1 - player, rng.integers(6, 11), rng.integers(1, 5)) for _ in range(3)]
    return facing(player, rules, rng.dirichlet(np.ones(3)))


def psro_target(game, seed):
    """The Nash target of an exact run, after 5 to 17 iterations."""
    run = Run(game, iterations=5 + 3 * seed, seed=seed, evaluate=Evaluate((), regret=False))
    outcome = run.finish()
    return Others.of(seed % 2, outcome.empirical.strategies, outcome.target)


def share_rows(title, game, opponents, learners):
    cases = [opponents(game, seed) for seed in SEEDS]
    for name, learner in learners.items():
        found = [timed(respond, learner, game, others, seed) for seed, others in enumerate(cases)]
        shares = [share_of_optimum(game, o, s) for o, (s, _) in zip(cases, found, strict=True)]
        seconds = np.median([seconds for _, seconds in found])
        yield title, name, f"{np.mean(shares):.1%}", f"{min(shares):.1%}", f"{seconds:.1f}"


SHARE_HEADER = ["Opponents", "Learner", "Mean", "Worst", "CPU seconds"]


def bargaining(learners=LEARNERS):
    game = games.bargaining_game()
    rows = [
        *share_rows("Conceding rules", game, conceders, learners),
        *share_rows("PSRO targets", game, psro_target, learners),
    ]
    print_table("Share of the exact optimum in bargaining", SHARE_HEADER, rows)


def long():
    bargaining({"PPO, long": LONG})


def poker():
    rows = [
        row
        for name in ("kuhn_poker", "leduc_poker")
        for row in share_rows(name, games.openspiel_game(name), psro_target, LEARNERS)
    ]
    print_table("Share of the gap from uniform to the optimum", SHARE_HEADER, rows)


def kuhn():
    game, rows = games.openspiel_game("kuhn_poker"), []
    for name, learner in LEARNERS.items():
        runs = [Run(game, oracle=learner, seed=seed, evaluate=Evaluate(())) for seed in range(3)]
        rows.append([name, f"{max(run.finish().figures.regret.value for run in runs):.4f}"])
    header = ["Learner", "Worst of 3 seeds"]
    print_table("Exact NashConv in Kuhn poker after 20 iterations", header, rows)


def heuristics():
    def row(seed, player):
        game = games.attack_graph_game(seed=seed, episodes=2048)
        others = facing(player, list(game.heuristics[1 - player].values()))
        values = {name: value(game, others, own) for name, own in game.heuristics[player].items()}
        best = max(values, key=values.get)
        learned = [value(game, others, respond(x, game, others, seed)) for x in LEARNERS.values()]
        return (
            seed,
            game.player_names[player],
            best,
            *(f"{v:.1f}" for v in (values[best], *learned)),
        )

    header = ["Graph", "Player", "Best heuristic", "Its payoff", *LEARNERS]
    rows = (row(1 + seed, player) for player in range(2) for seed in SEEDS)
    print_table("Against an even mixture of the other's heuristics", header, rows)


def simulator():
    game = games.attack_graph_game(episodes=4096)
    plain, draws = PlainGame(game), random.Random(0)
    uniform = [own["uniform"] for own in game.heuristics]
    learned = [respond(DQN(steps=20_000), game, facing(p, [uniform[1 - p]])) for p in range(2)]
    networks = PlainNetwork(plain, learned[0]).defend, PlainNetwork(plain, learned[1]).attack
    rows = []
    for name, profile, players in (
        ("Learned networks", learned, networks),
        ("Uniform heuristics", uniform, plain.uniform_players(draws)),
    ):
        block = [[policy] for policy in profile]
        ours = min(timed(game.payoffs, block)[1] for _ in range(5)) / game.episodes
        slow = np.median([timed(plain.episode, *players, draws)[1] for _ in range(300)])
        rows.append([name, f"{1 / slow:,.0f}", f"{1 / ours:,.0f}", f"{slow / ours:.0f}x"])
    header = ["Players", "Plain", "Batched", "Ratio"]
    print_table("Episodes a second on 100 nodes", header, rows)

    batch, rows = Batch.start(game.mechanics, 256, np.random.default_rng(0)), []
    for size in (1, 10, 100):
        team, members = PolicyEnsemble([learned[1]] * size), np.arange(256) * size // 256
        seconds = min(timed(team.act, members, batch, 0)[1] for _ in range(50))
        rows.append([size, f"{seconds * 1e3:.2f}"])
    print_table("One step of 256 episodes", ["Networks in the mixture", "Milliseconds"], rows)


def peer():
    game = games.deal_or_no_deal()
    others, reached = facing(0, [conceder(game, 1)]), peer_value()
    optimum = game.best_value(others, selfish(game, others).reward)
    assert reached <= optimum, "the peer played another game"
    respond(DQN(steps=2000), game, others)
    rows = []
    for seed in SEEDS:
        for steps in 2000 * 2 ** np.arange(9):
            strategy, seconds = timed(respond, DQN(steps=int(steps)), game, others, seed)
            if (ours := value(game, others, strategy)) >= reached:
                break
        ratio = f"{PEER_SECONDS / seconds:.0f}x" if ours >= reached else "not reached"
        rows.append([seed, f"{reached:.2f}", f"{ours:.2f}", f"{seconds:.2f}", ratio])
    header = ["Seed", f"Peer after {PEER_SECONDS} s", "Our DQN", "CPU seconds", "Ratio"]
    print_table(
        f"Reaching the value of OpenSpiel's DQN (the optimum is {optimum:.3f})", header, rows
    )


def peer_value():
    from scripts.benchmarks.openspiel_dqn import PeerDQN

    agent = PeerDQN()
    end = time.process_time() + PEER_SECONDS
    while time.process_time() < end:
        agent.train()
    return agent.value()


def run():
    with tempfile.TemporaryDirectory() as folder:
        settings = ["game=bargaining", "oracle=dqn", "ro=npro", "wandb.mode=disabled"]
        _, seconds, memory = run_python("-m", "psro_ro", *settings, f"hydra.run.dir={folder}")
        records = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
        stored = load_run(folder)
        game, others = stored.game, facing(0, stored.strategies[1][1:])
    regret = sum(record["seconds/evaluate"] for record in records)
    respond(Exact(), game, facing(0, others.strategies[1][:1]))
    rows = [
        ["20 iterations of oracle=dqn ro=npro, seconds", f"{seconds:.0f}"],
        ["Its peak memory, GB", f"{memory:.2f}"],
        ["Its 21 exact regrets, seconds", f"{regret:.1f}"],
        [
            "One exact response to 20 learned strategies, CPU seconds",
            f"{timed(respond, Exact(), game, others)[1]:.2f}",
        ],
    ]
    print_table("A DQN run on bargaining", ["Measure", "Figure"], rows)


def pool():
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, memory = run_python("-m", "psro_ro.pool", folder)
    row = [f"{seconds / 60:.1f}", f"{memory:.2f}"]
    print_table("The 125-strategy pool and its table", ["Minutes", "Peak GB"], [row])


def main():
    limit_threads(1)
    run_sections(__doc__, [simulator, peer], [run, bargaining, poker, kuhn, heuristics, long, pool])


if __name__ == "__main__":
    main()
