"""The behaviour of a run in memory, by the titles of its sheets."""

from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.describe import describe
from psro_ro.loop.run import PHASES
from psro_ro.runs.results import summarise


def answer_of(run, phase="steer", **changes):
    run.finish()
    outcome = run.outcomes[phase]
    figures = summarise(run, run.outcomes, "solver", 0.0, None)[PHASES[phase]]
    arrays = outcome.empirical.arrays() | outcome.figures.solution.arrays("solution")
    return Answer(run.game, outcome.empirical.strategies, arrays, figures, **changes)


def sheets_of(behaviour):
    """`{title: {key: cells}}`, with each figure as its value and each key as one string."""
    return {
        sheet.title: {
            "/".join(row.key): [getattr(cell, "value", cell) for cell in row.cells]
            for row in sheet.rows
        }
        for sheet in behaviour.sheets
    }


def described(answer):
    return sheets_of(describe(answer, answer.game.kind))
