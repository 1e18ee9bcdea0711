"""Strategies share their nodes, in memory and in checkpoints, and no result shows it."""

import pickle
import shutil

import numpy as np
import pytest

from psro_ro import load_run
from psro_ro.games import BargainingGame
from psro_ro.games.bargaining import BargainingStrategy, nodes, storage
from psro_ro.games.bargaining.automaton import Automaton, pack_all
from psro_ro.games.bargaining.strategy import play
from psro_ro.games.base import Rules
from psro_ro.runs import layout
from psro_ro.support.errors import InputError, LimitError
from tests.games.bargaining.test_bargaining import (
    dense_strategy,
    facing,
    mixed_populations,
    small_game,
)
from tests.runs.jobs import config, run
from tests.runs.store import KINDS, SECOND, STORED


def contents(strategy):
    pools = range(len(strategy.deals.pools))
    return [part.tolist() for pool in pools for part in strategy.automaton(pool)]


def own_payoff(payoffs):
    return payoffs[..., 0]


def against(strategies):
    return facing(0, [[], strategies], np.ones(len(strategies)))


@pytest.mark.parametrize("seed", range(5))
def test_a_population_is_stored_strategy_after_strategy_and_comes_back_the_same(seed):
    game, _ = small_game(seed)
    again = BargainingGame.from_definition(game.definition())
    for player, own in enumerate(mixed_populations(game, seed)):
        copies = []
        for k, strategy in enumerate(own):
            arrays = game.encode_after(player, strategy, own[:k])
            copies.append(again.decode_after(player, arrays, copies))
        assert list(map(contents, copies)) == list(map(contents, own))
        repeated = game.encode_after(player, own[1], own)
        assert not repeated["counts"][: len(game.deals.pools)].any()
        assert again.decode_after(player, repeated, copies).key == own[1].key


def test_a_strategy_is_refused_after_other_strategies_than_it_was_stored_after():
    game, _ = small_game(4)
    first, second, *_, other = mixed_populations(game, 4)[0]
    arrays = game.encode_after(0, second, [second])
    for earlier in [], [first], [other]:
        with pytest.raises(InputError, match="does not fit"):
            game.decode_after(0, arrays, earlier)


def test_any_changed_number_of_a_stored_strategy_is_refused_or_changes_nothing():
    game, _ = small_game(4)
    strategy, rng = mixed_populations(game, 4)[0][1], np.random.default_rng(0)
    arrays, refused = game.encode(0, strategy), 0
    for _ in range(150):
        streams = storage._decompressed(arrays["compressed"], arrays["counts"][2:])
        stream = streams[rng.integers(len(streams))]
        stream[rng.integers(len(stream))] ^= 1 << int(rng.integers(8 * stream.itemsize - 1))
        try:
            copy = game.decode(0, arrays | {"compressed": storage._compressed(streams)})
            assert contents(copy) == contents(strategy)
        except InputError:
            refused += 1
    assert refused > 100
    for name in "compressed", "counts":
        with pytest.raises(InputError, match="does not fit"):
            game.decode(0, arrays | {name: arrays[name] // 2})


def test_keys_and_automata_depend_on_play_alone():
    game, rng = small_game(4)[0], np.random.default_rng(0)
    strategies = [dense_strategy(game, 1, rng) for _ in range(20)]
    assert len({strategy.key for strategy in strategies}) == 20
    doubled = []
    for moves, rounds, openings in map(strategies[0].automaton, range(2)):
        copies = pack_all(0, len(rounds) * rng.integers(2, size=(2 * len(rounds), moves.shape[1])))
        twice = np.tile(moves, (2, 1))
        doubled.append(Automaton(twice + copies * (twice >= 0), np.tile(rounds, 2), openings))
    for same in (
        BargainingStrategy.of(game.deals, 1, doubled),
        pickle.loads(pickle.dumps(strategies[0])),
    ):
        assert (same.key, contents(same)) == (strategies[0].key, contents(strategies[0]))


def test_cells_of_a_block_equal_those_played_one_by_one():
    game, _ = small_game(3)
    first, second = mixed_populations(game, 3)
    alone = [[game.deals.probabilities @ play(a, b) for b in second] for a in first]
    assert np.array_equal(game.payoffs([first, second]).mean, np.moveaxis(alone, -1, 0))


def test_the_nodes_of_strategies_that_are_gone_are_dropped():
    game, rng = small_game(4)[0], np.random.default_rng(0)
    kept = dense_strategy(game, 1, rng)
    before, sizes = contents(kept), []
    for _ in range(100):
        game.best_value(against([kept, dense_strategy(game, 1, rng)]), own_payoff)
        sizes.append(len(kept.placement.now.table.rounds))
    assert max(sizes[50:]) < 2 * max(sizes[:10])
    assert contents(kept) == before


def test_a_population_that_outgrows_one_table_is_still_answered_and_stored(monkeypatch):
    game, rng = small_game(4)[0], np.random.default_rng(0)
    population = [dense_strategy(game, 1, rng) for _ in range(12)]

    def answers(game):
        targets = [against(population[k : k + 2]) for k in range(11)]
        found = [game.best_response(each, own_payoff, Rules(rng, "larger")) for each in targets]
        return list(map(contents, found)), [game.best_value(each, own_payoff) for each in targets]

    expected = answers(game)
    monkeypatch.setattr(nodes, "MAX_NODES", 100)
    game = BargainingGame.from_definition(game.definition())
    assert answers(game) == expected
    with pytest.raises(LimitError, match="nodes in a pool"):
        game.best_value(against(population), own_payoff)
    *earlier, last = population
    assert game.decode_after(1, game.encode_after(1, last, earlier), earlier).key == last.key


@pytest.mark.parametrize("stored", [STORED, SECOND], ids=lambda path: path.name)
def test_a_folder_of_either_format_goes_on_as_an_unbroken_run(stored, tmp_path):
    longer = config(*KINDS["bargaining"], "iterations=3")
    folder = shutil.copytree(stored / "bargaining", tmp_path / "resumed")
    run(longer, folder)
    run(longer, tmp_path / "whole")
    first = "checkpoints/000000.npz"
    assert (folder / first).read_bytes() == (stored / "bargaining" / first).read_bytes()
    assert layout.read_document(folder / layout.MANIFEST)["format_version"] == 2
    resumed, whole = load_run(folder), load_run(tmp_path / "whole")
    for own, expected in zip(resumed.strategies, whole.strategies, strict=True):
        assert len(own) > 2 and list(map(contents, own)) == list(map(contents, expected))
    assert np.array_equal(resumed.payoffs, whole.payoffs)
