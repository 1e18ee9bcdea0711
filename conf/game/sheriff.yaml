# Sheriff: a smuggler haggles over a bribe with a sheriff who may inspect
_target_: psro_ro.games.openspiel_game
name: sheriff
params:
  item_penalty: 1.0 # the smuggler pays this for each illegal item found
  item_value: 5.0 # and gains this for each that gets through
  max_bribe: 2 # that the smuggler may offer
  max_items: 10 # illegal items that the smuggler may load
  num_rounds: 2 # of bribe and reply; only the last one binds
  sheriff_penalty: 1.0 # the sheriff pays this for inspecting a legal load
