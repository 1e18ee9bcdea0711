"""A sample is drawn once, and no result depends on who drew it, or where it was kept."""

import sqlite3
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from psro_ro import Evaluate, Run, games
from psro_ro.games.simulation.base import named
from psro_ro.support.errors import InputError, PluginError
from psro_ro.support.threads import limit_threads

KINDS = {
    "players": lambda simulate, *a, **k: games.SimulatedGame(simulate, [range(4)] * 2, *a, **k),
    "roles": lambda simulate, *a, **k: games.RoleGame(simulate, {"a": (2, range(4))}, *a, **k),
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


class Climbing:
    """The best response is one above the other's strategy. It notes each episode's draw."""

    def __init__(self, noise=0.1):
        self.noise, self.drawn = noise, []

    def __call__(self, profile, rng, episodes=None):
        noise = rng.normal(size=(episodes or 1, 2))
        self.drawn += noise[:, 0].tolist()
        payoffs = self.noise * noise - np.abs(np.array(profile) - profile[::-1] - 1)
        return payoffs if episodes else payoffs[0]


def result(game, **settings):
    outcome = Run(game, evaluate=Evaluate(()), **settings).finish()
    return outcome.empirical.payoffs.tolist(), outcome.figures.described()


@each_kind
@pytest.mark.parametrize("batched", [False, True, 4])
def test_runs_that_share_a_store_draw_nothing_twice_and_get_what_they_would_alone(make, batched):
    drawn = []
    for episodes, iterations in (30, 1), (5, 2), (30, 3), (60, 3), (60, 3):
        shared, alone = Climbing(), Climbing()
        game = make(shared, episodes, batched=batched, samples="store")
        expected = result(make(alone, episodes, batched=batched), iterations=iterations)
        assert result(game, iterations=iterations) == expected
        assert set(shared.drawn) == set(alone.drawn) - set(drawn)
        drawn += shared.drawn
    assert len(drawn) == len(set(drawn)) > 500 and shared.drawn == []


@each_kind
def test_seeds_and_purposes_share_no_sample(make):
    drawn = []
    for seed in 0, 1:
        result(make(simulate := Climbing(), 5, samples="store"), iterations=0, seed=seed)
        drawn += simulate.drawn
    fitted_and_checked = sqlite3.connect("store/samples.sqlite").execute(
        "SELECT count(DISTINCT stream) FROM samples"
    )
    assert len(drawn) == len(set(drawn)) > 0 and fitted_and_checked.fetchone() == (4,)


@each_kind
def test_a_longer_run_in_python_draws_only_what_is_new(make):
    game = make(simulate := Climbing(), 5)
    result(game, iterations=1)
    first = len(simulate.drawn)
    result(game, iterations=2)
    assert len(set(simulate.drawn)) == len(simulate.drawn) > first
    simulate.noise = 0.2
    assert result(game, iterations=2) == result(make(Climbing(0.2), 5), iterations=2)


def test_runs_at_the_same_time_draw_nothing_twice():
    drawn = []

    def slow(profile, rng):
        time.sleep(0.002)
        drawn.append(value := rng.random())
        return value, value

    def work():
        game = KINDS["players"](slow, 10, samples="store", version="1").for_run(0)
        found.append(game.payoffs([range(4)] * 2).mean.tolist())

    found, threads = [], [threading.Thread(target=work) for _ in range(3)]
    for action in threading.Thread.start, threading.Thread.join:
        list(map(action, threads))
    assert len(drawn) == len(set(drawn)) == 160 and found == [found[0]] * 3


@each_kind
def test_a_store_refuses_another_simulator_until_it_is_told_that_it_is_the_same(make):
    result(make(Climbing(), 5, samples="store"), iterations=0)
    for other in Climbing(0.2), lambda profile, rng: profile:
        with pytest.raises(InputError, match=r"game.samples: .* another simulator") as refusal:
            Run(make(other, 5, samples="store"))
    with pytest.raises(InputError, match="another batching"):
        Run(make(Climbing(), 5, samples="store", batched=True))
    version = str(refusal.value).split("version=")[1].strip("'")
    result(make(same := Climbing(0.2), 5, samples="store", version=version), iterations=0)
    assert same.drawn == []


def test_a_store_takes_new_strategies_and_refuses_a_name_with_a_new_meaning():
    def run(strategies, players=2):
        roles = {"a": (players, strategies)}
        return result(games.RoleGame(lambda p, rng: p, roles, 2, samples="store"), iterations=0)

    assert run({"low": 0}) != run({"low": 0, "high": 1})
    with pytest.raises(InputError, match="another strategy high of a"):
        run({"low": 0, "high": 2})
    with pytest.raises(InputError, match=r"another set of players \(2 x a, not 3 x a\)"):
        run({"low": 0}, 3)


def test_our_own_strategies_are_named_by_their_place_since_their_summaries_may_be_alike():
    strategies = [games.Mixture(np.array(weights)) for weights in ([1.0, 0.0], [0.0, 1.0])]
    assert [name for name, _ in named([*strategies, 0.5], "strategies")] == ["0", "1", "0.5"]


def test_a_store_that_another_run_is_just_making_is_not_taken_for_a_strangers(monkeypatch):
    glob = Path.glob

    def overtaken(folder, pattern):
        (folder / "samples.sqlite").touch()
        return glob(folder, pattern)

    Path("store").mkdir()
    monkeypatch.setattr(Path, "glob", overtaken)
    assert Run(KINDS["roles"](Climbing(), samples="store"), iterations=0).finish().iteration == 0
    assert Path("store/samples.sqlite").stat().st_size > 0


def test_a_folder_that_is_no_store_is_refused_untouched():
    Path("notes").mkdir()
    Path("notes/thesis.tex").write_text("mine")
    with pytest.raises(InputError, match=r"holds other files, such as thesis\.tex"):
        Run(KINDS["roles"](Climbing(), samples="notes"))
    Path("notes/samples.sqlite").write_text("not a database, and long enough to be read as one")
    with pytest.raises(InputError, match="cannot be used as a store of samples"):
        Run(KINDS["roles"](Climbing(), samples="notes"))


@each_kind
def test_a_crash_names_its_profile_and_loses_nothing(make):
    drawn = []

    def simulate(profile, rng):
        value = rng.random()
        if 3 in profile and value > 0.5 and not Path("mended").exists():
            raise ValueError("no such bid")
        drawn.append(value)
        return value, value

    with pytest.raises(PluginError, match=r'"3": 1.* raised ValueError: no such bid \(tried 3'):
        result(make(simulate, 20, samples="store"))
    assert len(drawn) > 20
    Path("mended").touch()
    result(make(simulate, 20, samples="store"))
    assert max(Counter(drawn).values()) == 1


@each_kind
def test_results_do_not_depend_on_the_workers(make):
    scale = 0.5

    def simulate(profile, rng):
        return scale * rng.normal(profile)

    here = result(make(simulate, 10), iterations=2)
    limit_threads(2)
    assert result(make(simulate, 10, timeout=60), iterations=2) == here


@pytest.mark.parametrize(
    ("returned", "batched", "message"),
    [
        ([0, np.nan], False, r'returned nan as the payoff of player 1 for \{"a": \{"0": 2\}\}'),
        ([1, 2, 3], False, r"returned \[1.0, 2.0, 3.0\] .* returns 2 finite payoffs$"),
        (None, False, "returned None"),
        ({"a": 1}, False, "returned {'a': 1}"),
        ([1, 2], True, r"returned shape \(2,\) .* for each of 2 episodes"),
    ],
)
def test_bad_payoffs_are_named(returned, batched, message):
    with pytest.raises(PluginError, match=message):
        result(KINDS["roles"](lambda *call: returned, batched=batched))
