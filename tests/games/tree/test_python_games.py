"""Slips in a game that a user writes in Python, and its run folder without the module."""

import numpy as np
import pytest
from open_spiel.python.games.kuhn_poker import KuhnPokerState

from psro_ro import load_run
from psro_ro.export import export
from psro_ro.formats import read_table
from psro_ro.games import SearchedGame, openspiel_game
from psro_ro.support.commands import explain
from psro_ro.support.errors import InputError, PluginError
from tests.runs.jobs import QUICK, config, run


@pytest.fixture(params=["compiled", "searched"])
def play(request):
    """Reads the game anew, by either way that gives exact figures."""
    if request.param == "compiled":
        return lambda: openspiel_game("python_kuhn_poker")
    game = SearchedGame(openspiel_game("python_kuhn_poker").origin)
    return lambda: game.payoffs(game.first_strategies("default", np.random.default_rng(0)))


@pytest.mark.parametrize("probabilities", [(0.5, 0.6), (1.5, -0.5), (0.5, np.nan)])
def test_chance_must_be_a_distribution(monkeypatch, play, probabilities):
    def outcomes(self):
        return list(zip(sorted({0, 1, 2} - set(self.cards)), probabilities, strict=False))

    monkeypatch.setattr(KuhnPokerState, "chance_outcomes", outcomes)
    with pytest.raises(InputError, match=r"after the moves \[\], .* are not a distribution"):
        play()


def test_every_player_needs_a_payoff(monkeypatch, play):
    monkeypatch.setattr(KuhnPokerState, "returns", lambda self: [1.0])
    with pytest.raises(InputError, match="returns 1 payoffs for 2 players"):
        play()


def test_an_error_in_the_games_code_shows_its_line(monkeypatch):
    def returns(self):
        return self.cards[7]

    monkeypatch.setattr(KuhnPokerState, "returns", returns)
    with pytest.raises(PluginError, match="returns raised IndexError") as raised:
        openspiel_game("python_kuhn_poker")
    assert "return self.cards[7]" in explain(raised.value)


def test_a_run_is_exported_without_the_games_module(tmp_path, monkeypatch):
    settings = config("game=openspiel", "game.name=python_kuhn_poker", "iterations=1", *QUICK)
    run(settings, tmp_path / "run")
    names = load_run(tmp_path / "run").strategy_names
    monkeypatch.setattr("pyspiel.registered_games", list)
    with pytest.raises(InputError, match="once its module is imported"):
        load_run(tmp_path / "run").strategy(0, 0)
    export(tmp_path / "run", tmp_path / "game.csv")
    table = read_table(tmp_path / "game.csv")
    assert np.array_equal(table.payoffs, load_run(tmp_path / "run").payoffs)
    assert table.strategy_names == names
