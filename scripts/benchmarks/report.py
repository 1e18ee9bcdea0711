"""How long a report takes: `python -m scripts.benchmarks.report`."""

import json
import shutil
import tempfile
from pathlib import Path

from scripts.benchmarks.common import print_table, run_python

SEEDS = 15, 150


def copy_with_seeds(source, target, seeds):
    """A study of many seeds from one of two, since only the size of the files matters here."""
    for folder in (path.parent for path in source.glob("*/run.json")):
        manifest = json.loads((folder / "run.json").read_text())
        for seed in range(manifest["settings"]["seed"], seeds, 2):
            copy = target / f"{folder.name}-{seed}"
            copy.mkdir(parents=True)
            manifest["settings"]["seed"] = seed
            (copy / "run.json").write_text(json.dumps(manifest))
            for name in "summary.json", "metrics.jsonl":
                shutil.copy(folder / name, copy)


def main():
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        study = "experiment=bargaining_study", "seed=0,1", "wandb.mode=disabled"
        run_python("-m", "psro_ro", *study, f"hydra.sweep.dir={home / 'source'}")
        reports = []
        for seeds in SEEDS:
            copy_with_seeds(home / "source", home / str(seeds), seeds)
            reports.append(run_python("-m", "psro_ro.report", home / str(seeds)))
    print_table(
        "The whole report command, on the bargaining study's 15 combinations",
        ["Runs", "Seconds", "Peak GB"],
        [
            (each.output.partition(" ")[0], f"{each.seconds:.1f}", f"{each.gigabytes:.2f}")
            for each in reports
        ],
    )


if __name__ == "__main__":
    main()
