"""A strategy as compact arrays: a node mostly accepts or makes one usual move."""

import numpy as np

from psro_ro.arrays import Arrays
from psro_ro.errors import InputError
from psro_ro.games.bargaining.automaton import ACCEPT, OFFER_BITS, OFFER_MASK, REJECT
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.strategy import BargainingStrategy

ATTACHED = "attached_"


def encode(strategy: BargainingStrategy) -> Arrays:
    moves = strategy.moves
    usual = moves[:, 0].copy()
    return {
        "moves": moves,
        "rounds": strategy.rounds,
        "openings": strategy.openings,
        "starts": strategy.starts,
    }


def decode(deals: Deals, player: int, arrays: Arrays) -> BargainingStrategy:
    return BargainingStrategy(
        deals, player, *(arrays[k] for k in ("moves", "rounds", "openings", "starts"))
    )
