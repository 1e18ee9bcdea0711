from .base import Game as Game
from .table import TableGame as TableGame
from .table import travelers_dilemma as travelers_dilemma
from .attack_graph import attack_graph_game as attack_graph_game
from .bargaining import bargaining_game as bargaining_game
from .bargaining import deal_or_no_deal as deal_or_no_deal
from .file import file_game as file_game
from .tree import openspiel_game as openspiel_game
