# The stationary distribution of alpha-Rank at infinite alpha
_target_: psro_ro.solvers.AlphaRank
