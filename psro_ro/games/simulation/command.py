"""A role-symmetric game whose simulator is another program."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from psro_ro.games.roles.simulated import RoleGame
from psro_ro.games.simulation.base import Episodes
from psro_ro.games.simulation.box import Box
from psro_ro.games.simulation.program import Program
from psro_ro.support.errors import InputError
from psro_ro.support.settings import Positive, PositiveCount, checked


@checked
def command_game(
    command: Any = None,
    roles: Mapping[str, Any] | None = None,
    episodes: Episodes = 100,
    batch: Annotated[int, Field(ge=1, le=10**6, strict=True)] = 1,
    timeout: Positive | None = None,
    version: str | None = None,
    lowest_payoffs: float | list[float] = 0.0,
    reduce: PositiveCount | None = None,
    max_profiles: PositiveCount = 1000,
) -> RoleGame:
    """A role-symmetric game whose simulator is another program.

    The program reads `{"assignment": {role: {strategy: count}}, "seed", "episodes"}` on standard
    input, and prints `{"players": [{"role", "strategy", "payoff"}, ...]}` on a line for each
    episode. `episodes`, `timeout`, `version`, `lowest_payoffs`, `reduce` and `max_profiles` are as
    in `RoleGame`.

    Args:
        command: The program and its arguments, as a list.
        roles: `{name: (players, strategies)}`, where strategies are names, or `{"low", "high"}`
            for a `Box`.
        batch: The episodes for which the program is started each time.

    Examples:
        >>> games.command_game(["./market"], {"buyers": (4, ["low", "high"])}).players
        4
    """
    is_list = isinstance(command, list | tuple) and command
    if not is_list or any(part is None or isinstance(part, list | dict) for part in command):
        raise InputError(
            "game.command: give a list of the program and its arguments, as in [python,market.py]; "
            "no shell reads it"
        )
    return RoleGame(
        Program([str(part) for part in command]),
        {name: _role(name, given) for name, given in (roles or {}).items()},
        episodes,
        lowest_payoffs,
        reduce,
        max_profiles,
        batched=batch,
        timeout=timeout,
        version=version,
    )


def _role(name: str, given: Any) -> Any:
    if not (isinstance(given, Sequence) and len(given) == 2 and isinstance(given[1], Mapping)):
        return given
    if set(given[1]) != {"low", "high"}:
        raise InputError(f"game.roles.{name}: give a list of names, or {{low: ..., high: ...}}")
    return given[0], Box(**given[1])
