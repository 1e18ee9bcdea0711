import random
import re

import numpy as np
import pytest

from psro_ro.formats import efg
from psro_ro.formats.efg import parse_efg, read_efg
from psro_ro.games import file_game
from psro_ro.support.errors import LimitError, PsroError
from tests.formats.test_properties import mangled

HEAD = 'EFG 2 R "A game" { "A" "B" }\n'
CHOICE = HEAD + 'p "" 1 1 "x" { "l" "r" } 0\n'
END = 't "" 1 "" { 1, 2 }\n'
GAME = (
    HEAD + '"A comment\nt \\"{"\n'
    'c "root" 1 "deal" { "hi" 1/3 "lo" 2/3 } 1 "ante" { -1, -1 }\n'
    'p "" 1 7 "x" { "say \\"l\\"" "}" } 0\nt "" 2 "win" { 3, .5 }\nt "" 0\n'
    'p "" 1 7 2\nt "" 3 "" { 1e1 -1/2 }\np "" 2 1 "" { "" "" } 1\nt "" 2\nt "" 0\n'
)


def contents(game):
    return game.player_names, game.sets, game.nodes.tolist(), game.outcomes.tolist()


def paid(game):
    return game.outcomes[~game.nodes[game.nodes < 0]].tolist()


def test_sets_and_outcomes_go_by_number_and_payoffs_add_up_along_the_path():
    game = parse_efg(GAME, "g")
    assert game.sets == [
        (-1, 1, "deal", (("hi", "lo"), (1 / 3, 2 / 3))),
        (0, 7, "x", (('say "l"', "}"), ())),
        (1, 1, "", (("", ""), ())),
    ]
    assert game.nodes[game.nodes >= 0].tolist() == [0, 1, 1, 2]
    assert paid(game) == [[2, -0.5], [-1, -1], [12, -1], [4, -1], [1, -1.5]]


@pytest.mark.parametrize("end", ["\r\n", "\r", "\t", " \n\n  "])
def test_white_space_a_title_and_a_byte_order_mark_change_nothing(saved, end):
    path = saved("g.efg", "\ufeffMy game\n" + GAME.replace("\n", end))
    assert contents(read_efg(path)) == contents(parse_efg(GAME, "g"))


def test_names_that_openspiel_lets_a_file_leave_out_may_be_left_out():
    game = parse_efg(HEAD + 'p "" 1 1 { "l" "r" } 0 t "" 1 { 1 2 } t "" 0 "" {3,4}', "g")
    assert paid(game) == [[1, 2], [3, 4]]


def test_probabilities_rounded_to_six_decimals_are_rescaled():
    thirds = 'c "" 1 "" { "a" 0.333333 "b" 0.333333 "c" 0.333333 } 0\n'
    (chance,) = parse_efg(HEAD + thirds + END * 3, "g").sets
    assert chance.actions.probabilities == pytest.approx([1 / 3] * 3, abs=1e-15)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('NFG 1 R "" { "A" }', "line 1: a Gambit extensive game starts with 'EFG 2 R'"),
        ('EFG 1 R "" { "A" } t "" 0', "line 1: only version 2"),
        ('EFG 2 R "" { } t "" 0', "line 1: a game needs a player"),
        (HEAD, "line 1: the file ends while the tree still lacks 1 of its nodes"),
        (CHOICE + END, "line 3: the file ends while the tree still lacks 1"),
        (CHOICE + END * 3, "line 5: the tree has ended, but the file goes on"),
        (CHOICE + 'x "" 0', "line 3: expected a node, which starts with c, p or t"),
        (CHOICE + 't "" 1 "" { 1, 2\n' + END, 'line 3: expected a node such as t "" 1'),
        (CHOICE + 't "" 1.5', "line 3: expected a node such as t"),
        (CHOICE + 't "" 1', "line 3: outcome 1 is new, so it needs its payoffs"),
        (CHOICE + 't "" 1 "" { 1,5 2,5 }', "line 3: an outcome has 4 payoffs for 2 players"),
        (CHOICE + 't "" 1 "" { 1 nan }', "line 3: 'nan' is not a finite number"),
        (CHOICE + 't "" 1 "" { 1 1/0 }', "line 3: '1/0' is not a finite number"),
        (CHOICE + END + END.replace("2", "3"), "line 4: outcome 1 had other payoffs above"),
        (CHOICE + 'p "" 3 1 "" { "l" } 0', "line 3: there is no player 3"),
        (CHOICE + 'p "" 0 1 "" { "l" } 0', "line 3: there is no player 0"),
        (CHOICE + 'p "" 2 1 0', "line 3: information set 1 is new, so it needs its list"),
        (CHOICE + 'p "" 1 1 "x" { "r" "l" } 0', "line 3: information set 1 had other actions"),
        (CHOICE + 'p "" 1 1 "y" { "l" "r" } 0', "line 3: information set 1 was named 'x' above"),
        (HEAD + 'p "" 1 1 "" { } 0', "line 2: expected actions as in p"),
        (HEAD + 'p "" 1 1 "" { "l" 1 } 0', "line 2: expected actions as in p"),
        (HEAD + 'c "" 1 "" { "l" "r" 1 } 0', "line 2: expected actions as in c"),
        (HEAD + 'c "" 1 "" { "l" .33 "r" .66 } 0', "line 2: the probabilities sum to 0.99, not 1"),
        (HEAD + 'c "" 1 "" { "l" -1 "r" 2 } 0', "line 2: the probability -1 is negative"),
        (HEAD + 'p "" 1 1 { "l" } 1 { 1e308 0 }\nt "" 1', "line 3: the payoffs on the way"),
    ],
)
def test_a_fault_is_reported_with_its_line(saved, refusal, text, expected):
    assert expected in refusal(saved("g.efg", text), read=read_efg)


@pytest.mark.parametrize("end", ["\n", " "])
def test_a_tree_past_the_node_limit_is_refused(monkeypatch, end):
    text = (CHOICE + END * 2).replace("\n", end)
    monkeypatch.setattr(efg, "MAX_NODES", 3)
    assert len(parse_efg(text, "g").nodes) == 3
    monkeypatch.setattr(efg, "MAX_NODES", 2)
    with pytest.raises(LimitError, match="g: has more than the limit of 2 nodes"):
        parse_efg(text, "g")


def is_read(path):
    """Whether the file is a game. Either way the outcome is checked."""
    try:
        tree = file_game(path).tree
    except PsroError as error:
        assert re.fullmatch(re.escape(str(path)) + ".{5,400}", str(error))
        return False
    assert np.isfinite(tree.outcomes).all()
    assert tree.nodes.children.sum() == len(tree.nodes.mover) - 1
    return True


def test_a_mangled_file_is_a_whole_game_or_a_one_line_error(saved):
    rng = random.Random(0)
    outcomes = [is_read(saved("g.efg", mangled(GAME.encode(), rng))) for _ in range(300)]
    assert any(outcomes)
    assert not all(outcomes)


@pytest.mark.parametrize("piece", [" ", "\n", "1", "1,", '\\"', '"', "{", '"a" ', 'p "" '])
def test_a_long_run_of_one_piece_does_not_hang_the_reader(saved, piece):
    for cut in range(0, len(GAME) - 20, 11):
        assert not is_read(saved("g.efg", GAME[:cut] + piece * 20_000 + "\n?"))
