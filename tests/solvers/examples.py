"""Textbook games, for the tests of every solver."""

import numpy as np


def symmetric(payoffs):
    return np.array([payoffs, np.transpose(payoffs)], dtype=float)


CHICKEN = symmetric([[6, 2], [7, 0]])
PRISONERS_DILEMMA = symmetric([[3, 0], [4, 1]])
STAG_HUNT = symmetric([[3, 3], [0, 4]])
ROCK_PAPER_SCISSORS = symmetric([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
SHAPLEY = symmetric([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
