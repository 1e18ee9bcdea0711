"""Run folders to explain, made without their slow figure."""

from pathlib import Path
from unittest import mock

import numpy as np

from psro_ro import games
from psro_ro.support.threads import limit_threads
from tests.runs.jobs import config, run


def make(folder, *overrides):
    with mock.patch("psro_ro.runs.figure.draw_progress", lambda path, *_: path.touch()):
        run(config(*overrides), folder)
    limit_threads(None)
    return Path(folder)


def chicken(name="", **travelers_settings):
    """A table, with `name` after that of each player and strategy."""
    payoffs, moves = np.array([[6, 2], [7, 0]]), [f"swerve{name}", f"dare{name}"]
    return games.TableGame([payoffs, payoffs.T], [moves] * 2, [f"row{name}", f"column{name}"])


class Guessing(games.Game):
    """A plug-in of no known kind: whoever names the larger number wins it."""

    players, lowest_payoffs = 2, np.zeros(2)

    def __init__(self, **travelers_settings):
        pass

    def first_strategies(self, init, rng):
        return [[1.0], [2.0]]

    def payoffs(self, block, seed=0, measure=None):
        first, second = np.meshgrid(*block, indexing="ij")
        paid = np.stack([first * (first > second), second * (second > first)], axis=-1)
        return games.Cells(np.moveaxis(measure(paid) if measure else paid, -1, 0))

    def best_response(self, others, reward, rules):
        return 5.0

    def encode(self, player, strategy):
        return {"number": np.asarray(strategy)}

    def decode(self, player, arrays):
        return float(arrays["number"])
