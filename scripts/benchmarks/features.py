"""Each feature, small and large, through each interface: `python -m scripts.benchmarks.features`.

The command line, a sweep of one job and Python must give the same result. The seed and the sizes
are not those of the other benchmarks.
"""

import json
import shlex
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psro_ro.formats import write_role_table
from scripts.benchmarks.common import print_table, run_python, run_sections, run_sweep
from scripts.benchmarks.game_files import gambit_tree
from tests.role_games import all_counts, as_table

SEED = 11

IN_PYTHON = """
import time
from psro_ro import *
from psro_ro import algorithms, games, objectives, oracles, solvers
run = Run({}, seed={})
start = time.perf_counter()
run.finish()
print(sum((run.best or run.steered).figures.payoffs), time.perf_counter() - start)
"""

PROGRAM = """import json, random, sys
asked = json.load(sys.stdin)
rng, counts = random.Random(asked["seed"]), asked["assignment"]["firms"]
for _ in range(asked["episodes"]):
    paid = [(s, int(s) / n + rng.gauss(0, 0.1)) for s, n in counts.items() for _ in range(n)]
    print(json.dumps({"players": [{"role": "firms", "strategy": s, "payoff": p} for s, p in paid]}))
"""


class Feature(NamedTuple):
    """One run, as settings and as the arguments of `Run`. `#` stands for each of its sizes."""

    title: str
    settings: str
    arguments: str
    sizes: tuple


def _tree(title, name, settings, arguments, sizes):
    game = f"""game=openspiel 'game.name="{name}"'"""
    return Feature(
        title, f"{game} {settings}", f"games.openspiel_game('{name}'), {arguments}", sizes
    )


def _zero_sum(algorithm, kind, sizes):
    return Feature(
        f"`algorithm={algorithm}`, # x #",
        f"game=zero_sum_table game.strategies=# algorithm={algorithm}",
        f"games.random_table_game('zero_sum', strategies=#), algorithm=algorithms.{kind}()",
        sizes,
    )


PSRO = [
    Feature(
        "Traveler's dilemma, # claims",
        "game=travelers_dilemma game.highest_claim=# iterations=100",
        "games.travelers_dilemma(highest_claim=#), iterations=100",
        (7, 1500),
    ),
    _tree("JPSRO, Kuhn with # players", "kuhn_poker(players=#)", "mss=mgcce iterations=8",
          "solvers.MGCCE(), iterations=8", (2, 5)),
    Feature(
        "NPRO, bargaining up to # units",
        "game.max_units=# ro=npro",
        "games.bargaining_game(max_units=#), objectives=objectives.nash_product",
        (5, 10),
    ),
    _tree("Searched tree, # iterations", "phantom_ttt(obstype=reveal-numturns)",
          "iterations=#", "iterations=#", (3, 40)),
]  # fmt: skip

BEST = [
    Feature(
        "Best CCE, table # x #",
        "game=random_table game.strategies=# mss=mwcce best=egalitarian",
        "games.random_table_game(strategies=#), solvers.MWCCE(), best='egalitarian'",
        (8, 400),
    ),
    Feature(
        "Frontier of Nash, table # x #",
        "game=random_table game.strategies=# best=frontier",
        "games.random_table_game(strategies=#), best='frontier'",
        (6, 24),
    ),
    _tree("Best CCE, Sheriff with # items", "sheriff(max_items=#,max_bribe=3,num_rounds=2)",
          "mss=mgcce best=welfare", "solvers.MGCCE(), best='welfare'", (2, 14)),
    Feature(
        "Best CCE, bargaining up to # units",
        "game.max_units=# mss=mwcce best=welfare",
        "games.bargaining_game(max_units=#), solvers.MWCCE(), best='welfare'",
        (5, 6),
    ),
]  # fmt: skip

ALGORITHMS = [
    *(
        _tree(f"`algorithm={name}`, Liar's dice with # sides", "liars_dice(dice_sides=#)",
              f"algorithm={name} until_regret=0.001",
              f"algorithm=algorithms.{kind}(), until_regret=0.001", (3, 5))
        for name, kind in {"cfr": "CFR", "xdo": "XDO", "anytime": "Anytime"}.items()
    ),
    _zero_sum("self_play", "SelfPlay", (12, 700)),
    _zero_sum("rectified", "Rectified", (12, 700)),
    _zero_sum("self_play_psro", "SelfPlayPSRO", (12, 700)),
    _zero_sum("diverse", "Diverse", (12, 700)),
]  # fmt: skip

OWN_GAMES = [
    Feature(
        "`.efg` of depth #", "game=file game.path=tree#.efg", "games.file_game('tree#.efg')", (2, 5)
    ),
    Feature(
        "Role JSON, # players",
        "game=file game.path=roles#.json",
        "games.file_game('roles#.json')",
        (3, 18),
    ),
    Feature(
        "Congestion, # players",
        "game=congestion game.players=#",
        "games.congestion_game(players=#)",
        (4, 300),
    ),
    Feature(
        "Adaptive sampling to #",
        "game=congestion game.samples_budget=1000000 until_regret=#",
        "games.congestion_game().with_sampling(budget=1000000), until_regret=#",
        (0.1, 0.01),
    ),
    Feature(
        "Sealed bid in a `Box`, # players",
        "game=sealed_bid game.players=# iterations=6",
        "games.sealed_bid_game(players=#), oracle=oracles.Search(), iterations=6",
        (2, 40),
    ),
    Feature(
        "A program, # players",
        f"game=command game.command=[{sys.executable},-S,market.py] game.batch=100 "
        "game.roles={firms:[#,[1,2,3]]}",
        f"games.command_game([{sys.executable!r}, '-S', 'market.py'], "
        "{'firms': (#, [1, 2, 3])}, batch=100)",
        (2, 9),
    ),
    Feature(
        "PettingZoo, # steps a response",
        "game=pettingzoo game.env=pettingzoo.classic.rps_v2 game.episodes=32 oracle.steps=# "
        "iterations=2",
        "games.pettingzoo_game('pettingzoo.classic.rps_v2', episodes=32), "
        "oracle=oracles.PPO(steps=#), iterations=2",
        (500, 8000),
    ),
]


def _row(feature, size):
    title, settings, arguments = (text.replace("#", str(size)) for text in feature[:3])
    settings = [*shlex.split(settings), f"seed={SEED}", "wandb.mode=disabled"]
    with tempfile.TemporaryDirectory() as folder:
        single = run_python("-m", "psro_ro", *settings, f"hydra.run.dir={folder}")
        summary = json.loads(Path(folder, "summary.json").read_text())
        explained = run_python("-m", "psro_ro.explain", folder)
    (swept,), sweep = run_sweep(*settings)
    python = run_python("-c", IN_PYTHON.format(arguments, SEED))
    welfare, loop = map(float, python.output.split())
    stored = [(each["best"] or each["solution"])["welfare"] for each in (summary, swept)]
    if not np.allclose(stored, welfare, rtol=1e-12, atol=1e-12):
        sys.exit(f"{title}: the three interfaces disagree: {[*stored, welfare]}")
    times = (summary["loop_seconds"], single), (swept["loop_seconds"], sweep), (loop, python)
    shown = (f"{inner:.2f} / {whole.seconds:.1f}" for inner, whole in times)
    return title, *shown, f"{explained.seconds:.1f}", f"{single.gigabytes:.2f}"


def _table(title, features):
    print_table(
        f"{title}: seconds in the loop / in the whole process",
        ["Run", "Command line", "Sweep of one job", "Python", "`explain`", "Peak GB"],
        (_row(feature, size) for feature in features for size in feature.sizes),
    )


def psro():
    _table("PSRO and JPSRO", PSRO)


def best():
    _table("The best equilibrium", BEST)


def algorithms():
    _table("Other algorithms", ALGORITHMS)


def own_games():
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("market.py").write_text(PROGRAM)
        for depth in OWN_GAMES[0].sizes:
            Path(f"tree{depth}.efg").write_text(gambit_tree(depth))
        for players in OWN_GAMES[1].sizes:
            cells = {counts: rng.random(6) for counts in all_counts([players], [6])}
            write_role_table(as_table([players], [6], cells), f"roles{players}.json")
        _table("Files, simulators and environments", OWN_GAMES)


if __name__ == "__main__":
    run_sections(__doc__, [psro, best, algorithms, own_games])
