"""What an explanation says, and in which order, for the terminal and the page alike."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from psro_ro.behaviour.sheets import Traffic
from psro_ro.explain.grid import Grid, grids
from psro_ro.explain.subject import Described, Subject
from psro_ro.loop.run import PHASES
from psro_ro.runs import best_text
from psro_ro.runs.figure_text import number, regret_text

MAX_LABEL = 20
SHOWN_DIFFERENCES = 8

_CONCEPTS = {"nash": "Nash", "cce": "CCE", "ce": "CE", "berge": "Berge"}
_HEADINGS = {
    "solution": "The solution",
    "settled": "After settling",
    "best": "The best equilibrium",
}


class Verdict(NamedTuple):
    """One solution in a line."""

    name: str
    welfare: str
    regret: str
    standing: str


class Chapter(NamedTuple):
    """Solutions that stand side by side."""

    heading: str
    grids: list[Grid]
    graphs: dict[str, Traffic]


class Outline(NamedTuple):
    title: str
    runs: list[str]
    notices: list[str]
    verdicts: list[Verdict]
    remarks: list[str]
    chapters: list[Chapter]
    frontiers: dict[str, dict[str, Any]]
    """The entries `best` of the summaries that have one."""
    players: list[str]

    @property
    def is_labelled(self) -> bool:
        """Whether there are several solutions to tell apart."""
        return len({label for own in self.chapters for g in own.grids for label in g.labels}) > 1


def outline(subjects: Sequence[Subject]) -> Outline:
    """One run has its phases side by side. Two runs are side by side in each phase."""
    labels, is_pair = _labels(subjects), len(subjects) > 1
    named = list(zip(labels, subjects, strict=True))
    prefixes = {label: f"{label}: " * is_pair for label in labels}
    notices = [prefixes[label] + text for label, own in named for text in own.notices]
    runs = [prefixes[label] + _introduction(own) for label, own in named]
    if is_pair:
        runs.append(_differences(subjects))
        if len({own.run.game_fingerprint for own in subjects}) > 1:
            notices.insert(0, "The games differ, so rows of one name may not mean the same.")
        by_phase = {
            _HEADINGS[key]: {k: own.solutions[key] for k, own in named if key in own.solutions}
            for key in PHASES.values()
        }
        chapters = [_chapter(heading, own) for heading, own in by_phase.items() if own]
    else:
        chapters = [_chapter("", _distinct(subjects[0].solutions))]
    best = {label: own.solutions["best"].figures for label, own in named if "best" in own.solutions}
    return Outline(
        "What the players do in " + " and ".join(dict.fromkeys(map(_game_name, subjects))),
        runs,
        notices,
        [
            _verdict(prefixes[label] + key, own.solutions[key])
            for key in PHASES.values()
            for label, own in named
            if key in own.solutions
        ],
        [prefixes[label] + text for label, own in named for text in _remarks(own)],
        chapters,
        {label if is_pair else "best": own for label, own in best.items() if own.get("frontier")},
        subjects[0].run.player_names,
    )


def _chapter(heading: str, solutions: dict[str, Described]) -> Chapter:
    behaviours = {label: own.behaviour for label, own in solutions.items()}
    graphs = {label: own.traffic for label, own in behaviours.items() if own.traffic}
    return Chapter(heading, grids(behaviours), graphs)


def _distinct(solutions: dict[str, Described]) -> dict[str, Described]:
    """Phases with the same answer share a column."""
    columns: dict[str, Described] = {}
    for key, own in solutions.items():
        same = next((k for k, other in columns.items() if other.behaviour == own.behaviour), None)
        columns = {f"{k} = {key}" if k == same else k: other for k, other in columns.items()}
        columns |= {} if same else {key: own}
    return columns


def _verdict(name: str, solution: Described) -> Verdict:
    figures = solution.figures
    concept = _CONCEPTS.get(figures["concept"], "CCE")
    kind = concept + " equilibrium" * (not concept.endswith("CE"))
    standing = f"not proved to be a {kind}"
    if figures["is_equilibrium"]:
        standing = f"a verified {kind}"
    elif figures["regret_kind"] == "exact":
        standing = f"not a {kind}" if figures["is_equilibrium"] is False else standing
    how = figures.get("goal") or figures["solver"]
    welfare = "about " * solution.behaviour.is_estimate + number(figures["welfare"])
    return Verdict(f"{name} ({how})", welfare, _regret(figures), standing)


def _regret(figures: dict[str, Any]) -> str:
    return regret_text(figures).replace("+-", "±")


def _remarks(subject: Subject) -> Iterator[str]:
    summary = subject.run.summary
    if summary and summary["best"] and summary["best"].get("goal"):
        yield f"Best: {best_text.standing(summary['best'], _regret(summary['best']), number)}."
        yield from best_text.remarks(summary, number)


def _game_name(subject: Subject) -> str:
    settings = subject.run.settings
    own = (settings.get(key) for key in ("game.name", "game.env", "game.path"))
    is_general = settings["game"] in ("openspiel", "pettingzoo", "file")
    return str((next(filter(None, own), None) if is_general else None) or settings["game"])


def _introduction(subject: Subject) -> str:
    settings, summary = subject.run.settings, subject.run.summary
    keys = ["algorithm"] * (settings["algorithm"] != "psro") + ["mss", "ro", "oracle"]
    keys += ["alpha"] * (settings["ro"] != "original") + ["seed"]
    choices = " ".join(f"{key}={settings[key]}" for key in keys)
    done = f", to iteration {summary['iterations']}" if summary else ""
    return f"{subject.run.folder} ({choices}{done})"


def _differing(subjects: Sequence[Subject]) -> list[str]:
    """The settings that differ, but for those that follow from a choice that does."""
    first, second = (own.run.settings for own in subjects)
    keys = [key for key in first | second if first.get(key) != second.get(key)]
    return [key for key in keys if "." not in key or key.split(".")[0] not in keys]


def _setting(subject: Subject, key: str) -> str:
    value = subject.run.settings.get(key)
    return f"{key}={value if isinstance(value, str) else json.dumps(value)}"


def _differences(subjects: Sequence[Subject]) -> str:
    keys = _differing(subjects)
    pairs = [" / ".join(_setting(own, key) for own in subjects) for key in keys[:SHOWN_DIFFERENCES]]
    pairs += [f"{len(keys) - len(pairs)} more"] * (len(keys) > len(pairs))
    return f"They differ in {'; '.join(pairs)}." if pairs else "Their settings are the same."


def _labels(subjects: Sequence[Subject]) -> list[str]:
    """The settings that tell the runs apart, or their folders' names, whichever is short."""
    if len(subjects) == 1:
        return [""]
    keys = _differing(subjects)
    steering = [key for key in keys if not key.startswith(("settle", "best"))] or keys
    candidates = [
        [" ".join(_setting(own, key) for key in steering) for own in subjects],
        [own.run.folder.resolve().name for own in subjects],
    ]
    fitting = (own for own in candidates if own[0] != own[1] and max(map(len, own)) <= MAX_LABEL)
    return next(fitting, ["first", "second"])
