"""Alternating-offer bargaining over a pool of items, with exact payoffs and responses."""

from psro_ro.games.bargaining.game import BargainingGame
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.games.bargaining.variants import bargaining_game, deal_or_no_deal

__all__ = ["BargainingGame", "BargainingStrategy", "bargaining_game", "deal_or_no_deal"]
