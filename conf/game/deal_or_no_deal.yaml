# Bargaining over the 1,000 instances of OpenSpiel's game, or those of a file
_target_: psro_ro.games.deal_or_no_deal
horizon: 9 # offers in all
discount: 0.95 # a deal on offer t, counted from 0, is worth discount^t
disagreement: [[0], [0]] # each player's equally likely payoffs for no deal
instances: null # a file of lines like 1,2,3 8,1,0 4,0,2: the pool and each player's values
