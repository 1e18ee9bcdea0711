"""How reading a payoff table scales, in time and memory: `python -m scripts.benchmarks.files`.

`quick` leaves out ten million profiles.
"""

import itertools
import json
import multiprocessing
import re
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from psro_ro.formats import Table, read_role_table, read_table, write_table
from scripts.benchmarks.common import print_table, run_sections, timed
from scripts.benchmarks.game_files import gambit_tree

SIDES = {"1 million": 1000, "4 million": 2000, "10 million": 3163}
MEMORY_SIDE = 2000


def save_table(payoffs, path):
    names = [f"s{index}" for index in range(payoffs.shape[1])]
    write_table(Table(payoffs, [names, names], ["Row", "Column"]), path)


def save_outcomes(payoffs, path):
    """An outcome for every profile, as Gambit itself saves a table."""
    side = payoffs.shape[1]
    with path.open("w") as file:
        file.write(f'NFG 1 R "" {{ "Row" "Column" }} {{ {side} {side} }}\n{{\n')
        for column in payoffs.T:
            file.writelines(f'{{ "" {first}, {second} }}\n' for first, second in column.tolist())
        file.write("}\n")
        file.writelines(f"{number + 1} " for number in range(side**2))


FORMATS = {
    "payoffs.nfg": save_table,
    "outcomes.nfg": save_outcomes,
    "profiles.csv": save_table,
    "matrix.csv": lambda payoffs, path: np.savetxt(path, payoffs[0], "%.6f", delimiter=","),
    "table.json": lambda payoffs, path: path.write_text(json.dumps(payoffs.tolist())),
    "table.npy": lambda payoffs, path: np.save(path, payoffs),
}


def peak_bytes():
    """Linux only. Unlike `getrusage`, it does not count the parent process."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(path):
    """CPU seconds, peak memory as a multiple of the table's, and a sample of the payoffs."""
    before = peak_bytes()
    table, seconds = timed(read_table, path, "zero_sum" if path.stem == "matrix" else None)
    return seconds, (peak_bytes() - before) / table.payoffs.nbytes, table.payoffs[0, ::97, ::89]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_and_read(path, side):
    payoffs = np.random.default_rng(0).normal(size=(2, side, side)).round(6)
    FORMATS[path.name](payoffs, path)
    seconds, memory, sample = in_fresh_process(measure, path)
    np.testing.assert_array_equal(sample, payoffs[0, ::97, ::89])
    path.unlink()
    return seconds, memory


def rows(sides):
    with tempfile.TemporaryDirectory() as folder:
        for name in FORMATS:
            results = {side: write_and_read(Path(folder, name), side) for side in sides}
            times = (f"{seconds:.2f}" for seconds, _ in results.values())
            yield name, *times, f"{results[MEMORY_SIDE][1]:.2f}"


def reading(sides=SIDES):
    print_table(
        "CPU seconds to read two players' payoffs, by profiles",
        ["File", *sides, "Peak memory / table at 4 million"],
        rows(sides.values()),
    )


def role_game(players, count, payoff):
    names = [f"s{index}" for index in range(count)]
    profiles = map(Counter, itertools.combinations_with_replacement(names, players))
    listed = [{"all": [[*group, payoff()] for group in own.items()]} for own in profiles]
    return {"players": {"all": players}, "profiles": listed, "strategies": {"all": names}}


def measure_json(read, path):
    """CPU seconds, the table's bytes, and the peak memory."""
    before = peak_bytes()
    table, seconds = timed(read, path)
    return seconds, sum(getattr(part, "nbytes", 0) for part in table), peak_bytes() - before


def json_layouts():
    rng = np.random.default_rng(0)
    cells, names = rng.random((2, 1000, 1000)), [[f"s{index}" for index in range(1000)]] * 2
    layouts = {
        "Indented": (read_table, lambda: json.dumps({"payoffs": cells.tolist()}, indent=2)),
        "Integers": (read_table, lambda: json.dumps((9 * cells).astype(int).tolist())),
        "Names and standard errors first": (
            read_table,
            lambda: json.dumps(
                {"strategy_names": names, "stderr": cells.tolist(), "payoffs": cells.tolist()}
            ),
        ),
        "One role, 13 players, 8 strategies": (
            read_role_table,
            lambda: json.dumps(role_game(13, 8, rng.random)),
        ),
        "One role, 8 players, 6 strategies, 400 samples": (
            read_role_table,
            lambda: json.dumps(role_game(8, 6, lambda: rng.random(400).tolist())),
        ),
    }

    def row(title, path):
        read, text = layouts[title]
        path.write_text(text())
        seconds, size, peak = in_fresh_process(measure_json, read, path)
        return title, f"{size / 1e6:.0f}", f"{seconds:.2f}", f"{peak / size:.2f}"

    with tempfile.TemporaryDirectory() as folder:
        header = ["JSON", "Table MB", "CPU seconds", "Peak memory / table"]
        rows = (row(title, Path(folder, "game.json")) for title in layouts)
        print_table("Other layouts of JSON", header, rows)


def gambit_trees():
    # Imported here, so that the processes that measure a table's memory do without them.
    import pyspiel

    from psro_ro.games import TreeGame, file_game

    def row(depth, path):
        path.write_text(gambit_tree(depth))
        game, ours = timed(file_game, path)
        parsed, parsing = timed(pyspiel.load_efg_game, game.origin.file.openspiel_text())
        walked, walking = timed(TreeGame, parsed)
        assert walked.tree.digest() == game.tree.digest()
        seconds = ours, parsing, parsing + walking
        return f"{len(game.tree.nodes.mover):,}", *(f"{each:.2f}" for each in seconds)

    with tempfile.TemporaryDirectory() as folder:
        row(5, path := Path(folder, "tree.efg"))  # which compiles the kernel
        print_table(
            "CPU seconds to read a Gambit game tree",
            ["Nodes", "To a compiled tree", "OpenSpiel's parser alone", "That, and compiling"],
            (row(depth, path) for depth in (5, 6)),
        )


def quick():
    reading({label: side for label, side in SIDES.items() if side <= MEMORY_SIDE})


def main():
    run_sections(__doc__, [quick, json_layouts, gambit_trees], slow=[reading])


if __name__ == "__main__":
    main()
