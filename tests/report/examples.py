"""Run folders with made-up figures, for studies that would take minutes to run."""

import json
import zlib

import numpy as np

from psro_ro.runs import layout

CONCEPTS = ("max", "nash", "uniform", "mwcce", "mgcce")
SOLVERS = ("rrd", "nash", "uniform", "mwcce", "mgcce")
OBJECTIVES = ("original", "npro", "swro")
DEFAULTS = {
    **{"game": "bargaining", "mss": "nash", "ro": "original", "oracle": "exact"},
    **{"solution": "auto", "anneal": "none", "alpha": 0.8, "settle": 0, "seed": 0},
    **{"ro.baseline": "auto", "anneal.schedule": "none", "anneal.iterations": None},
}


def write_run(
    sweep,
    settings=(),
    *,
    iterations=4,
    reached=None,
    status="budget",
    concept="nash",
    solver=None,
    regret_kind="exact",
    players=("player 0", "player 1"),
    learned=False,
    every=1,
    **more,
):
    """A job's folder. With `status=None` it has no summary."""
    settings = DEFAULTS | dict(settings) | more
    settings.setdefault("ro._target_", f"psro_ro.objectives.{settings['ro']}")
    settings.setdefault("mss._target_", f"psro_ro.solvers.{settings['mss']}")
    digest = zlib.crc32(json.dumps([settings, iterations]).encode())
    rng, folder = np.random.default_rng(digest), sweep / f"job_{digest:010x}"
    folder.mkdir(parents=True)
    layout.write_document(sweep / layout.SWEEP_MANIFEST, {"commands": ["python -m psro_ro -m"]})
    manifest = {
        "id": folder.name,
        "game_kind": "table",
        "command": "python -m psro_ro -m",
        "settings": settings,
        "first_iterations": iterations,
        "game_fingerprint": settings["game"],
        "players": players,
        "first_best": 15.0,
        "versions": {"python": "3.11.7", "numpy": "2.4.6"},
    }
    layout.write_document(folder / layout.MANIFEST, manifest)

    def solution():
        payoffs = rng.uniform(4, 7, len(players)).tolist()
        regret = rng.uniform(0, 1)
        figures = {"welfare": sum(payoffs), "regret": regret, "regret_stderr": None}
        return payoffs, figures | {"learned_regret": regret / 2 if learned else None}

    last, records = iterations if reached is None else reached, []
    for iteration in range(last + 1):
        payoffs, figures = solution()
        welfare = {name: rng.uniform(10, 14) for name in CONCEPTS}
        record = {f"welfare/{name}": value for name, value in welfare.items()}
        record |= {f"solution/payoff_{player}": value for player, value in enumerate(payoffs)}
        record |= {f"solution/{name}": value for name, value in figures.items()}
        record = dict.fromkeys(record) if iteration % every and iteration < last else record
        records.append({"iteration": iteration, "phase": "steer", "seconds/solve": 0.1} | record)
    (folder / layout.METRICS).write_bytes(layout.as_lines(records))
    if status is None:
        return folder

    kinds = {"concept": concept, "solver": solver or concept, "regret_kind": regret_kind}
    summary = {
        "status": status,
        "error": "the solver gave up" if status == "failed" else None,
        "iterations": last,
        "requested_iterations": iterations,
        "loop_seconds": 1.0,
        "welfare": welfare,
        "solution": kinds | figures | {"payoffs": payoffs},
        "settled": None,
    }
    if settings["settle"]:
        payoffs, figures = solution()
        ending = {"iterations": 2, "is_equilibrium": settings["seed"] == 0}
        summary["settled"] = kinds | figures | {"payoffs": payoffs} | ending
    layout.write_document(folder / layout.SUMMARY, summary)
    return folder


def edit(folder, part="solution", game_kind=None, **values):
    summary = json.loads((folder / "summary.json").read_text())
    summary[part] |= values
    (folder / "summary.json").write_text(json.dumps(summary))
    if game_kind:
        manifest = json.loads((folder / "run.json").read_text())
        (folder / "run.json").write_text(json.dumps(manifest | {"game_kind": game_kind}))


def write_fifteen(sweep, seeds, **options):
    """The paper's combinations."""
    for seed in range(seeds):
        for mss in SOLVERS:
            for ro in OBJECTIVES:
                write_run(sweep, mss=mss, ro=ro, seed=seed, **options)
