"""A job's settings as plain data, and what follows from them alone."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

GROUPS = ("game", "mss", "ro", "oracle", "solution", "anneal")

FREE_KEYS = ("iterations", "threads", "wandb")
"""The settings that may change when a run is repeated into its folder."""

Settings = dict[str, Any]
"""Flat: `mss` is the name of a choice, and `mss.select` is one of its settings."""


class Config(NamedTuple):
    tree: dict[str, Any]
    """The composed and resolved config."""
    choices: dict[str, str]
    """The name of each group's choice, by its place in `tree`."""

    def settings(self) -> Settings:
        """All that affects results, `iterations` aside."""
        tree = {key: value for key, value in self.tree.items() if key not in FREE_KEYS}
        flat: Settings = json.loads(json.dumps(dict(_flattened(tree, ""))))
        return self.choices | flat

    def title(self) -> str:
        """The game, meta-solver, objective and oracle, in a few words."""
        return " ".join(self.choices.get(group, group) for group in GROUPS[:4])

    def digest(self) -> str:
        numbers = {key: _as_float(value) for key, value in self.settings().items()}
        return hashlib.sha256(json.dumps(numbers, sort_keys=True).encode()).hexdigest()[:10]

    def folder_name(self, defaults: "Config") -> str:
        """The choices, the settings that differ from `defaults`, the seed and the digest."""
        settings, usual = (
            self.settings(),
            defaults.settings() | {"solution": "auto", "anneal": "none"},
        )
        changed = [key for key in differences(settings, usual) if key != "seed"]
        special = "_".join(
            f"{key.rpartition('.')[2]}-{_short(settings.get(key))}" for key in changed
        )
        words = [*self.title().split(), special[:80], f"seed-{settings['seed']}"]
        return "_".join([*(_safe(word)[:80] for word in words if word), self.digest()])


def differences(first: Settings, second: Settings) -> list[str]:
    """The keys whose values differ, a group's choice before its settings."""
    return [key for key in first | second if first.get(key) != second.get(key)]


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
    return re.split(r"[/\\]", str(value))[-1]


def _safe(word: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", word)
