# On tables: a draw from the softmax of the objective, at a temperature that vanishes
_target_: psro_ro.oracles.Smoothed
temperature: 1.0 # at the first iteration, in units of the objective
decay: 0.5 # iteration n has temperature / n^decay
