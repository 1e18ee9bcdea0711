# A random vertex of the coarse correlated equilibria
_target_: psro_ro.solvers.RVCCE
