"""How reading a payoff table scales, in time and memory: `python -m scripts.benchmarks.files`."""

import argparse
import json
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from psro_ro.formats import Table, read_table, write_table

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
    before, start = peak_bytes(), time.process_time()
    payoffs = read_table(path, "zero_sum" if path.stem == "matrix" else None).payoffs
    seconds = time.process_time() - start
    return seconds, (peak_bytes() - before) / payoffs.nbytes, payoffs[0, ::97, ::89]


def write_and_read(path, side):
    payoffs = np.random.default_rng(0).normal(size=(2, side, side)).round(6)
    FORMATS[path.name](payoffs, path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
        seconds, memory, sample = fresh_process.submit(measure, path).result()
    np.testing.assert_array_equal(sample, payoffs[0, ::97, ::89])
    path.unlink()
    return seconds, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out ten million profiles")
    quick = parser.parse_args().quick
    sides = {label: side for label, side in SIDES.items() if not quick or side <= MEMORY_SIDE}
    print("CPU seconds to read two players' payoffs with six decimals, by number of profiles.")
    print("Targets: a few seconds a million; memory within 2x the table's at 2,000 x 2,000.\n")
    print("| File |", " | ".join(sides), "| Peak memory / table |")
    print("|---" * (len(sides) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in FORMATS:
            results = {side: write_and_read(Path(folder, name), side) for side in sides.values()}
            times = " | ".join(f"{seconds:.2f}" for seconds, _ in results.values())
            print(f"| {name} | {times} | {results[MEMORY_SIDE][1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
