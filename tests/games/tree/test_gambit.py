import json
import math
import random

import numpy as np
import pyspiel
import pytest

from psro_ro import PsroError, Run, solvers
from psro_ro.games import SampledOpenSpielGame, TreeGame, file_game, openspiel_game
from psro_ro.games.tree import gambit
from psro_ro.games.tree.walk import compile_tree
from psro_ro.goals import Others
from psro_ro.support.errors import InputError, LimitError
from tests.games.tree.examples import efg_file

ROUTES = {
    "file": file_game,
    "params": lambda path: openspiel_game("efg_game", {"filename": str(path)}),
    "wrapped": lambda path: openspiel_game(f"misere(game=misere(game=efg_game(filename={path})))"),
}
ENDS = 't "" 1 "" { 1, -1 }', 't "" 2 "" { -1, 1 }'
ENTRY = 'p "" 1 1 "" { "out" "in" } 0', 't "" 0'
FORGETFUL = 'p "" 1 1 "" { "l" "r" } 0', *('p "" 1 4 "lost" { "l" "r" } 0', *ENDS) * 2


def pennies(second):
    first = 'p "" 1 1 "" { "H" "T" } 0', 'p "" 2 1 "guess" { "h" "t" } 0'
    return *first, *ENDS, second, *ENDS[::-1]


@pytest.fixture
def saved(tmp_path):
    return lambda *nodes: efg_file(tmp_path / "game.efg", *nodes)["filename"]


def uniform_figures(game):
    """The payoffs and NashConv of uniform play."""
    block = game.first_strategies("default", np.random.default_rng(0))
    payoffs, ones = game.payoffs(block).mean.ravel(), np.ones((1,) * game.players)
    best = [
        game.best_value(Others.of(p, block, ones), lambda paid, p=p: paid[:, p])
        for p in range(game.players)
    ]
    return payoffs, sum(best) - payoffs.sum()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("nodes", "payoffs"),
    [
        (['p "" 1 1 "" { "" "" } 0', 't "" 1 "" { 1, 1 }', 't "" 2 "" { 5, 5 }'], [5, 5]),
        (['c "" 1 "" { "a" 1/4 "a" 3/4 } 0', *ENDS], [-0.5, 0.5]),
        (pennies('p "" 2 1 "" { "h" "t" } 0'), [0, 0]),
        (pennies('p "" 2 1 0'), [0, 0]),
        ([*ENTRY, r'p "" 2 9 "\"" { "\"" "x" } 3 "fee" { 2, 1 }', *ENDS], [1, 2]),
        (['t "" 1 "" { 1, 2 }'], [1, 2]),
    ],
)
def test_files_that_openspiel_misreads_or_refuses_are_solved(saved, route, nodes, payoffs):
    game = ROUTES[route](saved(*nodes))
    result = Run(game, solvers.Nash(), iterations=12).finish()
    assert result.figures.payoffs == pytest.approx(payoffs)
    policy = game.policy(result.empirical.strategies, result.figures.joint)
    assert pyspiel.nash_conv(game.openspiel, policy, True) == pytest.approx(0, abs=1e-9)


def test_gambits_example_games_have_their_known_figures(corpus):
    expected = json.loads((corpus / "efg/expected.json").read_text())
    assert expected.keys() == {path.name for path in (corpus / "efg").glob("*.efg")}
    for name, facts in expected.items():
        path = corpus / "efg" / name
        if not facts["perfect_recall"]:
            with pytest.raises(InputError, match="imperfect recall"):
                file_game(path)
            assert "imperfect recall" in ROUTES["params"](path).why_not_exact()
            continue
        game = file_game(path)
        payoffs, nash_conv = uniform_figures(game)
        assert payoffs == pytest.approx(facts["uniform_payoffs"]), name
        assert nash_conv == pytest.approx(facts["uniform_nash_conv"]), name
        assert game.first_best == pytest.approx(facts["first_best"]), name
        assert compile_tree(game.openspiel).digest() == game.tree.digest(), name


def random_node(rng, seen, sets, depth):
    """A node's lines, and a function that plays it. A player recalls what they have `seen`."""
    own = np.array([rng.randint(-5, 5) * rng.randint(0, 1) for _ in seen])
    outcome = f'{rng.getrandbits(40)} "" {{ {" ".join(map(str, own))} }}' if own.any() else "0"
    if depth == 0 or rng.random() < 0.15:
        return [f't "" {outcome}'], lambda choices: own
    player, size = rng.randrange(-1, len(seen)), rng.randint(1, 3)
    labels = [rng.choice(['""', '"a"', '"a#1"', '"\'"', r'"\""', '"}"']) for _ in range(size)]
    if player < 0:
        weights = [rng.randint(k == 0, 3) for k in range(size)]
        listed = " ".join(f"{a} {w}/{sum(weights)}" for a, w in zip(labels, weights, strict=True))
        line = f'c "" {rng.getrandbits(40)} "" {{ {listed} }} {outcome}'
    else:
        new = (key := (player, seen[player], size)) not in sets
        number = sets.setdefault(key, rng.getrandbits(40))
        described = f"{labels[0]} {{ {' '.join(labels)} }}" if new else ""
        line = f'p "" {player + 1} {number} {described} {outcome}'
    lines, plays = [line], []
    for k in range(size):
        after = [(*s, number, k) if p == player else s for p, s in enumerate(seen)]
        below, play = random_node(rng, after, sets, depth - 1)
        lines, plays = lines + below, [*plays, play]
    if player < 0:
        return lines, lambda choices: own + np.average([p(choices) for p in plays], 0, weights)
    return lines, lambda choices: own + plays[choices[number]](choices)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_file_pays_what_playing_it_by_hand_does(saved, seed):
    rng, sets = random.Random(seed), {}
    lines, play = random_node(rng, [(), ()], sets, depth=4)
    game = file_game(saved(*lines))
    assert compile_tree(game.openspiel).digest() == game.tree.digest()
    for _ in range(5):
        choices = {number: rng.randrange(size) for (*_, size), number in sets.items()}
        block = []
        for player, states in enumerate(game.tree.states):
            numbers = [number for key, number in sets.items() if key[0] == player]
            labelled = zip(states.labelled().items(), numbers, strict=True)
            block.append([game.strategy(player, {s: own[choices[n]] for (s, own), n in labelled})])
        assert game.payoffs(block).mean.ravel() == pytest.approx(play(choices))


def test_strategies_are_printed_and_read_by_labels_that_are_told_apart(saved):
    last = 'p "" 1 5 "x" { "a" "a" "a#1" } 0', *ENDS, 't "" 0'
    game = file_game(saved(*ENTRY, 'p "" 1 3 "x" { "" "b" } 0', 't "" 0', *last))
    strategy = game.strategy(0, {"#1": "in", "x#3": {"#1": 0.25, "b": 0.75}, "x#5": "a#2"})
    assert str(strategy) == "#1: in\nx#3: #1 0.25, b 0.75\nx#5: a#2"
    assert strategy.by_label()["x#5"] == {"a#1#1": 0, "a#2": 1, "a#1": 0}
    assert strategy.action_probabilities("x#3") == {"#1": 0.25, "b": 0.75}
    assert game.payoffs([[strategy], [game.strategy(1, {})]]).mean.ravel().tolist() == [-0.75, 0.75]
    named = strategy, game.strategy(0, {}), game.strategy(0, {"#1": "out"})
    assert [game.label(0, each) for each in named] == [None, "uniform", "#1: out"]
    assert game.player_names == ["A", "B"]


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ({"gues": "h"}, "no information set 'gues'; they have 'guess'"),
        ({"guess": "H"}, r"one of the actions \['h', 't'\]"),
        ({"guess": {"h": 0.5}}, "sum to 1"),
        ({"guess": {"h": 2, "t": -1}}, "sum to 1"),
        ({"guess": {"h": math.nan}}, "sum to 1"),
    ],
)
def test_moves_that_are_no_strategy_are_refused(saved, moves, message):
    with pytest.raises(InputError, match=message):
        file_game(saved(*pennies('p "" 2 1 0'))).strategy(1, moves)


def test_imperfect_recall_is_refused_in_the_files_terms(saved):
    with pytest.raises(InputError, match=r"imperfect recall.* 'A' .* set 4 \('lost'\)"):
        file_game(saved(*FORGETFUL))


def test_a_sampled_file_is_stored_whole_and_its_edit_is_noticed(saved):
    game = ROUTES["params"](saved(*FORGETFUL))
    edited = ROUTES["params"](saved(*(node.replace("-1", "-7") for node in FORGETFUL)))
    again = SampledOpenSpielGame.from_definition(game.definition())
    assert again.lowest_payoffs.tolist() == [-1, -1]
    assert again.fingerprint == game.fingerprint != edited.fingerprint


@pytest.mark.parametrize("route", ROUTES)
def test_a_stored_game_does_not_depend_on_the_file(saved, tmp_path, route):
    game = ROUTES[route](saved(*pennies('p "" 2 1 0')))
    definition = game.definition()
    (tmp_path / "game.efg").unlink()
    again = TreeGame.from_definition(definition)
    assert again.fingerprint == game.fingerprint
    assert again.strategy(1, {}).by_label() == game.strategy(1, {}).by_label()
    assert again.openspiel.num_players() == 2


def test_a_folder_that_holds_only_the_game_string_opens_and_resumes(tmp_path, monkeypatch):
    """The two digests are those that the first release stored for this file."""
    monkeypatch.chdir(tmp_path)
    out = 'p "" 1 1 "market" { "out" "in" } 0', 't "" 1 "" { 0, 4 }'
    weak = 'p "" 2 2 "weak" { "fight" "share" } 0', 't "" 2 "" { -1, -1 }', 't "" 3 "" { 2, 2 }'
    strong = 'p "" 2 1 "strong" { "share" "fight" } 0', 't "" 3 "" { 2, 2 }', 't "" 4 "" { -1, 3 }'
    chance = 'c "" 1 "" { "weak" 3/4 "strong" 1/4 } 0'
    efg_file(tmp_path / "entry.efg", chance, *out, *weak, *out, *strong)
    stored = {
        "game": np.array("efg_game(filename=entry.efg)"),
        "digest": np.array("a51e638ddd64574e3e113d8d943a895298e27188c18ee2aca33e997a9f912cac"),
    }
    assert TreeGame.from_definition(stored).first_best == 4
    fingerprint = "c2cbf914876a0d43eee04c0bd05f3ebf05f731bcd8725901de5af67f5ef06638"
    assert ROUTES["params"]("entry.efg").fingerprint == fingerprint


@pytest.mark.parametrize(
    "setting", [{"matrix": "zero_sum"}, {"labels": "both"}, {"decimal": "comma"}, {"players": 3}]
)
def test_a_tables_settings_are_refused_by_name(saved, setting):
    with pytest.raises(PsroError, match=f"game.{next(iter(setting))}"):
        file_game(saved(*ENDS[:1]), **setting)


def centipede(depth):
    """Each pass costs the mover 1 and gives the other 2."""
    passes = '1 "" { -1, 2 }', '2 "" { 2, -1 }'
    arrivals = ["0", *passes * depth]
    for k in range(depth):
        yield f'p "" {k % 2 + 1} {k + 1} "" {{ "take" "pass" }} {arrivals[k]}'
        yield 't "" 0'
    yield f't "" {arrivals[depth]}'


def test_a_centipede_100_000_deep_is_read_played_and_learnable(saved):
    game = file_game(saved(*centipede(100_000)))
    assert game.first_best == 100_000
    block = [[game.strategy(p, dict.fromkeys(game.tree.states[p].labels, "pass"))] for p in (0, 1)]
    assert game.payoffs(block).mean.ravel().tolist() == [50_000, 50_000]
    assert game.best_value(Others.of(1, block, np.ones((1, 1))), lambda paid: paid[:, 1]) == 50_001
    assert game.simulator().spaces(0).indexed
    assert str(block[0][0]).endswith("and 49,950 more; by_name() has them all")
    with pytest.raises(LimitError, match="5,000 moves deep"):
        game.openspiel.new_initial_state()


def test_openspiel_reads_the_deepest_file_that_it_is_given(saved):
    depth = gambit.MAX_OPENSPIEL_DEPTH
    assert file_game(saved(*centipede(depth))).openspiel.max_game_length() == depth
