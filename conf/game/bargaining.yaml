# Ten rounds of offers over a pool of items, with private values and outside options
_target_: psro_ro.games.bargaining_game
horizon: 10 # offers in all
discount: 0.9 # a deal on offer t, counted from 0, is worth discount^t
disagreement: [[1, 3], [2, 4]] # each player's equally likely payoffs for no deal
item_types: 3 # kinds of item in the pool
min_units: 5 # in the pool, with at least one of each item type
max_units: 7 # in the pool
total_value: 10 # what the whole pool is worth to each player
instances: null # a file of lines like 1,2,3 8,1,0 4,0,2, in place of the four settings above
