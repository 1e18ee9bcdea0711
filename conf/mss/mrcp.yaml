# The profile on the population with least full-game regret (tables)
_target_: psro_ro.solvers.MRCP
starts: 4 # how many of the best first guesses are descended from
