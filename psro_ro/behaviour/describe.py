"""The behaviour of a solution, by the narrator that suits its game."""

import importlib
from dataclasses import replace

from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.narrator import Narrator
from psro_ro.behaviour.sheets import Behaviour
from psro_ro.behaviour.tables import TableNarrator
from psro_ro.support.threads import serial_blas

# These need the game itself, and are imported with it. By kind, with what each would add.
_PLAYED = {
    "bargaining": ("bargaining.BargainingNarrator", "deals"),
    "tree": ("trees.TreeNarrator", "states, moves and outcomes"),
    "sampled_openspiel": ("uncompiled.UncompiledNarrator", "states, moves and outcomes"),
    "searched_openspiel": ("uncompiled.UncompiledNarrator", "states, moves and outcomes"),
    "attack_graph": ("attack_graph.AttackGraphNarrator", "attacks and defences"),
    "pettingzoo": ("pettingzoo.PettingZooNarrator", "actions and example episodes"),
}


def describe(answer: Answer, kind: str) -> Behaviour:
    """`kind` is that of the run's game, for which `answer` may have only a stand-in."""
    narrator, missing = _narrator(answer, kind), []
    with serial_blas():
        behaviour = narrator.behaviour()
    if not answer.is_whole:
        is_known = all(own and not own[0].is_floor for own in narrator.deviations)
        if narrator.lists_gains:
            missing.append("the gains of strategies outside the populations")
        elif not (is_known or answer.figures.get("is_equilibrium")):
            missing.append("the best deviations in the full game")
        missing += [f"the {_PLAYED[kind][1]}"] if kind in _PLAYED else []
    return replace(behaviour, missing=missing)


def _narrator(answer: Answer, kind: str) -> Narrator:
    if answer.game.roles:
        from psro_ro.behaviour.roles import RoleNarrator

        return RoleNarrator(answer)
    if answer.is_whole and kind in _PLAYED:
        module, name = _PLAYED[kind][0].split(".")
        found: type[Narrator] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        return found(answer)
    is_named = answer.game.lists_strategies or answer.game.sampler
    return TableNarrator(answer) if is_named else Narrator(answer)
