"""A job's settings as plain data, and what follows from them alone."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

GROUPS = ("game", "mss", "ro", "oracle", "solution", "anneal", "best", "algorithm")

FREE_KEYS = ("iterations", "threads", "cluster", "wandb")
"""The settings that may change when a run is repeated into its folder."""

SAMPLE_KEYS = ("samples", "samples_budget")
"""Of `game`, whichever simulator it is. The folder of the samples never changes a result."""

Settings = dict[str, Any]
"""Flat: `mss` is the name of a choice, and `mss.select` is one of its settings."""

Resolve = Callable[[str, Mapping[str, Any]], tuple[Callable[..., Any], dict[str, Any]]]

ADDED: Settings = {
    "ro.linear": "auto",
    "until_regret": None,
    "algorithm": "psro",
    "algorithm._target_": "psro_ro.algorithms.PSRO",
    "psro_ro.games.file_game.one_population": False,
    "psro_ro.games.file_game.reduce": None,
    "psro_ro.games.openspiel_game.search_budget": 10_000_000,
    "best": "none",
    "best.goal": "none",
}
"""Every setting that stored runs may lack, with the value that does what those runs did.

At that value it counts in no digest, folder name or comparison, so old sweeps are not run again.
Name a root setting by its key, and a new group by its name (`"best": "none"`) and by each key of
that choice. Name a part's setting by the part's target, as in
`"psro_ro.games.file_game.one_population": False`. A wholly new choice needs no entry.
"""

_WITHOUT_ALPHA = {"original", "others_total"}
_LINEAR = {*_WITHOUT_ALPHA, "social_welfare", "minimize_opponent"}
_WITHOUT_BASELINE = {*_LINEAR, "social_equity"}


class Config(NamedTuple):
    tree: dict[str, Any]
    """The composed and resolved config."""
    choices: dict[str, str]
    """The name of each group's choice, by its place in `tree`."""
    resolve: Resolve
    """From a key and its section to the `_target_` and its arguments, as Hydra finds them."""

    def settings(self) -> Settings:
        """All that affects results, `iterations` aside."""
        tree = {key: value for key, value in self.tree.items() if key not in FREE_KEYS}
        own, samples = self.game_sections()
        tree["game"] = own | {key: value for key, value in samples.items() if key != "samples"}
        flat: Settings = json.loads(json.dumps(dict(_flattened(tree, ""))))
        return self.choices | flat

    def game_sections(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The game's own settings, and those of `SAMPLE_KEYS` and `reduce` that are not its own."""
        section = self.tree["game"]
        own = {k: v for k, v in section.items() if k not in SAMPLE_KEYS or v is not None}
        if not (given := [key for key in (*SAMPLE_KEYS, "reduce") if key in own]):
            return own, {}
        taken = inspect.signature(self.resolve("game", {"_target_": own.get("_target_")})[0])
        if any(each.kind == each.VAR_KEYWORD for each in taken.parameters.values()):
            return own, {}
        samples = {key: own.pop(key) for key in given if key not in taken.parameters}
        return own, samples

    def title(self) -> str:
        """The game, meta-solver, objective and oracle, in a few words."""
        return " ".join(self.choices.get(group, group) for group in self._named_groups())

    def _named_groups(self) -> tuple[str, ...]:
        """Any other algorithm than PSRO is named in place of the default meta-solver."""
        if self.choices.get("algorithm", "psro") == "psro":
            return GROUPS[:4]
        return "game", "algorithm", *["mss"] * (self.choices["mss"] != "nash"), "ro", "oracle"

    def digest(self) -> str:
        """What tells the jobs of a sweep apart. It must stay the same in every later version."""
        return _hashed(self.settings())

    def outcome(self) -> str:
        """A digest without the settings that this job's objectives ignore."""
        settings = self.settings()
        ignored = without_effect(settings)
        return _hashed({key: value for key, value in settings.items() if key not in ignored})

    def conflicts(self, stored: Settings) -> list[str]:
        """The keys that keep this job from continuing a stored run."""
        return differences(self.extended(stored), self.settings())

    def extended(self, stored: Settings) -> Settings:
        """A stored run's settings, with this job's where they only add to its later phases."""
        wanted = self.settings()
        more = {"settle": max(stored["settle"], wanted["settle"])}
        budgets = stored.get("best.iterations"), wanted.get("best.iterations")
        if stored.get("best.goal", "none") == "none" != wanted.get("best.goal", "none"):
            more |= {key: value for key, value in wanted.items() if key.split(".")[0] == "best"}
        elif type(budgets[1]) is int and (type(budgets[0]) is not int or budgets[0] < budgets[1]):
            more["best.iterations"] = budgets[1]
        return stored | more

    def folder_name(self, defaults: "Config") -> str:
        """The choices, the settings that differ from `defaults`, the seed and the digest."""
        settings = self.settings()
        # The groups that the title leaves out are named too, unless they change nothing.
        usual = {key: value for key, value in defaults.settings().items() if key not in GROUPS[4:]}
        usual |= {"solution": "auto", "anneal": "none", "best": "none"}
        unnamed = {"seed", "algorithm", *(settings.keys() - _essential(settings).keys())}
        keys = [key for key in differences(settings, usual) if key not in unnamed]
        special = "_".join(f"{key.rpartition('.')[2]}-{_short(settings.get(key))}" for key in keys)
        words = [*self.title().split(), special[:80], f"seed-{settings['seed']}"]
        safe = [re.sub(r"[^A-Za-z0-9._-]+", "-", word)[:80] for word in words if word]
        return "_".join([*safe, self.digest()])


def without_effect(settings: Settings) -> set[str]:
    """The keys that a job's objectives ignore."""
    targets = [v for k, v in settings.items() if re.match(r"(player_)?ro\..*_target_$", k)]
    used = {str(target).removeprefix("psro_ro.objectives.") for target in targets}
    needs_baseline = used - _WITHOUT_BASELINE or settings.get("best.goal") == "nash_product"
    ignored = set() if needs_baseline else {"ro.baseline"}
    if used <= _WITHOUT_ALPHA:
        ignored |= {"alpha", "anneal", "anneal.schedule", "anneal.iterations"}
    declared = [v for k, v in settings.items() if re.match(r"(player_)?ro\..*linear$", k)]
    if used <= _LINEAR and False not in declared:
        ignored |= {"ro.over", "ro.linear"}
        parts = (settings.get(f"{key}._target_", "") for key in ("oracle", "algorithm"))
        if all(part.startswith("psro_ro.") for part in parts):
            ignored.add("oracle.weightings")
    return ignored


def differences(first: Settings, second: Settings) -> list[str]:
    """The keys whose values differ, a group's choice before its settings."""
    first, second = completed(_essential(first)), completed(_essential(second))
    return [key for key in first | second if first.get(key) != second.get(key)]


def completed(stored: Settings) -> Settings:
    """A stored run's settings, with those that were added since it was written."""
    return stored | {key: old for key, old in _old_values(stored).items() if key not in stored}


def _essential(settings: Settings) -> Settings:
    """Without the added settings that are at their old values."""
    old = _old_values(settings)
    for key in settings:
        # A player's own objective inherits from `ro`, so the old value is no change only there.
        shared = re.sub(r"^player_ro\.\w+\.", "ro.", key)
        if shared in old and settings.get(shared, old[shared]) == old[shared]:
            old[key] = old[shared]
    return {key: value for key, value in settings.items() if key not in old or value != old[key]}


def _old_values(settings: Settings) -> Settings:
    """The entries of `ADDED` that apply to `settings`, by flat key."""
    old = {key: value for key, value in ADDED.items() if not key.startswith("psro_ro.")}
    for key, target in settings.items():
        if key.endswith("._target_"):
            own = (name for name in ADDED if name.startswith(f"{target}."))
            old |= {key.removesuffix("._target_") + n.removeprefix(target): ADDED[n] for n in own}
    return old


def _hashed(settings: Settings) -> str:
    numbers = {key: _as_float(value) for key, value in _essential(settings).items()}
    return hashlib.sha256(json.dumps(numbers, sort_keys=True).encode()).hexdigest()[:10]


def _flattened(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _as_float(value: Any) -> Any:
    """`alpha=1` and `alpha=1.0` are the same setting."""
    if isinstance(value, list):
        return [_as_float(item) for item in value]
    return float(value) if type(value) is int and abs(value) < 2**53 else value


def _short(value: Any) -> str:
    if isinstance(value, list):
        return "-".join(map(_short, value))
    if isinstance(value, float):
        return f"{value:g}"
    return re.split(r"[/\\]", str(value))[-1]  # of a path, the file's name
