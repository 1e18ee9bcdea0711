"""Opening a run folder in Python."""

import importlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from psro_ro import games
from psro_ro.empirical.game import EmpiricalGame
from psro_ro.empirical.listed import ListedGame
from psro_ro.empirical.tensor import TensorGame
from psro_ro.formats import read_arrays
from psro_ro.formats.role_table import RoleTable
from psro_ro.games.base import Game
from psro_ro.loop.evaluator import Record
from psro_ro.loop.run import PHASES
from psro_ro.loop.shown import facts_of, phases_table
from psro_ro.runs import layout
from psro_ro.runs.checkpoints import read_checkpoints
from psro_ro.runs.config import completed
from psro_ro.runs.stored_best import StoredBest
from psro_ro.support.arrays import Arrays, Floats, Ints, Joint, PayoffTensor
from psro_ro.support.display import brief, described
from psro_ro.support.errors import InputError

# A folder names its game by kind, never by import path, so opening it runs none of its code.
_GAME_CLASSES = {
    "table": "FiniteGame",
    "bargaining": "BargainingGame",
    "tree": "TreeGame",
    "sampled_openspiel": "SampledOpenSpielGame",
    "searched_openspiel": "SearchedGame",
    "attack_graph": "AttackGraphGame",
    "pettingzoo": "PettingZooGame",
    "roles": "SymmetricGame",
    "boxes": "SimulatedGame",
}


class StoredRun:
    """A run as its folder holds it, finished or not. Files are read when first needed.

    Args:
        folder: The run's folder. `load_run` is the usual way to open one.
        game: A plug-in game, or None for the one that the folder holds.
        phase: `steer` or `settle`: whose populations and answers it gives.

    Examples:
        >>> run = load_run("outputs/run")
        >>> run.summary["status"], run.payoffs.shape
        ('converged', (2, 5, 5))
    """

    def __init__(self, folder: Path, game: Game[Any] | None, phase: str = "steer") -> None:
        manifest = layout.read_document(folder / layout.MANIFEST)
        if manifest is None:
            sweep = (
                "; it is a sweep, so name one of its jobs"
                * (folder / layout.SWEEP_MANIFEST).exists()
            )
            raise InputError(f"{folder}: is not a run folder{sweep}")
        self.folder, self._manifest, self._game, self._phase = folder, manifest, game, phase
        self.settings = completed(manifest["settings"])
        """By flat keys, such as `mss` and `game.horizon`."""
        self.summary = layout.read_summary(folder)
        """The content of `summary.json`; None while the run has not ended."""
        for phase in ("solution", "settled") if self.summary else ():
            _complete(self.summary, phase, manifest["game_kind"])
        if self.summary:
            self.summary.setdefault("best", None)
        self.player_names: list[str] = manifest["players"]
        self.game_kind: str = manifest["game_kind"]
        self.game_fingerprint: str = manifest["game_fingerprint"]

    def __repr__(self) -> str:
        solution = self._solutions.get(PHASES[self._phase])
        facts = facts_of(solution, self._is_sampled) if solution else []
        return described(self, self._title, f"phase {self._phase}", *facts)

    def _repr_html_(self) -> str:
        return phases_table(f"StoredRun: {self._title}", self._solutions, self._is_sampled)

    @property
    def _is_sampled(self) -> bool:
        """Whether its payoffs are, where the kind of its regret does not tell."""
        kind = self._solutions.get("solution", {"regret_kind": ""})["regret_kind"]
        if kind is None:
            return self.stderr is not None
        return bool(self._manifest["game_kind"] == "sampled_openspiel")

    @property
    def _title(self) -> str:
        parts = " ".join(f"{key}={self.settings[key]}" for key in ("game", "mss", "ro"))
        status = self.summary["status"] if self.summary else "unfinished"
        return f"{brief(self.folder)}, {parts}, status {status}"

    @property
    def _solutions(self) -> dict[str, dict[str, Any]]:
        summary = self.summary or {}
        return {name: summary[name] for name in PHASES.values() if summary.get(name)}

    @property
    def records(self) -> list[Record]:
        """The lines of `metrics.jsonl`, one for each iteration."""
        return layout.read_records(self.folder)

    @property
    def settled(self) -> "StoredRun":
        """The same run after settling, whose populations go on from the steered ones."""
        if not self.settings["settle"]:
            raise InputError(f"{self.folder}: this run has settle=0")
        return type(self)(self.folder, self._game, "settle")

    @property
    def best(self) -> "StoredBest | StoredRoleRun":
        """The answer of the search for the best equilibrium."""
        if self.settings["best"] == "none":
            raise InputError(f"{self.folder}: this run has best=none")
        if not (self.summary and self.summary["best"]):
            raise InputError(f"{self.folder}: its search has no result yet; repeat its command")
        if self.summary.get("roles"):
            return StoredRoleRun(self.folder, self._game, "best")
        arrays = read_arrays(self.folder / layout.PHASE_GAMES["best"])
        return StoredBest(self.summary["best"], arrays, self.strategy)

    @cached_property
    def game(self) -> Game[Any]:
        """The game in which the strategies can be played. Of a table it has only the names."""
        if self._game is not None:
            return self._game
        importlib.import_module("psro_ro.games.simulation.box")  # which makes its kind known
        name = _GAME_CLASSES.get(self._manifest["game_kind"], "Game")
        game: Game[Any] = getattr(games, name).from_definition(
            read_arrays(self.folder / layout.GAME)
        )
        return game

    @property
    def has_strategies(self) -> bool:
        """False for a plug-in game that was not passed to `load_run`."""
        return self._game is not None or self._manifest["game_kind"] in _GAME_CLASSES

    @property
    def payoffs(self) -> PayoffTensor:
        """The empirical game, `[player, s1, ..., sn]`."""
        return self._results["payoffs"] if self._results else self._empirical(self._phase).payoffs

    @property
    def stderr(self) -> PayoffTensor | None:
        """Of each of `payoffs`, where they are sampled."""
        return self._results.get("stderr") if self._results else self._empirical(self._phase).stderr

    @property
    def target(self) -> Joint | None:
        """The answer of `mss` on `payoffs`; None while the run has not ended."""
        return self._results.get("target")

    @property
    def solution(self) -> Joint | None:
        """The answer of `solution` on `payoffs`; None while the run has not ended."""
        return self._results.get("solution")

    @property
    def strategies(self) -> list[list[Any]]:
        """Each player's population, in the order of the axes of `payoffs`."""
        held = self._empirical(self._phase).strategies
        # An interrupt can fall between a checkpoint and the results' hearing of it.
        return [own[:size] for own, size in zip(held, self._sizes, strict=True)]

    @property
    def strategy_names(self) -> list[list[str]]:
        """A name for each strategy of `payoffs`: the game's own where it has one."""
        if not self.has_strategies:
            return [list(map(str, range(size))) for size in self.payoffs.shape[1:]]
        return [
            [str(k) if (name := self.game.label(p, s)) is None else name for k, s in enumerate(own)]
            for p, own in enumerate(self.strategies)
        ]

    def strategy(self, player: int, index: int) -> Any:
        """One strategy of `player`, ready to be played.

        `index` counts in the population, and past the steered strategies into later phases.

        Examples:
            >>> run = load_run("outputs/run")
            >>> run.game.label(0, run.strategy(0, -1))
            '1'
        """
        latest = [*self._replayed.values()][-1]
        held = (latest if index >= 0 else self._empirical(self._phase)).strategies
        if not 0 <= player < len(held) or not -len(held[player]) <= index < len(held[player]):
            sizes = [len(own) for own in held]
            raise InputError(
                f"no strategy {index} of player {player}: the populations have {sizes}"
            )
        return held[player][index]

    @property
    def empirical_games(self) -> dict[str, EmpiricalGame[Any]]:
        """As the checkpoints have them, at the end of `steer`, `settle` and `best`."""
        return self._replayed

    @property
    def _sizes(self) -> Sequence[int]:
        return self.payoffs.shape[1:]

    @cached_property
    def _results(self) -> Arrays:
        path = self.folder / layout.PHASE_GAMES[self._phase]
        return read_arrays(path) if path.exists() else {}

    def _empirical(self, phase: str) -> TensorGame[Any]:
        return cast(TensorGame[Any], self._replayed.get(phase, self._replayed["steer"]))

    @cached_property
    def _replayed(self) -> dict[str, EmpiricalGame[Any]]:
        """The empirical game at the end of each phase that has checkpoints."""
        latest, ends = self._empty(), {}
        for checkpoint in read_checkpoints(self.folder, self.game):
            if checkpoint.step.place.phase == "best" and "best" not in ends and not self.game.roles:
                latest = ListedGame.of(latest)
            latest = ends[checkpoint.step.place.phase] = latest.grown(checkpoint.step.growth)
        if not ends:
            raise InputError(f"{self.folder}: holds no finished iteration")
        return ends

    def _empty(self) -> EmpiricalGame[Any]:
        return TensorGame.empty(self.game)


class StoredRoleRun(StoredRun):
    """A run in a role-symmetric game. Where `StoredRun` takes a player, this takes a role.

    `payoffs`, `stderr` and `counts` are `[profile, strategy]`, and `target` and `solution` are
    `[strategy]`, with the populations of the roles end to end.
    """

    @cached_property
    def table(self) -> RoleTable:
        """The known cells of the empirical game."""
        if self._results:
            return RoleTable.from_arrays(self._results)
        return cast(Any, self._empirical(self._phase)).stored_table()  # type: ignore[no-any-return]

    @property
    def counts(self) -> Ints:
        """How many players use each strategy."""
        return self.table.dense(self.table.groups[:, 2], 0).astype(int)

    @property
    def payoffs(self) -> Floats:
        """Of a player who uses the strategy; NaN where nobody does."""
        return self.table.dense(self.table.payoffs)

    @property
    def stderr(self) -> Floats | None:
        return None if self.table.stderr is None else self.table.dense(self.table.stderr)

    @property
    def mixtures(self) -> dict[str, dict[str, float]] | None:
        """`solution` as `{role: {strategy name: probability}}`."""
        solution = self.summary and self.summary[PHASES[self._phase]]
        return solution.get("mixtures") if solution else None

    @property
    def _sizes(self) -> Sequence[int]:
        return list(map(len, self.table.strategy_names))

    def _empty(self) -> EmpiricalGame[Any]:
        from psro_ro.empirical.roles import CountsGame

        return CountsGame.empty(cast(Any, self.game))


def _complete(summary: Any, phase: str, game_kind: str) -> None:
    """Give the keys that a summary of version 0.1 lacks."""
    if solution := summary[phase]:
        kind = solution["regret_kind"]
        learned = kind == "lower_bound" or (kind == "estimate" and game_kind != "table")
        solution.setdefault("regret_is_floor", kind and learned)
        solution.setdefault("regret_upper", None)
        solution.setdefault("is_equilibrium", summary["status"] == "converged")


def load_run(folder: str | Path, game: Game[Any] | None = None) -> StoredRun:
    """The run in `folder`. Pass a plug-in `game` to get its strategies back.

    Examples:
        >>> load_run("outputs/run").summary["solution"]["payoffs"]
        [2.0, 2.0]
    """
    stored = StoredRun(Path(folder), game)
    is_roles = stored._manifest["game_kind"] == "roles"
    return StoredRoleRun(Path(folder), game) if is_roles else stored
