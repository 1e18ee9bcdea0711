"""Which runs repeat one another: games, the methods tried on each, and their names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from psro_ro.report.jobs import FINISHED, Job
from psro_ro.report.markup import one_line
from psro_ro.runs.config import without_effect
from psro_ro.support.precision import PAYOFF_ROUNDING

Value: TypeAlias = str | float
Choices: TypeAlias = dict[str, Value]
"""Flat settings, with lists and the like as text."""

_ORIGINAL = "psro_ro.objectives.original"
_NAMED = ("algorithm", "mss", "ro")
_OF_SOME_OBJECTIVES = ("oracle.weightings", "ro.baseline", "ro.linear", "ro.over")
_STEERING = ("ro", "alpha", "anneal")
_FIRST = (
    *("original", "npro", "swro", "sero", "moro", "auto", "default", "none", "exact", "psro"),
    *("nash", "rrd", "uniform", "mwcce", "mgcce"),
)
_ACRONYMS = (
    *("npro", "swro", "sero", "moro", "bero", "rrd", "prd", "mrcp", "xdo", "cfr"),
    *(rule + concept for rule in ("", "mw", "mg", "me", "rmw", "rv") for concept in ("ce", "cce")),
)
_NAMES = {name: name.upper() for name in _ACRONYMS} | {
    "psro": "PSRO",
    "self_play": "Self-play",
    "rectified": "Rectified Nash",
    "anytime": "Anytime PSRO",
    "self_play_psro": "Self-Play PSRO",
    "diverse": "Diverse PSRO",
    "nash": "Nash",
    "uniform": "Uniform",
    "berge": "Berge",
    "dirichlet": "Dirichlet",
    "alpharank": "AlphaRank",
    "nash_uniform": "Nash+uniform",
    "random_joint": "Random joint",
    "original": "Original",
    "npro_literal": "NPRO (literal)",
}


@dataclass(eq=False)
class Method:
    """The runs of one game that differ only in their seeds."""

    name: str
    choices: Choices
    """`mss`, `ro`, and whatever else sets it apart from the game's other methods."""
    jobs: list[Job]
    baseline: "Method | None" = None
    """The same with the original objective."""

    @property
    def finished(self) -> list[Job]:
        return [job for job in self.jobs if job.status in FINISHED]

    @property
    def concept(self) -> str:
        """What its finished runs report: `nash`, `cce`, `ce`, `berge` or a solver's name."""
        return str(self.finished[0].facts["concept"])

    @property
    def solver(self) -> str:
        """The name of what gave their solution, which need not be the meta-solver."""
        return proper_name(self.finished[0].facts["solver"])


@dataclass(eq=False)
class Section:
    """One game. Nothing is averaged or compared across sections."""

    name: str
    choices: Choices
    methods: list[Method]

    @property
    def jobs(self) -> list[Job]:
        return [job for method in self.methods for job in method.jobs]

    @property
    def players(self) -> list[str]:
        names = self.methods[0].jobs[0].manifest["players"]
        return distinct(one_line(name) or f"player {index}" for index, name in enumerate(names))

    @property
    def first_best(self) -> float | None:
        welfare: float | None = self.methods[0].jobs[0].manifest["first_best"]
        return welfare

    @cached_property
    def longest_run(self) -> int:
        return max((job.facts["last_iteration"] for job in self.jobs if job.facts), default=0)

    @property
    def scale(self) -> float:
        """The size of the game's payoffs, which sets the decimals and what is mere rounding."""
        metrics = (item for job in self.jobs for item in job.metrics.items())
        sizes = (abs(value) for key, value in metrics if "payoff" in key or "welfare" in key)
        return max(sizes, default=0.0) or 1.0


def rounding(scale: float) -> float:
    """How far floating point can move a sum of a few payoffs of the size `scale`."""
    return 8 * PAYOFF_ROUNDING * scale


def group(jobs: Iterable[Job]) -> list[Section]:
    """Sort `jobs` into sections. Where several have one method and seed, all but one are marked."""
    games: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        # The fingerprint stands for a file's content, wherever the file was.
        game = _game_choices(job) | {"game.path": job.manifest["game_fingerprint"]}
        games[_key(game)].append(job)
    members = sorted(games.values(), key=lambda each: sort_key(_game_choices(each[0])))
    varying = _varying([_game_choices(each[0]) for each in members], always=("game",))
    names = distinct(title(choices) for choices in varying)
    return [Section(*each) for each in zip(names, varying, map(_methods, members), strict=True)]


def _methods(jobs: list[Job]) -> list[Method]:
    alike: dict[frozenset[tuple[str, Value]], list[Job]] = defaultdict(list)
    for job in jobs:
        alike[_key(_method_choices(job))].append(job)
    variants = any(dict(key).get("algorithm", "psro") != "psro" for key in alike)
    varying = _varying([dict(key) for key in alike], (*["algorithm"] * variants, "mss", "ro"))
    ranked = sorted(zip(alike, varying, strict=True), key=lambda pair: sort_key(pair[1]))
    names = distinct(title(choices) for _, choices in ranked)
    methods = {
        key: Method(name, choices, _one_per_seed(alike[key]))
        for name, (key, choices) in zip(names, ranked, strict=True)
    }
    for key, method in methods.items():
        baseline = methods.get(_key(_with_original(dict(key))))
        method.baseline = None if baseline is method else baseline
    return list(methods.values())


def _one_per_seed(jobs: list[Job]) -> list[Job]:
    """Counting a run twice would shrink the intervals. The one that says most is kept."""
    kept: dict[int, Job] = {}
    for job in sorted(jobs, key=lambda job: (-len(job.metrics), -len(job.records))):
        first = kept.setdefault(job.settings["seed"], job)
        if first is not job:
            job.status, job.error = "duplicate", f"same method and seed as {first.folder}"
    return [kept[seed] for seed in sorted(kept)]


def _game_choices(job: Job) -> Choices:
    return {
        key: setting_value(value) for key, value in job.settings.items() if _head(key) == "game"
    }


def _method_choices(job: Job) -> Choices:
    ignored = without_effect(job.settings)
    choices = {
        key: setting_value(value)
        for key, value in job.settings.items()
        if _head(key) not in ("game", "seed", "evaluate") and key not in ignored
    }
    if choices.get("anneal.schedule") == "linear" and not job.settings["anneal.iterations"]:
        choices["anneal.iterations"] = job.manifest["first_iterations"]
    if any(_head(key) == "player_ro" for key in choices):
        return choices
    function = str(choices.get("ro._target_"))
    if choices["ro"] != "original":
        return choices
    if function == _ORIGINAL:
        return _with_original(choices)
    return choices | {"ro": function.rpartition(".")[2]}


def _with_original(choices: Choices) -> Choices:
    """Own payoff has no use for alpha, so one baseline serves every alpha and schedule."""
    unused = (*_STEERING, "player_ro")
    kept = {
        key: value
        for key, value in choices.items()
        if _head(key) not in unused and key not in _OF_SOME_OBJECTIVES
    }
    if choices.get("best.goal") == "nash_product":
        kept["ro.baseline"] = choices["ro.baseline"]
    return kept | {"ro": "original"}


def _varying(everyone: Sequence[Choices], always: Sequence[str]) -> list[Choices]:
    """Of each, the settings that vary. One under a choice must vary within that choice."""
    keys = {key for choices in everyone for key in choices}
    parents = {key: parent_choice(key, keys) for key in keys}
    seen: dict[tuple[str, Value | None], set[Value | None]] = defaultdict(set)
    for choices in everyone:
        for key in keys:
            # That an objective has no use for a setting does not make it vary.
            is_unsteered = _head(key) in _STEERING and "alpha" not in choices
            if key in choices or not (is_unsteered or key in _OF_SOME_OBJECTIVES):
                seen[key, choices.get(parents[key])].add(choices.get(key))
    return [
        {key: choices[key] for key in always}
        | {
            key: value
            for key, value in sorted(choices.items())
            if len(seen[key, choices.get(parents[key])]) > 1
        }
        for choices in everyone
    ]


def parent_choice(key: str, keys: Iterable[str]) -> str:
    """The choice that a setting comes with, such as `mss` for `mss.select`; else empty."""
    return max((other for other in keys if key.startswith(f"{other}.")), key=len, default="")


def title(choices: Mapping[str, Value]) -> str:
    """In the paper's manner, which leaves out the original objective: `Nash-NPRO, alpha=0.5`."""
    unsaid = {"ro": "original", "mss": "nash" if "algorithm" in choices else None}
    head = [choices[key] for key in _NAMED if key in choices and choices[key] != unsaid.get(key)]
    first = one_line(choices["game"]) if "game" in choices else "-".join(map(proper_name, head))
    rest = [
        f"{key.removeprefix('game.')}={value}"
        for key, value in choices.items()
        if key not in ("game", *_NAMED)
    ]
    return one_line(", ".join(filter(None, [first, *rest])))


def proper_name(choice: object) -> str:
    return _NAMES.get(str(choice), one_line(choice))


def setting_value(value: Any) -> Value:
    """A number, or text as on the command line. `1` and `1.0` become the same."""
    if isinstance(value, list):
        return f"[{','.join(str(setting_value(item)) for item in value)}]"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return int(value) if float(value).is_integer() else value
    return str(value)


def sort_key(choices: Mapping[str, Value]) -> list[tuple[str, tuple[int, float, str]]]:
    """For sorting. Alpha comes last, so that the points of one alpha curve stay together."""
    keys = sorted(choices, key=lambda key: key == "alpha")
    return [(key, rank(choices[key])) for key in keys]


def rank(value: Value) -> tuple[int, float, str]:
    """The usual choices first, then numbers, then other text."""
    if value in _FIRST:
        return 0, _FIRST.index(value), ""
    return (2, 0, value) if isinstance(value, str) else (1, value, "")


def distinct(names: Iterable[str], numbered: str = "{} ({})") -> list[str]:
    """`names`, with a number on each that has come before."""
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            number += 1
            unique = numbered.format(name, number)
        taken[unique] = None
    return list(taken)


def _head(key: str) -> str:
    return key.partition(".")[0]


def _key(choices: Choices) -> frozenset[tuple[str, Value]]:
    return frozenset(choices.items())
