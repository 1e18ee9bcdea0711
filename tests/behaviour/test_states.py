"""The figures of trees, against a walk through OpenSpiel's own states."""

from collections import Counter

import numpy as np
import pytest

from psro_ro import Evaluate, Run, games, solvers
from psro_ro.behaviour import uncompiled, words
from psro_ro.behaviour.describe import describe
from psro_ro.games.tree.reach import Paths
from tests.behaviour.described import answer_of, described

STATES, OUTCOMES = "The states most often reached", "The likeliest outcomes"

ENTRY = """EFG 2 R "" { "Entrant" "Incumbent" }
c "" 1 "" { "boom" 3/4 "bust" 1/4 } 0
p "" 1 1 "outside" { "enter" "stay out" } 0
p "" 2 1 "entered" { "fight" "share" } 0
t "" 1 "" { -1, -1 }
t "" 2 "" { 2, 2 }
t "" 3 "" { 0, 4 }
t "" 4 "" { 0, 1 }
"""


def walked(answer):
    """The probability of each state, move and outcome."""
    reach, moves, outcomes = Counter(), {}, Counter()

    def visit(state, profile, chance):
        if state.is_terminal():
            outcomes[words.outcome(state.returns())] += chance
            return
        if state.is_chance_node():
            branches = dict(state.chance_outcomes())
        else:
            player = state.current_player()
            branches = profile[player].action_probabilities(state)
            key = f"player {player}/{state.information_state_string()}"
            reach[key] += chance
            for action, p in branches.items():
                moves.setdefault(key, Counter())[state.action_to_string(action)] += chance * p
        for action, p in branches.items():
            if p:
                visit(state.child(action), profile, chance * p)

    support = answer.support
    for k, weight in enumerate(support.weights):
        visit(answer.game.openspiel.new_initial_state(), support.profile(k), weight)
    return reach, moves, outcomes


def kuhn_run(game, solver, **more):
    return Run(game, solver, solution=solver, iterations=3, evaluate=Evaluate(()), **more)


@pytest.mark.parametrize(
    "players, solver, is_compiled",
    [
        (2, solvers.Uniform(), True),
        (3, solvers.RandomJoint(), True),
        (3, solvers.MGCE(), True),
        (2, solvers.Uniform(), False),
    ],
)
def test_states_moves_and_outcomes_are_openspiels(players, solver, is_compiled):
    game = games.openspiel_game("kuhn_poker", players=players)
    answer = answer_of(kuhn_run(game if is_compiled else games.SearchedGame(game.origin), solver))
    sheets, (reach, moves, outcomes) = described(answer), walked(answer)
    assert {key: cells[0] for key, cells in sheets[STATES].items()} == pytest.approx(reach)
    assert {key: cells[0] for key, cells in sheets[OUTCOMES].items()} == pytest.approx(outcomes)
    for key, (_, told) in sheets[STATES].items():
        likeliest, *_ = told.split(",")[0].split()
        assert moves[key][likeliest] == pytest.approx(max(moves[key].values()))
        assert ("," in told) == (min(moves[key].values()) > 0)
    regrets = [cells[1] for cells in sheets["Payoffs and regret"].values()]
    assert sum(regrets) == pytest.approx(answer.figures["regret"]) and max(regrets) > 0


def test_too_many_plays_are_sampled_and_labelled_so(monkeypatch):
    monkeypatch.setattr(uncompiled, "MAX_LISTED_MOVES", 5)
    game = games.SearchedGame(games.openspiel_game("kuhn_poker").origin)
    answer = answer_of(kuhn_run(game, solvers.Uniform()))
    behaviour, (reach, _, _) = describe(answer, game.kind), walked(answer)
    (sheet,) = [sheet for sheet in behaviour.sheets if sheet.title == STATES]
    assert sheet.note.startswith("Estimates from 400 episodes") and len(sheet.rows) > 6
    for row in sheet.rows:
        assert abs(row.cells[0].value - reach["/".join(row.key)]) < 4 * row.cells[0].error < 0.11
    assert behaviour == describe(answer, game.kind)


def test_the_path_to_each_terminal_node_pays_its_outcome():
    tree = games.openspiel_game("kuhn_poker", players=3).tree
    paths = [Paths(tree).to_terminal(k) for k in range(0, len(tree.terminals.chance), 7)]
    assert [tree.nodes.index[path[-1]] for path in paths] == tree.terminals.outcome[::7].tolist()
    chances = [np.prod(tree.nodes.probability[path]) for path in paths]
    assert chances == pytest.approx(tree.terminals.chance[::7])


def test_a_file_is_told_in_its_own_words(tmp_path):
    (path := tmp_path / "entry.efg").write_text(ENTRY)
    sheets = described(answer_of(Run(games.file_game(path), iterations=0)))
    assert sheets[STATES] == {
        "Entrant/outside": [0.75, "enter 50.0%, stay out 50.0%"],
        "Incumbent/entered": [0.375, "fight 50.0%, share 50.0%"],
    }
    assert sheets["Example plays"]["play 1"] == [
        "37.5% of plays: chance: boom; Entrant: stay out. Payoffs 0 and 4."
    ]
    assert sheets["The most profitable deviation"]["Incumbent"] == [
        'Switching to "entered: share" gains 0.5625. Above all, at "entered" it plays share where '
        "the solution plays fight 50.0%, share 50.0%."
    ]
