"""The shipped YAML files agree with the code and with each other."""

import json
import pkgutil
import re

import pytest
import yaml
from hydra.types import RunMode

from psro_ro import Evaluate, Objective, Run
from psro_ro.cli.composer import CONF, compose
from psro_ro.cli.grid import expand
from psro_ro.cli.plan import plan
from psro_ro.runs.assembly import KEYS
from psro_ro.runs.parts import signature
from psro_ro.runs.wandb_log import WandbSettings
from tests.runs.jobs import BARGAINING, config, root

PARTS = [
    path for group in ("game", "mss", "oracle") for path in sorted(CONF.glob(f"{group}/*.yaml"))
]
ROOT = yaml.safe_load((CONF / "config.yaml").read_text())


def defaults(target):
    parameters = signature(target).parameters.values()
    found = {p.name: p.default for p in parameters}
    return json.loads(json.dumps(found, default=lambda value: "???"))


@pytest.mark.parametrize("path", PARTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_parts_yaml_has_the_keys_and_defaults_of_its_target(path):
    written = yaml.safe_load(path.read_text())
    written.pop("defaults", None)
    if "_target_" not in written:  # a variant of another file
        assert (
            written.items()
            <= config(f"{path.parent.name}={path.stem}").tree[path.parent.name].items()
        )
        return
    wanted = defaults(pkgutil.resolve_name(written.pop("_target_")))
    if "name" in wanted:  # each OpenSpiel game fills in the same target in its own way
        assert set(written) <= set(wanted)
        assert written.get("episodes", wanted["episodes"]) == wanted["episodes"]
    else:
        assert written == wanted


def test_the_root_settings_have_the_defaults_of_the_python_api():
    assert ROOT["evaluate"] == defaults(Evaluate)
    assert ROOT["wandb"] == defaults(WandbSettings)
    assert ROOT["ro"].items() <= defaults(Objective).items()
    plain = {
        key: ROOT[key] for key in ROOT.keys() & defaults(Run) if key not in ("evaluate", "game")
    }
    assert len(plain) >= 6 and plain.items() <= defaults(Run).items()
    assert set(config().tree) == set(KEYS)


def test_every_meta_solver_is_also_a_solution():
    names = {path.stem for path in CONF.glob("mss/*.yaml")}
    assert {path.stem for path in CONF.glob("solution/*.yaml")} == names | {"auto"}
    for name in names:
        written = yaml.safe_load((CONF / f"solution/{name}.yaml").read_text())
        assert written == {"defaults": [f"/mss/{name}@_here_"]}
    tree = config("mss=rrd", "solution=rrd").tree
    assert tree["solution"] == tree["mss"]


@pytest.mark.parametrize("name", [path.stem for path in CONF.glob("game/*.yaml")])
def test_every_game_composes(name):
    composed = compose(root(), [f"game={name}"])
    assert composed.game._target_.startswith("psro_ro.")


@pytest.mark.parametrize("path", sorted(CONF.glob("experiment/*.yaml")), ids=lambda path: path.stem)
def test_every_preset_passes_the_checks_of_a_sweep(path, tmp_path):
    overrides = [f"experiment={path.stem}"]
    if "attack_graph_pool" in path.read_text():  # whose table takes minutes to build
        (tmp_path / "table.json").write_text("[[[1, 0]], [[0, 1]]]")
        overrides.append("game.path=table.json")
    if "menus" in path.read_text():  # which are searched for when the run is made
        overrides += BARGAINING
    master = compose(root(), overrides)
    assert (master.hydra.mode == RunMode.MULTIRUN) == bool(master.hydra.sweeper.params)
    preset = [f"{key}={values}" for key, values in (master.hydra.sweeper.params or {}).items()]
    expanded = expand(preset + overrides)
    seeds = [[word for word in words if word.startswith("seed=")] for words in expanded]
    first = [words for words, seed in zip(expanded, seeds, strict=True) if seed == seeds[0]]
    assert len({job.folder for job in plan(master, first, tmp_path / "study")}) == len(first)
    if stated := re.search(r"(\d+) runs", path.read_text()):
        assert len(expanded) == int(stated[1])
