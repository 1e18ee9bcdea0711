"""Seeded random games, most of them degenerate in one of the ways that PSRO's games are."""

import numpy as np


def generic(rng, sizes):
    return rng.random((len(sizes), *sizes))


def few_values(rng, sizes):
    return rng.integers(3, size=(len(sizes), *sizes)).astype(float)


def sparse(rng, sizes):
    return generic(rng, sizes) * (rng.random(sizes) < 0.3)


def zero_sum(rng, sizes):
    game = few_values(rng, sizes)
    return game - game.mean(axis=0)


def common_payoff(rng, sizes):
    return np.stack([few_values(rng, sizes)[0]] * len(sizes))


def repeated(rng, sizes):
    game = generic(rng, [(size + 1) // 2 for size in sizes])
    copies = [rng.integers((size + 1) // 2, size=size) for size in sizes]
    return game[np.ix_(range(len(sizes)), *copies)]


def nearly_repeated(rng, sizes):
    game = repeated(rng, sizes)
    return game + 10.0 ** -rng.integers(5, 15) * rng.standard_normal(game.shape)


def nearly_tied(rng, sizes):
    game = zero_sum(rng, sizes)
    return game + 10.0 ** -rng.integers(5, 15, size=game.shape) * rng.standard_normal(game.shape)


def low_rank(rng, sizes):
    """Pure plans over a few sequences, as in a small game tree."""
    game = few_values(rng, [6] * len(sizes)) / 3
    game = game - 0.9 * game.mean(axis=0)
    for player, size in enumerate(sizes):
        choices = rng.integers(2, size=(size, 3))
        plans = np.hstack([choices, 1 - choices])
        game = np.moveaxis(np.tensordot(game, plans, (player + 1, 1)), -1, player + 1)
    return game


def unravelling(rng, sizes):
    """A shuffled traveler's dilemma, whose lowest two claims play a game of their own."""
    claims = np.array(np.meshgrid(*map(rng.permutation, sizes), indexing="ij")) - 1.0
    claims = np.maximum(claims, 0)
    lowest = claims.min(axis=0)
    game = lowest + np.where(claims > lowest, -2, 2) * (claims.max(axis=0) > lowest)
    return game + 0.1 * (claims.max(axis=0) == 0) * (generic(rng, sizes) - 0.5)


FAMILIES = [
    generic,
    few_values,
    sparse,
    zero_sum,
    common_payoff,
    repeated,
    nearly_repeated,
    nearly_tied,
    low_rank,
    unravelling,
]


def games(family, shapes, each=1):
    for seed in range(each):
        for sizes in shapes:
            yield family(np.random.default_rng([seed, *sizes]), sizes)
