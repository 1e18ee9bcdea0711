"""A defender against an attacker on a graph of AND and OR nodes."""

from psro_ro.games.attack_graph.game import AttackGraphGame, attack_graph_game

__all__ = ["AttackGraphGame", "attack_graph_game"]
