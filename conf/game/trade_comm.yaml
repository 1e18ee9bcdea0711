# Trade Comm: two players must agree on a language in order to trade
_target_: psro_ro.games.openspiel_game
name: trade_comm
params:
  num_items: 3 # kinds of item, and as many words
